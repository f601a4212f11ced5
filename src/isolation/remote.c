#include "isolation/remote.h"

#include "base/machine.h"
#include "isolation/shapes.h"

#include <math.h>
#include <stdlib.h>

static const double load_within_s = 30, derive_within_s = 2, close_within_s = 5;

static _Atomic uint64_t last_serial;

bool wj_remote_is_suspect(const wj_remote *remote)
{
    const uint64_t culprit = wj_child_culprit(remote->child);
    return culprit == remote->serial || culprit == 0 || culprit > last_serial;
}

wj_phrase wj_remote_say_fault(const wj_remote *remote)
{
    wj_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s %s",
             wj_child_culprit(remote->child) == remote->serial ? "the plugin"
             : wj_remote_is_suspect(remote)                    ? "its process"
                                                               : "another plugin in its process",
             wj_child_say_fault(remote->child).text);
    return phrase;
}

wj_exchange wj_remote_begin(wj_remote *remote, wj_request_to_child request, wj_channel socket,
                            double patience_s)
{
    wj_exchange exchange = {.child = remote->child,
                            .socket = socket,
                            .if_hung = request < WJ_DERIVE    ? WJ_CHILD_HUNG_LOADING
                                       : request == WJ_DERIVE ? WJ_CHILD_HUNG_DERIVING
                                                              : WJ_CHILD_HUNG_CLOSING,
                            .patience_s = patience_s,
                            .node = remote->serial,
                            .ipc.arena = &remote->arena};
    wj_ipc_number(&exchange.ipc, request);
    if (request != WJ_CONFIGURE)
        wj_ipc_number(&exchange.ipc, remote->handle);
    if (request == WJ_PUBLISH || request == WJ_DESTROY)
        wj_ipc_number(&exchange.ipc, remote->child->hops);
    return exchange;
}

// Does a service for the plugin's `configure`, and writes the answer.
static void serve(wj_node *node, wj_ipc *ipc, uint64_t service, bool is_trial)
{
    const char *path = wj_ipc_text(ipc, NULL), *outer = wj_ipc_text(ipc, NULL);
    const uint64_t digest = wj_ipc_number(ipc, 0);
    double rate_hz = 0;
    wj_error result = {0};
    if (ipc->has_failed || !path || !outer || service > WJ_FIND_FIRST_RATE) {
        ipc->has_failed = true;
        return;
    }
    if (service == WJ_FIND_FIRST_RATE)
        rate_hz = node->host->first_rate(node, digest);
    else if (service == WJ_DECLARE_INNER_INPUT)
        (void)node->host->declare_inner_input(node, outer, path);
    else if (service == WJ_DECLARE_INPUT)
        (void)node->host->declare_input(node, path);
    else if (!is_trial) // or the node would clash with itself
        (void)node->host->declare_output(node, path);
    // The plugin decides what becomes of a failure.
    result = *node->error;
    *node->error = (wj_error){0};
    wj_ipc_clear(ipc);
    wj_ipc_carry_error(ipc, &result);
    WJ_IPC_CARRY(ipc, rate_hz);
}

// Sends a request, and reads its reply as far as the error. `node` is NULL unless it may ask for services.
static bool ask(wj_exchange *exchange, wj_node *node, wj_error *error)
{
    while (!exchange->ipc.has_failed && wj_child_ask(exchange)) {
        const uint64_t reply = wj_ipc_number(&exchange->ipc, 0);
        if (reply == WJ_DONE) {
            wj_ipc_carry_error(&exchange->ipc, error);
            return true;
        }
        if (node)
            serve(node, &exchange->ipc, reply, exchange->node != ((const wj_remote *)node->setup)->serial);
        else
            exchange->ipc.has_failed = true;
    }
    return false;
}

static void take_culprit(wj_remote *self, wj_node *node, wj_ipc *ipc)
{
    self->culprit.origin = wj_ipc_text(ipc, NULL);
    node->culprit = self->culprit.origin ? &self->culprit : NULL;
}

static wj_status conclude_load(wj_remote *self, wj_node *node, wj_exchange *exchange)
{
    if (wj_child_conclude(exchange))
        return node->error->status;
    *node->error = (wj_error){0};
    node->culprit = NULL;
    return self->may_stay_silent ? WJ_OK
                                 : wj_fail(node->error, WJ_FAILED, "%s", wj_remote_say_fault(self).text);
}

