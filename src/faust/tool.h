// Runs a compiler in a folder of its own, with limits of time and memory. Loader thread.
#pragma once

#include <warpjack/status.h>

#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

// Bytes from malloc, with a zero behind them.
typedef struct wj_blob {
    char *data;
    size_t bytes;
    uid_t owner; // of the file that they were read from
} wj_blob;

// Reads a whole regular file of at most `max_bytes`.
bool wj_blob_load(const char *path, size_t max_bytes, wj_blob *blob);

typedef struct wj_tool {
    const char *name; // for messages
    char path[PATH_MAX];
    char folder[PATH_MAX];
    sigset_t former_mask;
    double spent_s; // in all its runs, which share the limit
    char log[4096]; // the start of what the last one printed
} wj_tool;

// An environment variable, unless it is unset or empty.
const char *wj_setting_or(const char *name, const char *otherwise);

// Looks for a program as a shell does, and sets `path`.
bool wj_tool_find(wj_tool *tool, const char *program);

// Makes the folder. Whatever the result, close the tool. Until then SIGINT and SIGTERM only end a run, so
// that neither a compiler nor the folder outlasts us.
wj_status wj_tool_open(wj_tool *tool, wj_error *error);
void wj_tool_close(wj_tool *tool);

wj_status wj_tool_write(const wj_tool *tool, const char *name, const char *text, wj_error *error);
// Runs it in the folder. `arguments` are words parted by spaces. Unless it passes a limit or crashes, the
// result is WJ_OK, and `*succeeded` tells whether it exited with 0.
wj_status wj_tool_run(wj_tool *tool, const char *arguments, bool *succeeded, wj_error *error);
wj_status wj_tool_read(const wj_tool *tool, const char *name, wj_blob *blob, wj_error *error);
