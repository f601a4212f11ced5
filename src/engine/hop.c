#include "engine/hop.h"

#include "base/clock.h"
#include "base/machine.h"
#include "engine/timeline.h"

#include <sched.h>
#include <string.h>

// When a child that does not answer is taken to hang. Without a deadline, a plugin may be waiting for a disk.
static const double hung_after_s = 1, hung_without_deadline_s = 10;
// Shares of a period: the least that a child is given, and what is kept in hand for the rest of the graph.
// A late device makes every output late, so it is left more.
static const double least_wait = 0.25, cpu_margin = 0.05, device_margin = 0.15;
static const int64_t slice_ns = 20 * WJ_NS_PER_MS, spin_ns = 100000;

bool wj_hop_can_take(const wj_step *last, const wj_step *step)
{
    if (last->kind != WJ_STEP_HOP || step->kind != WJ_STEP_HOP || !step->instance->output ||
        last->instance->remote->child != step->instance->remote->child ||
        last->place_in_hop + 1 == WJ_MAX_HOP_NODES)
        return false;
    return (uintptr_t)step->block.in - (uintptr_t)last->instance->output <
           last->instance->remote->size.out_samples * sizeof(float);
}

WJ_REALTIME static int64_t period_ns(const wj_node *node)
{
    return (int64_t)(node->period / node->rate_hz * WJ_NS_PER_S);
}

// Returns whether the answer to the last hop has come by that time. Waking this thread from another core
// would double the cost of a short hop, so it spins first, unless the child has been running on this core.
WJ_REALTIME static bool take_answer(wj_child *child, int64_t until_ns)
{
    wj_child_notes *notes = child->notes;
    const struct timespec until = {until_ns / WJ_NS_PER_S, until_ns % WJ_NS_PER_S};
    const int64_t sleep_from_ns = notes->cpu == sched_getcpu() ? 0 : child->posted_ns + spin_ns;
    for (;;) {
        const int64_t now_ns = wj_now_ns();
        const uint32_t answered = notes->answered;
        child->is_busy = answered != (uint32_t)child->hops;
        if (!child->is_busy || now_ns >= until_ns)
            return !child->is_busy;
        if (now_ns < sleep_from_ns)
            wj_relax();
        else
            wj_futex_wait(&notes->answered, answered, &until);
    }
}

// The time is counted and not read from the clock, so that a child is not blamed for a suspended machine.
WJ_REALTIME static void count_wait(wj_child *child, int64_t waited_ns, double most_s)
{
    child->waited_s += (double)waited_ns / WJ_NS_PER_S;
    if (child->waited_s > most_s)
        wj_child_fail(child, WJ_CHILD_HUNG_PLAYING, child->notes->playing, child->posted_ns);
}

WJ_REALTIME static bool await_without_deadline(wj_child *child, bool is_offline)
{
    while (!take_answer(child, wj_now_ns() + slice_ns) && !wj_child_has_failed(child)) {
        count_wait(child, slice_ns, is_offline ? INFINITY : hung_without_deadline_s);
        if (wj_children_are_hurried && child->waited_s > WJ_HURRIED_S)
            wj_child_fail(child, WJ_CHILD_INTERRUPTED, child->notes->playing, child->posted_ns);
    }
    return !child->is_busy;
}

// The wait leaves the rest of the graph the time that it has lately needed, so that no other path is late.
// Only a child that has shown itself to be slow gets the overtime, so a crash leaves JACK its reserve.
WJ_REALTIME static bool await_in_period(const wj_instance *first)
{
    wj_remote *remote = first->remote;
    const wj_engine *engine = first->engine;
    const double period = (double)period_ns(&first->node);
    const int64_t last_rest_ns =
        engine->delivered_ns > remote->returned_ns ? engine->delivered_ns - remote->returned_ns : 0;
    const int64_t rest_ns = last_rest_ns < remote->rest_ns ? last_rest_ns : remote->rest_ns;
    const int64_t end_ns = engine->deadline_ns + (remote->child->is_slow ? engine->overtime_ns : 0);
    const double margin = engine->backend->is_device ? device_margin : cpu_margin;
    const int64_t until_ns = wj_later_of(end_ns - rest_ns - (int64_t)(margin * period),
                                         remote->child->posted_ns + (int64_t)(least_wait * period));
    const bool has_answer = take_answer(remote->child, until_ns);
    remote->child->notes->is_late = !has_answer;
    remote->rest_ns = last_rest_ns;
    remote->returned_ns = wj_now_ns();
    return has_answer;
}

