#include "formats/coefficients.h"

#include "base/message.h"
#include "formats/export_header.h"
#include "formats/table/sheet.h"
#include "formats/text.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TIME_SLACK_S 5.1e-6 // Audacity rounds its times to five decimals

// Evenly spaced cells of the table.
typedef struct run {
    size_t start, step, count;
} run;

typedef struct reader {
    wj_sheet sheet;
    wj_export_header header;
    double *cells; // [rows][columns]
    size_t rows, columns;
    bool has_five_decimals;     // in every row, as all that Audacity writes has
    size_t gaps, row_after_gap; // blank lines between rows

    run taps; // of the first channel
    size_t channels, channel_step;
} reader;

static wj_status read_row(reader *self)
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

static wj_status read_cells(reader *self)
{
    wj_sheet *sheet = &self->sheet;
    if (sheet->header.count == 0) { // a word may be a unit, or make its row a channel
        sheet->first_value = 0;
        sheet->values = sheet->width;
    }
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

static double cell_of(const reader *self, run cells, size_t i)
{
    return self->cells[cells.start + i * cells.step];
}

static bool rises_by(const reader *self, run cells, double step, double slack)
{
    const double first = cell_of(self, cells, 0);
    for (size_t i = 1; i < cells.count; i++)
        if (!(fabs(cell_of(self, cells, i) - first - (double)i * step) <= slack))
            return false;
    return true;
}

static bool counts(const reader *self, run cells)
{
    return (cell_of(self, cells, 0) == 0 || cell_of(self, cells, 0) == 1) && rises_by(self, cells, 1, 0);
}

// The rate at which these are the times of samples, or 0. Rounded times fit many, so the usual ones come
// first.
static double rate_of_times(const reader *self, run times, double unit_s)
{
    static const double usual_hz[] = {8000,  11025, 16000,  22050,  24000,  32000,  44100, 48000,
                                      88200, 96000, 176400, 192000, 352800, 384000, 768000};
    const double span = cell_of(self, times, times.count - 1) - cell_of(self, times, 0);
    const double measured_hz = round((double)(times.count - 1) / (span * unit_s));
    if (!(measured_hz >= 1 && measured_hz <= WJ_MAX_EXPORT_RATE_HZ))
        return 0;
    const double slack = TIME_SLACK_S / unit_s + 1e-5 * span;
    double best_hz = 0;
    for (size_t i = 0; i < sizeof usual_hz / sizeof *usual_hz; i++)
        if (rises_by(self, times, 1 / (usual_hz[i] * unit_s), slack) &&
            (best_hz == 0 || fabs(usual_hz[i] - measured_hz) < fabs(best_hz - measured_hz)))
            best_hz = usual_hz[i];
    return best_hz == 0 && rises_by(self, times, 1 / (measured_hz * unit_s), 2 * slack) ? measured_hz
                                                                                        : best_hz;
}

// Whether these cells, which have no name, are the numbers of the samples or their times. Times give the
// rate.
static bool take_index(reader *self, run cells)
{
    if (cells.count < (self->has_five_decimals ? 2 : 3))
        return false;
    if (counts(self, cells))
        return true;
    const double rate_hz = cell_of(self, cells, 0) == 0 ? rate_of_times(self, cells, 1) : 0;
    if (rate_hz >= 1000 && self->header.rate_hz == 0)
        self->header.rate_hz = rate_hz;
    return rate_hz >= 1000;
}

static bool are_equal(const reader *self, run cells, size_t offset)
{
    for (size_t i = 0; i < cells.count; i++)
        if (cell_of(self, cells, i) != self->cells[cells.start + offset + i * cells.step])
            return false;
    return true;
}

// Audacity gives each channel its own index, which shows their order even without a header.
static wj_channel_order order_by_index(reader *self)
{
    const size_t half = self->rows / 2;
    const run alternate = {0, 4, half}, halves = {0, 2, half};
    if (self->columns != 2 || self->rows % 2 != 0)
        return WJ_ORDER_UNSTATED;
    if (are_equal(self, alternate, 2) && take_index(self, alternate))
        return WJ_ORDER_ALTERNATE;
    return are_equal(self, halves, self->rows) && take_index(self, halves) ? WJ_ORDER_HALVES
                                                                           : WJ_ORDER_UNSTATED;
}

// A header tells an index or times from a channel, and shows a table that holds something else.
static wj_status read_names(reader *self, bool *has_index)
{
    wj_sheet *sheet = &self->sheet;
    const size_t line = sheet->header_line.number;
    for (size_t column = sheet->first_value; column < sheet->header.count; column++) {
        const char *cell = sheet->header.at[column];
        wj_words name, unit_words;
        wj_words_split(&name, cell);
        wj_words_split(&unit_words, wj_cell(&sheet->units, column));
        const bool is_level =
            (strcasestr(cell, "(db") || strcasestr(cell, "[db") || strcasestr(cell, "_db") ||
             wj_is_among(cell, "db") || strcasestr(wj_cell(&sheet->units, column), "db"));
        const char *first = name.count > 0 ? name.at[0].text : "index";
        if (is_level ||
            (self->columns > 1 && wj_is_among(first, "freq frequency hz phase im imag imaginary")))
            return wj_sheet_refuse(
                sheet, line,
                "the column '%.40s' holds no taps; export the impulse response, on a linear scale", cell);
        if (column > sheet->first_value || self->columns == 1)
            continue;
        const run cells = {0, self->columns, self->rows};
        const wj_unit *unit = unit_words.count ? wj_unit_of_name(&unit_words) : wj_unit_of_name(&name);
        const bool has_time_unit = unit && unit->quantity == WJ_SECONDS;
        if (has_time_unit || wj_is_among(first, "t time")) {
            self->header.rate_hz =
                counts(self, cells) ? 0 : rate_of_times(self, cells, has_time_unit ? unit->size : 1);
            if (self->header.rate_hz < 1000 && !counts(self, cells))
                return wj_sheet_refuse(sheet, line,
                                       "'%.40s' does not hold the evenly spaced times of samples, in %s",
                                       cell, has_time_unit ? unit->name : "seconds");
            *has_index = true;
        } else if (wj_is_among(first, "index idx unnamed n i k no nr number sample samples tap")) {
            *has_index = rises_by(self, cells, 1, 0);
        }
    }
    return WJ_OK;
}

// Frequencies, or times in some other unit, stand in the first column of many files that are no filters.
static bool keeps_rising(const reader *self, run cells)
{
    for (size_t i = 1; i < cells.count; i++)
        if (cell_of(self, cells, i) <= cell_of(self, cells, i - 1))
            return false;
    return cells.count >= 8 || (cells.count > 1 && (counts(self, cells) || cell_of(self, cells, 1) > 1));
}

static wj_status arrange_columns(reader *self)
{
    wj_sheet *sheet = &self->sheet;
    const wj_channel_order order = self->header.order;
    const run first = {0, self->columns, self->rows};
    bool has_index = order != WJ_ORDER_UNSTATED && self->columns == (order == WJ_ORDER_MONO ? 2 : 4) &&
                     self->header.rate_hz > 0;
    WJ_TRY(read_names(self, &has_index));
    has_index = has_index || (self->columns > 1 && (order != WJ_ORDER_COLUMNS || self->columns > 2) &&
                              take_index(self, first));
    const bool is_repeated = has_index && self->columns == 4 && are_equal(self, first, 2);
    self->taps = (run){has_index, self->columns, self->rows};
    self->channels = is_repeated ? 2 : self->columns - has_index;
    self->channel_step = is_repeated ? 2 : 1;
    if (has_index || order != WJ_ORDER_UNSTATED || self->columns == 1)
        return WJ_OK;
    if (keeps_rising(self, first) && (sheet->header.count == 0 || self->rows >= 8))
        return wj_sheet_refuse(
            sheet, sheet->first_row.number,
            "the first column only rises, so it could be an index, times or frequencies, or else a "
            "channel; remove it, or begin the file with \"One column per channel\"");
    if (self->columns > self->rows && sheet->header.count == 0)
        return wj_sheet_refuse(
            sheet, sheet->first_row.number,
            "this could be %zu channels of %zu taps, or %zu of %zu; begin the file with \"One row "
            "per channel\" or \"One column per channel\"",
            self->rows, self->columns, self->columns, self->rows);
    return WJ_OK;
}

static wj_status arrange(reader *self)
{
    wj_sheet *sheet = &self->sheet;
    const size_t rows = self->rows, columns = self->columns;
    wj_channel_order order = self->header.order ? self->header.order : order_by_index(self);
    const bool ends_with_comma = sheet->end[-1] == ',';
    if (!order && sheet->header.count == 0 &&
        (rows == 1 || (rows == 2 && columns > 1 && self->has_five_decimals && ends_with_comma)))
        order = WJ_ORDER_ROWS;

    if (order == WJ_ORDER_ROWS) {
        self->taps = (run){0, 1, columns};
        self->channels = rows;
        self->channel_step = columns;
    } else if (order == WJ_ORDER_ALTERNATE || order == WJ_ORDER_HALVES) {
        const bool are_halves_equal =
            order == WJ_ORDER_ALTERNATE || self->gaps == 0 || 2 * self->row_after_gap == rows;
        if (rows % 2 != 0 || columns > 2 || !are_halves_equal)
            return wj_fail(sheet->error, WJ_BAD_INPUT,
                           "%s says that it has two channels, but its %s do not divide into them",
                           sheet->path, wj_say_count(rows, "row").text);
        if (columns == 2)
            take_index(self, (run){0, order == WJ_ORDER_HALVES ? 2 : 4, rows / 2});
        self->taps = (run){columns - 1, order == WJ_ORDER_HALVES ? columns : 2 * columns, rows / 2};
        self->channels = 2;
        self->channel_step = order == WJ_ORDER_HALVES ? rows / 2 * columns : columns;
    } else {
        return arrange_columns(self);
    }
    return WJ_OK;
}

// Audacity's defaults are dB and no header. Its five decimals are all that gives such a file away.
static wj_status check_bare_export(const reader *self, const wj_coefficients *result)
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
    if (!self->header.order && self->columns == 1 && self->gaps == 1 && self->rows > 2 &&
        2 * self->row_after_gap == self->rows)
        return wj_fail(
            sheet->error, WJ_BAD_INPUT,
            "%s has a blank line in its middle, so it could be one channel or two; delete that line, or "
            "export it with a header",
            sheet->path);
    return WJ_OK;
}

