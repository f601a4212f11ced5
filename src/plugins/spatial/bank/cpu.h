// The CPU half of `bank`, which `binaural` runs too. It is all on the process thread.
#pragma once

#include "plugins/spatial/bank/setup.h"

wj_status wj_bank_cpu_create(wj_node *node, const wj_value *values);
wj_status wj_bank_cpu_process(wj_node *node, const wj_block *block);
