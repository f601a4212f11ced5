// What the two halves of `range` share. Each row of a frame is weighted and padded. For `stepped` it is then
// transformed; for the others it is convolved with a kernel, by way of the transform. For `pulse` that kernel
// is the matched filter. For `fmcw` it is Bluestein's chirp, which evaluates the spectrum at any spacing, so
// that ramps of all lengths land on the same ranges without interpolation.
#pragma once

#include "dsp/phasor.h"
#include "plugins/radar/retimer.h"

typedef enum wj_waveform { WJ_STEPPED, WJ_FMCW, WJ_PULSE } wj_waveform;

// The phases for one frame, in 2^-64 turns: they wrap exactly, however large their multipliers.
typedef struct wj_range_phases {
    uint64_t chirp;                    // half of the turns for each sample and bin
    uint64_t constant, linear, square; // the output's, as a polynomial of the bin counted from zero delay
    int64_t last_bin;                  // those further from zero delay would be aliases
} wj_range_phases;

// All that a kernel needs to know.
typedef struct wj_range_plan {
    wj_waveform waveform;
    uint32_t samples, fft_size, bins; // of a row: in, transformed, and kept
    int32_t first_bin;                // counted from zero delay
    bool is_complex;                  // the input
    bool conjugates;                  // the input
    bool is_one_sided;                // the kernel: its negative frequencies are dropped
    size_t rows;                      // in a frame
    size_t max_batch;
    wj_range_phases phases; // unless each frame has its own
} wj_range_plan;

typedef struct wj_range_sweep {
    double start_hz, stop_hz, sample_hz, frame_s;
    double back_slope; // of the way back, over what its length implies
    double ramp_s;     // if it is not measured
    double bin_s;      // the delay from one bin to the next
    bool is_positive;  // there are no negative ranges, so I/Q beats reach up to the sample rate
    bool is_measured, is_triangle, has_warned;
    bool finds_shape; // from the sync, since no key gives it
} wj_range_sweep;

// The node's `setup`, in host memory. The CUDA module cannot link to the host's code, hence the pointers.
typedef struct wj_range_setup {
    wj_range_plan plan;
    float *weights;     // [samples]
    wj_complex *kernel; // [fft_size], of `pulse`
    wj_range_sweep sweep;
    wj_retimer retimer;
    struct wj_pairing *pairing;

    // [frame] The phases for one frame of a batch.
    wj_range_phases (*phases_of)(wj_node *node, const wj_batch *batch, size_t frame);
    // [create] Optional.
    wj_status (*prepare)(wj_node *node);
    // [frame] Takes the profiles, in local memory.
    wj_status (*deliver)(wj_node *node, const wj_batch *profiles);
    // [frame] Optional. Emits what `deliver` has held back.
    wj_status (*finish)(wj_node *node);
} wj_range_setup;

WJ_INLINE wj_complex wj_range_product(wj_complex a, wj_complex b)
{
    const wj_complex product = {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    return product;
}

WJ_INLINE wj_complex wj_range_turn(wj_complex value, uint64_t phase)
{
    return phase == 0 ? value : wj_range_product(value, wj_phasor(phase));
}

WJ_INLINE wj_complex wj_range_point(const wj_range_plan *plan, const wj_range_phases *phases,
                                    const float *weights, const float *in, size_t row, uint32_t i)
{
    wj_complex point = {0, 0};
    if (i >= plan->samples)
        return point;
    const size_t at = row * plan->samples + i;
    point.re = weights[i] * in[plan->is_complex ? 2 * at : at];
    if (plan->is_complex)
        point.im = (plan->conjugates ? -weights[i] : weights[i]) * in[2 * at + 1];
    return wj_range_turn(point, phases->chirp * i * (uint64_t)(i + 2 * (int64_t)plan->first_bin));
}

// Bluestein's kernel, with its negative lags at the end.
WJ_INLINE wj_complex wj_range_chirp(const wj_range_plan *plan, const wj_range_phases *phases, uint32_t i)
{
    const uint64_t lag = i < plan->bins ? i : plan->fft_size - i;
    const wj_complex scale = {i < plan->bins || lag < plan->samples ? 1 / (float)plan->fft_size : 0, 0};
    return wj_range_turn(scale, 0 - phases->chirp * lag * lag);
}

WJ_INLINE wj_complex wj_range_filter(const wj_range_plan *plan, wj_complex value, wj_complex kernel,
                                     uint32_t i)
{
    if (plan->is_one_sided) {
        const float gain = i == 0 || 2 * i == plan->fft_size ? 0.5F : (float)(2 * i < plan->fft_size);
        kernel.re *= gain;
        kernel.im *= gain;
    }
    return wj_range_product(value, kernel);
}

// `row` is what the inverse transform gave.
WJ_INLINE wj_complex wj_range_bin(const wj_range_plan *plan, const wj_range_phases *phases,
                                  const wj_complex *row, uint32_t bin)
{
    const int64_t delay = (int64_t)plan->first_bin + bin;
    const wj_complex nothing = {0, 0};
    if (delay > phases->last_bin || -delay > phases->last_bin)
        return nothing;
    const int64_t source = plan->waveform == WJ_FMCW ? bin : delay < 0 ? delay + plan->fft_size : delay;
    const uint64_t k = (uint64_t)delay;
    return wj_range_turn(row[source], phases->chirp * bin * bin + phases->constant +
                                          (phases->linear + phases->square * k) * k);
}

// [frame] Hands a batch to `transform` in pieces that fit, and delivers the `profiles` that it makes of each.
static inline wj_status wj_range_consume(wj_node *node, const wj_batch *batch, const wj_complex *profiles,
                                         wj_status (*transform)(wj_node *, const wj_batch *))
{
    const wj_range_setup *setup = (const wj_range_setup *)node->setup;
    for (size_t first = 0; first < batch->count; first += setup->plan.max_batch) {
        const wj_batch piece = wj_batch_part(batch, node->in_shape, first, setup->plan.max_batch);
        const wj_batch made = {piece.count, profiles, wj_retime(&setup->retimer, &piece), piece.details,
                               NULL};
        WJ_TRY(transform(node, &piece));
        WJ_TRY(setup->deliver(node, &made));
    }
    return WJ_OK;
}

static inline wj_status wj_range_flush(wj_node *node)
{
    const wj_range_setup *setup = (const wj_range_setup *)node->setup;
    return setup->finish ? setup->finish(node) : WJ_OK;
}
