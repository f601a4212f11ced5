// What the plugins that list targets say of one behind the radar.
#pragma once

#include <warpjack/plugin.h>

// [frame] The leak between the antennas may peak a bin short of zero, and is no cause for it.
static inline void wj_warn_of_negative_range(wj_node *node, const wj_axis *axis, double range_m,
                                             bool *has_warned)
{
    if (*has_warned || range_m >= -1.5 * axis->step)
        return;
    *has_warned = true;
    node->host->warn(
        node,
        "a detection has the negative range %.3g m; if the receiver's beats fill 0 to the sample rate, "
        "give 'range' the key 'beats: positive', and if its Q has the other sign, 'conjugate: true'",
        range_m);
}
