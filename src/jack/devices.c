#include "jack/devices.h"

#include "base/message.h"
#include "jack/pipewire.h"

#include <envz.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NAME = 1024 }; // more than any libjack allows

static const char *home_of(const wj_devices *devices, const char *name)
{
    return envz_get(devices->homes, devices->size, name);
}

// Takes the default device for this kind if it has none yet, and notes the ports of the one that it has.
static void settle(wj_devices *devices, jack_client_t *jack, const char *kind)
{
    for (unsigned number = 1;; number++) {
        char name[2 * MAX_NAME], device[MAX_NAME];
        snprintf(name, sizeof name, "%s%u", kind, number);
        const jack_port_t *port = jack_port_by_name(jack, name);
        if (!port)
            return;
        const char *own_name = jack_port_name(port), *home = home_of(devices, kind);
        snprintf(device, sizeof device, "%.*s", (int)(strlen(own_name) - strlen(jack_port_short_name(port))),
                 own_name);
        if (home && strcmp(home, device) != 0)
            return;
        if (!home_of(devices, name) && (envz_add(&devices->homes, &devices->size, kind, device) != 0 ||
                                        envz_add(&devices->homes, &devices->size, name, own_name) != 0))
            wj_log("warning: out of memory, so %s is not connected yet", name);
    }
}

jack_port_t *wj_devices_find_port(wj_devices *devices, jack_client_t *jack, const char *name)
{
    char kind[MAX_NAME];
    const char *number = strrchr(name, '_');
    jack_port_t *port = jack_port_by_name(jack, name);
    if (!wj_jack_is_pipewire() || strncmp(name, "system:", strlen("system:")) != 0 || !number ||
        (port && strcmp(jack_port_name(port), name) == 0))
        return port;
    snprintf(kind, sizeof kind, "%.*s", (int)(number + 1 - name), name);
    if (!home_of(devices, name))
        settle(devices, jack, kind);
    const char *home = home_of(devices, name);
    return home ? jack_port_by_name(jack, home) : NULL;
}

void wj_devices_free(wj_devices *devices)
{
    free(devices->homes);
    *devices = (wj_devices){0};
}
