#include "net/announce.h"

#include "base/message.h"

#include <avahi-client/publish.h>
#include <avahi-common/alternative.h>
#include <avahi-common/error.h>
#include <avahi-common/malloc.h>
#include <avahi-common/thread-watch.h>
#include <stdlib.h>

typedef struct service {
    const char *type;
    wj_peer local;
} service;

// Once it is open, all of this belongs to Avahi's thread.
struct wj_announcer {
    service services[2];
    size_t count;
    char *name;
    AvahiThreadedPoll *poll;
    AvahiClient *client;
    AvahiEntryGroup *group;
};

static void warn(int code)
{
    wj_log("warning: our ports are not announced: %s", avahi_strerror(code));
}

static int add_services(wj_announcer *self)
{
    int code = avahi_entry_group_reset(self->group);
    for (const service *each = self->services; code == AVAHI_OK && each < self->services + self->count;
         each++)
        code = avahi_entry_group_add_service(
            self->group, AVAHI_IF_UNSPEC,
            each->local.address.ss_family == AF_INET ? AVAHI_PROTO_INET : AVAHI_PROTO_UNSPEC, 0, self->name,
            each->type, NULL, NULL, (uint16_t)wj_port_of(&each->local), "txtvers=1", NULL);
    return code == AVAHI_OK ? avahi_entry_group_commit(self->group) : code;
}

// A name that is taken becomes "warpjack #2".
static void publish(wj_announcer *self, bool is_taken)
{
    int code = is_taken ? AVAHI_ERR_COLLISION : add_services(self);
    for (int tries = 0; code == AVAHI_ERR_COLLISION && tries < 100; tries++) {
        char *next = avahi_alternative_service_name(self->name);
        if (!next)
            break;
        avahi_free(self->name);
        self->name = next;
        code = add_services(self);
    }
    if (code != AVAHI_OK)
        warn(code);
}

static void on_group(AvahiEntryGroup *group, AvahiEntryGroupState state, void *argument)
{
    wj_announcer *self = argument;
    if (state == AVAHI_ENTRY_GROUP_ESTABLISHED)
        wj_log("announced by mDNS as '%s'", self->name);
    else if (state == AVAHI_ENTRY_GROUP_COLLISION)
        publish(self, true);
    else if (state == AVAHI_ENTRY_GROUP_FAILURE)
        warn(avahi_client_errno(avahi_entry_group_get_client(group)));
}

static void on_client(AvahiClient *client, AvahiClientState state, void *argument)
{
    wj_announcer *self = argument;
    int code = AVAHI_OK;
    if (state == AVAHI_CLIENT_S_RUNNING) {
        if (self->group || (self->group = avahi_entry_group_new(client, on_group, self)))
            publish(self, false);
        else
            code = avahi_client_errno(client);
    } else if (state == AVAHI_CLIENT_FAILURE) {
        warn(avahi_client_errno(client));
        if (client != self->client || avahi_client_errno(client) != AVAHI_ERR_DISCONNECTED)
            return;
        avahi_client_free(client); // with its group
        self->client = NULL;
        self->group = NULL;
        self->client = avahi_client_new(avahi_threaded_poll_get(self->poll), AVAHI_CLIENT_NO_FAIL, on_client,
                                        self, &code);
    } else if (self->group) { // the machine's name is changing
        code = avahi_entry_group_reset(self->group);
    }
    if (code != AVAHI_OK)
        warn(code);
}

static void offer(wj_announcer *self, const char *type, const wj_peer *local)
{
    if (local && !wj_peer_is_loopback(local))
        self->services[self->count++] = (service){type, *local};
}

wj_status wj_announcer_open(const char *name, const wj_peer *osc, const wj_peer *http, wj_announcer **opened,
                            wj_error *error)
{
    wj_announcer *self = *opened = calloc(1, sizeof *self);
    if (!self)
        return wj_out_of_memory(error);
    offer(self, "_osc._udp", osc);
    offer(self, "_oscjson._tcp", http);
    if (!self->count)
        return wj_fail(error, WJ_BAD_INPUT,
                       "--announce needs a port that other machines can reach, as in --osc 0.0.0.0:9000 "
                       "--http 0.0.0.0:8080");
    if (!(self->name = avahi_strdup(name)) || !(self->poll = avahi_threaded_poll_new()))
        return wj_out_of_memory(error);
    int code = AVAHI_OK;
    self->client = avahi_client_new(avahi_threaded_poll_get(self->poll), 0, on_client, self, &code);
    if (!self->client)
        return wj_fail(error, WJ_FAILED, "--announce needs avahi-daemon: %s", avahi_strerror(code));
    if (avahi_threaded_poll_start(self->poll) < 0)
        return wj_fail(error, WJ_FAILED, "cannot start Avahi's thread");
    if (osc && wj_peer_is_loopback(osc))
        wj_log("warning: OSC listens on the loopback, so it is not announced; name a host in --osc");
    if (http && wj_peer_is_loopback(http))
        wj_log("warning: OSCQuery listens on the loopback, so it is not announced; name a host in --http");
    return WJ_OK;
}

void wj_announcer_close(wj_announcer *self)
{
    if (!self)
        return;
    if (self->poll)
        (void)avahi_threaded_poll_stop(self->poll); // which fails only if it never started
    if (self->client)
        avahi_client_free(self->client);
    if (self->poll)
        avahi_threaded_poll_free(self->poll);
    avahi_free(self->name);
    free(self);
}
