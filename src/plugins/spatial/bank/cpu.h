// The CPU half of `bank`, which `binaural` runs too. It is all on the process thread.
#pragma once

#include "plugins/spatial/bank/setup.h"

typedef struct wj_cpu_bank wj_cpu_bank;

// [loader] For the wj_bank that the node's `setup` begins with.
wj_status wj_cpu_bank_create(wj_node *node, wj_cpu_bank **made);
// [process]
void wj_cpu_bank_play(const wj_cpu_bank *self, const wj_block *block);
