// The half of `lv2`. Samples are copied to and from each unit, since some plugins write to their inputs.
#include "plugins/lv2/rack.h"

#include <math.h>

static const double at_rest_s = 0.2; // so that a fader on the latency does not build a node at each step

static void work(void *context)
{
    wj_node *node = context;
    wj_lv2_rack *rack = node->setup;
    const bool restarts = rack->is_restarting;
    for (wj_lv2_unit *unit = rack->units; unit < rack->units + rack->unit_count; unit++) {
        wj_lv2_unit_work(unit);
        if (restarts)
            wj_lv2_unit_restart(unit);
    }
    if (restarts)
        rack->is_restarting = false;
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    wj_lv2_rack *rack = node->setup;
    rack->readouts = node->host->readout(node, WJ_LV2_CONTROLS);
    rack->controls = wj_allocate(node, WJ_MEMORY_HOST, rack->model->port_count, sizeof *rack->controls);
    rack->remembers = wj_allocate(node, WJ_MEMORY_STATE, 1, sizeof *rack->remembers);
    rack->line_fill = wj_allocate(node, WJ_MEMORY_STATE, 1, sizeof *rack->line_fill);
    if (node->takes_midi)
        rack->missed = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *rack->missed);
    if (node->latency_frames > 0)
        rack->lines = wj_allocate(node, WJ_MEMORY_LOCAL, node->out_channels,
                                  (node->latency_frames + 1) * sizeof(float));
    WJ_TRY(node->error->status);
    return wj_worker_start(&rack->worker, work, node, node->error);
}

WJ_REALTIME static void call_worker(wj_node *node, wj_lv2_rack *rack)
{
    (node->host->may_wait(node) ? wj_worker_wait : wj_worker_wake)(&rack->worker);
}

// A side chain that is given no channel hears silence, and a single channel goes to every main input.
WJ_REALTIME static void fill_inputs(const wj_lv2_rack *rack, size_t index, const wj_block *block,
                                    uint32_t first)
{
    const wj_lv2_model *model = rack->model;
    const float *in = rack->width ? block->in + index * rack->width * block->frames + first : NULL;
    for (uint32_t i = 0; in && i < model->port_count; i++) {
        const wj_lv2_port *port = &model->ports[i];
        if (port->kind != WJ_LV2_AUDIO || !port->is_input ||
            (port->is_side_chain && rack->width < model->inputs))
            continue;
        memcpy(rack->units[index].buffers[i], in, rack->run_frames * sizeof *in);
        in += rack->width > 1 ? block->frames : 0;
    }
}

WJ_REALTIME static void empty_outputs(const wj_lv2_rack *rack, size_t index, const wj_block *block,
                                      uint32_t first)
{
    const wj_lv2_model *model = rack->model;
    float *out = block->out + index * model->outputs * block->frames + first;
    for (uint32_t i = 0; i < model->port_count; i++) {
        const wj_lv2_port *port = &model->ports[i];
        const float control = rack->units[index].controls[i];
        if (port->kind == WJ_LV2_AUDIO && !port->is_input) {
            memcpy(out, rack->units[index].buffers[i], rack->run_frames * sizeof *out);
            out += block->frames;
        }
        if (port->kind == WJ_LV2_CONTROL && !port->is_input && isfinite(control))
            wj_publish(&rack->readouts[(size_t)port->field * rack->unit_count + index], control);
    }
}

WJ_REALTIME static bool has_control_moved(const wj_node *node, const wj_block *block)
{
    const wj_lv2_rack *rack = node->setup;
    return memcmp(block->coefficients, rack->first_controls, rack->model->port_count * sizeof(float)) != 0;
}

