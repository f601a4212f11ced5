// Real spherical harmonics as AmbiX has them: in the order of ACN, normalised as SN3D.
#pragma once

#include "dsp/space.h"
#include "plugins/spatial/binaural/scene.h"

// The harmonics of directions that are spread evenly, and how to fit them to values there.
typedef struct wj_harmonic_grid {
    uint32_t order, channels, points;
    wj_place *directions;
    double *harmonics; // [point][channel]
    double *fit;       // [point][channel]: the share of a point's value in each channel, by least squares
} wj_harmonic_grid;

// [configure] There must be several times as many points as channels.
wj_status wj_harmonic_grid_make(wj_node *node, uint32_t order, uint32_t points, wj_harmonic_grid *grid);
// Gives the matrices that turn a scene from the room's axes into those of a head.
void wj_harmonic_rotation(const wj_harmonic_grid *grid, wj_rotation head, float *cells);
