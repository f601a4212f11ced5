// Where a voxel falls on the detector, for both halves of `tomo`.
//
// A voxel's `depth` is its distance from the source along the central ray, over that of the axis. A parallel
// beam is the case where this is always 1.
//
// float32 cannot hold thousands of pixels to a small enough fraction of one. So the volume is cut into tiles,
// a tile's centre is projected in float64, and its voxels work in float32 relative to that.
#pragma once

#include <warpjack/plugin.h>

#include <math.h>

// Parallel and fan beams are flat: each slice has a row of its own, and four slices share every position.
// A group is the views that are projected together; more would keep a GPU from the sound for too long.
enum {
    WJ_FLAT_SIDE = 32,
    WJ_FLAT_SLICES = 4,
    WJ_FLAT_GROUP = 64,
    WJ_CONE_SIDE = 16,
    WJ_CONE_SLICES = 32,
    WJ_CONE_GROUP = 32,
};

// Positions are drawn in by this much of a pixel at the detector's edges, so that rounding does not decide
// whether a voxel that falls right on the outermost pixel is seen.
#define WJ_TOMO_INSET 0x1p-17

typedef enum wj_beam { WJ_BEAM_PARALLEL, WJ_BEAM_FAN, WJ_BEAM_CONE } wj_beam;

typedef struct wj_tomo_geometry {
    wj_beam beam;
    uint32_t columns, rows, nx, ny, nz;
    // An arranged view is [lines][pitch]: floats for each row of a cone, or wj_slices for a flat beam. Each
    // line ends in at least two zeros.
    uint32_t lines, pitch;
    double center, center_row;
    double pixels_per_voxel;  // at the axis
    double depth_per_voxel;   // 0 for a parallel beam
    double tangent_per_pixel; // of a ray's angle to the central one; 0 for a parallel beam
    double short_arc;         // in radians, if the scan needs Parker's weights; else 0
    // The detector's own columns. The others are the margin of an offset scan.
    uint32_t first_measured, measured;
    float overlap; // of an offset scan: pixels from the axis to the nearer edge, negative if that is the
                   // right one
    float seam;    // the pixels over which its weights change; 0 for any other scan
    float shift;   // what the axis was moved by to lie on a whole or half column, in a narrow overlap
} wj_tomo_geometry;

// A whole turn is an offset scan if its axis is further than this from the detector's middle, over the width.
#define WJ_TOMO_LEAST_OFFSET 0.05

// In an overlap of fewer pixels the weights are so steep that opposite rays must fall on the same places.
#define WJ_TOMO_NARROW_OVERLAP 8

// An offset scan sees as far as the detector's farther edge. The filter spreads a view past the nearer one,
// and voxels need that too, so the detector is widened there until the axis is in its middle. Returns by how
// much.
static inline uint32_t wj_tomo_margin(uint32_t columns, double center)
{
    const double offset = fabs(center - 0.5 * (columns - 1));
    return offset > WJ_TOMO_LEAST_OFFSET * columns && center <= columns - 1 ? (uint32_t)ceil(2 * offset) : 0;
}

typedef struct wj_tomo_view {
    double cosine, sine;
    float weight;   // its share of the integral over angles, per unit length
    float arc_from; // radians since the start of a short scan
} wj_tomo_view;

typedef struct __attribute__((aligned(16))) wj_slices {
    float at[WJ_FLAT_SLICES];
} wj_slices;

// One side of a tile, cut off where the volume ends.
typedef struct wj_tomo_span {
    uint32_t first, count;
} wj_tomo_span;

// A view as seen from a tile's centre, which falls on (column + column_fraction, row + row_fraction).
typedef struct __attribute__((aligned(16))) wj_tomo_look {
    float columns_per_x, columns_per_y, column_fraction;
    int32_t column;
    float depth_per_x, depth_per_y, depth, rows_per_depth;
    float rows_per_z, row_fraction;
    int32_t row;
} wj_tomo_look;

// Where a line of voxels along z falls, relative to a look's `column` and `row`.
typedef struct wj_tomo_hit {
    float column, first_row, row_step, weight;
} wj_tomo_hit;

WJ_INLINE wj_tomo_span wj_tomo_span_of(uint32_t tile, uint32_t side, uint32_t voxels)
{
    const uint32_t first = tile * side;
    const wj_tomo_span span = {first, voxels - first < side ? voxels - first : side};
    return span;
}

// From the span's centre. Past its end it is the last voxel's, since the source may lie there.
WJ_INLINE float wj_tomo_offset(wj_tomo_span span, uint32_t i)
{
    return (float)(int32_t)(i < span.count ? i : span.count - 1) - 0.5F * (float)(span.count - 1);
}

WJ_INLINE double wj_tomo_inset_scale(uint32_t pixels)
{
    return 1 - WJ_TOMO_INSET / fmax(0.5 * (pixels - 1), 0.5);
}

WJ_INLINE double wj_tomo_inset(double position, uint32_t pixels)
{
    const double middle = 0.5 * (pixels - 1);
    return fmin(fmax(middle + (position - middle) * wj_tomo_inset_scale(pixels), -0x1p30), 0x1p30);
}

