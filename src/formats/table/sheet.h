// A table's text as titles, a header and rows of cells. What the columns mean is left to the caller.
// docs/tables.md has the rules.
#pragma once

#include "formats/table/cells.h"

#include <warpjack/status.h>

enum { WJ_MAX_TABLE_BYTES = 256 << 20 };

// What the caller knows, where the text alone could be read in two ways.
typedef struct wj_sheet_hints {
    size_t least_columns;
    bool prefers_decimal_commas; // 0,5 is one number, unless the text shows otherwise
    // Whether a cell names a column that is wanted. May be NULL.
    bool (*is_name)(const void *context, const char *cell);
    const void *context;
    size_t expected_rows; // or 0
    bool has_messages;    // a row is a time, an address and any number of values
} wj_sheet_hints;

typedef struct wj_line {
    const char *text; // NULL for no line
    size_t number;
} wj_line;

typedef struct wj_sheet {
    const char *path;
    wj_sheet_hints hints;
    wj_error *error;
    const char *text, *end; // each line ends with a zero
    char separator;
    char thousands_mark;  // that a number such as 1,234.5 shows, or 0
    const char *last_row; // the last line with a number, which shows what a row looks like
    size_t usual_width;   // its cells

    wj_line header_line, units_line, first_row;
    wj_cells header, units; // empty if there is none
    bool is_named;          // the header has a name that the caller knows

    size_t rows, width;         // without empty rows; the most cells in one
    size_t first_value, values; // the columns that are left without those of words at either side

    wj_line line; // of the current row
    wj_cells row;
    size_t point_line, comma_line, doubtful_line; // the first that wj_sheet_read found with each mark
} wj_sheet;

// Takes over the contents of `text`, which must outlast the sheet. Close it even after a failure.
wj_status wj_sheet_open(wj_sheet *sheet, const char *path, char *text, wj_sheet_hints hints, wj_error *error);
void wj_sheet_close(wj_sheet *sheet);

// Moves to the next line of any kind, or from a zeroed `line` to the first. False at the end.
bool wj_sheet_step(const wj_sheet *sheet, wj_line *line);
// Whether a line is a comment. Between semicolons, one that begins with a semicolon is a row.
bool wj_sheet_skips(const wj_sheet *sheet, const char *line);
// Splits the next row into `row`, which may have no cells. After the last it returns false, and starts over.
bool wj_sheet_next(wj_sheet *sheet);
// Whether a column counts the rows, from 0 or from 1.
bool wj_sheet_counts(wj_sheet *sheet, size_t column);

// Reads a cell of the current row. `name` stands for its column in messages.
wj_status wj_sheet_read(wj_sheet *sheet, size_t column, const char *name, wj_figure *figure);
// After the last wj_sheet_read: fails if no number has settled what the commas mark.
wj_status wj_sheet_check_marks(wj_sheet *sheet);

// Fails, with the path and that line in front of the message.
wj_status wj_sheet_refuse(const wj_sheet *sheet, size_t line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
