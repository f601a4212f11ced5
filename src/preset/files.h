// The files that a run reads and writes, as a preset keeps them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct wj_file_use {
    struct wj_file_use *next;
    const char *path;
    bool written;
    uint64_t stamp; // of a file that is read, when the preset was loaded
    const char *origin;
} wj_file_use;

// Search trees of them, so that each is compared with few others.
typedef struct wj_file_index {
    void *by_path, *by_inode;
} wj_file_index;
