// What the files that configure `range` share.
#pragma once

#include "plugins/radar/range/range.h"

enum {
    WAVEFORM,
    START_HZ,
    STEP_HZ,
    STOP_HZ,
    SHAPE,
    RAMP_MS,
    BACK_SLOPE,
    REFERENCE,
    BANDWIDTH_HZ,
    PULSE_US,
    CARRIER_HZ,
    SAMPLE_HZ,
    CONJUGATE,
    BEATS,
    FFT,
    WINDOW,
    MAX_RANGE_M,
    OFFSET_M,
    WAVE_SPEED,
    TARGETS,
    MAX_SPEED_MPS,
    LEFT_OUT,
};

// The bins that a waveform can give, counted from zero delay.
typedef struct wj_range_span {
    double bin_m, first, last;
} wj_range_span;

// Unlike wj_phase_of, it keeps every bit of a small negative rate, which a squared index magnifies.
static inline uint64_t wj_range_phase(double turns)
{
    return isfinite(turns) ? (uint64_t)llrint((turns - rint(turns)) * 0x1p63) << 1 : 0;
}

// Each fills in its part of the setup, and the output's carrier. `size` is that of the transform which sets
// the bins.
wj_status wj_range_read_fmcw(wj_node *node, const wj_value *values, size_t size, wj_range_span *span);
wj_status wj_range_read_pulse(wj_node *node, const wj_value *values, wj_range_span *span);
// Turns the output from profiles into a table.
wj_status wj_range_read_targets(wj_node *node, const wj_value *values);

// Of a frame's ramp, in Hz a second. `details` may be NULL.
double wj_range_slope(const wj_range_sweep *sweep, const wj_details *details);

extern const wj_half wj_range_cpu;
