#include "engine/program.h"

#include "engine/graph.h"

enum { STEPS_PER_NODE = 10 };

WJ_REALTIME wj_status wj_step_run(const wj_step *step, wj_stream *stream, wj_error *error)
{
    wj_instance *instance = step->instance;
    switch (step->kind) {
    case WJ_STEP_GATHER:
        return step->backend->gather(stream, &step->gather, error);
    case WJ_STEP_OUTLET:
        return step->backend->outlet(stream, &step->outlet, error);
    case WJ_STEP_BLEND:
        return step->backend->blend(stream, &step->blend, error);
    case WJ_STEP_PROCESS:
        return wj_instance_report(instance, instance->half->process(&instance->node, &step->block), error);
    default:
        return wj_instance_report(instance, instance->half->after(&instance->node, &step->block), error);
    }
}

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

// A plain copy of what the step before has just made is left to that step.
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
    const wj_block block = {.in = blend->out ? blend->out : vertex->feed.samples,
                            .out = instance->output,
                            .coefficients = instance->coefficients,
                            .clock = wj_engine_clock(instance->engine, instance->backend),
                            .frames = instance->node.period,
                            .frames_in_stream = instance->node.period,
                            .latency_frames = vertex->feed.latency};
    if (kind == WJ_STEP_AFTER && !instance->half->after)
        return;
    add(program, (wj_step){kind, instance->backend, instance, .block = block});
    if (kind == WJ_STEP_PROCESS && instance->output) {
        wj_step step = {WJ_STEP_OUTLET, instance->backend, .outlet = instance->outlet};
        step.outlet.in = block.in;
        add(program, step);
    }
}

static bool is_sink(const wj_vertex *vertex)
{
    return vertex->spec->plugin->input == WJ_PORT_SIGNAL && vertex->spec->plugin->output != WJ_PORT_SIGNAL;
}

static const wj_detour *detour_of(const wj_graph *graph, const wj_detour *detours, size_t n)
{
    static const wj_detour none;
    return detours ? &detours[graph->preset->order[n]] : &none;
}

// Sinks only have their input gathered here, at the end, so that a sink on the host splits no segment.
static void add_main_steps(wj_program *program, const wj_graph *graph, const wj_detour *detours)
{
    const size_t count = graph->preset->node_count;
    for (size_t n = 0; n < count; n++) {
        const wj_vertex *vertex = wj_graph_step(graph, n);
        const wj_detour *detour = detour_of(graph, detours, n);
        if (vertex->spec->plugin->output != WJ_PORT_SIGNAL)
            continue;
        add_gather(program, graph, &vertex->feed);
        add_blend(program, vertex, &detour->input);
        add_call(program, WJ_STEP_PROCESS, vertex, vertex->instance, &detour->input);
        if (detour->twin) {
            if (detour->twin_input.out != detour->input.out)
                add_blend(program, vertex, &detour->twin_input);
            add_call(program, WJ_STEP_PROCESS, vertex, detour->twin, &detour->twin_input);
            add_blend(program, vertex, &detour->output);
        }
    }
    add_gather(program, graph, &graph->output);
    for (size_t n = 0; n < count; n++)
        if (is_sink(wj_graph_step(graph, n)))
            add_gather(program, graph, &wj_graph_step(graph, n)->feed);
}

static wj_segment add_after_steps(wj_program *program, const wj_graph *graph, const wj_detour *detours,
                                  bool on_device)
{
    const size_t first = program->step_count;
    for (size_t n = 0; n < graph->preset->node_count; n++) {
        const wj_vertex *vertex = wj_graph_step(graph, n);
        const wj_detour *detour = detour_of(graph, detours, n);
        if (!wj_is_in_signal_lane(vertex->spec->plugin) || vertex->instance->node.on_device != on_device)
            continue;
        if (is_sink(vertex))
            add_call(program, WJ_STEP_PROCESS, vertex, vertex->instance, &detour->input);
        add_call(program, WJ_STEP_AFTER, vertex, vertex->instance, &detour->input);
        if (detour->twin)
            add_call(program, WJ_STEP_AFTER, vertex, detour->twin, &detour->twin_input);
    }
    return (wj_segment){.steps = program->steps + first, .count = program->step_count - first};
}

static void cut_into_segments(wj_program *program)
{
    for (size_t i = 0; i < program->step_count; i++) {
        if (i == 0 || program->steps[i].backend != program->steps[i - 1].backend)
            program->segments[program->segment_count++].steps = &program->steps[i];
        program->segments[program->segment_count - 1].count++;
    }
}

// Has a segment's last step set `device_done` itself. Returns false if that kind of step cannot.
static bool ask_for_notice(const wj_engine *engine, wj_step *last)
{
    const wj_notice notice = {engine->device_done, engine->device_finished};
    if (last->kind == WJ_STEP_GATHER)
        last->gather.notice = notice;
    if (last->kind == WJ_STEP_OUTLET)
        last->outlet.notice = notice;
    return last->kind == WJ_STEP_GATHER || last->kind == WJ_STEP_OUTLET;
}

// Captures a segment's steps, followed by a count of `counter` unless that is NULL.
static wj_status record(const wj_engine *engine, wj_segment *segment, uint64_t *counter, wj_error *error)
{
    const wj_backend *backend = engine->backend;
    wj_stream *stream = engine->loader_stream;
    WJ_TRY(backend->begin_recording(stream, error));
    wj_status status = WJ_OK;
    for (size_t i = 0; i < segment->count && status == WJ_OK; i++)
        status = wj_step_run(&segment->steps[i], stream, error);
    if (status == WJ_OK && counter)
        status = backend->count_up(stream, counter, error);
    wj_error consequence = {0};
    const wj_status ending =
        backend->end_recording(stream, &segment->recording, status == WJ_OK ? error : &consequence);
    return status == WJ_OK ? ending : status;
}

wj_status wj_program_compile(wj_program *program, const wj_graph *graph, const wj_detour *detours,
                             wj_store *store, wj_error *error)
{
    const wj_engine *engine = graph->engine;
    const size_t most = STEPS_PER_NODE * graph->preset->node_count + 1;
    program->steps = wj_store_take(store, &wj_cpu_backend, 0, most, sizeof *program->steps, error);
    program->segments = wj_store_take(store, &wj_cpu_backend, 0, most, sizeof *program->segments, error);
    WJ_TRY(error->status);

    add_main_steps(program, graph, detours);
    cut_into_segments(program);
    program->device_after = add_after_steps(program, graph, detours, true);
    program->host_after = add_after_steps(program, graph, detours, false);

    for (wj_segment *segment = program->segments; segment < program->segments + program->segment_count;
         segment++) {
        if (segment->steps->backend->is_device) {
            const bool tells = ask_for_notice(engine, &segment->steps[segment->count - 1]);
            WJ_TRY(record(engine, segment, tells ? NULL : engine->device_done, error));
            program->last_on_device = segment;
        }
    }
    if (program->last_on_device)
        WJ_TRY(record(engine, &program->device_after, engine->device_clock, error));
    return engine->backend->wait(engine->loader_stream, error);
}

void wj_program_free(wj_program *program, const wj_backend *backend)
{
    for (size_t i = 0; i < program->segment_count; i++)
        if (program->segments[i].recording)
            backend->free_recording(program->segments[i].recording);
    if (program->device_after.recording)
        backend->free_recording(program->device_after.recording);
    *program = (wj_program){0};
}
