// The program as a child that runs plugins; isolation/protocol.h has what it is asked. It runs each node with
// the engine's own instance and steps, so a plugin finds the same services and gives the same bits.
//
//   main      starts the threads
//   requests  answers the sockets
//   audio     plays the hops
//   frames    the calls and services of the frame lane
//   services  has the host do what needs the preset
//   guard     tells the host who crashed, and keeps a plugin from taking the memory or a core, or outliving
//   the host
#pragma once

#include "engine/hop.h"

// A node in this process. Its address is its handle.
typedef struct wj_guest {
    uint64_t serial;
    wj_instance *instance;
    wj_node_spec spec;
    wj_arena arena; // holds that
    wj_region region;
    wj_region_size size;
    float *input; // a copy, since the host may fill the region again while `after` runs
    bool has_told_of_outdating;
} wj_guest;

typedef struct wj_child_state {
    wj_engine engine;
    wj_child_notes *notes;
    _Atomic uint64_t finished_hops;
    _Atomic pid_t audio_thread;
    atomic_int followed_priority; // the host's, by which that thread has set its own
    atomic_bool needs_rtkit;      // the limits have refused that
} wj_child_state;

extern wj_child_state wj_this_child;

static inline wj_guest *wj_guest_of(uint64_t handle)
{
    return (wj_guest *)(uintptr_t)handle; // NOLINT(performance-no-int-to-ptr)
}

_Noreturn void wj_child_main(void);
_Noreturn void wj_answer_requests(wj_channel socket);
_Noreturn void wj_play_hops(void);

// [audio] Follows the priority of the host's process thread.
void wj_follow_priority(int hosts);
// [watcher] Demotes an audio thread that is late, and asks rtkit for one that was refused.
void wj_tend_priority(void);

void wj_answer_frame_call(wj_guest *guest, wj_request_to_child request, wj_ipc *in, wj_ipc *out);

const wj_host *wj_child_services(void);
void wj_add_frame_services(wj_host *services);
// Sends a message, and replaces it with the host's answer.
void wj_ask_host(wj_ipc *ipc, wj_channel socket);
// Writes the status of a call into the plugin as an error, and clears the node's.
void wj_write_result(wj_ipc *out, wj_guest *guest, wj_status status);
void wj_give_readouts(wj_guest *guest);

// Before any plugin is loaded.
wj_status wj_guard_process(wj_error *error);
// On each thread that calls plugins, as it starts.
void wj_guard_thread(void);
_Noreturn void wj_watch(void);
// Each use of a guest lies between these, so that a crash can be laid at its door.
void wj_enter_guest(const wj_guest *guest);
void wj_leave_guest(void);

// Writes what the host needs for a stand-in: `error` if that holds one, and else the descriptor.
void wj_write_description(wj_ipc *ipc, const wj_plugin *plugin, wj_error *error);
