// The maths that the two halves of `camera` share. Each channel is transformed, and each pixel then adds up
// the channels' bins, turned back by the time that its sound takes to reach them. The transform is complex,
// since the host has no real one for some lengths, and it is a small part of the work.
//
// The mean of all frames goes another way, so that a frame costs nothing for each pixel. The frames are
// summed into a cross-spectral matrix for each bin, and only that is mapped.
#pragma once

#include "dsp/phasor.h"

// A phase is computed afresh for each run of bins, and stepped within it, so that rounding cannot build up.
// The CPU takes pixels side by side, to fill its vectors.
enum { WJ_CAMERA_RUN = 16, WJ_CAMERA_CPU_LANES = 16 };
#ifdef __CUDACC__
enum { WJ_CAMERA_LANES = 1 };
#else
enum { WJ_CAMERA_LANES = WJ_CAMERA_CPU_LANES };
#endif

typedef struct wj_camera_plan {
    uint32_t mics, samples;         // without those that are skipped
    uint32_t first_bin, bins, runs; // of the band
    uint32_t pixels, padded_pixels; // the second fills whole lanes
    bool phat, removes_diagonal;
    bool keeps_bins; // each is averaged by itself, before what is below 0 is cut off
    float gain;      // of each bin
} wj_camera_plan;

typedef struct wj_camera_input {
    uint32_t channel;
    float factor;
} wj_camera_input;

typedef struct wj_cross_sum {
    double re, im;
} wj_cross_sum;

// All that the arithmetic works on. The pointers are to local memory, and NULL where they are not needed.
typedef struct wj_camera_work {
    wj_camera_plan plan;
    wj_camera_input *inputs;        // [mics]
    float *weights;                 // [samples]
    uint64_t *phases;               // [mics][padded_pixels], from one bin to the next
    wj_complex *weighted, *spectra; // [mics][samples]
    wj_complex *band;               // [mics][runs * WJ_CAMERA_RUN]
    float *powers;                  // [bins][padded_pixels]
    wj_cross_sum *cross_sums;       // [bins][pairs]
    wj_complex *cross;              // the same: their means, as wj_camera_take_mean leaves them
    float *map;                     // [padded_pixels]
} wj_camera_work;

// Those of microphone m with 0 to m follow each other, from wj_camera_pairs(m) on.
WJ_INLINE size_t wj_camera_pairs(size_t mics)
{
    return mics * (mics + 1) / 2;
}

WJ_INLINE void wj_camera_weigh(const wj_camera_work *work, const float *in, size_t mic, size_t i)
{
    const wj_camera_input input = work->inputs[mic];
    const wj_complex value = {
        in[(size_t)input.channel * work->plan.samples + i] * input.factor * work->weights[i], 0};
    work->weighted[mic * work->plan.samples + i] = value;
}

// Value `at` of the band.
WJ_INLINE wj_complex wj_camera_bin(wj_camera_plan plan, const wj_complex *spectra, size_t at)
{
    const size_t width = (size_t)plan.runs * WJ_CAMERA_RUN, mic = at / width, k = at % width;
    wj_complex bin = {0, 0};
    if (k < plan.bins)
        bin = spectra[mic * plan.samples + plan.first_bin + k];
    const float size = plan.phat ? hypotf(bin.re, bin.im) : 1;
    if (size > 0) {
        bin.re = bin.re / size * plan.gain;
        bin.im = bin.im / size * plan.gain;
    }
    return bin;
}

// Without the diagonal, noise can take a power below 0. NaN stays.
WJ_INLINE float wj_camera_cut_off(float power)
{
    return power < 0 ? 0 : power;
}

