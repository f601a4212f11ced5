// Loads an outside plugin's code into this process. Loader thread, or the main one before there is that.
#pragma once

#include "isolation/stand_in.h"

// Gives NULL on failure. Libraries are never unloaded.
const void *wj_find_symbol(const char *path, const char *name, wj_error *error);
// Gives a vetted copy of its descriptor, which is the same for each call and lasts as long as the process.
wj_status wj_open_plugin(const char *path, wj_plugin **plugin, wj_error *error);

// The plugin itself. `built_in` is the descriptor of its family, if it has no library.
wj_status wj_load_plugin(const wj_identity *identity, const wj_plugin *built_in, const wj_plugin **plugin,
                         wj_error *error);
// Whether a child can run it, which is so unless it works in both lanes.
bool wj_can_be_isolated(const wj_plugin *plugin);
