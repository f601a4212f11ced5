#include "engine/demand.h"

#include "base/machine.h"
#include "base/message.h"
#include "preset/params.h"

wj_demand wj_demand_start(const wj_graph *graph, uint32_t period)
{
    return (wj_demand){graph,
                       period,
                       {.host_bytes = (size_t)graph->preset->inputs * period * sizeof(float)},
                       wj_usable_memory()};
}

// Buffers are on the device only if the node's half is, and in the signal lane.
static void add_buffers(wj_demand *self, const wj_vertex *vertex)
{
    const wj_node *node = &vertex->instance->node;
    const bool on_device = node->on_device && wj_is_in_signal_lane(vertex->spec->plugin);
    size_t *local_bytes = on_device ? &self->needed.device_bytes : &self->needed.host_bytes;
    if (vertex->spec->from.count > 1)
        *local_bytes += (size_t)vertex->feed.channels * self->period * sizeof(float);
    if (vertex->is_kept)
        return;
    const size_t line_frames = node->latency_frames ? (size_t)node->latency_frames + self->period : 0;
    *local_bytes += node->coefficient_bytes +
                    node->out_channels * ((self->period + line_frames) * sizeof(float) + sizeof(wj_ramp));
    self->needed.host_bytes += node->coefficient_bytes; // the host's copy
}

static wj_status refuse(const wj_vertex *vertex, const char *where, size_t bytes, size_t room,
                        wj_error *error)
{
    return wj_fail(error, WJ_NO_MEMORY,
                   "%s: not enough memory%s: the nodes up to %s need at least %s, and there is %s",
                   vertex->spec->origin, where, vertex->spec->name, wj_say_bytes((double)bytes).text,
                   wj_say_bytes((double)room).text);
}

wj_status wj_demand_add(wj_demand *demand, const wj_vertex *vertex, wj_error *error)
{
    const wj_footprint *needed = &demand->needed;
    const size_t device_room = demand->graph->engine->backend->capacity;
    add_buffers(demand, vertex);
    demand->needed.host_bytes += wj_spec_bytes_to_spread(vertex->spec, &vertex->instance->node);
    if (needed->host_bytes > demand->host_room)
        return refuse(vertex, "", needed->host_bytes, demand->host_room, error);
    if (needed->device_bytes > device_room)
        return refuse(vertex, " on the GPU", needed->device_bytes, device_room, error);
    return WJ_OK;
}
