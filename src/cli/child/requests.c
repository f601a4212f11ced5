#include "cli/child/child.h"

#include "base/clock.h"
#include "base/machine.h"
#include "faust/program.h"
#include "isolation/shapes.h"
#include "plugins/builtin.h"
#include "preset/library.h"
#include "preset/params.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// Each handler reads its request from `in`, and writes its reply to `out`, from the error on.
typedef void handler(wj_ipc *in, wj_ipc *out);

// Only a lack of memory can spoil a request. The host then reports that the child has exited.
static void check_request(const wj_ipc *in)
{
    if (in->has_failed)
        _exit(EXIT_FAILURE);
}

static wj_status read_plugin(wj_ipc *in, const wj_plugin **plugin, wj_error *error)
{
    wj_identity identity = {0};
    wj_ipc_carry_identity(in, &identity);
    check_request(in);
    const wj_plugin *family = NULL;
    if (identity.built_in)
        WJ_TRY(wj_catalogue_find(wj_builtin_plugins, identity.built_in, &family, error));
    return wj_load_plugin(&identity, family, plugin, error);
}

// The row after the plugin's own is the bypass, which the host sends with the coefficients.
static wj_value *read_values(wj_ipc *in, const wj_plugin *plugin)
{
    static double off;
    wj_value *values = wj_ipc_values(in, plugin->params, NULL);
    check_request(in);
    if (values)
        values[wj_table_rows(plugin->params)] = (wj_value){.count = 1, .numbers = &off};
    return values;
}

void wj_write_description(wj_ipc *ipc, const wj_plugin *plugin, wj_error *error)
{
    wj_ipc_carry_error(ipc, error);
    if (error->status == WJ_OK && plugin) {
        wj_plugin copy = *plugin;
        wj_ipc_carry_plugin(ipc, &copy);
    }
}

static void describe(wj_ipc *in, wj_ipc *out)
{
    const wj_plugin *plugin = NULL;
    wj_error error = {0};
    error.status = read_plugin(in, &plugin, &error);
    wj_write_description(out, plugin, &error);
}

static void set_defaults(wj_ipc *in, wj_ipc *out)
{
    const wj_plugin *plugin = NULL;
    wj_value *values = NULL;
    wj_error error = {0};
    error.status = read_plugin(in, &plugin, &error);
    if (error.status == WJ_OK) {
        wj_value *keys = read_values(in, plugin), *others = read_values(in, plugin);
        values = others ? others : keys;
        error.status = plugin->set_defaults(keys, values, &error);
    }
    wj_ipc_carry_error(out, &error);
    if (error.status == WJ_OK && values)
        wj_ipc_carry_numbers(out, plugin->params, values);
}

// The host says itself which node failed, so this passes on the plugin's own words where there are any.
static void write_outcome(wj_ipc *out, const wj_instance *instance, wj_error *error)
{
    if (instance && error->status != WJ_OK)
        memcpy(error->message, instance->error.message, sizeof error->message);
    wj_ipc_carry_error(out, error);
    wj_ipc_text(out, instance && instance->node.culprit ? instance->node.culprit->origin : NULL);
}

static const void *setup_of(uint64_t handle)
{
    return handle ? wj_guest_of(handle)->instance->node.setup : NULL;
}

static void follow_host(const wj_node_setting *setting)
{
    static bool is_live;
    if (wj_this_child.engine.is_quiet != (bool)setting->is_quiet)
        wj_this_child.engine.is_quiet = setting->is_quiet;
    if (!setting->is_offline && !is_live) {
        is_live = true;
        wj_log_never_wait();
        wj_enable_memory_locks();
    }
}

static wj_status configure_guest(wj_guest *guest, wj_ipc *in, wj_error *error)
{
    static wj_preset in_the_host; // an instance that has one is being configured
    wj_node_spec *spec = &guest->spec;
    wj_node_setting setting = {0};
    WJ_IPC_CARRY(in, setting);
    follow_host(&setting);
    guest->serial = setting.serial;
    wj_this_child.notes->out_channels = 0;
    wj_enter_guest(guest);
    WJ_TRY(read_plugin(in, &spec->plugin, error));
    spec->origin = spec->name = wj_ipc_text(in, NULL);
    spec->rows = wj_table_rows(spec->plugin->params) + 1;
    spec->values = read_values(in, spec->plugin);
    spec->written = read_values(in, spec->plugin);
    wj_shape shape = {0};
    if (spec->plugin->input == WJ_PORT_FRAMES)
        wj_ipc_carry_shape(in, &shape);
    check_request(in);
    return wj_instance_configure(
        &wj_this_child.engine, (wj_format){setting.rate_hz, setting.period, setting.is_offline}, &in_the_host,
        spec, setting.in_channels, spec->plugin->input == WJ_PORT_FRAMES ? &shape : NULL,
        (wj_predecessor){setup_of(setting.outdated), setup_of(setting.former)}, NULL, &guest->instance,
        error);
}

