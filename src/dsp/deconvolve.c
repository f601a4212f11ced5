#include "dsp/deconvolve.h"

#include "base/arena.h"

#include <complex.h>
#include <fftw3.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// What gain costs where the sweep has no power, against an error where it has all. Less would raise the noise
// at the edges of the band.
static const double regularisation = 1e-3;
static const double tolerance = 1e-12; // of the residual's energy
enum { MOST_ITERATIONS = 60 };

typedef struct transform {
    size_t size, bin_count;
    double *samples;
    double complex *bins;
    fftw_plan forward, backward;
} transform;

struct wj_deconvolver {
    wj_sweep_timing timing;
    size_t lead; // how many frames before the first tap are free of harmonics
    wj_arena arena;
    transform whole, cut;             // for a recording, and for a response
    double complex *matched;          // the sweep backwards, with its slope taken out
    double complex *weight, *inverse; // the normal equations as a filter, and roughly its inverse
    double *solution, *residual, *direction;
};

static bool open_transform(transform *self, size_t least, wj_arena *arena)
{
    size_t size = 4;
    while (size < least)
        size *= 2;
    self->size = size / 4 * 3 >= least ? size / 4 * 3 : size;
    self->bin_count = self->size / 2 + 1;
    self->samples = wj_arena_allocate(arena, self->size, sizeof *self->samples);
    self->bins = wj_arena_allocate(arena, self->bin_count, sizeof *self->bins);
    if (!self->samples || !self->bins)
        return false;
    self->forward = fftw_plan_dft_r2c_1d((int)self->size, self->samples, self->bins, FFTW_ESTIMATE);
    self->backward = fftw_plan_dft_c2r_1d((int)self->size, self->bins, self->samples, FFTW_ESTIMATE);
    return self->forward && self->backward;
}

static void close_transform(transform *self)
{
    if (self->forward)
        fftw_destroy_plan(self->forward);
    if (self->backward)
        fftw_destroy_plan(self->backward);
}

// Filters the first `count` samples, with zeros after them, in place.
static void filter(transform *self, size_t count, const double complex *by)
{
    memset(self->samples + count, 0, (self->size - count) * sizeof(double));
    fftw_execute(self->forward);
    const double scale = 1 / (double)self->size;
    for (size_t k = 0; k < self->bin_count; k++)
        self->bins[k] *= by[k] * scale;
    fftw_execute(self->backward);
}

static double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static void design(wj_deconvolver *self, const wj_sweep *sweep)
{
    transform *whole = &self->whole, *cut = &self->cut;
    const double rate_hz = self->timing.rate_hz;
    for (size_t i = 0; i < self->timing.sweep; i++)
        whole->samples[i] = wj_sweep_at(sweep, (double)i / rate_hz);
    fftw_execute(whole->forward);
    for (size_t k = 0; k < whole->bin_count; k++) {
        const double hz =
            fmin(fmax((double)k * rate_hz / (double)whole->size, sweep->first_hz), sweep->last_hz);
        const double unfaded_power = pow(sweep->amplitude * rate_hz, 2) / (4 * sweep->growth * hz);
        self->matched[k] = conj(whole->bins[k]) / unfaded_power;
        const double share = creal(self->matched[k] * whole->bins[k]), lack = fmax(1 - share, 0);
        whole->bins[k] = (share + regularisation * lack * lack) / (double)whole->size;
    }
    fftw_execute(whole->backward);
    // No two taps are farther apart than this, so the shorter transform does for the equations.
    for (size_t i = 0; i < self->timing.taps; i++)
        cut->samples[i] = cut->samples[(cut->size - i) % cut->size] = whole->samples[i];
    fftw_execute(cut->forward);
    for (size_t k = 0; k < cut->bin_count; k++) {
        self->weight[k] = creal(cut->bins[k]);
        self->inverse[k] = 1 / fmax(fabs(creal(cut->bins[k])), regularisation);
    }
}

wj_deconvolver *wj_deconvolver_new(const wj_sweep *sweep, wj_sweep_timing timing)
{
    wj_deconvolver *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->timing = timing;
    const double octave_s = M_LN2 / sweep->growth;
    self->lead = (size_t)ceil(
        fmin(octave_s / 4 * timing.rate_hz, fmin((double)timing.quiet, (double)timing.taps / 2)));
    wj_arena *arena = &self->arena;
    if (open_transform(&self->whole, 2 * wj_sweep_recording_frames(timing), arena) &&
        open_transform(&self->cut, 2 * timing.taps, arena)) {
        self->matched = wj_arena_allocate(arena, self->whole.bin_count, sizeof(double complex));
        self->weight = wj_arena_allocate(arena, 2 * self->cut.bin_count, sizeof(double complex));
        self->solution = wj_arena_allocate(arena, 3 * timing.taps, sizeof(double));
    }
    if (!self->matched || !self->weight || !self->solution) {
        wj_deconvolver_free(self);
        return NULL;
    }
    self->inverse = self->weight + self->cut.bin_count;
    self->residual = self->solution + timing.taps;
    self->direction = self->residual + timing.taps;
    design(self, sweep);
    return self;
}

