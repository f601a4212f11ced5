// The CUDA half of `bank`, which `binaural` runs too.
#pragma once

#include "plugins/spatial/bank/setup.h"

wj_status wj_bank_cuda_create(wj_node *node, const wj_value *values);
wj_status wj_bank_cuda_process(wj_node *node, const wj_block *block);
