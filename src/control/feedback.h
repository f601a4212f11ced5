// Values and readouts as OSC messages, in each form that a surface may know them by: plain, under /norm, and
// on the preset's mapped addresses. Only the types i, f and s are used, since Pure Data reads no others.
#pragma once

#include "control/outbox.h"
#include "engine/values.h"
#include "preset/surface.h"

typedef struct wj_feedback {
    const wj_graph *graph;
    wj_recipients to;
    bool sends_norm;
    double volume_db;           // the host's
    const char *except_address; // the only address on which `to.except` is left out
} wj_feedback;

enum wj_forms { WJ_FORM_PLAIN = 1 << 0, WJ_FORM_NORM = 1 << 1, WJ_FORM_MAPPED = 1 << 2, WJ_ALL_FORMS = 7 };

// Sends a value on one address, through `fader` if that is not NULL.
wj_status wj_feedback_send_value(wj_feedback self, const char *address, const wj_target *target,
                                 const wj_fader *fader, wj_error *error);
// Sends the positions of a control that has several mappings. Each shows the highest of its channels.
wj_status wj_feedback_send_axes(wj_feedback self, const wj_surface_control *control, wj_error *error);
// Sends every value whose flags include `flags`.
void wj_feedback_send_all(wj_feedback self, uint32_t flags, unsigned forms);
// Sends a changed value in all its forms, and the keys whose defaults follow it. `address` is the plain one.
void wj_feedback_send_change(wj_feedback self, const char *address, const wj_target *target);
// Sends the mute on /host/mute, and on the addresses that are mapped to it. It needs no graph.
void wj_feedback_send_mute(wj_feedback self, bool is_muted);
// Sends the volume in the same way, and under /norm too.
void wj_feedback_send_volume(wj_feedback self, double level_db);
// Sends the messages that nodes have queued for subscribers, up to a limit for each node.
void wj_feedback_send_node_messages(wj_feedback self);

// The fader of a target's address under /norm. Returns false if it has none.
bool wj_norm_fader(const wj_target *target, wj_fader *fader);
// The fader of /norm/host/volume_db.
wj_fader wj_volume_fader(void);
