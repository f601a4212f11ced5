// Publishes our ports by mDNS, through the machine's Avahi daemon, and again whenever that restarts.
#pragma once

#include "net/socket.h"

typedef struct wj_announcer wj_announcer;

// Announces those of the two that other machines can reach; either may be NULL. It fails if that leaves
// none, or there is no daemon. Whatever the result, the caller closes `*opened`.
wj_status wj_announcer_open(const char *name, const wj_peer *osc, const wj_peer *http, wj_announcer **opened,
                            wj_error *error);
// Harmless on NULL.
void wj_announcer_close(wj_announcer *self);
