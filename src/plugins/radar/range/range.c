// The keys of `range`, and its output's axis.
#include "base/batch.h"
#include "dsp/units.h"
#include "dsp/window.h"
#include "plugins/builtin.h"
#include "plugins/radar/range/keys.h"
#include "plugins/radar/transform.h"
#include "plugins/sample_rate.h"

#include <string.h>

static const wj_param params[] = {
    [WAVEFORM] = {"waveform", WJ_CHOICE, WJ_REQUIRED,
                  .choices = (const char *const[]){"stepped", "fmcw", "pulse", NULL},
                  .help = "a frame holds an echo for each frequency, a ramp's beat, or a pulse's echoes"},
    [START_HZ] = {"start_hz", WJ_NUMBER, WJ_OPTIONAL, "Hz", 0, 1e15,
                  .help = "stepped, fmcw: the first frequency"},
    [STEP_HZ] = {"step_hz", WJ_NUMBER, WJ_OPTIONAL, "Hz", 1e-6, 1e15,
                 .help = "stepped: from one sample's frequency to the next"},
    [STOP_HZ] = {"stop_hz", WJ_NUMBER, WJ_OPTIONAL, "Hz", 0, 1e15,
                 .help = "fmcw: the frequency at the ramp's end"},
    [SHAPE] = {"shape", WJ_CHOICE, .choices = (const char *const[]){"triangle", "sawtooth", NULL},
               .help = "fmcw: a ramp lasts until the sync's next edge, or for its whole period, as it does "
                       "after a short pulse if this is left out"},
    [RAMP_MS] = {"ramp_ms", WJ_NUMBER, WJ_OPTIONAL, "ms", 1e-6, 1e6,
                 .help = "fmcw: a ramp's length; measured on the sync if left out"},
    [BACK_SLOPE] = {"back_slope", WJ_NUMBER, 0, NULL, 0.5, 2, 1,
                    .help = "fmcw: a still echo's range on a triangle's way back, over that on its way out"},
    [REFERENCE] = {"reference", WJ_FILE_IN, .help = "pulse: what was sent, as a sound file or .npy",
                   .instead_of = "bandwidth_hz pulse_us"},
    [BANDWIDTH_HZ] = {"bandwidth_hz", WJ_NUMBER, WJ_OPTIONAL, "Hz", -1e15, 1e15,
                      .help = "pulse: in place of reference, a linear chirp this wide; negative if it falls",
                      .instead_of = "reference"},
    [PULSE_US] = {"pulse_us", WJ_NUMBER, WJ_OPTIONAL, "us", 1e-6, 1e9, .help = "pulse: the chirp's length",
                  .instead_of = "reference"},
    [CARRIER_HZ] = {"carrier_hz", WJ_NUMBER, WJ_OPTIONAL, "Hz", 0, 1e15,
                    .help = "pulse: the middle of its band"},
    [SAMPLE_HZ] = {"sample_hz", WJ_NUMBER, WJ_OPTIONAL, "Hz", 1e-3, 1e15,
                   .help = "fmcw, pulse: the frames' sample rate, in place of the one that they come with"},
    [CONJUGATE] = {"conjugate", WJ_SWITCH, .help = "for a receiver whose Q has the other sign"},
    [BEATS] = {"beats", WJ_CHOICE, .choices = (const char *const[]){"signed", "positive", NULL},
               .help = "stepped, fmcw: I/Q beats lie to both sides of 0 Hz, or fill 0 to the sample rate"},
    [FFT] = WJ_FFT_KEY,
    [WINDOW] = {"window", WJ_CHOICE, .initial = WJ_WINDOW_HANN, .choices = wj_window_names,
                .help = "weights the samples, or the pulse that was sent"},
    [MAX_RANGE_M] = {"max_range_m", WJ_NUMBER, WJ_OPTIONAL, "m", 0, 1e15,
                     .help = "keeps only the bins within this of zero range"},
    [OFFSET_M] = {"offset_m", WJ_NUMBER, 0, "m", -1e9, 1e9, 0,
                  .help = "where an echo from zero range would appear, as through cables; it is taken off"},
    [WAVE_SPEED] = {"wave_speed", WJ_NUMBER, 0, "m/s", 1e-3, 1e9, WJ_LIGHT_SPEED,
                    .help = "of light, or of sound for a sonar"},
    [TARGETS] = {"targets", WJ_INTEGER, WJ_OPTIONAL, NULL, 1, 64,
                 .help =
                     "fmcw: gives the range and speed of this many echoes for each triangle, not profiles"},
    [MAX_SPEED_MPS] = {"max_speed_mps", WJ_NUMBER, 0, "m/s", 1e-3, 1e6, 50,
                       .help = "fmcw: no target is faster"},
    [LEFT_OUT] = {"left_out", WJ_INTEGER, WJ_READOUT,
                  .help = "targets: echoes so far whose pairing stayed in doubt"},
    {0},
};

