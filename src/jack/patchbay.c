#include "jack/patchbay.h"

#include "base/clock.h"
#include "base/message.h"
#include "jack/pipewire.h"
#include "preset/ports.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const double retry_s = 0.1;
// A server that shuts down undoes our connections first. One that is lost is kept in mind until that is ruled
// out.
static const double doubt_s = 0.5;

// PipeWire agrees on buffers only after jack_connect has returned, which takes it some milliseconds, and JACK
// has no call that tells when.
enum { LINK_SETTLES_US = 20000 };
enum { MAX_PORT_NAME = 1024 }; // more than any libjack allows

typedef enum cable_state { WANTED, JOINED, LOST } cable_state;

typedef struct wj_cable {
    struct wj_cable *next;
    wj_bank_kind kind;
    bool is_in_preset;
    size_t channel, channels; // the second counts the preset's list
    cable_state state;
    int64_t lost_ns;
    char reached[MAX_PORT_NAME]; // the own name of the port that it was last joined with
    char peer[];                 // a preset may use an alias, or a whole list; see ports.h
} wj_cable;

static jack_port_t *our_port(const wj_client *client, const wj_cable *cable)
{
    const wj_port_bank *bank = &client->banks[cable->kind];
    return client->jack && cable->channel < bank->count ? bank->ports[cable->channel] : NULL;
}

static int patch(int (*change)(jack_client_t *, const char *, const char *), wj_client *client,
                 const wj_cable *cable)
{
    const char *ours = jack_port_name(our_port(client, cable));
    wj_client_note_change(client);
    return wj_bank_is_input(cable->kind) ? change(client->jack, cable->reached, ours)
                                         : change(client->jack, ours, cable->reached);
}

static bool has_port(void *jack, const char *name)
{
    return jack_port_by_name(jack, name);
}

// The own name of the port that a cable should go to, or NULL if that is not there.
static const char *find_peer(wj_patchbay *bay, const wj_client *client, const wj_cable *cable)
{
    char picked[WJ_MAX_PEER_LENGTH + 1];
    const bool is_list = !wj_bank_is_midi(cable->kind) && wj_is_port_list(cable->peer);
    if (is_list &&
        wj_ports_pick(cable->peer, has_port, client->jack, cable->channel, picked) != cable->channels)
        return NULL;
    jack_port_t *port = wj_devices_find_port(&bay->devices, client->jack, is_list ? picked : cable->peer);
    return port ? jack_port_name(port) : NULL;
}

static const char *say_peer(const wj_cable *cable)
{
    return wj_is_port_list(cable->peer) ? "one of the ports in connect" : cable->peer;
}

static wj_cable *find_or_add(wj_patchbay *bay, wj_bank_kind kind, size_t channel, const char *peer)
{
    for (wj_cable *cable = bay->cables; cable; cable = cable->next)
        if (cable->kind == kind && cable->channel == channel &&
            (strcmp(cable->peer, peer) == 0 || strcmp(cable->reached, peer) == 0))
            return cable;
    wj_cable *cable = malloc(sizeof *cable + strlen(peer) + 1);
    if (!cable) {
        wj_log("warning: out of memory, so the connection with %s will not be kept", peer);
        return NULL;
    }
    *cable = (wj_cable){.next = bay->cables, .kind = kind, .channel = channel};
    memcpy(cable->peer, peer, strlen(peer) + 1);
    return bay->cables = cable;
}

static void drop(wj_cable **link)
{
    wj_cable *cable = *link;
    *link = cable->next;
    free(cable);
}

static bool try_to_join(wj_patchbay *bay, wj_client *client, wj_cable *cable)
{
    const char *peer = our_port(client, cable) ? find_peer(bay, client, cable) : NULL;
    if (!peer)
        return false;
    snprintf(cable->reached, sizeof cable->reached, "%s", peer);
    const int code = patch(jack_connect, client, cable);
    cable->state = code == 0 || code == EEXIST ? JOINED : WANTED;
    return cable->state == JOINED;
}

// The state may lag behind the server, so this asks whatever it says.
static void undo(wj_client *client, wj_cable *cable)
{
    if (our_port(client, cable) && *cable->reached && jack_port_by_name(client->jack, cable->reached) &&
        patch(jack_disconnect, client, cable) != 0 && cable->state == JOINED)
        wj_log("warning: cannot undo the connection with %s", say_peer(cable));
    cable->state = WANTED;
}

