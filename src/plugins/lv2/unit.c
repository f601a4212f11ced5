#include "plugins/lv2/unit.h"

#include <dlfcn.h>
#include <locale.h>
#include <lv2/atom/atom.h>
#include <lv2/state/state.h>

enum { QUEUE_BYTES = 1 << 16, MAX_SETTLING_ROUNDS = 16 };

WJ_REALTIME static LV2_Worker_Status push(wj_lv2_queue *queue, uint32_t size, const void *message)
{
    if (wj_ring_room(&queue->ring) < sizeof size + size)
        return LV2_WORKER_ERR_NO_SPACE;
    wj_ring_put(&queue->ring, 0, &size, sizeof size);
    if (size > 0)
        wj_ring_put(&queue->ring, sizeof size, message, size);
    wj_ring_commit(&queue->ring, sizeof size + size);
    return LV2_WORKER_SUCCESS;
}

// Moves the oldest message, which must be there, to `queue->message`, and returns its size.
WJ_REALTIME static uint32_t pop(wj_lv2_queue *queue)
{
    uint32_t size = 0;
    wj_ring_take(&queue->ring, &size, sizeof size);
    wj_ring_take(&queue->ring, queue->message, size);
    return size;
}

WJ_REALTIME static LV2_Worker_Status schedule(LV2_Worker_Schedule_Handle unit, uint32_t size,
                                              const void *message)
{
    return push(&((wj_lv2_unit *)unit)->requests, size, message);
}

static LV2_Worker_Status respond(LV2_Worker_Respond_Handle unit, uint32_t size, const void *message)
{
    return push(&((wj_lv2_unit *)unit)->responses, size, message);
}

void wj_lv2_unit_work(wj_lv2_unit *unit)
{
    while (wj_ring_held(&unit->requests.ring) > 0) {
        const uint32_t size = pop(&unit->requests);
        if (unit->worker && unit->worker->work)
            unit->has_work_failed |= unit->worker->work(unit->instance->lv2_handle, respond, unit, size,
                                                        unit->requests.message) != LV2_WORKER_SUCCESS;
    }
}

WJ_REALTIME static bool has_requests(const wj_lv2_unit *unit)
{
    return wj_ring_held(&unit->requests.ring) > 0;
}

WJ_REALTIME bool wj_lv2_unit_finish(wj_lv2_unit *unit)
{
    if (!unit->worker)
        return false;
    for (const uint64_t end = unit->responses.ring.written; unit->responses.ring.read < end;) {
        const uint32_t size = pop(&unit->responses);
        if (unit->worker->work_response)
            unit->worker->work_response(unit->instance->lv2_handle, size, unit->responses.message);
    }
    if (unit->worker->end_run)
        unit->worker->end_run(unit->instance->lv2_handle);
    return has_requests(unit);
}

WJ_REALTIME static void fill_ports(wj_lv2_unit *unit, const float *controls, bool is_freewheeling)
{
    for (uint32_t i = 0; i < unit->model->port_count; i++) {
        const wj_lv2_port *port = &unit->model->ports[i];
        LV2_Atom_Sequence *sequence = unit->buffers[i];
        if (port->kind == WJ_LV2_CONTROL && port->is_input)
            unit->controls[i] = controls[i];
        else if (port->kind == WJ_LV2_FREEWHEEL)
            unit->controls[i] = is_freewheeling;
        else if (port->kind == WJ_LV2_ATOM && !port->is_input)
            sequence->atom = (LV2_Atom){port->bytes, unit->chunk_type};
    }
}

WJ_REALTIME static void empty_event_inputs(wj_lv2_unit *unit)
{
    for (uint32_t i = 0; i < unit->model->port_count; i++) {
        LV2_Atom_Sequence *sequence = unit->buffers[i];
        if (unit->model->ports[i].kind == WJ_LV2_ATOM && unit->model->ports[i].is_input)
            *sequence = (LV2_Atom_Sequence){{sizeof sequence->body, unit->sequence_type}};
    }
}

WJ_REALTIME bool wj_lv2_unit_run(wj_lv2_unit *unit, const float *controls, uint32_t frames,
                                 bool is_freewheeling)
{
    fill_ports(unit, controls, is_freewheeling);
    lilv_instance_run(unit->instance, frames);
    empty_event_inputs(unit);
    return has_requests(unit);
}

bool wj_lv2_unit_run_alone(wj_lv2_unit *unit, const float *controls, uint32_t frames, bool is_freewheeling)
{
    const bool has_work = wj_lv2_unit_run(unit, controls, frames, is_freewheeling);
    wj_lv2_unit_work(unit);
    return wj_lv2_unit_finish(unit) || has_work;
}

void wj_lv2_unit_restart(wj_lv2_unit *unit)
{
    lilv_instance_deactivate(unit->instance);
    lilv_instance_activate(unit->instance);
}

static void take_queue(wj_lv2_queue *queue, wj_node *node)
{
    queue->ring.bytes = wj_allocate(node, WJ_MEMORY_HOST, 1, QUEUE_BYTES);
    queue->ring.capacity = QUEUE_BYTES;
    queue->message = wj_allocate(node, WJ_MEMORY_HOST, 1, QUEUE_BYTES);
}

