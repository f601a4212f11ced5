#include "engine/live.h"

#include "base/clock.h"
#include "base/machine.h"
#include "dsp/units.h"

#include <string.h>
#include <unistd.h>

static const int64_t stall_ns = WJ_NS_PER_S;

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

// Gives WJ_END if the hand-over has brought a stage that these ports do not fit.
WJ_REALTIME static wj_status begin_period(wj_live *live, const wj_ports *ports)
{
    const wj_backlog *previous = backlog_of(live);
    while (wj_handover_step(&live->handover, &live->player)) {
        if (!fits(live->handover.current, ports))
            return WJ_END;
        // The nodes that are kept must not miss the periods that a late device has yet to do.
        if (!live->has_overflowed)
            wj_backlog_inherit(backlog_of(live), previous);
        wj_backlog_push_input(backlog_of(live), ports->inputs);
    }
    if (live->has_overflowed) {
        live->has_overflowed = false;
        live->overruns++;
        live->player.frames_missed += wj_backlog_skip_ahead(backlog_of(live));
        WJ_TRY(wj_player_reset(&live->player, &live->error));
    }
    wj_backlog_peek_input(backlog_of(live), live->player.graph->input);
    live->is_mid_period = true;
    return wj_player_begin(&live->player, &live->error);
}

WJ_REALTIME static wj_status check_device(wj_live *live, int64_t now_ns)
{
    WJ_TRY(live->engine->backend->check(live->player.stream, &live->error));
    if (now_ns - live->launched_ns > stall_ns)
        return wj_fail(&live->error, WJ_FAILED, "the GPU has not finished a period for a second");
    return WJ_OK;
}

