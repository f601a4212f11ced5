#include "engine/graph.h"

#include "base/digest.h"
#include "base/message.h"
#include "engine/demand.h"
#include "engine/feed.h"
#include "engine/growth.h"
#include "engine/likeness.h"
#include "engine/loud_files.h"
#include "engine/placement.h"
#include "engine/sink_queue.h"
#include "engine/volume.h"
#include "formats/file.h"
#include "formats/sigmf.h"
#include "preset/faust.h"
#include "preset/midi_map.h"
#include "preset/params.h"
#include "preset/ports.h"
#include "preset/sample_counts.h"
#include "preset/surface.h"

#include <stdlib.h>

enum { MAX_LATENCY_FRAMES = 1 << 26, SPARE_COMMAND_BYTES = 1 << 18 };
enum { MOST_SINK_QUEUES = 8 }; // each has a thread and copies of batches

static uint64_t find_lineage(const wj_graph *graph, const wj_wiring *from)
{
    uint64_t lineage = 0;
    for (size_t t = 0, next = 0; t < from->count; t++) {
        const wj_tap *tap = &from->taps[t];
        const wj_vertex *source = tap->node == WJ_INPUT_NODE ? NULL : &graph->vertices[tap->node];
        const size_t at = next;
        next += tap->count ? tap->count
                : source   ? source->instance->node.out_channels
                           : graph->preset->inputs;
        if (!source || (!source->spec->locked && !source->lineage))
            continue;
        const uint64_t parts[] = {at, tap->first, tap->count, source->lineage};
        for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
            lineage = wj_digest(lineage, parts[i]);
        lineage = wj_digest_text(lineage, source->spec->name);
    }
    return lineage;
}

static wj_status count_key_channels(const wj_graph *graph, wj_node_spec *spec, wj_error *error)
{
    wj_feed key = {0};
    if (spec->key_taps > 0)
        WJ_TRY(wj_feed_plan(graph,
                            &(wj_wiring){spec->from.taps + spec->from.count - spec->key_taps, spec->key_taps},
                            &key, error));
    spec->key_channels = key.channels;
    return WJ_OK;
}

// Unsigned I/Q may be stored or sent as it came. Any other node, and a recording of floats, would take its
// offset for a strong carrier at 0 Hz.
static wj_status check_offset(const wj_node_spec *spec, const wj_shape *in_shape, wj_error *error)
{
    const bool only_copies =
        wj_spec_is_built_in(spec, "send") ||
        (wj_spec_is_built_in(spec, "write") &&
         !wj_has_extension(spec->values[wj_spec_built_in_row(spec, "file")].text, WJ_SIGMF_DATA));
    if (!in_shape || in_shape->unsigned_zero == 0 || only_copies)
        return WJ_OK;
    return wj_fail(error, WJ_BAD_INPUT,
                   "%s: %s: its samples are unsigned, which would show as a false line at 0 Hz; give their "
                   "source 'offset: %.1f', the middle of their range",
                   spec->origin, spec->name, in_shape->unsigned_zero);
}

static wj_status plan_vertex(wj_graph *graph, wj_vertex *vertex, const wj_graph *previous, wj_error *error)
{
    wj_node_spec *spec = vertex->spec;
    const wj_shape *in_shape = NULL;
    WJ_TRY(wj_spec_convert_sample_counts(spec, graph->format.rate_hz, error));
    vertex->feed.wiring = &spec->from;
    if (spec->plugin->input == WJ_PORT_FRAMES)
        in_shape = &graph->vertices[spec->from.taps[0].node].instance->out_shape;
    else
        WJ_TRY(wj_feed_plan(graph, &spec->from, &vertex->feed, error));
    WJ_TRY(check_offset(spec, in_shape, error));
    WJ_TRY(count_key_channels(graph, spec, error));
    for (const wj_tap *tap = spec->from.taps; tap < spec->from.taps + spec->from.count; tap++)
        vertex->hears_input |= tap->node == WJ_INPUT_NODE || graph->vertices[tap->node].hears_input;
    vertex->lineage = spec->plugin->output == WJ_PORT_SIGNAL ? find_lineage(graph, &spec->from) : 0;
    const wj_vertex *old = wj_graph_find(previous, spec->name);
    const bool is_unchanged = old && wj_is_unchanged(previous, old, graph, vertex, in_shape);
    const bool has_same_format = old && wj_formats_match(previous->format, graph->format);
    vertex->is_kept = is_unchanged && (has_same_format || !wj_is_in_signal_lane(spec->plugin));
    if (vertex->is_kept) {
        vertex->instance = old->instance;
        vertex->instance->references++;
        for (const wj_file_use *input = vertex->instance->inputs; input; input = input->next)
            WJ_TRY(wj_preset_use_file(graph->preset, input->path, false, spec->origin, error));
    } else {
        const bool is_successor =
            has_same_format && old->instance->is_outdated && old->spec->plugin == spec->plugin;
        const bool carries_on = is_unchanged && !wj_reset_is_on_its_way(old->instance);
        const wj_predecessor predecessor = {.outdated_setup = is_successor ? old->instance->node.setup : NULL,
                                            .former_setup = carries_on ? old->instance->node.setup : NULL};
        const wj_placement placement =
            wj_stand_in_of(spec->plugin) ? wj_find_placement(graph, vertex, previous) : (wj_placement){0};
        WJ_TRY(wj_size_for_kept_values(graph, vertex, is_unchanged ? &old->instance->node : NULL, error));
        WJ_TRY(wj_instance_configure(graph->engine, graph->format, graph->preset, spec, vertex->feed.channels,
                                     in_shape, predecessor, &placement, &vertex->instance, error));
        if (is_successor)
            WJ_TRY(wj_keep_grown_size(graph, vertex, error));
    }
    WJ_TRY(wj_spec_check_channels(spec, &vertex->instance->node, error));

    if (vertex->instance->node.latency_frames > MAX_LATENCY_FRAMES - vertex->feed.latency)
        return wj_fail(error, WJ_BAD_INPUT, "%s: the latency after %s is past the limit of %d frames",
                       spec->origin, spec->name, MAX_LATENCY_FRAMES);
    vertex->latency = vertex->feed.latency + vertex->instance->node.latency_frames;
    return WJ_OK;
}

