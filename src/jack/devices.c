#include "jack/devices.h"

#include "base/message.h"

#include <argz.h>
#include <envz.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool is_known(const wj_devices *devices, const char *name)
{
    for (const char *known = NULL; (known = argz_next(devices->known, devices->known_size, known));)
        if (strcmp(known, name) == 0)
            return true;
    return false;
}

static void settle(wj_devices *devices, jack_client_t *jack, const char *name, const char *home)
{
    const char **ports = jack_get_ports(jack, NULL, NULL, 0);
    free(devices->known);
    devices->known = NULL;
    devices->known_size = 0;
    if (!ports || argz_create((char *const *)ports, &devices->known, &devices->known_size) != 0 ||
        envz_add(&devices->homes, &devices->homes_size, name, home) != 0)
        wj_log("warning: out of memory, so %s may move to another device", name);
    jack_free((void *)ports);
}

jack_port_t *wj_devices_find_port(wj_devices *devices, jack_client_t *jack, const char *name)
{
    static const char prefix[] = "system:";
    jack_port_t *port = jack_port_by_name(jack, name);
    if (strncmp(name, prefix, sizeof prefix - 1) != 0)
        return port;
    const char *own_name = port ? jack_port_name(port) : NULL;
    const char *home = envz_get(devices->homes, devices->homes_size, name);
    if (!home) {
        if (own_name && strcmp(own_name, name) != 0)
            settle(devices, jack, name, own_name);
        return port;
    }
    jack_port_t *at_home = jack_port_by_name(jack, home);
    return at_home || !own_name || is_known(devices, own_name) ? at_home : port;
}

void wj_devices_free(wj_devices *devices)
{
    free(devices->homes);
    free(devices->known);
    *devices = (wj_devices){0};
}
