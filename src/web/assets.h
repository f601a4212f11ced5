// The files of page/, which embed.sh compiles into the program.
#pragma once

#include <stddef.h>

typedef struct wj_asset {
    const char *name;
    const unsigned char *bytes;
    size_t size;
} wj_asset;

// The list ends with an entry whose name is NULL.
extern const wj_asset wj_assets[];
