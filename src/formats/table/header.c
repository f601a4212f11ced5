// Tells a sheet's titles, header and units from its rows.
#include "formats/table/outline.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char other_separators[] = {WJ_WIDE_GAPS, '\t', ';', '|', ',', ' ', '\0'};

// NumPy and Octave write the header as a comment.
static const char *without_comment_mark(const char *line)
{
    const char *mark = line + strspn(line, " ");
    return wj_is_comment(line) ? mark + strspn(mark, "#*%/ ") : line;
}

static bool has_known_name(const wj_sheet *sheet, const wj_cells *cells)
{
    for (size_t column = 0; sheet->hints.is_name && column < cells->count; column++)
        if (sheet->hints.is_name(sheet->hints.context, cells->at[column]))
            return true;
    return false;
}

// A header need not have the rows' separator.
static bool names_a_column(wj_sheet *sheet, const char *line)
{
    wj_cells_split(&sheet->header, without_comment_mark(line), sheet->separator);
    if (wj_cells_count(&sheet->header, WJ_CELL_NUMBER) > 0)
        return false;
    for (const char *separator = other_separators; !has_known_name(sheet, &sheet->header); separator++) {
        if (!*separator)
            return false;
        wj_cells_split(&sheet->header, without_comment_mark(line), *separator);
    }
    return true;
}

// A scanner may put values of its own above the header, each line of them under its names. Returns the line
// of the header in that case, or else 0.
static size_t find_end_of_preamble(wj_sheet *sheet)
{
    bool follows_words = false;
    for (wj_line line = {0}; sheet->hints.is_name && wj_sheet_step(sheet, &line);) {
        wj_cells_split(&sheet->row, line.text, sheet->separator);
        if (wj_is_comment(line.text) || sheet->row.count == 0)
            continue;
        if (names_a_column(sheet, line.text))
            return line.number;
        const bool has_values = wj_cell_classify(sheet->row.at[0]) == WJ_CELL_NUMBER;
        if (has_values && !follows_words)
            break;
        follows_words = !has_values;
    }
    return 0;
}

static void find_last_row(wj_sheet *sheet)
{
    sheet->usual_width = 1;
    for (const char *end = sheet->end; end;) {
        end = memrchr(sheet->text, '\0', (size_t)(end - sheet->text));
        sheet->last_row = end ? end + 1 : sheet->text;
        wj_cells_split(&sheet->row, sheet->last_row, sheet->separator);
        if (!wj_is_comment(sheet->last_row) && wj_cells_count(&sheet->row, WJ_CELL_NUMBER) > 0) {
            sheet->usual_width = sheet->row.count;
            return;
        }
    }
}

// pandas numbers the columns that have no names: 0,1,2, after an empty cell if it writes its index.
static bool numbers_columns(const wj_cells *cells, size_t first)
{
    for (size_t column = first; column < cells->count; column++) {
        char *end = NULL;
        if (!*cells->at[column] || strtoul(cells->at[column], &end, 10) != column - first || *end)
            return false;
    }
    return cells->count >= 2 && (first == 0 || !*cells->at[0]);
}

// Whether the line in `row` is meant for a row, even if it has a fault.
static bool is_row(const wj_sheet *sheet, const char *line)
{
    const size_t usual_width = sheet->usual_width;
    const wj_cells *row = &sheet->row;
    const size_t values = wj_cells_count(row, WJ_CELL_NUMBER) + wj_cells_count(row, WJ_CELL_BROKEN);
    if (sheet->hints.has_messages && row->count > 1 && wj_cell_read_clock(row->at[0], &(double){0}))
        return true;
    if (values == 0 || (numbers_columns(row, 1) && row->count == usual_width))
        return false;
    if (row->count == 1 && usual_width > 1) // a date or a count is a title
        return sheet->hints.least_columns < 2 ||
               (wj_cell_classify(row->at[0]) == WJ_CELL_NUMBER && strchr(row->at[0], '.'));
    if (wj_cell_classify(row->at[0]) != WJ_CELL_WORDS)
        return true;
    // Beside rows such as 0,5 the comma of "Left speaker, 48" is no separator.
    const bool is_prose = sheet->separator == ',' && strstr(line, ", ") && !strstr(sheet->last_row, ", ");
    return usual_width > 1 && !is_prose &&
           (row->count == usual_width || (values > 1 && values + 1 >= usual_width));
}

static bool is_row_of_units(wj_sheet *sheet)
{
    const wj_cells *row = &sheet->row;
    bool has_unit = false;
    for (size_t column = 0; column < row->count; column++) {
        wj_words words;
        wj_words_split(&words, row->at[column]);
        if (strpbrk(row->at[column], "0123456789"))
            return false;
        has_unit |=
            words.count == 1 ? wj_unit_of_name(&words) != NULL : *row->at[column] == '-' && row->count > 1;
    }
    if (!has_unit || !sheet->header_line.text || sheet->units_line.text)
        return false;
    wj_cells_split(&sheet->header, sheet->header_line.text, sheet->separator);
    return sheet->header.count >= row->count;
}

