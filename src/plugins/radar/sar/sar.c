// The keys of `sar`: the grid, and where the antenna was.
#include "base/machine.h"
#include "formats/table/table.h"
#include "plugins/builtin.h"
#include "plugins/radar/sar/autofocus.h"
#include "plugins/radar/sar/pulses.h"

#include <stdlib.h>
#include <string.h>

#define FAR_M 1e9

enum { MAX_HISTORY = 1 << 24, ENDLESS_HISTORY = 4096, HISTORY_BYTES = 64 << 20, TRACK_BYTES = 2000000000 };
enum { ENDLESS_FOCUS_HISTORY = 1 << 16, FOCUS_HISTORY_BYTES = 256 << 20 };
enum { START, STEP, COUNT };

static const wj_param axis_fields[] = {
    [START] = {"start", WJ_NUMBER, WJ_REQUIRED | WJ_LIVE, "m", -FAR_M, FAR_M,
               .help = "the first pixel's centre"},
    [STEP] = {"step", WJ_NUMBER, WJ_REQUIRED | WJ_LIVE, "m", -FAR_M, FAR_M,
              .help = "from one pixel to the next"},
    [COUNT] = {"count", WJ_INTEGER, WJ_REQUIRED, NULL, 1, 1 << 20, .help = "how many pixels"},
    {0},
};

static const wj_param rail_fields[] = {
    [START] = {"start", WJ_NUMBER, WJ_REQUIRED, "m", -FAR_M, FAR_M, .length = 3,
               .help = "x, y and z of the first pulse"},
    [STEP] = {"step", WJ_NUMBER, WJ_REQUIRED, "m", -FAR_M, FAR_M, .length = 3,
              .help = "from one pulse to the next"},
    [COUNT] = {"count", WJ_INTEGER, WJ_OPTIONAL, NULL, 1, INT32_MAX,
               .help = "pulses along the rail; endless if left out"},
    {0},
};

static const wj_param position_fields[] = {
    {"index", WJ_INTEGER, 0, NULL, 0, 1e15, .help = "of the pulse"},
    {"x", WJ_NUMBER, 0, "m", -FAR_M, FAR_M, .help = "of the antenna"},
    {"y", WJ_NUMBER, 0, "m", -FAR_M, FAR_M, .help = "of the antenna"},
    {"z", WJ_NUMBER, 0, "m", -FAR_M, FAR_M, .help = "of the antenna"},
    {0},
};

