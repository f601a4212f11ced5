#include "engine/sink_queue.h"

#include "base/batch.h"
#include "base/worker.h"
#include "engine/engine.h"

#include <string.h>

enum { SLOTS = 3, MOST_BATCH_BYTES = 64 << 20 };

typedef struct slot {
    wj_batch batch; // it points to the fields below
    void *data;
    wj_stamp *stamps;
    wj_details *details;
    wj_axis axes[WJ_MAX_AXES];
    const wj_backend *source;
    uint64_t mark; // if that is a device: the copy is whole once it gets there
} slot;

struct wj_sink_queue {
    wj_instance *sink;
    wj_worker worker;
    sem_t room; // counts the free slots
    slot slots[SLOTS];
    atomic_size_t queued;
    size_t consumed;
    _Atomic wj_status status; // the first failure on the sink's thread
};

bool wj_sink_queue_suits(const wj_instance *sink)
{
    const wj_node *node = &sink->node;
    return node->consumes_aside && node->offline && !node->on_device && !node->downloads_input &&
           sink->plugin->output == WJ_PORT_NONE && !sink->plugin->derive &&
           wj_shape_bytes(&sink->in_shape) <= MOST_BATCH_BYTES / sink->in_shape.max_batch;
}

wj_sink_queue *wj_sink_queue_make(wj_store *store, wj_instance *sink, wj_error *error)
{
    const wj_shape *shape = &sink->in_shape;
    wj_sink_queue *queue = wj_store_allocate(store, &wj_cpu_backend, 0, 1, sizeof *queue, error);
    if (!queue)
        return NULL;
    queue->sink = sink;
    for (slot *each = queue->slots; each < queue->slots + SLOTS; each++) {
        each->data = wj_store_allocate_for_transfer(store, sink->engine->backend, true, shape->max_batch,
                                                    wj_shape_bytes(shape), error);
        each->stamps =
            wj_store_allocate(store, &wj_cpu_backend, 0, shape->max_batch, sizeof(wj_stamp), error);
        each->details =
            wj_store_allocate(store, &wj_cpu_backend, 0, shape->max_batch, sizeof(wj_details), error);
    }
    return error->status == WJ_OK ? queue : NULL;
}

static wj_status consume(wj_instance *sink, const slot *next)
{
    if (next->source->is_device)
        WJ_TRY(next->source->device->await_mark(next->source, next->mark, &sink->error));
    return sink->half->consume(&sink->node, &next->batch);
}

static void consume_queued(void *context)
{
    wj_sink_queue *queue = context;
    for (; queue->consumed < queue->queued; queue->consumed++) {
        if (queue->status == WJ_OK)
            queue->status = consume(queue->sink, &queue->slots[queue->consumed % SLOTS]);
        sem_post(&queue->room);
    }
}

static wj_status fill(slot *next, const wj_shape *shape, wj_stream *stream, const wj_batch *batch,
                      wj_error *error)
{
    const wj_backend *source = next->source;
    const size_t count = batch->count, bytes = wj_batch_bytes(shape, batch);
    next->batch =
        (wj_batch){count, next->data, memcpy(next->stamps, batch->stamps, count * sizeof(wj_stamp)),
                   batch->details ? memcpy(next->details, batch->details, count * sizeof(wj_details)) : NULL,
                   memcpy(next->axes, batch->axes, shape->rank * sizeof(wj_axis))};
    WJ_TRY(source->copy(source, stream, next->data, batch->data, bytes, error));
    return source->is_device ? source->device->mark(source, stream, &next->mark, error) : WJ_OK;
}

wj_status wj_sink_queue_put(wj_sink_queue *queue, const wj_backend *source, wj_stream *stream,
                            const wj_batch *batch)
{
    wj_instance *sink = queue->sink;
    if (!queue->worker.is_running) {
        sem_init(&queue->room, 0, SLOTS); // it fails only for a value that is too large
        WJ_TRY(wj_worker_start(&queue->worker, consume_queued, queue, &sink->error));
    }
    WJ_TRY(queue->status);
    while (sem_wait(&queue->room) != 0) { // a signal has interrupted it
    }
    slot *next = &queue->slots[queue->queued % SLOTS];
    wj_error error;
    next->source = source;
    if (fill(next, &sink->in_shape, stream, batch, &error) != WJ_OK) {
        WJ_TRY(wj_sink_queue_drain(queue)); // the sink's error is its thread's until then
        sink->error = error;
        queue->status = error.status;
        return error.status;
    }
    queue->queued++;
    wj_worker_wake(&queue->worker);
    return WJ_OK;
}

wj_status wj_sink_queue_drain(wj_sink_queue *queue)
{
    if (queue->worker.is_running)
        wj_worker_wait(&queue->worker);
    return queue->status;
}

void wj_sink_queue_stop(wj_sink_queue *queue)
{
    if (!queue->worker.is_running)
        return;
    wj_worker_stop(&queue->worker);
    sem_destroy(&queue->room);
}
