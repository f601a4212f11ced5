#include "engine/volume.h"

#include "engine/likeness.h"
#include "engine/timed_number.h"
#include "preset/params.h"

#include <math.h>

// As it will be once all that is set has come due.
typedef struct volume {
    double level_db;
    int64_t due_ns;
} volume;

// That of its loudest channel, so that a balance does not change the tone.
static volume volume_of_gain(const wj_vertex *gain)
{
    const wj_node_spec *spec = gain->spec;
    const wj_value *levels = &spec->values[wj_spec_built_in_row(spec, "gain_db")];
    volume found = {levels->numbers[0], gain->timeline.last ? gain->timeline.last->due_ns : WJ_AT_ONCE};
    for (size_t c = 1; c < levels->count; c++)
        found.level_db = fmax(found.level_db, levels->numbers[c]);
    if (wj_is_on(&spec->values[spec->rows - 1])) // bypassed
        found.level_db = 0;
    return found;
}

void wj_graph_start_volumes(wj_graph *graph)
{
    for (wj_node_spec *spec = graph->preset->nodes; spec < graph->preset->nodes + graph->preset->node_count;
         spec++)
        if (spec->volume.row && spec->volume.node != WJ_HOST_VOLUME_NODE)
            spec->values[spec->volume.row].numbers[0] =
                volume_of_gain(&graph->vertices[spec->volume.node]).level_db;
}

// A kept node takes its values from one graph at a time.
static const wj_vertex *find_owner(const wj_vertex *vertex, const wj_graph *successor)
{
    const wj_vertex *heir = wj_graph_find(successor, vertex->spec->name);
    return heir && heir->instance == vertex->instance && !successor->is_held ? heir : vertex;
}

static void follow(wj_graph *graph, size_t node, volume now)
{
    wj_vertex *vertex = &graph->vertices[node];
    const wj_target target = wj_preset_target(graph->preset, node, vertex->spec->volume.row);
    if (wj_number(target.value) == now.level_db)
        return;
    // Without memory for a timed change, it comes a little early.
    const bool is_timed = !graph->format.offline && now.due_ns > graph->now_ns &&
                          (!vertex->timeline.last || vertex->timeline.last->due_ns <= now.due_ns) &&
                          wj_timeline_record(&vertex->timeline, &target, now.due_ns, &(wj_error){0}) == WJ_OK;
    target.value->numbers[0] = now.level_db;
    wj_timeline_mark_stale(&vertex->timeline, is_timed ? now.due_ns : WJ_AT_ONCE);
    if (is_timed)
        graph->last_due_ns = wj_later_of(graph->last_due_ns, now.due_ns);
}

void wj_graph_follow_volumes(wj_graph *graph, const wj_graph *successor)
{
    const wj_timed_number *host = graph->engine->volume_db;
    for (size_t i = 0; i < graph->preset->node_count; i++) {
        const wj_vertex *vertex = &graph->vertices[i];
        const wj_followed_volume followed = vertex->spec->volume;
        if (!followed.row || find_owner(vertex, successor) != vertex)
            continue;
        if (followed.node != WJ_HOST_VOLUME_NODE)
            follow(graph, i, volume_of_gain(find_owner(&graph->vertices[followed.node], successor)));
        else if (host)
            follow(graph, i, (volume){host->latest, host->latest_ns});
    }
}

uint32_t wj_graph_rise_lag(const wj_graph *graph)
{
    uint32_t earliest = graph->output.latency;
    for (const wj_vertex *vertex = graph->vertices; vertex < graph->vertices + graph->preset->node_count;
         vertex++)
        if (vertex->spec->volume.row && vertex->spec->volume.node == WJ_HOST_VOLUME_NODE &&
            vertex->latency < earliest)
            earliest = vertex->latency;
    return graph->output.latency - earliest;
}
