#include "response/grid.h"

#include "base/message.h"

#include <fftw3.h>
#include <math.h>
#include <string.h>

enum { LEAST_SIZE = 1 << 15, MOST_SIZE = 1 << 20 };
enum { STEPS_PER_POINT = 4 }; // what a transform costs for each of its points, in steps of Horner's rule

size_t wj_grid_finest_size(double rate_hz)
{
    double size = 4 * rate_hz;
    while (size > MOST_SIZE)
        size /= 2;
    while (size < LEAST_SIZE)
        size *= 2;
    return (size_t)size;
}

static size_t next_bin(wj_spacing spacing, size_t bin)
{
    const size_t step = (size_t)fmin(round((double)bin * spacing.ratio), (double)spacing.longest_step);
    const size_t next = bin + (step > 1 ? step : 1), last = spacing.size / 2;
    return bin < last && next > last ? last : next;
}

size_t wj_spacing_count(wj_spacing spacing)
{
    size_t count = 0;
    for (size_t bin = spacing.first; bin <= spacing.size / 2; bin = next_bin(spacing, bin))
        count++;
    return count;
}

// exp(j omega frames), with the whole turns taken out exactly.
static double complex turn(const wj_grid *grid, size_t i, int64_t frames)
{
    const int64_t size = (int64_t)grid->size;
    const double angle = 2 * M_PI * (double)(frames % size * (int64_t)grid->bins[i] % size) / (double)size;
    return cos(angle) + sin(angle) * (double complex)I;
}

wj_status wj_grid_open(wj_grid *grid, wj_arena *arena, double rate_hz, wj_spacing spacing, bool has_moments,
                       wj_error *error)
{
    const size_t count = wj_spacing_count(spacing);
    *grid = (wj_grid){rate_hz, spacing.size, count, has_moments};
    grid->bins = wj_arena_allocate(arena, count, sizeof *grid->bins);
    grid->turns = wj_arena_allocate(arena, 3 * count, sizeof *grid->turns);
    if (!grid->bins || !grid->turns)
        return wj_out_of_memory(error);
    grid->term = (wj_spectrum){grid->turns + count, has_moments ? grid->turns + 2 * count : NULL};
    for (size_t i = 0; i < count; i++) {
        grid->bins[i] = i == 0 ? spacing.first : next_bin(spacing, grid->bins[i - 1]);
        grid->turns[i] = turn(grid, i, 1);
    }
    return WJ_OK;
}

void wj_grid_close(wj_grid *grid)
{
    if (grid->plan)
        fftw_destroy_plan(grid->plan);
    fftw_free(grid->folded);
    fftw_free(grid->transformed);
}

void wj_grid_set_flat(wj_grid *grid, double gain)
{
    for (size_t i = 0; i < grid->count; i++)
        grid->term.values[i] = gain;
    if (grid->has_moments)
        memset(grid->term.moments, 0, grid->count * sizeof *grid->term.moments);
}

static void sum_directly(wj_grid *grid, wj_taps taps)
{
    for (size_t i = 0; i < grid->count; i++) {
        const double complex back = conj(grid->turns[i]), shift = taps.gain * turn(grid, i, -taps.start);
        double complex value = 0, moment = 0;
        for (size_t n = taps.count; n-- > 0;) {
            value = value * back + (double)taps.taps[n];
            if (grid->has_moments)
                moment = moment * back + (double)taps.taps[n] * (double)(taps.start + (int64_t)n);
        }
        grid->term.values[i] = shift * value;
        if (grid->has_moments)
            grid->term.moments[i] = shift * moment;
    }
}

static void transform(wj_grid *grid, wj_taps taps, bool for_moments)
{
    const int64_t size = (int64_t)grid->size;
    memset(grid->folded, 0, grid->size * sizeof *grid->folded);
    for (size_t done = 0, at = (size_t)((taps.start % size + size) % size); done < taps.count; at = 0) {
        const size_t count = taps.count - done < grid->size - at ? taps.count - done : grid->size - at;
        const double first = for_moments ? (double)taps.start + (double)done : 1, step = for_moments;
        for (int n = 0; n < (int)count; n++)
            grid->folded[at + (size_t)n] += (double)taps.taps[done + (size_t)n] * (first + step * n);
        done += count;
    }
    fftw_execute(grid->plan);
    double complex *result = for_moments ? grid->term.moments : grid->term.values;
    for (size_t i = 0; i < grid->count; i++)
        result[i] = taps.gain * grid->transformed[grid->bins[i]];
}

static wj_status plan(wj_grid *grid, wj_error *error)
{
    grid->folded = fftw_alloc_real(grid->size);
    grid->transformed = fftw_alloc_complex(grid->size / 2 + 1);
    if (grid->folded && grid->transformed)
        grid->plan = fftw_plan_dft_r2c_1d((int)grid->size, grid->folded, grid->transformed, FFTW_ESTIMATE);
    return grid->plan ? WJ_OK : wj_out_of_memory(error);
}

wj_status wj_grid_set_taps(wj_grid *grid, wj_taps taps, wj_error *error)
{
    if (taps.count * grid->count < STEPS_PER_POINT * grid->size) {
        sum_directly(grid, taps);
        return WJ_OK;
    }
    if (!grid->plan)
        WJ_TRY(plan(grid, error));
    transform(grid, taps, false);
    if (grid->has_moments)
        transform(grid, taps, true);
    return WJ_OK;
}
