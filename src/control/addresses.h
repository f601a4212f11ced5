// What each OSC address means. Control thread.
#pragma once

#include "control/osc.h"

// One message being handled.
typedef struct wj_call {
    wj_osc *osc;
    wj_peer sender;
    const wj_message *message;
    int64_t due_ns;         // when it is to be heard, or WJ_AT_ONCE
    bool acts_at_once;      // a message so far does more than the process thread can hold until then
    bool is_trial;          // only find out whether it would be refused
    wj_bundle *bundle;      // the one that the message has waited in, or NULL
    size_t builds;          // in a trial: the messages so far that need a new graph
    bool has_scene_command; // one of them loads, prepares or cues a scene
    bool has_prepare, has_cue;
    wj_request *request; // if not NULL, it gets what a trial would have asked for
    size_t pattern_budget;
    wj_error error;
} wj_call;

// These two take the plain form of what the message's own address stands for. The first is for one under
// /host.
wj_status wj_call_command(wj_call *call, const char *address);
// The second is for a node's, whose numbers go through `fader` if that is not NULL. There must be a graph.
wj_status wj_call_node(wj_call *call, const char *address, const wj_fader *fader);
// /host/volume_db, in the same way. It needs no graph.
wj_status wj_call_volume(wj_call *call, const wj_fader *fader);
// /host/ramp. There must be a graph.
wj_status wj_call_ramp(wj_call *call);
// Ends the ramps of a target that the call is about to set.
wj_status wj_call_end_ramps(wj_call *call, const wj_target *target);
// Any address outside /host: plain, mapped, under /norm, or a pattern. There must be a graph.
wj_status wj_call_surface(wj_call *call);

// Logs a refusal, unless there have been too many of late.
void wj_call_complain(const wj_call *call, const char *what, const char *reason);
// Whether a part of a bundle that has waited would be taken. If not, its sender is told why.
bool wj_osc_try_part(wj_osc *osc, wj_bundle *bundle, const wj_bundle_part *part);
// Handles that part, and empties it.
void wj_osc_take_part(wj_osc *osc, wj_bundle *bundle, wj_bundle_part *part);
// Ends the wait of what came with a request, or behind it, now that its graph is the one served.
void wj_osc_resume(wj_osc *osc, wj_request *request);
// A scene brings its own levels, but whoever turned one down while it was on its way meant it to stay down.
void wj_osc_keep_quieter_values(wj_osc *osc, const wj_request *request);
// After a bundle has set a key: sets again the parts of it that were set while the bundle waited.
void wj_osc_restore_later_values(wj_osc *osc, const wj_bundle *bundle, const wj_value *key);
// While every place is taken: finds out which subscribers are no longer there.
void wj_osc_probe_subscribers(wj_osc *osc);
bool wj_osc_is_own_port(const wj_osc *osc, const wj_peer *peer);
// Handles a packet that has waited for its graph.
void wj_osc_take_early(wj_osc *osc, wj_held_packet *packet);
// Handles one whose time is `due_ns`. Returns false, and does nothing, if some of it would act at once and
// `may_act` is false.
bool wj_osc_take_timed(wj_osc *osc, wj_held_packet *packet, int64_t due_ns, bool may_act);

static inline wj_audience wj_call_sender(const wj_call *call)
{
    return (wj_audience){&call->osc->outbox, &call->sender};
}

// For a change that this call made. Echoing a value to where it came from would fight the finger on the
// fader.
static inline wj_feedback wj_call_others(const wj_call *call)
{
    wj_feedback others = wj_osc_feedback(call->osc, NULL);
    others.to.spared = &call->sender;
    others.heard = call->message->address;
    return others;
}

void wj_call_done(const wj_call *call, const wj_peer *to);
// Passes a request on to the host, in the name of this call.
wj_status wj_call_request(wj_call *call, wj_request *request);
// A trigger fires with no argument or a non-zero one, so that a button's press and release fire it once.
wj_status wj_call_is_press(wj_call *call, bool *is_press);
