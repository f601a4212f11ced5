// Pictures of frames.
#pragma once

#include "formats/file.h"

#include <warpjack/frame.h>

enum { WJ_MAX_PICTURE_SIDE = 1 << 15 };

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

// Writes a PNG of 256 levels. In colour, the levels are the indices of its palette.
wj_status wj_picture_write(wj_output *output, const wj_picture *picture, wj_picture_style style,
                           wj_error *error);
