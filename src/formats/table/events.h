// A table of time_s,address,value...: OSC messages, each with its time. docs/commands.md has the rules.
#pragma once

#include "base/arena.h"

#include <warpjack/status.h>

enum { WJ_MAX_EVENTS_BYTES = 64 * 1000 * 1000 };

typedef struct wj_event {
    double time_s; // at least 0
    size_t line;
    const char *address;      // with its first slash
    const char *text;         // the first value, if that is a word; else NULL
    double *numbers;          // the other values, which are finite
    const char *const *units; // that each of those was written in, or NULL; not yet applied
    size_t number_count;
} wj_event;

typedef struct wj_events {
    wj_event *at; // by time, and then by line
    size_t count;
    wj_arena arena;
} wj_events;

// Whatever the result, the caller frees `events->arena`.
wj_status wj_events_load(const char *path, wj_events *events, wj_error *error);