static void configure(wj_ipc *in, wj_ipc *out)
{
    wj_guest *guest = calloc(1, sizeof *guest);
    wj_error error = {0};
    if (!guest)
        _exit(EXIT_FAILURE);
    in->arena = &guest->arena;
    error.status = configure_guest(guest, in, &error);
    wj_leave_guest();
    write_outcome(out, guest->instance, &error);
    const wj_node *node = guest->instance ? &guest->instance->node : &(wj_node){0};
    wj_node_facts facts = {(uintptr_t)guest,        node->tail_frames,  node->length_frames,
                           node->coefficient_bytes, node->out_channels, node->latency_frames,
                           node->takes_midi,        node->makes_midi,   node->instances,
                           node->can_start_again};
    WJ_IPC_CARRY(out, facts);
    // The host reads it only from a plugin that makes frames. That of a refusal may be anything.
    const bool has_shape = error.status == WJ_OK && guest->spec.plugin->output == WJ_PORT_FRAMES;
    wj_ipc_carry_shape(out, has_shape ? node->out_shape : &(wj_shape){0});
}

static wj_status create_guest(wj_guest *guest, wj_ipc *in, wj_error *error)
{
    wj_instance *instance = guest->instance;
    size_t offset = 0;
    in->arena = &guest->arena;
    WJ_IPC_CARRY(in, guest->size);
    WJ_IPC_CARRY(in, offset);
    guest->spec.values = read_values(in, instance->plugin);
    void *memory = mmap(NULL, wj_region_bytes(guest->size), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
                        WJ_FIRST_CHILD_FD + WJ_SHARED_MEMORY, (off_t)offset);
    if (memory == MAP_FAILED)
        return wj_fail(&instance->error, WJ_NO_MEMORY, "cannot map the host's memory: %s", strerror(errno));
    guest->region = wj_region_at(memory, guest->size);
    guest->input = wj_allocate(&instance->node, WJ_MEMORY_HOST, guest->size.in_samples, sizeof(float));
    WJ_TRY(wj_instance_create(instance, &guest->spec, error));
    wj_store_touch(&instance->store);
    return WJ_OK;
}

static void create(wj_guest *guest, wj_ipc *in, wj_ipc *out)
{
    wj_error error = {0};
    wj_footprint memory = {0};
    error.status = create_guest(guest, in, &error);
    wj_store_measure(&guest->instance->store, &memory);
    write_outcome(out, guest->instance, &error);
    wj_ipc_number(out, memory.host_bytes);
}

static void derive(wj_guest *guest, wj_ipc *in, wj_ipc *out)
{
    wj_instance *instance = guest->instance;
    instance->plugin->derive(&instance->node, read_values(in, instance->plugin), instance->derived);
    wj_ipc_carry_error(out, &(wj_error){0});
    wj_ipc_carry(out, instance->derived, instance->node.coefficient_bytes);
}

static void publish(wj_guest *guest, wj_ipc *in, wj_ipc *out)
{
    (void)in;
    wj_write_result(out, guest, guest->instance->half->publish(&guest->instance->node));
}

// The host does not wait for `after`, nor for a late hop.
static void await_hops(wj_ipc *in)
{
    for (const uint64_t hops = wj_ipc_number(in, 0); wj_this_child.finished_hops < hops;)
        wj_sleep_us(200);
}

static void destroy(wj_guest *guest, wj_ipc *out)
{
    wj_instance_release(guest->instance);
    wj_faust_program_release(wj_faust_program_of(guest->spec.plugin));
    fflush(stdout); // the host may kill us now
    if (guest->region.readouts)
        munmap(guest->region.readouts, wj_region_bytes(guest->size));
    wj_arena_free(&guest->arena);
    wj_ipc_carry_error(out, &(wj_error){0});
}

static void answer_for_guest(wj_request_to_child request, wj_ipc *in, wj_ipc *out)
{
    wj_guest *guest = wj_guest_of(wj_ipc_number(in, 0));
    if (request == WJ_PUBLISH || request == WJ_DESTROY)
        await_hops(in);
    wj_enter_guest(guest);
    if (request == WJ_DESTROY)
        destroy(guest, out);
    else if (request > WJ_DESTROY)
        wj_answer_frame_call(guest, request, in, out);
    else
        (request == WJ_CREATE ? create : request == WJ_DERIVE ? derive : publish)(guest, in, out);
    wj_leave_guest();
    if (request == WJ_DESTROY)
        free(guest);
}

_Noreturn void wj_answer_requests(wj_channel socket)
{
    static handler *const handlers[] = {
        [WJ_DESCRIBE] = describe, [WJ_SET_DEFAULTS] = set_defaults, [WJ_CONFIGURE] = configure};
    wj_guard_thread();
    if (socket != WJ_CONTROL_SOCKET)
        wj_flush_subnormals(); // as the host's threads do
    for (bool is_open = true; is_open;) {
        wj_arena arena = {0};
        wj_ipc in = {.arena = &arena}, out = {0};
        is_open = wj_ipc_receive(&in, WJ_FIRST_CHILD_FD + (int)socket, NULL, NULL);
        const wj_request_to_child request = (wj_request_to_child)wj_ipc_number(&in, 0);
        wj_ipc_number(&out, WJ_DONE);
        if (is_open && request <= WJ_CONFIGURE)
            handlers[request](&in, &out);
        else if (is_open)
            answer_for_guest(request, &in, &out);
        is_open &= wj_ipc_send(&out, WJ_FIRST_CHILD_FD + (int)socket, NULL, NULL);
        wj_ipc_clear(&in);
        wj_arena_free(&arena);
    }
    _exit(EXIT_FAILURE);
}
