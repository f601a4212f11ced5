// Finds the terms of a linear node whose response dies away, by playing impulses into a copy of it on the
// CPU.
#pragma once

#include "response/terms.h"

wj_node_cost wj_probe_find_cost(const wj_vertex *vertex);
wj_status wj_probe(const wj_graph *graph, const wj_vertex *vertex, wj_term_taker taker, wj_error *error);
