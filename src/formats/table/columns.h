// Which columns of a sheet a layout asks for, and in what units they are.
#pragma once

#include "formats/table/sheet.h"
#include "formats/table/table.h"

#include <stdint.h>

#define WJ_NO_COLUMN SIZE_MAX

typedef struct wj_columns {
    size_t at[WJ_MAX_WANTED_COLUMNS];
    const wj_unit *units[WJ_MAX_WANTED_COLUMNS]; // NULL where the file gives none
    size_t unit_column;                          // that gives each row's unit
    size_t time_column;                          // if the layout takes times
    bool is_one_row;                             // whose cells are the values of the lone column

    // Of the numbers read so far, for each quantity.
    struct wj_units_seen {
        const wj_unit *other_unit; // that one has, and that is not the quantity's own
        size_t bare_line;          // the first with one that has no unit, apart from 0
    } seen[WJ_SECONDS + 1];
} wj_columns;

// Of a `time_column`.
extern const wj_table_layout wj_time_layout;

// For wj_sheet_hints, with a layout as the context.
bool wj_layout_has_name(const void *layout, const char *cell);
wj_status wj_choose_columns(wj_sheet *sheet, const wj_table_layout *layout, wj_columns *columns);
// column_units.c
wj_status wj_find_units(wj_sheet *sheet, const wj_table_layout *layout, wj_columns *columns);
// Reads a cell of the current row as a number of the `wanted` column, in the layout's unit.
wj_status wj_columns_read(wj_sheet *sheet, const wj_table_layout *layout, wj_columns *columns, size_t column,
                          size_t wanted, double *value);
