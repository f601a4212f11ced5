// The kernels that the signal lane itself needs. They are the wj_backend functions of the same names.
#pragma once

#include "engine/backend.h"

#ifdef __cplusplus
extern "C" {
#endif

wj_status wj_cuda_gather(wj_stream *stream, const wj_gather *gather, wj_error *error);
wj_status wj_cuda_count_up(wj_stream *stream, uint64_t *counter, wj_error *error);

#ifdef __cplusplus
}
#endif