static wj_status check_midi_source(const wj_graph *graph, int source, const char *origin, wj_error *error)
{
    if (source == WJ_INPUT_NODE || graph->vertices[source].instance->node.makes_midi)
        return WJ_OK;
    return wj_fail(error, WJ_BAD_INPUT, "%s: %s makes no MIDI", origin, graph->vertices[source].spec->name);
}

static wj_status plan_midi(wj_graph *graph, wj_error *error)
{
    const wj_preset *preset = graph->preset;
    graph->has_midi_in = preset->has_midi;
    for (const wj_vertex *vertex = graph->vertices; vertex < graph->vertices + preset->node_count; vertex++) {
        const wj_midi_wiring *midi = &vertex->spec->midi;
        if (midi->origin && !vertex->instance->node.takes_midi)
            return wj_fail(error, WJ_BAD_INPUT, "%s: %s takes no MIDI", midi->origin, vertex->spec->name);
        WJ_TRY(check_midi_source(graph, midi->from, midi->origin, error));
        graph->has_midi_in |= vertex->instance->node.takes_midi;
    }
    return preset->midi_out.origin
               ? check_midi_source(graph, preset->midi_out.from, preset->midi_out.origin, error)
               : WJ_OK;
}

static wj_status check_demand(const wj_graph *graph, wj_error *error)
{
    wj_demand demand = wj_demand_start(graph, graph->format.period);
    for (size_t n = 0; n < graph->preset->node_count; n++)
        WJ_TRY(wj_demand_add(&demand, wj_graph_nth_vertex(graph, n), error));
    return WJ_OK;
}

static wj_status spread_values(wj_graph *graph, wj_error *error)
{
    for (wj_vertex *vertex = graph->vertices; vertex < graph->vertices + graph->preset->node_count;
         vertex++) {
        const wj_node *node = &vertex->instance->node;
        WJ_TRY(wj_spec_spread_instances(graph->preset, vertex->spec, node->instances, error));
        WJ_TRY(wj_spec_spread(graph->preset, vertex->spec, node, error));
        WJ_TRY(wj_hold_loud_file(graph, vertex, error));
    }
    // A node may have narrowed a key's range, so the faders are laid again.
    WJ_TRY(wj_surface_resolve(graph->preset, error));
    return wj_midi_map_resolve(graph->preset, error);
}

static wj_status plan(wj_graph *graph, const wj_graph *previous, wj_error *error)
{
    wj_preset *preset = graph->preset;
    graph->vertices =
        wj_store_allocate(&graph->store, &wj_cpu_backend, 0, preset->node_count, sizeof(wj_vertex), error);
    WJ_TRY(error->status);
    WJ_TRY(wj_preset_place_faust(preset, graph->engine->backend->is_device, error));
    for (size_t i = 0; i < preset->node_count; i++)
        graph->vertices[i].spec = &preset->nodes[i];
    // A render that finds its graph wide plans it again, with a shorter period. So offline, a graph that is
    // too large only for this period is refused when it is built, and its values take no memory until then.
    wj_demand demand = wj_demand_start(graph, graph->format.offline ? WJ_MIN_PERIOD : graph->format.period);
    for (size_t n = 0; n < preset->node_count; n++) {
        WJ_TRY(plan_vertex(graph, wj_graph_nth_vertex(graph, n), previous, error));
        WJ_TRY(wj_demand_add(&demand, wj_graph_nth_vertex(graph, n), error));
    }
    if (!graph->format.offline || check_demand(graph, &(wj_error){0}) == WJ_OK)
        WJ_TRY(spread_values(graph, error));
    WJ_TRY(wj_graph_check_volumes(graph, error));
    WJ_TRY(plan_midi(graph, error));
    WJ_TRY(wj_feed_plan(graph, &preset->output, &graph->output, error));
    WJ_TRY(wj_ports_fit(&preset->arena, &preset->connect_in, preset->inputs, "input", error));
    return wj_ports_fit(&preset->arena, &preset->connect_out, graph->output.channels, "output", error);
}

