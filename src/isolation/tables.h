// Descriptors and values in a message. See ipc.h for what it means to carry something.
#pragma once

#include "isolation/ipc.h"

#include <warpjack/plugin.h>

// What a descriptor's functions are, without their code.
enum wj_ability {
    WJ_HAS_DERIVE = 1 << 0,
    WJ_HAS_MEMBERS = 1 << 1,
    WJ_HAS_DEFAULTS = 1 << 2,
    WJ_HAS_PUBLISH = 1 << 3,
};

unsigned wj_abilities_of(const wj_plugin *plugin);

// Carries the data of a descriptor, and returns its wj_ability.
unsigned wj_ipc_carry_plugin(wj_ipc *ipc, wj_plugin *plugin);
// Carries a value for each row of a table, or NULL. Those that are read have a row of zeros after them.
wj_value *wj_ipc_values(wj_ipc *ipc, const wj_param *table, const wj_value *values);
// Carries only the numbers, and whether they are given, between values that have the same form.
void wj_ipc_carry_numbers(wj_ipc *ipc, const wj_param *table, wj_value *values);

// Differs between two descriptors if one would misread the other's values or buffers.
uint64_t wj_plugin_layout(const wj_plugin *plugin);
