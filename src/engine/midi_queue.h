// MIDI messages that wait for their period: for a late device, for a pipeline, or because a period is full.
// All zeros is an empty queue. It belongs to one thread.
#pragma once

#include "engine/midi_stream.h"

enum { WJ_MIDI_QUEUE_LENGTH = 8 * WJ_MAX_MIDI_EVENTS };

typedef struct wj_midi_queue {
    struct wj_queued_midi {
        uint64_t period;
        wj_midi_event event;
    } waiting[WJ_MIDI_QUEUE_LENGTH];
    uint64_t pushed, taken;
    wj_held_keys held_in, held_out; // after all that was pushed, and after all that was taken
} wj_midi_queue;

static inline bool wj_midi_queue_is_full(const wj_midi_queue *queue)
{
    return queue->pushed - queue->taken == WJ_MIDI_QUEUE_LENGTH;
}

// Adds a message for the period of that number. A full queue is dropped first, and then this returns how many
// messages it had.
uint32_t wj_midi_queue_push(wj_midi_queue *queue, uint64_t period, wj_midi_event event);
// Adds note-offs for all keys that are down.
void wj_midi_queue_release_all(wj_midi_queue *queue, uint64_t period, uint32_t frame);
// Gives up what waits, but for the ends of the notes that have begun.
void wj_midi_queue_drop(wj_midi_queue *queue);
// Begins a new period of a stream, with as many of the due messages as fit. Late ones go on its first frame.
void wj_midi_queue_take(wj_midi_queue *queue, uint64_t period, wj_midi_stream *stream);
