// The CUDA half of `bank`, which `binaural` runs too.
#pragma once

#include "plugins/spatial/bank/setup.h"

struct wj_cuda_bank;

// For the wj_bank that the node's `setup` begins with.
wj_status wj_cuda_bank_create(wj_node *node, wj_cuda_bank **made);
wj_status wj_cuda_bank_play(wj_node *node, const wj_cuda_bank *bank, const wj_block *block);
