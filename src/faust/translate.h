// Rewrites Faust's C for many instances, as one text for NVRTC and for a C compiler; see runtime.h. Loader
// thread.
//
// The arithmetic stays as Faust wrote it, token for token. Only the variables move: Faust's own
// initialisation fills one struct that all instances share, and `compute` finds each variable in its home. No
// string, comment or directive is passed on, and every name must be known. So none of the user's text reaches
// a compiler.
#pragma once

#include "faust/controls.h"

typedef struct wj_faust_code {
    char *text; // which the caller frees
    uint32_t inputs, outputs;
    uint32_t shared_words, state_words; // of 4 bytes: for all instances, and for each
} wj_faust_code;

wj_status wj_faust_translate(wj_faust_outline *outline, const wj_faust_controls *controls,
                             wj_faust_code *code, wj_error *error);
