#include "dsp/space.h"

static double degrees_of(double y, double x)
{
    return atan2(y, x) * 180 / M_PI + 0; // which turns -0 into 0
}

wj_place wj_direction(double azimuth_deg, double elevation_deg)
{
    const double azimuth = azimuth_deg * M_PI / 180, elevation = elevation_deg * M_PI / 180;
    return (wj_place){cos(elevation) * cos(azimuth), cos(elevation) * sin(azimuth), sin(elevation)};
}

wj_place wj_from_polar(wj_polar polar)
{
    return wj_place_scale(wj_direction(polar.azimuth_deg, polar.elevation_deg), polar.distance_m);
}

wj_polar wj_to_polar(wj_place place)
{
    const double across = hypot(place.x, place.y);
    return (wj_polar){degrees_of(place.y, place.x), degrees_of(place.z, across), hypot(across, place.z)};
}

wj_rotation wj_rotation_from_ypr(const double degrees[3])
{
    const wj_place ahead = wj_direction(degrees[0], degrees[1]), level = wj_direction(degrees[0] + 90, 0);
    const double roll = degrees[2] * M_PI / 180;
    const wj_place left = wj_place_add(wj_place_scale(level, cos(roll)),
                                       wj_place_scale(wj_place_cross(ahead, level), sin(roll)));
    return (wj_rotation){ahead, left, wj_place_cross(ahead, left)};
}

// Looking straight up or down, any yaw will do. The roll is measured from the one that was taken.
void wj_rotation_to_ypr(wj_rotation rotation, double degrees[3])
{
    const wj_polar ahead = wj_to_polar(rotation.ahead);
    const wj_rotation level = wj_rotation_from_ypr((double[]){ahead.azimuth_deg, ahead.elevation_deg, 0});
    degrees[0] = ahead.azimuth_deg;
    degrees[1] = ahead.elevation_deg;
    degrees[2] = degrees_of(wj_place_dot(rotation.left, level.up), wj_place_dot(rotation.left, level.left));
}

wj_rotation wj_rotation_from_quaternion(const double quaternion[4])
{
    const double length = hypot(hypot(quaternion[0], quaternion[1]), hypot(quaternion[2], quaternion[3]));
    const double w = quaternion[0] / length, x = quaternion[1] / length, y = quaternion[2] / length,
                 z = quaternion[3] / length;
    return (wj_rotation){{1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)},
                         {2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)},
                         {2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)}};
}

wj_place wj_rotate(wj_rotation rotation, wj_place place)
{
    return wj_place_add(
        wj_place_add(wj_place_scale(rotation.ahead, place.x), wj_place_scale(rotation.left, place.y)),
        wj_place_scale(rotation.up, place.z));
}

wj_place wj_rotate_back(wj_rotation rotation, wj_place place)
{
    return (wj_place){wj_place_dot(rotation.ahead, place), wj_place_dot(rotation.left, place),
                      wj_place_dot(rotation.up, place)};
}
