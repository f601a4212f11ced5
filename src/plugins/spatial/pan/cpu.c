#include "plugins/spatial/pan/pan.h"
#include "plugins/spatial/pan/wfs_sum.h"

#include <string.h>

typedef struct half {
    wj_ramp *ramps; // for VBAP: [speaker][source]
    wj_wfs_field field;
    wj_wfs_summer *sum;
} half;

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    const wj_pan *pan = node->setup;
    half *self = node->state = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    if (!pan->is_wfs) {
        self->ramps =
            wj_allocate(node, WJ_MEMORY_STATE, node->out_channels, node->in_channels * sizeof(wj_ramp));
        return node->error->status;
    }
    wj_cpu cpu;
    WJ_TRY(wj_cpu_find(&cpu, node->error));
    self->sum = WJ_PICK_KERNEL(cpu, wj_wfs_sum);
    return wj_wfs_create(node, &pan->wfs, &self->field);
}

WJ_REALTIME static wj_status process(wj_node *node, const wj_block *block)
{
    const wj_pan *pan = node->setup;
    const half *self = node->state;
    const uint32_t frames = block->frames, ramp_frames = wj_ramp_frames(node->rate_hz);
    memset(block->out, 0, sizeof(float) * node->out_channels * frames);
    if (pan->is_wfs) {
        for (size_t source = 0; source < node->in_channels; source++)
            self->sum(&self->field, source, block);
        return WJ_OK;
    }
    const wj_vbap_aim *aims = block->coefficients;
    wj_ramp *ramp = self->ramps;
    for (uint32_t speaker = 0; speaker < node->out_channels; speaker++)
        for (size_t source = 0; source < node->in_channels; source++)
            wj_ramp_add(ramp++, ramp_frames, wj_vbap_gain(&pan->vbap.shares, &aims[source], speaker),
                        block->in + source * frames, block->out + (size_t)speaker * frames, frames);
    return WJ_OK;
}

const wj_half wj_pan_cpu = {.size = sizeof(wj_half), .name = "pan", .create = create, .process = process};
