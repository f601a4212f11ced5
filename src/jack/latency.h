// Tells JACK how long a signal takes to and from each of our ports.
#pragma once

#include "jack/client.h"

// [control] Reports how many frames a signal spends in us.
void wj_latency_set(wj_client *client, uint32_t frames);
// [JACK's latency callback, or control] Brings one direction up to date. Returns whether any port was not.
bool wj_latency_pass_on(wj_client *client, jack_latency_callback_mode_t mode);
// [control] Does what the callback has left to us. Call it often.
void wj_latency_update(wj_client *client);