// A child that missed its period is not waited for again until it has caught up. What it made is dropped.
WJ_REALTIME static bool is_ready(const wj_instance *first, bool may_wait)
{
    wj_child *child = first->remote->child;
    if (child->fault || !child->is_busy)
        return !child->fault;
    if (may_wait)
        return await_without_deadline(child, false);
    if (take_answer(child, 0))
        child->is_slow |= child->waited_s == 0;
    else
        count_wait(child, period_ns(&first->node), hung_after_s);
    return !child->is_busy;
}

WJ_REALTIME static void copy_midi(wj_midi *to, const wj_midi *from)
{
    const uint32_t count = *(const volatile uint32_t *)&from->count; // read once, since a child may change it
    to->count = count <= WJ_MAX_MIDI_EVENTS ? count : 0;
    memcpy(to->events, from->events, (count <= WJ_MAX_MIDI_EVENTS ? count : 0) * sizeof *to->events);
}

WJ_REALTIME void wj_share_midi(wj_shared_midi *to, const wj_midi_stream *from)
{
    to->held = from->held;
    copy_midi(&to->midi, from->midi);
}

WJ_REALTIME static void take_midi(wj_midi_stream *to, const wj_shared_midi *from, uint32_t period)
{
    to->held = from->held;
    copy_midi(to->midi, &from->midi);
    wj_midi_stream_tidy(to, period);
}

WJ_REALTIME static wj_hop_call prepare_call(const wj_step *step)
{
    wj_instance *instance = step->instance;
    wj_remote *remote = instance->remote;
    const uint64_t serial = instance->delivery.taken_serial;
    wj_hop_call call = {.handle = remote->handle,
                        .frames_missed = remote->frames_missed,
                        .latency_frames = step->block.latency_frames,
                        .is_reset = !*remote->remembers,
                        .ends_notes = instance->ends_notes,
                        .has_new_coefficients = serial != remote->sent_coefficients};
    if (step->place_in_hop > 0)
        call.first_channel = (uint32_t)((step->block.in - step[-1].instance->output) / instance->node.period);
    else if (step->block.in)
        memcpy(remote->region.in, step->block.in, remote->size.in_samples * sizeof(float));
    if (instance->midi_in.midi)
        wj_share_midi(&((wj_node_news *)remote->region.head)->midi_in, &instance->midi_in);
    wj_midi_recall_deliver(&instance->midi_recall, instance->engine->host_clock);
    if (call.has_new_coefficients)
        memcpy(remote->region.coefficients, instance->coefficients, remote->size.coefficient_bytes);
    remote->sent_coefficients = serial;
    remote->frames_missed = 0;
    *remote->remembers = true;
    instance->ends_notes = false;
    return call;
}

WJ_REALTIME static void post(const wj_step *first, size_t count, const wj_position *position, bool may_wait)
{
    const wj_engine *engine = first->instance->engine;
    wj_child *child = first->instance->remote->child;
    struct sched_param rank = {0};
    (void)sched_getparam(0, &rank); // which cannot fail for the caller's own thread
    wj_hop *hop = &child->notes->hop;
    hop->clock = engine->host_clock;
    hop->frames_played = position->frames_played;
    hop->end_frame = position->end_frame;
    hop->transport = engine->transport;
    hop->priority = rank.sched_priority;
    hop->may_wait = may_wait;
    hop->count = count;
    for (size_t i = 0; i < count; i++)
        hop->calls[i] = prepare_call(&first[i]);
    child->notes->is_late = false;
    child->waited_s = 0;
    child->posted_ns = wj_now_ns();
    wj_futex_set(&child->notes->posted, (uint32_t)++child->hops);
}