// Works through the backlog. It waits for the device only while output is due, and only until `until_ns`.
WJ_REALTIME static wj_status work(wj_live *live, const wj_ports *ports, int64_t until_ns)
{
    while (backlog_of(live)->done < backlog_of(live)->queued) {
        bool ready = false;
        if (!live->is_mid_period)
            WJ_TRY(begin_period(live, ports));
        // The time is taken first, so that a pause of this thread is never held against the device.
        const int64_t now_ns = wj_now_ns();
        const size_t cursor = live->player.cursor;
        WJ_TRY(wj_player_advance(&live->player, &ready, &live->error));
        if (live->player.cursor != cursor)
            live->launched_ns = wj_now_ns();
        if (ready) {
            live->is_mid_period = false;
            wj_backlog_push_output(backlog_of(live), live->player.graph->output.samples);
            WJ_TRY(wj_player_finish(&live->player, &live->error));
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
    const double seconds = wj_live_deadline_s(live, &live->player.graph->format);
    return isinf(seconds) ? INT64_MAX : start_ns + (int64_t)(seconds * (double)WJ_NS_PER_S);
}

// With `--duration`, tells the player where the stream ends. Returns whether any of it is left.
WJ_REALTIME static bool count_down(wj_live *live)
{
    const wj_format *format = &live->player.graph->format;
    const double left = round((live->options.duration_s - live->played_s) * format->rate_hz);
    if (live->options.duration_s == 0)
        return true;
    const wj_backlog *backlog = backlog_of(live);
    live->played_s += format->period / format->rate_hz;
    live->player.end_frame = live->player.frames_played + (backlog->queued - backlog->done) * format->period +
                             (uint64_t)fmax(left, 0);
    return left > 0;
}

// No callback counts the time for which the graph rests, so the clock has to tell. An xrun costs only input,
// and without a deadline the stream is what JACK delivers, however long that takes.
WJ_REALTIME static void count_missed_frames(wj_live *live, const wj_ports *ports, int64_t start_ns)
{
    const wj_format *format = &live->player.graph->format;
    if (!live->is_sounding && live->played_ns) {
        const double frames = (double)(start_ns - live->played_ns) / WJ_NS_PER_S * format->rate_hz;
        live->player.frames_missed += (uint64_t)fmax(frames - format->period, format->period);
    } else if (live->is_sounding && backlog_of(live)->inputs > 0 && !live->engine->lossless) {
        live->player.frames_missed += ports->frames_lost;
    }
    live->played_ns = start_ns;
}

// After silence the volume starts at its level, so that a louder one from before is never heard.
WJ_REALTIME static void apply_volume(wj_live *live, const wj_ports *ports)
{
    const uint32_t length = wj_ramp_frames(live->player.graph->format.rate_hz);
    const float gain = (float)wj_db_to_gain(live->volume_db);
    const bool was_silent = !live->is_sounding || live->handover.master.level <= 0;
    const wj_ramp ramp = wj_ramp_aim(was_silent ? (wj_ramp){0} : live->volume, length, gain);
    for (size_t c = 0; (gain != 1 || ramp.left > 0) && c < backlog_of(live)->outputs; c++) {
        wj_ramp channel = ramp;
        wj_ramp_apply(&channel, length, gain, ports->outputs[c], ports->outputs[c], ports->frames);
    }
    live->volume = wj_ramp_advance(ramp, ports->frames);
}

WJ_REALTIME static wj_status play(wj_live *live, const wj_ports *ports)
{
    const int64_t start_ns = wj_now_ns(), until_ns = deadline_ns(live, start_ns);
    live->engine->lossless = until_ns == INT64_MAX;
    count_missed_frames(live, ports, start_ns);
    live->has_overflowed |= wj_backlog_is_full(backlog_of(live));
    wj_backlog_push_input(backlog_of(live), ports->inputs);
    WJ_TRY(work(live, ports, until_ns));

    const bool delivered = wj_backlog_deliver(backlog_of(live), ports->outputs);
    if (live->is_muted && live->stats.periods == 0)
        live->handover.master.level = 0;
    apply_volume(live, ports);
    wj_handover_fade_outputs(
        &live->handover, live->is_muted || live->stop_wanted || live->engine->hush_wanted, ports->outputs);

    const int64_t end_ns = wj_now_ns();
    const bool worker_was_late = atomic_exchange(&live->engine->worker_was_late, false);
    live->stats.worker_late += worker_was_late;
    wj_stats_count_period(&live->stats, end_ns - start_ns,
                          !delivered || end_ns > until_ns || worker_was_late);
    return WJ_OK;
}

WJ_REALTIME void wj_live_rest(wj_live *live)
{
    live->is_sounding = false;
    if (live->stop_wanted)
        live->has_stopped = true;
    if (live->has_stopped || (live->is_mid_period && !wj_player_abandon(&live->player)))
        return;
    live->is_mid_period = false;
    if (live->handover.current)
        wj_backlog_clear(backlog_of(live));
    wj_handover_skip(&live->handover, &live->player);
    live->engine->is_hushed = live->engine->hush_wanted;
}

WJ_REALTIME void wj_live_process(wj_live *live, const wj_ports *ports)
{
    const bool has_faded =
        live->handover.master.level <= 0 && (live->stop_wanted || live->engine->hush_wanted);
    size_t written = 0;
    if (!live->handover.current)
        wj_live_rest(live);
    if (live->has_stopped || has_faded || !fits(live->handover.current, ports)) {
        const int64_t now_ns = wj_now_ns();
        wj_live_rest(live);
        if (!live->has_stopped && live->is_mid_period && check_device(live, now_ns) != WJ_OK)
            live->has_stopped = true;
    } else if (!count_down(live)) {
        live->has_stopped = true;
    } else {
        live->engine->is_hushed = false;
        const wj_status status = play(live, ports);
        written = status == WJ_OK ? backlog_of(live)->outputs : 0;
        live->is_sounding = status == WJ_OK;
        live->has_stopped = status != WJ_OK && status != WJ_END;
    }
    for (size_t c = written; c < ports->output_count; c++)
        memset(ports->outputs[c], 0, ports->frames * sizeof(float));
}
