// The kernels of `convolve`. Each launcher enqueues on the node's stream.
#pragma once

#include "lane.h"
#include "plugins/audio/convolve/setup.h"

#ifdef __cplusplus
extern "C" {
#endif

// One level's device memory. N is its transform's size, and its inputs are those of the layout. Where a cycle
// is one period, no copies are needed: `product` is `sums`, and `kept` is `results`.
typedef struct wj_cuda_level {
    wj_layout layout;    // with its tables on the device; `slots` is NULL if every output has a slot
    float *windows;      // [input][N]
    wj_complex *bins;    // [input][N / 2 + 1]
    wj_complex *spectra; // [tile][place][16]
    wj_complex *filters; // [tile][row][16]
    wj_complex *sums;    // [slot][N / 2 + 1], filled over a cycle
    wj_complex *product; // a copy of them, for cuFFT to overwrite
    float *results;      // [slot][N]
    float *kept;         // a copy of them that is played during the next cycle
} wj_cuda_level;

// A head whose transform has at most so many points does without cuFFT, in three kernels in all.
enum { WJ_SHORT_HEAD = 512 };

typedef struct wj_cuda_convolver {
    uint32_t outputs, ring, level_count;
    bool has_short_head;
    float *history; // [input][ring]
    wj_ramp *ramps;
    wj_cuda_level levels[WJ_MAX_LEVELS];
} wj_cuda_convolver;

// While loading, `count` rows of a level's partitions pass through the inputs' buffers.
wj_status wj_launch_noise(wj_node *node, const wj_cuda_level *level, size_t first_row, size_t count);
wj_status wj_launch_store_filters(wj_node *node, const wj_cuda_level *level, size_t first_row, size_t count);

// A period's work on level number `index`, in order. Each does nothing in a phase that has no use for it. The
// head's windows also put the block's input into the history.
wj_status wj_launch_windows(wj_node *node, const wj_cuda_convolver *self, uint32_t index,
                            const wj_block *block);
wj_status wj_launch_products(wj_node *node, const wj_cuda_convolver *self, uint32_t index,
                             const wj_block *block);
wj_status wj_launch_keep_results(wj_node *node, const wj_cuda_convolver *self, uint32_t index,
                                 const wj_block *block);

// In place of all that, for a short head. It leaves the transform back to the mix-down.
wj_status wj_launch_short_head(wj_node *node, const wj_cuda_convolver *self, const wj_block *block);

// Adds the levels up into the block's output.
wj_status wj_launch_mix_down(wj_node *node, const wj_cuda_convolver *self, const wj_block *block,
                             wj_outlet outlet);

#ifdef __cplusplus
}
#endif