// Returns whether it made any connection.
static bool want(wj_patchbay *bay, wj_client *client, const wj_names *peers, wj_bank_kind kind)
{
    bool has_joined = false;
    for (size_t i = 0; i < peers->count; i++) {
        wj_cable *cable = find_or_add(bay, kind, i, peers->names[i]);
        if (cable)
            cable->channels = peers->count;
        if (!cable || cable->is_in_preset)
            continue;
        cable->is_in_preset = true;
        if (try_to_join(bay, client, cable))
            has_joined = true;
        else if (client->jack)
            wj_log("warning: %s: %s %s; it will be connected when that changes", peers->origin,
                   say_peer(cable),
                   !find_peer(bay, client, cable) ? "is not there"
                   : kind == WJ_AUDIO_IN          ? "is not an audio output of an active client"
                                                  : "is not an audio input of an active client");
    }
    return has_joined;
}

// Wants each MIDI port that is there now, and fits. Returns how many do.
static size_t want_midi(wj_patchbay *bay, wj_client *client, const wj_names *patterns, wj_bank_kind kind)
{
    if (!client->jack || patterns->count == 0)
        return 0;
    const char **names = jack_get_ports(client->jack, NULL, JACK_DEFAULT_MIDI_TYPE,
                                        kind == WJ_MIDI_IN ? JackPortIsOutput : JackPortIsInput);
    size_t count = 0;
    for (const char **name = names; name && *name; name++) {
        wj_cable *cable =
            wj_midi_port_fits(client->jack, *name, patterns) ? find_or_add(bay, kind, 0, *name) : NULL;
        count += cable != NULL;
        if (cable && !cable->is_in_preset) {
            cable->is_in_preset = true;
            try_to_join(bay, client, cable);
        }
    }
    jack_free((void *)names);
    return count;
}

static const wj_names *peers_of(const wj_preset *preset, wj_bank_kind kind)
{
    const wj_names *lists[] = {[WJ_AUDIO_IN] = &preset->connect_in,
                               [WJ_AUDIO_OUT] = &preset->connect_out,
                               [WJ_MIDI_IN] = &preset->midi_connect,
                               [WJ_MIDI_OUT] = &preset->midi_send};
    return lists[kind];
}

// A preset that names no connections leaves them as they are.
static bool stays(const wj_client *client, const wj_cable *cable, const wj_names *peers)
{
    if (!cable->is_in_preset || !peers->origin)
        return true;
    if (wj_bank_is_midi(cable->kind))
        return wj_midi_port_fits(client->jack, cable->peer, peers);
    return cable->channel < peers->count && strcmp(peers->names[cable->channel], cable->peer) == 0;
}

void wj_patchbay_follow(wj_patchbay *bay, wj_client *client, const wj_preset *preset)
{
    for (wj_cable **link = &bay->cables; *link;) {
        if (stays(client, *link, peers_of(preset, (*link)->kind))) {
            link = &(*link)->next;
            continue;
        }
        undo(client, *link);
        drop(link);
    }
    for (wj_bank_kind kind = WJ_MIDI_IN; kind <= WJ_MIDI_OUT; kind++) {
        const wj_names *patterns = peers_of(preset, kind);
        wj_midi_patterns_keep(&bay->patterns[kind - WJ_MIDI_IN], patterns);
        if (want_midi(bay, client, patterns, kind) == 0 && patterns->count > 0 && client->jack)
            wj_log("warning: %s: no MIDI port fits; one will be connected when it appears", patterns->origin);
    }
    const bool joined_out = want(bay, client, &preset->connect_out, WJ_AUDIO_OUT);
    if ((want(bay, client, &preset->connect_in, WJ_AUDIO_IN) || joined_out) && wj_jack_is_pipewire())
        wj_sleep_us(LINK_SETTLES_US);
}

static void note_connections(wj_patchbay *bay, const wj_client *client, wj_bank_kind kind)
{
    const wj_port_bank *bank = &client->banks[kind];
    for (size_t i = 0; i < bank->count; i++) {
        const char **peers = jack_port_get_all_connections(client->jack, bank->ports[i]);
        for (const char **peer = peers; peer && *peer; peer++) {
            wj_cable *cable = find_or_add(bay, kind, i, *peer);
            if (cable) {
                cable->state = JOINED;
                snprintf(cable->reached, sizeof cable->reached, "%s", *peer);
            }
        }
        jack_free((void *)peers);
    }
}

