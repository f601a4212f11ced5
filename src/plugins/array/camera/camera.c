// The keys of `camera`: the microphones, the band and the grid.
#include "dsp/units.h"
#include "dsp/window.h"
#include "plugins/array/camera/film.h"
#include "plugins/array/camera/inputs.h"
#include "plugins/array/mics.h"
#include "plugins/builtin.h"
#include "plugins/measure/average/average.h"
#include "plugins/sample_rate.h"

#include <string.h>

#define FAR_M 1e7

enum { MICS, BAND_HZ, AZIMUTH_DEG, ELEVATION_DEG, X, Y, Z, WAVE_SPEED, WINDOW, PHAT };
enum { DIAGONAL = PHAT + 1, AVERAGE, EMIT_EVERY, CALIBRATION, SKIP, RESET, SAVE };
enum { PEAK_AZIMUTH_DEG = SAVE + 1, PEAK_ELEVATION_DEG, PEAK_X, PEAK_Y, PEAK_DB };
enum { KEEP, REMOVE };
enum { START, STEP, COUNT };
enum { MAX_SIDE = 4096, MAX_SAMPLES = 1 << 20, MAX_PATHS = 1 << 26 };

static const wj_param angle_fields[] = {
    [START] = {"start", WJ_NUMBER, WJ_REQUIRED, "deg", -360, 360, .help = "the first pixel's direction"},
    [STEP] = {"step", WJ_NUMBER, WJ_REQUIRED, "deg", -360, 360, .help = "from one pixel to the next"},
    [COUNT] = {"count", WJ_INTEGER, WJ_REQUIRED, NULL, 1, MAX_SIDE, .help = "how many pixels"},
    {0},
};

static const wj_param plane_fields[] = {
    [START] = {"start", WJ_NUMBER, WJ_REQUIRED, "m", -FAR_M, FAR_M, .help = "the first pixel's centre"},
    [STEP] = {"step", WJ_NUMBER, WJ_REQUIRED, "m", -FAR_M, FAR_M, .help = "from one pixel to the next"},
    [COUNT] = {"count", WJ_INTEGER, WJ_REQUIRED, NULL, 1, MAX_SIDE, .help = "how many pixels"},
    {0},
};

static const wj_param params[] = {
    [MICS] = {"mics", WJ_FILE_IN, WJ_REQUIRED,
              .help = "a CSV of x, y, z in metres, with a row for each channel"},
    [BAND_HZ] = {"band_hz", WJ_NUMBER, WJ_OPTIONAL, "Hz", 0, 1e9, .length = 2,
                 .help = "the lowest and highest frequency that count; all if left out"},
    [AZIMUTH_DEG] = {"azimuth_deg", WJ_RECORD, .fields = angle_fields,
                     .help = "the map's columns, from +x toward +y", .instead_of = "x y z"},
    [ELEVATION_DEG] = {"elevation_deg", WJ_RECORD, .fields = angle_fields,
                       .help = "the map's rows, toward +z; one row at 0 if left out", .instead_of = "x y z"},
    [X] = {"x", WJ_RECORD, .fields = plane_fields, .help = "in place of directions: the columns of a plane",
           .instead_of = "azimuth_deg elevation_deg"},
    [Y] = {"y", WJ_RECORD, .fields = plane_fields, .help = "the plane's rows",
           .instead_of = "azimuth_deg elevation_deg"},
    [Z] = {"z", WJ_NUMBER, WJ_OPTIONAL, "m", -FAR_M, FAR_M, .help = "the plane's height; 0 if left out",
           .instead_of = "azimuth_deg elevation_deg"},
    [WAVE_SPEED] = {"wave_speed", WJ_NUMBER, 0, "m/s", 1, 1e9, WJ_SOUND_SPEED, .help = "of sound"},
    [WINDOW] = {"window", WJ_CHOICE, .initial = WJ_WINDOW_HANN, .choices = wj_window_names,
                .help = "weights the samples"},
    [PHAT] = {"phat", WJ_SWITCH, .help = "keeps only each bin's phase, so that all frequencies count alike"},
    [DIAGONAL] = {"diagonal", WJ_CHOICE, .choices = (const char *const[]){"keep", "remove", NULL},
                  .help = "remove leaves out each microphone's own power, and so its wind noise"},
    [AVERAGE] = {"average", WJ_INTEGER, 0, "frames", WJ_AVERAGE_ALL, WJ_MOST_AVERAGED, 1,
                 .choices = (const char *const[]){"all", NULL},
                 .help = "a map is of this many of the newest, or of all"},
    [EMIT_EVERY] = {"emit_every", WJ_INTEGER, WJ_OPTIONAL, "frames", 1, INT32_MAX,
                    .help = "if left out, 1; or with 'average: all', only at the end"},
    [CALIBRATION] = {"calibration", WJ_FILE_IN,
                     .help = "a table, or Acoular's XML, with a factor for each channel"},
    [SKIP] = {"skip", WJ_INTEGER, WJ_LIST, NULL, 1, WJ_MAX_MICS, .length = 1,
              .help = "channels to leave out, from 1"},
    [RESET] = {"reset", WJ_MESSAGE, .help = "forgets the frames so far"},
    [SAVE] = {"save", WJ_MESSAGE, .help = "emits the mean as it is now"},
    [PEAK_AZIMUTH_DEG] = {"peak_azimuth_deg", WJ_NUMBER, WJ_READOUT, "deg",
                          .help = "of the strongest direction"},
    [PEAK_ELEVATION_DEG] = {"peak_elevation_deg", WJ_NUMBER, WJ_READOUT, "deg",
                            .help = "of the strongest direction"},
    [PEAK_X] = {"peak_x", WJ_NUMBER, WJ_READOUT, "m", .help = "of the strongest place on a plane"},
    [PEAK_Y] = {"peak_y", WJ_NUMBER, WJ_READOUT, "m", .help = "of the strongest place on a plane"},
    [PEAK_DB] = {"peak_db", WJ_NUMBER, WJ_READOUT, "dB", WJ_CAMERA_FLOOR_DB, -WJ_CAMERA_FLOOR_DB,
                 .help = "the power there"},
    {0},
};