// Conjugate gradients, from the right-hand side in `residual`.
static void solve(wj_deconvolver *self)
{
    const size_t taps = self->timing.taps, bytes = taps * sizeof(double);
    double *work = self->cut.samples, last_product = INFINITY;
    const double enough = tolerance * dot(self->residual, self->residual, taps);
    memset(self->solution, 0, bytes);
    memset(self->direction, 0, bytes);
    for (int n = 0; n < MOST_ITERATIONS && dot(self->residual, self->residual, taps) > enough; n++) {
        memcpy(work, self->residual, bytes);
        filter(&self->cut, taps, self->inverse);
        const double product = dot(self->residual, work, taps), turn = product / last_product;
        for (size_t i = 0; i < taps; i++)
            work[i] = self->direction[i] = work[i] + turn * self->direction[i];
        filter(&self->cut, taps, self->weight);
        const double step = product / dot(self->direction, work, taps);
        for (size_t i = 0; i < taps; i++) {
            self->solution[i] += step * self->direction[i];
            self->residual[i] -= step * work[i];
        }
        last_product = product;
    }
}

static double predict_noise(wj_deconvolver *self, const float *recording)
{
    const size_t count = self->timing.quiet;
    double *work = self->whole.samples, window_energy = 0;
    for (size_t i = 0; i < count; i++) {
        const double window = pow(sin(M_PI * (double)i / (double)count), 2);
        work[i] = window * recording[i];
        window_energy += window * window;
    }
    filter(&self->whole, count, self->matched);
    return dot(work, work, self->whole.size) / window_energy * (double)self->timing.taps;
}

// Noise or a gap during the sweep spreads to both sides of the first tap. Before it, the solution cannot
// explain it.
static double find_disturbance(wj_deconvolver *self, const double *rough)
{
    transform *cut = &self->cut;
    memcpy(cut->samples, self->solution, self->timing.taps * sizeof(double));
    filter(cut, self->timing.taps, self->weight);
    double energy = 0;
    for (size_t i = 1; i <= self->lead; i++)
        energy += pow(*(rough - i) - cut->samples[cut->size - i], 2);
    return energy / (double)self->lead * (double)self->timing.taps;
}

// A narrow band rings before an arrival, so this looks at the envelope. It uses up the rough response.
static size_t find_arrival(wj_deconvolver *self, const double *rough)
{
    transform *whole = &self->whole;
    const size_t taps = self->timing.taps;
    double *power = memcpy(self->residual, rough, taps * sizeof(double)), peak = 0;
    fftw_execute(whole->forward);
    for (size_t k = 0; k < whole->bin_count; k++) // Hilbert's transform
        whole->bins[k] *= (double complex)I / (double)whole->size;
    fftw_execute(whole->backward);
    for (size_t i = 0; i < taps; i++) {
        power[i] = power[i] * power[i] + rough[i] * rough[i];
        peak = fmax(peak, power[i]);
    }
    size_t at = 0;
    while (at + 1 < taps && (power[at] < peak / 10 || power[at + 1] > power[at]))
        at++;
    return at;
}

wj_response_quality wj_deconvolve(wj_deconvolver *self, const float *recording, float *response)
{
    const size_t taps = self->timing.taps, frames = wj_sweep_recording_frames(self->timing);
    const double noise_energy = predict_noise(self, recording);
    for (size_t i = 0; i < frames; i++)
        self->whole.samples[i] = recording[i];
    filter(&self->whole, frames, self->matched);
    const double *rough = self->whole.samples + self->timing.quiet, *end = rough + taps - taps / 10;
    memcpy(self->residual, rough, taps * sizeof(double));
    solve(self);
    for (size_t i = 0; i < taps; i++)
        response[i] = (float)self->solution[i];
    wj_response_quality quality = {dot(rough, rough, taps), fmax(noise_energy, find_disturbance(self, rough)),
                                   dot(end, end, taps / 10)};
    quality.arrival = find_arrival(self, rough);
    return quality;
}

void wj_deconvolver_free(wj_deconvolver *self)
{
    if (!self)
        return;
    close_transform(&self->whole);
    close_transform(&self->cut);
    wj_arena_free(&self->arena);
    free(self);
}
