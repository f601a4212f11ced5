#include "engine/program.h"

#include "base/message.h"
#include "engine/graph.h"
#include "engine/hop.h"

enum { STEPS_PER_NODE = 12 };

static void add(wj_program *program, wj_step step)
{
    program->steps[program->step_count++] = step;
}

static bool makes_all_of(const wj_step *step, const wj_graph *graph, const wj_feed *feed)
{
    const wj_tap *tap = feed->wiring->taps;
    return step->kind == WJ_STEP_OUTLET && step->backend == feed->gatherer && !step->outlet.copy &&
           feed->wiring->count == 1 && tap->node != WJ_INPUT_NODE &&
           step->outlet.channels == feed->channels &&
           step->outlet.samples == graph->vertices[tap->node].instance->output;
}

// A gather that would only copy the previous outlet's samples is done by that outlet, which saves a kernel.
static void add_gather(wj_program *program, const wj_graph *graph, const wj_feed *feed)
{
    if (!feed->gatherer)
        return;
    if (program->step_count > 0 && makes_all_of(&program->steps[program->step_count - 1], graph, feed))
        program->steps[program->step_count - 1].outlet.copy = feed->gather.out;
    else
        add(program, (wj_step){WJ_STEP_GATHER, feed->gatherer, .gather = feed->gather});
}

static void add_blend(wj_program *program, const wj_vertex *vertex, const wj_blend *blend)
{
    if (blend->out)
        add(program, (wj_step){WJ_STEP_BLEND, vertex->instance->backend, .blend = *blend});
}

// `blend` is what the vertex's input may pass through on its way to this instance.
static void add_call(wj_program *program, wj_step_kind kind, const wj_vertex *vertex, wj_instance *instance,
                     const wj_blend *blend)
{
    const float *in = blend->out ? blend->out : vertex->feed.samples;
    wj_step *steps = &program->steps[program->step_count];
    const size_t count = wj_steps_of_call(kind, instance, in, vertex->feed.latency, steps);
    if (count > 0)
        steps->has_own_time = wj_makes_frames_from_signal(instance->plugin) && !vertex->hears_input;
    if (count > 0 && program->step_count > 0 && wj_hop_can_take(&steps[-1], steps))
        steps->place_in_hop = steps[-1].place_in_hop + 1;
    program->step_count += count;
}

static bool is_sink(const wj_vertex *vertex)
{
    return vertex->spec->plugin->input == WJ_PORT_SIGNAL && vertex->spec->plugin->output != WJ_PORT_SIGNAL;
}

static const wj_transition *transition_of(const wj_graph *graph, const wj_transition *transitions, size_t n)
{
    static const wj_transition none;
    return transitions ? &transitions[graph->preset->order[n]] : &none;
}

// Hands the MIDI of a node, or of the port, to all that hear it. This comes right after the source, and not
// before each receiver, so that it splits no segment of a device.
static void add_relays(wj_program *program, const wj_graph *graph, const wj_transition *transitions,
                       int source)
{
    const wj_midi_stream *from =
        source == WJ_INPUT_NODE ? &graph->engine->midi_in : &graph->vertices[source].instance->midi_out;
    const uint32_t late_frames = source == WJ_INPUT_NODE ? 0 : graph->vertices[source].feed.latency;
    for (size_t n = 0; from->midi && n < graph->preset->node_count; n++) {
        const wj_vertex *vertex = wj_graph_nth_vertex(graph, n);
        const uint32_t delay = vertex->feed.latency > late_frames ? vertex->feed.latency - late_frames : 0;
        wj_instance *receivers[] = {vertex->instance, transition_of(graph, transitions, n)->parallel};
        for (size_t r = 0; r < 2 && vertex->spec->midi.from == source; r++)
            if (receivers[r] && receivers[r]->midi_in.midi)
                add(program,
                    (wj_step){WJ_STEP_RELAY, &wj_cpu_backend, receivers[r],
                              .relay = {from, &receivers[r]->midi_in, vertex->spec->midi.channel, delay}});
    }
}

// Sinks only have their input gathered here, at the end, so that a sink on the host splits no segment.
static void add_main_steps(wj_program *program, const wj_graph *graph, const wj_transition *transitions)
{
    const size_t count = graph->preset->node_count;
    add_relays(program, graph, transitions, WJ_INPUT_NODE);
    for (size_t n = 0; n < count; n++) {
        const wj_vertex *vertex = wj_graph_nth_vertex(graph, n);
        const wj_transition *transition = transition_of(graph, transitions, n);
        if (vertex->spec->plugin->output != WJ_PORT_SIGNAL)
            continue;
        add_gather(program, graph, &vertex->feed);
        add_blend(program, vertex, &transition->input);
        add_call(program, WJ_STEP_PROCESS, vertex, vertex->instance, &transition->input);
        if (transition->parallel) {
            if (transition->parallel_input.out != transition->input.out)
                add_blend(program, vertex, &transition->parallel_input);
            add_call(program, WJ_STEP_PROCESS, vertex, transition->parallel, &transition->parallel_input);
            add_blend(program, vertex, &transition->output);
        }
        add_relays(program, graph, transitions, (int)graph->preset->order[n]);
    }
    add_gather(program, graph, &graph->output);
    for (size_t n = 0; n < count; n++)
        if (is_sink(wj_graph_nth_vertex(graph, n)))
            add_gather(program, graph, &wj_graph_nth_vertex(graph, n)->feed);
}

