// The CUDA half of `faust`: the program as a module, with a thread for each instance.
#include "kernels/faust.h"
#include "check.h"
#include "driver.h"
#include "plugins/builtin.h"

#include <stdlib.h>

enum { LANES = 32, API_VERSION = 12000 }; // see faust/runtime.h

typedef struct player {
    int device;
    CUmodule module;
    CUfunction prepare, play;
    __typeof__(&cuLaunchKernel) launch;
    __typeof__(&cuModuleUnload) unload;
    wj_faust_job job;
    wj_faust_keyboard keyboard;
    float *samples; // [output][frame][instance], if they are summed
} player;

static wj_status checked(CUresult code, const char *doing, wj_error *error)
{
    return wj_cuda((cudaError_t)code, doing, error); // the runtime has the driver's numbers
}

// No graph that names its kernel runs any more. A failure can only repeat a fault that has been reported.
static void unload(wj_node *node)
{
    const player *self = node->state;
    if (cudaSetDevice(self->device) == cudaSuccess)
        (void)self->unload(self->module);
}

static wj_status load(wj_node *node, player *self, wj_error *error)
{
    wj_faust_rack *rack = node->setup;
    int major = 0, minor = 0;
    char *cubin = NULL;
    WJ_FIND_IN_DRIVER(cuModuleLoadData, API_VERSION);
    WJ_FIND_IN_DRIVER(cuModuleGetFunction, API_VERSION);
    WJ_FIND_IN_DRIVER(cuModuleUnload, API_VERSION);
    WJ_FIND_IN_DRIVER(cuLaunchKernel, API_VERSION);
    self->launch = call_cuLaunchKernel;
    self->unload = call_cuModuleUnload;
    WJ_TRY(wj_cuda(cudaGetDevice(&self->device), "describe the GPU", error));
    WJ_TRY(wj_cuda(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, self->device),
                   "describe the GPU", error));
    WJ_TRY(wj_cuda(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, self->device),
                   "describe the GPU", error));
    WJ_TRY(rack->compile_for_gpu(rack, major * 10 + minor, &cubin, error));
    const CUresult code = call_cuModuleLoadData(&self->module, cubin);
    free(cubin);
    WJ_TRY(checked(code, "load the program", error));
    rack->unload = unload;
    WJ_TRY(checked(call_cuModuleGetFunction(&self->prepare, self->module, "wj_prepare"), "load the program",
                   error));
    return checked(call_cuModuleGetFunction(&self->play, self->module, "wj_play"), "load the program", error);
}

static wj_status launch(wj_node *node, CUfunction kernel, unsigned blocks, unsigned threads, void **arguments)
{
    const player *self = node->state;
    return checked(
        self->launch(kernel, blocks, 1, 1, threads, 1, 1, 0, (CUstream)node->stream, arguments, NULL),
        "launch the program", node->error);
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    const wj_faust_rack *rack = node->setup;
    player *self = node->state = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    WJ_TRY(load(node, self, node->error));
    WJ_TRY(wj_faust_job_create(node, LANES, &self->job, &self->keyboard));
    if (rack->scale != 0) {
        const size_t per_output = (size_t)node->period * node->instances;
        self->samples = wj_allocate(node, WJ_MEMORY_LOCAL, rack->outputs, per_output * sizeof *self->samples);
        self->job.out_strides = (wj_faust_strides){1, per_output, node->instances};
        WJ_TRY(node->error->status);
    }
    int sample_rate = (int)lround(node->rate_hz);
    return launch(node, self->prepare, 1, 1, (void *[]){&self->job.shared, &sample_rate});
}

// A block is one warp, so that even a few hundred instances spread over the multiprocessors.
static wj_status process(wj_node *node, const wj_block *block)
{
    const player *self = node->state;
    wj_faust_job job = self->job;
    job.controls = block->coefficients;
    job.in = block->in;
    job.out = self->samples ? self->samples : block->out;
    if (node->takes_midi)
        WJ_TRY(wj_faust_launch_voices(node, &self->keyboard, block));
    WJ_TRY(launch(node, self->play, (job.instances + LANES - 1) / LANES, LANES, (void *[]){&job}));
    return self->samples ? wj_faust_launch_sum(node, self->samples, block) : WJ_OK;
}

const wj_half wj_faust_cuda = {
    .size = sizeof(wj_half), .name = "faust", .create = create, .process = process};
