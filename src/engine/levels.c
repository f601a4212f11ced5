#include "engine/levels.h"

#include "dsp/units.h"
#include "engine/likeness.h"
#include "preset/params.h"

#include <string.h>

// Two opposite steps of this size overshoot by 1 dB.
static const double harmless_db = 6;

enum { RISES = 1, FALLS = 2, IS_REPLACED = 4 };

static unsigned find_jumps(const wj_node_spec *old, const wj_node_spec *spec)
{
    unsigned jumps = 0;
    for (size_t row = 0; old->plugin == spec->plugin && row < spec->rows; row++) {
        const wj_param *param = &spec->params[row];
        const wj_value *before = &old->values[row], *after = &spec->values[row];
        const bool is_mute = param->type == WJ_SWITCH && strcmp(param->name, "mute") == 0;
        if (!(is_mute || wj_param_is_level(param)) || !(param->flags & WJ_LIVE) || param->flags & WJ_LIST)
            continue;
        for (size_t i = 0; i < before->count && i < after->count; i++) {
            const double change = after->numbers[i] - before->numbers[i];
            const double rise_db = is_mute ? change * WJ_MIN_GAIN_DB : change;
            jumps |= rise_db > harmless_db ? RISES : rise_db < -harmless_db ? FALLS : 0;
        }
    }
    return jumps;
}

wj_level_changes wj_compare_levels(const wj_graph *old_graph, const wj_graph *graph)
{
    wj_level_changes found = {0};
    unsigned so_far[WJ_MAX_NODES] = {0}; // what happens to each node, or before it
    for (size_t n = 0; n < graph->preset->node_count; n++) {
        const wj_vertex *vertex = wj_graph_nth_vertex(graph, n);
        const wj_vertex *old = wj_graph_find(old_graph, vertex->spec->name);
        if (!vertex->instance->output)
            continue;
        const wj_wiring *from = &vertex->spec->from;
        // A node that has failed is silent, whatever its levels.
        const unsigned jumps = old && !old->instance->is_silenced ? find_jumps(old->spec, vertex->spec) : 0;
        unsigned before = 0;
        for (const wj_tap *tap = from->taps; tap < from->taps + from->count; tap++)
            before |= tap->node == WJ_INPUT_NODE ? 0 : so_far[tap->node];
        found.has_jump |= jumps != 0;
        found.clash |= (jumps & RISES && before & (FALLS | IS_REPLACED)) ||
                       (jumps & FALLS && before & (RISES | IS_REPLACED));
        so_far[graph->preset->order[n]] = before | jumps | (vertex->is_kept ? 0 : IS_REPLACED);
    }
    return found;
}
