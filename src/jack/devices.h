// On PipeWire, `system:playback_1` and the like stand for whichever device is the default. This holds all the
// names of one kind to the device that the first of them stood for, so that pulling a plug never sends a
// rig's sound to other loudspeakers, nor another microphone into the rig. Control thread.
#pragma once

#include <jack/jack.h>

// An envz: each such name with the own name of its port, and each kind, as `system:playback_`, with its
// device.
typedef struct wj_devices {
    char *homes;
    size_t size;
} wj_devices;

// The port that a name means, or NULL if that is not there.
jack_port_t *wj_devices_find_port(wj_devices *devices, jack_client_t *jack, const char *name);
void wj_devices_free(wj_devices *devices);