// `first_z` and the rows matter only to a cone.
WJ_INLINE wj_tomo_look wj_tomo_look_at(const wj_tomo_geometry *g, wj_tomo_view view, wj_tomo_span xs,
                                       wj_tomo_span ys, uint32_t first_z)
{
    const double x = xs.first + 0.5 * ((double)xs.count - g->nx),
                 y = ys.first + 0.5 * ((double)ys.count - g->ny);
    const double z = first_z + 0.5 * ((double)WJ_CONE_SLICES - g->nz), scale = g->pixels_per_voxel;
    const double depth_per_x = -view.sine * g->depth_per_voxel,
                 depth_per_y = view.cosine * g->depth_per_voxel;
    const double depth = 1 + x * depth_per_x + y * depth_per_y, magnified = scale / depth;
    const double across = (x * view.cosine + y * view.sine) * magnified, up = z * magnified;
    const double column = wj_tomo_inset(g->center + across, g->columns);
    const double row = wj_tomo_inset(g->center_row + up, g->rows);
    const double narrow = wj_tomo_inset_scale(g->columns), lower = wj_tomo_inset_scale(g->rows);
    const wj_tomo_look look = {(float)(narrow * (scale * view.cosine - across * depth_per_x)),
                               (float)(narrow * (scale * view.sine - across * depth_per_y)),
                               (float)(column - floor(column)),
                               (int32_t)floor(column),
                               (float)depth_per_x,
                               (float)depth_per_y,
                               (float)depth,
                               (float)(lower * -up),
                               (float)(lower * scale),
                               (float)(row - floor(row)),
                               (int32_t)floor(row)};
    return look;
}

WJ_INLINE float wj_tomo_inverse(float depth)
{
#ifdef __CUDA_ARCH__
    float inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(depth));
    return inverse;
#else
    return 1 / depth;
#endif
}

// For the voxels at (x, y) from the tile's centre.
WJ_INLINE wj_tomo_hit wj_tomo_hit_at(const wj_tomo_look *look, float x, float y, bool diverges)
{
    const float deeper = x * look->depth_per_x + y * look->depth_per_y;
    const float gain = diverges ? wj_tomo_inverse(look->depth + deeper) : 1, step = gain * look->rows_per_z;
    const wj_tomo_hit hit = {
        look->column_fraction + gain * (x * look->columns_per_x + y * look->columns_per_y),
        look->row_fraction + gain * deeper * look->rows_per_depth - 0.5F * (WJ_CONE_SLICES - 1) * step, step,
        gain * gain};
    return hit;
}

// Returns `base` plus the floor of a position below 2^22, and leaves what remains in `fraction`. A negative
// result wraps, so that one comparison tests both edges.
WJ_INLINE uint32_t wj_tomo_split(float position, int32_t base, float *fraction)
{
#ifdef __CUDA_ARCH__
    const float magic = 0x1.8p23F, whole = __fadd_rd(position, magic); // the floor is in its low bits
    *fraction = position - (whole - magic);
    return __float_as_uint(whole) + ((uint32_t)base - 0x4B400000U);
#else
    const int32_t whole = (int32_t)position - (position < (float)(int32_t)position);
    *fraction = position - (float)whole;
    return (uint32_t)base + (uint32_t)whole;
#endif
}

// The left one of the two columns to read: the line's zeros if they are not both on the detector.
WJ_INLINE uint32_t wj_tomo_column(uint32_t column, uint32_t columns)
{
    return column < columns - 1 ? column : columns;
}

// The weight of a ray that is `from` one end of the scan or the detector, where `overlap` of it is seen
// twice.
WJ_INLINE float wj_tomo_fade(float from, float overlap)
{
    const float sine = from < overlap ? sinf((float)(M_PI / 2) * from / overlap) : 1;
    return sine * sine;
}

// An offset scan sees the rays near the axis twice and the others once, so the weights run from 0 at the
// nearer edge to 2 past its mirror image. A ray and its opposite add up to 2. Between the seams, both have 1,
// which is the least noisy. Where the seams meet, these are Wang's weights.
WJ_INLINE float wj_tomo_offset_weight(const wj_tomo_geometry *g, float from_axis)
{
    const float overlap = fabsf(g->overlap), outward = g->overlap < 0 ? -from_axis : from_axis;
    return 1 + wj_tomo_fade(overlap + outward, g->seam) - wj_tomo_fade(fmaxf(overlap - outward, 0), g->seam);
}

// A pixel of a measured row that has moved along with the axis.
WJ_INLINE float wj_tomo_shifted(const wj_tomo_geometry *g, const float *row, uint32_t column)
{
    const uint32_t beside = g->shift > 0 ? column - 1 : column + 1; // wraps before the first
    return g->shift != 0 && beside < g->measured ? row[column] + fabsf(g->shift) * (row[beside] - row[column])
                                                 : row[column];
}

// What a pixel is multiplied by before the filter.
WJ_INLINE float wj_tomo_ray_weight(const wj_tomo_geometry *g, float arc_from, uint32_t row, uint32_t column)
{
    const float tangent = (float)g->tangent_per_pixel, arc = (float)g->short_arc;
    const float from_axis = (float)(int32_t)column - (float)g->center, across = from_axis * tangent;
    const float up = g->beam == WJ_BEAM_CONE ? ((float)row - (float)g->center_row) * tangent : 0;
    const float cosine = 1 / sqrtf(1 + across * across + up * up);
    if (g->seam > 0)
        return cosine * wj_tomo_offset_weight(g, from_axis);
    if (arc == 0)
        return cosine;
    const float spare = arc - (float)M_PI, turn = 2 * atanf(across);
    return cosine * wj_tomo_fade(arc_from, spare + turn) * wj_tomo_fade(arc - arc_from, spare - turn);
}

// How a slice of a flat beam is made from two rows. Both weights are 0 if it misses the detector.
typedef struct wj_tomo_blend {
    uint32_t lower, upper;
    float lower_weight, upper_weight;
} wj_tomo_blend;

WJ_INLINE float wj_tomo_slice_at(wj_tomo_blend blend, const float *rows, size_t stride, uint32_t column)
{
    return blend.lower_weight * rows[blend.lower * stride + column] +
           blend.upper_weight * rows[blend.upper * stride + column];
}
