// The CPU's versions of the engine's own operations. They are the wj_backend functions of the same names.
#pragma once

#include "engine/backend.h"

wj_status wj_cpu_gather(wj_stream *stream, const wj_gather *gather, wj_error *error);
wj_status wj_cpu_outlet(wj_stream *stream, const wj_outlet *outlet, wj_error *error);
wj_status wj_cpu_blend(wj_stream *stream, const wj_blend *blend, wj_error *error);