// Whether a port is among those registered since we last looked, up to the count `until`.
static bool is_new(const wj_client *client, size_t until, const char *name)
{
    const size_t oldest = until > WJ_NEW_PORTS_KEPT ? until - WJ_NEW_PORTS_KEPT : 0;
    for (size_t i = oldest > client->new_ports_seen ? oldest : client->new_ports_seen; i < until; i++) {
        jack_port_t *port = jack_port_by_id(client->jack, client->new_ports[i % WJ_NEW_PORTS_KEPT]);
        const char *new_name = port ? jack_port_name(port) : NULL;
        if (new_name && strcmp(new_name, name) == 0)
            return true;
    }
    return false;
}

// A preset's connection that was undone stays so, until one of its ports goes or is registered anew.
static void review(wj_patchbay *bay, wj_client *client, size_t new_port_count, wj_cable *cable)
{
    const jack_port_t *ours = our_port(client, cable);
    const char *peer = find_peer(bay, client, cable);
    const bool has_moved = peer && strcmp(peer, cable->reached) != 0;
    if (!ours || !peer || has_moved || is_new(client, new_port_count, peer) ||
        is_new(client, new_port_count, jack_port_name(ours))) {
        cable->state = WANTED;
        if (!peer && !wj_is_port_list(cable->peer) && strcmp(cable->peer, cable->reached) != 0)
            wj_log("warning: %s has gone, so %s waits for it", cable->reached, cable->peer);
    }
}

static void note_changes(wj_patchbay *bay, wj_client *client)
{
    const size_t new_port_count = client->new_port_count; // any later ones are left for the next look
    const int64_t now_ns = wj_now_ns();
    bay->has_lost_sender |= atomic_exchange(&client->has_lost_sender, false);
    for (wj_cable *cable = bay->cables; cable; cable = cable->next) {
        if (cable->state == JOINED) {
            cable->state = LOST;
            cable->lost_ns = now_ns;
        }
    }
    for (wj_bank_kind kind = 0; kind < WJ_BANK_KINDS; kind++)
        note_connections(bay, client, kind);
    for (wj_cable *cable = bay->cables; cable; cable = cable->next)
        if (cable->is_in_preset && cable->state == LOST)
            review(bay, client, new_port_count, cable);
    for (wj_bank_kind kind = WJ_MIDI_IN; kind <= WJ_MIDI_OUT; kind++)
        want_midi(bay, client, &bay->patterns[kind - WJ_MIDI_IN].list, kind);
    client->new_ports_seen = new_port_count;
}

bool wj_patchbay_has_work(const wj_patchbay *bay, const wj_client *client)
{
    const wj_cable *cable = wj_seconds_since(bay->tended_ns) < retry_s ? NULL : bay->cables;
    while (cable && (cable->state == JOINED || (cable->state == LOST && cable->is_in_preset)))
        cable = cable->next;
    return cable || client->wiring_changed;
}

void wj_patchbay_update(wj_patchbay *bay, wj_client *client)
{
    if (atomic_exchange(&client->wiring_changed, false))
        note_changes(bay, client);
    bay->tended_ns = wj_now_ns();
    for (wj_cable **link = &bay->cables; *link && !client->server_is_gone;) {
        wj_cable *cable = *link;
        if (cable->state == WANTED)
            try_to_join(bay, client, cable);
        // A MIDI port may come back under another name, and its pattern then finds it.
        const bool has_gone = cable->is_in_preset
                                  ? wj_bank_is_midi(cable->kind) && !find_peer(bay, client, cable)
                                  : cable->state == LOST && wj_seconds_since(cable->lost_ns) > doubt_s;
        if (has_gone)
            drop(link);
        else
            link = &cable->next;
    }
}

void wj_patchbay_lose_all(wj_patchbay *bay)
{
    for (wj_cable *cable = bay->cables; cable; cable = cable->next)
        cable->state = WANTED;
    bay->has_lost_sender = true;
}

void wj_patchbay_free(wj_patchbay *bay)
{
    while (bay->cables)
        drop(&bay->cables);
    wj_devices_free(&bay->devices);
    for (size_t i = 0; i < sizeof bay->patterns / sizeof *bay->patterns; i++)
        wj_arena_free(&bay->patterns[i].arena);
}
