// What the two halves of `eq` share.
//
// The coefficients are wj_section [rows][sections]. Each channel up to the last that a file or a band singles
// out has a row of its own, and the rest share one. After them comes a bool for each band, which says that it
// is held below half the rate. The state is wj_live_section [channels][sections].
#pragma once

#include "dsp/section.h"

// `node->setup` starts with this.
typedef struct wj_eq_layout {
    uint32_t rows, sections; // both at least 1
    uint32_t fade_frames;
} wj_eq_layout;

WJ_INLINE const wj_section *wj_eq_row(wj_eq_layout layout, const void *coefficients, size_t channel)
{
    return (const wj_section *)coefficients +
           (channel < layout.rows ? channel : layout.rows - 1) * layout.sections;
}

static inline wj_status wj_eq_create(wj_node *node, const wj_value *values)
{
    (void)values;
    const wj_eq_layout *layout = (const wj_eq_layout *)node->setup;
    node->state =
        wj_allocate(node, WJ_MEMORY_STATE, node->out_channels, layout->sections * sizeof(wj_live_section));
    return node->error->status;
}

extern const wj_half wj_eq_cpu;
