// Finds the channels among the numbers of a file of coefficients, and passes over an index or times.
#pragma once

#include "formats/fir/export_header.h"
#include "formats/table/sheet.h"

// Evenly spaced cells of the table.
typedef struct wj_cell_run {
    size_t start, step, count;
} wj_cell_run;

typedef struct wj_tap_table {
    wj_sheet sheet;
    wj_export_header header;
    double *cells; // [rows][columns]
    size_t rows, columns;
    bool has_five_decimals;     // in every row, as all that Audacity writes has
    size_t gaps, row_after_gap; // blank lines between rows

    // The result.
    wj_cell_run taps; // of the first channel
    size_t channels, channel_step;
    bool is_reversed; // the header says right, then left
} wj_tap_table;

static inline double wj_run_at(const wj_tap_table *self, wj_cell_run cells, size_t i)
{
    return self->cells[cells.start + i * cells.step];
}

// It may also set the rate in `header`.
wj_status wj_arrange_taps(wj_tap_table *self);
