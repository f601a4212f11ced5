// The convex hull of directions, which cuts the sphere into triangles.
#pragma once

#include "dsp/space.h"

typedef struct wj_face {
    uint32_t corners[3]; // anticlockwise from outside
    wj_place normal;     // outward, of length 1
    double height;       // of its plane above the origin: the cosine of the radius of the empty cap over it
} wj_face;

// The owner supplies the memory, and zeroes the rest.
typedef struct wj_hull {
    wj_place *points; // room for all that will come
    wj_face *faces;   // room for twice as many
    uint32_t *marks;  // room for as many as points
    uint32_t point_count, face_count;
} wj_hull;

// The directions must be distinct, and not all in one plane. These return false if rounding has made the
// surface fold.
bool wj_hull_build(wj_hull *self, const wj_place *directions, uint32_t count);
bool wj_hull_add(wj_hull *self, wj_place direction);
