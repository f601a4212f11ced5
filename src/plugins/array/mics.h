// Where the microphones of an array are.
#pragma once

#include <warpjack/plugin.h>

#include <math.h>

enum { WJ_MAX_MICS = 4096 };

typedef struct wj_place {
    double x, y, z;
} wj_place;

typedef struct wj_mics {
    uint32_t count;
    wj_place *places; // host memory
    wj_place centre;  // their mean
    double radius_m;  // from the centre to the farthest
} wj_mics;

// [configure] Reads the file of a `mics` key. It must have a row for each of `channels`, unless that is 0.
wj_status wj_mics_load(wj_node *node, const wj_value *file, size_t channels, wj_mics *mics);

// A unit vector. Azimuth runs from +x toward +y, and elevation toward +z.
wj_place wj_direction(double azimuth_deg, double elevation_deg);

// How much nearer than the centre a microphone is to a far source in that direction.
double wj_mics_lead_m(const wj_mics *mics, size_t mic, wj_place direction);

WJ_INLINE double wj_distance(wj_place a, wj_place b)
{
    return sqrt((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y) + (a.z - b.z) * (a.z - b.z));
}