wj_status wj_graph_plan(wj_engine *engine, wj_preset *preset, wj_format format, const wj_graph *previous,
                        wj_graph **graph, wj_error *error)
{
    *graph = calloc(1, sizeof **graph);
    if (!*graph) {
        wj_preset_free(preset);
        return wj_out_of_memory(error);
    }
    **graph = (wj_graph){.engine = engine, .preset = preset, .format = format};
    const wj_status status = plan(*graph, previous, error);
    wj_end_spare_child();
    if (status != WJ_OK) {
        wj_graph_free(*graph);
        *graph = NULL;
    } else if (!engine->is_quiet) {
        wj_preset_warn_of_unused(preset, engine->viewer);
    }
    return status;
}

// Makes the way by which a node's batches reach it.
static wj_status build_frame_input(wj_graph *graph, wj_instance *consumer, wj_vertex *source, wj_error *error)
{
    const wj_shape *shape = &source->instance->out_shape;
    if (wj_sink_queue_suits(consumer) && graph->sink_queues++ < MOST_SINK_QUEUES)
        consumer->sink_queue = wj_sink_queue_make(&consumer->store, consumer, error);
    if (source->transfer_buffer || wj_output_backend(source->instance) == consumer->backend ||
        consumer->sink_queue || consumer->node.downloads_input)
        return error->status;
    source->transfer_buffer =
        consumer->backend->is_device
            ? wj_store_allocate(&graph->store, consumer->backend, 0, shape->max_batch, wj_shape_bytes(shape),
                                error)
            : wj_store_allocate_for_transfer(&graph->store, graph->engine->backend, graph->format.offline,
                                             shape->max_batch, wj_shape_bytes(shape), error);
    return error->status;
}

static wj_status build_vertex(wj_graph *graph, wj_vertex *vertex, const wj_graph *previous, wj_error *error)
{
    if (!vertex->is_kept)
        WJ_TRY(wj_instance_create(vertex->instance, vertex->spec, error));
    const wj_vertex *old = wj_graph_find(previous, vertex->spec->name);
    const wj_status status =
        vertex->spec->plugin->input == WJ_PORT_FRAMES
            ? build_frame_input(graph, vertex->instance, &graph->vertices[vertex->spec->from.taps[0].node],
                                error)
            : wj_feed_build(graph, &vertex->feed, vertex->instance, previous, old ? &old->feed : NULL, error);
    return status == WJ_OK ? WJ_OK : wj_within(error, "%s: %s", vertex->spec->origin, vertex->spec->name);
}

// There is always room to send every node all its coefficients and a reset, wherever the queue stands. The
// rest is for commands that wait for their time.
static wj_status make_command_queue(wj_graph *graph, wj_error *error)
{
    wj_command_queue *queue = &graph->plan.commands;
    queue->capacity = SPARE_COMMAND_BYTES;
    for (size_t i = 0; i < graph->preset->node_count; i++)
        if (wj_is_in_signal_lane(graph->vertices[i].spec->plugin))
            queue->capacity +=
                2 * (wj_command_size(graph->vertices[i].instance->derived_bytes) + wj_command_size(0));
    queue->memory =
        wj_store_allocate(&graph->store, graph->engine->backend, WJ_STORE_SHARED, 1, queue->capacity, error);
    return error->status;
}

static wj_status compile_plan(wj_graph *graph, wj_error *error)
{
    wj_plan *plan = &graph->plan;
    *plan = (wj_plan){.engine = graph->engine,
                      .format = graph->format,
                      .inputs = graph->preset->inputs,
                      .outputs = graph->output.channels,
                      .latency = graph->output.latency,
                      .input = graph->input,
                      .output = graph->output.samples,
                      .instance_count = graph->preset->node_count};
    if (graph->preset->midi_out.origin)
        plan->midi_out = &graph->vertices[graph->preset->midi_out.from].instance->midi_out;
    plan->instances = wj_store_allocate(&graph->store, &wj_cpu_backend, 0, plan->instance_count,
                                        sizeof(wj_instance *), error);
    WJ_TRY(make_command_queue(graph, error));
    for (size_t i = 0; i < plan->instance_count; i++)
        plan->instances[i] = graph->vertices[i].instance;
    return wj_program_compile(&plan->program, graph, NULL, &graph->store, error);
}

