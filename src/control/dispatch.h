// From a packet to the handlers of its messages. Control thread.
//
// A packet is all or nothing, so a dry run checks every message before any is applied. A packet that passes
// is applied now, queued for its graph or its time tag, or deferred until a new graph is built (deferred.h).
#pragma once

#include "control/osc_state.h"

// Handles a packet that has just arrived.
void wj_osc_take(wj_osc *osc, const wj_peer *sender, char *bytes, size_t size);
// Handles a packet that was queued for its graph.
void wj_dispatch_queued(wj_osc *osc, wj_queued_packet *packet);
// Handles a packet that was queued for its time, which is `due_ns`. Returns false, and does nothing, if a
// message in it would have an immediate effect and `is_imminent` is false.
bool wj_dispatch_timed(wj_osc *osc, wj_queued_packet *packet, int64_t due_ns, bool is_imminent);
// Whether a part of a deferred bundle would be accepted. If not, its sender is told why.
bool wj_dispatch_check_part(wj_osc *osc, wj_deferred_bundle *bundle, const wj_deferred_part *part);
// Handles a part of a deferred bundle, and empties it.
void wj_dispatch_part(wj_osc *osc, wj_deferred_bundle *bundle, wj_deferred_part *part);
// For a render: applies one message now, or in a dry run only finds out whether it would be refused.
wj_status wj_osc_play(wj_osc *osc, const wj_message *message, bool is_dry_run, wj_error *error);