static const wj_param params[] = {
    [WJ_SAR_X] = {"x", WJ_RECORD, WJ_REQUIRED | WJ_LIVE, .fields = axis_fields,
                  .help = "the image's columns"},
    [WJ_SAR_Y] = {"y", WJ_RECORD, WJ_REQUIRED | WJ_LIVE, .fields = axis_fields, .help = "the image's rows"},
    [WJ_SAR_Z] = {"z", WJ_NUMBER, WJ_LIVE, "m", -FAR_M, FAR_M, 0, .help = "the height of the image's plane"},
    [WJ_SAR_TRACK] =
        {"track", WJ_FILE_IN,
         .help =
             "a CSV of x, y, z and optionally reference_range, with a row for each pulse or a column time_s",
         .instead_of = "rail"},
    [WJ_SAR_TRACK_START_S] = {"track_start_s", WJ_NUMBER, 0, "s", -1e12, 1e12, 0,
                              .help = "the track's time_s when the input starts"},
    [WJ_SAR_RAIL] = {"rail", WJ_RECORD, .fields = rail_fields,
                     .help = "in place of track: equal steps along a line", .instead_of = "track"},
    [WJ_SAR_AUTOFOCUS] = {"autofocus", WJ_SWITCH,
                          .help = "corrects the positions until the image is sharpest"},
    [WJ_SAR_RANGE_POWER] = {"range_power", WJ_NUMBER, 0, NULL, 0, 4, 0,
                            .help = "weights each echo by its range in metres to this power"},
    [WJ_SAR_EMIT_EVERY] = {"emit_every", WJ_INTEGER, WJ_OPTIONAL, "pulses", 1, INT32_MAX,
                           .help = "also emits the unfinished image this often"},
    [WJ_SAR_REPEAT] = {"repeat", WJ_SWITCH,
                       .help = "after the last position, starts a new image from the first"},
    [WJ_SAR_APERTURE] = {"aperture", WJ_INTEGER, WJ_OPTIONAL, "pulses", 1, MAX_HISTORY,
                         .help = "an image has only this many of the newest pulses"},
    [WJ_SAR_HISTORY] =
        {"history", WJ_INTEGER, WJ_OPTIONAL, "pulses", 1, MAX_HISTORY,
         .help =
             "a moved grid is redrawn from this many of the newest; from all, or not at all, if left out"},
    [WJ_SAR_WAIT] = {"wait", WJ_INTEGER, 0, "pulses", 1, 1 << 20, 256,
                     .help = "how far a live position may be ahead of its pulse, or behind it"},
    [WJ_SAR_POSITION] = {"position", WJ_MESSAGE, .fields = position_fields,
                         .help = "without track or rail: where a pulse was taken"},
    [WJ_SAR_RESET] = {"reset", WJ_MESSAGE, .help = "starts a new image"},
    [WJ_SAR_SAVE] = {"save", WJ_MESSAGE, .help = "emits the image as it is now"},
    [WJ_SAR_PULSES] = {"pulses", WJ_INTEGER, WJ_READOUT, .help = "in the current image"},
    [WJ_SAR_IMAGES] = {"images", WJ_INTEGER, WJ_READOUT, .help = "emitted so far"},
    [WJ_SAR_UNMET_PULSES] = {"unmet_pulses", WJ_INTEGER, WJ_READOUT,
                             .help = "left out, since no position came in time"},
    [WJ_SAR_UNMET_POSITIONS] = {"unmet_positions", WJ_INTEGER, WJ_READOUT,
                                .help = "left out, since no pulse came in time"},
    [WJ_SAR_FOCUS_GAIN_DB] = {"focus_gain_db", WJ_NUMBER, WJ_READOUT, "dB",
                              .help = "what autofocus added to the latest image's peak"},
    [WJ_SAR_CORRECTION_M] = {"correction_m", WJ_NUMBER, WJ_READOUT, "m",
                             .help = "how far autofocus moved its positions, RMS"},
    {0},
};

static wj_status take_times(wj_node *node, const wj_value *values, wj_table table, wj_sar_setup *setup)
{
    const char *path = values[WJ_SAR_TRACK].text;
    if (node->in_shape->interval_s == 0 && !node->in_shape->has_sync) {
        if (node->in_shape->scan.views == table.rows) // a row for each pulse
            return WJ_OK;
        return wj_fail(
            node->error, WJ_BAD_INPUT,
            "%s has times, but the pulses have none; give their source an 'interval_ms', or rename the "
            "column if each row is a pulse",
            path);
    }
    if (table.rows < 2)
        return wj_fail(node->error, WJ_BAD_INPUT, "%s has times, and so needs at least two rows", path);
    setup->times = wj_allocate(node, WJ_MEMORY_HOST, table.rows, sizeof *setup->times);
    WJ_TRY(node->error->status);
    for (size_t row = 0; row < table.rows; row++) {
        setup->times[row] = table.times[row] - wj_number(&values[WJ_SAR_TRACK_START_S]);
        if (row > 0 && !(setup->times[row] - setup->times[row - 1] >= 1e-9))
            return wj_fail(node->error, WJ_BAD_INPUT,
                           "%s: the times must rise, but row %zu has %.15g s after %.15g s", path, row + 1,
                           table.times[row], table.times[row - 1]);
    }
    setup->timed_rows = table.rows;
    setup->length = 0;
    return WJ_OK;
}

static wj_status read_track(wj_node *node, const wj_value *values, wj_sar_setup *setup)
{
    const char *path = values[WJ_SAR_TRACK].text;
    const wj_table_layout layout = {(const char *[]){"x", "y", "z", "reference_range"}, 4, 3, WJ_METRES,
                                    .takes_times = true};
    _Static_assert(sizeof(wj_sar_pulse) == 4 * sizeof(double), "a row of the table is a pulse");
    wj_table table;
    WJ_TRY(wj_table_load(path, layout, &table, node->error));
    for (size_t i = 0; i < table.rows * layout.count && node->error->status == WJ_OK; i++)
        if (fabs(table.cells[i]) > FAR_M)
            (void)wj_fail(node->error, WJ_BAD_INPUT, "%s: %g m, in pulse %zu, is past the limit of %g m",
                          path, table.cells[i], i / layout.count + 1, FAR_M);
    setup->length = table.rows;
    setup->track = wj_allocate(node, WJ_MEMORY_HOST, table.rows, sizeof *setup->track);
    if (setup->track)
        memcpy(setup->track, table.cells, table.rows * sizeof *setup->track);
    const wj_status status =
        setup->track && table.times ? take_times(node, values, table, setup) : node->error->status;
    free(table.cells);
    return status;
}

