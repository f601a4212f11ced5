#include "plugins/radar/spectrum.h"

#include "base/batch.h"
#include "dsp/units.h"
#include "dsp/window.h"
#include "plugins/builtin.h"
#include "plugins/radar/transform.h"
#include "plugins/sample_rate.h"

#include <string.h>

enum { FFT, WINDOW, CARRIER_HZ, MAX_SPEED_MPS, WAVE_SPEED, SAMPLE_HZ };

static const wj_param params[] = {
    [FFT] = WJ_FFT_KEY,
    [WINDOW] = {"window", WJ_CHOICE, .initial = WJ_WINDOW_HANN, .choices = wj_window_names,
                .help = "weights the samples"},
    [CARRIER_HZ] = {"carrier_hz", WJ_NUMBER, WJ_OPTIONAL, "Hz", 1, 1e15,
                    .help = "of a continuous-wave radar; makes the axis speed"},
    [MAX_SPEED_MPS] = {"max_speed_mps", WJ_NUMBER, WJ_OPTIONAL, "m/s", 0, 1e9,
                       .help = "keeps only the bins within this of speed 0"},
    [WAVE_SPEED] = {"wave_speed", WJ_NUMBER, 0, "m/s", 1e-3, 1e9, WJ_LIGHT_SPEED,
                    .help = "of light, or of sound for a sonar"},
    [SAMPLE_HZ] = {"sample_hz", WJ_NUMBER, WJ_OPTIONAL, "Hz", 1e-6, 1e15,
                   .help = "the samples' rate, if the frames do not tell it"},
    {0},
};

typedef struct analyser {
    wj_fft *fft;
    wj_complex *padded, *transformed; // one row
    wj_complex *spectra;              // a batch
} analyser;

static wj_status crop(wj_node *node, const wj_value *values, double bin_mps, wj_spectrum_plan *plan)
{
    const wj_value *most = &values[MAX_SPEED_MPS];
    if (!most->given)
        return WJ_OK;
    if (!values[CARRIER_HZ].given)
        return wj_refuse(node, most, "a speed needs 'carrier_hz'");
    const double reach = floor(wj_number(most) / bin_mps);
    if (reach < 1)
        return wj_refuse(node, most, "that is less than one bin, which is %.3g m/s", bin_mps);
    plan->bins = (uint32_t)fmin(plan->bins, (plan->is_complex ? 2 : 1) * reach + 1);
    return WJ_OK;
}

static wj_status describe_output(wj_node *node, const wj_value *values, wj_spectrum_plan *plan)
{
    wj_shape *shape = node->out_shape;
    wj_axis *axis = &shape->axes[shape->rank - 1];
    const double hz = values[SAMPLE_HZ].given ? wj_number(&values[SAMPLE_HZ]) : wj_known_sample_rate(shape);
    const bool is_timed = hz > 0;
    const double rate = is_timed ? hz : 1 / axis->step;
    *axis = (wj_axis){"frequency", "Hz", 0, rate / plan->fft_size, plan->fft_size};
    if (!is_timed)
        axis->unit[0] = '\0';
    if (values[CARRIER_HZ].given) {
        if (!is_timed)
            return wj_refuse(node, &values[CARRIER_HZ], "the frames have no time axis, so give 'sample_hz'");
        // What moves away lowers the frequency. A real signal cannot tell which way it moves.
        const double half_wave_m = wj_number(&values[WAVE_SPEED]) / (2 * wj_number(&values[CARRIER_HZ]));
        *axis = (wj_axis){"speed", "m/s", 0, (plan->is_complex ? -1 : 1) * axis->step * half_wave_m,
                          plan->fft_size};
    }
    WJ_TRY(crop(node, values, fabs(axis->step), plan));
    const uint32_t zero = plan->bins / 2;
    axis->start = plan->is_complex ? -axis->step * zero : 0;
    shape->element = WJ_COMPLEX64;
    shape->carrier_hz = shape->center_offset_hz = shape->wave_speed = 0;
    shape->max_batch = wj_batch_following(node->in_shape, shape);
    axis->count = plan->bins;
    return WJ_OK;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    const wj_shape *in = node->in_shape;
    const size_t samples = wj_count_samples(node);
    if (samples == 0)
        return node->error->status;
    const size_t fft_size = values[FFT].given ? wj_count(&values[FFT]) : wj_next_power_of_two(samples);
    if (fft_size < samples)
        return wj_refuse(node, &values[FFT], "fft is %zu, but the frames have %zu samples", fft_size,
                         samples);

    wj_spectrum_plan *plan = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *plan);
    float *weights = wj_allocate(node, WJ_MEMORY_HOST, samples, sizeof *weights);
    WJ_TRY(node->error->status);
    wj_window_fill(wj_count(&values[WINDOW]), weights, samples);
    const bool is_complex = in->element == WJ_COMPLEX64;
    *plan = (wj_spectrum_plan){.samples = (uint32_t)samples,
                               .fft_size = (uint32_t)fft_size,
                               .bins = (uint32_t)(is_complex ? fft_size : fft_size / 2 + 1),
                               .is_complex = is_complex,
                               .rows = wj_shape_elements(in) / samples,
                               .weights = weights};
    WJ_TRY(describe_output(node, values, plan));
    return wj_retimer_init(node, &values[SAMPLE_HZ], &plan->retimer);
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    const wj_spectrum_plan *plan = node->setup;
    analyser *self = node->state = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    self->padded = wj_allocate(node, WJ_MEMORY_LOCAL, plan->fft_size, sizeof(wj_complex));
    self->transformed = wj_allocate(node, WJ_MEMORY_LOCAL, plan->fft_size, sizeof(wj_complex));
    self->spectra =
        wj_allocate(node, WJ_MEMORY_LOCAL, node->out_shape->max_batch, wj_shape_bytes(node->out_shape));
    self->fft = node->host->plan_fft(node, WJ_FFT_FORWARD, plan->fft_size, 1);
    return node->error->status;
}

static wj_status transform(wj_node *node, const wj_batch *batch)
{
    const wj_spectrum_plan plan = *(wj_spectrum_plan *)node->setup;
    const analyser *self = node->state;
    for (size_t row = 0; row < batch->count * plan.rows; row++) {
        for (uint32_t i = 0; i < plan.samples; i++)
            self->padded[i] = wj_spectrum_point(plan, plan.weights, batch->data, row, i);
        WJ_TRY(node->host->run_fft(node, self->fft, self->padded, self->transformed));
        for (uint32_t bin = 0; bin < plan.bins; bin++)
            self->spectra[row * plan.bins + bin] = self->transformed[wj_spectrum_source_bin(plan, bin)];
    }
    return wj_spectrum_emit(node, batch, self->spectra);
}

static wj_status consume(wj_node *node, const wj_batch *batch)
{
    return wj_in_pieces(node, batch, transform);
}

static const wj_half cpu = {
    .size = sizeof(wj_half), .name = "spectrum", .create = create, .consume = consume};

const wj_plugin wj_spectrum_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "spectrum",
    .summary = "Turns frames into complex spectra, against frequency or speed",
    .input = WJ_PORT_FRAMES,
    .output = WJ_PORT_FRAMES,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .example = "blocks: {plugin: frame, length: 100}\n"
               "speeds: {plugin: spectrum, carrier_hz: 2.4e9}",
};
