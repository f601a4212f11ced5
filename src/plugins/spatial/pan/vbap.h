// Vector base amplitude panning. Imaginary loudspeakers close the gaps of a layout, so that every direction
// lies in a triangle.
#pragma once

#include "dsp/ramp.h"
#include "plugins/spatial/pan/speakers.h"

// The coefficients are one of these for each source. Corners from `speakers` on are imaginary.
typedef struct wj_vbap_aim {
    uint32_t corners[3];
    float gains[3];
    uint32_t triangle; // where `derive` looks first the next time
} wj_vbap_aim;

// The part of a corner's gain that goes to a loudspeaker.
typedef struct wj_vbap_shares {
    uint32_t speakers, imaginary;
    const float *shares; // [imaginary][speakers]
} wj_vbap_shares;

typedef struct wj_vbap {
    wj_vbap_shares shares;
    struct wj_triangle *triangles;
    uint32_t triangle_count;
    double radius_m; // the loudspeakers' mean distance
} wj_vbap;

// [configure]
wj_status wj_vbap_configure(wj_node *node, const wj_speakers *speakers, wj_vbap *self);
// [derive] The squares of the loudspeakers' gains sum to that of `gain`.
void wj_vbap_aim_at(const wj_vbap *self, wj_place direction, double gain, wj_vbap_aim *aim);

WJ_INLINE float wj_vbap_gain(const wj_vbap_shares *self, const wj_vbap_aim *aim, uint32_t speaker)
{
    float gain = 0;
    for (int k = 0; k < 3; k++) {
        const uint32_t corner = aim->corners[k];
        if (corner == speaker)
            gain += aim->gains[k];
        else if (corner >= self->speakers)
            gain += aim->gains[k] * self->shares[(corner - self->speakers) * self->speakers + speaker];
    }
    return gain;
}
