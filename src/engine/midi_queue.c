#include "engine/midi_queue.h"

WJ_REALTIME static void append(wj_midi_queue *queue, uint64_t period, wj_midi_event event)
{
    queue->waiting[queue->pushed++ % WJ_MIDI_QUEUE_LENGTH] = (struct wj_queued_midi){period, event};
}

WJ_REALTIME void wj_midi_queue_drop(wj_midi_queue *queue)
{
    wj_held_keys held = queue->held_out;
    for (; queue->taken < queue->pushed; queue->taken++)
        wj_held_keys_follow_channel(&queue->held_in,
                                    queue->waiting[queue->taken % WJ_MIDI_QUEUE_LENGTH].event);
    for (wj_midi_event release; wj_held_keys_release_one(&held, &queue->held_in, &release);)
        append(queue, 0, release);
}

WJ_REALTIME uint32_t wj_midi_queue_push(wj_midi_queue *queue, uint64_t period, wj_midi_event event)
{
    const bool is_full = wj_midi_queue_is_full(queue);
    if (is_full)
        wj_midi_queue_drop(queue);
    wj_held_keys_follow(&queue->held_in, event);
    append(queue, period, event);
    return is_full ? WJ_MIDI_QUEUE_LENGTH : 0;
}

WJ_REALTIME void wj_midi_queue_release_all(wj_midi_queue *queue, uint64_t period, uint32_t frame)
{
    wj_held_keys held = queue->held_in;
    for (wj_midi_event release; wj_held_keys_release_one(&held, &(wj_held_keys){0}, &release);) {
        release.frame = frame;
        wj_midi_queue_push(queue, period, release);
    }
}

WJ_REALTIME void wj_midi_queue_take(wj_midi_queue *queue, uint64_t period, wj_midi_stream *stream)
{
    wj_midi_stream_advance(stream);
    for (uint32_t frame = 0; queue->taken < queue->pushed; queue->taken++) {
        struct wj_queued_midi next = queue->waiting[queue->taken % WJ_MIDI_QUEUE_LENGTH];
        if (next.period == period && next.event.frame > frame)
            frame = next.event.frame;
        next.event.frame = frame;
        if (next.period > period || !wj_midi_add(stream->midi, next.event))
            break;
        wj_held_keys_follow(&queue->held_out, next.event);
    }
}
