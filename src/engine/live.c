#include "engine/live.h"

#include "base/clock.h"
#include "base/machine.h"

#include <string.h>
#include <unistd.h>

static const int64_t stall_ns = WJ_NS_PER_S;

void wj_live_init(wj_live *live, wj_engine *engine, wj_live_options options)
{
    memset(live, 0, sizeof *live);
    live->engine = engine;
    live->options = options;
    wj_midi_ports_init(&live->midi, engine);
    wj_timed_number_init(&live->mute);
    wj_timed_number_init(&live->volume_db);
    engine->volume_db = &live->volume_db;
}

void wj_live_attach(wj_live *live)
{
    wj_engine *engine = live->engine;
    wj_status status = WJ_OK;
    if (live->has_stopped)
        return;
    if (!engine->is_open) {
        const int64_t start_ns = wj_now_ns();
        live->first_thread_id = gettid();
        status = wj_engine_open(engine, &live->error);
        live->context_ms = wj_seconds_since(start_ns) * 1000;
    }
    if (status == WJ_OK)
        status = wj_engine_attach(engine, WJ_ROLE_SIGNAL, &live->player.stream, &live->error);
    if (status == WJ_OK)
        live->is_attached = true;
    else
        live->has_stopped = true;
}

WJ_REALTIME static wj_backlog *backlog_of(const wj_live *live)
{
    return &live->handover.current->backlog;
}

WJ_REALTIME static bool fits(const wj_stage *stage, const wj_ports *ports)
{
    return stage && stage->backlog.period == ports->frames && stage->backlog.inputs <= ports->input_count &&
           stage->backlog.outputs <= ports->output_count;
}

// How many callbacks ago the oldest period of the backlog came in.
WJ_REALTIME static uint64_t age_of_oldest(const wj_live *live)
{
    return backlog_of(live)->queued - 1 - backlog_of(live)->done;
}

// Begins the oldest period of the backlog, unless the hand-over has brought a stage that these ports do not
// fit.
WJ_REALTIME static wj_status begin_period(wj_live *live, const wj_ports *ports)
{
    const wj_backlog *previous = backlog_of(live);
    while (wj_handover_advance(&live->handover, &live->player,
                               wj_backlog_peek_moment(backlog_of(live))->begin_ns)) {
        if (!fits(live->handover.current, ports))
            return WJ_OK;
        // The nodes that are kept must not miss the periods that a late device has yet to do.
        if (!live->has_overflowed)
            wj_backlog_inherit(backlog_of(live), previous);
        wj_backlog_push_input(backlog_of(live), ports->inputs,
                              &(wj_moment){ports->begin_ns, ports->transport});
    }
    if (live->has_overflowed) {
        live->has_overflowed = false;
        live->overruns++;
        live->player.position.frames_missed += wj_backlog_skip_ahead(backlog_of(live));
        WJ_TRY(wj_player_reset(&live->player, &live->error));
    }
    wj_backlog_use_input(backlog_of(live), live->player.plan->input);
    wj_midi_ports_begin_period(&live->midi, live->player.plan, age_of_oldest(live));
    const wj_moment *moment = wj_backlog_peek_moment(backlog_of(live));
    live->engine->transport = moment->transport;
    live->is_mid_period = true;
    return wj_player_begin(&live->player, moment->begin_ns, &live->error);
}

// Other instruments must not be left with notes when the sound fades out for a stop, nor when the next graph
// may not have the port.
WJ_REALTIME static void end_period(wj_live *live)
{
    const uint64_t age = age_of_oldest(live), pipeline = backlog_of(live)->pipeline;
    const bool is_leaving = live->stop_wanted || live->handover.phase == WJ_LEAVING;
    wj_midi_ports_end_period(&live->midi, is_leaving ? NULL : live->player.plan->midi_out,
                             pipeline > age ? pipeline - age : 0);
    wj_backlog_push_output(backlog_of(live), live->player.plan->output);
    live->is_mid_period = false;
    live->needs_finish = true;
}

WJ_REALTIME static wj_status finish_period(wj_live *live)
{
    const bool is_needed = live->needs_finish;
    live->needs_finish = false;
    return is_needed ? wj_player_finish(&live->player, &live->error) : WJ_OK;
}

WJ_REALTIME static wj_status check_device(wj_live *live, int64_t now_ns)
{
    WJ_TRY(live->engine->backend->device->check(live->engine->backend, &live->error));
    if (now_ns - live->launched_ns > stall_ns)
        return wj_fail(&live->error, WJ_FAILED, "the GPU has not finished a period for a second");
    return WJ_OK;
}

