#include "engine/frame_lane.h"

#include "base/clock.h"
#include "base/message.h"
#include "base/pool.h"
#include "engine/frame_flow.h"
#include "engine/sink_queue.h"

#include <string.h>

static const double call_at_stop_s = 5;

// Sleeps until there are frames or a reminder is due. A signal may end the wait early, which costs only an
// idle round.
static void wait_for_work(const wj_frame_lane *lane)
{
    int64_t until_ns = wj_now_ns() + 3600 * WJ_NS_PER_S;
    for (size_t i = 0; i < lane->graph->preset->node_count; i++) {
        const int64_t reminder_ns = lane->graph->vertices[i].instance->reminder_ns;
        if (reminder_ns && reminder_ns < until_ns)
            until_ns = reminder_ns;
    }
    sem_clockwait(&lane->graph->engine->frames_waiting, CLOCK_MONOTONIC,
                  &(struct timespec){until_ns / WJ_NS_PER_S, until_ns % WJ_NS_PER_S});
}

static void wait_on(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0) { // a signal has interrupted it
    }
}

static wj_role choose_role(const wj_graph *graph)
{
    wj_error *refusal = &graph->engine->reserve_error;
    if (graph->format.offline || !graph->plan.program.uses_device)
        return WJ_ROLE_FRAMES;
    if (refusal->status != WJ_OK)
        wj_log("the frames may hold up the sound, as no part of the GPU is reserved for it: %s",
               refusal->message);
    refusal->status = WJ_OK;
    return WJ_ROLE_FRAMES_BESIDE_SOUND;
}

// The pool's threads fill the pinned buffers that frames cross the bus in.
static wj_status prepare_pool(wj_frame_lane *lane)
{
    wj_cpu cpu;
    WJ_TRY(wj_cpu_find(&cpu, &lane->error));
    return wj_pool_prepare(WJ_QUEUE_FRAMES, wj_most_frame_threads(cpu, lane->graph->format.offline),
                           &lane->error);
}

static wj_status run(wj_frame_lane *lane)
{
    const wj_graph *graph = lane->graph;
    wj_engine *engine = graph->engine;
    WJ_TRY(wj_engine_attach(engine, choose_role(lane->graph), &lane->stream, &lane->error));
    if (engine->backend->is_device)
        WJ_TRY(prepare_pool(lane));
    for (size_t i = 0; i < graph->preset->node_count; i++) {
        wj_instance *instance = graph->vertices[i].instance;
        if (instance->node.on_device && !wj_is_in_signal_lane(instance->plugin))
            instance->node.stream = lane->stream;
    }

    for (;;) {
        while (sem_trywait(&engine->frames_waiting) == 0) {
        }
        const wj_lane_order order = lane->order;
        if (order == WJ_LANE_ABANDON)
            return WJ_OK;
        bool worked = false;
        engine->frame_round_from_ns = wj_now_ns();
        WJ_TRY(wj_flow_run_round(lane, order, &worked));
        if (!worked && order == WJ_LANE_FINISH)
            break;
        if (!worked && order == WJ_LANE_PAUSE) {
            sem_post(&lane->paused);
            wait_on(&lane->resumed);
        } else if (!worked) {
            engine->frame_round_from_ns = 0;
            wait_for_work(lane);
        }
    }

    for (size_t i = 0; i < graph->preset->node_count; i++) {
        const wj_plugin *plugin = graph->vertices[i].spec->plugin;
        if (plugin->output == WJ_PORT_FRAMES && plugin->input != WJ_PORT_FRAMES &&
            !graph->vertices[i].instance->has_ended)
            WJ_TRY(wj_flow_end_branch(lane, WJ_LANE_FINISH, i));
    }
    return engine->backend->wait(engine->backend, lane->stream, &lane->error);
}

// After a device fault, finishes the files of the writers that run on the host, which do not need the device.
static void salvage(wj_frame_lane *lane)
{
    const wj_error cause = lane->error;
    lane->error.status = WJ_OK;
    for (size_t i = 0; i < lane->graph->preset->node_count; i++) {
        wj_instance *instance = lane->graph->vertices[i].instance;
        if (instance->plugin->input == WJ_PORT_FRAMES && instance->plugin->output == WJ_PORT_NONE &&
            !instance->node.on_device)
            (void)wj_flow_end_node(lane, instance);
    }
    lane->error = cause;
}

