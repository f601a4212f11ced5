// `render --midi`: plays a MIDI file to the engine, as the port midi_in and JACK's transport would.
#pragma once

#include "engine/graph.h"
#include "engine/midi_filter.h"
#include "engine/midi_queue.h"
#include "formats/midi_file.h"

// Zeroed, it is ready to open.
typedef struct wj_score {
    wj_midi_file file;
    wj_midi_filter filter;
    wj_midi_queue queue;
    size_t queued;  // entries whose messages have gone into it
    size_t counted; // entries whose tempo and meter are in `position`
    wj_transport position;
    double position_s; // the time of that
} wj_score;

// Whatever the result, close it.
wj_status wj_score_open(wj_score *score, const char *path, wj_error *error);
// Harmless if it was never opened.
void wj_score_close(wj_score *score);

// The file's length, at least 1.
uint64_t wj_score_frames(const wj_score *score, double rate_hz);
// Before the period that begins at this frame: gives the graph's engine its messages and the transport.
void wj_score_advance(wj_score *score, const wj_graph *graph, uint64_t frame);
