// Choosing a back end. Only the CUDA module links NVIDIA's libraries, so the program starts without them.
#include "base/message.h"
#include "base/pool.h"
#include "cli/commands.h"
#include "formats/file.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>

// Why `auto` did not take CUDA.
static wj_error cuda_error;

wj_status wj_init_cuda(wj_engine *engine, int device, wj_error *error)
{
    char path[PATH_MAX];
    if (!wj_find_module("gpu", "warpjack-cuda.so", path))
        return wj_fail(error, WJ_UNAVAILABLE, "this warpjack has no CUDA module");
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL); // for good: the driver's threads live in it
    const wj_backend_module *entry = module ? dlsym(module, WJ_MODULE_SYMBOL) : NULL;
    if (!entry)
        return wj_fail(error, WJ_FAILED, "cannot load the CUDA module: %s", dlerror());
    if (strcmp(entry->version, WJ_VERSION) != 0)
        return wj_fail(error, WJ_FAILED, "%s belongs to warpjack %s, and this is %s", path, entry->version,
                       WJ_VERSION);
    const wj_backend *backend = NULL;
    WJ_TRY(entry->create(device, (wj_module_host){wj_log, wj_share_copy}, &backend, error));
    return wj_engine_init(engine, backend, error);
}

wj_status wj_choose_engine(const wj_options *options, wj_engine *engine, wj_error *error)
{
    if (options->backend != WJ_BACKEND_CPU) {
        if (wj_init_cuda(engine, (int)options->device, &cuda_error) == WJ_OK) {
            engine->launches_ahead = options->launch == WJ_LAUNCH_AHEAD;
            return wj_load_cuda_halves(error);
        }
        if (options->backend == WJ_BACKEND_CUDA || cuda_error.status == WJ_BAD_INPUT)
            return wj_fail(error, cuda_error.status == WJ_UNAVAILABLE ? WJ_FAILED : cuda_error.status,
                           "cannot use CUDA: %s", cuda_error.message);
    }
    return wj_engine_init(engine, &wj_cpu_backend, error);
}

wj_phrase wj_say_engine(const wj_options *options, const wj_engine *engine)
{
    wj_phrase phrase = {""};
    if (options->backend == WJ_BACKEND_AUTO && engine->backend->is_device)
        snprintf(phrase.text, sizeof phrase.text, "back end: cuda, since %s is usable",
                 engine->backend->description);
    else if (options->backend == WJ_BACKEND_AUTO)
        snprintf(phrase.text, sizeof phrase.text, "back end: cpu, since %s", cuda_error.message);
    return phrase;
}

void wj_announce_engine(const wj_options *options, const wj_engine *engine)
{
    if (options->backend == WJ_BACKEND_AUTO)
        wj_log("%s", wj_say_engine(options, engine).text);
}
