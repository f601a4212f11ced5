// Finds what parts the cells of a sheet.
#include "formats/table/outline.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum { SAMPLE_LINES = 16 };

typedef struct score {
    size_t numbers, others; // cells
    size_t rows, parted_rows;
} score;

// The last lines are the surest to be rows.
static score try_separator(wj_sheet *sheet, char separator)
{
    score sum = {0};
    const char *end = sheet->end;
    for (size_t sampled = 0; end && sampled < SAMPLE_LINES;) {
        const char *previous_end = memrchr(sheet->text, '\0', (size_t)(end - sheet->text));
        const char *line = previous_end ? previous_end + 1 : sheet->text;
        end = previous_end;
        // A header such as "value, value 2" has a number, but no address.
        const bool is_header =
            sheet->hints.has_messages && isalpha((unsigned char)*line) && !strchr(line, '/');
        if (wj_is_comment(line) || is_header)
            continue;
        wj_cells_split(&sheet->row, line, separator);
        size_t numbers = wj_cells_count(&sheet->row, WJ_CELL_NUMBER);
        for (size_t column = 0; sheet->hints.has_messages && column < sheet->row.count; column++)
            numbers += wj_cell_read_clock(sheet->row.at[column], &(double){0});
        sampled += strpbrk(line, DIGITS) != NULL;
        sum.numbers += numbers;
        sum.others += numbers ? sheet->row.count - numbers : 0;
        const char *found = strchr(line + strspn(line, " \t"), separator);
        sum.rows += numbers > 0;
        sum.parted_rows += numbers && found && found[strspn(found, " \t")];
    }
    return sum;
}

char wj_choose_separator(wj_sheet *sheet)
{
    char best = WJ_NO_SEPARATOR;
    score most = {0};
    for (const char *separator = "\t;|, "; *separator; separator++) {
        const score next = try_separator(sheet, *separator);
        const bool parts_decimals = best == ',' && next.numbers == most.numbers && next.others < most.others;
        // A title has spaces too, so those must part most rows.
        const bool is_present = next.parted_rows > (*separator == ' ' ? next.rows / 2 : 0);
        if (is_present && (next.numbers > most.numbers || parts_decimals)) {
            best = *separator;
            most = next;
        }
    }
    return try_separator(sheet, WJ_NO_SEPARATOR).numbers > most.numbers ? WJ_NO_SEPARATOR : best;
}

// What rows such as 22,5 tell of their commas.
typedef struct pairs {
    size_t count;
    bool must_be_decimal; // -0,5 and 1,05 are no two numbers; nor is 45 beside 22,5
    bool lengths_differ, has_padding, second_varies;
} pairs;

// False unless every row could be one number with a decimal comma.
static bool survey_pairs(wj_sheet *sheet, pairs *found)
{
    const char *first = NULL;
    size_t first_length = 0;
    for (wj_line line = sheet->first_row; line.text; wj_sheet_step(sheet, &line)) {
        wj_figure figure;
        wj_cells_split(&sheet->row, line.text, WJ_NO_SEPARATOR);
        const char *cell = wj_cell(&sheet->row, 0);
        if (wj_is_comment(line.text) || !*cell)
            continue;
        if (!wj_cell_read(cell, &figure) || (strchr(cell, ',') && strchr(cell, '.')))
            return false;
        if (figure.mark != ',' || *line.text == '"') {
            found->must_be_decimal = true;
            continue;
        }
        const char *decimals = line.text + strcspn(line.text, ",");
        decimals += *decimals == ',';
        const size_t length = strspn(decimals, DIGITS);
        first_length = first ? first_length : length;
        first = first ? first : decimals;
        found->count++;
        found->must_be_decimal |= (length > 1 && *decimals == '0') || strncmp(cell, "-0,", 3) == 0;
        found->lengths_differ |= length != first_length;
        found->has_padding |= length > 1 && decimals[length - 1] == '0';
        found->second_varies |= length != first_length || strncmp(decimals, first, length) != 0;
    }
    return found->count > 0;
}

// Two names, and no title such as "Left speaker, 48 kHz" or name such as "Angle, deg".
static bool header_has_two_names(wj_sheet *sheet)
{
    const char *line = sheet->header_line.text;
    wj_cells_split(&sheet->header, line ? line : "", ',');
    return line && sheet->header.count >= 2 &&
           (!strstr(line, ", ") || (sheet->is_named && !wj_unit_find(sheet->header.at[1])));
}

static bool header_has_one_name(const wj_sheet *sheet)
{
    wj_words words;
    wj_words_split(&words, sheet->header_line.text ? sheet->header_line.text : "");
    return words.count == 1 || (sheet->is_named && wj_unit_of_name(&words));
}

wj_status wj_review_comma(wj_sheet *sheet)
{
    pairs found = {0};
    if (sheet->separator != ',' || sheet->hints.least_columns > 1 || header_has_two_names(sheet) ||
        !survey_pairs(sheet, &found))
        return WJ_OK;
    if (!found.must_be_decimal) {
        if (found.count == 1 && !sheet->hints.prefers_decimal_commas)
            return WJ_OK; // a list in one row
        // Programs write decimals to a fixed length, or else without zeros at the end.
        const bool is_irregular = found.lengths_differ && found.has_padding;
        const bool has_index =
            found.second_varies && (wj_sheet_counts(sheet, 0) || wj_sheet_counts(sheet, 1));
        const bool expects_one = sheet->hints.prefers_decimal_commas || header_has_one_name(sheet);
        if (expects_one ? is_irregular && has_index : is_irregular || has_index)
            return wj_sheet_refuse(sheet, sheet->first_row.number,
                                   "'%.40s' could be one number with a decimal comma, or two columns; write "
                                   "decimals with a point, or add a header that names both columns",
                                   sheet->first_row.text);
    }
    sheet->separator = WJ_NO_SEPARATOR;
    return WJ_OK;
}
