#include "plugins/tomography/row_filter.h"

#include "dsp/units.h"

#include <fftw3.h>

const char *const wj_ramp_window_names[] = {"none", "shepp-logan", "cosine", "hamming", "hann", NULL};

// In float64, since the lowest bins, which set the level of a reconstruction, are what little remains when
// the taps cancel. The taps are even, so a cosine transform of half of them gives their spectrum.
static void design_ramp(wj_row_filter *self)
{
    fftw_plan plan = fftw_plan_r2r_1d((int)self->bins, self->ramp, self->ramp, FFTW_REDFT00, FFTW_ESTIMATE);
    for (size_t n = 0; n < self->bins; n++)
        self->ramp[n] = n == 0 ? 0.25 : n % 2 ? -1 / (M_PI * M_PI * (double)(n * n)) : 0;
    fftw_execute(plan);
    fftw_destroy_plan(plan);
}

// `angle` runs from 0 to pi / 2 at the highest frequency.
static double window_gain(wj_ramp_window window, double angle)
{
    switch (window) {
    case WJ_RAMP_SHEPP_LOGAN:
        return angle > 0 ? sin(angle) / angle : 1;
    case WJ_RAMP_COSINE:
        return cos(angle);
    case WJ_RAMP_HAMMING:
        return 0.54 + 0.46 * cos(2 * angle);
    case WJ_RAMP_HANN:
        return 0.5 + 0.5 * cos(2 * angle);
    default:
        return 1;
    }
}

static wj_status set_window(wj_node *node, wj_row_filter *self, wj_ramp_window window)
{
    for (uint32_t k = 0; k < self->bins; k++)
        self->windowed[k] = (float)(self->ramp[k] * window_gain(window, M_PI * k / self->size) / self->size);
    self->window = window;
    return node->host->upload(node, self->response, self->windowed, self->bins * sizeof(float));
}

wj_status wj_row_filter_create(wj_node *node, const wj_row_arithmetic *arithmetic, size_t max_frames,
                               size_t reach, wj_row_filter *filter)
{
    const wj_shape *in = node->in_shape;
    const size_t length = in->axes[in->rank - 1].count, size = wj_next_power_of_two(2 * reach);
    const size_t frames = node->on_device ? max_frames : 1, bins = size / 2 + 1;
    const size_t rows = frames * (wj_shape_elements(in) / length);
    *filter = (wj_row_filter){arithmetic, (uint32_t)length, (uint32_t)size, (uint32_t)bins, frames, rows};
    filter->padded = wj_allocate(node, WJ_MEMORY_LOCAL, rows, size * sizeof(float));
    filter->spectra = wj_allocate(node, WJ_MEMORY_LOCAL, rows, bins * sizeof(wj_complex));
    filter->response = wj_allocate(node, WJ_MEMORY_LOCAL, bins, sizeof(float));
    filter->ramp = wj_allocate(node, WJ_MEMORY_HOST, bins, sizeof(double));
    filter->windowed = wj_allocate(node, WJ_MEMORY_HOST, bins, sizeof(float));
    filter->forward = node->host->plan_fft(node, WJ_FFT_REAL_FORWARD, size, rows);
    filter->inverse = node->host->plan_fft(node, WJ_FFT_REAL_INVERSE, size, rows);
    WJ_TRY(node->error->status);

    design_ramp(filter);
    WJ_TRY(set_window(node, filter, WJ_RAMP_NONE));
    return node->on_device ? wj_row_filter_run(node, filter, WJ_RAMP_NONE) : WJ_OK; // loads cuFFT's kernels
}

wj_status wj_row_filter_run(wj_node *node, wj_row_filter *filter, wj_ramp_window window)
{
    if (window != filter->window)
        WJ_TRY(set_window(node, filter, window));
    WJ_TRY(node->host->run_fft(node, filter->forward, filter->padded, filter->spectra));
    WJ_TRY(filter->arithmetic->multiply(node, filter));
    return node->host->run_fft(node, filter->inverse, filter->spectra, filter->padded);
}
