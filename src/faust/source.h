// A Faust program's own files, in the form in which the compiler gets them. Loader thread.
//
// Faust would open whatever an `import` names, even a URL. So it sees only copies, in which each import names
// another copy or a standard library. They have no comments, in which it might find an import where we do
// not.
#pragma once

#include "base/arena.h"

#include <warpjack/status.h>

#include <stdbool.h>

enum { WJ_FAUST_MAX_FILES = 256 };

typedef struct wj_faust_file {
    const char *path;  // of the preset, for inline code
    const char *real;  // with links followed; NULL for inline code
    size_t first_line; // from 1
    bool is_one_line;  // its lines cannot be told apart in `path`
    const char *text;  // of its copy, which is named after its index: 0.dsp, 1.dsp...
} wj_faust_file;

// Notes that `path` is read, or fails if the file `outer` may not lead to it.
typedef wj_status wj_faust_gate(void *context, const char *outer, const char *path, wj_error *error);

typedef struct wj_faust_source {
    wj_faust_gate *admit;
    void *context;
    wj_arena arena; // which the caller frees
    wj_faust_file files[WJ_FAUST_MAX_FILES];
    size_t count;
    bool has_place; // the last failure's message starts with a file and a line
} wj_faust_source;

// Reads `main`, unless it has its `text`, and all that it imports. Inline code imports the standard library.
wj_status wj_faust_source_read(wj_faust_source *source, wj_faust_file main, wj_error *error);
// Puts the user's file and line before the message. `line` is one of the copy's, from 1.
wj_status wj_faust_source_blame(wj_faust_source *source, size_t file, size_t line, wj_error *error);
// The length of the name or keyword that starts at `text`, or 0.
size_t wj_faust_measure_word(const char *text);