// Works through the backlog. It waits for the device only while output is due, and only until `until_ns`.
WJ_REALTIME static wj_status work(wj_live *live, const wj_ports *ports, int64_t until_ns)
{
    while (backlog_of(live)->done < backlog_of(live)->queued) {
        bool ready = false;
        WJ_TRY(finish_period(live));
        if (!live->is_mid_period)
            WJ_TRY(begin_period(live, ports));
        if (!live->is_mid_period)
            break;
        // The clock is read before the poll, so that a preemption of this thread never counts as a late
        // device.
        const int64_t now_ns = wj_now_ns();
        const size_t cursor = live->player.cursor;
        WJ_TRY(wj_player_advance(&live->player, &ready, &live->error));
        if (live->player.cursor != cursor)
            live->launched_ns = wj_now_ns();
        for (size_t c = 0; !ready && cursor == 0 && c < backlog_of(live)->outputs; c++)
            wj_prefetch_port(ports->outputs[c], ports->frames); // while there is nothing else to do
        if (ready) {
            end_period(live);
            continue;
        }
        if (wj_backlog_has_due_output(backlog_of(live)))
            break;
        if (now_ns > until_ns || now_ns - live->launched_ns > stall_ns)
            return check_device(live, now_ns);
        wj_relax();
    }
    return WJ_OK;
}

WJ_REALTIME double wj_live_deadline_s(const wj_live *live, const wj_format *format)
{
    const double deadline_ms = live->options.deadline_ms;
    if (deadline_ms == WJ_DEADLINE_NONE || live->freewheeling)
        return INFINITY;
    return deadline_ms > 0 ? deadline_ms / 1000 : WJ_DEFAULT_DEADLINE * format->period / format->rate_hz;
}

WJ_REALTIME static int64_t deadline_ns(const wj_live *live, int64_t start_ns)
{
    const double seconds = wj_live_deadline_s(live, &live->player.plan->format);
    return isinf(seconds) ? INT64_MAX : start_ns + (int64_t)(seconds * (double)WJ_NS_PER_S);
}

// A device is given up at the deadline. Without one, the sound is whole as long as it comes within the
// period.
WJ_REALTIME static int64_t overtime_ns(const wj_live *live)
{
    const wj_plan *plan = live->player.plan;
    const double seconds =
        plan->format.period / plan->format.rate_hz - wj_live_deadline_s(live, &plan->format);
    return plan->program.uses_device ? 0 : (int64_t)(fmax(seconds, 0) * (double)WJ_NS_PER_S);
}

// With `--duration`, tells the player where the stream ends. Returns whether any of it is left.
WJ_REALTIME static bool count_down(wj_live *live)
{
    const wj_format *format = &live->player.plan->format;
    const double left = round((live->options.duration_s - live->played_s) * format->rate_hz);
    if (live->options.duration_s == 0)
        return true;
    const wj_backlog *backlog = backlog_of(live);
    live->played_s += format->period / format->rate_hz;
    live->player.position.end_frame = live->player.position.frames_played +
                                      (backlog->queued - backlog->done) * format->period +
                                      (uint64_t)fmax(left, 0);
    return left > 0;
}

// Tells the nodes how many frames they have missed. The length of a gap in which the graph did not run comes
// from the clock. An xrun counts only if the graph has inputs and a deadline; without a deadline, the stream
// is whatever JACK delivers.
WJ_REALTIME static void count_missed_frames(wj_live *live, const wj_ports *ports, int64_t start_ns)
{
    const wj_format *format = &live->player.plan->format;
    if (!live->is_sounding && live->call.start_ns) {
        const double frames = (double)(start_ns - live->call.start_ns) / WJ_NS_PER_S * format->rate_hz;
        live->player.position.frames_missed += (uint64_t)fmax(frames - format->period, format->period);
    } else if (live->is_sounding && backlog_of(live)->inputs > 0 && !live->engine->lossless) {
        live->player.position.frames_missed += ports->frames_lost;
    }
}

WJ_REALTIME static wj_status play(wj_live *live, const wj_ports *ports)
{
    const int64_t start_ns = wj_now_ns(), until_ns = deadline_ns(live, start_ns);
    live->engine->lossless = until_ns == INT64_MAX;
    count_missed_frames(live, ports, start_ns);
    live->call.start_ns = start_ns;
    live->call.until_ns = live->engine->deadline_ns = until_ns;
    live->engine->overtime_ns = overtime_ns(live);
    live->engine->delivered_ns = live->call.end_ns;
    live->has_overflowed |= wj_backlog_is_full(backlog_of(live));
    wj_backlog_push_input(backlog_of(live), ports->inputs, &(wj_moment){ports->begin_ns, ports->transport});
    WJ_TRY(work(live, ports, until_ns));
    wj_backlog_keep_input(backlog_of(live));
    return WJ_OK;
}

