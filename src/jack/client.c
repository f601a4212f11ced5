#include "jack/client.h"

#include "base/clock.h"
#include "base/message.h"
#include "jack/callbacks.h"
#include "jack/notifier.h"
#include "jack/pipewire.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SERVER_NAME = 255 }; // jack2 overruns its stack on a longer one

static const char *say_way_to_pipewire(const char *server)
{
    if (wj_jack_is_pipewire())
        return " (this libjack looks for PipeWire)";
    return strcmp(server, "default") == 0 && wj_pipewire_is_out_of_reach()
               ? ", but PipeWire is: join it with 'pw-jack warpjack', from the package pipewire-jack"
               : "";
}

wj_status wj_jack_join(const char *name, const char *server, jack_client_t **jack, wj_error *error)
{
    if (!*name || strchr(name, ':') || strlen(name) >= (size_t)jack_client_name_size() - 1)
        return wj_fail(error, WJ_BAD_INPUT, "a JACK client's name has 1 to %d characters, and no ':'",
                       jack_client_name_size() - 2);

    server = server ? server : getenv("JACK_DEFAULT_SERVER");
    server = server ? server : "default";
    if (strlen(server) > MAX_SERVER_NAME)
        return wj_fail(error, WJ_BAD_INPUT, "a JACK server's name has at most %d characters",
                       MAX_SERVER_NAME);
    // jack2 would give the client's socket the server's path, and no other client could join after us.
    if (strcmp(name, server) == 0)
        return wj_fail(error, WJ_BAD_INPUT,
                       "a client cannot share the name '%s' with its server; choose another with --name",
                       name);

    jack_status_t status = 0;
    *jack = wj_jack_open(name, server, &status);
    if (*jack && strcmp(jack_get_client_name(*jack), name) == 0)
        return WJ_OK;

    if (!*jack && status & JackServerFailed)
        return wj_fail(error, WJ_UNAVAILABLE, "no JACK server named '%s' is running for this user%s", server,
                       say_way_to_pipewire(server));
    if (!*jack && !(status & JackNameNotUnique))
        return wj_fail(error, status & JackVersionError ? WJ_FAILED : WJ_UNAVAILABLE,
                       "the JACK server '%s' refused us%s (status %#x)", server,
                       status & JackVersionError ? ": it speaks another version than our libjack" : "",
                       (unsigned)status);
    if (*jack)
        wj_jack_close(*jack);
    *jack = NULL;
    return wj_fail(error, WJ_FAILED, "JACK already has a client named '%s'; choose another with --name",
                   name);
}

void wj_jack_give_up_ports(jack_client_t *jack, jack_port_t *const *ports, size_t count)
{
    // Where the server has gone or has forgotten us, these calls report failure, but still free the ports.
    (void)jack_deactivate(jack);
    for (size_t i = 0; i < count; i++)
        (void)jack_port_unregister(jack, ports[i]);
}

wj_status wj_jack_check_format(wj_format format, wj_error *error)
{
    if (format.period < WJ_MIN_PERIOD || format.period > WJ_MAX_PERIOD || format.rate_hz < 1)
        return wj_fail(error, WJ_FAILED, "JACK's period is %u frames, and must be from %d to %d",
                       format.period, WJ_MIN_PERIOD, WJ_MAX_PERIOD);
    return WJ_OK;
}

wj_status wj_client_activate(wj_client *client, wj_error *error)
{
    WJ_TRY(wj_client_set_callbacks(client, error));
    return jack_activate(client->jack) ? wj_fail(error, WJ_FAILED, "JACK refused to activate us") : WJ_OK;
}

// PipeWire tells of a new period only through the calls themselves.
wj_format wj_client_format(const wj_client *client)
{
    const uint32_t period = client->period;
    return (wj_format){.rate_hz = jack_get_sample_rate(client->jack),
                       .period = period ? period : jack_get_buffer_size(client->jack)};
}

void wj_client_note_change(wj_client *client)
{
    if (client->freewheel == WJ_FREEWHEEL_ON && !wj_jack_is_pipewire())
        client->changed_in_freewheel = true;
}

