#include "formats/table/sheet.h"

#include "base/message.h"
#include "formats/table/outline.h"

#include <stdint.h>
#include <string.h>

wj_status wj_sheet_refuse(const wj_sheet *sheet, size_t line, const char *format, ...)
{
    char reason[sizeof sheet->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    return wj_fail(sheet->error, WJ_BAD_INPUT, "%s:%zu: %s", sheet->path, line, reason);
}

bool wj_sheet_step(const wj_sheet *sheet, wj_line *line)
{
    const char *next = line->text ? line->text + strlen(line->text) + 1 : sheet->text;
    const size_t number = line->number + (line->text ? wj_count_joined_lines(line->text) : 1);
    *line = next <= sheet->end ? (wj_line){next, number} : (wj_line){0};
    return line->text;
}

bool wj_sheet_skips(const wj_sheet *sheet, const char *line)
{
    const bool has_empty_cell =
        sheet->separator == ';' && sheet->usual_width > 1 && line[0] == ';' && line[1] != ' ';
    const bool is_empty_row = line[0] == ';' && !line[strspn(line, ";")] && strstr(sheet->last_row, line);
    return !has_empty_cell && !is_empty_row && wj_is_comment(line);
}

// The brackets of a program's array may have lines of their own.
static bool is_blank(const char *line)
{
    return !line[strspn(line, strpbrk(line, "]}") ? " \t]};," : " \t[{")];
}

bool wj_sheet_next(wj_sheet *sheet)
{
    wj_line *line = &sheet->line;
    if (line->text)
        wj_sheet_step(sheet, line);
    else
        *line = sheet->first_row;
    while (line->text && (is_blank(line->text) || wj_sheet_skips(sheet, line->text)))
        wj_sheet_step(sheet, line);
    if (line->text)
        wj_cells_split(&sheet->row, line->text, sheet->separator);
    return line->text;
}

bool wj_sheet_counts(wj_sheet *sheet, size_t column)
{
    size_t rows = 0;
    bool from_0 = true, from_1 = true;
    sheet->line = (wj_line){0};
    while ((from_0 || from_1) && wj_sheet_next(sheet)) {
        if (sheet->row.count == 0)
            continue;
        wj_figure figure;
        const bool is_plain = wj_cell_read(wj_cell(&sheet->row, column), &figure) && !figure.unit;
        from_0 &= is_plain && figure.value == (double)rows;
        from_1 &= is_plain && figure.value == (double)++rows;
    }
    sheet->line = (wj_line){0};
    return from_0 || from_1;
}

// Ends each line with a zero, drops the empty rows at the end, and makes room for the longest.
static wj_status cut_into_lines(wj_sheet *sheet, char *text)
{
    size_t most_bytes = 0, most_breaks = 0;
    sheet->text = sheet->end = text + strlen(text);
    for (char *rest = text, *line = NULL; (line = strsep(&rest, "\n"));) {
        size_t bytes = 0, breaks = 0;
        for (; line[bytes]; bytes++)
            breaks += line[bytes] <= ' ' || line[bytes] == ',' || line[bytes] == ';' || line[bytes] == '|';
        most_bytes = bytes > most_bytes ? bytes : most_bytes;
        most_breaks = breaks > most_breaks ? breaks : most_breaks;
        if (line[strspn(line, " \t,;|")]) {
            sheet->text = text;
            sheet->end = line + bytes;
        }
    }
    const bool has_room = wj_cells_make(&sheet->header, most_bytes, most_breaks) &&
                          wj_cells_make(&sheet->units, most_bytes, most_breaks) &&
                          wj_cells_make(&sheet->row, most_bytes, most_breaks);
    return has_room ? WJ_OK : wj_out_of_memory(sheet->error);
}

static void note_thousands_mark(wj_sheet *sheet)
{
    for (size_t column = 0; !sheet->thousands_mark && column < sheet->row.count; column++) {
        const char *cell = sheet->row.at[column], *first = strpbrk(cell, ",.' \u202f");
        wj_figure figure;
        if (first && strpbrk(first + 1, ",.") && wj_cell_read(cell, &figure))
            sheet->thousands_mark = figure.thousands_mark;
    }
}

static void measure(wj_sheet *sheet)
{
    size_t first_value = SIZE_MAX, end_of_values = 0;
    while (wj_sheet_next(sheet)) {
        const wj_cells *row = &sheet->row;
        size_t first = 0, end = row->count;
        while (first < end && first < first_value && wj_cell_classify(row->at[first]) == WJ_CELL_WORDS)
            first++;
        // Between blanks, a word behind a number is more likely its unit than a label.
        while (end > end_of_values && sheet->separator != ' ' &&
               wj_cell_classify(row->at[end - 1]) == WJ_CELL_WORDS)
            end--;
        first_value = row->count > 0 ? first : first_value;
        end_of_values = end > end_of_values ? end : end_of_values;
        sheet->width = row->count > sheet->width ? row->count : sheet->width;
        sheet->rows += row->count > 0;
        note_thousands_mark(sheet);
    }
    const bool has_labels = sheet->rows > 1 && first_value < end_of_values;
    sheet->first_value = has_labels ? first_value : 0;
    sheet->values = has_labels ? end_of_values - first_value : sheet->width;
}

// Blanks cannot show an empty cell, so a row that lacks a number would shift its columns.
static wj_status check_rows(wj_sheet *sheet)
{
    size_t first_count = 0;
    while (sheet->width > 1 && wj_sheet_next(sheet)) {
        const wj_cells *row = &sheet->row;
        const size_t line = sheet->line.number;
        first_count = first_count ? first_count : row->count;
        const size_t width = sheet->header.count ? sheet->header.count : sheet->first_value + sheet->values;
        const bool is_long =
            sheet->header.count ? row->count > width : row->count > first_count && first_count < width;
        if (is_long || (sheet->separator == ' ' && row->count > 0 && row->count < width))
            return wj_sheet_refuse(
                sheet, line, "this row has %s, but the %s has %zu", wj_say_count(row->count, "cell").text,
                sheet->header.count ? "header" : "first", sheet->header.count ? width : first_count);
        if (wj_is_among(wj_cell(row, 0), "total totals sum mean average"))
            return wj_sheet_refuse(sheet, line,
                                   "'%s' could be a row like the others, or sum them up; remove or rename it",
                                   row->at[0]);
    }
    return WJ_OK;
}

// Octave's `save` puts one variable under another, with only comments between them.
static wj_status check_one_variable(const wj_sheet *sheet)
{
    static const char label[] = "# name: ";
    size_t count = 0;
    for (wj_line line = {0}; wj_sheet_step(sheet, &line);)
        if (strncmp(line.text, label, strlen(label)) == 0 && ++count > 1 &&
            line.number > sheet->first_row.number)
            return wj_sheet_refuse(sheet, line.number, "'%.40s' begins a second variable; save only one",
                                   line.text);
    return WJ_OK;
}

wj_status wj_sheet_open(wj_sheet *sheet, const char *path, char *text, wj_sheet_hints hints, wj_error *error)
{
    *sheet = (wj_sheet){path, hints, error};
    wj_join_quoted_lines(text);
    if (hints.has_messages)
        wj_blank_remarks_behind_messages(text);
    WJ_TRY(cut_into_lines(sheet, text));
    sheet->separator = wj_choose_separator(sheet);
    WJ_TRY(wj_find_first_row(sheet));
    if (!sheet->first_row.text)
        return wj_fail(error, WJ_BAD_INPUT, "%s has no rows of numbers", path);
    WJ_TRY(check_one_variable(sheet));
    WJ_TRY(wj_review_comma(sheet));
    measure(sheet);
    WJ_TRY(wj_fit_header(sheet));
    sheet->line = (wj_line){0};
    return hints.has_messages ? WJ_OK : check_rows(sheet);
}

void wj_sheet_close(wj_sheet *sheet)
{
    wj_cells_free(&sheet->header);
    wj_cells_free(&sheet->units);
    wj_cells_free(&sheet->row);
    *sheet = (wj_sheet){0};
}

wj_status wj_sheet_read(wj_sheet *sheet, size_t column, const char *name, wj_figure *figure)
{
    const char *cell = wj_cell(&sheet->row, column);
    const size_t line = sheet->line.number;
    if (sheet->row.count == 0)
        return wj_sheet_refuse(sheet, line,
                               "this empty row could be a blank line, or a missing value; delete or fill it");
    if (!*cell)
        return wj_sheet_refuse(sheet, line, "this row has no value for %s", name);
    if (*cell == '(' && cell[strlen(cell) - 1] == ')')
        return wj_sheet_refuse(
            sheet, line,
            "'%.40s' could be negative, as accountants write it, or positive; remove the brackets", cell);
    if (!wj_cell_read_grouped(cell, sheet->thousands_mark, figure))
        return wj_cell_read_grouped(cell, ' ', figure)
                   ? wj_sheet_refuse(sheet, line,
                                     "'%.40s' could be one number with its thousands set apart, or several; "
                                     "remove the spaces",
                                     cell)
                   : wj_sheet_refuse(sheet, line, "expected a number for %s, but found '%.40s'", name, cell);

    // Semicolons are what spreadsheets use where the comma is the decimal mark.
    const bool is_doubtful = figure->is_doubtful && (sheet->separator != ';' || sheet->width == 1);
    size_t *first = figure->mark == '.' ? &sheet->point_line
                    : is_doubtful       ? &sheet->doubtful_line
                                        : &sheet->comma_line;
    if (figure->mark && !*first)
        *first = line;
    if (sheet->point_line && (sheet->comma_line || sheet->doubtful_line))
        return wj_sheet_refuse(
            sheet, line,
            "'%.40s' has a %s, and an earlier number a %s; either could mark decimals or thousands", cell,
            figure->mark == ',' ? "comma" : "point", figure->mark == ',' ? "point" : "comma");
    return WJ_OK;
}

wj_status wj_sheet_check_marks(wj_sheet *sheet)
{
    if (sheet->doubtful_line && !sheet->comma_line)
        return wj_sheet_refuse(sheet, sheet->doubtful_line,
                               "the comma could mark decimals or thousands; write numbers like 2.5 and 2400");
    return WJ_OK;
}
