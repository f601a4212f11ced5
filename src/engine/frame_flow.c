#include "engine/frame_flow.h"

#include "base/batch.h"
#include "base/clock.h"
#include "base/message.h"
#include "engine/likeness.h"
#include "engine/sink_queue.h"
#include "engine/viewer.h"

#include <string.h>

static bool consumes_from(const wj_vertex *vertex, size_t index)
{
    return vertex->spec->plugin->input == WJ_PORT_FRAMES && vertex->spec->from.taps[0].node == (int)index;
}

// Records when a call into an outside plugin in this process begins, so that a stop can tell if it hangs.
// Each call into a plugin lies between this and `report`.
static wj_node *enter(wj_frame_lane *lane, wj_instance *instance)
{
    lane->outside_from_ns = instance->plugin->flags & WJ_IS_OUTSIDE && !instance->remote ? wj_now_ns() : 0;
    return &instance->node;
}

// Offline, a failure ends the lane. It passes up through every node that emitted toward it, and the first
// report is the one with the cause. Live, the other nodes carry on, and the first failure is kept for the end
// of the run.
static wj_status report(wj_frame_lane *lane, wj_instance *instance, wj_status status)
{
    lane->outside_from_ns = 0;
    if (lane->error.status != WJ_OK)
        return lane->error.status;
    if (lane->graph->format.offline || status == WJ_OK)
        return wj_instance_report(instance, status, &lane->error);
    wj_error failure;
    (void)wj_instance_report(instance, status, &failure);
    if (!instance->remote || !instance->remote->child->fault) // else the control thread tells what follows
        wj_log("warning: %s; it takes no more frames until the next load", failure.message);
    if (lane->node_error.status == WJ_OK)
        (void)wj_fail(&lane->node_error, WJ_FAILED, "%s", failure.message);
    instance->has_failed = true;
    instance->error.status = WJ_OK;
    return WJ_OK;
}

bool wj_frames_stem_from_source(const wj_graph *graph, const wj_vertex *vertex)
{
    while (vertex->spec->plugin->input == WJ_PORT_FRAMES)
        vertex = &graph->vertices[vertex->spec->from.taps[0].node];
    return wj_is_frame_source(vertex->spec->plugin);
}

// Before any call but `consume`, a sink must have worked through its queue.
static wj_status catch_up(wj_frame_lane *lane, wj_instance *instance)
{
    return instance->sink_queue ? report(lane, instance, wj_sink_queue_drain(instance->sink_queue)) : WJ_OK;
}

static wj_status hand_to(wj_frame_lane *lane, wj_instance *consumer, const wj_vertex *source, wj_batch batch)
{
    const wj_backend *origin = wj_output_backend(source->instance);
    batch.axes = batch.axes ? batch.axes : source->instance->out_shape.axes;
    if (consumer->sink_queue)
        return wj_sink_queue_put(consumer->sink_queue, origin, lane->stream, &batch);
    consumer->input_backend = origin;
    if (consumer->backend != origin && !consumer->node.downloads_input)
        batch.data = source->transfer_buffer;
    return consumer->half->consume(enter(lane, consumer), &batch);
}

static wj_status pass_on(wj_frame_lane *lane, size_t index, const wj_batch *batch)
{
    const wj_graph *graph = lane->graph;
    const wj_vertex *source = &graph->vertices[index];
    if (batch->count == 0)
        return WJ_OK;
    if (graph->engine->viewer)
        WJ_TRY(wj_viewer_show(graph->engine->viewer, source->instance, batch,
                              wj_frames_stem_from_source(graph, source), lane->stream, &lane->error));
    if (source->transfer_buffer) {
        const wj_backend *device = graph->engine->backend;
        WJ_TRY((wj_output_backend(source->instance)->is_device ? device->download : device->upload)(
            device, lane->stream, source->transfer_buffer, batch->data,
            wj_batch_bytes(&source->instance->out_shape, batch), &lane->error));
    }
    for (size_t i = 0; i < graph->preset->node_count; i++) {
        wj_instance *consumer = graph->vertices[i].instance;
        if (consumes_from(&graph->vertices[i], index) && !consumer->has_failed)
            WJ_TRY(report(lane, consumer, hand_to(lane, consumer, source, *batch)));
    }
    return WJ_OK;
}

wj_status wj_frame_lane_emit(wj_frame_lane *lane, size_t index, const wj_batch *batch)
{
    lane->outside_from_ns = 0;
    const wj_status status = pass_on(lane, index, batch);
    enter(lane, lane->graph->vertices[index].instance); // it goes back to the plugin that emitted
    return status;
}

// Copies in the coefficients that the control thread has derived. Returns whether they changed.
static bool take_coefficients(wj_instance *instance)
{
    if (!atomic_compare_exchange_strong(&instance->update, &(wj_update){WJ_UPDATE_READY},
                                        WJ_UPDATE_BEING_READ))
        return false;
    const bool differ = memcmp(instance->coefficients, instance->derived, instance->derived_bytes) != 0;
    memcpy(instance->coefficients, instance->derived, instance->derived_bytes);
    instance->update = WJ_NO_UPDATE;
    return differ;
}

void wj_frame_lane_remind(wj_frame_lane *lane, size_t index, double seconds)
{
    lane->graph->vertices[index].instance->reminder_ns =
        wj_now_ns() + (int64_t)(seconds * (double)WJ_NS_PER_S);
}