static wj_status parse(reader *self, const char *path, char *text, wj_coefficients *result, wj_error *error)
{
    WJ_TRY(wj_export_header_take(path, text, &self->header, error));
    const wj_sheet_hints hints = {1, .prefers_decimal_commas = true};
    WJ_TRY(wj_sheet_open(&self->sheet, path, text, hints, error));
    WJ_TRY(read_cells(self));
    WJ_TRY(arrange(self));
    const size_t count = self->taps.count;
    if (self->header.count != 0 && self->header.count != (double)count)
        return wj_fail(error, WJ_BAD_INPUT, "%s has %s, but its header says %.12g", path,
                       wj_say_count(count, "coefficient").text, self->header.count);

    *result = (wj_coefficients){calloc(count, self->channels * sizeof(float)), self->channels, count,
                                self->header.rate_hz};
    if (!result->taps)
        return wj_out_of_memory(error);
    run taps = self->taps;
    for (size_t channel = 0; channel < self->channels; channel++, taps.start += self->channel_step)
        for (size_t i = 0; i < count; i++)
            result->taps[channel * count + i] = (float)cell_of(self, taps, i);
    return check_bare_export(self, result);
}

wj_status wj_coefficients_load(const char *path, wj_coefficients *result, wj_error *error)
{
    char *text = NULL;
    *result = (wj_coefficients){0};
    WJ_TRY(wj_text_load(path, WJ_MAX_TABLE_BYTES, &text, error));
    reader self = {0};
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
