// The matched filter.
#include "dsp/units.h"
#include "dsp/window.h"
#include "formats/axes_file.h"
#include "formats/sound.h"
#include "plugins/radar/range/keys.h"

// What was sent.
typedef struct pulse {
    wj_complex *samples;
    size_t length;
    bool is_complex;
} pulse;

static wj_status take_samples(wj_node *node, double length, pulse *sent)
{
    const uint32_t most = ((wj_range_setup *)node->setup)->plan.samples;
    if (length < 1 || length > most)
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "the pulse has %.0f samples, and must have 1 to a frame's %u", length, most);
    sent->length = (size_t)length;
    sent->samples = wj_allocate(node, WJ_MEMORY_HOST, sent->length, sizeof *sent->samples);
    return node->error->status;
}

static wj_status make_chirp(wj_node *node, const wj_value *values, pulse *sent)
{
    const wj_range_setup *setup = node->setup;
    const double rate_hz = setup->sweep.sample_hz, width_hz = wj_number(&values[BANDWIDTH_HZ]),
                 length_s = wj_number(&values[PULSE_US]) / 1e6;
    const double middle_hz = setup->plan.is_complex ? 0 : node->out_shape->carrier_hz;
    const double low_hz = middle_hz - fabs(width_hz) / 2, high_hz = middle_hz + fabs(width_hz) / 2;
    if (!setup->plan.is_complex && low_hz < 0)
        return wj_refuse(node, &values[CARRIER_HZ],
                         "real frames need a 'carrier_hz' of at least half the bandwidth");
    if (high_hz > rate_hz / 2 * (1 + 1e-9))
        return wj_refuse(
            node, &values[BANDWIDTH_HZ],
            "the chirp reaches %g Hz, past half the sample rate of %g Hz; is 'sample_hz' missing?", high_hz,
            rate_hz);
    WJ_TRY(wj_blame(node, &values[PULSE_US], take_samples(node, round(length_s * rate_hz), sent)));
    sent->is_complex = true;
    for (size_t i = 0; i < sent->length; i++) {
        const double t = (double)i / rate_hz, from_middle = t - length_s / 2;
        const double angle =
            2 * M_PI * middle_hz * t + M_PI * width_hz / length_s * from_middle * from_middle;
        sent->samples[i] = (wj_complex){(float)cos(angle), (float)sin(angle)};
    }
    return WJ_OK;
}

// With `sample_hz`, a file is played at the graph's rate like the frames, whatever it stands for.
static wj_status check_rate(wj_node *node, const char *path, double hz)
{
    const double frames_hz = ((const wj_range_setup *)node->setup)->sweep.sample_hz;
    if (hz > 0 && fabs(hz - frames_hz) > 0.5 && fabs(hz - node->rate_hz) > 0.5)
        return wj_fail(node->error, WJ_BAD_INPUT, "%s is at %g Hz, but the frames are at %g Hz", path, hz,
                       frames_hz);
    return WJ_OK;
}

static wj_status read_array(wj_node *node, const wj_array *array, pulse *sent)
{
    if (!(array->is_vector && array->rank > 0) && !(array->rank == 2 && array->dims[0] == 1))
        return wj_fail(node->error, WJ_BAD_INPUT, "%s must hold one row of samples", array->path);
    WJ_TRY(check_rate(node, array->path, wj_axes_read_notes(array).sample_hz));
    WJ_TRY(take_samples(node, (double)array->count, sent));
    sent->is_complex = array->is_complex;
    float *numbers = wj_allocate(node, WJ_MEMORY_HOST, sent->length, 2 * sizeof *numbers);
    WJ_TRY(node->error->status);
    WJ_TRY(wj_array_read_floats(array, 0, sent->length, numbers, node->error));
    for (size_t i = 0; i < sent->length; i++)
        sent->samples[i] = array->is_complex ? (wj_complex){numbers[2 * i], numbers[2 * i + 1]}
                                             : (wj_complex){numbers[i], 0};
    node->host->release(node, numbers);
    return WJ_OK;
}

