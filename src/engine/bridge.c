#include "engine/bridge.h"

#include "engine/levels.h"
#include "engine/likeness.h"
#include "faust/program.h"

// In this time Faust's `si.smoo` comes within 0.002 dB of its target.
static const double faust_settling_s = 0.2;

// A blend of a node's input, into a buffer of its own.
static wj_blend blend_input(wj_bridge *bridge, const wj_vertex *vertex, wj_blend_kind kind, wj_error *error)
{
    const wj_instance *instance = vertex->instance;
    const uint32_t channels = vertex->feed.channels, period = instance->node.period;
    if (channels == 0)
        return (wj_blend){0};
    float *out =
        wj_store_allocate(&bridge->store, instance->backend, 0, channels, period * sizeof *out, error);
    return (wj_blend){kind, vertex->feed.samples, NULL, out, bridge->fades, channels, period};
}

static void plan_crossfade(wj_bridge *bridge, const wj_vertex *vertex, wj_instance *old,
                           wj_transition *transition, wj_error *error)
{
    wj_instance *instance = vertex->instance;
    const uint64_t tail_frames = old->node.tail_frames;
    transition->parallel = old;
    if (!vertex->is_primed)
        transition->input = blend_input(bridge, vertex, WJ_BLEND_INPUT, error);
    transition->parallel_input = blend_input(bridge, vertex, WJ_BLEND_OLD_INPUT, error);
    transition->output = (wj_blend){WJ_BLEND_OUTPUT,      instance->output, old->output,
                                    instance->output,     bridge->fades,    instance->node.out_channels,
                                    instance->node.period};
    if (!vertex->is_primed && instance->node.latency_frames > bridge->latency_frames)
        bridge->latency_frames = instance->node.latency_frames;
    // The old node rings out only if both are linear. The sum of two limiters could exceed the ceiling.
    transition->parallel_input.has_tail = transition->output.has_tail =
        tail_frames > 0 && instance->node.tail_frames > 0;
    if (transition->output.has_tail && tail_frames > bridge->tail_frames)
        bridge->tail_frames = tail_frames;
}

static bool is_kept(const wj_vertex *vertex, const wj_graph *other)
{
    const wj_vertex *counterpart = wj_graph_find(other, vertex->spec->name);
    return counterpart && counterpart->instance == vertex->instance;
}

// Whether the node, or one of its kind that is primed, goes on through the change, hearing the same signal
// from the same instances and ports.
static bool is_undisturbed(const wj_graph *graph, const wj_vertex *vertex, const wj_graph *other,
                           bool is_primed)
{
    const wj_vertex *counterpart = wj_graph_find(other, vertex->spec->name);
    bool same = counterpart &&
                (counterpart->instance == vertex->instance ||
                 (is_primed && counterpart->spec->plugin == vertex->spec->plugin)) &&
                wj_feeds_match(graph, &vertex->feed, other, &counterpart->feed);
    for (const wj_tap *tap = vertex->spec->from.taps;
         same && tap < vertex->spec->from.taps + vertex->spec->from.count; tap++)
        same = tap->node == WJ_INPUT_NODE
                   ? wj_names_match(&graph->preset->connect_in, &other->preset->connect_in)
                   : is_kept(&graph->vertices[tap->node], other);
    return same;
}

// A recorder that ends or starts at the change must get every sample unfaded.
static bool needs_no_fade(const wj_vertex *vertex, const wj_graph *other)
{
    return vertex->spec->plugin->flags & WJ_OBSERVES && vertex->instance->node.tail_frames == 0 &&
           !is_kept(vertex, other);
}

// These plan the transition of one vertex of `graph`, for each of the programs.
typedef void planner(wj_bridge *bridge, const wj_graph *graph, const wj_vertex *vertex, const wj_graph *other,
                     wj_transition *transition, wj_error *error);

