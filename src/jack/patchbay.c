#include "jack/patchbay.h"

#include "base/clock.h"
#include "base/message.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const double retry_s = 0.1;
// A server that shuts down undoes our connections first. One that is lost is kept in mind until that is ruled
// out.
static const double doubt_s = 0.5;

typedef enum cable_state { WANTED, JOINED, LOST } cable_state;

typedef struct wj_cable {
    struct wj_cable *next;
    bool is_input, is_in_preset;
    size_t channel;
    cable_state state;
    int64_t lost_ns;
    char peer[];
} wj_cable;

static jack_port_t *our_port(const wj_client *client, const wj_cable *cable)
{
    const wj_port_bank *bank = cable->is_input ? &client->inputs : &client->outputs;
    return client->jack && cable->channel < bank->count ? bank->ports[cable->channel] : NULL;
}

static int patch(int (*change)(jack_client_t *, const char *, const char *), const wj_client *client,
                 const wj_cable *cable)
{
    const char *ours = jack_port_name(our_port(client, cable));
    return cable->is_input ? change(client->jack, cable->peer, ours)
                           : change(client->jack, ours, cable->peer);
}

// A preset may use an alias, where JACK lists the port's own name.
static bool is_same_peer(const wj_client *client, const wj_cable *cable, const char *name)
{
    if (strcmp(cable->peer, name) == 0)
        return true;
    jack_port_t *port =
        cable->is_in_preset && client->jack ? jack_port_by_name(client->jack, cable->peer) : NULL;
    return port && strcmp(jack_port_name(port), name) == 0;
}

static wj_cable *find_or_add(wj_patchbay *bay, const wj_client *client, bool is_input, size_t channel,
                             const char *peer)
{
    for (wj_cable *cable = bay->cables; cable; cable = cable->next)
        if (cable->is_input == is_input && cable->channel == channel && is_same_peer(client, cable, peer))
            return cable;
    wj_cable *cable = malloc(sizeof *cable + strlen(peer) + 1);
    if (!cable) {
        wj_log("warning: out of memory, so the connection with %s will not be kept", peer);
        return NULL;
    }
    *cable = (wj_cable){.next = bay->cables, .is_input = is_input, .channel = channel};
    memcpy(cable->peer, peer, strlen(peer) + 1);
    return bay->cables = cable;
}

static void drop(wj_cable **link)
{
    wj_cable *cable = *link;
    *link = cable->next;
    free(cable);
}

static bool try_to_join(const wj_client *client, wj_cable *cable)
{
    if (!our_port(client, cable) || !jack_port_by_name(client->jack, cable->peer))
        return false;
    const int code = patch(jack_connect, client, cable);
    cable->state = code == 0 || code == EEXIST ? JOINED : WANTED;
    return cable->state == JOINED;
}

static void want(wj_patchbay *bay, const wj_client *client, const wj_names *peers, bool are_inputs)
{
    for (size_t i = 0; i < peers->count; i++) {
        wj_cable *cable = find_or_add(bay, client, are_inputs, i, peers->names[i]);
        if (!cable || cable->is_in_preset)
            continue;
        cable->is_in_preset = true;
        if (client->jack && !try_to_join(client, cable))
            wj_log("warning: %s: %s %s; it will be connected when that changes", peers->origin, cable->peer,
                   !jack_port_by_name(client->jack, cable->peer) ? "is not there"
                   : are_inputs ? "is not an audio output of an active client"
                                : "is not an audio input of an active client");
    }
}

void wj_patchbay_follow(wj_patchbay *bay, wj_client *client, const wj_preset *preset)
{
    for (wj_cable **link = &bay->cables; *link;) {
        const wj_cable *cable = *link;
        const wj_names *peers = cable->is_input ? &preset->connect_in : &preset->connect_out;
        // A preset that names no connections leaves them as they are.
        const bool stays =
            !cable->is_in_preset || !peers->origin ||
            (cable->channel < peers->count && strcmp(peers->names[cable->channel], cable->peer) == 0);
        if (stays) {
            link = &(*link)->next;
            continue;
        }
        if (cable->state == JOINED && our_port(client, cable) && patch(jack_disconnect, client, cable) != 0)
            wj_log("warning: cannot undo the connection with %s", cable->peer);
        drop(link);
    }
    want(bay, client, &preset->connect_out, false);
    want(bay, client, &preset->connect_in, true);
}

static void note_connections(wj_patchbay *bay, const wj_client *client, const wj_port_bank *bank)
{
    for (size_t i = 0; i < bank->count; i++) {
        const char **peers = jack_port_get_all_connections(client->jack, bank->ports[i]);
        for (const char **peer = peers; peer && *peer; peer++) {
            wj_cable *cable = find_or_add(bay, client, bank == &client->inputs, i, *peer);
            if (cable)
                cable->state = JOINED;
        }
        jack_free((void *)peers);
    }
}

// A preset's connection that was undone stays so, until its peer is registered anew.
static void note_new_ports(wj_patchbay *bay, wj_client *client)
{
    for (jack_port_id_t word = 0; word < WJ_MAX_PORT_IDS / 64; word++) {
        for (uint64_t bits = client->new_ports[word] ? atomic_exchange(&client->new_ports[word], 0) : 0; bits;
             bits &= bits - 1) {
            jack_port_t *port = jack_port_by_id(client->jack, word * 64 + __builtin_ctzll(bits));
            for (wj_cable *cable = bay->cables; port && cable; cable = cable->next)
                if (cable->is_in_preset && cable->state == LOST &&
                    (port == our_port(client, cable) || is_same_peer(client, cable, jack_port_name(port))))
                    cable->state = WANTED;
        }
    }
}

static void note_changes(wj_patchbay *bay, wj_client *client)
{
    for (wj_cable *cable = bay->cables; cable; cable = cable->next) {
        if (cable->state == JOINED) {
            cable->state = LOST;
            cable->lost_ns = wj_now_ns();
        }
    }
    note_connections(bay, client, &client->inputs);
    note_connections(bay, client, &client->outputs);
    note_new_ports(bay, client);
}

void wj_patchbay_tend(wj_patchbay *bay, wj_client *client)
{
    if (atomic_exchange(&client->wiring_changed, false))
        note_changes(bay, client);
    else if (wj_seconds_since(bay->tended_ns) < retry_s)
        return;
    bay->tended_ns = wj_now_ns();
    for (wj_cable **link = &bay->cables; *link && !client->server_is_gone;) {
        wj_cable *cable = *link;
        if (cable->state == WANTED)
            try_to_join(client, cable);
        if (cable->state == LOST && !cable->is_in_preset && wj_seconds_since(cable->lost_ns) > doubt_s)
            drop(link);
        else
            link = &cable->next;
    }
}

void wj_patchbay_lose_all(wj_patchbay *bay)
{
    for (wj_cable *cable = bay->cables; cable; cable = cable->next)
        cable->state = WANTED;
}

void wj_patchbay_free(wj_patchbay *bay)
{
    while (bay->cables)
        drop(&bay->cables);
}
