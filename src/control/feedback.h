// Values and readouts as OSC messages, in each form that a surface may know them by: plain, under /norm, and
// on the preset's mapped addresses. Only the types i, f and s are used, since Pure Data reads no others.
#pragma once

#include "control/outbox.h"
#include "engine/values.h"
#include "preset/surface.h"

typedef struct wj_feedback {
    const wj_graph *graph;
    wj_audience to;
    bool sends_norm;
    const char *heard; // the address that `to.spared` sent, and is not sent back
} wj_feedback;

enum wj_forms { WJ_FORM_PLAIN = 1 << 0, WJ_FORM_NORM = 1 << 1, WJ_FORM_MAPPED = 1 << 2, WJ_ALL_FORMS = 7 };

// Sends a value on one address, through `fader` if that is not NULL.
wj_status wj_feedback_send_value(wj_feedback self, const char *address, const wj_target *target,
                                 const wj_fader *fader, wj_error *error);
// Sends every value whose flags include `flags`.
void wj_feedback_send_all(wj_feedback self, uint32_t flags, unsigned forms);
// Tells of a change at its plain address, and of the keys that followed it.
void wj_feedback_announce(wj_feedback self, const char *address, const wj_target *target);
// On /host/mute, and on the addresses that are mapped to it. It needs no graph.
void wj_feedback_send_mute(wj_feedback self, bool is_muted);
// The same for /host/volume_db, and under /norm.
void wj_feedback_send_volume(wj_feedback self, double level_db);
// Sends some of the messages that nodes have announced.
void wj_feedback_send_notes(wj_feedback self);

// The fader of a target's address under /norm. Returns false if it has none.
bool wj_norm_fader(const wj_target *target, wj_fader *fader);
// The same for the host's volume.
wj_fader wj_volume_fader(void);