static wj_status read_axis(wj_node *node, const wj_value *value, wj_axis *axis)
{
    if (!value->given)
        return WJ_OK;
    axis->start = wj_number(&value->fields[START]);
    axis->step = wj_number(&value->fields[STEP]);
    axis->count = wj_count(&value->fields[COUNT]);
    if (axis->step == 0 && axis->count > 1)
        return wj_refuse(node, value, "an axis of several pixels needs a step other than 0");
    return WJ_OK;
}

static wj_status read_grid(wj_node *node, const wj_value *values, wj_camera *self)
{
    const bool is_plane = values[X].given || values[Y].given || values[Z].given;
    const bool is_far = values[AZIMUTH_DEG].given || values[ELEVATION_DEG].given;
    if (is_plane ? is_far || !values[X].given || !values[Y].given : !values[AZIMUTH_DEG].given)
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "give either 'azimuth_deg' (and 'elevation_deg'), or a plane's 'x' and 'y' (and 'z')");
    wj_shape *shape = node->out_shape;
    *shape = (wj_shape){.rank = 2,
                        .max_batch = 1,
                        .interval_s = node->in_shape->interval_s * (double)self->emit_every,
                        .is_power = true};
    shape->axes[0] = is_plane ? (wj_axis){"y", "m"} : (wj_axis){"elevation", "deg", 0, 1, 1};
    shape->axes[1] = is_plane ? (wj_axis){"x", "m"} : (wj_axis){"azimuth", "deg"};
    WJ_TRY(read_axis(node, &values[is_plane ? Y : ELEVATION_DEG], &shape->axes[0]));
    WJ_TRY(read_axis(node, &values[is_plane ? X : AZIMUTH_DEG], &shape->axes[1]));
    self->peak_rows[0] = is_plane ? PEAK_Y : PEAK_ELEVATION_DEG;
    self->peak_rows[1] = is_plane ? PEAK_X : PEAK_AZIMUTH_DEG;
    self->level_row = PEAK_DB;

    wj_camera_plan *plan = &self->plan;
    plan->pixels = (uint32_t)wj_shape_elements(shape);
    plan->padded_pixels =
        (plan->pixels + WJ_CAMERA_CPU_LANES - 1) / WJ_CAMERA_CPU_LANES * WJ_CAMERA_CPU_LANES;
    if ((size_t)plan->pixels * plan->mics > MAX_PATHS)
        return wj_fail(node->error, WJ_BAD_INPUT, "%u pixels times %u microphones is past the limit of %d",
                       plan->pixels, plan->mics, MAX_PATHS);
    return WJ_OK;
}

// The bins at 0 and at half the rate are left out: they have no phase to steer by.
static wj_status read_band(wj_node *node, const wj_value *band, double bin_hz, wj_camera_plan *plan)
{
    const double slack = 1e-9; // so that a bin on the band's edge counts, however it is rounded
    const double low_hz = band->given ? band->numbers[0] : 0,
                 high_hz = band->given ? band->numbers[1] : INFINITY;
    const uint32_t top = (plan->samples - 1) / 2;
    const double first = fmax(1, ceil(low_hz / bin_hz - slack)),
                 last = fmin(top, floor(high_hz / bin_hz + slack));
    if (first > last)
        return wj_refuse(node, band,
                         "no bin lies from %g up to %g Hz: these frames have one every %g Hz, up to %g Hz",
                         low_hz, high_hz, bin_hz, top * bin_hz);
    plan->first_bin = (uint32_t)first;
    plan->bins = (uint32_t)(last - first) + 1;
    plan->runs = (plan->bins + WJ_CAMERA_RUN - 1) / WJ_CAMERA_RUN;
    return WJ_OK;
}

