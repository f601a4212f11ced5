#include "jack/client.h"

#include "base/clock.h"
#include "base/message.h"
#include "jack/callbacks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

// libjack prints several lines for one fault, some from the process thread. We check each result instead.
static void ignore_message(const char *message)
{
    (void)message;
}

wj_status wj_jack_join(const char *name, const char *server, jack_client_t **jack, wj_error *error)
{
    jack_set_error_function(ignore_message);
    jack_set_info_function(ignore_message);
    if (!*name || strchr(name, ':') || strlen(name) >= (size_t)jack_client_name_size() - 1)
        return wj_fail(error, WJ_BAD_INPUT, "a JACK client's name has 1 to %d characters, and no ':'",
                       jack_client_name_size() - 2);

    server = server ? server : getenv("JACK_DEFAULT_SERVER");
    server = server ? server : "default";
    // jack2 would give the client's socket the server's path, and no other client could join after us.
    if (strcmp(name, server) == 0)
        return wj_fail(error, WJ_BAD_INPUT,
                       "a client cannot share the name '%s' with its server; choose another with --name",
                       name);

    jack_status_t status = 0;
    *jack = jack_client_open(name, JackNoStartServer | JackServerName, &status, server);
    if (*jack && strcmp(jack_get_client_name(*jack), name) == 0)
        return WJ_OK;

    if (!*jack && status & JackServerFailed)
        return wj_fail(error, WJ_FAILED, "no JACK server named '%s' is running for this user", server);
    if (!*jack && !(status & JackNameNotUnique))
        return wj_fail(error, WJ_FAILED, "the JACK server '%s' refused us%s (status %#x)", server,
                       status & JackVersionError ? ": it speaks another version than our libjack" : "",
                       (unsigned)status);
    if (*jack)
        jack_client_close(*jack);
    *jack = NULL;
    return wj_fail(error, WJ_FAILED, "JACK already has a client named '%s'; choose another with --name",
                   name);
}

wj_status wj_jack_format(jack_client_t *jack, wj_format *format, wj_error *error)
{
    *format = (wj_format){.rate_hz = jack_get_sample_rate(jack), .period = jack_get_buffer_size(jack)};
    if (format->period < WJ_MIN_PERIOD || format->period > WJ_MAX_PERIOD)
        return wj_fail(error, WJ_FAILED, "JACK's period is %u frames, and must be from %d to %d",
                       format->period, WJ_MIN_PERIOD, WJ_MAX_PERIOD);
    return WJ_OK;
}

wj_status wj_client_start(wj_client *client, wj_live *live, size_t inputs, size_t outputs, wj_error *error)
{
    if (inputs + outputs > WJ_MAX_PORTS)
        return wj_fail(error, WJ_BAD_INPUT, "the preset needs %zu JACK ports, and the limit is %d",
                       inputs + outputs, WJ_MAX_PORTS);

    client->inputs = inputs;
    client->outputs = outputs;
    for (size_t i = 0; i < inputs + outputs; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s_%zu", i < inputs ? "in" : "out", 1 + (i < inputs ? i : i - inputs));
        client->ports[i] = jack_port_register(client->jack, name, JACK_DEFAULT_AUDIO_TYPE,
                                              i < inputs ? JackPortIsInput : JackPortIsOutput, 0);
        if (!client->ports[i])
            return wj_fail(error, WJ_FAILED, "JACK has no room for the port %s; raise jackd's --port-max",
                           name);
    }
    client->live = live;
    WJ_TRY(wj_client_set_callbacks(client, error));
    return jack_activate(client->jack) ? wj_fail(error, WJ_FAILED, "JACK refused to activate us") : WJ_OK;
}

wj_status wj_client_set_latency(wj_client *client, uint32_t frames, wj_error *error)
{
    client->latency_frames = frames;
    if (jack_recompute_total_latencies(client->jack) != 0)
        return wj_fail(error, WJ_FAILED, "JACK did not take our latency");
    return WJ_OK;
}

static void connect_ports(jack_client_t *jack, const wj_names *peers, jack_port_t *const *ports,
                          bool are_inputs)
{
    for (size_t i = 0; i < peers->count; i++) {
        const char *ours = jack_port_name(ports[i]), *theirs = peers->names[i];
        const int code = are_inputs ? jack_connect(jack, theirs, ours) : jack_connect(jack, ours, theirs);
        if (code != 0 && code != EEXIST)
            wj_log("warning: %s: cannot connect %s with %s: %s", peers->origin, ours, theirs,
                   !jack_port_by_name(jack, theirs) ? "there is no such port"
                   : are_inputs                     ? "it must be an audio output of an active client"
                                                    : "it must be an audio input of an active client");
    }
}

void wj_client_connect(wj_client *client, const wj_preset *preset)
{
    connect_ports(client->jack, &preset->connect_out, client->ports + client->inputs, false);
    connect_ports(client->jack, &preset->connect_in, client->ports, true);
}

void wj_client_close(wj_client *client)
{
    if (!client->jack)
        return;
    // jack2 cancels the process thread wherever it is, so get it out of the driver first.
    wj_live *live = client->live;
    if (live) {
        live->stop_wanted = true;
        const int64_t start_ns = wj_now_ns();
        while (!live->has_stopped && !client->server_is_gone && wj_seconds_since(start_ns) < 5)
            wj_sleep_us(1000);
    }
    if (jack_client_close(client->jack) != 0 && !client->server_is_gone)
        wj_log("warning: JACK did not close our client cleanly");
    client->jack = NULL;
}
