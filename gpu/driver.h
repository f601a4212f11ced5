// The driver's own functions. The module is not linked to the driver, so that it loads without one.
#pragma once

#include "check.h"

#include <cuda.h>

// Declares `call_NAME`, as that version of CUDA has it, or returns a failure through `error`.
#define WJ_FIND_IN_DRIVER(name, version)                                                                     \
    __typeof__(&(name)) call_##name = NULL;                                                                  \
    WJ_TRY(wj_find_in_driver(#name, version, (void **)&call_##name, error))

static inline wj_status wj_find_in_driver(const char *name, unsigned version, void **function,
                                          wj_error *error)
{
#if CUDART_VERSION >= 12050
    const cudaError_t code =
        cudaGetDriverEntryPointByVersion(name, function, version, cudaEnableDefault, NULL);
#else
    (void)version;
    const cudaError_t code = cudaGetDriverEntryPoint(name, function, cudaEnableDefault, NULL);
#endif
    WJ_TRY(wj_cuda(code, "find a function of the driver", error));
    return *function ? WJ_OK : wj_fail(error, WJ_FAILED, "the driver has no %s", name);
}
