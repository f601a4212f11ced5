#include "plugins/spatial/binaural/arrivals.h"

#include "dsp/units.h"
#include "plugins/spatial/bank/setup.h"

#include <complex.h>
#include <fftw3.h>

// What lies farther below the peak has no say in the phase.
static const float least_power = 1e-8F;

typedef struct finder {
    uint32_t size, taps;
    float *points, *weights;
    float complex *bins, *spectrum;
    fftwf_plan forward, inverse;
} finder;

static float power_of(float complex bin)
{
    return crealf(bin) * crealf(bin) + cimagf(bin) * cimagf(bin);
}

// Leaves the minimum phase of `spectrum` in the imaginary parts of `bins`, by way of the folded cepstrum.
static void find_minimum_phase(const finder *self, float peak)
{
    const uint32_t half = self->size / 2;
    for (uint32_t k = 0; k <= half; k++)
        self->bins[k] = logf(power_of(self->spectrum[k]) / peak + least_power) / (float)self->size;
    fftwf_execute(self->inverse);
    for (uint32_t n = half; n < self->size; n++)
        self->points[n] = 0;
    fftwf_execute(self->forward);
}

static float find_arrival(const finder *self, const wj_fir *response)
{
    const uint32_t half = self->size / 2;
    float peak = 0;
    wj_fir_copy(response, 0, self->size, self->points);
    fftwf_execute_dft_r2c(self->forward, self->points, self->spectrum);
    for (uint32_t k = 0; k <= half; k++)
        peak = fmaxf(peak, power_of(self->spectrum[k]));
    if (!isnormal(peak))
        return WJ_SHIFT_REACH;
    find_minimum_phase(self, peak);
    for (uint32_t k = 0; k <= half; k++) {
        const float phase = cimagf(self->bins[k]),
                    level = self->weights[k] * sqrtf(power_of(self->spectrum[k]) / peak);
        self->bins[k] = self->spectrum[k] * __builtin_complex(level * cosf(phase), -level * sinf(phase));
    }
    fftwf_execute(self->inverse);

    const float *likeness = self->points;
    uint32_t best = 0;
    for (uint32_t n = 1; n < self->taps; n++)
        best = fabsf(likeness[n]) > fabsf(likeness[best]) ? n : best;
    const float before = likeness[(best + self->size - 1) % self->size], after = likeness[best + 1];
    const float offset =
        (after - before) / (2 * (2 * likeness[best] - before - after)); // to a parabola's peak
    return (float)best + (fabsf(offset) <= 1 ? offset : 0);
}

wj_status wj_find_arrivals(wj_node *node, const wj_fir *responses, size_t count, uint32_t taps,
                           float *arrivals)
{
    enum { LEAST_SIZE = 256 };
    const uint32_t size =
        (uint32_t)wj_next_power_of_two(taps < LEAST_SIZE / 2 ? LEAST_SIZE : 3 * (size_t)taps / 2);
    float *memory = wj_allocate(node, WJ_MEMORY_HOST, 4 * (size_t)size + 64, sizeof *memory);
    WJ_TRY(node->error->status);
    finder self = {size, taps, memory, memory + size};
    self.bins = (float complex *)(self.weights + size);
    self.spectrum = self.bins + size / 2 + 16;
    // Less treble makes the peak broad enough for a parabola.
    for (uint32_t k = 0; k <= size / 2; k++)
        self.weights[k] = (float)pow(cos(M_PI * k / size), 4);
    self.forward = fftwf_plan_dft_r2c_1d((int)size, self.points, self.bins, FFTW_ESTIMATE);
    self.inverse = fftwf_plan_dft_c2r_1d((int)size, self.bins, self.points, FFTW_ESTIMATE);
    for (size_t i = 0; i < count; i++)
        arrivals[i] = find_arrival(&self, &responses[i]);
    fftwf_destroy_plan(self.forward);
    fftwf_destroy_plan(self.inverse);
    node->host->release(node, memory);
    return WJ_OK;
}