// Makes the map a mean square, or with PHAT a share of the most that it can be.
static float bin_gain(const wj_camera *self)
{
    double energy = 0;
    for (size_t i = 0; i < self->plan.samples; i++)
        energy += (double)self->weights[i] * self->weights[i];
    const double mics = self->plan.mics, pairs = mics * (mics - self->plan.removes_diagonal);
    return (float)sqrt((self->plan.phat ? 1.0 / self->plan.bins : 2 / (energy * self->plan.samples)) / pairs);
}

static void trace_paths(const wj_node *node, const wj_value *values, const wj_mics *mics, double turns_per_m)
{
    const wj_camera *self = node->setup;
    const wj_axis *axes = node->out_shape->axes;
    const double z = values[Z].given ? wj_number(&values[Z]) : 0;
    for (size_t pixel = 0; pixel < self->plan.pixels; pixel++) {
        const size_t row = pixel / axes[1].count, column = pixel % axes[1].count;
        const double u = axes[1].start + axes[1].step * (double)column,
                     v = axes[0].start + axes[0].step * (double)row;
        const wj_place source = values[X].given ? (wj_place){u, v, z} : wj_direction(u, v);
        for (size_t m = 0; m < self->plan.mics; m++) {
            const size_t at = self->inputs[m].channel;
            const double path_m =
                values[X].given ? wj_distance(source, mics->places[at]) : -wj_mics_lead_m(mics, at, source);
            self->phases[m * self->plan.padded_pixels + pixel] = wj_phase_of(path_m * turns_per_m);
        }
    }
}

static wj_status read_mean(wj_node *node, const wj_value *values, wj_camera *self)
{
    wj_camera_plan *plan = &self->plan;
    self->depth = wj_count(&values[AVERAGE]);
    self->emit_every = wj_average_pace(&values[AVERAGE], &values[EMIT_EVERY]);
    self->reset_row = RESET;
    plan->removes_diagonal = wj_count(&values[DIAGONAL]) == REMOVE;
    plan->keeps_bins = plan->removes_diagonal && self->depth > 1;
    if (plan->removes_diagonal && plan->mics < 2)
        return wj_refuse(node, &values[DIAGONAL], "without its diagonal, one microphone leaves nothing");
    return WJ_OK;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    const wj_shape *in = node->in_shape;
    const wj_axis *time = &in->axes[1];
    if (in->element != WJ_FLOAT32 || in->rank != 2 || in->columns || time->count < 3 ||
        time->count > MAX_SAMPLES)
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "it takes real frames of several channels and 3 to %d samples, as 'frame' makes them",
                       MAX_SAMPLES);
    wj_camera *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    wj_mics mics;
    WJ_TRY(wj_mics_load(node, &values[MICS], in->axes[0].count, &mics));
    wj_camera_plan *plan = &self->plan;
    *plan = (wj_camera_plan){mics.count, (uint32_t)time->count, .phat = wj_is_on(&values[PHAT])};
    self->inputs = wj_allocate(node, WJ_MEMORY_HOST, mics.count, sizeof *self->inputs);
    WJ_TRY(node->error->status);
    WJ_TRY(wj_camera_read_inputs(node, &values[SKIP], &values[CALIBRATION], mics.count, self->inputs,
                                 &plan->mics));
    WJ_TRY(read_mean(node, values, self));
    double sample_hz = 0;
    WJ_TRY(wj_find_sample_rate(node, &sample_hz));
    const double bin_hz = sample_hz / plan->samples;
    WJ_TRY(read_grid(node, values, self));
    WJ_TRY(read_band(node, &values[BAND_HZ], bin_hz, plan));

    self->weights = wj_allocate(node, WJ_MEMORY_HOST, plan->samples, sizeof *self->weights);
    self->phases = wj_allocate(node, WJ_MEMORY_HOST, plan->mics, plan->padded_pixels * sizeof *self->phases);
    WJ_TRY(node->error->status);
    wj_window_fill(wj_count(&values[WINDOW]), self->weights, plan->samples);
    plan->gain = bin_gain(self);
    trace_paths(node, values, &mics, bin_hz / wj_number(&values[WAVE_SPEED]));
    return WJ_OK;
}

const wj_plugin wj_camera_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "camera",
    .summary = "Maps where sound comes from, with a microphone array",
    .input = WJ_PORT_FRAMES,
    .output = WJ_PORT_FRAMES,
    .params = params,
    .cpu = &wj_camera_cpu,
    .configure = configure,
    .example = "blocks: {plugin: frame, length: 512}\n"
               "map:\n"
               "  plugin: camera\n"
               "  mics: example.csv\n"
               "  band_hz: [500, 2500]\n"
               "  azimuth_deg: {start: 0, step: 30, count: 7}\n"
               "  elevation_deg: {start: 0, step: 30, count: 3}",
};
