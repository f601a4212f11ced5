#include "plugins/spatial/binaural/cpu.h"

#include "plugins/spatial/bank/cpu.h"
#include "plugins/spatial/binaural/setup.h"

#include <string.h>

typedef struct cpu_binaural {
    wj_cpu_bank *bank;
    wj_scene_channel *channels; // NULL unless the input is a scene
    float *spun, *turned;       // [channel][period]
} cpu_binaural;

WJ_REALTIME static void add_scaled(wj_ramp ramp, uint32_t length, const float *restrict in,
                                   float *restrict out, uint32_t frames)
{
    for (uint32_t i = 0; i < frames && ramp.to != 0; i++)
        out[i] += ramp.to * in[i];
    const float slope = (ramp.from - ramp.to) / (float)length;
    const int32_t gliding = (int32_t)(ramp.left < frames ? ramp.left : frames), left = (int32_t)ramp.left;
    for (int32_t i = 0; i < gliding; i++)
        out[i] += slope * (float)(left - i - 1) * in[i];
}

WJ_REALTIME static void turn_scene(const wj_node *node, const wj_block *block)
{
    const cpu_binaural *self = node->state;
    const uint32_t length = ((const wj_bank *)node->setup)->shape.voicing.fade_frames, frames = block->frames;
    const wj_scene_setting *setting = wj_scene_setting_of(block, node->in_channels);
    const bool has_spun = setting->spin != 0 || self->channels->angle != 0;
    for (uint32_t c = 0; has_spun && c < node->in_channels; c++) {
        const wj_scene_row row = wj_scene_row_of(c);
        for (uint32_t i = 0; i < frames; i++, self->channels[c].angle += setting->spin)
            self->spun[(size_t)c * frames + i] =
                wj_scene_spun(block, row, c - row.first_input, i, self->channels[c].angle);
    }
    const float *in = has_spun ? self->spun : block->in;
    memset(self->turned, 0, (size_t)node->in_channels * frames * sizeof(float));
    for (uint32_t c = 0; c < node->in_channels; c++) {
        const wj_scene_row row = wj_scene_row_of(c);
        for (size_t j = 0; j < row.width; j++) {
            const wj_ramp ramp =
                wj_ramp_aim(self->channels[c].cells[j], length, setting->cells[row.first_cell + j]);
            add_scaled(ramp, length, in + (row.first_input + j) * frames, self->turned + (size_t)c * frames,
                       frames);
            self->channels[c].cells[j] = wj_ramp_advance(ramp, frames);
        }
    }
}

WJ_REALTIME static wj_status process(wj_node *node, const wj_block *block)
{
    const cpu_binaural *self = node->state;
    wj_block turned = *block;
    if (self->channels) {
        turn_scene(node, block);
        turned.in = self->turned;
    }
    wj_cpu_bank_play(self->bank, &turned);
    return WJ_OK;
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    cpu_binaural *self = node->state = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    if (((const wj_binaural *)node->setup)->is_scene) {
        self->channels = wj_allocate(node, WJ_MEMORY_STATE, node->in_channels, sizeof *self->channels);
        self->spun = wj_allocate(node, WJ_MEMORY_LOCAL, node->in_channels, node->period * sizeof(float));
        self->turned = wj_allocate(node, WJ_MEMORY_LOCAL, node->in_channels, node->period * sizeof(float));
    }
    return wj_cpu_bank_create(node, &self->bank);
}

const wj_half wj_binaural_cpu = {
    .size = sizeof(wj_half), .name = "binaural", .create = create, .process = process};
