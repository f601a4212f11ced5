// JACK's MIDI ports and transport, in the engine's terms. Process thread.
#pragma once

#include "jack/client.h"

// Each callback starts with the first of these, and ends with the second.
void wj_jack_receive_midi(wj_client *client, jack_nframes_t frames);
void wj_jack_send_midi(wj_client *client, jack_nframes_t frames);
// Sends nothing, and leaves the engine alone.
void wj_jack_clear_midi(wj_client *client, jack_nframes_t frames);
wj_transport wj_jack_find_transport(const wj_client *client);
