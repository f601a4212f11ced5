// A live run from start to end: the control loop that joins JACK, OSC, the loader and both lanes.
#pragma once

#include "cli/options.h"

// Plays a preset, which it takes over, until it is told to stop or fails. If it got as far as playing, it
// sets `*stats` in either case.
wj_status wj_session_play(const wj_options *options, wj_engine *engine, wj_preset *preset, json_t **stats,
                          wj_error *error);

// Holds back SIGINT and SIGTERM for the control loop. Call it before any thread starts.
void wj_session_block_signals(void);
