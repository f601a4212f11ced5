// From the configuration of another program, a *peer*, to the text of a preset. It writes no file.
#pragma once

#include "base/arena.h"

#include <warpjack/status.h>

enum { WJ_LOWEST_IMPORTED_VOLUME_DB = -80 };

// Taps that were in no file that a preset can name. They belong beside the preset.
typedef struct wj_side_file {
    const char *name, *text;
    struct wj_side_file *next;
} wj_side_file;

// The preset's lines from `line` on, which counts from 1, stand for `place` in the configuration.
typedef struct wj_import_mark {
    size_t line;
    const char *place;
    struct wj_import_mark *previous;
} wj_import_mark;

typedef struct wj_import {
    // The caller sets these.
    const char *path;
    const char *preset_path;       // where the text will be saved; NULL for the working directory
    const char *brutefir_defaults; // may be NULL
    double volume_db;

    char *text;
    char *notes;    // a line for each thing that differs from the peer; the text has them too
    double rate_hz; // 0 if the configuration implies none
    double highest_volume_db;
    wj_side_file *side_files;
    wj_import_mark *last_mark;
    wj_arena arena;
} wj_import;

// The name of the program that this text configures, or NULL.
const char *wj_recognise_peer(const char *text);

// Whatever the result, the caller frees the import.
wj_status wj_import_convert(wj_import *import, wj_error *error);
// Points an error about a line of the text, which was loaded under `name`, at the configuration.
wj_status wj_import_blame(const wj_import *import, const char *name, wj_error *error);
void wj_import_free(wj_import *import);
