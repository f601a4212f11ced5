// The first stage of the frame lane's pipeline. A source's own thread fills a ring with frames as they are
// stored. Meanwhile the frame thread takes earlier ones out, uploads them, decodes them and emits them.
//
// A source puts a wj_intake first in its `setup`, and fills in its first fields during `configure`.
#pragma once

#include "plugins/io/samples.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wj_intake {
    // [its own thread] Claims, fills and commits frames until the stream ends or the intake stops. It may not
    // touch `node->error`. The frames that it committed before a failure are still emitted.
    wj_status (*fill)(wj_node *node, wj_error *error);
    wj_samples samples;
    size_t least_frames; // that the ring must hold; it has room for a few batches in any case
    bool is_live; // its frames cannot be read again, so those in the ring are emitted when the run ends

    // [frame] Needed if the output `has_sync`. Gives the next frame its details, and may correct its time.
    wj_status (*annotate)(wj_node *node, wj_stamp *stamp, wj_details *details);
    wj_status (*open)(wj_node *node); // [loader] Optional. Ends `create`.
    void (*close)(
        wj_node *node); // [loader] Called once the thread has ended, whenever `configure` got this far.

    struct wj_intake_ring *ring;
} wj_intake;

// A `max_batch` for a source of so many frames.
size_t wj_intake_batch(const wj_node *node, size_t frames);

// The functions of a source's halves. The thread starts with the first `produce`.
wj_status wj_intake_create(wj_node *node, wj_sample_decoder *decode);
wj_status wj_intake_produce(wj_node *node);
wj_status wj_intake_flush(wj_node *node);
// The plugin's `destroy`.
void wj_intake_destroy(wj_node *node);

// The rest are for the source's thread.

// Gives room for 1 to `most` frames, back to back, and returns how many. If the ring is full it waits, unless
// told not to. It returns 0 if there is no room, or if the intake is stopping and not live.
size_t wj_intake_claim(wj_intake *intake, size_t most, bool may_wait, void **room);
// Hands over the first `count` of the claimed frames. Their stamps follow on from `first`.
void wj_intake_commit(wj_intake *intake, size_t count, wj_stamp first);
// Becomes readable when the intake stops, so a thread that waits for a descriptor polls this one too.
int wj_intake_stop_fd(const wj_intake *intake);
bool wj_intake_is_stopping(const wj_intake *intake);

#ifdef __cplusplus
}
#endif