static void plan_priming(wj_bridge *bridge, const wj_graph *graph, const wj_vertex *vertex,
                         const wj_graph *other, wj_transition *transition, wj_error *error)
{
    (void)graph;
    const wj_vertex *successor = wj_graph_find(other, vertex->spec->name);
    if (successor && successor->is_primed) {
        transition->parallel = successor->instance;
        transition->parallel_input = blend_input(bridge, vertex, WJ_BLEND_INPUT, error);
    }
}

static void plan_leaving(wj_bridge *bridge, const wj_graph *graph, const wj_vertex *vertex,
                         const wj_graph *other, wj_transition *transition, wj_error *error)
{
    const wj_vertex *successor = wj_graph_find(other, vertex->spec->name);
    transition->parallel = successor && successor->is_primed ? successor->instance : NULL;
    if (is_undisturbed(graph, vertex, other, transition->parallel) ||
        (!transition->parallel && needs_no_fade(vertex, other)))
        return;
    transition->input = blend_input(bridge, vertex, WJ_BLEND_INPUT, error);
    transition->parallel_input = transition->input;
}

static void plan_arriving(wj_bridge *bridge, const wj_graph *graph, const wj_vertex *vertex,
                          const wj_graph *other, wj_transition *transition, wj_error *error)
{
    if (!is_undisturbed(graph, vertex, other, vertex->is_primed) && !needs_no_fade(vertex, other))
        transition->input = blend_input(bridge, vertex, WJ_BLEND_INPUT, error);
}

static void plan_crossfading(wj_bridge *bridge, const wj_graph *graph, const wj_vertex *vertex,
                             const wj_graph *other, wj_transition *transition, wj_error *error)
{
    (void)graph;
    const wj_vertex *old = wj_graph_find(other, vertex->spec->name);
    if (old && old->instance != vertex->instance)
        plan_crossfade(bridge, vertex, old->instance, transition, error);
}

// Compiles `graph` as it runs beside, before or after `other`.
static wj_status compile(wj_bridge *bridge, wj_program *program, planner *plan, const wj_graph *graph,
                         const wj_graph *other, wj_error *error)
{
    const size_t count = graph->preset->node_count;
    wj_transition *transitions =
        wj_store_allocate(&bridge->store, &wj_cpu_backend, 0, count, sizeof *transitions, error);
    for (size_t i = 0; i < count && error->status == WJ_OK; i++)
        if (graph->vertices[i].spec->plugin->output == WJ_PORT_SIGNAL)
            plan(bridge, graph, &graph->vertices[i], other, &transitions[i], error);
    WJ_TRY(error->status);
    return wj_program_compile(program, graph, transitions, &bridge->store, error);
}

// How long a successor needs to run unheard before it gets its last values, or 0. A Faust program settles
// after that, but one that has crashed is replaced at once.
static uint64_t frames_to_prime(const wj_vertex *vertex, const wj_instance *old)
{
    if (wj_is_faust(vertex->spec->plugin))
        return old->remote && wj_child_has_failed(old->remote->child) ? 0 : vertex->instance->node.period;
    return vertex->feed.channels > 0 ? vertex->instance->node.tail_frames : 0;
}

