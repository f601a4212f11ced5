#include "formats/table/table.h"

#include "base/message.h"
#include "formats/table/columns.h"
#include "formats/text.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_ARRAY_ROWS = 1 << 24 };

typedef struct reader {
    wj_sheet sheet;
    wj_table_layout layout;
    wj_columns columns;
} reader;

static wj_status read_rows(reader *self, wj_table *table)
{
    wj_sheet *sheet = &self->sheet;
    const size_t count = self->layout.count, rows_a_line = self->columns.is_one_row ? sheet->width : 1;
    // The one more is for an empty row, which is read only to be refused.
    table->cells =
        calloc(sheet->rows * rows_a_line + 1, (count + self->layout.takes_times) * sizeof *table->cells);
    if (!table->cells)
        return wj_out_of_memory(sheet->error);
    while (wj_sheet_next(sheet)) {
        if (sheet->row.count == 0 && sheet->width > 1)
            continue;
        for (size_t along = 0; along < rows_a_line; along++, table->rows++)
            for (size_t wanted = 0; wanted < count; wanted++)
                if (self->columns.at[wanted] != WJ_NO_COLUMN)
                    WJ_TRY(wj_columns_read(sheet, &self->layout, &self->columns,
                                           self->columns.at[wanted] + along, wanted,
                                           &table->cells[table->rows * count + wanted]));
    }
    return wj_sheet_check_marks(sheet);
}

// They follow the cells.
static wj_status read_times(reader *self, wj_table *table)
{
    wj_sheet *sheet = &self->sheet;
    wj_words name;
    wj_words_split(&name, sheet->header.at[self->columns.time_column]);
    wj_columns column = {{self->columns.time_column}, {wj_unit_of_name(&name)}, WJ_NO_COLUMN};
    table->times = table->cells + table->rows * self->layout.count;
    for (size_t row = 0; wj_sheet_next(sheet);)
        if (sheet->row.count > 0)
            WJ_TRY(wj_columns_read(sheet, &wj_time_layout, &column, column.at[0], 0, &table->times[row++]));
    return wj_sheet_check_marks(sheet);
}

static bool names_first_column(wj_table_layout layout, const char *cell)
{
    layout.count = 1;
    return wj_layout_has_name(&layout, cell);
}

static bool is_name(const void *context, const char *cell)
{
    const wj_table_layout *layout = context;
    return wj_layout_has_name(layout, cell) || (layout->other && names_first_column(*layout->other, cell));
}

static bool has_first_column(const wj_sheet *sheet, const wj_table_layout *layout)
{
    for (size_t column = 0; column < sheet->header.count; column++)
        if (names_first_column(*layout, sheet->header.at[column]))
            return true;
    return false;
}

static wj_status parse(reader *self, const char *path, char *text, wj_table *table, wj_error *error)
{
    const wj_sheet_hints hints = {self->layout.required, .is_name = is_name, .context = &self->layout,
                                  .expected_rows = self->layout.expected_rows};
    WJ_TRY(wj_sheet_open(&self->sheet, path, text, hints, error));
    const wj_table_layout *other = self->layout.other;
    table->is_named = self->sheet.is_named;
    if (other && has_first_column(&self->sheet, other) && !has_first_column(&self->sheet, &self->layout)) {
        table->is_other = true;
        self->layout = *other;
    }
    WJ_TRY(wj_choose_columns(&self->sheet, &self->layout, &self->columns));
    WJ_TRY(wj_find_units(&self->sheet, &self->layout, &self->columns));
    WJ_TRY(read_rows(self, table));
    return self->columns.time_column == WJ_NO_COLUMN ? WJ_OK : read_times(self, table);
}

static wj_status load_text(const char *path, wj_table_layout layout, wj_table *table, wj_error *error)
{
    char *text = NULL;
    WJ_TRY(wj_text_load(path, WJ_MAX_TABLE_BYTES, &text, error));
    reader self = {.layout = layout};
    const wj_status status = parse(&self, path, text, table, error);
    wj_sheet_close(&self.sheet);
    free(text);
    return status;
}

wj_status wj_table_read_numbers(const wj_array *array, wj_quantity quantity, double *numbers, wj_error *error)
{
    const bool has_unit = quantity != WJ_PLAIN_NUMBER && array->notes.unit[0];
    const wj_unit *unit = has_unit ? wj_unit_find(array->notes.unit) : NULL;
    if (has_unit && (!unit || unit->quantity != quantity))
        return wj_fail(error, WJ_BAD_INPUT, "%s has the unit '%s', which cannot be turned into %s",
                       array->path, array->notes.unit, wj_quantity_name(quantity));
    WJ_TRY(wj_array_read_doubles(array, 0, array->count, numbers, error));
    for (size_t i = 0; unit && i < array->count; i++)
        numbers[i] *= unit->size;
    return WJ_OK;
}

static wj_status read_array(const wj_array *array, wj_table_layout layout, wj_table *table, wj_error *error)
{
    const size_t width = array->rank == 2 ? array->dims[1] : array->rank == 1 && layout.count == 1;
    if (array->is_complex || width < layout.required || width > layout.count ||
        array->dims[0] > MAX_ARRAY_ROWS)
        return wj_fail(error, WJ_BAD_INPUT,
                       "%s must hold real numbers as [row][column], in up to %d rows of %zu to %zu columns",
                       array->path, MAX_ARRAY_ROWS, layout.required, layout.count);
    if (layout.directions > 0 && width == layout.count - layout.directions + 1)
        return wj_fail(error, WJ_BAD_INPUT, "%s has %zu columns, but %s needs %s after it", array->path,
                       width, layout.names[width - 1], layout.names[width]);
    *table = (wj_table){calloc(array->dims[0], layout.count * sizeof *table->cells), array->dims[0]};
    if (!table->cells)
        return wj_out_of_memory(error);
    WJ_TRY(wj_table_read_numbers(array, layout.quantity, table->cells, error));
    for (size_t i = table->rows * layout.count; i-- > 0;) { // spreads the rows out, from the last
        const size_t row = i / layout.count, column = i % layout.count;
        table->cells[i] = column < width ? table->cells[row * width + column] : 0;
        if (!isfinite(table->cells[i]))
            return wj_fail(error, WJ_BAD_INPUT, "%s: %s is %g in row %zu", array->path, layout.names[column],
                           table->cells[i], row + 1);
    }
    return WJ_OK;
}

static wj_status load_array(const char *path, wj_table_layout layout, wj_table *table, wj_error *error)
{
    wj_array array = {0};
    wj_status status = wj_array_open(&array, path, error);
    if (status == WJ_OK)
        status = read_array(&array, layout, table, error);
    wj_array_close(&array);
    return status;
}

wj_status wj_table_load(const char *path, wj_table_layout layout, wj_table *table, wj_error *error)
{
    *table = (wj_table){0};
    const wj_status status = (wj_names_array(path) ? load_array : load_text)(path, layout, table, error);
    if (status != WJ_OK) {
        free(table->cells);
        *table = (wj_table){0};
    }
    return status;
}
