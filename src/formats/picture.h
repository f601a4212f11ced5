// Pictures of frames.
#pragma once

#include "formats/file.h"

#include <warpjack/frame.h>

enum { WJ_MAX_PICTURE_SIDE = 1 << 15, WJ_PICTURE_LEVELS = 256 };

typedef struct wj_picture_style {
    bool is_linear; // from zero, or the least value if that is lower, to the greatest
    bool is_grey;
    double range_db; // otherwise: the magnitude, from this far below the peak up to it
} wj_picture_style;

// Rows of values, which may be a ring. Both axes rise from the picture's bottom left corner.
typedef struct wj_picture {
    const float *values;
    size_t rows, columns;
    size_t first_row; // where the ring starts
    bool rows_fall, columns_fall;
    bool is_power;
} wj_picture;

// What a picture shows of `count` elements: the magnitude of a complex one, and 0 for what is not finite.
void wj_picture_values(wj_element element, const void *elements, size_t count, float *values);

// A value on the style's scale: itself, or in dB.
double wj_picture_scaled(const wj_picture *picture, wj_picture_style style, double value);
// What the darkest and the lightest level stand for, on that scale.
void wj_picture_span(const wj_picture *picture, wj_picture_style style, double *low, double *high);
// Red, green and blue of each level.
void wj_picture_colors(wj_picture_style style, unsigned char colors[WJ_PICTURE_LEVELS][3]);

// Makes a PNG, which the caller frees. In colour, the levels are the indices of its palette. A side that is
// too long is shrunk, and keeps its lightest values.
wj_status wj_picture_encode(const wj_picture *picture, wj_picture_style style, size_t longest_side,
                            unsigned char **png, size_t *bytes, wj_error *error);
// The same at full size, into a file.
wj_status wj_picture_write(wj_output *output, const wj_picture *picture, wj_picture_style style,
                           wj_error *error);