enum { BEATS_SIGNED, BEATS_POSITIVE };
enum { STEPPED = 1 << WJ_STEPPED, FMCW = 1 << WJ_FMCW, PULSE = 1 << WJ_PULSE };

static wj_status check_keys(wj_node *node, const wj_value *values, wj_waveform waveform)
{
    static const struct {
        unsigned key, taken_by, needed_by;
    } uses[] = {{START_HZ, STEPPED | FMCW, STEPPED | FMCW},
                {STEP_HZ, STEPPED, STEPPED},
                {STOP_HZ, FMCW, FMCW},
                {BEATS, STEPPED | FMCW, 0},
                {RAMP_MS, FMCW, 0},
                {TARGETS, FMCW, 0},
                {REFERENCE, PULSE, 0},
                {BANDWIDTH_HZ, PULSE, 0},
                {PULSE_US, PULSE, 0},
                {CARRIER_HZ, PULSE, 0},
                {SAMPLE_HZ, FMCW | PULSE, 0}};
    const char *name = params[WAVEFORM].choices[waveform];
    for (size_t i = 0; i < sizeof uses / sizeof *uses; i++) {
        const wj_value *value = &values[uses[i].key];
        const char *key = params[uses[i].key].name;
        if (value->given && !(uses[i].taken_by & 1U << waveform))
            return wj_refuse(node, value, "the waveform %s has no use for '%s'", name, key);
        if (!value->given && uses[i].needed_by & 1U << waveform)
            return wj_refuse(node, value, "the key '%s' is missing: the waveform %s needs it", key, name);
    }
    return WJ_OK;
}

static wj_status read_waveform(wj_node *node, const wj_value *values, wj_range_span *span)
{
    wj_range_setup *setup = node->setup;
    wj_range_plan *plan = &setup->plan;
    if (plan->waveform == WJ_PULSE)
        return wj_range_read_pulse(node, values, span);

    const size_t size = values[FFT].given ? wj_count(&values[FFT]) : wj_next_power_of_two(plan->samples);
    if (size < plan->samples)
        return wj_refuse(node, &values[FFT], "fft is %zu, but the frames have %u samples", size,
                         plan->samples);
    wj_window_fill(wj_count(&values[WINDOW]), setup->weights, plan->samples);
    if (plan->waveform == WJ_FMCW)
        return wj_range_read_fmcw(node, values, size, span);

    const double start_hz = wj_number(&values[START_HZ]), step_hz = wj_number(&values[STEP_HZ]);
    if (start_hz > 0 && start_hz < step_hz / 2)
        node->host->warn(node, "the sweep starts at %g Hz, in steps of %g Hz; is 'start_hz' in Hz?", start_hz,
                         step_hz);
    const size_t zero = setup->sweep.is_positive ? 0 : size / 2;
    const size_t last = setup->sweep.is_positive && !plan->is_complex ? size / 2 : size - 1 - zero;
    plan->fft_size = (uint32_t)size;
    node->out_shape->carrier_hz = start_hz;
    node->out_shape->center_offset_hz = step_hz * (plan->samples - 1) / 2;
    *span = (wj_range_span){node->out_shape->wave_speed / (2 * step_hz * (double)size), 0 - (double)zero,
                            (double)last};
    return WJ_OK;
}