// Such as ----- or Markdown's |---|---|
static bool is_rule(const char *line)
{
    return !line[strspn(line, "-=_:+| \t")] && (strstr(line, "--") || strstr(line, "=="));
}

// "about 0.5", unlike "Scan 4"
static bool may_be_a_value(wj_sheet *sheet, wj_line line)
{
    wj_figure figure;
    wj_cells *words = &sheet->header;
    wj_cells_split(&sheet->row, line.text, sheet->separator == ' ' ? WJ_NO_SEPARATOR : sheet->separator);
    wj_cells_split(words, wj_cell(&sheet->row, 0), ' ');
    if (words->count != 2 || strpbrk(line.text, ":=") || !wj_cell_read(words->at[1], &figure))
        return false;
    return (figure.mark && line.number + 1 == sheet->first_row.number) ||
           wj_is_among(words->at[0], "about approx approx. around ca ca. circa roughly");
}

// The header is the last line with a known name, or else the last of words. A comment is the last resort.
static void offer_header(wj_sheet *sheet, wj_line line)
{
    const bool is_named = names_a_column(sheet, line.text);
    const bool yields =
        wj_is_comment(line.text) && sheet->header_line.text && !wj_is_comment(sheet->header_line.text);
    if (is_named == sheet->is_named ? !yields : is_named) {
        sheet->header_line = line;
        sheet->units_line = (wj_line){0};
        sheet->is_named = is_named;
    }
}

wj_status wj_find_first_row(wj_sheet *sheet)
{
    find_last_row(sheet);
    const size_t preamble_end = find_end_of_preamble(sheet), usual_width = sheet->usual_width;
    wj_line above = {0}; // the last line of words
    wj_line gap = {0};   // a line such as "", since the last words
    for (wj_line line = {0}; !sheet->first_row.text && wj_sheet_step(sheet, &line);) {
        wj_cells_split(&sheet->row, line.text, sheet->separator);
        const bool is_under_header = sheet->is_named && !wj_is_comment(sheet->header_line.text) &&
                                     (usual_width > 1 || !strchr(sheet->header_line.text, ' '));
        if (line.number < preamble_end || is_rule(line.text))
            continue;
        if (wj_sheet_skips(sheet, line.text)) {
            if (strpbrk(line.text, "0123456789") == NULL || names_a_column(sheet, line.text))
                offer_header(sheet, line);
        } else if (sheet->row.count == 0) {
            gap = usual_width == 1 && strchr(line.text, '"') && !gap.text ? line : gap;
        } else if (is_row_of_units(sheet)) {
            sheet->units_line = line;
        } else if (line.number > preamble_end &&
                   (is_row(sheet, line.text) || (is_under_header && !names_a_column(sheet, line.text)))) {
            sheet->first_row = gap.text ? gap : line;
        } else {
            offer_header(sheet, line);
            above = line;
            gap = (wj_line){0};
        }
    }
    if (above.text && may_be_a_value(sheet, above))
        return wj_sheet_refuse(
            sheet, above.number,
            "'%.40s' could be a title, or a value with a word before it; put # before a title", above.text);
    return WJ_OK;
}

// Splits the header by the rows' separator if it has that, or else so that it has a name for each column.
static void split_header(wj_sheet *sheet, const char *line, size_t width)
{
    wj_cells *header = &sheet->header;
    wj_cells_split(header, line, sheet->separator);
    const bool has_blanks = sheet->separator == ' ' || sheet->separator == '\t';
    if (header->count > 1 && (header->count == width || !has_blanks))
        return;
    const bool has_tabs = header->count > 1 && sheet->separator == '\t';
    for (const char *separator = has_tabs ? (const char[]){WJ_WIDE_GAPS, '\0'} : other_separators; *separator;
         separator++) {
        wj_cells_split(header, line, *separator);
        const bool is_surely_parted = header->count > 1 && strchr("\t;,", *separator) && !strstr(line, ", ");
        if (width > 1 ? header->count == width : is_surely_parted)
            return;
    }
    wj_cells_split(header, line, width > 1 ? sheet->separator : WJ_NO_SEPARATOR);
}

// As in "# az el r": such columns must not pass for x, y and z, or for channels.
static bool names_other_quantities(const wj_cells *header)
{
    size_t count = 0;
    for (size_t column = 0; column < header->count; column++)
        count +=
            wj_is_among(header->at[column], "az azi azimuth el elevation r radius phi theta lat latitude lon "
                                            "longitude time east north freq frequency mag magnitude phase");
    return count >= 2;
}

