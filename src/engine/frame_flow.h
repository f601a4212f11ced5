// The frame thread's calls into the nodes: batches, values, messages and ends. frame_lane.c has the thread
// itself.
#pragma once

#include "engine/frame_lane.h"

static inline bool wj_is_frame_source(const wj_plugin *plugin)
{
    return plugin->input == WJ_PORT_NONE && plugin->output == WJ_PORT_FRAMES;
}

// Moves one batch from each source and ring.
wj_status wj_flow_run_round(wj_frame_lane *lane, wj_lane_order order, bool *worked);
wj_status wj_flow_end_node(wj_frame_lane *lane, wj_instance *instance);
// Flushes a node and then all that lies downstream.
wj_status wj_flow_end_branch(wj_frame_lane *lane, wj_lane_order order, size_t index);
// Has a node finish its files. A failure is logged, and marks the lane.
void wj_flow_publish_live(wj_frame_lane *lane, wj_instance *instance);
