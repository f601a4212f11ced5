#include "engine/engine.h"

#include <errno.h>
#include <string.h>

wj_status wj_engine_init(wj_engine *engine, const wj_backend *backend, int device, wj_error *error)
{
    *engine = (wj_engine){.backend = backend};
    WJ_TRY(backend->probe(device, engine->description, sizeof engine->description, error));
    if (sem_init(&engine->frames_waiting, 0, 0) != 0)
        return wj_fail(error, WJ_FAILED, "cannot make a semaphore: %s", strerror(errno));
    return WJ_OK;
}

wj_status wj_engine_open(wj_engine *engine, wj_error *error)
{
    // Nodes without a device half run on the CPU whatever the back end.
    WJ_TRY(wj_cpu_backend.open(error));
    if (engine->backend->is_device)
        WJ_TRY(engine->backend->open(error));
    engine->is_open = true;
    return WJ_OK;
}

wj_status wj_engine_attach_loader(wj_engine *engine, wj_error *error)
{
    const wj_backend *backend = engine->backend;
    WJ_TRY(backend->attach(WJ_ROLE_LOADER, &engine->loader_stream, error));
    if (!backend->is_device || engine->device_done)
        return WJ_OK;
    engine->device_clock = wj_store_take(&engine->store, backend, 0, 1, sizeof(uint64_t), error);
    engine->device_done = wj_store_take(&engine->store, backend, WJ_STORE_SHARED, 1, sizeof(uint64_t), error);
    return error->status;
}

void wj_engine_close(wj_engine *engine)
{
    wj_store_free(&engine->store);
    if (engine->is_open && engine->backend->is_device)
        engine->backend->close();
    wj_cpu_backend.close();
    sem_destroy(&engine->frames_waiting);
}