WJ_REALTIME static void take_failure(wj_instance *instance, const wj_node_news *news)
{
    wj_error failure = news->error;
    failure.message[sizeof failure.message - 1] = '\0';
    if (failure.status != WJ_BAD_INPUT && failure.status != WJ_NO_MEMORY)
        failure.status = WJ_FAILED;
    instance->error = failure;
    instance->is_silenced = true;
}

WJ_REALTIME static void take_results(wj_instance *instance)
{
    const wj_remote *remote = instance->remote;
    wj_node_news *news = remote->region.head;
    for (size_t i = 0; i < remote->size.readouts; i++)
        wj_publish(&instance->readouts[i], remote->region.readouts[i]);
    if (instance->output) {
        memcpy(instance->output, remote->region.out, remote->size.out_samples * sizeof(float));
        *instance->outlet.sample_faults |= (news->sample_faults & (WJ_NOT_FINITE | WJ_NAN)) |
                                           wj_make_finite(instance->output, remote->size.out_samples);
    }
    if (instance->midi_out.midi)
        take_midi(&instance->midi_out, &news->midi_out, instance->node.period);
    if (news->worker_was_late)
        instance->engine->worker_was_late = true;
    if (news->is_outdated && !instance->is_outdated)
        instance->node.host->outdate(&instance->node);
    if (news->has_failed && !instance->is_silenced)
        take_failure(instance, news);
    news->sample_faults = news->worker_was_late = 0;
}

WJ_REALTIME static void make_no_midi(wj_instance *instance)
{
    if (instance->midi_out.midi)
        (instance->remote->child->fault ? wj_midi_stream_silence
                                        : wj_midi_stream_advance)(&instance->midi_out);
}

// A node is never bypassed instead, since it may be a crossover.
WJ_REALTIME static void conceal(wj_instance *instance, bool is_late)
{
    const uint32_t period = instance->node.period;
    for (size_t c = 0; instance->output && c < instance->node.out_channels; c++)
        wj_conceal(&instance->concealment, c, instance->output + c * period, period, is_late);
    instance->concealment.is_active = is_late;
}

// Periods are logged as missed only if the child comes back. Otherwise the log tells of its failure.
WJ_REALTIME static void count_misses(const wj_instance *instance, bool is_posted, bool has_results)
{
    wj_remote *remote = instance->remote;
    if (is_posted) {
        remote->missed_periods += remote->missing_periods;
        remote->missing_periods = 0;
    } else {
        remote->frames_missed += instance->node.period;
    }
    remote->missing_periods += !has_results;
    if (!has_results && !remote->child->fault)
        instance->engine->worker_was_late = true;
}

// Names the node that brought the child down, or each of those that may have.
static wj_status explain(const wj_step *first, size_t count, wj_error *error)
{
    const wj_instance *blamed = first->instance;
    char names[256] = "";
    for (const wj_step *step = first; step < first + count; step++) {
        if (!wj_remote_is_suspect(step->instance->remote))
            continue;
        blamed = step->instance;
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", *names ? " or " : "",
                 blamed->name);
    }
    return wj_fail(error, WJ_FAILED, "%s: %s", *names ? names : blamed->name,
                   wj_remote_say_fault(blamed->remote).text);
}

WJ_REALTIME wj_status wj_hop_play(const wj_step *first, const wj_position *position, wj_error *error)
{
    const wj_node *node = &first->instance->node;
    const bool may_wait = node->host->may_wait(node);
    size_t count = 1;
    while (first[count].kind == WJ_STEP_HOP && first[count].place_in_hop > 0)
        count++;
    for (size_t i = 0; i < count; i++)
        first[i].instance->remote->frames_missed += position->frames_missed;

    const bool is_posted = is_ready(first->instance, may_wait);
    if (is_posted)
        post(first, count, position, may_wait);
    const bool has_results =
        is_posted && (may_wait ? await_without_deadline(first->instance->remote->child, node->offline)
                               : await_in_period(first->instance));
    if (!has_results && node->offline)
        return explain(first, count, error);
    for (size_t i = 0; i < count; i++) {
        wj_instance *instance = first[i].instance;
        (has_results ? take_results : make_no_midi)(instance);
        conceal(instance, !has_results);
        count_misses(instance, is_posted, has_results);
        if (instance->is_silenced && node->offline)
            return (*error = instance->error).status;
    }
    return WJ_OK;
}
