#include "engine/bridge.h"

#include "engine/likeness.h"

// A blend of a node's input, into a buffer of its own.
static wj_blend blend_input(wj_bridge *bridge, const wj_vertex *vertex, wj_blend_kind kind, wj_error *error)
{
    const wj_instance *instance = vertex->instance;
    const uint32_t channels = vertex->feed.channels, period = instance->node.period;
    if (channels == 0)
        return (wj_blend){0};
    float *out = wj_store_take(&bridge->store, instance->backend, 0, channels, period * sizeof *out, error);
    return (wj_blend){kind, vertex->feed.samples, NULL, out, bridge->cue, channels, period};
}

static void plan_crossfade(wj_bridge *bridge, const wj_vertex *vertex, wj_instance *old, wj_detour *detour,
                           wj_error *error)
{
    wj_instance *instance = vertex->instance;
    const uint64_t tail_frames = old->node.tail_frames;
    detour->predecessor = old;
    detour->input = blend_input(bridge, vertex, WJ_BLEND_INPUT, error);
    detour->old_input = blend_input(bridge, vertex, WJ_BLEND_OLD_INPUT, error);
    detour->output = (wj_blend){WJ_BLEND_OUTPUT,      instance->output, old->output,
                                instance->output,     bridge->cue,      instance->node.out_channels,
                                instance->node.period};
    if (instance->node.latency_frames > bridge->latency_frames)
        bridge->latency_frames = instance->node.latency_frames;
    // Only the sum of two linear nodes is as safe as either.
    detour->old_input.has_tail = detour->output.has_tail = tail_frames > 0 && instance->node.tail_frames > 0;
    if (detour->output.has_tail && tail_frames > bridge->tail_frames)
        bridge->tail_frames = tail_frames;
}

static bool is_kept(const wj_vertex *vertex, const wj_graph *other)
{
    const wj_vertex *twin = wj_graph_find(other, vertex->spec->name);
    return twin && twin->instance == vertex->instance;
}

// Whether the node goes on through the change, hearing the same signal from the same instances.
static bool is_undisturbed(const wj_graph *graph, const wj_vertex *vertex, const wj_graph *other)
{
    bool same = is_kept(vertex, other) &&
                wj_feeds_match(graph, &vertex->feed, other, &wj_graph_find(other, vertex->spec->name)->feed);
    for (const wj_tap *tap = vertex->spec->from.taps;
         same && tap < vertex->spec->from.taps + vertex->spec->from.count; tap++)
        same = tap->node == WJ_INPUT_NODE || is_kept(&graph->vertices[tap->node], other);
    return same;
}

// Compiles `graph` as it runs beside, before or after `other`.
static wj_status compile(wj_bridge *bridge, wj_program *program, const wj_graph *graph, const wj_graph *other,
                         wj_error *error)
{
    const size_t count = graph->preset->node_count;
    wj_detour *detours = wj_store_take(&bridge->store, &wj_cpu_backend, 0, count, sizeof *detours, error);
    for (size_t i = 0; i < count && error->status == WJ_OK; i++) {
        const wj_vertex *vertex = &graph->vertices[i], *twin = wj_graph_find(other, vertex->spec->name);
        if (vertex->spec->plugin->output != WJ_PORT_SIGNAL)
            continue;
        if (bridge->mismatch && !is_undisturbed(graph, vertex, other))
            detours[i].input = blend_input(bridge, vertex, WJ_BLEND_INPUT, error);
        else if (!bridge->mismatch && twin && twin->instance != vertex->instance)
            plan_crossfade(bridge, vertex, twin->instance, &detours[i], error);
    }
    WJ_TRY(error->status);
    return wj_program_compile(program, graph, detours, &bridge->store, error);
}

wj_status wj_bridge_build(wj_bridge *bridge, const wj_graph *old_graph, const wj_graph *graph,
                          wj_error *error)
{
    *bridge = (wj_bridge){.mismatch = wj_find_mismatch(old_graph, graph)};
    bridge->cue =
        wj_store_take(&bridge->store, graph->engine->backend, WJ_STORE_SHARED, 1, sizeof *bridge->cue, error);
    if (bridge->mismatch)
        WJ_TRY(compile(bridge, &bridge->leaving, old_graph, graph, error));
    return compile(bridge, &bridge->arriving, graph, old_graph, error);
}

void wj_bridge_free(wj_bridge *bridge, const wj_backend *backend)
{
    wj_program_free(&bridge->leaving, backend);
    wj_program_free(&bridge->arriving, backend);
    wj_store_free(&bridge->store);
}
