#include "engine/post.h"

#include "base/clock.h"
#include "engine/derive.h"
#include "engine/likeness.h"
#include "engine/volume.h"

#include <string.h>

enum { WORD_BYTES = 4 }; // `derived_bytes` is a whole number of them

// Widens the range that the node may lack by what `derive` has just changed. The range is emptied only when
// the process thread has caught up, so each command covers all those before it.
static void widen_unsent_range(wj_instance *instance)
{
    wj_delivery *delivery = &instance->delivery;
    const char *derived = instance->derived;
    size_t first = 0, end = instance->derived_bytes;
    if (delivery->taken_serial == delivery->sent_serial)
        delivery->first = delivery->end = 0;
    while (first < end && memcmp(derived + first, delivery->sent + first, WORD_BYTES) == 0)
        first += WORD_BYTES;
    while (first < end &&
           memcmp(derived + end - WORD_BYTES, delivery->sent + end - WORD_BYTES, WORD_BYTES) == 0)
        end -= WORD_BYTES;
    if (first == end)
        return;
    memcpy(delivery->sent + first, derived + first, end - first);
    delivery->first = delivery->end > 0 && delivery->first < first ? delivery->first : first;
    delivery->end = delivery->end > end ? delivery->end : end;
}

// Queues coefficients derived from the current values. Like the others that add, it returns false if the
// queue is full.
static bool add_coefficients(wj_command_queue *queue, const wj_vertex *vertex, int64_t due_ns)
{
    wj_instance *instance = vertex->instance;
    wj_delivery *delivery = &instance->delivery;
    if (!wj_derive_in_time(instance, vertex->spec))
        return true;
    widen_unsent_range(instance);
    if (delivery->end == 0)
        return true;
    const wj_command command = {WJ_COMMAND_COEFFICIENTS,
                                due_ns,
                                instance,
                                vertex->is_primed,
                                ++delivery->sent_serial,
                                delivery->first,
                                delivery->end - delivery->first};
    return wj_command_queue_add(queue, &command, delivery->sent + delivery->first);
}

// One try at filling the signal lane's queue.
typedef struct attempt {
    wj_graph *graph;
    bool only_primed;  // the other nodes' changes stay unsent
    int64_t until_ns;  // and so do those that are due after this
    int64_t latest_ns; // the time of the last change that was tried
} attempt;

static bool is_included(const attempt *self, const wj_vertex *vertex)
{
    return wj_is_in_signal_lane(vertex->spec->plugin) && (!self->only_primed || vertex->is_primed);
}

// Coefficients for later times are derived again too, since they must now include the change before them.
static bool add_stale_coefficients(attempt *self, wj_vertex *vertex)
{
    wj_graph *graph = self->graph;
    wj_timeline *timeline = &vertex->timeline;
    bool has_room = true;
    for (int64_t due_ns = timeline->stale_from_ns; timeline->is_stale && has_room && due_ns <= self->until_ns;
         due_ns = timeline->undone->due_ns) {
        self->latest_ns = due_ns;
        wj_timeline_seek(timeline, vertex->spec, wj_later_of(due_ns, graph->now_ns));
        has_room = add_coefficients(&graph->plan.commands, vertex, wj_later_of(due_ns, graph->passed_ns));
        if (!timeline->undone)
            break;
    }
    wj_timeline_seek(timeline, vertex->spec, WJ_END_OF_TIME);
    return has_room;
}

static bool add_resets(attempt *self, const wj_vertex *vertex)
{
    wj_graph *graph = self->graph;
    const wj_command missed = {WJ_COMMAND_MISSED_RESET, WJ_AT_ONCE, vertex->instance,
                               .serial = vertex->timeline.inherited_resets};
    if (missed.serial > 0 && !wj_command_queue_add(&graph->plan.commands, &missed, NULL))
        return false;
    for (const wj_edit *edit = vertex->timeline.first; edit; edit = edit->later) {
        if (edit->value || edit->due_ns > self->until_ns)
            continue;
        const wj_command reset = {WJ_COMMAND_RESET, wj_later_of(edit->due_ns, graph->passed_ns),
                                  vertex->instance, .serial = vertex->instance->delivery.resets_asked};
        self->latest_ns = edit->due_ns;
        if (!wj_command_queue_add(&graph->plan.commands, &reset, NULL))
            return false;
    }
    return true;
}

// Queues all or nothing.
static bool try_to_send(attempt *self)
{
    wj_graph *graph = self->graph;
    for (wj_vertex *vertex = graph->vertices; vertex < graph->vertices + graph->preset->node_count;
         vertex++) {
        if (is_included(self, vertex) &&
            !(add_stale_coefficients(self, vertex) && add_resets(self, vertex))) {
            wj_command_queue_roll_back(&graph->plan.commands);
            return false;
        }
    }
    wj_command_queue_commit(&graph->plan.commands);
    return true;
}

// New coefficients include every change whose time has passed. A late callback or device may still work on a
// period that began before such a change, so `passed_ns` keeps them out of it.
static void advance_time(wj_graph *graph)
{
    graph->now_ns = wj_now_ns();
    for (size_t i = 0; i < graph->preset->node_count; i++) {
        wj_timeline *timeline = &graph->vertices[i].timeline;
        for (const wj_edit *edit = timeline->first; edit; edit = edit->later)
            if (edit->due_ns <= graph->now_ns)
                graph->passed_ns = wj_later_of(graph->passed_ns, edit->due_ns);
        wj_timeline_prune(timeline, graph->now_ns);
    }
}

