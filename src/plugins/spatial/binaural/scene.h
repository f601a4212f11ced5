// Turns an Ambisonic scene before it is decoded: first by its spin, and then by a matrix for each order.
#pragma once

#include "plugins/spatial/bank/voices.h"

#include <math.h>

enum {
    WJ_MOST_SCENE_ORDER = 7,
    WJ_MOST_SCENE_CHANNELS = 64,
    WJ_MOST_SCENE_WIDTH = 15,
    WJ_MOST_SCENE_CELLS = 680
};

// In the coefficients, this follows the bank's settings.
typedef struct wj_scene_setting {
    uint32_t spin; // in each frame; 2^32 is a whole turn to the left
    float cells[WJ_MOST_SCENE_CELLS];
} wj_scene_setting;

// The state of one channel.
typedef struct wj_scene_channel {
    uint32_t angle; // of the spin
    wj_ramp cells[WJ_MOST_SCENE_WIDTH];
} wj_scene_channel;

// A channel is made from all those of its order.
typedef struct wj_scene_row {
    uint32_t first_input, width, first_cell;
} wj_scene_row;

WJ_INLINE wj_scene_row wj_scene_row_of(uint32_t channel)
{
    wj_scene_row row = {0, 1, 0};
    for (; channel >= row.first_input + row.width; row.width += 2) {
        row.first_input += row.width;
        row.first_cell += row.width * row.width;
    }
    row.first_cell += (channel - row.first_input) * row.width;
    return row;
}

WJ_INLINE const wj_scene_setting *wj_scene_setting_of(const wj_block *block, uint32_t channels)
{
    return (const wj_scene_setting *)((const wj_bank_setting *)block->coefficients + channels);
}

// Frame `i` of input `j` of a row, once the scene has spun by `angle`.
WJ_INLINE float wj_scene_spun(const wj_block *block, wj_scene_row row, uint32_t j, uint32_t i, uint32_t angle)
{
    const float *in = block->in + (size_t)row.first_input * block->frames + i;
    const float own = in[(size_t)j * block->frames],
                partner = in[(size_t)(row.width - 1 - j) * block->frames];
    const float radians = (float)(int32_t)((j - row.width / 2) * angle) * (3.14159265F / 0x1p31F);
    return angle == 0 ? own : own * cosf(radians) - partner * sinf(radians);
}
