// A plugin that goes wrong on request, once each time that `count` changes. It adds an offset to its input,
// which is 0 until a NaN is put there.
#pragma once

#include <warpjack/plugin.h>

enum fault { FAULT_NAN, FAULT_STALL, FAULT_TRAP };

typedef struct order {
    uint32_t count, fault;
    float stall_ms;
} order;

typedef struct faulty {
    uint32_t *served; // not state, or a reset would repeat the fault
    float *offset;
} faulty;

static inline wj_status faulty_create(wj_node *node, const wj_value *values)
{
    (void)values;
    faulty *self = (faulty *)wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    node->state = self;
    self->served = (uint32_t *)wj_allocate(node, WJ_MEMORY_LOCAL, 1, sizeof *self->served);
    self->offset = (float *)wj_allocate(node, WJ_MEMORY_STATE, 1, sizeof *self->offset);
    return node->error->status;
}