static wj_status read_positions(wj_node *node, const wj_value *values, wj_sar_setup *setup)
{
    if (values[WJ_SAR_TRACK].given && values[WJ_SAR_RAIL].given)
        return wj_fail(node->error, WJ_BAD_INPUT, "give either 'track' or 'rail'");
    if (!values[WJ_SAR_TRACK].given && !values[WJ_SAR_RAIL].given) {
        setup->wait = wj_count(&values[WJ_SAR_WAIT]);
        return setup->repeats
                   ? wj_refuse(node, &values[WJ_SAR_REPEAT], "live positions have no end to repeat from")
                   : WJ_OK;
    }
    if (values[WJ_SAR_TRACK].given)
        return wj_blame(node, &values[WJ_SAR_TRACK], read_track(node, values, setup));
    const wj_value *rail = values[WJ_SAR_RAIL].fields;
    memcpy(setup->rail_start, rail[START].numbers, sizeof setup->rail_start);
    memcpy(setup->rail_step, rail[STEP].numbers, sizeof setup->rail_step);
    setup->length = rail[COUNT].given ? wj_count(&rail[COUNT]) : 0;
    if (setup->repeats && !setup->length)
        return wj_refuse(node, &values[WJ_SAR_REPEAT], "a rail needs a 'count' to repeat");
    return WJ_OK;
}

// The pulses in a whole image, or 0 if that is not known.
static double count_pulses(const wj_node *node, const wj_sar_setup *setup)
{
    const double interval_s = node->in_shape->interval_s;
    if (!setup->times || interval_s == 0)
        return (double)setup->length;
    return ceil((setup->times[setup->timed_rows - 1] - setup->times[0]) / interval_s) + 1;
}

static wj_status read_history(wj_node *node, const wj_value *values, wj_sar_setup *setup)
{
    setup->slides = values[WJ_SAR_APERTURE].given;
    if (setup->slides && values[WJ_SAR_HISTORY].given)
        return wj_refuse(node, &values[WJ_SAR_HISTORY], "with an 'aperture', that is the history");
    const wj_value *key = &values[setup->slides ? WJ_SAR_APERTURE : WJ_SAR_HISTORY];
    setup->may_forget = key->given;
    const size_t pulse_bytes = wj_shape_bytes(node->in_shape) + sizeof(wj_sar_echo);
    const double pulses = count_pulses(node, setup);
    const double track_bytes = pulses * (double)(pulse_bytes + (setup->autofocuses ? WJ_AUTOFOCUS_BYTES : 0));
    // No grid moves in a render.
    const bool keeps_track = (!node->offline || setup->autofocuses) && track_bytes > 0 &&
                             track_bytes <= fmin(TRACK_BYTES, (double)wj_usable_memory() / 4);
    const size_t fitting = (setup->autofocuses ? FOCUS_HISTORY_BYTES : HISTORY_BYTES) / pulse_bytes;
    const double endless = setup->autofocuses ? ENDLESS_FOCUS_HISTORY : ENDLESS_HISTORY;
    const double usual = keeps_track ? pulses : fmin(pulses > 0 ? pulses : endless, (double)fitting);
    setup->history = key->given ? wj_count(key) : (uint64_t)fmax(1, usual);
    if (setup->autofocuses && !setup->slides && setup->history < setup->length)
        return wj_refuse(node, &values[WJ_SAR_AUTOFOCUS],
                         "autofocus needs all the pulses, in %.0f MB: give 'history: %.0f', or an 'aperture'",
                         ceil(track_bytes / 1e6), pulses);
    // Only a sliding aperture goes on from one pass into the next.
    if (setup->length && setup->history > setup->length && !(setup->slides && setup->repeats))
        setup->history = setup->length;
    return WJ_OK;
}

