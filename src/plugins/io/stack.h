// An array that is streamed from a .npy file, a TIFF, or the TIFFs of a folder: all, or those that match a
// name with a *.
#pragma once

#include "formats/array.h"
#include "formats/file_order.h"
#include "formats/tiff_read.h"

#include <warpjack/plugin.h>

// TIFFs are [page][row][column], but a lone file of one page is [row][column].
typedef struct wj_stack {
    size_t rank;
    size_t dims[WJ_ARRAY_MAX_RANK];
    bool is_complex;
    double sample_hz; // along a row, as `write` has noted it in every TIFF; or 0

    wj_array array;
    size_t position; // in the array

    wj_tiff tiff;
    wj_tiff_page page;
    char folder[PATH_MAX];
    struct dirent **files; // of a folder
    size_t file_count, next_file;
    size_t pixels_left; // in the open TIFF
} wj_stack;

// [configure] Declares a folder's files as inputs of the node. The stack needs closing even if this fails.
wj_status wj_stack_open(wj_stack *stack, wj_node *node, const char *path);
// Puts a folder's files in the order of their numbers, or refuses them. Frames that are averaged need none.
wj_status wj_stack_sort(wj_stack *stack, wj_numbering *numbering, wj_error *error);
// Reads the next elements in C order, and gives two numbers for a complex one.
wj_status wj_stack_read(wj_stack *stack, size_t count, float *out, wj_error *error);
// Harmless on a stack that is zeroed or closed.
void wj_stack_close(wj_stack *stack);
