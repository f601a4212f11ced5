#include "engine/step.h"

#include "engine/hop.h"

#include <string.h>

WJ_REALTIME size_t wj_steps_of_call(wj_step_kind kind, wj_instance *instance, const float *in,
                                    uint32_t latency_frames, wj_step steps[2])
{
    const bool is_process = kind == WJ_STEP_PROCESS;
    const wj_block block = {
        .in = in,
        .out = instance->output,
        .coefficients = instance->coefficients,
        .clock = wj_engine_clock(instance->engine, instance->backend),
        .frames = instance->node.period,
        .frames_in_stream = instance->node.period,
        .latency_frames = latency_frames,
        .midi_in = is_process ? instance->midi_in.midi : NULL,
        .midi_out = is_process ? instance->midi_out.midi : NULL,
        .transport = is_process && !instance->node.on_device ? &instance->engine->transport : NULL};
    if (kind == WJ_STEP_AFTER && !instance->half->after)
        return 0;
    steps[0] = (wj_step){instance->remote ? WJ_STEP_HOP : kind, instance->backend, instance, .block = block};
    if (steps[0].kind != WJ_STEP_PROCESS || !instance->output)
        return 1;
    steps[1] = (wj_step){WJ_STEP_OUTLET, instance->backend, instance, .outlet = instance->outlet};
    steps[1].outlet.in = in;
    return 2;
}

// A node in a child gets its messages only if the hop is posted.
WJ_REALTIME static void relay_midi(wj_instance *instance, const wj_midi_relay *relay)
{
    wj_engine *engine = instance->engine;
    wj_midi_delay *delay = instance->midi_delay;
    wj_midi *midi = instance->midi_in.midi;
    engine->lost_midi +=
        delay ? wj_midi_delay_run(delay, relay, instance->node.period) : wj_midi_relay_run(relay);
    engine->lost_midi += wj_midi_recall_run(&instance->midi_recall, midi, engine->host_clock);
    if (!instance->remote)
        wj_midi_recall_deliver(&instance->midi_recall, engine->host_clock);
}

WJ_REALTIME wj_status wj_step_run(const wj_step *step, wj_stream *stream, wj_error *error)
{
    wj_instance *instance = step->instance;
    switch (step->kind) {
    case WJ_STEP_GATHER:
        return step->backend->gather(stream, &step->gather, error);
    case WJ_STEP_OUTLET:
        return step->backend->outlet(stream, &step->outlet, error);
    case WJ_STEP_BLEND:
        return step->backend->blend(stream, &step->blend, error);
    case WJ_STEP_RELAY:
        relay_midi(instance, &step->relay);
        return WJ_OK;
    case WJ_STEP_PROCESS:
        return wj_instance_report(instance, instance->half->process(&instance->node, &step->block), error);
    default:
        return wj_instance_report(instance, instance->half->after(&instance->node, &step->block), error);
    }
}

// A node that has failed is not bypassed, since it may be a crossover.
WJ_REALTIME static wj_status run_or_silence(const wj_step *step, wj_error *error)
{
    wj_instance *instance = step->instance;
    if (instance->node.offline)
        return wj_step_run(step, NULL, error);
    if (!instance->is_silenced && wj_step_run(step, NULL, error) != WJ_OK) {
        instance->error = *error;
        instance->is_silenced = true;
        error->status = WJ_OK;
        error->message[0] = '\0';
    }
    if (instance->is_silenced && instance->output && step->kind == WJ_STEP_PROCESS)
        memset(instance->output, 0,
               (size_t)instance->node.out_channels * instance->node.period * sizeof(float));
    return WJ_OK;
}

WJ_REALTIME static void begin_midi(wj_instance *instance)
{
    (instance->ends_notes ? wj_midi_stream_silence : wj_midi_stream_advance)(&instance->midi_out);
    instance->ends_notes = false;
}

// A bypassed node passes on the MIDI that it takes. Whenever that changes, the notes that it has given end.
WJ_REALTIME static void finish_midi(wj_instance *instance)
{
    wj_midi_stream *out = &instance->midi_out;
    const bool is_bypassed = wj_instance_is_bypassed(instance);
    if (is_bypassed != instance->passes_midi)
        out->held = (wj_held_keys){0};
    instance->passes_midi = is_bypassed;
    if (is_bypassed || instance->is_silenced)
        wj_midi_stream_silence(out);
    if (is_bypassed && !instance->is_silenced && instance->midi_in.midi) {
        out->held = instance->midi_in.held;
        wj_midi_relay_run(&(wj_midi_relay){&instance->midi_in, out});
    }
    wj_midi_stream_tidy(out, instance->node.period);
}

WJ_REALTIME wj_status wj_step_run_on_host(const wj_step *step, const wj_position *position, wj_error *error)
{
    if (step->kind == WJ_STEP_HOP)
        return step->place_in_hop == 0 ? wj_hop_play(step, position, error) : WJ_OK;
    if (step->kind == WJ_STEP_OUTLET && step->instance->is_silenced) {
        wj_outlet without_input = step->outlet;
        without_input.in_channels = 0;
        return step->backend->outlet(NULL, &without_input, error);
    }
    if (step->kind != WJ_STEP_PROCESS && step->kind != WJ_STEP_AFTER)
        return wj_step_run(step, NULL, error);
    wj_step call = *step;
    wj_block *block = &call.block;
    block->frames_missed = step->has_own_time ? 0 : position->frames_missed;
    if (position->end_frame) {
        const uint64_t end = position->end_frame + block->latency_frames;
        const uint64_t left = end > position->frames_played ? end - position->frames_played : 0;
        block->frames_in_stream = left < block->frames ? (uint32_t)left : block->frames;
        if (wj_makes_frames_from_signal(call.instance->plugin))
            block->frames = block->frames_in_stream;
    }
    if (block->midi_out)
        begin_midi(call.instance);
    WJ_TRY(run_or_silence(&call, error));
    if (block->midi_out)
        finish_midi(call.instance);
    return WJ_OK;
}