static wj_status grow(wj_client *client, wj_bank_kind kind, size_t count, wj_error *error)
{
    wj_port_bank *bank = &client->banks[kind];
    const bool is_input = wj_bank_is_input(kind), is_midi = wj_bank_is_midi(kind);
    if (count > WJ_MAX_PORTS)
        return wj_fail(error, WJ_BAD_INPUT, "the preset needs %zu %s ports, and the limit is %d", count,
                       is_input ? "input" : "output", WJ_MAX_PORTS);
    for (; bank->registered < count; bank->registered++) {
        char name[32];
        wj_client_note_change(client);
        if (is_midi)
            snprintf(name, sizeof name, "midi_%s", is_input ? "in" : "out");
        else
            snprintf(name, sizeof name, "%s_%zu", is_input ? "in" : "out", bank->registered + 1);
        bank->ports[bank->registered] =
            jack_port_register(client->jack, name, is_midi ? JACK_DEFAULT_MIDI_TYPE : JACK_DEFAULT_AUDIO_TYPE,
                               is_input ? JackPortIsInput : JackPortIsOutput, 0);
        if (!bank->ports[bank->registered])
            return wj_fail(error, WJ_FAILED, "JACK has no room for the port %s; raise %s", name,
                           wj_jack_is_pipewire() ? "PipeWire's jack.max-client-ports" : "jackd's --port-max");
    }
    if (count > bank->count)
        bank->count = count;
    return WJ_OK;
}

bool wj_client_has_ports(const wj_client *client, wj_port_counts counts)
{
    bool has_all = true;
    for (wj_bank_kind kind = 0; kind < WJ_BANK_KINDS; kind++)
        has_all &= client->banks[kind].count >= counts.of[kind];
    return has_all;
}

wj_status wj_client_grow(wj_client *client, wj_port_counts counts, wj_error *error)
{
    for (wj_bank_kind kind = 0; kind < WJ_BANK_KINDS; kind++)
        WJ_TRY(grow(client, kind, counts.of[kind], error));
    return WJ_OK;
}

static void shrink(wj_client *client, wj_port_bank *bank, size_t count)
{
    if (bank->count > count) {
        wj_client_note_change(client);
        // An output that is no longer written would repeat its last period.
        for (size_t i = count; i < bank->count; i++)
            if (jack_port_disconnect(client->jack, bank->ports[i]) != 0)
                wj_log("warning: JACK did not disconnect %s", jack_port_name(bank->ports[i]));
        bank->count = count;
        client->shrunk_at = client->cycles;
    }
    while (bank->registered > bank->count && client->cycles > client->shrunk_at + 1) {
        wj_client_note_change(client);
        if (jack_port_unregister(client->jack, bank->ports[--bank->registered]) != 0)
            wj_log("warning: JACK did not remove a port");
    }
}

void wj_client_shrink(wj_client *client, wj_port_counts counts)
{
    for (wj_bank_kind kind = 0; kind < WJ_BANK_KINDS; kind++)
        shrink(client, &client->banks[kind], counts.of[kind]);
}

bool wj_client_park(wj_client *client, double seconds)
{
    client->is_closing = true;
    for (const int64_t start_ns = wj_now_ns(); client->is_in_callback; wj_sleep_us(200))
        if (wj_seconds_since(start_ns) > seconds)
            return false;
    return true;
}

void wj_client_close(wj_client *client)
{
    if (!client->jack)
        return;
    wj_client_park(client, INFINITY); // jack2 cancels the process thread wherever it is
    // PipeWire 1.4 frees a linked port's buffers twice if its server has gone. jack2 keeps a forgotten port's
    // name taken.
    if (wj_jack_is_pipewire() || client->is_forgotten)
        for (const wj_port_bank *bank = client->banks; bank < client->banks + WJ_BANK_KINDS; bank++)
            wj_jack_give_up_ports(client->jack, bank->ports, bank->registered);
    if (wj_jack_close(client->jack) != 0 && !client->server_is_gone)
        wj_log("warning: JACK did not close our client cleanly");
    wj_time_guard_stop(&client->guard);
    client->jack = NULL;
}
