// Other clients' MIDI ports, found by the patterns of a preset's `midi`. JACK task.
#pragma once

#include "preset/preset.h"

#include <jack/jack.h>

// A copy of a preset's list, since ports appear after a preset has been freed. All zeros is an empty one.
typedef struct wj_midi_patterns {
    wj_names list;
    wj_arena arena;
} wj_midi_patterns;

void wj_midi_patterns_keep(wj_midi_patterns *patterns, const wj_names *list);
// Whether a port's name, or one of its aliases, fits one of the patterns. In those, * stands for any text.
bool wj_midi_port_fits(jack_client_t *jack, const char *name, const wj_names *patterns);
