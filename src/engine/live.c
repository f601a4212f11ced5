#include "engine/live.h"

#include "base/clock.h"
#include "base/machine.h"

#include <string.h>

static const double default_deadline = 0.8; // of a period, which leaves JACK time to finish its cycle
static const int64_t stall_ns = WJ_NS_PER_S;

void wj_live_attach(wj_live *live)
{
    wj_engine *engine = live->engine;
    wj_status status = WJ_OK;
    if (!engine->is_open) {
        const int64_t start_ns = wj_now_ns();
        status = wj_engine_open(engine, &live->error);
        live->context_ms = wj_seconds_since(start_ns) * 1000;
    }
    if (status == WJ_OK)
        status = engine->backend->attach(WJ_ROLE_SIGNAL, &live->player.stream, &live->error);
    if (status == WJ_OK)
        live->is_attached = true;
    else
        live->has_stopped = true;
}

WJ_REALTIME static wj_status begin_period(wj_live *live)
{
    wj_backlog *backlog = &live->stage->backlog;
    if (live->has_overflowed) {
        live->has_overflowed = false;
        live->overruns++;
        wj_backlog_skip_ahead(backlog);
        WJ_TRY(wj_player_reset(&live->player, &live->error));
    }
    wj_backlog_peek_input(backlog, live->stage->graph->input);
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
WJ_REALTIME static wj_status work(wj_live *live, int64_t until_ns)
{
    wj_backlog *backlog = &live->stage->backlog;
    while (backlog->done < backlog->queued) {
        bool ready = false;
        if (!live->is_mid_period)
            WJ_TRY(begin_period(live));
        // The time is taken first, so that a pause of this thread is never held against the device.
        const int64_t now_ns = wj_now_ns();
        const size_t cursor = live->player.cursor;
        WJ_TRY(wj_player_advance(&live->player, &ready, &live->error));
        if (live->player.cursor != cursor)
            live->launched_ns = wj_now_ns();
        if (ready) {
            live->is_mid_period = false;
            wj_backlog_push_output(backlog, live->stage->graph->output.samples);
            WJ_TRY(wj_player_finish(&live->player, &live->error));
            continue;
        }
        if (wj_backlog_has_due_output(backlog))
            break;
        if (now_ns > until_ns || now_ns - live->launched_ns > stall_ns)
            return check_device(live, now_ns);
        wj_relax();
    }
    return WJ_OK;
}

WJ_REALTIME static int64_t deadline_ns(const wj_live *live, int64_t start_ns)
{
    const wj_format *format = &live->stage->graph->format;
    const double deadline_ms = live->options.deadline_ms;
    if (deadline_ms == WJ_DEADLINE_NONE || live->freewheeling)
        return INT64_MAX;
    const double seconds =
        deadline_ms > 0 ? deadline_ms / 1000 : default_deadline * format->period / format->rate_hz;
    return start_ns + (int64_t)(seconds * (double)WJ_NS_PER_S);
}

WJ_REALTIME static wj_status play(wj_live *live, const float *const *inputs, float *const *outputs)
{
    wj_backlog *backlog = &live->stage->backlog;
    const int64_t start_ns = wj_now_ns(), until_ns = deadline_ns(live, start_ns);
    live->engine->lossless = until_ns == INT64_MAX;

    live->has_overflowed |= wj_backlog_is_full(backlog);
    wj_backlog_push_input(backlog, inputs);
    WJ_TRY(work(live, until_ns));
    const bool delivered = wj_backlog_deliver(backlog, outputs);

    const int64_t end_ns = wj_now_ns();
    wj_stats_count_period(&live->stats, end_ns - start_ns, !delivered || end_ns > until_ns);
    return WJ_OK;
}

WJ_REALTIME static wj_status step(wj_live *live, const float *const *inputs, float *const *outputs,
                                  uint32_t frames)
{
    const wj_format *format = &live->stage->graph->format;
    if (frames != format->period)
        return wj_fail(&live->error, WJ_FAILED, "JACK's period changed from %u to %u frames", format->period,
                       frames);
    if (live->player.end_frame && live->player.frames_played >= live->player.end_frame)
        return WJ_END;
    return play(live, inputs, outputs);
}

WJ_REALTIME void wj_live_process(wj_live *live, const float *const *inputs, float *const *outputs,
                                 size_t output_count, uint32_t frames)
{
    if (live->stop_wanted)
        live->has_stopped = true;
    if (!live->has_stopped && !live->stage && (live->stage = live->offered)) {
        live->player.graph = live->stage->graph;
        live->player.end_frame =
            (uint64_t)(live->options.duration_s * live->stage->graph->format.rate_hz + 0.5);
        live->is_playing = true;
    }
    if (!live->has_stopped && live->stage) {
        if (step(live, inputs, outputs, frames) == WJ_OK)
            return;
        live->has_stopped = true;
    }
    for (size_t c = 0; c < output_count; c++)
        memset(outputs[c], 0, frames * sizeof(float));
}
