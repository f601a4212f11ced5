// Keeps some multiprocessors free of the frame lane's kernels. A stream's priority cannot interrupt a running
// block, so on a full GPU each of a period's kernels would wait for an imaging block to end.
#include "driver.h"
#include "module.h"

#if CUDART_VERSION >= 12050

// The driver splits them in groups of up to 8. On a smaller GPU, the frames would lose too much.
enum { GROUP = 8, FEWEST_PROCESSORS = 64, API_VERSION = 12050 };

static wj_status checked(CUresult code, wj_error *error)
{
    return code == CUDA_SUCCESS
               ? WJ_OK
               : wj_fail(error, WJ_FAILED, "CUDA failed to split the GPU (error %d)", (int)code);
}

// The green context lasts as long as the process.
wj_status wj_cuda_reserve_for_sound(const wj_backend *self, wj_error *error)
{
    wj_cuda_state *cuda = wj_cuda_of(self);
    WJ_FIND_IN_DRIVER(cuDeviceGet, API_VERSION);
    WJ_FIND_IN_DRIVER(cuDeviceGetDevResource, API_VERSION);
    WJ_FIND_IN_DRIVER(cuDevSmResourceSplitByCount, API_VERSION);
    WJ_FIND_IN_DRIVER(cuDevResourceGenerateDesc, API_VERSION);
    WJ_FIND_IN_DRIVER(cuGreenCtxCreate, API_VERSION);
    WJ_FIND_IN_DRIVER(cuGreenCtxStreamCreate, API_VERSION);
    CUdevice device = 0;
    CUdevResource all, reserved, rest;
    CUdevResourceDesc description = NULL;
    CUgreenCtx context = NULL;
    CUstream stream = NULL;
    unsigned groups = 1;
    WJ_TRY(checked(call_cuDeviceGet(&device, cuda->device), error));
    WJ_TRY(checked(call_cuDeviceGetDevResource(device, &all, CU_DEV_RESOURCE_TYPE_SM), error));
    if (all.sm.smCount < FEWEST_PROCESSORS)
        return WJ_OK;
    WJ_TRY(checked(call_cuDevSmResourceSplitByCount(&reserved, &groups, &all, &rest, 0, GROUP), error));
    WJ_TRY(checked(call_cuDevResourceGenerateDesc(&description, &rest, 1), error));
    WJ_TRY(checked(call_cuGreenCtxCreate(&context, description, device, CU_GREEN_CTX_DEFAULT_STREAM), error));
    WJ_TRY(checked(call_cuGreenCtxStreamCreate(&stream, context, CU_STREAM_NON_BLOCKING, 0), error));
    cudaStream_t unreserved = cuda->streams[WJ_ROLE_FRAMES_BESIDE_SOUND];
    cuda->streams[WJ_ROLE_FRAMES_BESIDE_SOUND] = stream;
    return wj_cuda(cudaStreamDestroy(unreserved), "free a stream", error);
}

#else

wj_status wj_cuda_reserve_for_sound(const wj_backend *self, wj_error *error)
{
    (void)self;
    return wj_fail(error, WJ_FAILED, "that takes a build with CUDA 12.5 or later");
}

#endif
