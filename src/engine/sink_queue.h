// The last stage of the frame lane's pipeline, in a render. Batches are copied into a few slots, off the
// device if they lie there, and a thread of the sink's own consumes them while the lane goes on.
#pragma once

#include "engine/instance.h"

typedef struct wj_sink_queue wj_sink_queue;

// [loader] Whether a configured node asks for one, and its batches are small enough to copy.
bool wj_sink_queue_suits(const wj_instance *sink);
// [loader] Takes the memory from `store`. It gives NULL on failure.
wj_sink_queue *wj_sink_queue_make(wj_store *store, wj_instance *sink, wj_error *error);

// The rest are for the frame thread. A failure lies in the sink's own error, and is given again by every
// later call.

// Queues a batch that lies on `source`. It waits only while all the slots are in use.
wj_status wj_sink_queue_put(wj_sink_queue *queue, const wj_backend *source, wj_stream *stream,
                            const wj_batch *batch);
// Returns once the sink has consumed all that was queued. Only then may its other functions be called.
wj_status wj_sink_queue_drain(wj_sink_queue *queue);
// Ends the thread, if it has started.
void wj_sink_queue_stop(wj_sink_queue *queue);
