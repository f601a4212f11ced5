#include "engine/frame_ring.h"
#include "unit.h"

#include <pthread.h>

enum { FRAME_FLOATS = 1 << 20, FRAMES = 2000 };

static wj_engine engine;
static wj_store store;
static wj_frame_ring ring;

static int start(void **state)
{
    (void)state;
    wj_error error = {0};
    const wj_shape shape = {.rank = 1, .axes = {{.count = FRAME_FLOATS}}};
    ring = (wj_frame_ring){0};
    return wj_engine_init(&engine, &wj_cpu_backend, &error) ||
           wj_frame_ring_init(&ring, &store, &shape, &error);
}

static int stop(void **state)
{
    (void)state;
    wj_store_free(&store);
    wj_engine_close(&engine);
    return 0;
}

static void *write_frames(void *unused)
{
    for (int64_t index = 0; index < FRAMES; index++) {
        float *frame = wj_frame_ring_claim(&ring, &engine);
        if (frame) {
            frame[0] = frame[FRAME_FLOATS - 1] = (float)index;
            wj_frame_ring_commit(&ring, &engine, (wj_stamp){.index = index});
        }
    }
    wj_frame_rings_announce(&engine);
    return unused;
}

static void a_full_ring_drops_whole_frames_and_counts_them(void **state)
{
    (void)state;
    write_frames(NULL);
    assert_int_equal(engine.frames_dropped, FRAMES - ring.capacity);
    wj_frame_ring_pop(&ring, wj_frame_ring_peek(&ring, FRAMES).count);
    assert_int_equal(wj_frame_ring_peek(&ring, FRAMES).count, 0);
    assert_non_null(wj_frame_ring_claim(&ring, &engine));
}

static void a_lossless_ring_passes_every_frame_between_threads_in_order(void **state)
{
    (void)state;
    engine.lossless = true;
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, write_frames, NULL), 0);
    for (int64_t index = 0; index < FRAMES;) {
        const wj_batch batch = wj_frame_ring_peek(&ring, 3);
        for (size_t i = 0; i < batch.count; i++, index++) {
            const float *frame = (const float *)batch.data + i * FRAME_FLOATS;
            assert_true(batch.stamps[i].index == index && frame[0] == (float)index &&
                        frame[FRAME_FLOATS - 1] == (float)index);
        }
        wj_frame_ring_pop(&ring, batch.count);
        if (batch.count == 0)
            sem_wait(&engine.frames_waiting);
    }
    pthread_join(writer, NULL);
    assert_int_equal(engine.frames_dropped, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_full_ring_drops_whole_frames_and_counts_them, start, stop),
        cmocka_unit_test_setup_teardown(a_lossless_ring_passes_every_frame_between_threads_in_order, start,
                                        stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