// The facts of a node that never got to state them. They must suit the nodes that follow.
static wj_node_facts guess_facts(const wj_remote *self, wj_node *node, const wj_node *namesake)
{
    const bool has_output = self->stand_in->plugin.output == WJ_PORT_SIGNAL;
    if (namesake)
        return (wj_node_facts){.coefficient_bytes = 1,
                               .out_channels = namesake->out_channels,
                               .latency_frames = namesake->latency_frames,
                               .takes_midi = namesake->takes_midi,
                               .makes_midi = namesake->makes_midi,
                               .instances = namesake->instances};
    const uint32_t noted =
        wj_child_culprit(self->child) == self->serial ? self->child->notes->out_channels : 0;
    const uint32_t channels = noted > 0 && noted <= WJ_MAX_CHANNELS ? noted
                              : node->in_channels > 0               ? node->in_channels
                                                                    : 1;
    node->host->warn(node, "%s as it loaded, so it is taken to have %s", wj_remote_say_fault(self).text,
                     wj_say_count(has_output ? channels : 0, "output").text);
    return (wj_node_facts){.coefficient_bytes = 1,
                           .out_channels = channels,
                           .takes_midi = !wj_has_frames(&self->stand_in->plugin),
                           .makes_midi = has_output};
}

static wj_status take_shape(const wj_remote *self, wj_node *node, const wj_node *namesake)
{
    if (!namesake)
        return wj_fail(node->error, WJ_FAILED, "%s", wj_remote_say_fault(self).text);
    *node->out_shape = *namesake->out_shape;
    node->out_shape->scan = (wj_scan_notes){0}; // whose texts go with the namesake
    return WJ_OK;
}

// A predecessor's `setup` means something only in its own child, so a node that is shown one joins it.
static wj_status join_child(wj_remote *self, const wj_node *node, wj_child *child, wj_node_setting *setting)
{
    const wj_remote *outdated = node->outdated_setup, *former = node->former_setup;
    const wj_remote *before = outdated ? outdated : former;
    if (before && !wj_child_has_failed(before->child)) {
        child = before->child;
        *(outdated ? &setting->outdated : &setting->former) = before->handle;
    }
    if (!child || wj_child_has_failed(child))
        return wj_stand_in_take_child(self->stand_in, &self->child, node->error);
    (self->child = child)->references++;
    return WJ_OK;
}

static wj_status configure(wj_remote *self, wj_node *node, const wj_value *values, const char *name,
                           wj_node_setting setting, wj_node_facts *facts)
{
    setting.serial = self->serial = ++last_serial;
    wj_exchange exchange = wj_remote_begin(self, WJ_CONFIGURE, WJ_LOADER_SOCKET, load_within_s);
    wj_identity identity = self->stand_in->identity;
    WJ_IPC_CARRY(&exchange.ipc, setting);
    wj_ipc_carry_identity(&exchange.ipc, &identity);
    wj_ipc_text(&exchange.ipc, name);
    wj_ipc_values(&exchange.ipc, self->stand_in->plugin.params, values);
    wj_ipc_values(&exchange.ipc, self->stand_in->plugin.params, node->written);
    if (node->in_shape)
        wj_ipc_carry_shape(&exchange.ipc, (wj_shape[]){*node->in_shape});
    if (ask(&exchange, node, node->error)) {
        take_culprit(self, node, &exchange.ipc);
        WJ_IPC_CARRY(&exchange.ipc, *facts);
        self->handle = facts->handle;
        if (self->stand_in->plugin.output == WJ_PORT_FRAMES)
            wj_ipc_carry_shape(&exchange.ipc, node->out_shape);
    }
    return conclude_load(self, node, &exchange);
}

// A load that fails must leave the old graph playing. So a node that joins a playing child is first loaded in
// one of its own.
static wj_status begin_trial(wj_remote *self, wj_node *node, const wj_value *values, const char *name,
                             wj_node_setting setting)
{
    wj_remote *trial = self->trial = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *trial);
    WJ_TRY(node->error->status);
    trial->stand_in = self->stand_in;
    WJ_TRY(wj_stand_in_take_child(self->stand_in, &trial->child, node->error));
    setting.outdated = setting.former = 0;
    setting.is_quiet = true;
    return configure(trial, node, values, name, setting, &(wj_node_facts){0});
}

wj_status wj_remote_configure(wj_node *node, const wj_stand_in *stand_in, const wj_value *values,
                              const wj_placement *placement)
{
    wj_remote *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    self->stand_in = stand_in;
    self->may_stay_silent = placement->may_stay_silent;
    wj_node_setting setting = {.rate_hz = node->rate_hz,
                               .period = node->period,
                               .in_channels = node->in_channels,
                               .is_offline = node->offline,
                               .is_quiet = placement->is_quiet};
    wj_node_facts facts = {0};
    WJ_TRY(join_child(self, node, placement->child, &setting));
    if (self->child->hops > 0 && !self->may_stay_silent)
        WJ_TRY(begin_trial(self, node, values, placement->name, setting));
    WJ_TRY(configure(self, node, values, placement->name, setting, &facts));
    if (!self->handle && stand_in->plugin.output == WJ_PORT_FRAMES)
        WJ_TRY(take_shape(self, node, placement->namesake));
    if (!self->handle)
        facts = guess_facts(self, node, placement->namesake);
    node->out_channels = facts.out_channels;
    node->latency_frames = facts.latency_frames;
    node->tail_frames = facts.tail_frames;
    node->length_frames = facts.length_frames;
    node->coefficient_bytes = facts.coefficient_bytes;
    node->takes_midi = facts.takes_midi;
    node->makes_midi = facts.makes_midi;
    node->can_start_again = facts.can_start_again;
    node->instances = facts.instances;
    if (node->instances > WJ_MAX_CHANNELS)
        return wj_fail(node->error, WJ_FAILED, "the plugin set more than %d 'instances'", WJ_MAX_CHANNELS);
    return wj_check_memory(node->coefficient_bytes, node->error);
}