// Sums the beams of WJ_CAMERA_LANES pixels, for one run of bins.
WJ_INLINE void wj_camera_form_beams(const wj_camera_work *work, size_t pixel, size_t run,
                                    float sum_re[][WJ_CAMERA_LANES], float sum_im[][WJ_CAMERA_LANES])
{
    const wj_camera_plan plan = work->plan;
    const uint64_t *phases = work->phases + pixel;
    for (size_t m = 0; m < plan.mics; m++, phases += plan.padded_pixels) {
        float re[WJ_CAMERA_LANES], im[WJ_CAMERA_LANES], step_re[WJ_CAMERA_LANES], step_im[WJ_CAMERA_LANES];
        for (int p = 0; p < WJ_CAMERA_LANES; p++) {
            const wj_complex first = wj_phasor(phases[p] * (plan.first_bin + run * WJ_CAMERA_RUN));
            const wj_complex step = wj_phasor(phases[p]);
            re[p] = first.re, im[p] = first.im;
            step_re[p] = step.re, step_im[p] = step.im;
        }
        for (int k = 0; k < WJ_CAMERA_RUN; k++) {
            const wj_complex bin = work->band[(m * plan.runs + run) * WJ_CAMERA_RUN + k];
            for (int p = 0; p < WJ_CAMERA_LANES; p++) {
                sum_re[k][p] += bin.re * re[p] - bin.im * im[p];
                sum_im[k][p] += bin.re * im[p] + bin.im * re[p];
                const float next_re = re[p] * step_re[p] - im[p] * step_im[p];
                im[p] = re[p] * step_im[p] + im[p] * step_re[p];
                re[p] = next_re;
            }
        }
    }
}

// Adds the power in one run of bins to `power`, for the WJ_CAMERA_LANES pixels from `pixel` on. If the plan
// keeps the bins, it sets their `powers` too.
WJ_INLINE void wj_camera_add_run(const wj_camera_work *work, size_t pixel, size_t run, float *power)
{
    const wj_camera_plan plan = work->plan;
    float re[WJ_CAMERA_RUN][WJ_CAMERA_LANES] = {{0}}, im[WJ_CAMERA_RUN][WJ_CAMERA_LANES] = {{0}};
    float diagonal[WJ_CAMERA_RUN] = {0};
    wj_camera_form_beams(work, pixel, run, re, im);
    for (size_t m = 0; plan.removes_diagonal && m < plan.mics; m++)
        for (int k = 0; k < WJ_CAMERA_RUN; k++) {
            const wj_complex bin = work->band[(m * plan.runs + run) * WJ_CAMERA_RUN + k];
            diagonal[k] += bin.re * bin.re + bin.im * bin.im;
        }
    for (int k = 0; k < WJ_CAMERA_RUN; k++) {
        const size_t bin = run * WJ_CAMERA_RUN + k;
        for (int p = 0; p < WJ_CAMERA_LANES; p++) {
            re[k][p] = re[k][p] * re[k][p] + im[k][p] * im[k][p] - diagonal[k];
            power[p] += wj_camera_cut_off(re[k][p]);
        }
        for (int p = 0; plan.keeps_bins && bin < plan.bins && p < WJ_CAMERA_LANES; p++)
            work->powers[bin * plan.padded_pixels + pixel + p] = re[k][p];
    }
}

// From [bins][padded_pixels].
WJ_INLINE void wj_camera_add_bins(const wj_camera_work *work, const float *powers, size_t pixel)
{
    float power = 0;
    for (size_t bin = 0; bin < work->plan.bins; bin++)
        power += wj_camera_cut_off(powers[bin * work->plan.padded_pixels + pixel]);
    work->map[pixel] = power;
}

// Adds the band to the sum of one pair, where n <= m.
WJ_INLINE void wj_camera_add_cross(const wj_camera_work *work, size_t bin, size_t m, size_t n, bool is_first)
{
    const size_t width = (size_t)work->plan.runs * WJ_CAMERA_RUN;
    const wj_complex a = work->band[m * width + bin], b = work->band[n * width + bin];
    wj_cross_sum *sum = &work->cross_sums[bin * wj_camera_pairs(work->plan.mics) + wj_camera_pairs(m) + n];
    sum->re = (is_first ? 0 : sum->re) + (a.re * b.re + a.im * b.im);
    sum->im = (is_first ? 0 : sum->im) + (a.im * b.re - a.re * b.im);
}

// Each pair also stands for its mirror image. So a bin's power is the real part of the sum over the pairs of
// cross e[m] conj(e[n]), where e turns a microphone back.
WJ_INLINE void wj_camera_take_mean(const wj_camera_work *work, size_t bin, size_t m, size_t n, double share)
{
    const size_t at = bin * wj_camera_pairs(work->plan.mics) + wj_camera_pairs(m) + n;
    const double factor = n < m ? 2 * share : work->plan.removes_diagonal ? 0 : share;
    const wj_complex mean = {(float)(factor * work->cross_sums[at].re),
                             (float)(factor * work->cross_sums[at].im)};
    work->cross[at] = mean;
}