// "Desk array" and "Desk array, upper ring" have two cells by chance.
static bool reads_as_title(const wj_sheet *sheet, const char *line)
{
    if (strchr(line, ','))
        return strstr(line, ", ") && !strstr(sheet->first_row.text, ", ") && strchr(sheet->header.at[0], ' ');
    if (wj_is_comment(sheet->header_line.text) && strpbrk(line, ":="))
        return true;
    return !strpbrk(line, "\t,;|([_") && !strstr(line, "  ") && sheet->header.count > 1 &&
           (wj_is_comment(sheet->header_line.text) ||
            (isupper((unsigned char)*line) && !isupper((unsigned char)*sheet->header.at[1])));
}

// Whether the first row is shorter than the header only for empty cells at its end.
static bool has_empty_cells(const wj_sheet *sheet, const char *line)
{
    size_t cells = 1;
    for (const char *at = sheet->first_row.text; *at; at++)
        cells += *at == sheet->separator || (*at == '\t' && sheet->separator == WJ_NO_SEPARATOR);
    return !strstr(line, ", ") && sheet->header.count <= cells;
}

static bool is_title(const wj_sheet *sheet, const char *line, size_t width)
{
    const size_t names = sheet->header.count;
    const bool fits = names == width || (names > width && sheet->separator != ' ') ||
                      (sheet->hints.has_messages && sheet->is_named && names > 1);
    if (sheet->is_named)
        return !fits && (wj_is_comment(sheet->header_line.text) || names == 1);
    if (!fits || width == 0 || (width == 1 && names > 1 && !has_empty_cells(sheet, line)))
        return true;
    return reads_as_title(sheet, line) && !names_other_quantities(&sheet->header);
}

static bool has_only_floats(const wj_cells *row)
{
    wj_figure figure;
    for (size_t column = 0; column < row->count; column++)
        if (!wj_cell_read(row->at[column], &figure) || figure.unit || !strpbrk(row->at[column], ".,e"))
            return false;
    return true;
}

// pandas names a lone column 0, and gives each float in it a decimal mark or an exponent.
static bool is_lone_column_of_pandas(wj_sheet *sheet)
{
    if (sheet->width != 1 || sheet->rows < 2 || sheet->rows == sheet->hints.expected_rows ||
        strcmp(wj_cell(&sheet->row, 0), "0") != 0)
        return false;
    while (wj_sheet_next(sheet))
        if (!has_only_floats(&sheet->row))
            return false;
    return true;
}

// Without a header, 0,1,2 above decimals may be pandas' names for the columns.
static wj_status check_first_row(wj_sheet *sheet)
{
    wj_sheet_next(sheet);
    if (!numbers_columns(&sheet->row, 0))
        return is_lone_column_of_pandas(sheet) ? wj_sheet_refuse(sheet, sheet->first_row.number,
                                                                 "'0' could be pandas' name for the column, "
                                                                 "or a value; delete it, or give it decimals")
                                               : WJ_OK;
    if (!wj_sheet_next(sheet) || !has_only_floats(&sheet->row))
        return WJ_OK;
    return wj_sheet_refuse(
        sheet, sheet->first_row.number,
        "'%.40s' could be the numbers of the columns, or a row; name the columns in a header",
        sheet->first_row.text);
}

// A message may just have more values than the header has names. Only a second number where the header's
// first name expects one shows an index.
static bool may_have_unnamed_index(const wj_sheet *sheet)
{
    const wj_sheet_hints *hints = &sheet->hints;
    return !hints->has_messages || (hints->is_name(hints->context, sheet->header.at[0]) &&
                                    wj_cell_classify(wj_cell(&sheet->row, 1)) == WJ_CELL_NUMBER);
}

wj_status wj_fit_header(wj_sheet *sheet)
{
    wj_cells *header = &sheet->header;
    const char *line = without_comment_mark(sheet->header_line.text ? sheet->header_line.text : "");
    wj_cells_split(&sheet->row, sheet->first_row.text, sheet->separator);
    const size_t width = sheet->row.count;
    split_header(sheet, line, width);
    sheet->is_named = has_known_name(sheet, header);

    // R, and pandas on a screen, give their index no cell in the header.
    if (sheet->is_named && header->count + 1 == width && may_have_unnamed_index(sheet) && sheet->rows > 1 &&
        wj_sheet_counts(sheet, 0)) {
        memmove(header->at + 1, header->at, header->count++ * sizeof *header->at);
        header->at[0] = strchr(header->at[1], '\0');
    }

    if (is_title(sheet, line, width)) {
        sheet->header_line = sheet->units_line = (wj_line){0};
        sheet->is_named = false;
        header->count = 0;
        return check_first_row(sheet);
    }
    if (header->count != width && sheet->separator == ' ' && width > 1 && !sheet->hints.has_messages)
        return wj_sheet_refuse(sheet, sheet->header_line.number,
                               "the header has %zu words for %zu columns; part the names with commas or tabs",
                               header->count, width);
    wj_cells_split(&sheet->units, sheet->units_line.text ? sheet->units_line.text : "", sheet->separator);
    return WJ_OK;
}