static void *run_thread(void *argument)
{
    wj_frame_lane *lane = argument;
    const wj_status status = run(lane);
    lane->graph->engine->frame_round_from_ns = 0;
    for (size_t i = 0; i < lane->graph->preset->node_count; i++)
        if (lane->graph->vertices[i].instance->sink_queue)
            wj_sink_queue_stop(lane->graph->vertices[i].instance->sink_queue);
    if (status == WJ_OK)
        return NULL;
    lane->graph->engine->frame_lane_is_gone = true;
    if (!lane->graph->format.offline)
        salvage(lane);
    lane->failed = true;
    sem_post(&lane->paused);
    return NULL;
}

wj_status wj_frame_lane_start(wj_frame_lane *lane, wj_graph *graph, wj_error *error)
{
    lane->graph = graph;
    bool has_frames = false;
    for (size_t i = 0; i < graph->preset->node_count; i++) {
        wj_instance *instance = graph->vertices[i].instance;
        instance->lane = lane;
        instance->index = i;
        has_frames |= instance->plugin->output == WJ_PORT_FRAMES;
        lane->open_sources += wj_is_frame_source(instance->plugin) && !instance->has_ended;
        instance->has_failed = false;
    }
    if (!has_frames)
        return WJ_OK;
    graph->engine->frame_lane_is_gone = false;
    sem_init(&lane->paused, 0, 0);
    sem_init(&lane->resumed, 0, 0);
    const int code = pthread_create(&lane->thread, NULL, run_thread, lane);
    lane->is_running = code == 0;
    return code ? wj_fail(error, WJ_FAILED, "cannot start the frame thread: %s", strerror(code)) : WJ_OK;
}

void wj_frame_lane_pause(wj_frame_lane *lane)
{
    if (!lane->is_running || lane->failed)
        return;
    lane->order = WJ_LANE_PAUSE;
    sem_post(&lane->graph->engine->frames_waiting);
    wait_on(&lane->paused);
}

void wj_frame_lane_resume(wj_frame_lane *lane)
{
    if (atomic_exchange(&lane->order, WJ_LANE_RUN) == WJ_LANE_PAUSE)
        sem_post(&lane->resumed);
}

// Joins the thread. At the end of a live run, it gives up on an outside plugin that does not return. Built-in
// plugins get no limit, since they always return, and a large image may take long to write.
static bool await_thread(const wj_frame_lane *lane)
{
    const wj_engine *engine = lane->graph->engine;
    for (int64_t since_ns = wj_now_ns(); pthread_tryjoin_np(lane->thread, NULL) != 0; wj_sleep_us(500)) {
        const int64_t call_ns = lane->outside_from_ns;
        if (!engine->run_is_ending || !call_ns || call_ns > since_ns)
            since_ns = wj_now_ns();
        if (wj_seconds_since(since_ns) > call_at_stop_s)
            return false;
    }
    return true;
}

wj_status wj_frame_lane_stop(wj_frame_lane *lane, wj_lane_order order, wj_error *error)
{
    if (!lane->is_running)
        return WJ_OK;
    lane->order = order;
    sem_post(&lane->graph->engine->frames_waiting);
    if (!await_thread(lane)) {
        lane->graph->engine->has_stuck_thread = true;
        return wj_fail(error, WJ_FAILED, WJ_LANE_IS_STUCK);
    }
    lane->is_running = false;
    const wj_error *result = lane->failed ? &lane->error : &lane->node_error;
    return result->status == WJ_OK ? WJ_OK : (*error = *result).status;
}

wj_status wj_frame_lane_publish(const wj_frame_lane *lane, wj_error *error)
{
    for (size_t i = 0; i < lane->graph->preset->node_count; i++) {
        wj_instance *instance = lane->graph->vertices[i].instance;
        if (instance->half->publish)
            WJ_TRY(wj_instance_report(instance, instance->half->publish(&instance->node), error));
    }
    return WJ_OK;
}

void wj_frame_lane_publish_signals(wj_frame_lane *lane, const wj_graph *graph, bool run_ends)
{
    for (size_t i = 0; i < graph->preset->node_count; i++) {
        wj_instance *instance = graph->vertices[i].instance;
        if (instance->plugin->output == WJ_PORT_SIGNAL && instance->half->publish &&
            (run_ends || instance->references == 1))
            wj_flow_publish_live(lane, instance);
    }
}