// A new node measures the latency that a control has brought. One that came by itself it would not find, so
// it inherits that, unless this node's lines can make up for the change.
WJ_REALTIME static void follow_latency(wj_node *node, wj_lv2_rack *rack, const wj_block *block)
{
    const uint32_t latency = wj_lv2_latency(rack);
    rack->seen_frames = latency == rack->seen_latency ? rack->seen_frames + block->frames : 0;
    rack->seen_latency = latency;
    if (latency == rack->own_latency || (double)rack->seen_frames < at_rest_s * node->rate_hz)
        return;
    rack->own_latency = latency;
    const bool has_moved = has_control_moved(node, block);
    const bool still_fits = has_moved ? latency == node->latency_frames : latency <= node->latency_frames;
    if (still_fits || rack->has_asked_for_successor)
        return;
    rack->has_asked_for_successor = true;
    rack->latency_to_inherit = has_moved ? 0 : latency;
    node->host->outdate(node);
}

// A render cannot take back what it has written, nor let a moment of it be out of line.
WJ_REALTIME static wj_status hold_latency(wj_node *node, wj_lv2_rack *rack)
{
    rack->own_latency = wj_lv2_latency(rack);
    if (rack->own_latency <= node->latency_frames)
        return WJ_OK;
    return wj_fail(
        node->error, WJ_FAILED,
        "its latency has risen from %u to %u frames, so the render would not be aligned; 'run' can "
        "follow that",
        node->latency_frames, rack->own_latency);
}

// Delays the output by what the plugin lacks of the node's latency.
WJ_REALTIME static void make_up_latency(const wj_node *node, wj_lv2_rack *rack, const wj_block *block)
{
    const uint32_t length = node->latency_frames + 1, filled = *rack->line_fill;
    const uint32_t lack = rack->own_latency < length ? node->latency_frames - rack->own_latency : 0;
    for (size_t c = 0; c < node->out_channels; c++) {
        float *line = rack->lines + c * length, *out = block->out + c * block->frames;
        for (uint32_t i = 0, at = rack->line_at; i < block->frames; i++, at = at + 1 < length ? at + 1 : 0) {
            line[at] = out[i];
            out[i] = filled + i < lack ? 0 : line[at >= lack ? at - lack : at + length - lack];
        }
    }
    rack->line_at = (rack->line_at + block->frames) % length;
    *rack->line_fill = filled + block->frames < length ? filled + block->frames : length;
}

// LV2 lets a plugin take its time over a reset, so the worker does it.
WJ_REALTIME static bool is_ready(wj_node *node, wj_lv2_rack *rack)
{
    if (!*rack->remembers && rack->has_run) {
        rack->has_run = false;
        rack->is_restarting = true;
        call_worker(node, rack);
    }
    return !rack->is_restarting;
}

// A trigger is down for one run, and then up for at least one, so that a plugin sees each edge.
WJ_REALTIME static void set_controls(wj_lv2_rack *rack, const float *coefficients)
{
    const wj_lv2_model *model = rack->model;
    const wj_lv2_press *presses = (const wj_lv2_press *)(coefficients + model->port_count);
    memcpy(rack->controls, coefficients, model->port_count * sizeof *coefficients);
    for (uint32_t i = 0; i < model->trigger_count; i++) {
        wj_lv2_trigger *trigger = &rack->triggers[i];
        if (presses[i].serial != 0 && presses[i].serial != trigger->last.serial) {
            trigger->last = presses[i];
            trigger->is_due = true;
        }
        trigger->is_down = trigger->is_due && !trigger->is_down;
        if (trigger->is_down) {
            rack->controls[trigger->port] = trigger->last.value;
            trigger->is_due = false;
        }
    }
}

WJ_REALTIME static void send_position(const wj_node *node, wj_lv2_rack *rack, const wj_block *block)
{
    if (!block->transport)
        return;
    if (!rack->has_run ||
        wj_lv2_has_transport_changed(&rack->transport, block->transport, block->frames, node->rate_hz))
        for (wj_lv2_unit *unit = rack->units; unit < rack->units + rack->unit_count; unit++)
            wj_lv2_send_position(unit, &rack->words, block->transport);
    rack->transport = *block->transport;
}

// A plugin may keep its notes through a restart, and their note-offs may have come meanwhile.
WJ_REALTIME static void end_notes(wj_lv2_rack *rack)
{
    for (wj_midi_event release; wj_held_keys_release_one(&rack->keys, &(wj_held_keys){0}, &release);)
        for (wj_lv2_unit *unit = rack->units; unit < rack->units + rack->unit_count; unit++)
            wj_lv2_send_midi(unit, &rack->words, release);
}

