// The oscillator's waveforms. A phase counts 2^64 to the turn, and `step` is what one sample adds to it.
//
// Saw, square and triangle are the ideal shapes as they would leave a low-pass filter. That differs from the
// ideal only near an edge or corner, by an amount that a table holds.
#pragma once

#include "dsp/random.h"

#include <math.h>

enum { WJ_SINE, WJ_SAW, WJ_SQUARE, WJ_TRIANGLE, WJ_NOISE, WJ_SWEEP };

#define WJ_HALF_TURN ((uint64_t)1 << 63)

// The table reaches this many samples from an edge, with this many rows to a sample.
enum { WJ_EDGE_REACH = 48, WJ_EDGE_DENSITY = 32, WJ_EDGE_ROWS = WJ_EDGE_REACH * WJ_EDGE_DENSITY + 1 };

// Its columns. Each is the integral of the next, from the row to the table's end.
enum { WJ_CORNER, WJ_JUMP, WJ_IMPULSE, WJ_EDGE_COLUMNS };

typedef struct wj_sweep {
    double turns;  // in its first frame
    double growth; // of the frequency's logarithm, in a frame
    uint64_t frames;
    float fade_frames;
} wj_sweep;

// From -1 to 1, in phase with the sine. It takes the upper half of a phase.
WJ_INLINE float wj_ideal_triangle(uint32_t phase)
{
    const float quarters = (float)(int32_t)phase * 0x1p-30F;
    return copysignf(1 - fabsf(1 - fabsf(quarters)), quarters);
}

// Taylor's series, which is as good as float32 within a quarter turn.
WJ_INLINE float wj_sine(uint32_t phase)
{
    const float x = wj_ideal_triangle(phase), xx = x * x;
    const float high = -4.68175414e-3F + xx * (1.60441185e-4F - xx * 3.59884324e-6F);
    return x * (1.57079633F + xx * (-0.645964098F + xx * (7.96926262e-2F + xx * high)));
}

// A cubic between two rows, whose slopes are in the next column.
WJ_INLINE float wj_edge_at(const float *column, float distance)
{
    const float place = distance * (float)WJ_EDGE_DENSITY;
    const uint32_t row = (uint32_t)place;
    const float *a = column + (size_t)row * WJ_EDGE_COLUMNS, *b = a + WJ_EDGE_COLUMNS;
    const float t = place - (float)row, rise = b[0] - a[0];
    const float bend_a = -a[1] / (float)WJ_EDGE_DENSITY - rise,
                bend_b = -b[1] / (float)WJ_EDGE_DENSITY - rise;
    return a[0] + t * (rise + (1 - t) * ((1 - t) * bend_a - t * bend_b));
}

// The sum over the edges at `first` samples and at every `period` beyond.
WJ_INLINE float wj_edge_sum(const float *column, float first, float period)
{
    float sum = 0, distance = first;
    for (uint32_t k = 1; distance < (float)WJ_EDGE_REACH; k++) {
        sum += wj_edge_at(column, distance);
        distance = first + (float)k * period;
    }
    return sum;
}

// From -1/2 to 1/2.
WJ_INLINE float wj_turns(uint64_t phase)
{
    return (float)(int64_t)phase * 0x1p-64F;
}

// It jumps down at phase 0. `period` is in samples.
WJ_INLINE float wj_saw(const float *edges, uint64_t phase, float period)
{
    const float turns = wj_turns(phase), nearest = fabsf(turns) * period;
    const float jumps = wj_edge_sum(edges + WJ_JUMP, nearest, period) -
                        wj_edge_sum(edges + WJ_JUMP, period - nearest, period);
    return 2 * turns + (turns < 0 ? 1 - 2 * jumps : 2 * jumps - 1);
}

// What rounds off the corners at phase 0, where the slope grows by 1 a turn.
WJ_INLINE float wj_corners(const float *edges, uint64_t phase, float period)
{
    const float nearest = fabsf(wj_turns(phase)) * period;
    return (wj_edge_sum(edges + WJ_CORNER, nearest, period) +
            wj_edge_sum(edges + WJ_CORNER, period - nearest, period)) /
           period;
}

WJ_INLINE float wj_periodic_shape(uint32_t shape, const float *edges, uint64_t phase, uint64_t step)
{
    if (shape == WJ_SINE)
        return wj_sine((uint32_t)(phase >> 32));
    const float period = 0x1p64F / fmaxf((float)step, 1);
    if (shape == WJ_TRIANGLE)
        return wj_ideal_triangle((uint32_t)(phase >> 32)) +
               8 * (wj_corners(edges, phase + WJ_HALF_TURN / 2, period) -
                    wj_corners(edges, phase - WJ_HALF_TURN / 2, period));
    const float saw = wj_saw(edges, phase + WJ_HALF_TURN, period);
    return shape == WJ_SAW ? saw : saw - wj_saw(edges, phase, period);
}

// Its phase runs to millions of turns, and so needs float64.
WJ_INLINE float wj_sweep_at(const wj_sweep *sweep, uint64_t frame)
{
    const uint64_t n = frame % sweep->frames;
    const double turns =
        sweep->turns * (sweep->growth == 0 ? (double)n : expm1(sweep->growth * (double)n) / sweep->growth);
    const float fade = fminf((float)(sweep->frames - n) / sweep->fade_frames, 1);
    return fade * wj_sine((uint32_t)((turns - floor(turns)) * 0x1p32));
}
