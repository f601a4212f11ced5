#include "cli/child/child.h"

#include "base/machine.h"

#include <sched.h>
#include <string.h>

WJ_REALTIME static void run_step(wj_guest *guest, const wj_step *step, const wj_position *position)
{
    wj_node_news *news = guest->region.head;
    wj_error error;
    error.status = WJ_OK;
    const wj_status status = wj_step_run_on_host(step, position, &error);
    if (news->has_failed || (status == WJ_OK && !guest->instance->is_silenced))
        return;
    news->error = status == WJ_OK ? guest->instance->error : error;
    news->has_failed = true;
}

WJ_REALTIME static void take_input(wj_guest *guest, const wj_hop_call *call, bool is_first)
{
    wj_instance *instance = guest->instance;
    wj_shared_midi *midi = &((wj_node_news *)guest->region.head)->midi_in;
    if (is_first)
        memcpy(guest->input, guest->region.in, guest->size.in_samples * sizeof(float));
    if (call->has_new_coefficients)
        memcpy(instance->coefficients, guest->region.coefficients, guest->size.coefficient_bytes);
    if (instance->midi_in.midi)
        wj_midi_relay_run(&(wj_midi_relay){&(wj_midi_stream){&midi->midi, midi->held}, &instance->midi_in});
    instance->ends_notes = call->ends_notes;
    if (call->is_reset)
        (void)wj_store_reset(&instance->store, NULL, &(wj_error){0}); // which cannot fail on the CPU
}

WJ_REALTIME static void give_results(wj_guest *guest)
{
    wj_instance *instance = guest->instance;
    wj_node_news *news = guest->region.head;
    wj_give_readouts(guest);
    if (instance->output) {
        memcpy(guest->region.out, instance->output, guest->size.out_samples * sizeof(float));
        news->sample_faults |= *instance->outlet.sample_faults;
        *instance->outlet.sample_faults = 0;
    }
    if (instance->midi_out.midi)
        wj_share_midi(&news->midi_out, &instance->midi_out);
    news->worker_was_late |= atomic_exchange(&wj_this_child.engine.worker_was_late, false);
    news->is_outdated = instance->is_outdated;
}

// `kind` is WJ_STEP_PROCESS, which brings the outlet with it, or WJ_STEP_AFTER.
WJ_REALTIME static void play_call(const wj_hop *hop, const wj_hop_call *call, wj_step_kind kind)
{
    wj_guest *guest = wj_guest_of(call->handle);
    wj_enter_guest(guest);
    wj_instance *instance = guest->instance;
    const bool is_first = call == hop->calls;
    const float *in = !is_first ? wj_guest_of(call[-1].handle)->instance->output +
                                      (size_t)call->first_channel * instance->node.period
                      : guest->size.in_samples ? guest->input
                                               : NULL;
    const wj_position position = {hop->frames_played, call->frames_missed, hop->end_frame};
    wj_step steps[2];
    const size_t count = wj_steps_of_call(kind, instance, in, call->latency_frames, steps);
    wj_this_child.notes->playing = guest->serial;
    if (kind == WJ_STEP_PROCESS)
        take_input(guest, call, is_first);
    for (size_t i = 0; i < count; i++)
        run_step(guest, &steps[i], &position);
    if (kind == WJ_STEP_PROCESS)
        give_results(guest);
    wj_this_child.notes->playing = 0;
    wj_leave_guest();
}

WJ_REALTIME _Noreturn void wj_play_hops(void)
{
    wj_child_notes *notes = wj_this_child.notes;
    wj_engine *engine = &wj_this_child.engine;
    wj_guard_thread();
    wj_flush_subnormals();
    for (wj_hop hop;; wj_this_child.finished_hops++) {
        const uint32_t last = (uint32_t)wj_this_child.finished_hops;
        while (notes->posted == last)
            wj_futex_wait(&notes->posted, last, NULL);
        // The host may post the next while `after` runs.
        memcpy(&hop, &notes->hop, offsetof(wj_hop, calls) + notes->hop.count * sizeof *hop.calls);
        wj_follow_priority(hop.priority);
        engine->host_clock = hop.clock;
        engine->transport = hop.transport;
        engine->lossless = hop.may_wait;
        for (size_t i = 0; i < hop.count; i++)
            play_call(&hop, &hop.calls[i], WJ_STEP_PROCESS);
        notes->cpu = sched_getcpu();
        wj_futex_set(&notes->answered, last + 1);
        for (size_t i = 0; i < hop.count; i++)
            play_call(&hop, &hop.calls[i], WJ_STEP_AFTER);
        if (wj_this_child.finished_hops == 0)
            wj_lock_stack(); // by now it is known whether the host is live
    }
}
