#include "cli/child/child.h"

#include <stdlib.h>
#include <unistd.h>

void wj_ask_host(wj_ipc *ipc, wj_channel socket)
{
    const int fd = WJ_FIRST_CHILD_FD + (int)socket;
    if (!wj_ipc_send(ipc, fd, NULL, NULL) || !wj_ipc_receive(ipc, fd, NULL, NULL))
        _exit(EXIT_FAILURE);
}

void wj_write_result(wj_ipc *out, wj_guest *guest, wj_status status)
{
    wj_error error = guest->instance->error;
    error.status = status;
    guest->instance->error.status = WJ_OK;
    wj_ipc_carry_error(out, &error);
}

WJ_REALTIME void wj_give_readouts(wj_guest *guest)
{
    for (size_t i = 0; i < guest->size.readouts; i++)
        __atomic_load(&guest->instance->readouts[i], &guest->region.readouts[i], __ATOMIC_RELAXED);
}

static bool is_configuring(const wj_node *node)
{
    return ((const wj_instance *)node)->preset;
}

static wj_status ask_host(wj_node *node, wj_reply_of_child service, const char *outer, const char *path,
                          uint64_t digest, double *rate_hz)
{
    wj_ipc ipc = {0};
    wj_error result = {0};
    wj_ipc_number(&ipc, service);
    wj_ipc_text(&ipc, path);
    wj_ipc_text(&ipc, outer);
    wj_ipc_number(&ipc, digest);
    wj_ask_host(&ipc, WJ_LOADER_SOCKET);
    wj_ipc_carry_error(&ipc, &result);
    WJ_IPC_CARRY(&ipc, *rate_hz);
    wj_ipc_clear(&ipc);
    return result.status == WJ_OK ? WJ_OK : (*node->error = result).status;
}

// Outside `configure`, the engine's own service gives the refusal.
static wj_status declare(wj_node *node, wj_reply_of_child service, const char *outer, const char *path)
{
    return is_configuring(node) ? ask_host(node, service, outer, path, 0, &(double){0})
                                : wj_host_services.declare_input(node, path);
}

static wj_status declare_input(wj_node *node, const char *path)
{
    return declare(node, WJ_DECLARE_INPUT, "", path);
}

static wj_status declare_inner_input(wj_node *node, const char *outer, const char *path)
{
    return declare(node, WJ_DECLARE_INNER_INPUT, outer, path);
}

static wj_status declare_output(wj_node *node, const char *path)
{
    return declare(node, WJ_DECLARE_OUTPUT, "", path);
}

static double first_rate(wj_node *node, uint64_t digest)
{
    double rate_hz = node->rate_hz;
    if (!is_configuring(node))
        return wj_host_services.first_rate(node, digest);
    (void)ask_host(node, WJ_FIND_FIRST_RATE, "", "", digest, &rate_hz);
    return rate_hz;
}

// Most plugins know their channels by the time that they take memory. If one crashes later in `configure`,
// the host can then give its silent node as many.
static void *allocate(wj_node *node, wj_memory memory, size_t count, size_t size)
{
    if (is_configuring(node))
        wj_this_child.notes->out_channels = node->out_channels;
    return wj_host_services.allocate(node, memory, count, size);
}

const wj_host *wj_child_services(void)
{
    static wj_host services;
    services = wj_host_services;
    services.allocate = allocate;
    services.declare_input = declare_input;
    services.declare_inner_input = declare_inner_input;
    services.declare_output = declare_output;
    services.first_rate = first_rate;
    wj_add_frame_services(&services);
    return &services;
}
