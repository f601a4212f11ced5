// Tells systemd how the run is going, if systemd asks. Control thread.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct wj_health {
    const char *state; // as /host/status has it
    bool is_playing;
    bool has_server;
    uint64_t cycles;       // of the process thread, on that server
    int64_t round_from_ns; // of the frame lane, as the engine has it
} wj_health;

typedef struct wj_supervisor {
    bool is_listening, is_ready, has_failed;
    int64_t check_every_ns; // 0 without a watchdog
    int64_t checked_ns;
    uint64_t cycles;     // at that check, or UINT64_MAX: a client that has joined since is not stuck at 0
    const char *problem; // what that check found, or NULL
    const char *status;  // the last one sent
} wj_supervisor;

void wj_supervisor_open(wj_supervisor *supervisor);
// Reports readiness at the first sound, and feeds the watchdog while no thread of the engine is stuck.
void wj_supervisor_poll(wj_supervisor *supervisor, const wj_health *health);
void wj_supervisor_close(wj_supervisor *supervisor);
