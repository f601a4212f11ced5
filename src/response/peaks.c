#include "response/peaks.h"

#include "base/message.h"
#include "response/analysis.h"

#include <stdlib.h>
#include <string.h>

// What an effort of 1 allows: steps and values over all frequencies, points of transforms, and taps.
static const double most_steps = 5e7, most_values = 2e6, most_points = 3e7, most_taps = 2e9;
enum { LEAST_SIZE = 512, FEWEST_FOR_LEVELS = 1000, FEWEST_FOR_BOUNDS = 32 };
static const double finest_ratio = 5e-4;
// A higher gain must pass the last by this much, so that a flat response is said to peak at its start.
static const double least_rise = 1 + 1e-6;

// Gives a size of 0 if the effort does not allow for `fewest` frequencies.
static wj_spacing choose_spacing(const wj_graph *graph, wj_analysis_kind kind, double effort, size_t fewest)
{
    const wj_analysis_cost cost = wj_analysis_find_cost(graph, kind);
    const double most = fmin(effort * most_steps / cost.steps, sqrt(effort) * most_values / cost.paths);
    wj_spacing spacing = {wj_grid_finest_size(graph->format.rate_hz), .ratio = finest_ratio};
    while ((double)spacing.size * cost.transforms > effort * most_points && spacing.size >= LEAST_SIZE)
        spacing.size /= 2;
    if (most < (double)fewest || spacing.size < LEAST_SIZE || cost.taps > effort * most_taps)
        return (wj_spacing){0};
    // A filter's peaks are as narrow as it is long.
    spacing.longest_step = (size_t)fmax(1, (double)spacing.size / fmax(8 * cost.longest_filter, 1));
    while ((double)wj_spacing_count(spacing) > most) {
        if ((double)spacing.size / (double)spacing.longest_step > most)
            spacing.longest_step *= 2;
        else
            spacing.ratio *= 1.5;
    }
    return spacing;
}

static wj_peak_gain find_peak(const wj_grid *grid, const wj_path *paths)
{
    double highest = 0, highest_limited = 0, hz = 0;
    for (size_t i = 0; i < grid->count; i++) {
        double gain = 0, limited = 0;
        for (const wj_path *path = paths; path; path = path->next) {
            gain += wj_magnitude(path->response.values[i]);
            limited += wj_magnitude(path->limited[i]);
        }
        gain = fmax(gain, limited); // paths that cancel stop doing so when one of them is limited
        if (gain > highest * least_rise) {
            highest = gain;
            hz = wj_grid_hz(grid, i);
        }
        highest_limited = fmax(highest_limited, limited);
    }
    return (wj_peak_gain){20 * log10(highest), hz, 20 * log10(highest_limited)};
}

wj_status wj_find_peak_gains(const wj_graph *graph, double effort, wj_peak_gains *peaks, wj_error *error)
{
    wj_spacing spacing = choose_spacing(graph, WJ_LEVELS, effort, FEWEST_FOR_LEVELS);
    *peaks = (wj_peak_gains){.are_bounds = spacing.size == 0};
    if (peaks->are_bounds)
        spacing = choose_spacing(graph, WJ_LEVEL_BOUNDS, effort, FEWEST_FOR_BOUNDS);
    if (spacing.size == 0)
        return WJ_OK;
    wj_analysis analysis;
    wj_status status =
        wj_analyse(graph, peaks->are_bounds ? WJ_LEVEL_BOUNDS : WJ_LEVELS, spacing, &analysis, error);
    if (status == WJ_OK && !(peaks->outputs = calloc(graph->output.channels + 1, sizeof *peaks->outputs)))
        status = wj_out_of_memory(error);
    for (size_t c = 0; peaks->outputs && c < graph->output.channels; c++)
        peaks->outputs[c] = find_peak(&analysis.grid, analysis.outputs[c]);
    memcpy(peaks->is_left_out, analysis.is_left_out, sizeof peaks->is_left_out);
    wj_analysis_free(&analysis);
    return status;
}