static wj_status build(wj_graph *graph, const wj_graph *previous, wj_error *error)
{
    const wj_preset *preset = graph->preset;
    graph->input = wj_store_allocate(&graph->store, graph->engine->backend, WJ_STORE_SHARED, preset->inputs,
                                     graph->format.period * sizeof(float), error);
    WJ_TRY(error->status);
    for (size_t n = 0; n < preset->node_count; n++)
        WJ_TRY(build_vertex(graph, wj_graph_nth_vertex(graph, n), previous, error));
    WJ_TRY(wj_feed_build(graph, &graph->output, NULL, previous, previous ? &previous->output : NULL, error));
    return compile_plan(graph, error);
}

static void touch_lines(const wj_feed *feed)
{
    if (feed->lines)
        wj_store_touch(&feed->lines->store);
}

wj_status wj_graph_settle_values(wj_graph *graph, wj_error *error)
{
    WJ_TRY(check_demand(graph, error));
    if (graph->format.offline)
        WJ_TRY(spread_values(graph, error));
    wj_graph_start_volumes(graph);
    return WJ_OK;
}

wj_status wj_graph_build(wj_graph *graph, const wj_graph *previous, wj_error *error)
{
    WJ_TRY(wj_graph_settle_values(graph, error));
    wj_store_begin_reserving();
    const wj_status status = build(graph, previous, error);
    wj_store_end_reserving();
    WJ_TRY(status);
    wj_store_touch(&graph->store);
    for (size_t i = 0; i < graph->preset->node_count; i++) {
        // A render has no deadline, and a short one uses little of a ring of frames.
        if (!graph->format.offline || !graph->vertices[i].instance->ring.frames)
            wj_store_touch(&graph->vertices[i].instance->store);
        touch_lines(&graph->vertices[i].feed);
    }
    touch_lines(&graph->output);
    return WJ_OK;
}

void wj_graph_free(wj_graph *graph)
{
    if (!graph)
        return;
    bool is_in_use = false;
    wj_program_free(&graph->plan.program);
    for (size_t i = 0; graph->vertices && i < graph->preset->node_count; i++) {
        is_in_use |= graph->vertices[i].instance && graph->vertices[i].instance->is_stuck;
        wj_instance_release(graph->vertices[i].instance);
        wj_feed_free(&graph->vertices[i].feed);
        wj_timeline_clear(&graph->vertices[i].timeline);
    }
    wj_feed_free(&graph->output);
    wj_store_free(&graph->store);
    if (!is_in_use)
        wj_preset_free(graph->preset);
    free(graph);
}

wj_footprint wj_graph_footprint(const wj_graph *graph)
{
    wj_footprint total = {0};
    wj_store_measure(&graph->store, &total);
    for (size_t i = 0; i < graph->preset->node_count; i++) {
        wj_store_measure(&graph->vertices[i].instance->store, &total);
        if (graph->vertices[i].instance->remote)
            total.host_bytes += graph->vertices[i].instance->remote->bytes_in_child;
        if (graph->vertices[i].feed.lines)
            wj_store_measure(&graph->vertices[i].feed.lines->store, &total);
    }
    if (graph->output.lines)
        wj_store_measure(&graph->output.lines->store, &total);
    return total;
}

bool wj_graph_has_signal_lane(const wj_graph *graph)
{
    bool found = graph->output.channels > 0;
    for (size_t i = 0; i < graph->preset->node_count; i++)
        found |= wj_is_in_signal_lane(graph->vertices[i].spec->plugin);
    return found;
}

wj_status wj_graph_check_silenced(const wj_graph *graph, wj_error *error)
{
    for (size_t i = 0; i < graph->preset->node_count; i++) {
        const wj_instance *instance = graph->vertices[i].instance;
        if (instance->is_stuck)
            return wj_fail(error, WJ_FAILED, "%s: " WJ_DERIVE_IS_STUCK, instance->name);
        if (instance->remote && wj_child_has_failed(instance->remote->child) &&
            (instance->is_silenced || wj_remote_is_suspect(instance->remote)))
            return wj_fail(error, WJ_FAILED, "%s: %s", instance->name,
                           wj_remote_say_fault(instance->remote).text);
        if (instance->is_silenced)
            return wj_fail(error, WJ_FAILED, "%s", instance->error.message);
    }
    return WJ_OK;
}
