// The gate is the kernel that is launched ahead of a period. It waits for the host's orders, makes the
// period's writes, and launches the period's graph from the device. If no orders come it ends without
// launching, so a period that never comes changes no node.
#pragma once

#include "lane.h"

#ifdef __cplusplus
extern "C" {
#endif

// Beyond these, the driver's own copies are faster.
enum { WJ_GATE_WRITES = 64, WJ_GATE_WRITE_BYTES = 512 };

// A copy of whole 32-bit words, or zeros if `from` is NULL.
typedef struct wj_gate_write {
    void *to;
    const void *from;
    size_t bytes;
} wj_gate_write;

// Each order is 0 until it is given. So the gate fetches them together, and can tell if it has them all.
enum wj_gate_order {
    WJ_ORDER_GRAPH,       // a cudaGraphExec_t
    WJ_ORDER_AFTER,       // another, to follow it, or WJ_NO_GRAPH
    WJ_ORDER_WRITE_COUNT, // plus 1
    WJ_ORDER_CANCEL,      // in place of the others
    WJ_ORDER_COUNT
};
enum { WJ_NO_GRAPH = 1 };

// It lies in pinned memory.
typedef struct wj_gate {
    uint64_t orders[WJ_ORDER_COUNT];
    uint64_t patience_ns;
    wj_gate_write writes[WJ_GATE_WRITES];

    // From the device.
    uint32_t has_given_up;
    uint32_t launch_error; // a cudaError_t
} wj_gate;

wj_status wj_cuda_enqueue_gate(wj_stream *stream, wj_gate *gate, wj_error *error);

#ifdef __cplusplus
}
#endif