// If all does not fit in the queue, the later changes wait. Otherwise a steady stream of timed changes to a
// large node would never fit, and would hold up every value for as long as it lasted.
static bool post_to_signal_lane(wj_graph *graph, bool only_primed)
{
    attempt self = {graph, only_primed, WJ_END_OF_TIME};
    wj_vertex *end = graph->vertices + graph->preset->node_count;
    int64_t first_ns = WJ_END_OF_TIME;
    for (const wj_vertex *vertex = graph->vertices; vertex < end; vertex++)
        if (is_included(&self, vertex))
            first_ns = wj_earlier_of(first_ns, wj_timeline_first_unsent_ns(&vertex->timeline));
    first_ns = wj_later_of(first_ns, graph->now_ns);
    while (!try_to_send(&self)) {
        if (self.until_ns == first_ns)
            return false;
        self.until_ns = first_ns + (wj_later_of(self.latest_ns, first_ns) - first_ns) / 2;
    }
    for (wj_vertex *vertex = graph->vertices; vertex < end; vertex++)
        if (is_included(&self, vertex))
            wj_timeline_mark_sent(&vertex->timeline, self.until_ns);
    return self.until_ns == WJ_END_OF_TIME;
}

// The frame lane has no periods, so a change waits here for its time. Returns whether nothing is left.
static bool post_to_frame_node(wj_engine *engine, wj_vertex *vertex, int64_t now_ns)
{
    wj_instance *instance = vertex->instance;
    wj_timeline *timeline = &vertex->timeline;
    if (!timeline->is_stale || timeline->stale_from_ns > now_ns)
        return !timeline->is_stale;
    wj_update was = WJ_UPDATE_READY;
    if (!atomic_compare_exchange_strong(&instance->update, &was, WJ_NO_UPDATE) && was == WJ_UPDATE_BEING_READ)
        return false;
    wj_timeline_seek(timeline, vertex->spec, now_ns);
    if (wj_derive_in_time(instance, vertex->spec))
        instance->update = WJ_UPDATE_READY;
    sem_post(&engine->frames_waiting);
    wj_timeline_seek(timeline, vertex->spec, WJ_END_OF_TIME);
    wj_timeline_mark_sent(timeline, now_ns);
    return !timeline->is_stale;
}

// `successor` is the graph that takes over from this one, or NULL.
static bool post(wj_graph *graph, const wj_graph *successor)
{
    advance_time(graph);
    wj_graph_follow_volumes(graph, successor);
    bool has_sent_all = !graph->is_held && post_to_signal_lane(graph, false);
    for (wj_vertex *vertex = graph->vertices; vertex < graph->vertices + graph->preset->node_count; vertex++)
        if (!wj_is_in_signal_lane(vertex->spec->plugin))
            has_sent_all &= post_to_frame_node(graph->engine, vertex, graph->now_ns);
    return has_sent_all;
}

bool wj_graph_post(wj_graph *graph)
{
    const bool has_sent_all = !graph->outgoing || post(graph->outgoing, graph);
    return post(graph, NULL) && has_sent_all;
}

// In a render, all commands are for the next period. So a full queue is emptied, and one command for each
// node replaces them.
void wj_graph_post_offline(wj_graph *graph)
{
    if (post(graph, NULL))
        return;
    wj_command_pass pass = wj_command_pass_start(&graph->plan.commands, WJ_AT_ONCE);
    for (wj_command *command = NULL; (command = wj_command_pass_next(&pass)); command->is_taken = true)
        command->instance->delivery.is_reset_due |= command->kind == WJ_COMMAND_RESET;
    wj_command_queue_release(&graph->plan.commands);
    for (wj_vertex *vertex = graph->vertices; vertex < graph->vertices + graph->preset->node_count; vertex++)
        if (wj_is_in_signal_lane(vertex->spec->plugin))
            wj_timeline_mark_stale(&vertex->timeline, WJ_AT_ONCE);
    post(graph, NULL);
}

static bool gives_signal(const wj_vertex *vertex)
{
    return vertex->spec->plugin->output == WJ_PORT_SIGNAL;
}

// A kept node takes its values from one graph at a time. A reset that the old one may never deliver is sent
// again, for that case alone.
static void adopt_node(wj_graph *old, wj_vertex *vertex)
{
    wj_timeline_clear(&old->vertices[wj_graph_find(old, vertex->spec->name) - old->vertices].timeline);
    if (wj_reset_is_on_its_way(vertex->instance))
        vertex->timeline.inherited_resets = vertex->instance->delivery.resets_asked;
}

void wj_graph_post_all(wj_graph *graph)
{
    if (graph->outgoing)
        post(graph->outgoing, graph);
    for (wj_vertex *vertex = graph->vertices; vertex < graph->vertices + graph->preset->node_count;
         vertex++) {
        wj_timeline_mark_stale(&vertex->timeline, WJ_AT_ONCE);
        if (graph->outgoing && vertex->is_kept && (!graph->is_held || !gives_signal(vertex)))
            adopt_node(graph->outgoing, vertex);
    }
    post(graph, NULL);
    if (graph->is_held)
        post_to_signal_lane(graph, true);
}

void wj_graph_end_hold(wj_graph *graph)
{
    for (wj_vertex *vertex = graph->vertices; vertex < graph->vertices + graph->preset->node_count; vertex++)
        if (vertex->is_kept && gives_signal(vertex))
            adopt_node(graph->outgoing, vertex);
    graph->outgoing = NULL;
    graph->is_held = false;
    post(graph, NULL);
}
