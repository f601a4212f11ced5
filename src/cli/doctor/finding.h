// What `doctor` looks at.
#pragma once

#include "cli/commands.h"

typedef struct wj_finding {
    char text[sizeof(wj_error){0}.message];
    const char *remedy; // NULL if all is well
} wj_finding;

wj_finding wj_found(const char *remedy, const char *format, ...) __attribute__((format(printf, 2, 3)));

typedef wj_finding wj_examination(const wj_options *options);

wj_examination wj_examine_driver, wj_examine_gpu, wj_examine_jack;
wj_examination wj_examine_realtime, wj_examine_memory_lock, wj_examine_processor, wj_examine_governor;

// These and wj_examine_jack share one visit to the server.
bool wj_finds_no_server(const wj_options *options);
bool wj_pipewire_gives_priority(const wj_options *options);
