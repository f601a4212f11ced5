#include "dsp/resample_response.h"

#include "dsp/divisor.h"

#include <complex.h>
#include <fftw3.h>
#include <math.h>
#include <soxr.h>
#include <stdbool.h>

static const double audible_hz = 20000;

// The edges of the bands are shares of half the lower rate.
static const double pass_edge = 0.91;

static double lower_hz(wj_rate_change rates)
{
    return fmin(rates.from_hz, rates.to_hz);
}

// A transition that straddles half the rate is twice as wide, which halves the ringing and so the latency. It
// lets images and aliases in above the pass band, so it serves only where they cannot be heard.
static double stop_edge(wj_rate_change rates)
{
    return pass_edge * lower_hz(rates) / 2 >= audible_hz ? 2 - pass_edge : 1;
}

int64_t wj_usual_ringing(wj_rate_change rates)
{
    return (int64_t)ceil(9 / (stop_edge(rates) - pass_edge) * rates.to_hz / lower_hz(rates));
}

wj_extent wj_resampled_extent(wj_rate_change rates, wj_extent extent)
{
    const double ratio = rates.to_hz / rates.from_hz;
    // By twice the usual ringing, libsoxr's filter has fallen below the rounding of a float.
    const double ringing = 2 * (double)wj_usual_ringing(rates);
    return (wj_extent){(int64_t)floor((double)extent.start * ratio - ringing),
                       (int64_t)ceil((double)extent.end * ratio + ringing)};
}

double wj_meetings_hz(wj_rate_change rates)
{
    return wj_greatest_common_divisor((uint32_t)rates.from_hz, (uint32_t)rates.to_hz);
}

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

// Feeds silence, the taps and silence again. It starts at a moment that is a whole frame at both rates, since
// libsoxr puts its first output at the time of its first input.
static soxr_error_t pump(soxr_t resampler, wj_rate_change rates, const float *in, wj_extent given, float *out)
{
    enum { SILENCE = 1024 };
    static const float silence[SILENCE];
    const wj_extent wanted = wj_resampled_extent(rates, given);
    const double meetings_hz = wj_meetings_hz(rates);
    const double meeting = floor((double)wanted.start / (rates.to_hz / meetings_hz));
    int64_t taken = (int64_t)(meeting * (rates.from_hz / meetings_hz));
    int64_t made = (int64_t)(meeting * (rates.to_hz / meetings_hz));
    soxr_error_t fault = NULL;
    while (made < wanted.end && !fault) {
        const bool is_before = taken < given.start, is_within = !is_before && taken < given.end;
        const int64_t offered = is_within   ? given.end - taken
                                : is_before ? least(given.start - taken, SILENCE)
                                            : SILENCE;
        // Output that comes too early is written over.
        const bool is_early = made < wanted.start;
        const int64_t room =
            is_early ? least(wanted.start - made, wanted.end - wanted.start) : wanted.end - made;
        size_t took = 0, gave = 0;
        fault = soxr_process(resampler, is_within ? in + (taken - given.start) : silence, (size_t)offered,
                             &took, is_early ? out : out + (made - wanted.start), (size_t)room, &gave);
        taken += (int64_t)took;
        made += (int64_t)gave;
    }
    return fault;
}

wj_status wj_resample_response(wj_rate_change rates, const float *in, wj_extent extent, float *out,
                               wj_error *error)
{
    // More taps add up to more gain, which the scale takes back.
    soxr_io_spec_t samples = soxr_io_spec(SOXR_FLOAT32_I, SOXR_FLOAT32_I);
    samples.scale = rates.from_hz / rates.to_hz;
    soxr_quality_spec_t quality = soxr_quality_spec(SOXR_24_BITQ, SOXR_ROLLOFF_NONE | SOXR_HI_PREC_CLOCK);
    quality.passband_end = pass_edge;
    quality.stopband_begin = stop_edge(rates);
    soxr_error_t fault = NULL;
    soxr_t resampler = soxr_create(rates.from_hz, rates.to_hz, 1, &fault, &samples, &quality, NULL);
    if (!fault)
        fault = pump(resampler, rates, in, extent, out);
    soxr_delete(resampler);
    return fault ? wj_fail(error, WJ_FAILED, "cannot resample from %.0f to %.0f Hz: %s", rates.from_hz,
                           rates.to_hz, fault)
                 : WJ_OK;
}

static double power_of(double complex value)
{
    return creal(value) * creal(value) + cimag(value) * cimag(value);
}

// C's own product looks for infinities, which is slow.
static double complex times(double complex a, double complex b)
{
    return __builtin_complex(creal(a) * creal(b) - cimag(a) * cimag(b),
                             creal(a) * cimag(b) + cimag(a) * creal(b));
}

// Errs low. Taps that are wrapped round a short transform give the exact gain at its bins, and the mean
// power stands in for a peak that falls between them.
static double peak_power(const float *taps, size_t count)
{
    enum { BINS = 256 };
    _Alignas(64) double complex bins[BINS] = {0}; // FFTW's choice of algorithm depends on the alignment
    fftw_plan plan = fftw_plan_dft_1d(BINS, bins, bins, FFTW_FORWARD, FFTW_ESTIMATE);
    double peak = 0;
    for (size_t i = 0; i < count; i++) {
        bins[i % BINS] += taps[i];
        peak += power_of(taps[i]);
    }
    fftw_execute(plan);
    fftw_destroy_plan(plan);
    for (size_t k = 0; k < BINS; k++)
        peak = fmax(peak, power_of(bins[k]));
    return peak;
}

size_t wj_negligible_taps(wj_rate_change rates, const float *taps, size_t count, size_t most)
{
    enum { POINTS = 512 }; // several to each ripple in the spectrum of the ringing
    const double allowed_power = 1e-10 * fmin(1, peak_power(taps, count));
    const double edge_radians = M_PI * pass_edge * lower_hz(rates) / rates.to_hz;
    for (int point = POINTS; point >= 0; point--) {
        const double complex turn = cexp(edge_radians * point / POINTS * (double complex)I);
        double complex left_out = 0;
        for (size_t i = 0; i < most; i++) {
            left_out = times(left_out, turn) + taps[i];
            if (power_of(left_out) > allowed_power)
                most = i;
        }
    }
    return most;
}
