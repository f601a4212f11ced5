#include "engine/program.h"

#include "engine/graph.h"

enum { STEPS_PER_NODE = 3 };

WJ_REALTIME wj_status wj_step_run(const wj_step *step, wj_stream *stream, wj_error *error)
{
    if (step->kind == WJ_STEP_GATHER)
        return step->backend->gather(stream, step->gather, error);
    wj_instance *instance = step->instance;
    const wj_half *half = instance->half;
    const wj_status status =
        (step->kind == WJ_STEP_PROCESS ? half->process : half->after)(&instance->node, &step->block);
    return wj_instance_report(instance, status, error);
}

static void add_gather(wj_program *program, const wj_feed *feed)
{
    if (feed->gatherer)
        program->steps[program->step_count++] =
            (wj_step){.kind = WJ_STEP_GATHER, .backend = feed->gatherer, .gather = &feed->gather};
}

static void add_call(wj_program *program, const wj_vertex *vertex, wj_step_kind kind)
{
    wj_instance *instance = vertex->instance;
    program->steps[program->step_count++] =
        (wj_step){.kind = kind,
                  .backend = instance->backend,
                  .instance = instance,
                  .block = {vertex->feed.samples, instance->output, instance->coefficients,
                            wj_engine_clock(instance->engine, instance->backend), instance->node.period},
                  .latency = vertex->feed.latency};
}

static bool is_sink(const wj_vertex *vertex)
{
    return vertex->spec->plugin->input == WJ_PORT_SIGNAL && vertex->spec->plugin->output != WJ_PORT_SIGNAL;
}

// Sinks only have their input gathered here, at the end, so that a sink on the host splits no segment.
static void add_main_steps(wj_program *program, const wj_graph *graph)
{
    const size_t count = graph->preset->node_count;
    for (size_t n = 0; n < count; n++) {
        const wj_vertex *vertex = wj_graph_step(graph, n);
        if (vertex->spec->plugin->output == WJ_PORT_SIGNAL) {
            add_gather(program, &vertex->feed);
            add_call(program, vertex, WJ_STEP_PROCESS);
        }
    }
    add_gather(program, &graph->output);
    for (size_t n = 0; n < count; n++)
        if (is_sink(wj_graph_step(graph, n)))
            add_gather(program, &wj_graph_step(graph, n)->feed);
}

static wj_segment add_after_steps(wj_program *program, const wj_graph *graph, bool on_device)
{
    const size_t first = program->step_count;
    for (size_t n = 0; n < graph->preset->node_count; n++) {
        const wj_vertex *vertex = wj_graph_step(graph, n);
        if (!wj_is_in_signal_lane(vertex->spec->plugin) || vertex->instance->node.on_device != on_device)
            continue;
        if (is_sink(vertex))
            add_call(program, vertex, WJ_STEP_PROCESS);
        if (vertex->instance->half->after)
            add_call(program, vertex, WJ_STEP_AFTER);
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

// Captures a segment's steps, followed by a count of `counter`.
static wj_status record(const wj_engine *engine, wj_segment *segment, uint64_t *counter, wj_error *error)
{
    const wj_backend *backend = engine->backend;
    wj_stream *stream = engine->loader_stream;
    WJ_TRY(backend->begin_recording(stream, error));
    wj_status status = WJ_OK;
    for (size_t i = 0; i < segment->count && status == WJ_OK; i++)
        status = wj_step_run(&segment->steps[i], stream, error);
    if (status == WJ_OK)
        status = backend->count_up(stream, counter, error);
    wj_error consequence = {0};
    const wj_status ending =
        backend->end_recording(stream, &segment->recording, status == WJ_OK ? error : &consequence);
    return status == WJ_OK ? ending : status;
}

wj_status wj_program_compile(wj_program *program, wj_graph *graph, wj_error *error)
{
    const wj_engine *engine = graph->engine;
    const size_t most = STEPS_PER_NODE * graph->preset->node_count + 1;
    program->steps = wj_store_take(&graph->store, &wj_cpu_backend, 0, most, sizeof *program->steps, error);
    program->segments =
        wj_store_take(&graph->store, &wj_cpu_backend, 0, most, sizeof *program->segments, error);
    WJ_TRY(error->status);

    add_main_steps(program, graph);
    cut_into_segments(program);
    program->device_after = add_after_steps(program, graph, true);
    program->host_after = add_after_steps(program, graph, false);

    for (wj_segment *segment = program->segments; segment < program->segments + program->segment_count;
         segment++) {
        if (segment->steps->backend->is_device) {
            WJ_TRY(record(engine, segment, engine->device_done, error));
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
