#include "dsp/units.h"
#include "dsp/window.h"
#include "plugins/builtin.h"
#include "plugins/radar/doppler/mapper.h"

#include <math.h>
#include <string.h>

#define MAX_PULSES (1 << 16)
#define MAX_CELLS (1 << 27)

enum { PULSES, HOP, FFT, WINDOW, INTERVAL_MS, CARRIER_HZ, WAVE_SPEED };
enum { CELLS_AT_ONCE = 16 }; // on the CPU: whole cache lines of each pulse

static const wj_param params[] = {
    [PULSES] = {"pulses", WJ_INTEGER, 0, NULL, 2, MAX_PULSES, 64, .help = "in a map"},
    [HOP] = {"hop", WJ_INTEGER, WJ_OPTIONAL, "pulses", 1, INT32_MAX,
             .help = "from one map's start to the next; a whole map if left out"},
    [FFT] = {"fft", WJ_INTEGER, WJ_OPTIONAL, NULL, 2, MAX_PULSES,
             .help = "the number of speeds; that of the pulses if left out"},
    [WINDOW] = {"window", WJ_CHOICE, .initial = WJ_WINDOW_HANN, .choices = wj_window_names,
                .help = "weights the pulses"},
    [INTERVAL_MS] = {"interval_ms", WJ_NUMBER, WJ_OPTIONAL, "ms", 1e-6, 1e7,
                     .help = "between pulses; the input's own, or measured, if left out"},
    [CARRIER_HZ] = {"carrier_hz", WJ_NUMBER, WJ_OPTIONAL, "Hz", 1, 1e15,
                    .help = "in place of the profiles' own"},
    [WAVE_SPEED] = {"wave_speed", WJ_NUMBER, WJ_OPTIONAL, "m/s", 1e-3, 1e9,
                    .help = "in place of the profiles' own, or of light's"},
    {0},
};

static wj_status find_scale(wj_node *node, const wj_value *values, wj_mapper *self)
{
    const wj_shape *in = node->in_shape;
    const double carrier_hz =
        values[CARRIER_HZ].given ? wj_number(&values[CARRIER_HZ]) : in->carrier_hz + in->center_offset_hz;
    const double wave_speed = values[WAVE_SPEED].given ? wj_number(&values[WAVE_SPEED])
                              : in->wave_speed > 0     ? in->wave_speed
                                                       : WJ_LIGHT_SPEED;
    if (carrier_hz == 0)
        return wj_fail(node->error, WJ_BAD_INPUT, "the input has no carrier, so give 'carrier_hz'");
    self->half_wave_m = wave_speed / (2 * fabs(carrier_hz));
    self->kind = in->carrier_hz < 0 ? WJ_FFT_FORWARD : WJ_FFT_INVERSE;

    // Pulses that were buffered on their way here did not leave the radar at the pace at which they arrive.
    self->interval_s = values[INTERVAL_MS].given ? wj_number(&values[INTERVAL_MS]) / 1000 : in->interval_s;
    self->sets_times = values[INTERVAL_MS].given;
    return WJ_OK;
}

static void describe_output(wj_shape *shape, const wj_mapper *self)
{
    // Where the interval is measured, each batch brings the true step.
    const double step =
        self->interval_s > 0 ? self->half_wave_m / (self->interval_s * self->plan.fft_size) : 1;
    const uint32_t zero = self->plan.fft_size / 2;
    shape->axes[shape->rank] = shape->axes[shape->rank - 1];
    shape->axes[shape->rank - 1] = (wj_axis){"speed", "m/s", -step * zero, step, self->plan.fft_size};
    shape->rank++;
    shape->max_batch = 1;
    shape->interval_s = self->interval_s * (double)self->hop;
    shape->has_sync = false;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    const wj_shape *in = node->in_shape;
    if (in->element != WJ_COMPLEX64 || in->rank < 1 || in->rank > 2)
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "it takes complex profiles, such as 'range' gives, as [range] or [channel][range]");
    const uint32_t pulses = wj_count(&values[PULSES]);
    const wj_doppler_plan plan = {pulses, values[FFT].given ? wj_count(&values[FFT]) : pulses,
                                  in->axes[in->rank - 1].count, wj_shape_elements(in)};
    if (plan.fft_size < pulses)
        return wj_refuse(node, &values[FFT], "fft is %u, but a map has %u pulses", plan.fft_size, pulses);
    if (plan.cells > MAX_CELLS / plan.fft_size)
        return wj_refuse(node, &values[values[FFT].given ? FFT : PULSES],
                         "%u speeds of %zu bins are past the limit of %d cells", plan.fft_size, plan.cells,
                         MAX_CELLS);

    wj_mapper *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    self->plan = plan;
    self->hop = values[HOP].given ? wj_count(&values[HOP]) : pulses;
    self->window = wj_allocate(node, WJ_MEMORY_HOST, pulses, sizeof *self->window);
    self->weights = wj_allocate(node, WJ_MEMORY_HOST, pulses, sizeof *self->weights);
    self->held = wj_allocate(node, WJ_MEMORY_HOST, pulses, sizeof *self->held);
    WJ_TRY(node->error->status);
    wj_window_fill(wj_count(&values[WINDOW]), self->window, pulses);
    WJ_TRY(find_scale(node, values, self));
    describe_output(node->out_shape, self);
    return WJ_OK;
}

static wj_status store(wj_node *node, uint32_t slot, const wj_complex *pulses, size_t count)
{
    const wj_mapper *self = node->setup;
    memcpy(self->ring + slot * self->plan.cells, pulses, count * self->plan.cells * sizeof *self->ring);
    return WJ_OK;
}

static wj_status transform(wj_node *node, uint32_t first_slot)
{
    const wj_mapper *self = node->setup;
    const wj_doppler_plan plan = self->plan;
    for (size_t first = 0; first < plan.cells; first += CELLS_AT_ONCE) {
        const size_t rows = plan.cells - first < CELLS_AT_ONCE ? plan.cells - first : CELLS_AT_ONCE;
        for (size_t row = 0; row < rows; row++)
            for (uint32_t i = 0; i < plan.pulses; i++)
                self->padded[row * plan.fft_size + i] =
                    wj_doppler_point(plan, self->ring, self->weights, first_slot, first + row, i);
        WJ_TRY(node->host->run_fft(node, self->fft, self->padded, self->transformed));
        for (size_t row = 0; row < rows; row++)
            for (uint32_t i = 0; i < plan.fft_size; i++)
                self->map[wj_doppler_place(plan, first + row, i)] =
                    self->transformed[row * plan.fft_size + i];
    }
    return WJ_OK;
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    wj_mapper *self = node->setup;
    self->store = store;
    self->transform = transform;
    return wj_mapper_create(node, CELLS_AT_ONCE);
}

static const wj_half cpu = {.size = sizeof(wj_half),
                            .name = "doppler",
                            .create = create,
                            .consume = wj_mapper_consume,
                            .flush = wj_mapper_flush};

const wj_plugin wj_doppler_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "doppler",
    .summary = "Turns range profiles into maps of speed against range",
    .input = WJ_PORT_FRAMES,
    .output = WJ_PORT_FRAMES,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .example = "pulses: {plugin: frame, length: 100, iq: true}\n"
               "profiles: {plugin: range, waveform: stepped, start_hz: 1e9, step_hz: 1e6}\n"
               "map: {plugin: doppler, pulses: 16}",
};
