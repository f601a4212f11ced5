// Tables of numbers in CSV, as spreadsheets and scripts save them.
#pragma once

#include <warpjack/status.h>

#include <stdbool.h>
#include <stddef.h>

enum { WJ_MAX_WANTED_COLUMNS = 8 };

// The columns to read. Without a header, they are the file's columns in this order.
typedef struct wj_table_layout {
    const char *const *names;
    size_t count;
    size_t required; // the first so many must be there; the others read as 0 if they are not
} wj_table_layout;

typedef struct wj_table {
    double *cells; // [rows][layout.count]; the caller frees it
    size_t rows;
} wj_table;

wj_status wj_table_load(const char *path, wj_table_layout layout, wj_table *table, wj_error *error);