static wj_status deliver_reminders(wj_frame_lane *lane)
{
    const int64_t now_ns = wj_now_ns();
    for (size_t i = 0; i < lane->graph->preset->node_count; i++) {
        wj_instance *instance = lane->graph->vertices[i].instance;
        if (!instance->reminder_ns || instance->reminder_ns > now_ns)
            continue;
        instance->reminder_ns = 0;
        WJ_TRY(catch_up(lane, instance));
        if (instance->half->refresh && !instance->has_failed)
            WJ_TRY(report(lane, instance, instance->half->refresh(enter(lane, instance))));
    }
    return WJ_OK;
}

// Delivers new coefficients and messages. It starts at the last node, so that what a node emits in response
// finds the new values downstream.
static wj_status deliver_updates(wj_frame_lane *lane, bool *worked)
{
    for (size_t n = lane->graph->preset->node_count; n-- > 0;) {
        wj_instance *instance = wj_graph_nth_vertex(lane->graph, n)->instance;
        const wj_half *half = instance->half;
        if (take_coefficients(instance) && half->refresh && !instance->has_failed) {
            WJ_TRY(report(lane, instance, half->refresh(enter(lane, instance))));
            *worked = true;
        }
        wj_node_message message;
        for (size_t i = 0; i < WJ_MAX_WAITING_MESSAGES && wj_node_message_pop(&instance->inbox, &message);
             i++) {
            WJ_TRY(catch_up(lane, instance));
            if (!instance->has_failed)
                WJ_TRY(report(lane, instance,
                              half->receive(enter(lane, instance), message.row, message.numbers)));
            *worked = true;
        }
    }
    return WJ_OK;
}

// Whether the node goes on in the next graph.
static bool is_kept_by_successor(const wj_frame_lane *lane, wj_lane_order order, size_t index)
{
    const wj_instance *instance = lane->graph->vertices[index].instance;
    const wj_vertex *counterpart =
        order == WJ_LANE_FINISH ? wj_graph_find(lane->successor, instance->name) : NULL;
    return counterpart && counterpart->instance == instance;
}

void wj_flow_publish_live(wj_frame_lane *lane, wj_instance *instance)
{
    wj_error loss;
    if (wj_instance_report(instance, instance->half->publish(&instance->node), &loss) == WJ_OK)
        return;
    wj_log("warning: %s", loss.message);
    instance->error.status = WJ_OK;
    lane->has_lost_data = true;
}

wj_status wj_flow_end_node(wj_frame_lane *lane, wj_instance *instance)
{
    WJ_TRY(catch_up(lane, instance));
    const bool had_failed = atomic_exchange(&instance->has_failed, false);
    if (instance->half->flush)
        WJ_TRY(report(lane, instance, instance->half->flush(enter(lane, instance))));
    if (instance->half->publish && !lane->graph->format.offline && !instance->has_failed)
        wj_flow_publish_live(lane, instance);
    if (had_failed)
        instance->has_failed = true;
    return WJ_OK;
}

wj_status wj_flow_end_branch(wj_frame_lane *lane, wj_lane_order order, size_t index)
{
    const wj_graph *graph = lane->graph;
    if (!is_kept_by_successor(lane, order, index))
        WJ_TRY(wj_flow_end_node(lane, graph->vertices[index].instance));
    for (size_t i = 0; i < graph->preset->node_count; i++)
        if (consumes_from(&graph->vertices[i], index))
            WJ_TRY(wj_flow_end_branch(lane, order, i));
    return WJ_OK;
}

static wj_status pull_source(wj_frame_lane *lane, size_t index, bool *worked)
{
    wj_instance *instance = lane->graph->vertices[index].instance;
    const wj_status status = instance->half->produce(enter(lane, instance));
    WJ_TRY(report(lane, instance, status == WJ_END || status == WJ_NOT_YET ? WJ_OK : status));
    *worked |= status != WJ_NOT_YET;
    if (status != WJ_END && !instance->has_failed)
        return WJ_OK;
    instance->has_ended = true;
    WJ_TRY(wj_flow_end_branch(lane, WJ_LANE_RUN, index));
    lane->open_sources--;
    return WJ_OK;
}

// Waiting keeps the device's queue short, and shows its faults soon. A render stays some rounds ahead, so
// that the device has work while the next batches are uploaded.
static wj_status keep_pace(wj_frame_lane *lane)
{
    const wj_backend *backend = lane->graph->engine->backend;
    if (!backend->is_device || !lane->graph->format.offline)
        return backend->wait(backend, lane->stream, &lane->error);
    uint64_t *mark = &lane->marks[lane->rounds % WJ_ROUNDS_AHEAD];
    if (lane->rounds++ >= WJ_ROUNDS_AHEAD)
        WJ_TRY(backend->device->await_mark(backend, *mark, &lane->error));
    return backend->device->mark(backend, lane->stream, mark, &lane->error);
}

wj_status wj_flow_run_round(wj_frame_lane *lane, wj_lane_order order, bool *worked)
{
    const wj_graph *graph = lane->graph;
    WJ_TRY(deliver_updates(lane, worked));
    WJ_TRY(deliver_reminders(lane));
    for (size_t i = 0; i < graph->preset->node_count; i++) {
        wj_instance *instance = graph->vertices[i].instance;
        if (wj_makes_frames_from_signal(instance->plugin) && !is_kept_by_successor(lane, order, i)) {
            const wj_batch batch = wj_frame_ring_peek(&instance->ring, instance->out_shape.max_batch);
            WJ_TRY(pass_on(lane, i, &batch));
            wj_frame_ring_pop(&instance->ring, batch.count);
            *worked |= batch.count > 0;
        } else if (order == WJ_LANE_RUN && wj_is_frame_source(instance->plugin) && !instance->has_ended) {
            WJ_TRY(pull_source(lane, i, worked));
        }
    }
    return *worked ? keep_pace(lane) : WJ_OK;
}
