// Turns the values that have been set into coefficients, and sends those to the two lanes. Control thread.
#pragma once

#include "engine/graph.h"

// Sends all that has been set. Changes with the same time land in the same period. Returns false if some have
// to wait, for room in the queue or for their time; then call it again soon.
bool wj_graph_post(wj_graph *graph);
// The same for a render, between two periods. It makes room in the queue, so that nothing has to wait.
void wj_graph_post_offline(wj_graph *graph);
// Sends every value of a graph that is about to be offered, once its `outgoing` and `is_held` are set.
void wj_graph_post_all(wj_graph *graph);
// Once the outgoing graph is silent: sends a held graph its values.
void wj_graph_end_hold(wj_graph *graph);