static wj_status take_buffers(wj_lv2_unit *unit, wj_node *node)
{
    const wj_lv2_model *model = unit->model;
    take_queue(&unit->requests, node);
    take_queue(&unit->responses, node);
    unit->controls = wj_allocate(node, WJ_MEMORY_HOST, model->port_count, sizeof *unit->controls);
    unit->buffers = wj_allocate(node, WJ_MEMORY_HOST, model->port_count, sizeof *unit->buffers);
    for (uint32_t i = 0; node->error->status == WJ_OK && i < model->port_count; i++) {
        const wj_lv2_port *port = &model->ports[i];
        if (port->kind == WJ_LV2_ATOM)
            unit->buffers[i] = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof(LV2_Atom) + port->bytes);
        if (port->kind == WJ_LV2_AUDIO || port->kind == WJ_LV2_CV)
            unit->buffers[i] = wj_allocate(node, WJ_MEMORY_HOST, node->period, sizeof(float));
        for (uint32_t frame = 0; port->kind == WJ_LV2_CV && unit->buffers[i] && frame < node->period; frame++)
            ((float *)unit->buffers[i])[frame] = port->initial;
    }
    return node->error->status;
}

// lilv would print why a library does not load, and tell us only that something failed.
static wj_status instantiate(wj_lv2_unit *unit, wj_node *node)
{
    const wj_lv2_model *model = unit->model;
    const LilvNode *uri = lilv_plugin_get_library_uri(model->lilv);
    char *path = uri ? lilv_file_uri_parse(lilv_node_as_uri(uri), NULL) : NULL;
    // Never unloaded: plugins leave threads and exit handlers behind.
    void *library = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE) : NULL;
    const char *fault = library ? NULL : path ? dlerror() : "it names no library";
    lilv_free(path);
    if (!library)
        return wj_fail(node->error, WJ_BAD_INPUT, "cannot load %s: %s", model->plugin.name, fault);
    unit->instance = lilv_plugin_instantiate(model->lilv, node->rate_hz, unit->features.list);
    dlclose(library);
    // Our numbers are read and written with a point.
    if (strcmp(setlocale(LC_NUMERIC, NULL), "C") != 0)
        setlocale(LC_NUMERIC, "C");
    if (!unit->instance)
        return wj_fail(node->error, WJ_BAD_INPUT, "%s will not start at %.0f Hz with a period of %u",
                       model->plugin.name, node->rate_hz, node->period);
    return WJ_OK;
}

static void restore_default_state(wj_lv2_unit *unit)
{
    const LilvPlugin *plugin = unit->model->lilv;
    if (!lilv_plugin_has_feature(plugin, wj_lv2_term(LV2_STATE__loadDefaultState)))
        return;
    LilvState *state = lilv_state_new_from_world(wj_lv2_world(), &wj_lv2_map, lilv_plugin_get_uri(plugin));
    if (state && lilv_state_get_num_properties(state) > 0)
        lilv_state_restore(state, unit->instance, NULL, NULL, 0, unit->features.list);
    lilv_state_free(state);
}

wj_status wj_lv2_unit_open(wj_lv2_unit *unit, const wj_lv2_model *model, wj_node *node, const float *controls,
                           wj_lv2_state *state)
{
    unit->model = model;
    unit->sequence_type = wj_lv2_urid(LV2_ATOM__Sequence);
    unit->chunk_type = wj_lv2_urid(LV2_ATOM__Chunk);
    WJ_TRY(wj_lv2_offer_features(&unit->features, model, node, (LV2_Worker_Schedule){unit, schedule}));
    WJ_TRY(take_buffers(unit, node));
    WJ_TRY(instantiate(unit, node));
    unit->worker = lilv_instance_get_extension_data(unit->instance, LV2_WORKER__interface);
    fill_ports(unit, controls, node->offline);
    empty_event_inputs(unit);
    for (uint32_t i = 0; i < model->port_count; i++) {
        const bool is_control =
            model->ports[i].kind == WJ_LV2_CONTROL || model->ports[i].kind == WJ_LV2_FREEWHEEL;
        lilv_instance_connect_port(unit->instance, i, is_control ? &unit->controls[i] : unit->buffers[i]);
    }
    restore_default_state(unit);
    const wj_status status = wj_lv2_state_restore(state, model, node, unit->instance, unit->features.list);
    lilv_instance_activate(unit->instance); // whatever the status, since closing deactivates it
    WJ_TRY(status);
    for (int round = 0; round < MAX_SETTLING_ROUNDS && has_requests(unit); round++) {
        wj_lv2_unit_work(unit);
        wj_lv2_unit_finish(unit);
    }
    return WJ_OK;
}

void wj_lv2_unit_close(wj_lv2_unit *unit)
{
    if (!unit->instance)
        return;
    lilv_instance_deactivate(unit->instance);
    lilv_instance_free(unit->instance);
}
