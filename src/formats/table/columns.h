// Which columns of a sheet a layout asks for, and in what units they are. Only table.c needs this.
#pragma once

#include "formats/table/sheet.h"
#include "formats/table/table.h"

#include <stdint.h>

#define WJ_NO_COLUMN SIZE_MAX

typedef struct wj_columns {
    size_t at[WJ_MAX_WANTED_COLUMNS];
    const wj_unit *units[WJ_MAX_WANTED_COLUMNS]; // NULL where the file gives none
    size_t unit_column;                          // that gives each row's unit
    bool is_one_row;                             // whose cells are the values of the lone column
} wj_columns;

// For wj_sheet_hints, with a layout as the context.
bool wj_layout_has_name(const void *layout, const char *cell);
wj_status wj_choose_columns(wj_sheet *sheet, const wj_table_layout *layout, wj_columns *columns);
// column_units.c
wj_status wj_find_units(wj_sheet *sheet, const wj_table_layout *layout, wj_columns *columns);
