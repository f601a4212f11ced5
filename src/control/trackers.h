// The addresses that head trackers and their bridges send unless told otherwise, such as /ypr. Control
// thread.
#pragma once

#include "control/call.h"

// Whether the address is one of those, and no node's key.
bool wj_is_tracker_address(const wj_preset *preset, const char *address);
// Moves the head of every node that has one, and is not locked.
wj_status wj_call_tracker(wj_call *call);
