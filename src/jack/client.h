// The JACK client. What waits for the server is called from a task; see task.h.
#pragma once

#include "engine/live.h"
#include "jack/pace.h"
#include "jack/priority.h"
#include "jack/xrun.h"

#include <jack/jack.h>
#include <sys/types.h>

enum { WJ_MAX_PORTS = 1024, WJ_NEW_PORTS_KEPT = 8192 };

// The server's last word on freewheel. jackd has none for a client that joins during it.
typedef enum wj_freewheel { WJ_FREEWHEEL_UNTOLD, WJ_FREEWHEEL_ON, WJ_FREEWHEEL_OFF } wj_freewheel;

typedef enum wj_bank_kind { WJ_AUDIO_IN, WJ_AUDIO_OUT, WJ_MIDI_IN, WJ_MIDI_OUT, WJ_BANK_KINDS } wj_bank_kind;

static inline bool wj_bank_is_input(wj_bank_kind kind)
{
    return kind == WJ_AUDIO_IN || kind == WJ_MIDI_IN;
}

static inline bool wj_bank_is_midi(wj_bank_kind kind)
{
    return kind == WJ_MIDI_IN || kind == WJ_MIDI_OUT;
}

typedef struct wj_port_counts {
    size_t of[WJ_BANK_KINDS];
} wj_port_counts;

// The ports of one kind. JACK's threads use the first `count`.
typedef struct wj_port_bank {
    jack_port_t *ports[WJ_MAX_PORTS];
    atomic_size_t count;
    size_t registered;
    float *buffers[WJ_MAX_PORTS]; // the process thread's own
} wj_port_bank;

// Zeroed, but for `live`, before each time that it joins.
typedef struct wj_client {
    wj_live *live;
    jack_client_t *jack;
    wj_port_bank banks[WJ_BANK_KINDS];
    uint64_t shrunk_at; // the cycle in which a bank's count last fell
    atomic_uint latency_frames;
    atomic_bool is_closing;
    atomic_bool changed_in_freewheel;
    size_t new_ports_seen; // how many of them the patchbay has looked at

    // The process thread's own.
    bool has_been_called;
    wj_pacer pacer;
    wj_xrun_gauge xrun_gauge;
    wj_time_guard guard;

    // From JACK's threads.
    atomic_uint_least64_t cycles;
    atomic_uint period; // of the last cycle
    atomic_bool is_in_callback;
    atomic_bool lost_priority; // the first call could not take its real-time priority back
    atomic_bool lacks_guard;   // nor start its guard
    atomic_bool server_is_gone, wiring_changed, latency_is_stale;
    atomic_bool has_lost_sender; // midi_in has lost a connection; the patchbay clears this
    atomic_bool is_forgotten;    // by a server that is still there
    _Atomic wj_freewheel freewheel;
    _Atomic jack_port_id_t new_ports[WJ_NEW_PORTS_KEPT]; // a ring of the latest to be registered
    atomic_size_t new_port_count;
} wj_client;

// Joins a running server under exactly this name. `server` may be NULL. It gives WJ_UNAVAILABLE if there is
// no such server, or none that is ready. Leave by wj_jack_close, in notifier.h.
wj_status wj_jack_join(const char *name, const char *server, jack_client_t **jack, wj_error *error);
// Deactivates a client and removes these ports, which makes it safe to close even after PipeWire has gone.
void wj_jack_give_up_ports(jack_client_t *jack, jack_port_t *const *ports, size_t count);
// Fails unless we can run at this format.
wj_status wj_jack_check_format(wj_format format, wj_error *error);

// Activates a joined client. Its first process call then attaches `live`.
wj_status wj_client_activate(wj_client *client, wj_error *error);
wj_format wj_client_format(const wj_client *client);
// Call it before changing our ports or connections, which jack2 would undo at the end of a freewheel.
void wj_client_note_change(wj_client *client);
bool wj_client_has_ports(const wj_client *client, wj_port_counts counts);
// Adds ports until there are at least so many. Those that are there keep their connections.
wj_status wj_client_grow(wj_client *client, wj_port_counts counts, wj_error *error);
// Gives up any ports past so many, once the process thread has let go of them. Call it now and then.
void wj_client_shrink(wj_client *client, wj_port_counts counts);
// Has the process thread write only silence. Returns whether it is out of the engine and the driver within so
// many seconds.
bool wj_client_park(wj_client *client, double seconds);
// When it returns, there is no process thread. Harmless on a client that has not joined.
void wj_client_close(wj_client *client);
