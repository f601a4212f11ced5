// Brings the responses of a SOFA file into a bank, with their delays and at the graph's rate.
#pragma once

#include "formats/sofa.h"

// [configure] Fills in `responses` of the node's bank, and sets the node's latency.
wj_status wj_load_sofa_responses(wj_node *node, const wj_sofa *sofa, const char *path);
