// The three compilers, each behind the cache. The caller frees what they give. Loader thread.
#pragma once

#include "faust/source.h"
#include "faust/tool.h"

// Faust, to C.
wj_status wj_faust_compile_source(wj_faust_source *source, wj_blob *c, wj_error *error);
// These take the text of a wj_faust_program. One gives a shared library, and the other a cubin for a compute
// capability such as 90.
wj_status wj_faust_compile_for_cpu(const char *text, wj_blob *library, wj_error *error);
wj_status wj_faust_compile_for_gpu(const char *text, int architecture, wj_blob *cubin, wj_error *error);
