// Writes the statements of one of Faust's functions anew, for translate.c. Loader thread.
#pragma once

#include "faust/outline.h"

// For printf: the name that a variable has in our text.
#define WJ_FAUST_NAME "%.*s_%u"
#define WJ_FAUST_NAME_OF(variable) WJ_TOKEN_TEXT((variable)->name), (variable)->number

// Whether it is Faust's and ours alike: `instanceInitmydsp` is, and `newmydsp` or `metadatamydsp` is not.
bool wj_faust_is_carried_over(const wj_token *function);

// Writes the body, with its braces. In `computemydsp`, each variable is in its home. Elsewhere all are in the
// struct `s`. It fails at the first name that is neither the program's own nor one of math.h.
wj_status wj_faust_write_body(const wj_faust_outline *outline, const wj_faust_function *function, FILE *out,
                              wj_error *error);