static wj_segment add_after_steps(wj_program *program, const wj_graph *graph,
                                  const wj_transition *transitions, bool on_device)
{
    const size_t first = program->step_count;
    for (size_t n = 0; n < graph->preset->node_count; n++) {
        const wj_vertex *vertex = wj_graph_nth_vertex(graph, n);
        const wj_transition *transition = transition_of(graph, transitions, n);
        if (!wj_is_in_signal_lane(vertex->spec->plugin) || vertex->instance->node.on_device != on_device)
            continue;
        if (is_sink(vertex))
            add_call(program, WJ_STEP_PROCESS, vertex, vertex->instance, &transition->input);
        add_call(program, WJ_STEP_AFTER, vertex, vertex->instance, &transition->input);
        if (transition->parallel)
            add_call(program, WJ_STEP_AFTER, vertex, transition->parallel, &transition->parallel_input);
    }
    return (wj_segment){on_device ? graph->engine->backend : &wj_cpu_backend, program->steps + first,
                        program->step_count - first};
}

static void cut_into_segments(wj_program *program)
{
    for (size_t i = 0; i < program->step_count; i++) {
        if (i == 0 || program->steps[i].backend != program->steps[i - 1].backend)
            program->segments[program->segment_count++] =
                (wj_segment){program->steps[i].backend, &program->steps[i]};
        program->segments[program->segment_count - 1].count++;
    }
}

// Has a segment's last step set the done flag itself. Returns false if that kind of step cannot.
static bool attach_done_flag(wj_step *last, wj_done_flag done_flag)
{
    if (last->kind == WJ_STEP_GATHER)
        last->gather.done_flag = done_flag;
    if (last->kind == WJ_STEP_OUTLET)
        last->outlet.done_flag = done_flag;
    return last->kind == WJ_STEP_GATHER || last->kind == WJ_STEP_OUTLET;
}

static wj_status enqueue_steps(const wj_segment *segment, wj_stream *stream, wj_error *error)
{
    for (const wj_step *step = segment->steps, *end = step + segment->count; step < end; step++) {
        wj_instance *instance = step->instance;
        const bool has_outlet =
            step->kind == WJ_STEP_PROCESS && step + 1 < end && step[1].kind == WJ_STEP_OUTLET;
        wj_fused_process *fused = has_outlet ? segment->backend->device->find_fused(instance->half) : NULL;
        WJ_TRY(fused
                   ? wj_instance_report(instance, fused(&instance->node, &step->block, step[1].outlet), error)
                   : wj_step_run(step, stream, error));
        step += fused != NULL;
    }
    return WJ_OK;
}

// Captures a segment's steps, followed by a count of `counter` unless that is NULL.
static wj_status capture(const wj_segment *segment, wj_stream *stream, uint64_t *counter,
                         wj_captured_graph **captured, wj_error *error)
{
    const wj_backend *backend = segment->backend;
    WJ_TRY(backend->device->begin_capture(backend, stream, error));
    wj_status status = enqueue_steps(segment, stream, error);
    if (status == WJ_OK && counter)
        status = backend->device->count_up(stream, counter, error);
    wj_error consequence = {0};
    const wj_status ending =
        backend->device->end_capture(backend, stream, captured, status == WJ_OK ? error : &consequence);
    return status == WJ_OK ? ending : status;
}

static wj_status capture_segments(wj_program *program, const wj_engine *engine, const wj_segment *after,
                                  wj_error *error)
{
    const wj_backend *backend = engine->backend;
    const wj_done_flag done_flag = backend->device->done_flag(backend);
    wj_segment *last = NULL;
    for (wj_segment *segment = program->segments; segment < program->segments + program->segment_count;
         segment++) {
        if (segment->backend != backend)
            continue;
        const bool sets_done_flag = attach_done_flag(&segment->steps[segment->count - 1], done_flag);
        WJ_TRY(capture(segment, engine->loader_stream, sets_done_flag ? NULL : done_flag.done,
                       &segment->captured, error));
        last = segment;
    }
    program->uses_device = last;
    if (last)
        WJ_TRY(capture(after, engine->loader_stream, engine->device_clock, &last->after, error));
    return backend->wait(backend, engine->loader_stream, error);
}

static void warn_if_launched_in_period(const wj_program *program, const wj_device_calls *device)
{
    const wj_segment *first = program->segments;
    while (!first->captured)
        first++;
    const char *obstacle = device->find_launch_obstacle(first->captured);
    if (!obstacle && first->after)
        obstacle = device->find_launch_obstacle(first->after);
    if (obstacle)
        wj_log("warning: this graph is not launched ahead, since a plugin enqueues work that only the host "
               "can launch (%s)",
               obstacle);
}

wj_status wj_program_compile(wj_program *program, const wj_graph *graph, const wj_transition *transitions,
                             wj_store *store, wj_error *error)
{
    const wj_engine *engine = graph->engine;
    const size_t most = STEPS_PER_NODE * graph->preset->node_count + 1;
    program->steps = wj_store_allocate(store, &wj_cpu_backend, 0, most, sizeof *program->steps, error);
    program->segments = wj_store_allocate(store, &wj_cpu_backend, 0, most, sizeof *program->segments, error);
    WJ_TRY(error->status);

    add_main_steps(program, graph, transitions);
    cut_into_segments(program);
    const wj_segment device_after = add_after_steps(program, graph, transitions, true);
    program->host_after = add_after_steps(program, graph, transitions, false);
    if (!engine->backend->is_device)
        return WJ_OK;
    WJ_TRY(capture_segments(program, engine, &device_after, error));
    if (engine->launches_ahead && program->uses_device && !transitions)
        warn_if_launched_in_period(program, engine->backend->device);
    return WJ_OK;
}

void wj_program_free(wj_program *program)
{
    for (size_t i = 0; i < program->segment_count; i++) {
        const wj_segment *segment = &program->segments[i];
        if (segment->captured)
            segment->backend->device->free_captured(segment->backend, segment->captured);
        if (segment->after)
            segment->backend->device->free_captured(segment->backend, segment->after);
    }
    *program = (wj_program){0};
}
