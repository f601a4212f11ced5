// What the targets share: the input of this run, and the checks of a parser's promises.
#pragma once

#include "targets.h"

#include <stdio.h>
#include <stdlib.h>
#include <warpjack/plugin.h>

#define require(promise) ((promise) ? (void)0 : (fprintf(stderr, "broken: %s\n", #promise), abort()))

enum { MOST_BYTES = 1 << 16 };

extern char fuzz_bytes[MOST_BYTES + 1]; // those of the file, and then a zero
extern size_t fuzz_size;
extern wj_error fuzz_error; // empty when a target begins

// A refusal must be for the input's sake, and `fuzz_error` must say why.
bool fuzz_is_accepted(wj_status status);
