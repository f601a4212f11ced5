// Whether the profiles reach all of the grid. That is watched at its corners, the middles of its sides and
// its centre.
#pragma once

#include "plugins/radar/sar/maths.h"

enum { WJ_COVERAGE_SPOTS = 9 };

typedef struct wj_spot {
    double x, y;
    double miss_m;  // the least by which a profile has missed it; 0 once one has reached it
    double range_m; // from that pulse
} wj_spot;

typedef struct wj_coverage {
    wj_spot spots[WJ_COVERAGE_SPOTS];
    double first_m, last_m; // of the newest profile
    bool has_reference;     // the newest pulse has a reference range
    bool has_warned;
} wj_coverage;

// Begins an image.
static inline void wj_coverage_start(wj_coverage *self, const wj_sar_grid *grid)
{
    for (uint32_t row = 0; row < 3; row++)
        for (uint32_t column = 0; column < 3; column++) {
            const wj_spot spot = {grid->x_start + grid->x_step * (grid->width - 1) * column / 2,
                                  grid->y_start + grid->y_step * (grid->height - 1) * row / 2, INFINITY};
            self->spots[3 * row + column] = spot;
        }
}

static inline void wj_coverage_add(wj_coverage *self, const wj_sar_grid *grid, wj_sar_pulse pulse)
{
    const double end_m = grid->range_start_m + (grid->bins - 1) / grid->bins_per_m;
    self->first_m = fmin(grid->range_start_m, end_m);
    self->last_m = fmax(grid->range_start_m, end_m);
    self->has_reference = pulse.reference_m != 0;
    for (wj_spot *spot = self->spots; spot < self->spots + WJ_COVERAGE_SPOTS; spot++) {
        const double x = spot->x - pulse.x, y = spot->y - pulse.y, z = grid->z - pulse.z;
        const double range_m = sqrt(x * x + y * y + z * z) - pulse.reference_m;
        const double miss_m = fmax(0, fmax(self->first_m - range_m, range_m - self->last_m));
        if (miss_m < spot->miss_m) {
            spot->miss_m = miss_m;
            spot->range_m = range_m;
        }
    }
}

// Warns once. Later pulses may yet reach the rest of an unfinished image, so that must be dark all over.
static inline void wj_coverage_check(wj_node *node, wj_coverage *self, bool is_finished)
{
    const wj_spot *worst = self->spots;
    bool is_all_dark = true;
    for (const wj_spot *spot = self->spots; spot < self->spots + WJ_COVERAGE_SPOTS; spot++) {
        worst = spot->miss_m > worst->miss_m ? spot : worst;
        is_all_dark &= spot->miss_m > 0;
    }
    if (self->has_warned || worst->miss_m == 0 || !(is_finished || is_all_dark))
        return;
    self->has_warned = true;
    // Profiles about a reference range reach to both sides of 0, and the scene is far beyond them.
    const bool lacks_reference = is_all_dark && !self->has_reference && self->first_m < 0 &&
                                 worst->miss_m > self->last_m - self->first_m;
    node->host->warn(
        node,
        "the grid lies beyond the profiles, and is dark there: they span %.5g to %.5g m, but (%.5g, %.5g) "
        "is at a range of %.5g m at best; %s",
        self->first_m, self->last_m, worst->x, worst->y, worst->range_m,
        lacks_reference ? "if the echoes are relative to a reference range, give a 'track' with the column "
                          "reference_range; or else move 'x' and 'y'"
                        : "move 'x' and 'y', or widen the profiles with 'max_range_m' or 'beats'");
}
