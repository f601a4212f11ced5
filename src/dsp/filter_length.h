// How many taps the edges of a `filter` need. Frequencies are fractions of the rate.
#pragma once

#include <math.h>

enum { WJ_USUAL_FILTER_TAPS = 1023 };

// An edge spreads this far to either side in a filter of one tap.
#define WJ_EDGE_SPREAD 3.2

// With fewer taps, an edge would spread past 0 Hz or into the other, and a band would not be whole. An empty
// band is exact at any length. A lowpass or highpass has a band from 0.
static inline double wj_taps_for_band(double edge, double other_edge)
{
    const double low = fmin(fmin(edge, other_edge), 0.5), high = fmin(fmax(edge, other_edge), 0.5);
    if (low == high)
        return 0;
    const double half_width = high < 0.5 ? (high - low) / 2 : INFINITY;
    return ceil(WJ_EDGE_SPREAD / (low > 0 ? fmin(low, half_width) : high) - 1e-6);
}