// A node can be primed only with the signal that it is going to get. Another might be far louder, or might
// not have been through the crossover.
static void choose_primed_nodes(wj_bridge *bridge, const wj_graph *old_graph, wj_graph *graph)
{
    const wj_preset *preset = graph->preset;
    bool goes_on[WJ_MAX_NODES]; // the old graph gives much the same output under that name
    for (size_t n = 0; n < preset->node_count; n++) {
        wj_vertex *vertex = wj_graph_nth_vertex(graph, n);
        const wj_vertex *old = wj_graph_find(old_graph, vertex->spec->name);
        const wj_instance *instance = vertex->instance;
        bool hears_same = old && instance->output && old->instance->output &&
                          old->feed.channels == vertex->feed.channels && old->lineage == vertex->lineage &&
                          wj_taps_match(old_graph, old->feed.wiring, graph, vertex->feed.wiring);
        for (size_t t = 0; hears_same && t < vertex->spec->from.count; t++) {
            const int source = vertex->spec->from.taps[t].node;
            hears_same = source == WJ_INPUT_NODE
                             ? wj_names_match(&old_graph->preset->connect_in, &preset->connect_in)
                             : goes_on[source];
        }
        const uint64_t frames = hears_same && !vertex->is_kept && old->instance->backend == instance->backend
                                    ? frames_to_prime(vertex, old->instance)
                                    : 0;
        vertex->is_primed = frames > 0;
        goes_on[preset->order[n]] = hears_same && ((vertex->is_primed && instance->node.tail_frames > 0) ||
                                                   wj_sounds_alike(old_graph, old, graph, vertex));
        if (frames > bridge->priming_frames)
            bridge->priming_frames = frames;
        if (vertex->is_primed && wj_is_faust(vertex->spec->plugin))
            bridge->settling_frames = (uint64_t)(faust_settling_s * instance->node.rate_hz);
    }
}

// Only a node that starts unheard can take up the notes that are held, since it has to strike them again.
static void pass_on_midi(const wj_graph *old_graph, wj_graph *graph)
{
    for (wj_vertex *vertex = graph->vertices; vertex < graph->vertices + graph->preset->node_count;
         vertex++) {
        const wj_vertex *old = wj_graph_find(old_graph, vertex->spec->name);
        wj_instance *instance = vertex->instance;
        if (!old || vertex->is_kept || old->instance->midi_recall.is_doubted ||
            !wj_is_same_instrument(old_graph, old, graph, vertex))
            continue;
        wj_midi_recall_share(&instance->midi_recall, &old->instance->midi_recall);
        instance->midi_recall.strikes_notes = vertex->is_primed && !instance->midi_delay;
    }
}

wj_status wj_bridge_build(wj_bridge *bridge, const wj_graph *old_graph, wj_graph *graph, bool is_for_cue,
                          wj_error *error)
{
    const wj_preset *old_preset = old_graph->preset;
    *bridge =
        (wj_bridge){.mismatch = wj_find_mismatch(old_graph, graph),
                    .reconnects = !wj_names_match(&old_preset->connect_in, &graph->preset->connect_in) ||
                                  !wj_names_match(&old_preset->connect_out, &graph->preset->connect_out)};
    if (bridge->reconnects && !bridge->mismatch)
        bridge->mismatch = "the connections changed";
    bridge->fades = wj_store_allocate(&bridge->store, graph->engine->backend, WJ_STORE_SHARED, 1,
                                      sizeof *bridge->fades, error);
    if (!is_for_cue && wj_formats_match(old_graph->format, graph->format))
        choose_primed_nodes(bridge, old_graph, graph);
    pass_on_midi(old_graph, graph);
    if (bridge->priming_frames > 0)
        WJ_TRY(compile(bridge, &bridge->priming, plan_priming, old_graph, graph, error));
    if (!bridge->mismatch)
        WJ_TRY(compile(bridge, &bridge->crossfading, plan_crossfading, graph, old_graph, error));
    WJ_TRY(compile(bridge, &bridge->leaving, plan_leaving, old_graph, graph, error));
    return compile(bridge, &bridge->arriving, plan_arriving, graph, old_graph, error);
}

void wj_bridge_follow_levels(wj_bridge *bridge, const wj_graph *old_graph, const wj_graph *graph)
{
    const wj_level_changes levels = wj_compare_levels(old_graph, graph);
    bridge->has_level_jump = levels.has_jump;
    if (levels.clash && !bridge->mismatch)
        bridge->mismatch = "a level jumps behind another change";
}

void wj_bridge_free(wj_bridge *bridge)
{
    wj_program_free(&bridge->crossfading);
    wj_program_free(&bridge->priming);
    wj_program_free(&bridge->leaving);
    wj_program_free(&bridge->arriving);
    wj_store_free(&bridge->store);
}