static wj_status read_sound(wj_node *node, wj_sound_reader *sound, pulse *sent)
{
    const wj_range_setup *setup = node->setup;
    if (sound->channels > (setup->plan.is_complex ? 2 : 1))
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "%s has %zu channels; it needs one, or I and Q for complex frames", sound->path,
                       sound->channels);
    WJ_TRY(check_rate(node, sound->path, sound->rate_hz));
    WJ_TRY(take_samples(node, (double)sound->frames, sent));
    sent->is_complex = sound->channels == 2;
    float *numbers = wj_allocate(node, WJ_MEMORY_HOST, sent->length, 2 * sizeof *numbers);
    WJ_TRY(node->error->status);
    WJ_TRY(wj_sound_read(sound, numbers, sent->length, sent->length, node->error));
    for (size_t i = 0; i < sent->length; i++)
        sent->samples[i] = (wj_complex){numbers[i], numbers[sent->length + i]};
    node->host->release(node, numbers);
    return WJ_OK;
}

static wj_status read_file(wj_node *node, const char *path, pulse *sent)
{
    wj_array array = {0};
    wj_sound_reader sound = {0};
    const bool is_array = wj_names_array(path);
    wj_status status =
        is_array ? wj_array_open(&array, path, node->error) : wj_sound_open(&sound, path, node->error);
    if (status == WJ_OK)
        status = is_array ? read_array(node, &array, sent) : read_sound(node, &sound, sent);
    wj_array_close(&array);
    wj_sound_close(&sound);
    return status;
}

// The pulse, weighted, conjugated and reversed in time, so scaled that an echo of it gives its amplitude.
static wj_status make_kernel(wj_node *node, wj_window window, pulse sent)
{
    wj_range_setup *setup = node->setup;
    wj_range_plan *plan = &setup->plan;
    setup->kernel = wj_allocate(node, WJ_MEMORY_HOST, plan->fft_size, sizeof *setup->kernel);
    WJ_TRY(node->error->status);
    float *weights = setup->weights;
    wj_window_fill(window, weights, sent.length);
    double energy = 0;
    for (size_t i = 0; i < sent.length; i++)
        energy += weights[i] * (pow(sent.samples[i].re, 2) + pow(sent.samples[i].im, 2));
    if (!(energy > 1e-30 && isfinite(energy)))
        return wj_fail(node->error, WJ_BAD_INPUT, "the pulse is silent under its window, or not finite");

    // Half of a real echo lies at negative frequencies, which would only make its envelope ripple.
    plan->is_one_sided = !plan->is_complex && !sent.is_complex;
    const double scale = (plan->is_complex ? 1 : 2) / (energy * plan->fft_size);
    for (size_t i = 0; i < sent.length; i++)
        setup->kernel[(plan->fft_size - i) % plan->fft_size] =
            (wj_complex){(float)(scale * weights[i] * sent.samples[i].re),
                         (float)(-scale * weights[i] * sent.samples[i].im)};
    for (size_t i = 0; i < plan->samples; i++)
        weights[i] = 1;
    return WJ_OK;
}

wj_status wj_range_read_pulse(wj_node *node, const wj_value *values, wj_range_span *span)
{
    wj_range_setup *setup = node->setup;
    wj_range_plan *plan = &setup->plan;
    wj_shape *shape = node->out_shape;
    const wj_value *file = &values[REFERENCE];
    if (file->given == values[BANDWIDTH_HZ].given || file->given == values[PULSE_US].given)
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "give either 'reference', or 'bandwidth_hz' and 'pulse_us'");
    shape->carrier_hz = values[CARRIER_HZ].given ? wj_number(&values[CARRIER_HZ]) : 0;
    pulse sent = {0};
    WJ_TRY(file->given ? wj_blame(node, file, read_file(node, file->text, &sent))
                       : make_chirp(node, values, &sent));

    const size_t least = plan->samples + sent.length - 1;
    plan->fft_size = values[FFT].given ? wj_count(&values[FFT]) : (uint32_t)wj_next_power_of_two(least);
    if (plan->fft_size < least)
        return wj_refuse(node, &values[FFT], "fft is %u, but a frame and the pulse need %zu", plan->fft_size,
                         least);
    WJ_TRY(wj_blame(node, file, make_kernel(node, wj_count(&values[WINDOW]), sent)));
    node->host->release(node, sent.samples);

    // Real frames still have the carrier on them.
    plan->phases.linear = plan->is_complex ? 0 : wj_range_phase(-shape->carrier_hz / setup->sweep.sample_hz);
    *span = (wj_range_span){shape->wave_speed / (2 * setup->sweep.sample_hz), 0, plan->samples - 1};
    return WJ_OK;
}
