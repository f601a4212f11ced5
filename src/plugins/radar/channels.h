// Which axes of a frame count channels. Frames from a file do not name theirs, but whatever comes before the
// axes of a profile, a spectrum or a map can be nothing else.
#pragma once

#include <warpjack/plugin.h>

#include <string.h>

static inline bool wj_axis_is(const wj_axis *axis, const char *name)
{
    return strcmp(axis->name, name) == 0;
}

// How many of the first axes do. The last never does.
static inline uint32_t wj_channel_axes(const wj_shape *shape)
{
    if (shape->rank < 2)
        return 0;
    const wj_axis *last = &shape->axes[shape->rank - 1];
    if (wj_axis_is(last - 1, "speed") || wj_axis_is(last - 1, "azimuth"))
        return shape->rank - 2;
    if (wj_axis_is(last, "range") || wj_axis_is(last, "frequency") || wj_axis_is(last, "speed"))
        return shape->rank - 1;
    return wj_axis_is(shape->axes, "channel");
}
