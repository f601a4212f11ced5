// Finds what is wrong with an outside plugin's descriptor before the host relies on it.
#pragma once

#include <warpjack/plugin.h>

// [main] These copy a struct of any released size to one of today's, and check it. `ours` points to `cpu`.
wj_status wj_vet_plugin(const wj_plugin *theirs, wj_plugin *ours, wj_half *cpu, wj_error *error);
wj_status wj_vet_cuda_half(const wj_plugin *plugin, const wj_half *theirs, wj_half *half, wj_error *error);

// [loader] Asks a family for a member. That of an outside family is a vetted copy, which lasts as long as the
// process.
wj_status wj_find_member(const wj_plugin *family, const char *name, const wj_plugin **member,
                         wj_error *error);
