#include "engine/routes.h"

#include "base/digest.h"

typedef struct wj_node_routes {
    uint64_t into;
    uint64_t *outputs; // NULL if all are free
    bool is_guarded;   // it is a locked limiter, or hears one
} wj_node_routes;

bool wj_keeps_channels(const wj_vertex *vertex)
{
    const uint32_t channels = vertex->instance->node.out_channels;
    return channels == vertex->feed.channels - vertex->spec->key_channels &&
           (channels == 1 || vertex->spec->plugin->flags & (WJ_KEEPS_CHANNELS | WJ_OBSERVES));
}

// Gives the route of each channel of a feed, and one digest of them all.
static wj_node_routes gather(wj_routes *self, const wj_feed *feed, wj_error *error)
{
    const wj_graph *graph = self->graph;
    wj_node_routes all = {.outputs = wj_store_allocate(&self->store, &wj_cpu_backend, 0, feed->channels,
                                                       sizeof(uint64_t), error)};
    for (size_t t = 0, at = 0; all.outputs && at < feed->channels; t++) {
        const wj_tap *tap = &feed->wiring->taps[t];
        const bool is_input = tap->node == WJ_INPUT_NODE;
        const wj_node_routes source = is_input ? (wj_node_routes){0} : self->nodes[tap->node];
        const size_t offered =
            is_input ? graph->preset->inputs : graph->vertices[tap->node].instance->node.out_channels;
        all.is_guarded |= source.is_guarded;
        for (size_t c = 0; c < (tap->count ? tap->count : offered); c++, at++) {
            all.outputs[at] = source.outputs ? source.outputs[tap->first + c] : WJ_FREE_ROUTE;
            if (all.outputs[at] != WJ_FREE_ROUTE)
                all.into = wj_digest(wj_digest(all.into, at), all.outputs[at]);
        }
    }
    return all;
}

// Whether a node changes the routes through it. A scene may add or drop one that does not, so such a node
// must be unable to undo what the locked nodes before it have done.
static bool leaves_mark(const wj_vertex *vertex, bool is_guarded)
{
    const unsigned flags = vertex->spec->plugin->flags;
    return !(flags & WJ_OBSERVES) && (is_guarded || !(flags & WJ_FLAT));
}

static void trace_node(wj_routes *self, const wj_vertex *vertex, bool is_locked, wj_error *error)
{
    const wj_node_spec *spec = vertex->spec;
    const uint32_t channels = vertex->instance->node.out_channels;
    wj_node_routes *node = &self->nodes[vertex - self->graph->vertices];
    *node = gather(self, &vertex->feed, error);
    const uint64_t mark = wj_digest_text(wj_digest_text(is_locked, spec->plugin->name), spec->name);
    if (!is_locked && node->into == WJ_FREE_ROUTE) {
        wj_store_release(&self->store, node->outputs);
        node->outputs = NULL;
    } else if (is_locked || !wj_keeps_channels(vertex)) {
        wj_store_release(&self->store, node->outputs);
        node->outputs =
            wj_store_allocate(&self->store, &wj_cpu_backend, 0, channels, sizeof(uint64_t), error);
        for (size_t c = 0; node->outputs && c < channels; c++)
            node->outputs[c] = wj_digest(wj_digest(mark, node->into), c);
    } else if (leaves_mark(vertex, node->is_guarded)) {
        for (size_t c = 0; node->outputs && c < channels; c++)
            if (node->outputs[c] != WJ_FREE_ROUTE)
                node->outputs[c] = wj_digest(mark, node->outputs[c]);
    }
    node->is_guarded |= is_locked && spec->plugin->flags & WJ_PROTECTS;
}

wj_status wj_routes_trace(wj_routes *routes, const wj_graph *graph, const bool *is_locked, wj_error *error)
{
    const size_t count = graph->preset->node_count;
    *routes = (wj_routes){graph};
    routes->nodes =
        wj_store_allocate(&routes->store, &wj_cpu_backend, 0, count, sizeof *routes->nodes, error);
    for (size_t n = 0; error->status == WJ_OK && n < count; n++)
        trace_node(routes, wj_graph_nth_vertex(graph, n), is_locked[graph->preset->order[n]], error);
    if (error->status == WJ_OK)
        routes->ports = gather(routes, &graph->output, error).outputs;
    if (error->status != WJ_OK)
        wj_routes_free(routes);
    return error->status;
}

uint64_t wj_routes_into(const wj_routes *routes, const wj_vertex *vertex)
{
    return routes->nodes[vertex - routes->graph->vertices].into;
}

void wj_routes_free(wj_routes *routes)
{
    wj_store_free(&routes->store);
}
