// The calls that wait for the JACK server's answer, which a frozen server never gives. The control thread has
// them made by another thread, one task at a time, and leaves the ports and the patchbay alone meanwhile.
#pragma once

#include "jack/patchbay.h"

typedef enum wj_jack_task_kind {
    WJ_JACK_ACTIVATE, // make the ports, and start the process callback
    WJ_JACK_GROW,     // add ports
    WJ_JACK_CONNECT,  // report the latency, and make the preset's connections
    WJ_JACK_UPDATE,   // give up spare ports, and follow what others have done
    WJ_JACK_CLOSE,
} wj_jack_task_kind;

typedef struct wj_jack_task {
    wj_jack_task_kind kind;
    wj_client *client;
    wj_patchbay *patchbay;
    wj_port_counts ports; // that are wanted
    uint32_t latency_frames;
    const wj_preset *preset;
} wj_jack_task;

// Does a wj_jack_task.
wj_status wj_jack_task_run(void *task, wj_error *error);
// Whether a task of the kind WJ_JACK_UPDATE would have anything to do.
bool wj_jack_needs_update(const wj_jack_task *task);
