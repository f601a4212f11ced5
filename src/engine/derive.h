// Calls a running node's `derive` for the control thread, which no plugin may hold up for good.
#pragma once

#include "engine/instance.h"

// As wj_instance_derive. Returns false if the plugin has not returned, now or earlier. The node has then
// failed, and its `derived` is not to be read.
bool wj_derive_in_time(wj_instance *instance, const wj_node_spec *spec);
