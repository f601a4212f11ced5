// ADM-OSC 1.0, for the node that the preset's `osc: {adm: NODE}` names. Control thread.
#pragma once

#include "control/call.h"

// Whether the address lies under /adm, and is no node's.
bool wj_is_adm_address(const wj_preset *preset, const char *address);
wj_status wj_call_adm(wj_call *call);
