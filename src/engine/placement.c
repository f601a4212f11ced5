#include "engine/placement.h"

#include "engine/likeness.h"

static wj_child *child_of(const wj_vertex *vertex)
{
    const wj_remote *remote = vertex ? vertex->instance->remote : NULL;
    return remote && !wj_child_has_failed(remote->child) ? remote->child : NULL;
}

// The first of a chain joins the nodes after it that may be kept, unless their child is another chain's now.
static wj_child *find_child_after(const wj_graph *graph, const wj_vertex *vertex, const wj_graph *previous)
{
    wj_child *child = NULL;
    for (const wj_node_spec *next = vertex->spec->next_in_chain; next && !child; next = next->next_in_chain) {
        const wj_vertex *old = wj_graph_find(previous, next->name);
        child = old && old->spec->plugin == next->plugin ? child_of(old) : NULL;
    }
    for (size_t n = 0; child && wj_graph_nth_vertex(graph, n) != vertex; n++)
        if (child_of(wj_graph_nth_vertex(graph, n)) == child)
            return NULL;
    return child;
}

wj_placement wj_find_placement(const wj_graph *graph, const wj_vertex *vertex, const wj_graph *previous)
{
    const wj_node_spec *spec = vertex->spec, *before = spec->previous_in_chain;
    const wj_vertex *old = wj_graph_find(previous, spec->name);
    const bool is_same = old && old->spec->plugin == spec->plugin;
    wj_child *child = before ? child_of(&graph->vertices[before - graph->preset->nodes]) : NULL;
    return (wj_placement){
        .name = spec->name,
        .is_quiet = graph->engine->is_quiet,
        .child = child ? child : find_child_after(graph, vertex, previous),
        // A node that is silent already does not stand in the way of other changes.
        .may_stay_silent = graph->engine->load_must_play || (is_same && !child_of(old)),
        .namesake = is_same && old->feed.channels == vertex->feed.channels ? &old->instance->node : NULL};
}
