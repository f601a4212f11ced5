// The CUDA back end: its context and streams, and the tables of its functions.
#include "base/message.h"
#include "kernels/lane.h"
#include "module.h"
#include "plugins/builtin.h"

#include <stdlib.h>
#include <string.h>

static wj_status open_backend(const wj_backend *self, wj_error *error)
{
    wj_cuda_state *cuda = wj_cuda_of(self);
    WJ_TRY(wj_cuda(cudaSetDevice(cuda->device), "build a context", error));
    int lowest = 0, highest = 0;
    WJ_TRY(wj_cuda(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "find stream priorities", error));
    for (int role = 0; role < WJ_ROLE_COUNT; role++)
        WJ_TRY(wj_cuda(cudaStreamCreateWithPriority(&cuda->streams[role], cudaStreamNonBlocking,
                                                    role == WJ_ROLE_SIGNAL ? highest : lowest),
                       "make a stream", error));
    WJ_TRY(wj_cuda_memory_open(self, error));
    WJ_TRY(wj_cuda_transfer_open(self, error));
    WJ_TRY(wj_cuda_load_kernels(error));
    WJ_TRY(wj_cuda_launcher_open(self, error));
    cuda->is_open = true;
    return WJ_OK;
}

static wj_status attach(const wj_backend *self, wj_role role, wj_stream **stream, wj_error *error)
{
    WJ_TRY(wj_cuda(cudaSetDevice(wj_cuda_of(self)->device), "join the context", error));
    *stream = (wj_stream *)wj_cuda_of(self)->streams[role];
    return role == WJ_ROLE_SIGNAL ? wj_cuda_warm_up(self, error) : WJ_OK;
}

static void destroy(const wj_backend *self)
{
    wj_cuda_state *cuda = wj_cuda_of(self);
    if (cuda->is_open) {
        wj_cuda_launcher_close(self);
        wj_cuda_transfer_close(self);
        wj_cuda_memory_close(self);
        for (int role = WJ_ROLE_COUNT; role-- > 0;)
            (void)cudaStreamDestroy(cuda->streams[role]); // it can only repeat a fault that has been reported
    }
    free(cuda);
}

static const wj_half *find_half(const wj_backend *self, const wj_plugin *plugin)
{
    (void)self;
#define ENTRY(name) &wj_##name##_cuda,
    static const wj_half *const halves[] = {WJ_PLUGINS_WITH_CUDA(ENTRY) NULL};
    // An outside plugin may have the name of a built-in.
    for (const wj_half *const *half = halves; *half && !(plugin->flags & WJ_IS_OUTSIDE); half++)
        if (strcmp((*half)->name, plugin->name) == 0)
            return *half;
    return plugin->cuda;
}

static wj_fused_process *find_fused(const wj_half *half)
{
    return half == &wj_convolve_cuda  ? wj_convolve_fused
           : half == &wj_eq_cuda      ? wj_eq_fused
           : half == &wj_gain_cuda    ? wj_gain_fused
           : half == &wj_limiter_cuda ? wj_limiter_fused
                                      : NULL;
}

static wj_done_flag done_flag(const wj_backend *self)
{
    return wj_cuda_of(self)->launcher.done_flag;
}

static wj_status wait_for_signals(const wj_backend *self, wj_error *error)
{
    return wj_cuda_wait(self, (wj_stream *)wj_cuda_of(self)->streams[WJ_ROLE_SIGNAL], error);
}

static const char *find_launch_obstacle(const wj_captured_graph *captured)
{
    return captured->is_for_gate ? NULL : cudaGetErrorString(captured->refusal);
}

static const wj_device_calls device_calls = {
    .begin_capture = wj_cuda_begin_capture,
    .end_capture = wj_cuda_end_capture,
    .free_captured = wj_cuda_free_captured,
    .find_fused = find_fused,
    .done_flag = done_flag,
    .count_up = wj_cuda_count_up,
    .wait_for_signals = wait_for_signals,
    .check = wj_cuda_check,
    .mark = wj_cuda_mark,
    .await_mark = wj_cuda_await_mark,
    .reserve_for_sound = wj_cuda_reserve_for_sound,
    .enable_launch_ahead = wj_cuda_enable_launch_ahead,
    .find_launch_obstacle = find_launch_obstacle,
    .launch_ahead = wj_cuda_launch_ahead,
    .cancel_launch = wj_cuda_cancel_launch,
};

static const wj_backend calls = {
    .name = "cuda",
    .is_device = true,
    .open = open_backend,
    .attach = attach,
    .destroy = destroy,
    .find_half = find_half,
    .allocate = wj_cuda_allocate,
    .release = wj_cuda_release,
    .plan_fft = wj_cuda_plan_fft,
    .free_fft = wj_cuda_free_fft,
    .upload = wj_cuda_upload,
    .download = wj_cuda_download,
    .wait = wj_cuda_wait,
    .copy = wj_cuda_copy,
    .zero = wj_cuda_zero,
    .run_fft = wj_cuda_run_fft,
    .gather = wj_cuda_gather,
    .outlet = wj_cuda_outlet,
    .blend = wj_cuda_blend,
    .submit = wj_cuda_submit,
    .poll = wj_cuda_poll,
    .device = &device_calls,
};

static wj_status create(int device, wj_module_host host, const wj_backend **backend, wj_error *error)
{
    int count = 0;
    const cudaError_t code = cudaGetDeviceCount(&count);
    if (code == cudaErrorInsufficientDriver)
        return wj_fail(error, WJ_FAILED, "there is no NVIDIA driver for CUDA %d", CUDART_VERSION / 1000);
    WJ_TRY(wj_cuda(code, "find a GPU", error));
    if (device >= count)
        return wj_fail(error, WJ_BAD_INPUT, "there is no GPU %d; this machine has %d, numbered from 0",
                       device, count);

    struct cudaDeviceProp properties;
    WJ_TRY(wj_cuda(cudaGetDeviceProperties(&properties, device), "describe the GPU", error));
    if (!properties.memoryPoolsSupported || properties.major * 10 + properties.minor < WJ_OLDEST_ARCHITECTURE)
        return wj_fail(error, WJ_FAILED, "the %s is too old for this build", properties.name);

    wj_cuda_state *cuda = malloc(sizeof *cuda);
    if (!cuda)
        return wj_out_of_memory(error);
    *cuda = (wj_cuda_state){.backend = calls, .device = device, .host = host};
    cuda->backend.state = cuda;
    cuda->backend.capacity = properties.totalGlobalMem;
    snprintf(cuda->backend.description, sizeof cuda->backend.description, "%s (GPU %d)", properties.name,
             device);
    *backend = &cuda->backend;
    return WJ_OK;
}

__attribute__((visibility("default"))) const wj_backend_module wj_backend_module_entry = {WJ_VERSION, create};
