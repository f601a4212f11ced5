#include "control/dispatch.h"

#include "base/digest.h"
#include "base/message.h"
#include "control/address_forms.h"
#include "control/host_addresses.h"
#include "control/pattern.h"
#include "preset/commands.h"

#include <inttypes.h>

static const double max_ahead_s = 24 * 3600;

// One pass over a packet. It handles the messages whose time tags lie from `first_tag` to `now`.
typedef struct pass {
    wj_call call;
    uint64_t first_tag, now;
    uint64_t next_tag; // the earliest tag after `now`, or 0
    size_t messages;
    uint64_t address_digest;      // of the messages' addresses
    wj_deferred_bundle *deferred; // if not NULL, messages are stored here instead of applied
    bool is_scheduling_only;      // the packet's time is too far ahead for an immediate effect
    bool is_refused, is_malformed, needs_graph;
} pass;

static void refuse(const wj_call *call, const char *address, const char *reason)
{
    wj_send_text(wj_call_sender(call), "/host/error", address, reason);
    wj_call_log_refusal(call, address, reason);
}

static bool has_graph_for(const wj_call *call)
{
    const wj_osc *osc = call->osc;
    return osc->graph && (call->bundle || !wj_deferred_has_cue(osc->deferred, &call->sender));
}

static wj_status queue_for_graph(wj_call *call, const char *bytes, size_t size, uint64_t first_tag)
{
    if (!wj_packet_queue_add(&call->osc->awaiting_graph, &call->sender, first_tag, bytes, size))
        return wj_fail(&call->error, WJ_FAILED, "too many messages are waiting for their graph");
    return WJ_OK;
}

static wj_status dispatch_message(pass *self, const wj_message *message)
{
    wj_call *call = &self->call;
    self->is_malformed |= message->fault != NULL;
    if (message->fault)
        return wj_fail(&call->error, WJ_BAD_INPUT, "%s", message->fault);
    const bool is_for_host = strncmp(message->address, "/host/", 6) == 0;
    wj_host_command command = 0;
    if (is_for_host)
        WJ_TRY(wj_find_host_command(message->address, &command, &call->error));
    if (is_for_host && !wj_host_commands[command].needs_graph)
        return wj_call_host(call, message->address);
    // A message after a scene command is meant for the new scene, so it cannot be checked yet.
    if (call->is_dry_run && (call->has_scene_command || !has_graph_for(call))) {
        self->needs_graph |= !call->has_scene_command;
        return WJ_OK;
    }
    if (!has_graph_for(call))
        return queue_for_graph(call, message->bytes, message->size, 0);
    return is_for_host ? wj_call_host(call, message->address) : wj_call_any_form(call);
}