static wj_axis read_axis(const wj_value *fields, char name)
{
    return (wj_axis){
        {name}, "m", wj_number(&fields[START]), wj_number(&fields[STEP]), wj_count(&fields[COUNT])};
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    const wj_shape *in = node->in_shape;
    if (in->element != WJ_COMPLEX64 || in->rank != 1 || in->wave_speed <= 0 || in->axes[0].count < 2)
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "it takes the range profiles of one channel, as 'range' makes them");
    wj_sar_setup *setup = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *setup);
    WJ_TRY(node->error->status);

    const wj_axis x = read_axis(values[WJ_SAR_X].fields, 'x'), y = read_axis(values[WJ_SAR_Y].fields, 'y');
    *node->out_shape = (wj_shape){.element = WJ_COMPLEX64, .rank = 2, .axes = {y, x}, .max_batch = 1};
    *setup = (wj_sar_setup){.grid = {.x_start = x.start,
                                     .x_step = x.step,
                                     .y_start = y.start,
                                     .y_step = y.step,
                                     .z = wj_number(&values[WJ_SAR_Z]),
                                     .range_start_m = in->axes[0].start,
                                     .bins_per_m = 1 / in->axes[0].step,
                                     .turns_per_m = 2 * in->carrier_hz / in->wave_speed,
                                     .width = (uint32_t)x.count,
                                     .height = (uint32_t)y.count,
                                     .bins = (uint32_t)in->axes[0].count,
                                     .range_power = (float)wj_number(&values[WJ_SAR_RANGE_POWER])},
                            .emit_every =
                                values[WJ_SAR_EMIT_EVERY].given ? wj_count(&values[WJ_SAR_EMIT_EVERY]) : 0,
                            .repeats = wj_is_on(&values[WJ_SAR_REPEAT]),
                            .autofocuses = wj_is_on(&values[WJ_SAR_AUTOFOCUS])};
    if ((x.step == 0 && x.count > 1) || (y.step == 0 && y.count > 1))
        return wj_refuse(node, &values[x.step == 0 && x.count > 1 ? WJ_SAR_X : WJ_SAR_Y],
                         "an axis of several pixels needs a step other than 0");
    if (!wj_sar_steps_fit(&setup->grid, x.step, y.step))
        return wj_refuse(node, &values[WJ_SAR_X],
                         "the pixels are far too large for these profiles and this wavelength");
    if (setup->autofocuses && in->carrier_hz + in->center_offset_hz == 0)
        return wj_refuse(node, &values[WJ_SAR_AUTOFOCUS], "autofocus needs the 'carrier_hz' of 'range'");
    node->coefficient_bytes = sizeof(wj_sar_plane);
    WJ_TRY(read_positions(node, values, setup));
    if (values[WJ_SAR_TRACK_START_S].given && !setup->times)
        return wj_refuse(node, &values[WJ_SAR_TRACK_START_S],
                         "'track_start_s' needs a 'track' with a column time_s, and pulses that have times");
    return read_history(node, values, setup);
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    (void)node;
    const wj_axis x = read_axis(values[WJ_SAR_X].fields, 'x'), y = read_axis(values[WJ_SAR_Y].fields, 'y');
    *(wj_sar_plane *)coefficients =
        (wj_sar_plane){x.start, x.step, y.start, y.step, wj_number(&values[WJ_SAR_Z])};
}

const wj_plugin wj_sar_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "sar",
    .summary = "Focuses range profiles into an image by backprojection",
    .input = WJ_PORT_FRAMES,
    .output = WJ_PORT_FRAMES,
    .params = params,
    .cpu = &wj_sar_cpu,
    .configure = configure,
    .derive = derive,
    .example = "pulses: {plugin: frame, length: 100, iq: true}\n"
               "profiles: {plugin: range, waveform: stepped, start_hz: 1e9, step_hz: 1e6}\n"
               "image:\n"
               "  plugin: sar\n"
               "  rail: {start: [-3, 0, 1], step: [0.05, 0, 0], count: 130}\n"
               "  x: {start: -4, step: 0.2, count: 40}\n"
               "  y: {start: 10, step: 0.5, count: 50}",
};
