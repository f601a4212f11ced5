// A second JACK client that plays noise, so that a live workload does not run on silence.
#pragma once

#include "jack/client.h"

#define WJ_NOISE_CLIENT "warpjack-noise"

enum { WJ_NOISE_SAMPLES = 1 << 16 };

typedef struct wj_noise_client {
    jack_client_t *jack; // joined by the caller, who also closes it
    jack_port_t *ports[WJ_MAX_PORTS];
    size_t channels, position;
    float samples[WJ_NOISE_SAMPLES + WJ_MAX_PERIOD];
} wj_noise_client;

// Makes the ports out_1 and so on, and starts to play.
wj_status wj_noise_client_start(wj_noise_client *client, size_t channels, wj_error *error);
