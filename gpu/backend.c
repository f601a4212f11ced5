// The CUDA back end: the context, its streams, and captured graphs.
#include "kernels/lane.h"
#include "module.h"
#include "plugins/builtin.h"

#include <string.h>

static struct {
    int device;
    size_t capacity;
    cudaStream_t streams[WJ_ROLE_COUNT];
    uint64_t *scratch;
    wj_recording *rehearsal; // one small kernel, for a new process thread to practise on
} cuda;

cudaStream_t wj_cuda_stream(wj_role role)
{
    return cuda.streams[role];
}

void wj_cuda_complain(cudaError_t code, const char *doing)
{
    // After a fault every call fails alike, and the fault has been reported.
    wj_error error;
    if (code != cudaSuccess && cudaStreamQuery(cuda.streams[WJ_ROLE_LOADER]) != code) {
        wj_cuda(code, doing, &error);
        fprintf(stderr, "warpjack: warning: %s\n", error.message);
    }
}

static wj_status probe(int device, char *description, size_t size, wj_error *error)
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
    snprintf(description, size, "%s (GPU %d)", properties.name, device);
    cuda.device = device;
    cuda.capacity = properties.totalGlobalMem;
    return WJ_OK;
}

static size_t capacity(void)
{
    return cuda.capacity;
}

static wj_status begin_recording(wj_stream *stream, wj_error *error)
{
    return wj_cuda(cudaStreamBeginCapture((cudaStream_t)stream, cudaStreamCaptureModeThreadLocal),
                   "begin a capture", error);
}

static wj_status end_recording(wj_stream *stream, wj_recording **recording, wj_error *error)
{
    cudaGraph_t graph = NULL;
    cudaGraphExec_t executable = NULL;
    WJ_TRY(wj_cuda(cudaStreamEndCapture((cudaStream_t)stream, &graph), "capture a graph", error));
    const cudaError_t code = cudaGraphInstantiateWithFlags(&executable, graph, 0);
    wj_cuda_complain(cudaGraphDestroy(graph), "free a graph");
    WJ_TRY(wj_cuda(code, "instantiate a graph", error));
    *recording = (wj_recording *)executable;
    return wj_cuda(cudaGraphUpload(executable, (cudaStream_t)stream), "upload a graph", error);
}

static void free_recording(wj_recording *recording)
{
    wj_cuda_complain(cudaGraphExecDestroy((cudaGraphExec_t)recording), "free a graph");
}

static wj_status wait_for_signals(wj_error *error)
{
    return wj_cuda_wait((wj_stream *)cuda.streams[WJ_ROLE_SIGNAL], error);
}

WJ_REALTIME static wj_status replay(wj_stream *stream, wj_recording *recording, wj_error *error)
{
    return wj_cuda(cudaGraphLaunch((cudaGraphExec_t)recording, (cudaStream_t)stream), "run the graph", error);
}

WJ_REALTIME static wj_status check(wj_stream *stream, wj_error *error)
{
    const cudaError_t code = cudaStreamQuery((cudaStream_t)stream);
    return code == cudaErrorNotReady ? WJ_OK : wj_cuda(code, "run the graph", error);
}

WJ_REALTIME static wj_status copy(wj_stream *stream, void *to, const void *from, size_t bytes,
                                  wj_error *error)
{
    return wj_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, (cudaStream_t)stream), "copy", error);
}

WJ_REALTIME static wj_status zero(wj_stream *stream, void *memory, size_t bytes, wj_error *error)
{
    return wj_cuda(cudaMemsetAsync(memory, 0, bytes, (cudaStream_t)stream), "clear memory", error);
}

static wj_status record_rehearsal(wj_error *error)
{
    wj_stream *stream = (wj_stream *)cuda.streams[WJ_ROLE_LOADER];
    WJ_TRY(wj_cuda_allocate(false, sizeof *cuda.scratch, (void **)&cuda.scratch, error));
    WJ_TRY(begin_recording(stream, error));
    WJ_TRY(wj_cuda_count_up(stream, cuda.scratch, error));
    WJ_TRY(end_recording(stream, &cuda.rehearsal, error));
    return wj_cuda_wait(stream, error);
}

static wj_status open_backend(wj_error *error)
{
    WJ_TRY(wj_cuda(cudaSetDevice(cuda.device), "build a context", error));
    int lowest = 0, highest = 0;
    WJ_TRY(wj_cuda(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "find stream priorities", error));
    for (int role = 0; role < WJ_ROLE_COUNT; role++)
        WJ_TRY(wj_cuda(cudaStreamCreateWithPriority(&cuda.streams[role], cudaStreamNonBlocking,
                                                    role == WJ_ROLE_SIGNAL ? highest : lowest),
                       "make a stream", error));
    WJ_TRY(wj_cuda_memory_open(cuda.device, error));
    WJ_TRY(wj_cuda_transfer_open(error));
    WJ_TRY(wj_cuda_load_kernels(error));
    return record_rehearsal(error);
}

static wj_status attach(wj_role role, wj_stream **stream, wj_error *error)
{
    WJ_TRY(wj_cuda(cudaSetDevice(cuda.device), "join the context", error));
    *stream = (wj_stream *)cuda.streams[role];
    if (role != WJ_ROLE_SIGNAL)
        return WJ_OK;
    // The driver sets a thread up during its first launch, which should not be a period's.
    WJ_TRY(replay(*stream, cuda.rehearsal, error));
    return check(*stream, error);
}

static void close_backend(void)
{
    wj_cuda_complain(cudaStreamSynchronize(cuda.streams[WJ_ROLE_SIGNAL]), "finish");
    free_recording(cuda.rehearsal);
    wj_cuda_release(false, cuda.scratch);
    wj_cuda_transfer_close();
    wj_cuda_memory_close();
    for (int role = WJ_ROLE_COUNT; role-- > 0;)
        (void)cudaStreamDestroy(cuda.streams[role]); // it can only repeat a fault that has been reported
}

static const wj_half *find_half(const wj_plugin *plugin)
{
#define ENTRY(name) &wj_##name##_cuda,
    static const wj_half *const halves[] = {WJ_PLUGINS_WITH_CUDA(ENTRY) NULL};
    // An outside plugin may have the name of a built-in.
    for (const wj_half *const *half = halves; *half && !(plugin->flags & WJ_IS_OUTSIDE); half++)
        if (strcmp((*half)->name, plugin->name) == 0)
            return *half;
    return plugin->cuda;
}

__attribute__((visibility("default"))) const wj_backend wj_module_backend = {
    .version = WJ_VERSION,
    .name = "cuda",
    .is_device = true,
    .probe = probe,
    .open = open_backend,
    .attach = attach,
    .close = close_backend,
    .find_half = find_half,
    .capacity = capacity,
    .allocate = wj_cuda_allocate,
    .release = wj_cuda_release,
    .plan_fft = wj_cuda_plan_fft,
    .free_fft = wj_cuda_free_fft,
    .upload = wj_cuda_upload,
    .download = wj_cuda_download,
    .wait = wj_cuda_wait,
    .copy = copy,
    .zero = zero,
    .run_fft = wj_cuda_run_fft,
    .gather = wj_cuda_gather,
    .outlet = wj_cuda_outlet,
    .blend = wj_cuda_blend,
    .count_up = wj_cuda_count_up,
    .begin_recording = begin_recording,
    .end_recording = end_recording,
    .free_recording = free_recording,
    .wait_for_signals = wait_for_signals,
    .replay = replay,
    .check = check,
};
