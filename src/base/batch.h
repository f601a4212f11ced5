// The size of a batch of frames.
#pragma once

#include <warpjack/plugin.h>

// The rows that the last frame of a table does not fill are left out. The batch must not be empty.
static inline size_t wj_batch_bytes(const wj_shape *shape, const wj_batch *batch)
{
    const size_t frame_bytes = wj_shape_bytes(shape), rows = shape->columns ? shape->axes[0].count : 1;
    const size_t unused = shape->columns ? rows - batch->details[batch->count - 1].rows : 0;
    return batch->count * frame_bytes - unused * (frame_bytes / rows);
}

// A `max_batch` for a node that gives a frame for each that it takes. It keeps a source's large batches
// whole.
static inline size_t wj_batch_following(const wj_shape *in, const wj_shape *out)
{
    const size_t usual = wj_shape_batch(out), fit = ((size_t)32 << 20) / wj_shape_bytes(out);
    const size_t whole = in->max_batch < fit ? in->max_batch : fit;
    return whole > usual ? whole : usual;
}

// Fails unless the batch keeps to the shape.
static inline wj_status wj_batch_check(const wj_shape *shape, const wj_batch *batch, wj_error *error)
{
    if (batch->count > shape->max_batch)
        return wj_fail(error, WJ_FAILED, "the plugin emitted more frames than its max_batch");
    for (size_t i = 0; shape->columns && i < batch->count; i++)
        if (!batch->details || batch->details[i].rows > shape->axes[0].count)
            return wj_fail(error, WJ_FAILED, "the plugin emitted a table without a fitting number of rows");
    return WJ_OK;
}
