#include "formats/fir/coefficients.h"

#include "base/message.h"
#include "formats/fir/arrange.h"
#include "formats/text.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static wj_status read_row(wj_tap_table *self)
{
    wj_sheet *sheet = &self->sheet;
    for (size_t column = 0; column < self->columns; column++) {
        wj_figure figure = {0};
        WJ_TRY(wj_sheet_read(sheet, sheet->first_value + column, "the tap", &figure));
        if (figure.unit)
            return wj_sheet_refuse(sheet, sheet->line.number, "a tap has no unit, but this one is in %s",
                                   figure.unit->name);
        if (fabs(figure.value) > FLT_MAX)
            return wj_sheet_refuse(sheet, sheet->line.number, "%g is too large for a coefficient",
                                   figure.value);
        self->cells[self->rows * self->columns + column] = figure.value;
    }
    const char *point = strchr(sheet->row.at[sheet->row.count - 1], '.');
    self->has_five_decimals &= point && strlen(point) == 6 && strspn(point + 1, "0123456789") == 5;
    self->rows++;
    return WJ_OK;
}

static wj_status read_cells(wj_tap_table *self)
{
    wj_sheet *sheet = &self->sheet;
    if (sheet->header.count == 0) { // a word may be a unit, or make its row a channel
        sheet->first_value = 0;
        sheet->values = sheet->width;
    }
    if (sheet->header.count > sheet->width &&
        !wj_is_among(sheet->header.at[sheet->width], "note notes remark remarks comment comments"))
        return wj_sheet_refuse(sheet, sheet->first_row.number, "this row has no value for '%.40s'",
                               sheet->header.at[sheet->width]);
    self->columns = sheet->values ? sheet->values : 1;
    self->has_five_decimals = true;
    // Each value takes two bytes of text, so a table that claims more has a short row, and is refused there.
    const size_t most_rows = (size_t)(sheet->end - sheet->text) / self->columns + 1;
    self->cells =
        calloc((sheet->rows < most_rows ? sheet->rows : most_rows) + 1, self->columns * sizeof(double));
    if (!self->cells)
        return wj_out_of_memory(sheet->error);
    for (size_t last_line = 0; wj_sheet_next(sheet); last_line = sheet->line.number) {
        if (last_line && sheet->line.number > last_line + 1) {
            self->gaps++;
            self->row_after_gap = self->rows;
        }
        WJ_TRY(read_row(self));
    }
    return wj_sheet_check_marks(sheet);
}

// Audacity has no comments, and leaves a blank line under its header, in any language.
static bool has_own_label(const wj_sheet *sheet)
{
    wj_line above = {0};
    for (wj_line line = {0}; wj_sheet_step(sheet, &line) && line.number < sheet->first_row.number;)
        above = line.text[strspn(line.text, " \t")] ? line : above;
    return above.text && (wj_is_comment(above.text) || above.number + 1 == sheet->first_row.number);
}

// Audacity's defaults are dB and no header. Its five decimals are all that gives such a file away.
static wj_status check_bare_export(const wj_tap_table *self, const wj_coefficients *result)
{
    const wj_sheet *sheet = &self->sheet;
    if (!self->has_five_decimals ||
        (self->header.order && self->header.rate_hz > 0 && self->header.count > 0))
        return WJ_OK;
    float lowest = 0, highest = -INFINITY;
    for (size_t i = 0; i < result->channels * result->count; i++) {
        lowest = fminf(lowest, result->taps[i]);
        highest = fmaxf(highest, result->taps[i]);
    }
    if (highest <= 0 && lowest < -1 && result->count > 1)
        return wj_fail(
            sheet->error, WJ_BAD_INPUT,
            "%s could hold taps, or Audacity's levels in dB; export it on the linear scale, with a header",
            sheet->path);
    if (self->header.order || self->columns > 1 || self->rows <= 2 || self->rows % 2 != 0)
        return WJ_OK;
    if (self->gaps == 1 && 2 * self->row_after_gap == self->rows)
        return wj_fail(sheet->error, WJ_BAD_INPUT,
                       "%s has a blank line in its middle, so it could be one channel or two; begin it with "
                       "\"One column per channel\" or "
                       "\"Left channel first then right channel\"",
                       sheet->path);
    if (self->gaps == 0 && !has_own_label(sheet))
        return wj_fail(sheet->error, WJ_BAD_INPUT,
                       "%s is written as Audacity does it, so it could be one channel or two; begin it with "
                       "\"One column per channel\" or "
                       "\"Left and right channels on alternate lines\"",
                       sheet->path);
    return WJ_OK;
}

static wj_status parse(wj_tap_table *self, const char *path, char *text, wj_coefficients *result,
                       wj_error *error)
{
    WJ_TRY(wj_export_header_take(path, text, &self->header, error));
    const wj_sheet_hints hints = {1, .prefers_decimal_commas = true};
    WJ_TRY(wj_sheet_open(&self->sheet, path, text, hints, error));
    WJ_TRY(wj_export_header_read_titles(&self->sheet, &self->header));
    WJ_TRY(read_cells(self));
    WJ_TRY(wj_arrange_taps(self));
    const size_t count = self->taps.count;
    if (self->header.count != 0 && self->header.count != (double)count)
        return wj_fail(error, WJ_BAD_INPUT, "%s has %s, but its header says %.12g", path,
                       wj_say_count(count, "coefficient").text, self->header.count);

    *result = (wj_coefficients){calloc(count, self->channels * sizeof(float)), self->channels, count,
                                self->header.rate_hz};
    if (!result->taps)
        return wj_out_of_memory(error);
    wj_cell_run taps = self->taps;
    for (size_t channel = 0; channel < self->channels; channel++, taps.start += self->channel_step)
        for (size_t i = 0; i < count; i++)
            result->taps[(self->is_reversed ? 1 - channel : channel) * count + i] =
                (float)wj_run_at(self, taps, i);
    return check_bare_export(self, result);
}

wj_status wj_coefficients_load(const char *path, wj_coefficients *result, wj_error *error)
{
    char *text = NULL;
    *result = (wj_coefficients){0};
    WJ_TRY(wj_text_load(path, WJ_MAX_TABLE_BYTES, &text, error));
    wj_tap_table self = {0};
    const wj_status status = parse(&self, path, text, result, error);
    wj_sheet_close(&self.sheet);
    free(self.cells);
    free(text);
    if (status != WJ_OK) {
        free(result->taps);
        *result = (wj_coefficients){0};
    }
    return status;
}
