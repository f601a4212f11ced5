// Chooses the period of a render, where no clock sets one: the longest that pays.
#pragma once

#include "engine/graph.h"

// Before planning, for a sound of so many frames, which may be INFINITY.
uint32_t wj_period_for_length(const wj_preset *preset, double frames);
// After planning: the longest, up to the graph's own, at which all its signals fit in a fixed amount of
// memory.
uint32_t wj_period_for_width(const wj_graph *graph);
