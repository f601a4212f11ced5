#include "control/dispatch.h"

#include "base/digest.h"
#include "base/message.h"
#include "control/address_forms.h"
#include "control/host_addresses.h"
#include "control/pattern.h"
#include "control/ramp_player.h"
#include "preset/commands.h"

#include <inttypes.h>

static const double furthest_s = 24 * 3600;

// One pass over a packet, for the messages whose tags lie from `first_tag` until `now`.
typedef struct pass {
    wj_call call;
    uint64_t first_tag, now;
    uint64_t next_tag; // the earliest that lies ahead, or 0
    size_t messages;
    uint64_t addresses;      // a digest of theirs
    wj_bundle *cut;          // if not NULL, the messages are being sorted into this, behind `call.request`
    bool is_too_soon_to_act; // see `acts_at_once`
    bool is_refused, is_malformed, needs_graph;
} pass;

static void refuse(const wj_call *call, const char *address, const char *reason)
{
    wj_send_text(wj_call_sender(call), "/host/error", address, reason);
    wj_call_complain(call, address, reason);
}

static bool has_graph_for(const wj_call *call)
{
    const wj_osc *osc = call->osc;
    return osc->graph && (call->bundle || !wj_bundles_have_cue(osc->bundles, &call->sender));
}

static wj_status wait_for_graph(wj_call *call, const char *bytes, size_t size, uint64_t first_tag)
{
    if (!wj_waiting_add(&call->osc->early, &call->sender, first_tag, bytes, size))
        return wj_fail(&call->error, WJ_FAILED, "too many messages are waiting for their graph");
    return WJ_OK;
}

static wj_status dispatch(pass *self, const wj_message *message)
{
    wj_call *call = &self->call;
    self->is_malformed |= message->fault != NULL;
    if (message->fault)
        return wj_fail(&call->error, WJ_BAD_INPUT, "%s", message->fault);
    const bool is_ramp = strcmp(message->address, wj_host_commands[WJ_HOST_RAMP].address) == 0;
    if (strncmp(message->address, "/host/", 6) == 0 && !is_ramp)
        return wj_call_command(call, message->address);
    // What follows a scene command is for that scene, so it cannot be tried yet.
    if (call->is_trial && (call->has_scene_command || !has_graph_for(call))) {
        self->needs_graph |= !call->has_scene_command;
        return WJ_OK;
    }
    if (!has_graph_for(call))
        return wait_for_graph(call, message->bytes, message->size, 0);
    return is_ramp ? wj_call_ramp(call) : wj_call_surface(call);
}

// A trial of each message up to the first scene command tells what it asks for. See bundle.h.
static wj_status sort(pass *self, const wj_message *message, bool is_due)
{
    wj_call *call = &self->call;
    wj_bundle *bundle = self->cut;
    const size_t builds = call->builds;
    if (!is_due || call->has_scene_command)
        return wj_bundle_add_message(&bundle->rest, message, !is_due, &call->error);
    WJ_TRY(dispatch(self, message));
    if (call->builds == builds || (call->has_scene_command && bundle->change_count > 0))
        return wj_bundle_add_message(&bundle->rest, message, false, &call->error);
    if (!call->has_scene_command)
        return wj_bundle_add_change(bundle, call->request, &call->error);
    if (wj_request_replaces_scene(call->request)) {
        const wj_bundle_part empty = bundle->for_old_scene;
        bundle->for_old_scene = bundle->rest;
        bundle->rest = empty;
    }
    return WJ_OK;
}

static void on_message(void *context, const wj_message *message)
{
    pass *self = context;
    wj_call *call = &self->call;
    const double ahead_s = wj_seconds_until(message->time_tag, self->now);
    // Answering another host's answers would never end.
    if (message->time_tag < self->first_tag || strcmp(message->address, "/host/error") == 0 ||
        strcmp(message->address, "/host/done") == 0 || (self->is_refused && call->is_trial))
        return;
    if (ahead_s > 0 && (!self->next_tag || message->time_tag < self->next_tag))
        self->next_tag = message->time_tag;
    self->messages++;
    self->addresses = wj_digest_text(self->addresses, message->address);
    call->message = message;
    call->error.status = WJ_OK;
    if (ahead_s > furthest_s)
        wj_fail(&call->error, WJ_BAD_INPUT, "its time tag is %.0f hours ahead, and the limit is %.0f",
                ahead_s / 3600, furthest_s / 3600);
    else if (self->cut ? sort(self, message, ahead_s <= 0) == WJ_OK
                       : (ahead_s > 0 && !message->fault) || dispatch(self, message) == WJ_OK)
        return;
    self->is_refused = true;
    refuse(call, message->address, call->error.message);
}

