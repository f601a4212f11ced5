// Which nodes are linear, and their terms.
#pragma once

#include "response/terms.h"

// Whether its plugin is one of the linear ones, so that its values shape the response.
bool wj_node_has_terms(const wj_vertex *vertex);
// Whether it is known to be linear. One that is bypassed, or only observes, is.
bool wj_node_is_linear(const wj_vertex *vertex);
// Whether its input counts as its output: it does nothing, or is not linear.
bool wj_node_is_passed(const wj_vertex *vertex);

// These are for a node that is not passed. It must be configured, and not yet created.
wj_node_cost wj_node_find_cost(const wj_vertex *vertex);
wj_status wj_node_find_terms(const wj_graph *graph, const wj_vertex *vertex, wj_term_taker taker,
                             wj_error *error);
