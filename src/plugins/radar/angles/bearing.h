// The direction of one echo: where the array's beam collects the most power. For a lone target in white
// noise, that is the most likely one.
#pragma once

#include "plugins/radar/angles/antennas.h"

// The antennas lie on a line, in a plane or in space. Directions are searched by two coordinates: the cosines
// along the line or the plane's two axes, or in space the azimuth and elevation in radians.
typedef struct wj_bearing_search {
    const wj_antennas *antennas;
    uint32_t dimensions; // that the antennas span
    wj_place axes[3];    // those that they span, the widest first. The next points to the side that is taken.
    double steps[2];     // of the coarse grid, which has its middle at 0
    int sizes[2];
    wj_complex *steering; // [grid point][antenna]
    float *powers;        // [grid point]
} wj_bearing_search;

typedef struct wj_bearing {
    wj_place direction; // a unit vector
    double fit;         // the share of the channels' power that a wave from there explains
} wj_bearing;

// [configure] A refusal points at `file`.
wj_status wj_bearing_prepare(wj_node *node, const wj_value *file, const wj_antennas *antennas,
                             wj_bearing_search *search);

// `echo` has a value for each antenna, and a summed power of 1. Of directions that the array cannot tell
// apart, it gives the one nearest to +x.
wj_bearing wj_bearing_find(const wj_bearing_search *search, const wj_complex *echo);
