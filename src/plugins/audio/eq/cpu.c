// Each sample of a section waits for the one before, so channels run side by side, in loops that vectorise.
#include "plugins/audio/eq/eq.h"

enum { LANES = 8, TILE_FRAMES = 64 };

typedef struct tile {
    size_t first_channel, channels, frames;
    float samples[TILE_FRAMES][LANES];
} tile;

// `sections` belongs to the tile's first channel, and the next channel's is `stride` further on.
WJ_REALTIME static void run_steady(tile *part, wj_live_section *sections, size_t stride)
{
    struct {
        float band_loss[LANES], coupling[LANES], low_gain[LANES];
        float from_input[LANES], from_band[LANES], from_low[LANES];
        float band[LANES], low[LANES];
    } lanes = {0};
    for (size_t c = 0; c < part->channels; c++) {
        const wj_live_section *live = &sections[c * stride];
        lanes.band_loss[c] = live->now.band_loss;
        lanes.coupling[c] = live->now.coupling;
        lanes.low_gain[c] = live->now.low_gain;
        lanes.from_input[c] = live->now.from_input;
        lanes.from_band[c] = live->now.from_band;
        lanes.from_low[c] = live->now.from_low;
        lanes.band[c] = live->state.band;
        lanes.low[c] = live->state.low;
    }
    for (size_t i = 0; i < part->frames; i++) {
#pragma GCC unroll 1 // unrolled first, it would not be vectorised
        for (size_t c = 0; c < LANES; c++) {
            const wj_section section = {lanes.band_loss[c],  lanes.coupling[c],  lanes.low_gain[c],
                                        lanes.from_input[c], lanes.from_band[c], lanes.from_low[c]};
            wj_integrators state = {lanes.band[c], lanes.low[c]};
            part->samples[i][c] = wj_section_step(section, &state, part->samples[i][c]);
            lanes.band[c] = state.band;
            lanes.low[c] = state.low;
        }
    }
    for (size_t c = 0; c < part->channels; c++)
        sections[c * stride].state = (wj_integrators){lanes.band[c], lanes.low[c]};
}

WJ_REALTIME static void run_section(const wj_node *node, const wj_block *block, size_t index, tile *part)
{
    const wj_eq_layout layout = *(const wj_eq_layout *)node->setup;
    wj_live_section *sections =
        (wj_live_section *)node->state + part->first_channel * layout.sections + index;
    const wj_section *targets[LANES];
    bool is_steady = true;
    for (size_t c = 0; c < part->channels; c++) {
        targets[c] = wj_eq_row(layout, block->coefficients, part->first_channel + c) + index;
        is_steady &= wj_live_section_begin(&sections[c * layout.sections], *targets[c]);
    }
    if (is_steady) {
        run_steady(part, sections, layout.sections);
        return;
    }
    for (size_t c = 0; c < part->channels; c++) {
        wj_live_section live = sections[c * layout.sections];
        for (size_t i = 0; i < part->frames; i++)
            part->samples[i][c] =
                wj_live_section_step(&live, *targets[c], layout.fade_frames, part->samples[i][c]);
        sections[c * layout.sections] = live;
    }
}

WJ_REALTIME static void run_tile(const wj_node *node, const wj_block *block, size_t channel, size_t frame)
{
    const wj_eq_layout *layout = node->setup;
    const size_t channels = node->out_channels - channel, frames = block->frames - frame;
    const size_t corner = channel * block->frames + frame;
    tile part = {channel, channels < LANES ? channels : LANES, frames < TILE_FRAMES ? frames : TILE_FRAMES};
    for (size_t c = 0; c < part.channels; c++)
        for (size_t i = 0; i < part.frames; i++)
            part.samples[i][c] = block->in[corner + c * block->frames + i];
    for (size_t index = 0; index < layout->sections; index++)
        run_section(node, block, index, &part);
    for (size_t c = 0; c < part.channels; c++)
        for (size_t i = 0; i < part.frames; i++)
            block->out[corner + c * block->frames + i] = part.samples[i][c];
}

WJ_REALTIME static wj_status process(wj_node *node, const wj_block *block)
{
    for (size_t channel = 0; channel < node->out_channels; channel += LANES)
        for (size_t frame = 0; frame < block->frames; frame += TILE_FRAMES)
            run_tile(node, block, channel, frame);
    return WJ_OK;
}

const wj_half wj_eq_cpu = {.size = sizeof(wj_half), .name = "eq", .create = wj_eq_create, .process = process};
