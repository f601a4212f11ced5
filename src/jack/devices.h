// On PipeWire, `system:playback_1` and the like stand for whichever device is the default. This holds each
// such name to the device that it first stood for, so that pulling a plug never sends a rig's sound to a
// laptop's loudspeakers, nor its microphone into the rig. Control thread.
#pragma once

#include <jack/jack.h>

typedef struct wj_devices {
    char *homes; // an envz of each such name, with the own name of its port
    char *known; // an argz of all the ports that were there at the time
    size_t homes_size, known_size;
} wj_devices;

// The port that a name means, or NULL. While its device is away, one that has come since may take its place.
jack_port_t *wj_devices_find_port(wj_devices *devices, jack_client_t *jack, const char *name);
void wj_devices_free(wj_devices *devices);