static wj_status describe_output(wj_node *node, const wj_value *values, wj_range_span span)
{
    wj_range_plan *plan = &((wj_range_setup *)node->setup)->plan;
    wj_shape *shape = node->out_shape;
    const double offset_m = wj_number(&values[OFFSET_M]);
    const double reach_m = values[MAX_RANGE_M].given ? wj_number(&values[MAX_RANGE_M]) : INFINITY;
    const double first = fmax(span.first, ceil((offset_m - reach_m) / span.bin_m)),
                 last = fmin(span.last, floor((offset_m + reach_m) / span.bin_m));
    if (!(last > first))
        return wj_refuse(node, &values[MAX_RANGE_M], "max_range_m is less than one bin%s",
                         offset_m != 0 ? ", or offset_m lies outside the profile" : "");
    plan->first_bin = (int32_t)first;
    plan->bins = (uint32_t)(last - first) + 1;
    plan->phases.constant = wj_range_phase(2 * shape->carrier_hz * offset_m / shape->wave_speed);
    if (plan->waveform == WJ_FMCW)
        plan->fft_size = (uint32_t)wj_next_power_of_two((size_t)plan->samples + plan->bins - 1);

    // The batch is sized for whole transforms, which a device holds all at once.
    wj_axis *axis = &shape->axes[shape->rank - 1];
    *axis = (wj_axis){"range", "m", first * span.bin_m - offset_m, span.bin_m, plan->fft_size};
    shape->element = WJ_COMPLEX64;
    shape->columns = NULL;
    shape->scan.views = values[TARGETS].given ? 0 : node->in_shape->scan.views;
    shape->max_batch = plan->max_batch = wj_batch_following(node->in_shape, shape);
    axis->count = plan->bins;
    return WJ_OK;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    const wj_shape *in = node->in_shape;
    const wj_waveform waveform = wj_count(&values[WAVEFORM]);
    WJ_TRY(check_keys(node, values, waveform));
    const size_t samples = wj_count_samples(node);
    if (samples == 0)
        return node->error->status;

    wj_range_setup *setup = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *setup);
    float *weights = wj_allocate(node, WJ_MEMORY_HOST, samples, sizeof *weights);
    WJ_TRY(node->error->status);
    setup->weights = weights;
    setup->deliver = node->host->emit;
    setup->plan = (wj_range_plan){.waveform = waveform,
                                  .samples = (uint32_t)samples,
                                  .is_complex = in->element == WJ_COMPLEX64,
                                  .conjugates = wj_is_on(&values[CONJUGATE]),
                                  .rows = wj_shape_elements(in) / samples,
                                  .phases.last_bin = INT64_MAX};
    setup->sweep.sample_hz = wj_number(&values[SAMPLE_HZ]);
    if (!values[SAMPLE_HZ].given && waveform != WJ_STEPPED)
        WJ_TRY(wj_find_sample_rate(node, &setup->sweep.sample_hz));
    setup->sweep.is_positive = wj_count(&values[BEATS]) == BEATS_POSITIVE;
    node->out_shape->wave_speed = wj_number(&values[WAVE_SPEED]);

    wj_range_span span = {0};
    WJ_TRY(read_waveform(node, values, &span));
    WJ_TRY(describe_output(node, values, span));
    WJ_TRY(wj_retimer_init(node, &values[SAMPLE_HZ], &setup->retimer));
    return values[TARGETS].given ? wj_range_read_targets(node, values) : WJ_OK;
}

const wj_plugin wj_range_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "range",
    .summary = "Turns ramps or pulses into complex range profiles",
    .input = WJ_PORT_FRAMES,
    .output = WJ_PORT_FRAMES,
    .params = params,
    .cpu = &wj_range_cpu,
    .configure = configure,
    .example = "ramps: {plugin: frame, length: 100, iq: true}\n"
               "profiles: {plugin: range, waveform: fmcw, start_hz: 2.4e9, stop_hz: 2.5e9, ramp_ms: 2.2}",
};