WJ_REALTIME static void deliver(wj_live *live, const wj_ports *ports)
{
    const wj_master_period period = {.channels = ports->outputs,
                                     .channel_count = backlog_of(live)->outputs,
                                     .frames = ports->frames,
                                     .rate_hz = live->player.plan->format.rate_hz,
                                     .volume_db = wj_timed_number_read(&live->volume_db, ports->begin_ns),
                                     .boost = &live->player.plan->boost,
                                     .is_muted = wj_timed_number_read(&live->mute, ports->begin_ns) != 0,
                                     .is_first = live->stats.periods == 0,
                                     .follows_gap = !live->is_sounding,
                                     .is_stopping = live->stop_wanted || live->engine->pause_wanted,
                                     .is_leaving = live->handover.phase == WJ_LEAVING};
    live->call.was_delivered = wj_backlog_deliver(backlog_of(live), ports->outputs);
    wj_master_apply(&live->handover.master, &live->volume, &period);
}

// Leaves the device idle, unless it is still working on a period.
WJ_REALTIME static wj_status make_device_idle(wj_live *live)
{
    const wj_backend *backend = live->engine->backend;
    bool is_idle = true;
    if (live->is_mid_period)
        WJ_TRY(wj_player_abandon(&live->player, &is_idle, &live->error));
    live->is_mid_period = !is_idle;
    return is_idle && live->handover.current && live->engine->launches_ahead
               ? backend->device->cancel_launch(backend, &live->error)
               : WJ_OK;
}

WJ_REALTIME void wj_live_idle(wj_live *live)
{
    live->is_sounding = false;
    wj_midi_ports_rest(&live->midi);
    if (!live->has_stopped && (make_device_idle(live) != WJ_OK || live->stop_wanted))
        live->has_stopped = true;
    if (live->has_stopped || live->is_mid_period)
        return;
    if (live->handover.current)
        wj_backlog_clear(backlog_of(live));
    wj_handover_skip(&live->handover, &live->player);
    live->engine->is_paused = live->engine->pause_wanted;
}

void wj_live_pass_time(wj_live *live, double seconds)
{
    live->played_s += seconds;
    if (live->options.duration_s > 0 && live->played_s >= live->options.duration_s)
        live->has_stopped = true;
    wj_live_idle(live);
    wj_handover_skip_fades(&live->handover, &live->player);
}

WJ_REALTIME void wj_live_process(wj_live *live, const wj_ports *ports)
{
    const bool has_faded =
        live->handover.master.level <= 0 && (live->stop_wanted || live->engine->pause_wanted);
    size_t written = 0;
    if (!live->handover.current)
        wj_live_idle(live);
    if (live->has_stopped || has_faded || !fits(live->handover.current, ports)) {
        const int64_t now_ns = wj_now_ns();
        wj_live_idle(live);
        if (!live->has_stopped && live->is_mid_period && check_device(live, now_ns) != WJ_OK)
            live->has_stopped = true;
    } else if (!count_down(live)) {
        live->has_stopped = true;
    } else {
        live->engine->is_paused = false;
        const bool has_failed = play(live, ports) != WJ_OK;
        const bool sounds = !has_failed && fits(live->handover.current, ports);
        if (sounds) {
            deliver(live, ports);
            written = backlog_of(live)->outputs;
        }
        live->is_sounding = sounds;
        live->has_stopped = has_failed;
    }
    if (live->has_stopped)
        wj_midi_ports_rest(&live->midi);
    for (size_t c = written; c < ports->output_count; c++)
        memset(ports->outputs[c], 0, ports->frames * sizeof(float));
    live->call.end_ns = wj_now_ns();
}

// The work after the output is late too if it runs into the next period, and past the deadline.
WJ_REALTIME static void count_period(wj_live *live)
{
    const wj_format *format = &live->player.plan->format;
    const int64_t now_ns = wj_now_ns(), start_ns = live->call.start_ns, end_ns = live->call.end_ns;
    const bool has_overrun = now_ns > live->call.until_ns &&
                             (double)(now_ns - start_ns) / WJ_NS_PER_S > format->period / format->rate_hz;
    const bool worker_was_late = atomic_exchange(&live->engine->worker_was_late, false);
    live->stats.worker_late += worker_was_late;
    wj_stats_count_period(&live->stats, end_ns - start_ns, now_ns - end_ns,
                          !live->call.was_delivered || end_ns > live->call.until_ns || has_overrun ||
                              worker_was_late);
}

WJ_REALTIME void wj_live_after(wj_live *live)
{
    if (!live->is_sounding || live->has_stopped)
        return;
    // The launch comes first, since the host's work may take most of the period.
    if ((!live->is_mid_period && wj_player_launch_ahead(&live->player, &live->error) != WJ_OK) ||
        finish_period(live) != WJ_OK)
        live->has_stopped = true;
    else
        count_period(live);
}
