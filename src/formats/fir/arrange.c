#include "formats/fir/arrange.h"

#include "base/message.h"

#include <math.h>
#include <string.h>

#define TIME_SLACK_S 5.1e-6 // Audacity rounds its times to five decimals

static bool rises_by(const wj_tap_table *self, wj_cell_run cells, double step, double slack)
{
    const double first = wj_run_at(self, cells, 0);
    for (size_t i = 1; i < cells.count; i++)
        if (!(fabs(wj_run_at(self, cells, i) - first - (double)i * step) <= slack))
            return false;
    return true;
}

static bool counts(const wj_tap_table *self, wj_cell_run cells)
{
    return (wj_run_at(self, cells, 0) == 0 || wj_run_at(self, cells, 0) == 1) && rises_by(self, cells, 1, 0);
}

// The rate at which these are the times of samples, or 0. Rounded times fit many, so the usual ones come
// first.
static double rate_of_times(const wj_tap_table *self, wj_cell_run times, double unit_s)
{
    static const double usual_hz[] = {8000,  11025, 16000,  22050,  24000,  32000,  44100, 48000,
                                      88200, 96000, 176400, 192000, 352800, 384000, 768000};
    const double span = wj_run_at(self, times, times.count - 1) - wj_run_at(self, times, 0);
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
static bool take_index(wj_tap_table *self, wj_cell_run cells)
{
    if (cells.count < (self->has_five_decimals ? 2 : 3))
        return false;
    if (counts(self, cells))
        return true;
    const double rate_hz = wj_run_at(self, cells, 0) == 0 ? rate_of_times(self, cells, 1) : 0;
    if (rate_hz >= 1000 && self->header.rate_hz == 0)
        self->header.rate_hz = rate_hz;
    return rate_hz >= 1000;
}

static bool are_equal(const wj_tap_table *self, wj_cell_run cells, size_t offset)
{
    for (size_t i = 0; i < cells.count; i++)
        if (wj_run_at(self, cells, i) != self->cells[cells.start + offset + i * cells.step])
            return false;
    return true;
}

// Audacity gives each channel its own index, which shows their order even without a header.
static wj_channel_order order_by_index(wj_tap_table *self)
{
    const size_t half = self->rows / 2;
    const wj_cell_run alternate = {0, 4, half}, halves = {0, 2, half};
    if (self->columns != 2 || self->rows % 2 != 0)
        return WJ_ORDER_UNSTATED;
    if (are_equal(self, alternate, 2) && take_index(self, alternate))
        return WJ_ORDER_ALTERNATE;
    return are_equal(self, halves, self->rows) && take_index(self, halves) ? WJ_ORDER_HALVES
                                                                           : WJ_ORDER_UNSTATED;
}

// "level (dB)" does, and the title "Woofer (-3 dB)" does not.
static bool names_levels(const char *cell)
{
    const char *unit = strcasestr(cell, "db");
    return unit && (unit == cell || strchr(" ([_/", unit[-1])) && !unit[2 + strspn(unit + 2, "FSfs)]")] &&
           !strpbrk(cell, "0123456789");
}

// A first column that the header names an index or a time is no channel.
static wj_status take_named_index(wj_tap_table *self, bool *has_index)
{
    wj_sheet *sheet = &self->sheet;
    const char *cell = wj_cell(&sheet->header, sheet->first_value);
    const wj_cell_run cells = {0, self->columns, self->rows};
    wj_words name, below;
    wj_words_split(&name, cell);
    wj_words_split(&below, wj_cell(&sheet->units, sheet->first_value));
    const char *first = name.count > 0 ? name.at[0].text : "index";
    const wj_unit *unit = wj_unit_of_name(below.count > 0 ? &below : &name);
    const bool has_time_unit = unit && unit->quantity == WJ_SECONDS;
    if (!has_time_unit && !wj_is_among(first, "t time")) {
        *has_index = wj_is_among(first, "index idx unnamed n i k no nr number sample samples tap") &&
                     rises_by(self, cells, 1, 0);
        return WJ_OK;
    }
    *has_index = true;
    if (!has_time_unit && counts(self, cells))
        return WJ_OK;
    self->header.rate_hz = rate_of_times(self, cells, has_time_unit ? unit->size : 1);
    if (self->header.rate_hz < 1000)
        return wj_sheet_refuse(sheet, sheet->header_line.number,
                               "'%.40s' does not hold the evenly spaced times of samples, in %s", cell,
                               has_time_unit ? unit->name : "seconds");
    return WJ_OK;
}

static wj_status read_names(wj_tap_table *self, bool *has_index)
{
    wj_sheet *sheet = &self->sheet;
    for (size_t column = sheet->first_value; column < sheet->header.count; column++) {
        const char *cell = sheet->header.at[column];
        wj_words name;
        wj_words_split(&name, cell);
        const bool is_spectrum = self->columns > 1 && name.count > 0 &&
                                 wj_is_among(name.at[0].text, "freq frequency hz phase im imag imaginary");
        if (is_spectrum || names_levels(cell) || names_levels(wj_cell(&sheet->units, column)))
            return wj_sheet_refuse(
                sheet, sheet->header_line.number,
                "the column '%.40s' holds no taps; export the impulse response, on a linear scale", cell);
    }
    return sheet->header.count > 0 && self->columns > 1 ? take_named_index(self, has_index) : WJ_OK;
}

// Frequencies, or times in some other unit, stand in the first column of many files that are no filters.
static bool keeps_rising(const wj_tap_table *self, wj_cell_run cells)
{
    for (size_t i = 1; i < cells.count; i++)
        if (wj_run_at(self, cells, i) <= wj_run_at(self, cells, i - 1))
            return false;
    return cells.count >= 8 ||
           (cells.count > 1 && (counts(self, cells) || wj_run_at(self, cells, cells.count - 1) > 1));
}

static bool ends_with_comma(const char *line)
{
    const char *comma = strrchr(line, ',');
    return comma && !comma[1 + strspn(comma + 1, " ")];
}

// A program's list runs on over its lines, where the rows of a matrix end in a bracket or a semicolon.
static bool may_be_one_list(const wj_sheet *sheet)
{
    const char *first = sheet->first_row.text, *last = sheet->last_row;
    const size_t rest = (size_t)(sheet->end - last);
    const bool is_closed = memchr(last, ']', rest) || memchr(last, '}', rest);
    return sheet->header.count == 0 && !strpbrk(first, "]};") &&
           (is_closed || (ends_with_comma(first) && !ends_with_comma(last)));
}

static wj_status arrange_columns(wj_tap_table *self)
{
    wj_sheet *sheet = &self->sheet;
    const wj_channel_order order = self->header.order;
    const wj_cell_run first = {0, self->columns, self->rows};
    bool has_index = order != WJ_ORDER_UNSTATED && self->columns == (order == WJ_ORDER_MONO ? 2 : 4) &&
                     self->header.rate_hz > 0;
    WJ_TRY(read_names(self, &has_index));
    has_index = has_index || (self->columns > 1 && (order != WJ_ORDER_COLUMNS || self->columns > 2) &&
                              take_index(self, first));
    const bool is_repeated = has_index && self->columns == 4 && are_equal(self, first, 2);
    self->taps = (wj_cell_run){has_index, self->columns, self->rows};
    self->channels = is_repeated ? 2 : self->columns - has_index;
    self->channel_step = is_repeated ? 2 : 1;
    const size_t named = sheet->first_value + has_index;
    self->is_reversed = self->channels == 2 && wj_is_among(wj_cell(&sheet->header, named), "right r") &&
                        wj_is_among(wj_cell(&sheet->header, named + 1), "left l");
    if (has_index || order != WJ_ORDER_UNSTATED || self->columns == 1)
        return WJ_OK;
    if (self->rows > 1 && may_be_one_list(sheet))
        return wj_sheet_refuse(sheet, sheet->first_row.number,
                               "this could be one list that runs on over its lines, or %zu channels; write "
                               "one tap a line, or begin the file with \"One column per channel\"",
                               self->columns);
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

wj_status wj_arrange_taps(wj_tap_table *self)
{
    wj_sheet *sheet = &self->sheet;
    const size_t rows = self->rows, columns = self->columns;
    wj_channel_order order = self->header.order ? self->header.order : order_by_index(self);
    if (!order && sheet->header.count == 0 &&
        (rows == 1 ||
         (rows == 2 && columns > 1 && self->has_five_decimals && ends_with_comma(sheet->last_row))))
        order = WJ_ORDER_ROWS;

    if (order == WJ_ORDER_ROWS) {
        self->taps = (wj_cell_run){0, 1, columns};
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
            take_index(self, (wj_cell_run){0, order == WJ_ORDER_HALVES ? 2 : 4, rows / 2});
        self->taps = (wj_cell_run){columns - 1, order == WJ_ORDER_HALVES ? columns : 2 * columns, rows / 2};
        self->channels = 2;
        self->channel_step = order == WJ_ORDER_HALVES ? rows / 2 * columns : columns;
    } else {
        return arrange_columns(self);
    }
    return WJ_OK;
}
