// For `check`: the nodes whose sound reaches each output port.
#pragma once

#include "engine/graph.h"

// Prints a line for each run of ports that have the same way.
void wj_print_paths(const wj_graph *graph);
