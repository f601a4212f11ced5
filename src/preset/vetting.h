// Finds what is wrong with an outside plugin's descriptor before the host relies on it.
#pragma once

#include "isolation/stand_in.h"

// [main] These copy a struct of any released size to one of today's, and check it. `ours` points to `cpu`.
wj_status wj_vet_plugin(const wj_plugin *theirs, wj_plugin *ours, wj_half *cpu, wj_error *error);
wj_status wj_vet_cuda_half(const wj_plugin *plugin, const wj_half *theirs, wj_half *half, wj_error *error);

// [main, loader] Once for each descriptor that the host learns of.
void wj_warn_of_taken_keys(const wj_plugin *plugin);

// [loader] The rest take a plugin or its stand-in. The first has the stand-in of a library that could not be
// scanned filled in.
wj_status wj_describe_plugin(const wj_plugin *plugin, wj_error *error);
// Asks a family for a member. That of an outside family is a vetted copy, which lasts as long as the process.
wj_status wj_find_member(const wj_plugin *family, const char *name, const wj_plugin **member,
                         wj_error *error);
wj_status wj_set_defaults(const wj_plugin *plugin, const wj_value *keys, wj_value *values, wj_error *error);
