// The end of a request: applies the bundle that was deferred until then, and answers the sender. Control
// thread.
//
// For a request that builds a graph, these are called in the order in which they stand here.
#pragma once

#include "control/osc_state.h"

// Fails if a message that was deferred for the request would be refused, with `graph` as the new graph.
wj_status wj_osc_check_deferred(wj_osc *osc, const wj_request *request, wj_graph *graph, wj_error *error);
// Applies the deferred messages that are meant for the old graph. `request` may be NULL.
void wj_osc_end_graph(wj_osc *osc, wj_request *request);
// A new scene brings its own levels. This lowers again those that were turned down while it loaded, since
// the user meant them to stay down.
void wj_osc_keep_quieter_values(wj_osc *osc, const wj_request *request);
// Applies the other deferred messages, once the request's graph is the one served.
void wj_osc_apply_deferred(wj_osc *osc, wj_request *request);
// Tells the sender that its request was done, or why not, and frees its bundle. A failure is logged too.
void wj_osc_answer(wj_osc *osc, wj_request *request, const wj_error *result);

// Answers a request whose value a later request has replaced. It is not logged: a fader makes too many.
void wj_osc_supersede(wj_osc *osc, const wj_request *request);