static pass start_trial(wj_osc *osc, const wj_peer *sender, wj_bundle *bundle, uint64_t first_tag,
                        uint64_t now)
{
    return (pass){{osc, *sender, .is_trial = true, .bundle = bundle, .pattern_budget = WJ_PATTERN_BUDGET},
                  first_tag,
                  now};
}

// Asks for the graph that a bundle needs, and leaves the rest of it with that request.
static void defer(const pass *trial, char *bytes, size_t size)
{
    wj_osc *osc = trial->call.osc;
    wj_request request = {0};
    pass sorting = start_trial(osc, &trial->call.sender, trial->call.bundle, trial->first_tag, trial->now);
    wj_error error = {0};
    sorting.call.request = &request;
    sorting.call.due_ns = trial->call.due_ns;
    sorting.cut = wj_bundle_new(&osc->bundles, &trial->call.sender, trial->call.builds, trial->call.bundle);
    if (!sorting.cut) {
        refuse(&trial->call, bytes, "out of memory");
        return;
    }
    wj_packet_read(bytes, size, on_message, &sorting);
    request.bundle = sorting.cut;
    request.bundle->has_cue = trial->call.has_cue;
    if (request.bundle->change_count > 0) {
        // As with one key, a later bundle to the same addresses may take its place.
        request.kind = WJ_REQUEST_CHANGE;
        snprintf(request.key, sizeof request.key, "%" PRIx64, sorting.addresses);
        snprintf(request.address, sizeof request.address, "%s", request.bundle->changes->address);
    }
    if (!sorting.is_refused && wj_osc_request(osc, &request, &error) == WJ_OK)
        return;
    if (!sorting.is_refused)
        refuse(&trial->call, request.address, error.message);
    wj_bundle_free(&osc->bundles, request.bundle);
}

// Returns false if it is too soon for that.
static bool take(pass trial, char *bytes, size_t size)
{
    wj_osc *osc = trial.call.osc;
    pass real = trial;
    const bool is_whole = wj_packet_read(bytes, size, on_message, &trial);
    osc->malformed += !is_whole || trial.is_malformed;
    if (!is_whole)
        wj_call_complain(&trial.call, "a packet", "it is not well-formed OSC");
    if (!is_whole || trial.is_refused)
        return true;
    if (trial.is_too_soon_to_act && (trial.call.acts_at_once || trial.needs_graph))
        return false;
    const char *name = bytes; // a message's address, or "#bundle"
    if (trial.needs_graph) {
        if (wait_for_graph(&trial.call, bytes, size, trial.first_tag) != WJ_OK)
            refuse(&trial.call, name, trial.call.error.message);
    } else if (trial.call.builds > 0 && trial.messages > 1) {
        defer(&trial, bytes, size);
    } else if (trial.next_tag &&
               !wj_waiting_add(&osc->timed, &trial.call.sender, trial.next_tag, bytes, size)) {
        refuse(&trial.call, name, "too many bundles are waiting for their time");
    } else {
        real.call.is_trial = false;
        wj_packet_read(bytes, size, on_message, &real);
    }
    return true;
}

void wj_osc_take(wj_osc *osc, const wj_peer *sender, char *bytes, size_t size)
{
    osc->received++;
    take(start_trial(osc, sender, NULL, 0, wj_time_tag_now()), bytes, size);
}

void wj_osc_take_early(wj_osc *osc, wj_held_packet *packet)
{
    take(start_trial(osc, &packet->sender, NULL, packet->time_tag, wj_time_tag_now()), packet->bytes,
         packet->size);
}

bool wj_osc_take_timed(wj_osc *osc, wj_held_packet *packet, int64_t due_ns, bool may_act)
{
    pass trial = start_trial(osc, &packet->sender, NULL, packet->time_tag, packet->time_tag);
    trial.call.due_ns = due_ns;
    trial.is_too_soon_to_act = !may_act;
    return take(trial, packet->bytes, packet->size);
}

bool wj_osc_try_part(wj_osc *osc, wj_bundle *bundle, const wj_bundle_part *part)
{
    pass trial = start_trial(osc, &bundle->sender, bundle, 0, wj_time_tag_now());
    return part->size == 0 ||
           (wj_packet_read(part->bytes, part->size, on_message, &trial) && !trial.is_refused);
}

void wj_osc_take_part(wj_osc *osc, wj_bundle *bundle, wj_bundle_part *part)
{
    if (part->size > 0)
        take(start_trial(osc, &bundle->sender, bundle, 0, wj_time_tag_now()), part->bytes, part->size);
    part->size = 0;
}