// Every instance hears the messages of this part of the period.
WJ_REALTIME static void send_midi(wj_lv2_rack *rack, const wj_midi *midi, uint32_t first)
{
    for (uint32_t i = 0; midi && i < midi->count; i++) {
        wj_midi_event event = midi->events[i];
        if (event.frame < first || event.frame >= first + rack->run_frames)
            continue;
        event.frame -= first;
        wj_held_keys_follow(&rack->keys, event);
        for (wj_lv2_unit *unit = rack->units; unit < rack->units + rack->unit_count; unit++)
            wj_lv2_send_midi(unit, &rack->words, event);
    }
}

WJ_REALTIME static bool set_the_same(wj_midi_event a, wj_midi_event b)
{
    return a.bytes[0] == b.bytes[0] && (a.bytes[0] >= WJ_PROGRAM || a.bytes[1] == b.bytes[1]);
}

// A note is not struck late. Once the list is full, a message pushes out the oldest of its own kind.
WJ_REALTIME static void keep_missed(wj_midi *missed, const wj_midi *midi)
{
    for (uint32_t i = 0; midi && i < midi->count; i++) {
        wj_midi_event event = midi->events[i];
        event.frame = 0;
        if (event.bytes[0] < WJ_CONTROLLER || event.bytes[0] >= WJ_SYSTEM || wj_midi_add(missed, event))
            continue;
        uint32_t old = 0;
        while (old < missed->count && !set_the_same(missed->events[old], event))
            old++;
        old = old < missed->count ? old : 0;
        memmove(&missed->events[old], &missed->events[old + 1], (missed->count - old - 1) * sizeof event);
        missed->events[missed->count - 1] = event;
    }
}

WJ_REALTIME static void run(wj_node *node, wj_lv2_rack *rack, const wj_block *block, uint32_t first)
{
    bool has_work = false;
    set_controls(rack, block->coefficients);
    send_midi(rack, block->midi_in, first);
    for (size_t i = 0; i < rack->unit_count; i++) {
        fill_inputs(rack, i, block, first);
        has_work |=
            wj_lv2_unit_run(&rack->units[i], rack->controls, rack->run_frames, node->host->may_wait(node));
    }
    if (has_work)
        call_worker(node, rack);
    has_work = false;
    for (size_t i = 0; i < rack->unit_count; i++) {
        has_work |= wj_lv2_unit_finish(&rack->units[i]);
        empty_outputs(rack, i, block, first);
        if (block->midi_out)
            wj_lv2_collect_midi(&rack->units[i], &rack->words, first, rack->run_frames, block->midi_out);
    }
    if (has_work)
        call_worker(node, rack);
}

WJ_REALTIME static wj_status process(wj_node *node, const wj_block *block)
{
    wj_lv2_rack *rack = node->setup;
    const size_t out_bytes = (size_t)node->out_channels * block->frames * sizeof(float);
    if (rack->model->outputs == 0 && out_bytes > 0)
        memcpy(block->out, block->in, out_bytes);
    if (!is_ready(node, rack)) {
        if (rack->model->outputs > 0)
            memset(block->out, 0, out_bytes);
        keep_missed(rack->missed, block->midi_in);
        return WJ_OK;
    }
    send_position(node, rack, block);
    if (!rack->has_run && node->takes_midi) {
        end_notes(rack);
        send_midi(rack, rack->missed, 0);
        rack->missed->count = 0;
    }
    *rack->remembers = rack->has_run = true;

    for (uint32_t first = 0; first < block->frames; first += rack->run_frames)
        run(node, rack, block, first);
    if (node->offline && !has_control_moved(node, block)) // as one has in a validation
        WJ_TRY(hold_latency(node, rack));
    else
        follow_latency(node, rack, block);
    if (rack->lines)
        make_up_latency(node, rack, block);
    return WJ_OK;
}

const wj_half wj_lv2_cpu = {.size = sizeof(wj_half), .name = "lv2", .create = create, .process = process};
