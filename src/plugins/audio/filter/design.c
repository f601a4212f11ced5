#include "plugins/audio/filter/design.h"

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

static wj_design_transform plan(const wj_designer *self, size_t size, bool has_inverse)
{
    return (wj_design_transform){
        size, fftw_plan_dft_r2c_1d((int)size, self->points, self->bins, FFTW_ESTIMATE),
        has_inverse ? fftw_plan_dft_c2r_1d((int)size, self->bins, self->points, FFTW_ESTIMATE) : NULL};
}

wj_status wj_designer_init(wj_node *node, wj_designer *self, size_t taps, bool is_minimum_phase,
                           size_t fft_size)
{
    const size_t size = is_minimum_phase && cepstrum_size(taps) > fft_size ? cepstrum_size(taps) : fft_size;
    *self = (wj_designer){taps, is_minimum_phase};
    self->window = wj_allocate(node, WJ_MEMORY_HOST, taps, sizeof *self->window);
    self->response = wj_allocate(node, WJ_MEMORY_HOST, taps, sizeof *self->response);
    self->points = wj_allocate(node, WJ_MEMORY_HOST, size, sizeof *self->points);
    self->bins = wj_allocate(node, WJ_MEMORY_HOST, size / 2 + 1, sizeof *self->bins);
    WJ_TRY(node->error->status);
    const double peak = wj_bessel_i0(kaiser_beta);
    for (size_t i = 0; i < taps; i++) {
        const double x = 2 * (double)i / (double)(taps - 1) - 1;
        self->window[i] = wj_bessel_i0(kaiser_beta * sqrt(1 - x * x)) / peak;
    }
    self->partition = plan(self, fft_size, false);
    if (is_minimum_phase)
        self->cepstrum = plan(self, cepstrum_size(taps), true);
    return WJ_OK;
}

void wj_designer_close(wj_designer *self)
{
    fftw_destroy_plan(self->partition.forward);
    fftw_destroy_plan(self->cepstrum.forward);
    fftw_destroy_plan(self->cepstrum.inverse);
}

static void transform_taps(const wj_designer *self, size_t first, size_t count,
                           const wj_design_transform *transform)
{
    for (size_t i = 0; i < transform->size; i++)
        self->points[i] = i < count && first + i < self->taps ? self->response[first + i] : 0;
    fftw_execute(transform->forward);
}

// Folds the cepstrum onto positive time.
static void make_minimum_phase(const wj_designer *self)
{
    const size_t size = self->cepstrum.size, half = size / 2;
    double complex *bins = self->bins;
    transform_taps(self, 0, self->taps, &self->cepstrum);
    for (size_t k = 0; k <= half; k++)
        bins[k] = log(creal(bins[k] * conj(bins[k])) + floor_power) / 2;
    fftw_execute(self->cepstrum.inverse);
    for (size_t i = 0; i < size; i++)
        self->points[i] *= (i > half ? 0 : i == 0 || i == half ? 1 : 2) / (double)size;
    fftw_execute(self->cepstrum.forward);
    for (size_t k = 0; k <= half; k++)
        bins[k] = cexp(bins[k]);
    fftw_execute(self->cepstrum.inverse);
    for (size_t i = 0; i < self->taps; i++)
        self->response[i] = self->points[i] / (double)size;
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

void wj_design_spectrum(const wj_designer *self, size_t first, size_t count, wj_complex *bins)
{
    const size_t fft_size = self->partition.size;
    transform_taps(self, first, count, &self->partition);
    for (size_t k = 0; k <= fft_size / 2; k++) {
        const double complex bin = self->bins[k] / (double)fft_size;
        bins[k] = (wj_complex){(float)creal(bin), (float)cimag(bin)};
    }
}
