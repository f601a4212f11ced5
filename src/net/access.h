// The networks that may send to us. The list does not change once it is filled, so any thread may
// read it.
#pragma once

#include "net/socket.h"

#include <stddef.h>

enum { WJ_MAX_NETWORKS = 64 };

// With no networks, everyone is allowed.
typedef struct wj_access {
    struct wj_network {
        uint8_t host[16];
        unsigned bits;
    } networks[WJ_MAX_NETWORKS];
    size_t count;
} wj_access;

// Adds "10.0.0.0/24", "fd00::/8" or a single address, or several separated by commas. `key` is for messages.
wj_status wj_access_add(wj_access *access, const char *key, const char *text, wj_error *error);
bool wj_access_allows(const wj_access *access, const wj_peer *peer);
