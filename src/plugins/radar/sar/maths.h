// The geometry of backprojection, for both halves of `sar`.
//
// float32 cannot hold kilometres to a fraction of a wavelength. So the image is cut into tiles, the range
// from each pulse to a tile's centre is found in float64, and its pixels work in float32 relative to that.
#pragma once

#include <warpjack/plugin.h>

#include <math.h>

enum {
    WJ_SAR_TILE = 32,  // pixels a side
    WJ_SAR_GROUP = 32, // pulses projected together; more would keep a GPU from the sound for too long
};

#define WJ_SAR_MAX_TILE_BINS (1 << 21)

typedef struct wj_sar_pulse {
    double x, y, z, reference_m;
} wj_sar_pulse;

typedef struct wj_sar_grid {
    double x_start, x_step, y_start, y_step, z;
    double range_start_m, bins_per_m, turns_per_m;
    uint32_t width, height, bins;
    float range_power;
} wj_sar_grid;

// A profile's bin, ready for interpolation. The last bin's holds zeros, and stands for all that is outside.
typedef struct __attribute__((aligned(16))) wj_sar_bin {
    wj_complex value, slope;
} wj_sar_bin;

// A pulse as seen from a tile's centre. For a pixel at (u, v) from there, the square of the range is greater
// by u (u + twice_x) + v (v + twice_y).
typedef struct wj_sar_view {
    float twice_x, twice_y, z_squared, range_m;
    float phase; // in radians
    float fraction;
    int32_t bin;
} wj_sar_view;

WJ_INLINE wj_sar_bin wj_sar_make_bin(const wj_complex *profile, uint32_t bin, uint32_t bins)
{
    wj_sar_bin made = {{0, 0}, {0, 0}};
    if (bin + 1 < bins) {
        made.value = profile[bin];
        made.slope.re = profile[bin + 1].re - profile[bin].re;
        made.slope.im = profile[bin + 1].im - profile[bin].im;
    }
    return made;
}

// A pixel's offset from its tile's centre, along one axis.
WJ_INLINE float wj_sar_offset(uint32_t index_in_tile, double step)
{
    return ((float)index_in_tile - 0.5F * (WJ_SAR_TILE - 1)) * (float)step;
}

WJ_INLINE wj_sar_view wj_sar_look(const wj_sar_grid *grid, uint32_t tile_x, uint32_t tile_y,
                                  wj_sar_pulse pulse)
{
    const double middle = 0.5 * (WJ_SAR_TILE - 1);
    const double x = grid->x_start + (tile_x * WJ_SAR_TILE + middle) * grid->x_step - pulse.x;
    const double y = grid->y_start + (tile_y * WJ_SAR_TILE + middle) * grid->y_step - pulse.y;
    const double z = grid->z - pulse.z, range = sqrt(x * x + y * y + z * z),
                 distance = range - pulse.reference_m;
    const double turns = distance * grid->turns_per_m;
    const double position = fmin(fmax((distance - grid->range_start_m) * grid->bins_per_m, -0x1p30), 0x1p30);
    const wj_sar_view view = {(float)(2 * x),
                              (float)(2 * y),
                              (float)fmax(z * z, 1e-30),
                              (float)range,
                              (float)(2 * M_PI * (turns - rint(turns))),
                              (float)(position - floor(position)),
                              (int32_t)floor(position)};
    return view;
}

// The square of a pixel's range. It is not found from the centre's, which would cancel beside the antenna.
WJ_INLINE float wj_sar_square(wj_sar_view view, float u, float v)
{
    const float x = u + 0.5F * view.twice_x, y = v + 0.5F * view.twice_y;
    return y * y + (x * x + view.z_squared);
}
