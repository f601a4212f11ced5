#include "plugins/spatial/binaural/decoder.h"

#include "dsp/units.h"
#include "formats/sofa.h"
#include "plugins/audio/convolve/temporary.h"
#include "plugins/spatial/bank/kernels.h"
#include "plugins/spatial/binaural/harmonics.h"

#include <complex.h>
#include <fftw3.h>
#include <string.h>

// The set is blended onto an even grid, so that its gaps and its dense parts do not sway the fit.
enum { POINTS = 600 };

static const double head_radius_m = 0.0875;
// A fit to magnitudes rings before its sound arrives.
static const double ringing_s = 0.002;

typedef struct designer {
    wj_node *node;
    wj_harmonic_grid grid;
    uint32_t size, lead, taps;
    double arrival;          // the mean of the set's, in frames
    float complex *measured; // [bin][point]
    float complex *filters;  // [channel][bin]
    float *points, *padded;
    float complex *bins;
    fftwf_plan forward, inverse;
} designer;

static void measure(const designer *self, const wj_mesh *mesh, size_t ear)
{
    const wj_bank *bank = self->node->setup;
    for (size_t point = 0; point < POINTS; point++) {
        const wj_set_choice choice = wj_mesh_choose(mesh, self->grid.directions[point]);
        wj_bank_blend_portable(&bank->shape, bank->blend, &choice, ear, self->padded, self->points);
        memset(self->points + bank->shape.taps, 0, (self->size - bank->shape.taps) * sizeof(float));
        fftwf_execute(self->forward);
        for (size_t bin = 0; bin <= self->size / 2; bin++)
            self->measured[bin * POINTS + point] = self->bins[bin];
    }
}

// Above the limit, each direction keeps the phase that the filters gave it one bin lower, moved on by the
// mean delay.
static void fit(const designer *self)
{
    const wj_harmonic_grid *grid = &self->grid;
    const size_t channels = grid->channels, bins = self->size / 2 + 1;
    const double limit_hz = fmax(grid->order, 1) * WJ_SOUND_SPEED / (2 * M_PI * head_radius_m);
    const double complex step = cexp(__builtin_complex(0.0, -2 * M_PI * self->arrival / self->size));
    double complex lower[WJ_MOST_SCENE_CHANNELS] = {0};
    for (size_t bin = 0; bin < bins; bin++) {
        const bool is_above = (double)bin * self->node->rate_hz / self->size > limit_hz;
        double complex sums[WJ_MOST_SCENE_CHANNELS] = {0};
        for (size_t point = 0; point < POINTS; point++) {
            double complex wanted = self->measured[bin * POINTS + point], given = 0;
            for (size_t c = 0; is_above && c < channels; c++)
                given += grid->harmonics[point * channels + c] * lower[c];
            const double power = creal(given * conj(given));
            if (power > 0)
                wanted = given * step * sqrt(creal(wanted * conj(wanted)) / power);
            for (size_t c = 0; c < channels; c++)
                sums[c] += grid->fit[point * channels + c] * wanted;
        }
        for (size_t c = 0; c < channels; c++)
            self->filters[c * bins + bin] = (float complex)(lower[c] = sums[c]);
    }
}

// The ringing before time 0 lies at the end of the transform.
static void take_taps(const designer *self, size_t channel, float *taps)
{
    const size_t bins = self->size / 2 + 1;
    memcpy(self->bins, self->filters + channel * bins, bins * sizeof *self->bins);
    fftwf_execute(self->inverse);
    for (size_t n = 0; n < self->taps; n++)
        taps[n] = self->points[(n + self->size - self->lead) % self->size] / (float)self->size;
}

static void design(designer *self, const wj_mesh *mesh, wj_fir *responses, float *taps)
{
    self->forward = fftwf_plan_dft_r2c_1d((int)self->size, self->points, self->bins, FFTW_ESTIMATE);
    self->inverse = fftwf_plan_dft_c2r_1d((int)self->size, self->bins, self->points, FFTW_ESTIMATE);
    for (size_t ear = 0; ear < WJ_EARS; ear++) {
        measure(self, mesh, ear);
        fit(self);
        for (size_t c = 0; c < self->grid.channels; c++, taps += self->taps) {
            take_taps(self, c, taps);
            responses[c * WJ_EARS + ear] = (wj_fir){taps, 0, self->taps, 1};
        }
    }
    fftwf_destroy_plan(self->forward);
    fftwf_destroy_plan(self->inverse);
}

wj_status wj_make_decoder(wj_node *node, const wj_mesh *mesh, uint32_t order)
{
    wj_bank *bank = node->setup;
    designer self = {node};
    WJ_TRY(wj_harmonic_grid_make(node, order, POINTS, &self.grid));
    for (size_t i = 0; i < (size_t)bank->shape.sets * WJ_EARS; i++)
        self.arrival += (double)bank->blend.arrivals[i] / (bank->shape.sets * WJ_EARS);
    const double ringing = ceil(ringing_s * node->rate_hz);
    self.lead = (uint32_t)fmax(0, ringing - floor(self.arrival));
    self.taps = self.lead + (uint32_t)fmax(bank->shape.taps, self.arrival + 2 * ringing);
    self.size = (uint32_t)wj_next_power_of_two(self.taps + self.taps / 2 + WJ_BLEND_RUN + WJ_SHIFT_TAPS);

    const size_t bins = self.size / 2 + 1, channels = self.grid.channels;
    self.points = wj_allocate(node, WJ_MEMORY_HOST, self.size, sizeof *self.points);
    self.bins = wj_allocate(node, WJ_MEMORY_HOST, bins, sizeof *self.bins);
    self.padded = wj_allocate_temporary(node, self.size * sizeof *self.padded);
    self.measured = wj_allocate_temporary(node, bins * POINTS * sizeof *self.measured);
    self.filters = wj_allocate_temporary(node, channels * bins * sizeof *self.filters);
    wj_fir *responses = wj_allocate_temporary(node, channels * WJ_EARS * sizeof *responses);
    float *taps = wj_allocate_temporary(node, channels * WJ_EARS * self.taps * sizeof *taps);
    WJ_TRY(node->error->status);
    design(&self, mesh, responses, taps);

    void *const done_with[] = {self.points,   self.bins,        self.grid.directions, self.grid.harmonics,
                               self.grid.fit, bank->blend.taps, bank->blend.arrivals};
    for (size_t i = 0; i < sizeof done_with / sizeof *done_with; i++)
        node->host->release(node, done_with[i]);
    bank->blend = (wj_blend_source){0};
    bank->responses = responses;
    bank->shape = (wj_bank_shape){node->in_channels, WJ_EARS, (uint32_t)channels, self.taps};
    node->latency_frames += self.lead;
    node->tail_frames = self.taps;
    return WJ_OK;
}
