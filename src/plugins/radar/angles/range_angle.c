// The keys of `range_angle`, and its CPU half.
#include "plugins/radar/angles/range_angle.h"

#include "base/pool.h"
#include "plugins/builtin.h"
#include "plugins/radar/channels.h"

enum { ANTENNAS, AZIMUTH_DEG = WJ_ANTENNAS_KEYS, ELEVATION_DEG };
enum { START, STEP, COUNT };
enum { MAX_AZIMUTHS = 4096, MAX_CELLS = 1 << 27, BINS_AT_ONCE = 128 };

static const wj_param azimuth_fields[] = {
    [START] = {"start", WJ_NUMBER, 0, "deg", -360, 360, -90, .help = "the first row's"},
    [STEP] = {"step", WJ_NUMBER, 0, "deg", 1e-6, 360, 1, .help = "from row to row"},
    [COUNT] = {"count", WJ_INTEGER, 0, NULL, 1, MAX_AZIMUTHS, 181, .help = "of rows"},
    {0},
};

static const wj_param params[] = {
    [ANTENNAS] = WJ_ANTENNA_KEYS(WJ_REQUIRED),
    [AZIMUTH_DEG] = {"azimuth_deg", WJ_RECORD, .fields = azimuth_fields,
                     .help = "the picture's rows, from +x toward +y"},
    [ELEVATION_DEG] = {"elevation_deg", WJ_NUMBER, 0, "deg", -90, 90, 0, .help = "of all its beams"},
    {0},
};

static wj_status fill_tables(wj_node *node, const wj_antennas *antennas, double elevation_deg)
{
    wj_beams *self = node->setup;
    const wj_axis *azimuth = &node->out_shape->axes[0];
    wj_complex *steering =
        wj_allocate(node, WJ_MEMORY_HOST, azimuth->count * self->channels, sizeof *steering);
    wj_complex *catching_up =
        wj_allocate(node, WJ_MEMORY_HOST, wj_beams_speed_factors(self), sizeof *steering);
    WJ_TRY(node->error->status);
    self->steering = steering;
    self->catching_up = catching_up;
    const wj_complex share = {1 / (float)self->channels, 0};
    for (uint32_t row = 0; row < self->azimuths; row++) {
        const wj_place direction = wj_direction(azimuth->start + azimuth->step * row, elevation_deg);
        for (uint32_t channel = 0; channel < self->channels; channel++)
            *steering++ = wj_turned(wj_steering(antennas->places[channel], direction), share);
    }
    for (uint32_t speed = 0; speed < self->speeds; speed++)
        for (uint32_t transmitter = 0; transmitter < antennas->transmitters; transmitter++)
            *catching_up++ = wj_catching_up(antennas, wj_turns_per_pulse(antennas, speed), transmitter);
    return WJ_OK;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    const wj_shape *in = node->in_shape;
    const bool is_map = in->rank == 3 && wj_axis_is(&in->axes[1], "speed");
    if (in->columns || !(is_map || (in->rank == 2 && !wj_axis_is(in->axes, "speed"))))
        return wj_fail(
            node->error, WJ_BAD_INPUT,
            "it takes the profiles or Doppler maps of several channels, from 'range' or 'doppler'");
    wj_antennas antennas;
    WJ_TRY(wj_antennas_load(node, &values[ANTENNAS], in->axes[0].count, &antennas));
    double rows[COUNT + 1];
    for (size_t i = 0; i <= COUNT; i++)
        rows[i] =
            values[AZIMUTH_DEG].given ? wj_number(&values[AZIMUTH_DEG].fields[i]) : azimuth_fields[i].initial;
    const wj_axis azimuth = {"azimuth", "deg", rows[START], rows[STEP], (size_t)rows[COUNT]},
                  range = in->axes[in->rank - 1];
    if (azimuth.count * range.count > MAX_CELLS)
        return wj_refuse(node, &values[AZIMUTH_DEG],
                         "%zu azimuths of %zu bins are past the limit of %d cells", azimuth.count,
                         range.count, MAX_CELLS);
    *node->out_shape = (wj_shape){
        .rank = 2, .axes = {azimuth, range}, .max_batch = 1, .interval_s = in->interval_s, .is_power = true};

    wj_beams *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    *self = (wj_beams){antennas.count, antennas.count / antennas.transmitters, antennas.speeds,
                       (uint32_t)range.count, (uint32_t)azimuth.count};
    return fill_tables(node, &antennas, wj_number(&values[ELEVATION_DEG]));
}

typedef struct job {
    const wj_beams *beams;
    const wj_complex *frame;
} job;

static void add_speed(const job *self, uint32_t azimuth, uint32_t speed, size_t first, size_t bins,
                      float *powers)
{
    wj_complex sums[BINS_AT_ONCE] = {0};
    for (uint32_t channel = 0; channel < self->beams->channels; channel++) {
        const wj_complex weight = wj_beams_weight(self->beams, azimuth, speed, channel);
        const wj_complex *profile = self->frame + wj_beams_profile(self->beams, speed, channel) + first;
        for (size_t i = 0; i < bins; i++) {
            const wj_complex term = wj_turned(profile[i], weight);
            sums[i].re += term.re;
            sums[i].im += term.im;
        }
    }
    for (size_t i = 0; i < bins; i++)
        powers[i] = (speed > 0 ? powers[i] : 0) + (sums[i].re * sums[i].re + sums[i].im * sums[i].im);
}

static void draw_row(const void *context, size_t azimuth, uint32_t thread)
{
    (void)thread;
    const job *self = context;
    const size_t bins = self->beams->bins;
    for (size_t first = 0; first < bins; first += BINS_AT_ONCE)
        for (uint32_t speed = 0; speed < self->beams->speeds; speed++)
            add_speed(self, (uint32_t)azimuth, speed, first,
                      bins - first < BINS_AT_ONCE ? bins - first : BINS_AT_ONCE,
                      self->beams->picture + azimuth * bins + first);
}

static wj_status draw(wj_node *node, const wj_complex *frame)
{
    const wj_beams *beams = node->setup;
    const double updates = (double)wj_shape_elements(node->in_shape) * beams->azimuths;
    wj_share_out(WJ_QUEUE_FRAMES, wj_frame_threads(*(const wj_cpu *)node->state, node->offline, updates),
                 beams->azimuths, draw_row, &(job){beams, frame});
    return WJ_OK;
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    wj_beams *self = node->setup;
    wj_cpu *cpu = node->state = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *cpu);
    self->picture = wj_allocate(node, WJ_MEMORY_LOCAL, 1, wj_shape_bytes(node->out_shape));
    WJ_TRY(node->error->status);
    WJ_TRY(wj_cpu_find(cpu, node->error));
    return wj_pool_prepare(WJ_QUEUE_FRAMES, wj_most_frame_threads(*cpu, node->offline), node->error);
}

static wj_status consume(wj_node *node, const wj_batch *batch)
{
    return wj_beams_consume(node, batch, draw);
}

static const wj_half cpu = {
    .size = sizeof(wj_half), .name = "range_angle", .create = create, .consume = consume};

const wj_plugin wj_range_angle_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "range_angle",
    .summary = "Turns the channels of a radar into a picture of azimuth against range",
    .input = WJ_PORT_FRAMES,
    .output = WJ_PORT_FRAMES,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .example = "pulses: {plugin: frame, length: 64}\n"
               "profiles: {plugin: range, waveform: stepped, start_hz: 1e9, step_hz: 1e6}\n"
               "view: {plugin: range_angle, antennas: example.csv}",
};
