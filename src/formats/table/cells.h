// One line of a table: its cells, and the number in a cell.
#pragma once

#include "formats/table/units.h"

// Separators, beside the characters that stand for themselves. A space stands for any run of blanks.
enum { WJ_NO_SEPARATOR = '\n', WJ_WIDE_GAPS = '\r' /* tabs, or two spaces and more */ };

// Stands for a line break within a quoted cell, once its row has been made one line.
enum { WJ_INNER_BREAK = '\v' };

typedef struct wj_cells {
    char *text;   // room for the longest line
    char **at;    // room for the most cells
    size_t count; // without the empty ones at the end
} wj_cells;

// Makes room for lines of so many bytes, with so many characters that may part cells. False without memory.
bool wj_cells_make(wj_cells *cells, size_t bytes, size_t breaks);
void wj_cells_free(wj_cells *cells);

// Makes one line of each row that has a quoted text of several.
void wj_join_quoted_lines(char *text);
// How many lines of the file such a line was.
size_t wj_count_joined_lines(const char *line);

// wj_cells_split drops a remark only behind numbers, since a label may hold # or //. No OSC address does, so
// this puts spaces in place of those behind an address.
void wj_blank_remarks_behind_messages(char *text);

// Whether a text begins with a cell such as #DIV/0!, #N/A, #NAME? or #####
bool wj_is_spreadsheet_error(const char *text);
// Whether a line begins with #, *, %, ;, // or a code fence, and is no row.
bool wj_is_comment(const char *line);
// Drops quotes, the brackets of a program's array, and a remark behind the numbers.
void wj_cells_split(wj_cells *cells, const char *line, char separator);

static inline const char *wj_cell(const wj_cells *cells, size_t column)
{
    return column < cells->count ? cells->at[column] : "";
}

typedef struct wj_figure {
    double value;
    char mark;           // the decimal mark, or 0
    bool is_doubtful;    // that comma could mark thousands, as in 1,250
    char thousands_mark; // that was taken out, or 0
    const wj_unit *unit; // that follows it, or NULL
} wj_figure;

bool wj_cell_read(const char *cell, wj_figure *figure);
// The same where the mark of thousands is known, so that it needs no decimals behind it.
bool wj_cell_read_grouped(const char *cell, char thousands_mark, wj_figure *figure);
// Reads a time written as 1:05 or 0:01:05.5.
bool wj_cell_read_clock(const char *cell, double *seconds);

typedef enum wj_cell_kind {
    WJ_CELL_EMPTY,
    WJ_CELL_NUMBER,
    WJ_CELL_BROKEN, // meant for a number: NaN, #DIV/0!, O.5, 60px
    WJ_CELL_WORDS,
} wj_cell_kind;

wj_cell_kind wj_cell_classify(const char *cell);
size_t wj_cells_count(const wj_cells *cells, wj_cell_kind kind);
