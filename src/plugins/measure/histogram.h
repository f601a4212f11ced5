// What the two halves of `histogram` share: the binning, and when counts are emitted. A half only counts.
#pragma once

#include <warpjack/plugin.h>

#include <string.h>

// The counters: these, and then the bins.
enum { WJ_SLOT_BELOW, WJ_SLOT_ABOVE, WJ_SLOT_NAN, WJ_SLOT_FIRST_BIN };

typedef struct wj_binning {
    double min, span;
    uint32_t bins;
} wj_binning;

// A stretch of a frame that lies in the same slices throughout. Runs do not overlap, so a value is read once
// however many slices hold it.
typedef struct wj_run {
    uint64_t offset, length;
    uint64_t before; // the lengths of the earlier runs
    uint32_t weight; // how many slices
} wj_run;

// The node's `setup`.
typedef struct wj_histogram {
    wj_binning binning;
    wj_run *runs; // host memory
    size_t run_count;
    uint64_t emit_every;
    size_t first_readout; // the row of `below`; those of the other slots follow

    uint64_t *slots;          // local memory
    uint64_t frames, emitted; // counted, and counted at the last emission
    int64_t last_index;
    bool has_ended;
    wj_stamp stamp; // of the next emission
} wj_histogram;

// Adds frames to `slots`, which it first clears if they are the first. Only the first `filled` values of each
// count.
typedef wj_status wj_count_frames(wj_node *node, const float *frames, size_t count, size_t filled,
                                  bool are_first);

// The CPU's threads would take a subnormal for 0, and the GPU's would not.
WJ_INLINE double wj_widen(float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits & 0x7f800000 ? (double)value : (bits & 0x7fffff) * (bits >> 31 ? -0x1p-149 : 0x1p-149);
}

// No product here feeds a sum, so no compiler can fuse them and round differently.
WJ_INLINE uint32_t wj_slot_of(wj_binning binning, float value)
{
    const double place = (wj_widen(value) - binning.min) * binning.bins / binning.span;
    if (place >= 0 && place < binning.bins)
        return WJ_SLOT_FIRST_BIN + (uint32_t)place;
    return place < 0 ? WJ_SLOT_BELOW : place > 0 ? WJ_SLOT_ABOVE : WJ_SLOT_NAN;
}

static inline size_t wj_slot_count(const wj_histogram *self)
{
    return WJ_SLOT_FIRST_BIN + (size_t)self->binning.bins;
}

// Emits the counts, unless they have not changed.
static inline wj_status wj_histogram_emit(wj_node *node, wj_histogram *self)
{
    if (self->emitted == self->frames)
        return WJ_OK;
    self->emitted = self->frames;
    const wj_batch counts = {1, self->slots + WJ_SLOT_FIRST_BIN, &self->stamp};
    WJ_TRY(node->host->emit(node, &counts));
    self->stamp.index++;
    return WJ_OK;
}

static inline wj_status wj_histogram_consume(wj_node *node, const wj_batch *batch, wj_count_frames *count)
{
    wj_histogram *self = (wj_histogram *)node->setup;
    if (self->has_ended || batch->stamps[0].index < self->last_index) { // its source was replaced
        WJ_TRY(wj_histogram_emit(node, self));
        self->frames = self->emitted = 0;
        self->has_ended = false;
    }
    self->last_index = batch->stamps[batch->count - 1].index;

    const wj_shape *shape = node->in_shape;
    const size_t elements = wj_shape_elements(shape);
    for (size_t first = 0; first < batch->count;) {
        const uint64_t until_due = self->emit_every - self->frames % self->emit_every;
        const size_t most = shape->columns ? 1 : until_due; // each table has its own number of rows
        const size_t frames = batch->count - first < most ? batch->count - first : most;
        const size_t filled = shape->columns ? batch->details[first].rows * shape->axes[1].count : elements;
        WJ_TRY(count(node, (const float *)batch->data + first * elements, frames, filled, self->frames == 0));
        first += frames;
        self->frames += frames;
        self->stamp.time_s = batch->stamps[first - 1].time_s;
        if (frames == until_due)
            WJ_TRY(wj_histogram_emit(node, self));
    }

    uint64_t outside[WJ_SLOT_FIRST_BIN];
    WJ_TRY(node->host->download(node, outside, self->slots, sizeof outside));
    for (size_t slot = 0; slot < WJ_SLOT_FIRST_BIN; slot++)
        wj_publish(node->host->readout(node, self->first_readout + slot), (double)outside[slot]);
    return WJ_OK;
}

static inline wj_status wj_histogram_flush(wj_node *node)
{
    wj_histogram *self = (wj_histogram *)node->setup;
    self->has_ended = true;
    return wj_histogram_emit(node, self);
}
