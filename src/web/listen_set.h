// The addresses that one client has named in OSCQuery's LISTEN.
#pragma once

#include <warpjack/status.h>

#include <stdbool.h>

typedef struct wj_listen_set {
    char **addresses; // sorted
    size_t count;
} wj_listen_set;

wj_status wj_listen_set_add(wj_listen_set *set, const char *address, wj_error *error);
void wj_listen_set_remove(wj_listen_set *set, const char *address);
void wj_listen_set_clear(wj_listen_set *set);
// Whether the set has this address, or a container above it.
bool wj_listen_set_covers(const wj_listen_set *set, const char *address);
// Returns how many of the set's addresses lie below this one. They are consecutive, from index `*first`.
size_t wj_listen_set_below(const wj_listen_set *set, const char *address, size_t *first);
