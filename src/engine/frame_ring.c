#include "engine/frame_ring.h"

#include "base/clock.h"

#include <string.h>

enum { RING_BYTES = 32 << 20, MIN_FRAMES = 4, MAX_FRAMES = 1 << 14, MAX_BATCHES = 16 };

wj_status wj_frame_ring_init(wj_frame_ring *ring, wj_store *store, const wj_shape *shape, wj_error *error)
{
    ring->frame_bytes = wj_shape_bytes(shape);
    const size_t fitting = RING_BYTES / ring->frame_bytes;
    // Frames that come in large batches come fast, so the ring needs more slots to cover the same time.
    const size_t most =
        MAX_BATCHES * shape->max_batch > MAX_FRAMES ? MAX_BATCHES * shape->max_batch : MAX_FRAMES;
    ring->capacity = fitting < MIN_FRAMES ? MIN_FRAMES : fitting > most ? most : fitting;
    ring->frames = wj_store_allocate(store, &wj_cpu_backend, 0, ring->capacity, ring->frame_bytes, error);
    ring->stamps = wj_store_allocate(store, &wj_cpu_backend, 0, ring->capacity, sizeof *ring->stamps, error);
    if (shape->has_sync || shape->columns)
        ring->details =
            wj_store_allocate(store, &wj_cpu_backend, 0, ring->capacity, sizeof *ring->details, error);
    return error->status;
}

WJ_REALTIME void *wj_frame_ring_claim(wj_frame_ring *ring, wj_engine *engine)
{
    const size_t written = ring->written;
    while (written - ring->read == ring->capacity) {
        if (!engine->lossless || engine->frame_lane_is_gone) {
            engine->frames_dropped++;
            return NULL;
        }
        wj_frame_rings_announce(engine); // this period alone may have filled the ring
        wj_sleep_us(100);
    }
    return ring->frames + written % ring->capacity * ring->frame_bytes;
}

WJ_REALTIME wj_details *wj_frame_ring_details(wj_frame_ring *ring)
{
    return ring->details ? memset(ring->details + ring->written % ring->capacity, 0, sizeof *ring->details)
                         : NULL;
}

WJ_REALTIME void wj_frame_ring_commit(wj_frame_ring *ring, wj_engine *engine, wj_stamp stamp)
{
    ring->stamps[ring->written % ring->capacity] = stamp;
    ring->written++;
    engine->has_new_frames = true;
}

WJ_REALTIME void wj_frame_rings_announce(wj_engine *engine)
{
    if (engine->has_new_frames)
        sem_post(&engine->frames_waiting); // can only fail by overflow, when the thread is awake anyway
    engine->has_new_frames = false;
}

wj_batch wj_frame_ring_peek(wj_frame_ring *ring, size_t most)
{
    const size_t read = ring->read, at = read % ring->capacity;
    size_t count = ring->written - read;
    count = count < most ? count : most;
    count = count < ring->capacity - at ? count : ring->capacity - at;
    return (wj_batch){count, ring->frames + at * ring->frame_bytes, ring->stamps + at,
                      ring->details ? ring->details + at : NULL};
}

void wj_frame_ring_pop(wj_frame_ring *ring, size_t count)
{
    ring->read += count;
}
