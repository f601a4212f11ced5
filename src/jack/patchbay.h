// The connections of our ports: makes those that the preset names as their ports appear, and remembers all of
// them for when the server comes back. One thread at a time; see task.h.
#pragma once

#include "jack/client.h"
#include "jack/devices.h"
#include "jack/midi_peers.h"

typedef struct wj_patchbay {
    struct wj_cable *cables;
    wj_devices devices;
    wj_midi_patterns patterns[2]; // for midi_in and midi_out
    bool has_lost_sender;         // midi_in has lost a connection; the owner clears this
    int64_t tended_ns;
} wj_patchbay;

// Wants the preset's connections. Those that only the preset before had are undone.
void wj_patchbay_follow(wj_patchbay *bay, wj_client *client, const wj_preset *preset);
bool wj_patchbay_has_work(const wj_patchbay *bay, const wj_client *client);
// Makes what can be made, and notes what others have done.
void wj_patchbay_update(wj_patchbay *bay, wj_client *client);
// The server has gone, so every connection is wanted again.
void wj_patchbay_lose_all(wj_patchbay *bay);
void wj_patchbay_free(wj_patchbay *bay);
