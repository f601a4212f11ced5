// Chosen columns of a table, as numbers in one unit.
#pragma once

#include "formats/array.h"
#include "formats/table/units.h"

#include <warpjack/status.h>

enum { WJ_MAX_WANTED_COLUMNS = 8 };

// The columns to read. Without a header, they are the file's columns in this order. A lone column may also be
// written as one row.
typedef struct wj_table_layout {
    const char *const *names;
    size_t count;
    size_t required; // the first so many must be there; the others read as 0 if they are not
    wj_quantity quantity;
    // How well another name suits a lone column: 0 not at all, and the highest wins. May be NULL.
    int (*rate_name)(const wj_words *name);
    size_t expected_rows;      // or 0. It only settles whether a first line is a row.
    bool has_other_quantities; // in other columns, which a title such as "delays in ms" may be about
    bool takes_times;          // from a column that a header names time_s, or time with another unit
    size_t directions;         // the last so many columns are a direction, which needs two and has no unit
    size_t angles;             // the first so many columns are in degrees, whatever the `quantity`
    // Of the same `count`. It is read instead if a header names its first column, and not this one's.
    const struct wj_table_layout *other;
} wj_table_layout;

typedef struct wj_table {
    double *cells; // [rows][layout.count]; the caller frees it. NULL after a failure.
    size_t rows;   // at least 1
    double *times; // [rows], in seconds, or NULL. They are freed with `cells`.
    bool is_named; // a header has named its columns
    bool is_other; // they are those of the layout's `other`
} wj_table;

// Reads text, or an array [row][column].
wj_status wj_table_load(const char *path, wj_table_layout layout, wj_table *table, wj_error *error);
// Reads a whole real array, and converts it from the unit that its file gives it.
wj_status wj_table_read_numbers(const wj_array *array, wj_quantity quantity, double *numbers,
                                wj_error *error);
