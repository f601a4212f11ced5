#include "plugins/audio/filter/design.h"

#include "dsp/fft64.h"
#include "dsp/sinc.h"
#include "dsp/units.h"

// A cepstrum never ends, and what does not fit in the transform wraps round. These sizes keep the error in
// the magnitude 80 dB down.
enum { CEPSTRUM_PER_TAP = 8, LEAST_CEPSTRUM = 4096 };

static const double kaiser_beta = 10;    // a stop band of 100 dB
static const double floor_power = 1e-10; // fills that band's zeros, which have no logarithm

static size_t cepstrum_size(size_t taps)
{
    return wj_next_power_of_two(CEPSTRUM_PER_TAP * taps < LEAST_CEPSTRUM ? LEAST_CEPSTRUM
                                                                         : CEPSTRUM_PER_TAP * taps);
}

wj_status wj_designer_init(wj_node *node, wj_designer *self, size_t taps, bool is_minimum_phase,
                           size_t fft_size)
{
    const size_t size = is_minimum_phase && cepstrum_size(taps) > fft_size ? cepstrum_size(taps) : fft_size;
    *self = (wj_designer){taps, is_minimum_phase, size};
    self->window = wj_allocate(node, WJ_MEMORY_HOST, taps, sizeof *self->window);
    self->response = wj_allocate(node, WJ_MEMORY_HOST, taps, sizeof *self->response);
    self->twiddles = wj_allocate(node, WJ_MEMORY_HOST, size, sizeof *self->twiddles);
    self->points = wj_allocate(node, WJ_MEMORY_HOST, size, sizeof *self->points);
    WJ_TRY(node->error->status);
    const double peak = wj_bessel_i0(kaiser_beta);
    for (size_t i = 0; i < taps; i++) {
        const double x = 2 * (double)i / (double)(taps - 1) - 1;
        self->window[i] = wj_bessel_i0(kaiser_beta * sqrt(1 - x * x)) / peak;
    }
    wj_fft64_prepare(self->twiddles, size);
    return WJ_OK;
}

static void transform_taps(const wj_designer *self, size_t first, size_t count, size_t size)
{
    for (size_t i = 0; i < size; i++)
        self->points[i] = i < count && first + i < self->taps ? self->response[first + i] : 0;
    wj_fft64(self->twiddles, self->points, size);
}

// Folds the cepstrum onto positive time. A forward transform of the conjugate stands for the inverse.
static void make_minimum_phase(const wj_designer *self)
{
    const size_t size = cepstrum_size(self->taps), half = size / 2;
    double complex *x = self->points;
    transform_taps(self, 0, self->taps, size);
    for (size_t k = 0; k <= half; k++)
        x[k] = x[(size - k) & (size - 1)] = log(creal(wj_times(x[k], conj(x[k]))) + floor_power) / 2;
    wj_fft64(self->twiddles, self->points, size);
    for (size_t i = 0; i < size; i++)
        x[i] = creal(x[i]) * (i > half ? 0 : i == 0 || i == half ? 1 : 2) / (double)size;
    wj_fft64(self->twiddles, self->points, size);
    for (size_t k = 0; k <= half; k++) {
        const double complex bin = cexp(x[k]);
        x[(size - k) & (size - 1)] = bin;
        x[k] = conj(bin);
    }
    wj_fft64(self->twiddles, self->points, size);
    for (size_t i = 0; i < self->taps; i++)
        self->response[i] = creal(x[i]) / (double)size;
}

// The ideal lowpass, `n` taps from its middle.
static double lowpass(double edge, size_t n)
{
    if (edge >= 0.5)
        return n == 0;
    return n == 0 ? 2 * edge : sin(2 * M_PI * edge * (double)n) / (M_PI * (double)n);
}

void wj_design(const wj_designer *self, double low, double high, bool stops)
{
    const size_t middle = self->taps / 2;
    for (size_t n = 0; n <= middle; n++) {
        const double band = (lowpass(high, n) - lowpass(low, n)) * self->window[middle + n];
        self->response[middle - n] = self->response[middle + n] = stops ? (n == 0) - band : band;
    }
    if (self->is_minimum_phase)
        make_minimum_phase(self);
}

void wj_design_spectrum(const wj_designer *self, size_t first, size_t count, size_t fft_size,
                        wj_complex *bins)
{
    transform_taps(self, first, count, fft_size);
    for (size_t k = 0; k <= fft_size / 2; k++) {
        const double complex bin = self->points[k] / (double)fft_size;
        bins[k] = (wj_complex){(float)creal(bin), (float)cimag(bin)};
    }
}
