// Places, directions and rotations. x is ahead, y to the left and z up.
#pragma once

#include <warpjack/plugin.h>

#include <math.h>

typedef struct wj_place {
    double x, y, z;
} wj_place;

// Azimuth runs from +x toward +y, and elevation toward +z.
typedef struct wj_polar {
    double azimuth_deg, elevation_deg, distance_m;
} wj_polar;

// Where a turned body's own axes point in the room.
typedef struct wj_rotation {
    wj_place ahead, left, up;
} wj_rotation;

WJ_INLINE wj_place wj_place_add(wj_place a, wj_place b)
{
    const wj_place sum = {a.x + b.x, a.y + b.y, a.z + b.z};
    return sum;
}

WJ_INLINE wj_place wj_place_scale(wj_place a, double factor)
{
    const wj_place scaled = {a.x * factor, a.y * factor, a.z * factor};
    return scaled;
}

WJ_INLINE wj_place wj_place_less(wj_place a, wj_place b)
{
    const wj_place difference = {a.x - b.x, a.y - b.y, a.z - b.z};
    return difference;
}

WJ_INLINE double wj_place_dot(wj_place a, wj_place b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

WJ_INLINE wj_place wj_place_cross(wj_place a, wj_place b)
{
    const wj_place normal = {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
    return normal;
}

WJ_INLINE double wj_length(wj_place a)
{
    return sqrt(wj_place_dot(a, a));
}

WJ_INLINE double wj_distance(wj_place a, wj_place b)
{
    return wj_length(wj_place_less(a, b));
}

// A unit vector.
wj_place wj_direction(double azimuth_deg, double elevation_deg);
wj_place wj_from_polar(wj_polar polar);
wj_polar wj_to_polar(wj_place place);

// The body yaws to the left, then pitches up, and then rolls its right side down, each about its own axis.
wj_rotation wj_rotation_from_ypr(const double degrees[3]);
void wj_rotation_to_ypr(wj_rotation rotation, double degrees[3]);
// w, x, y and z, of any length but 0.
wj_rotation wj_rotation_from_quaternion(const double quaternion[4]);

// From the body's axes to the room's, and back.
wj_place wj_rotate(wj_rotation rotation, wj_place place);
wj_place wj_rotate_back(wj_rotation rotation, wj_place place);
