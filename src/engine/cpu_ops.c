#include "engine/cpu_ops.h"

#include <string.h>

// Returns where the delayed period starts in the line.
WJ_REALTIME static uint32_t feed_line(float *line, uint32_t delay, const float *in, uint32_t period,
                                      uint64_t clock)
{
    const uint32_t at = wj_line_start(clock, delay, period), room = delay + period - at;
    const uint32_t before_wrap = room < period ? room : period;
    memcpy(line + at, in, before_wrap * sizeof *in);
    memcpy(line, in + before_wrap, (period - before_wrap) * sizeof *in);
    return at + period;
}

WJ_REALTIME static wj_status set_done_flag(wj_done_flag done_flag)
{
    if (done_flag.done)
        *done_flag.done = 1;
    return WJ_OK;
}

WJ_REALTIME wj_status wj_cpu_gather(wj_stream *stream, const wj_gather *gather, wj_error *error)
{
    (void)stream, (void)error;
    const uint32_t period = gather->period;
    for (size_t c = 0; c < gather->channels; c++) {
        const wj_wire *wire = &gather->wires[c];
        float *out = gather->out + c * period;
        if (wire->delay == 0) {
            memcpy(out, wire->source, period * sizeof *out);
            continue;
        }
        const uint32_t start = feed_line(wire->line, wire->delay, wire->source, period, *gather->clock);
        for (uint32_t i = 0; i < period; i++)
            out[i] = wire->line[(start + i) % (wire->delay + period)];
    }
    return set_done_flag(gather->done_flag);
}

WJ_REALTIME wj_status wj_cpu_outlet(wj_stream *stream, const wj_outlet *outlet, wj_error *error)
{
    (void)stream, (void)error;
    const uint32_t period = outlet->period, length = outlet->latency + period;
    const uint32_t stale =
        outlet->filled ? outlet->latency - *outlet->filled : 0; // frames from before the reset
    *outlet->sample_faults |= wj_make_finite(outlet->samples, (size_t)outlet->channels * period);
    for (size_t c = 0; c < outlet->channels; c++) {
        const float *dry = wj_outlet_input(outlet, c);
        uint32_t start = 0;
        if (dry && outlet->latency > 0) {
            start = feed_line(outlet->lines + c * length, outlet->latency, dry, period, *outlet->clock);
            dry = outlet->lines + c * length;
        }
        const wj_ramp ramp = wj_ramp_aim(outlet->ramps[c], outlet->ramp_frames, *outlet->bypass);
        float *out = outlet->samples + c * period;
        for (uint32_t i = 0; (ramp.to != 0 || ramp.left > 0) && i < period; i++)
            out[i] = wj_crossfade(out[i], dry && i >= stale ? dry[(start + i) % length] : 0,
                                  wj_ramp_level(ramp, outlet->ramp_frames, i + 1));
        outlet->ramps[c] = wj_ramp_advance(ramp, period);
    }
    if (outlet->filled)
        *outlet->filled += stale < period ? stale : period;
    if (outlet->copy)
        memcpy(outlet->copy, outlet->samples, sizeof(float) * outlet->channels * period);
    return set_done_flag(outlet->done_flag);
}

WJ_REALTIME wj_status wj_cpu_blend(wj_stream *stream, const wj_blend *blend, wj_error *error)
{
    (void)stream, (void)error;
    const wj_fades fades = *blend->fades;
    for (size_t c = 0; c < blend->channels; c++)
        for (uint32_t i = 0; i < blend->period; i++)
            blend->out[c * blend->period + i] = wj_blend_sample(blend, fades, c * blend->period + i, i);
    return WJ_OK;
}
