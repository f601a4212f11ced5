#include "engine/engine.h"

#include "base/clock.h"
#include "base/machine.h"
#include "base/message.h"

#include <errno.h>
#include <string.h>

wj_status wj_engine_init(wj_engine *engine, const wj_backend *backend, wj_error *error)
{
    *engine = (wj_engine){.backend = backend, .midi_in = {&engine->midi_in_memory}};
    // Nodes without a device half run on the CPU whatever the back end, and may use FFTW as they are
    // configured.
    WJ_TRY(wj_cpu_backend.open(&wj_cpu_backend, error));
    if (sem_init(&engine->frames_waiting, 0, 0) != 0)
        return wj_fail(error, WJ_FAILED, "cannot make a semaphore: %s", strerror(errno));
    return WJ_OK;
}

wj_status wj_engine_open(wj_engine *engine, wj_error *error)
{
    if (engine->backend->is_device)
        WJ_TRY(engine->backend->open(engine->backend, error));
    engine->is_open = true;
    return WJ_OK;
}

wj_status wj_engine_attach(wj_engine *engine, wj_role role, wj_stream **stream, wj_error *error)
{
    wj_flush_subnormals();
    return engine->backend->attach(engine->backend, role, stream, error);
}

wj_status wj_engine_attach_loader(wj_engine *engine, wj_error *error)
{
    const wj_backend *backend = engine->backend;
    WJ_TRY(wj_engine_attach(engine, WJ_ROLE_LOADER, &engine->loader_stream, error));
    if (!backend->is_device || engine->device_clock)
        return WJ_OK;
    wj_error refusal = {0};
    if (engine->launches_ahead && backend->device->enable_launch_ahead(backend, &refusal) != WJ_OK) {
        wj_log("warning: periods are not launched ahead, since %s", refusal.message);
        engine->launches_ahead = false;
    }
    engine->device_clock = wj_store_allocate(&engine->store, backend, 0, 1, sizeof(uint64_t), error);
    return error->status;
}

// Pauses the sound if the driver call that `key` stands for has not been made yet. Returns whether this call
// paused it.
static bool pause_if_new(wj_engine *engine, uint64_t key)
{
    for (size_t i = 0; i < engine->warmed_up_count; i++)
        if (engine->warmed_up[i] == key)
            return false;
    if (engine->warmed_up_count < WJ_MAX_WARMED_UP)
        engine->warmed_up[engine->warmed_up_count++] = key;
    if (!engine->loads_while_playing || engine->pause_wanted)
        return false;
    engine->is_paused = false;
    engine->pause_wanted = true;
    for (const int64_t start_ns = wj_now_ns(); !engine->is_paused && wj_seconds_since(start_ns) < 2;)
        wj_sleep_us(1000);
    return true;
}

void wj_engine_expect_fft(wj_engine *engine, wj_fft_kind kind, size_t size)
{
    if (pause_if_new(engine, (uint64_t)(kind + 1) << 60 | size))
        wj_log("the sound rests during this load, since a transform of %zu points is new to the GPU", size);
}

void wj_engine_expect_half(wj_engine *engine, const wj_half *half)
{
    if (pause_if_new(engine, (uintptr_t)half))
        wj_log("the sound rests during this load, since the plugin %s is new to the GPU", half->name);
}

static wj_status warm_up_ffts(wj_engine *engine, wj_store *store, wj_error *error)
{
    const wj_backend *backend = engine->backend;
    void *in = wj_store_allocate(store, backend, 0, WJ_MAX_SIGNAL_FFT, 2 * sizeof(wj_complex), error);
    void *out = wj_store_allocate(store, backend, 0, WJ_MAX_SIGNAL_FFT, 2 * sizeof(wj_complex), error);
    for (size_t size = WJ_MIN_SIGNAL_FFT; size <= WJ_MAX_SIGNAL_FFT; size *= 2) {
        for (wj_fft_kind kind = WJ_FFT_REAL_FORWARD; kind <= WJ_FFT_REAL_INVERSE; kind++) {
            wj_engine_expect_fft(engine, kind, size);
            wj_fft *fft = wj_store_plan_fft(store, backend, kind, size, 2, error);
            WJ_TRY(error->status);
            WJ_TRY(backend->run_fft(engine->loader_stream, fft, in, out, error));
            WJ_TRY(backend->wait(backend, engine->loader_stream, error));
        }
    }
    return WJ_OK;
}

wj_status wj_engine_prepare_for_sound(wj_engine *engine, wj_error *error)
{
    const wj_backend *backend = engine->backend;
    if (!backend->is_device)
        return WJ_OK;
    (void)backend->device->reserve_for_sound(backend, &engine->reserve_error);
    wj_store store = {0};
    const wj_status status = warm_up_ffts(engine, &store, error);
    wj_store_free(&store);
    return status;
}

void wj_engine_close(wj_engine *engine)
{
    wj_store_free(&engine->store);
    if (engine->backend->is_device)
        engine->backend->destroy(engine->backend);
    wj_cpu_backend.destroy(&wj_cpu_backend);
    sem_destroy(&engine->frames_waiting);
}
