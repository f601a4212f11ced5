// Figures as SVG: a picture, curves or dots, with axes, units and a colour bar.
#pragma once

#include "formats/picture.h"

typedef struct wj_figure_axis {
    const char *name, *unit; // the unit may be empty
    double low, high;        // of x and y: the edges of a picture; for curves they are found
    bool is_logarithmic;     // for x, which then keeps the ends that it is given
} wj_figure_axis;

typedef struct wj_figure_point {
    double x, y, level; // all finite
} wj_figure_point;

typedef struct wj_figure_curve {
    const wj_figure_point *points;
    size_t count;
    char label[32]; // stands at its end; may be empty
    bool is_dots;   // which are not joined, and have the colours of their levels if there is a bar
} wj_figure_curve;

// Its texts may hold any bytes, and are never read as markup.
typedef struct wj_figure {
    const char *title;         // or NULL
    wj_figure_axis x, y, bar;  // without a name, there is no bar. Its ends are found.
    bool is_to_scale;          // a unit is as long on both axes
    const wj_picture *picture; // or NULL
    wj_picture_style style;
    const wj_figure_curve *curves;
    size_t curve_count;
    const char *legend; // the heading of a list that has the curves' labels in place of their ends, or NULL
} wj_figure;

wj_status wj_figure_write(wj_output *output, const wj_figure *figure, wj_error *error);
// Several figures, one above the other. Only one of them may have a title or a bar.
wj_status wj_figure_write_stack(wj_output *output, const wj_figure *figures, size_t count, wj_error *error);
