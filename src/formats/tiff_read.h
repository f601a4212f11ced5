// Reading grey TIFF images, from the first pixel of the first page to the last of the last.
#pragma once

#include "formats/file.h"
#include "formats/scalar.h"

// The description of a TIFF of samples starts with this, and then has their rate.
#define WJ_TIFF_RATE_NOTE "warpjack sample_hz="

// Whether the name ends in .tif or .tiff.
bool wj_is_tiff_name(const char *path);

typedef struct wj_tiff_page {
    uint32_t width, height;
    wj_scalar pixel;
} wj_tiff_page;

// It must stay where it is while it is open.
typedef struct wj_tiff {
    wj_tiff_page page; // what all pages are like
    size_t pages;      // with the images that follow a page and have none of their own
    double sample_hz;  // that its description notes, or 0

    struct tiff *file;
    char path[PATH_MAX];
    char fault[256];     // libtiff's first complaint
    size_t images;       // that the current page stands for
    uint64_t next_row;   // of those
    unsigned char *raw;  // a row or a tile
    float *band;         // a row, or a row of tiles
    size_t held, served; // pixels of the band
} wj_tiff;

// Checks every page. They must be like `like`, or if that is NULL like the first. Thumbnails are left out.
wj_status wj_tiff_open(wj_tiff *tiff, const char *path, const wj_tiff_page *like, wj_error *error);
// Reads the next pixels.
wj_status wj_tiff_read(wj_tiff *tiff, size_t count, float *out, wj_error *error);
// Harmless on a reader that is zeroed or closed.
void wj_tiff_close(wj_tiff *tiff);