// Stores a message in the right part of the deferred bundle. Up to the first scene command, a dry run of the
// message shows which part that is. See deferred.h.
static wj_status defer_message(pass *self, const wj_message *message, bool is_due)
{
    wj_call *call = &self->call;
    wj_deferred_bundle *bundle = self->deferred;
    const size_t builds = call->builds;
    if (!is_due || call->has_scene_command)
        return wj_deferred_add_message(&bundle->rest, message, !is_due, &call->error);
    WJ_TRY(dispatch_message(self, message));
    if (call->builds == builds || (call->has_scene_command && bundle->change_count > 0))
        return wj_deferred_add_message(&bundle->rest, message, false, &call->error);
    if (!call->has_scene_command)
        return wj_deferred_add_change(bundle, call->request, &call->error);
    if (wj_request_replaces_scene(call->request)) {
        const wj_deferred_part empty = bundle->for_old_scene;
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
    // Replies from another warpjack are ignored, or the two would answer each other for ever.
    if (message->time_tag < self->first_tag || strcmp(message->address, "/host/error") == 0 ||
        strcmp(message->address, "/host/done") == 0 || (self->is_refused && call->is_dry_run))
        return;
    if (ahead_s > 0 && (!self->next_tag || message->time_tag < self->next_tag))
        self->next_tag = message->time_tag;
    self->messages++;
    self->address_digest = wj_digest_text(self->address_digest, message->address);
    call->message = message;
    call->has_own_time = call->bundle && message->time_tag > 1;
    call->error.status = WJ_OK;
    if (ahead_s > max_ahead_s)
        (void)wj_fail(&call->error, WJ_BAD_INPUT, "its time tag is %.0f hours ahead, and the limit is %.0f",
                      ahead_s / 3600, max_ahead_s / 3600);
    else if (self->deferred ? defer_message(self, message, ahead_s <= 0) == WJ_OK
                            : (ahead_s > 0 && !message->fault) || dispatch_message(self, message) == WJ_OK)
        return;
    self->is_refused = true;
    refuse(call, message->address, call->error.message);
}

static pass start_dry_run(wj_osc *osc, const wj_peer *sender, wj_deferred_bundle *bundle, uint64_t first_tag,
                          uint64_t now)
{
    return (pass){{osc, *sender, .is_dry_run = true, .bundle = bundle, .pattern_budget = WJ_PATTERN_BUDGET},
                  first_tag,
                  now};
}

// Requests the graph that a bundle needs, and defers the bundle's other messages until it is built.
static void defer(const pass *dry_run, char *bytes, size_t size)
{
    wj_osc *osc = dry_run->call.osc;
    wj_request request = {0};
    pass deferring =
        start_dry_run(osc, &dry_run->call.sender, dry_run->call.bundle, dry_run->first_tag, dry_run->now);
    wj_error error = {0};
    deferring.call.request = &request;
    deferring.call.due_ns = dry_run->call.due_ns;
    deferring.deferred =
        wj_deferred_new(&osc->deferred, &dry_run->call.sender, dry_run->call.builds, dry_run->call.bundle);
    if (!deferring.deferred) {
        refuse(&dry_run->call, bytes, "out of memory");
        return;
    }
    wj_packet_read(bytes, size, on_message, &deferring);
    request.bundle = deferring.deferred;
    request.bundle->due_ns = dry_run->call.due_ns;
    request.bundle->has_cue = dry_run->call.has_cue;
    if (request.bundle->change_count > 0) {
        // The digest serves as the key, so that a later bundle to the same addresses can supersede this one.
        request.kind = WJ_REQUEST_CHANGE;
        snprintf(request.key, sizeof request.key, "%" PRIx64, deferring.address_digest);
        snprintf(request.address, sizeof request.address, "%s", request.bundle->changes->address);
    }
    request.bundle->is_for_prepare = request.kind == WJ_REQUEST_PREPARE;
    if (!deferring.is_refused && wj_osc_request(osc, &request, &error) == WJ_OK)
        return;
    if (!deferring.is_refused)
        refuse(&dry_run->call, request.address, error.message);
    wj_deferred_free(&osc->deferred, request.bundle);
}

// Checks a packet in a dry run, and then applies, queues or defers it. Returns false, having done nothing, if
// `is_scheduling_only` is set and the packet cannot be scheduled.
static bool dispatch_packet(pass dry_run, char *bytes, size_t size)
{
    wj_osc *osc = dry_run.call.osc;
    pass real = dry_run;
    const bool is_well_formed = wj_packet_read(bytes, size, on_message, &dry_run);
    osc->malformed += !is_well_formed || dry_run.is_malformed;
    if (!is_well_formed)
        wj_call_log_refusal(&dry_run.call, "a packet", "it is not well-formed OSC");
    if (!is_well_formed || dry_run.is_refused)
        return true;
    if (dry_run.is_scheduling_only && (dry_run.call.has_immediate_effect || dry_run.needs_graph))
        return false;
    const char *name = bytes; // a message's address, or "#bundle"
    if (dry_run.needs_graph) {
        if (queue_for_graph(&dry_run.call, bytes, size, dry_run.first_tag) != WJ_OK)
            refuse(&dry_run.call, name, dry_run.call.error.message);
    } else if (dry_run.call.builds > 0 && dry_run.messages > 1) {
        defer(&dry_run, bytes, size);
    } else if (dry_run.next_tag && !wj_packet_queue_add(&osc->awaiting_time, &dry_run.call.sender,
                                                        dry_run.next_tag, bytes, size)) {
        refuse(&dry_run.call, name, "too many bundles are waiting for their time");
    } else {
        real.call.is_dry_run = false;
        if (osc->graph)
            wj_graph_begin_changes(osc->graph);
        wj_packet_read(bytes, size, on_message, &real);
    }
    return true;
}

void wj_osc_take(wj_osc *osc, const wj_peer *sender, char *bytes, size_t size)
{
    osc->received++;
    dispatch_packet(start_dry_run(osc, sender, NULL, 0, wj_time_tag_now()), bytes, size);
}

wj_status wj_osc_play(wj_osc *osc, const wj_message *message, bool is_dry_run, wj_error *error)
{
    if (strlen(message->address) > WJ_MAX_ADDRESS_LENGTH || message->count > WJ_MAX_ARGUMENTS)
        return wj_fail(error, WJ_BAD_INPUT, "an address has at most %d characters, and a message %d values",
                       WJ_MAX_ADDRESS_LENGTH, WJ_MAX_ARGUMENTS);
    pass self = start_dry_run(osc, &(wj_peer){0}, NULL, 0, 0);
    self.call.is_dry_run = is_dry_run;
    self.call.message = message;
    return dispatch_message(&self, message) == WJ_OK ? WJ_OK : (*error = self.call.error).status;
}

void wj_dispatch_queued(wj_osc *osc, wj_queued_packet *packet)
{
    dispatch_packet(start_dry_run(osc, &packet->sender, NULL, packet->time_tag, wj_time_tag_now()),
                    packet->bytes, packet->size);
}

bool wj_dispatch_timed(wj_osc *osc, wj_queued_packet *packet, int64_t due_ns, bool is_imminent)
{
    pass dry_run = start_dry_run(osc, &packet->sender, NULL, packet->time_tag, packet->time_tag);
    dry_run.call.due_ns = due_ns;
    dry_run.is_scheduling_only = !is_imminent;
    return dispatch_packet(dry_run, packet->bytes, packet->size);
}

bool wj_dispatch_check_part(wj_osc *osc, wj_deferred_bundle *bundle, const wj_deferred_part *part)
{
    pass dry_run = start_dry_run(osc, &bundle->sender, bundle, 0, wj_time_tag_now());
    return part->size == 0 ||
           (wj_packet_read(part->bytes, part->size, on_message, &dry_run) && !dry_run.is_refused);
}

void wj_dispatch_part(wj_osc *osc, wj_deferred_bundle *bundle, wj_deferred_part *part)
{
    pass dry_run = start_dry_run(osc, &bundle->sender, bundle, 0, wj_time_tag_now());
    dry_run.call.due_ns = bundle->due_ns > wj_now_ns() ? bundle->due_ns : WJ_AT_ONCE;
    if (part->size > 0)
        dispatch_packet(dry_run, part->bytes, part->size);
    part->size = 0;
}
