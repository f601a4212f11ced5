// The other forms of an address: the preset's map, /norm, and patterns. Control thread.
#pragma once

#include "control/call.h"

// Handles a message as one from the control of this mapping.
wj_status wj_call_mapping(wj_call *call, const wj_mapping *mapping);
// Handles a message to any address outside /host, by way of the plain addresses that it stands for. There
// must be a graph.
wj_status wj_call_any_form(wj_call *call);
