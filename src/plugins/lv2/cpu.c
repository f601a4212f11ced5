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
    rack->remembers = wj_allocate(node, WJ_MEMORY_STATE, 1, sizeof *rack->remembers);
    rack->line_fill = wj_allocate(node, WJ_MEMORY_STATE, 1, sizeof *rack->line_fill);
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
        if (port->kind == WJ_LV2_CONTROL && !port->is_input && index == 0 && isfinite(control))
            wj_publish(&rack->readouts[port->field], control);
    }
}

WJ_REALTIME static bool has_control_moved(const wj_node *node, const wj_block *block)
{
    const wj_lv2_rack *rack = node->setup;
    return memcmp(block->coefficients, rack->first_controls, node->coefficient_bytes) != 0;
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

WJ_REALTIME static void run(wj_node *node, wj_lv2_rack *rack, const wj_block *block, uint32_t first)
{
    bool has_work = false;
    for (size_t i = 0; i < rack->unit_count; i++) {
        fill_inputs(rack, i, block, first);
        has_work |= wj_lv2_unit_run(&rack->units[i], block->coefficients, rack->run_frames,
                                    node->host->may_wait(node));
    }
    if (has_work)
        call_worker(node, rack);
    has_work = false;
    for (size_t i = 0; i < rack->unit_count; i++) {
        has_work |= wj_lv2_unit_finish(&rack->units[i]);
        empty_outputs(rack, i, block, first);
    }
    if (has_work)
        call_worker(node, rack);
}

WJ_REALTIME static wj_status process(wj_node *node, const wj_block *block)
{
    wj_lv2_rack *rack = node->setup;
    const size_t out_bytes = (size_t)node->out_channels * block->frames * sizeof(float);
    if (rack->model->outputs == 0)
        memcpy(block->out, block->in, out_bytes);
    if (!is_ready(node, rack)) {
        if (rack->model->outputs > 0)
            memset(block->out, 0, out_bytes);
        return WJ_OK;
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
