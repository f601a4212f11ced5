// What the compilers have made, kept on the disk. An entry is named after all that went into it, and appears
// whole or not at all, so any number of processes may share the folder. Loader thread.
#pragma once

#include "faust/tool.h"

#include <stdint.h>

typedef struct wj_cache_key {
    uint64_t content[2];
    const char *kind;  // the extension of its file
    uint64_t compiler; // tells one installation from another. If there is none it is 0, and any will do.
} wj_cache_key;

// Folds a text into a hash of 128 bits, which stays the same from one release and machine to the next.
void wj_cache_hash(uint64_t hash[2], const char *text);

// Returns false if there is no such entry, or if it is damaged, or from another compiler or user.
bool wj_cache_load(const wj_cache_key *key, wj_blob *blob);
// Also removes the entries that were used least recently. A failure is a warning.
void wj_cache_store(const wj_cache_key *key, wj_blob blob);
// For messages.
const char *wj_cache_folder(char folder[PATH_MAX]);
