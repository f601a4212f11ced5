// The kernels that the signal lane itself needs. They are the wj_backend functions of the same names.
#pragma once

#include "engine/backend.h"

#ifdef __cplusplus
extern "C" {
#endif

wj_status wj_cuda_gather(wj_stream *stream, const wj_gather *gather, wj_error *error);
wj_status wj_cuda_outlet(wj_stream *stream, const wj_outlet *outlet, wj_error *error);
wj_status wj_cuda_blend(wj_stream *stream, const wj_blend *blend, wj_error *error);
wj_status wj_cuda_count_up(wj_stream *stream, uint64_t *counter, wj_error *error);

// These plugins' last kernels can do the outlet too.
wj_fused_process wj_convolve_fused, wj_eq_fused, wj_gain_fused, wj_limiter_fused;

// Loads every kernel of the module now. The driver would do it at each one's first launch, and stall the
// sound.
wj_status wj_cuda_load_kernels(wj_error *error);

#ifdef __cplusplus
}
#endif
