// Where the preset's input begins, for a node that has a latency before it.
#pragma once

#include <warpjack/plugin.h>

// [process, in a CPU half] How many frames from the start of this block are still only that latency's
// silence.
static inline uint64_t wj_frames_before_stream(const wj_node *node, const wj_block *block)
{
    const uint64_t played = *block->clock * node->period;
    return played < block->latency_frames ? block->latency_frames - played : 0;
}
