// Choosing a back end. Only the CUDA module links NVIDIA's libraries, so the program starts without them.
#include "base/message.h"
#include "cli/commands.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

// Why `auto` did not take CUDA.
static wj_error cuda_error;

// In a build folder, and in a bundle or an installation.
static bool find_module(char *path, size_t size)
{
    static const char *const folders[] = {"gpu", "../lib/warpjack"};
    char program[PATH_MAX] = "";
    char *slash = readlink("/proc/self/exe", program, sizeof program - 1) > 0 ? strrchr(program, '/') : NULL;
    for (size_t i = 0; slash && i < sizeof folders / sizeof *folders; i++) {
        snprintf(path, size, "%.*s/%s/warpjack-cuda.so", (int)(slash - program), program, folders[i]);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

static wj_status init_cuda(wj_engine *engine, int device, wj_error *error)
{
    char path[PATH_MAX + 64];
    if (!find_module(path, sizeof path))
        return wj_fail(error, WJ_FAILED, "this warpjack was built without CUDA");
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL); // for good: the driver's threads live in it
    const wj_backend *backend = module ? dlsym(module, WJ_BACKEND_SYMBOL) : NULL;
    if (!backend)
        return wj_fail(error, WJ_FAILED, "cannot load the CUDA module: %s", dlerror());
    if (strcmp(backend->version, WJ_VERSION) != 0)
        return wj_fail(error, WJ_FAILED, "%s belongs to warpjack %s, and this is %s", path, backend->version,
                       WJ_VERSION);
    return wj_engine_init(engine, backend, device, error);
}

wj_status wj_choose_engine(const wj_options *options, wj_engine *engine, wj_error *error)
{
    if (options->backend != WJ_BACKEND_CPU) {
        if (init_cuda(engine, (int)options->device, &cuda_error) == WJ_OK)
            return wj_load_cuda_halves(error);
        if (options->backend == WJ_BACKEND_CUDA || cuda_error.status == WJ_BAD_INPUT)
            return wj_fail(error, cuda_error.status, "cannot use CUDA: %s", cuda_error.message);
    }
    return wj_engine_init(engine, &wj_cpu_backend, 0, error);
}

wj_phrase wj_say_engine(const wj_options *options, const wj_engine *engine)
{
    wj_phrase phrase = {""};
    if (options->backend == WJ_BACKEND_AUTO && engine->backend->is_device)
        snprintf(phrase.text, sizeof phrase.text, "back end: cuda, since %s is usable", engine->description);
    else if (options->backend == WJ_BACKEND_AUTO)
        snprintf(phrase.text, sizeof phrase.text, "back end: cpu, since %s", cuda_error.message);
    return phrase;
}

void wj_announce_engine(const wj_options *options, const wj_engine *engine)
{
    if (options->backend == WJ_BACKEND_AUTO)
        wj_log("%s", wj_say_engine(options, engine).text);
}