static wj_status create(wj_remote *self, wj_node *node, const wj_value *values, wj_region_size size)
{
    void *memory = wj_child_share(self->child, wj_region_bytes(size), &self->offset, node->error);
    WJ_TRY(node->error->status);
    self->size = size;
    self->region = wj_region_at(memory, size);
    if (!wj_has_frames(&self->stand_in->plugin))
        wj_lock_block(&self->locked, memory, wj_region_bytes(size));

    wj_exchange exchange = wj_remote_begin(self, WJ_CREATE, WJ_LOADER_SOCKET, load_within_s);
    WJ_IPC_CARRY(&exchange.ipc, self->size);
    WJ_IPC_CARRY(&exchange.ipc, self->offset);
    wj_ipc_values(&exchange.ipc, self->stand_in->plugin.params, values);
    if (ask(&exchange, NULL, node->error)) {
        take_culprit(self, node, &exchange.ipc);
        self->bytes_in_child = wj_ipc_number(&exchange.ipc, 0);
    }
    return conclude_load(self, node, &exchange);
}

static void destroy(wj_remote *self, wj_node *node)
{
    if (!self || !self->child)
        return;
    if (self->handle && !wj_child_has_failed(self->child)) {
        wj_exchange exchange = wj_remote_begin(self, WJ_DESTROY, WJ_LOADER_SOCKET, close_within_s);
        ask(&exchange, NULL, &(wj_error){0});
        self->failed_to_close = !wj_child_conclude(&exchange);
        if (self->failed_to_close)
            node->host->warn(node, "as the node was closed, %s", wj_remote_say_fault(self).text);
    }
    wj_unlock_block(&self->locked);
    if (self->region.readouts)
        wj_child_unshare(self->child, self->region.readouts, wj_region_bytes(self->size), self->offset);
    wj_child_release(self->child);
    self->child = NULL;
    wj_arena_free(&self->arena);
}

wj_status wj_remote_create(wj_node *node, const wj_value *values, wj_region_size size)
{
    wj_remote *self = node->setup;
    self->remembers = wj_allocate(node, WJ_MEMORY_STATE, 1, sizeof *self->remembers);
    if (self->stand_in->plugin.output == WJ_PORT_FRAMES)
        self->frames = wj_allocate(node, WJ_MEMORY_HOST, size.out_samples, sizeof(float));
    WJ_TRY(node->error->status);
    WJ_TRY(wj_check_memory(wj_region_bytes(size), node->error));
    *self->remembers = true;
    self->sent_coefficients = UINT64_MAX;
    if (self->trial)
        WJ_TRY(create(self->trial, node, values, size));
    destroy(self->trial, node);
    return create(self, node, values, size);
}

// If the child fails, the coefficients stay as they were, and the next period finds out.
void wj_remote_derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    wj_remote *self = node->setup;
    wj_exchange exchange =
        wj_remote_begin(self, WJ_DERIVE, WJ_CONTROL_SOCKET, node->offline ? INFINITY : derive_within_s);
    exchange.hurried_s = node->offline ? WJ_HURRIED_S : 0;
    wj_ipc_values(&exchange.ipc, self->stand_in->plugin.params, values);
    pthread_mutex_lock(&self->child->control_lock);
    if (ask(&exchange, NULL, &(wj_error){0}))
        wj_ipc_carry(&exchange.ipc, coefficients, node->coefficient_bytes);
    pthread_mutex_unlock(&self->child->control_lock);
    wj_child_conclude(&exchange);
}

wj_status wj_remote_publish(wj_node *node)
{
    wj_remote *self = node->setup;
    wj_exchange exchange =
        wj_remote_begin(self, WJ_PUBLISH, WJ_CONTROL_SOCKET, node->offline ? INFINITY : close_within_s);
    exchange.hurried_s = node->offline ? WJ_HURRIED_S : 0;
    wj_error result = {0};
    pthread_mutex_lock(&self->child->control_lock);
    ask(&exchange, NULL, &result);
    pthread_mutex_unlock(&self->child->control_lock);
    if (!wj_child_conclude(&exchange))
        (void)wj_fail(&result, WJ_FAILED, "its files are not finished, since %s",
                      wj_remote_say_fault(self).text);
    return result.status == WJ_OK ? WJ_OK : (*node->error = result).status;
}

void wj_remote_destroy(wj_node *node)
{
    wj_remote *self = node->setup;
    destroy(self ? self->trial : NULL, node);
    destroy(self, node);
}
