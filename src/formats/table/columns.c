#include "formats/table/columns.h"

#include "base/message.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DECORATED = 1, EXACT = 2 };

static bool stands_for(const char *word, const char *own)
{
    return strcmp(word, own) == 0 || (strcmp(own, "azimuth") == 0 && wj_is_among(word, "az azi azim")) ||
           (strcmp(own, "elevation") == 0 && wj_is_among(word, "el ele elev")) ||
           (strcmp(own, "distance") == 0 && wj_is_among(word, "dist radius r"));
}

// "Reference range (m)" is exactly reference_range. "mic_pos_x" is x, if nothing fits better.
static int rate(const wj_table_layout *layout, size_t wanted, const char *cell)
{
    wj_words name, own;
    wj_words_split(&name, cell);
    if (layout->rate_name)
        return layout->rate_name(&name);
    wj_words_split(&own, layout->names[wanted]);
    size_t matched = 0;
    int rating = EXACT;
    for (size_t i = 0; i < name.count; i++) {
        const char *word = name.at[i].text;
        const bool is_bracketed = name.at[i].before == '(' || name.at[i].before == '[';
        if (matched < own.count && stands_for(word, own.at[matched].text))
            matched++;
        else if (matched == own.count && (is_bracketed || wj_unit_find(word)))
            continue;
        else if (wj_is_among(word, "pos position coord coords coordinate axis mic microphone antenna"))
            rating = DECORATED;
        else
            return 0;
    }
    return matched == own.count ? rating : 0;
}

bool wj_layout_has_name(const void *layout, const char *cell)
{
    for (size_t wanted = 0; wanted < ((const wj_table_layout *)layout)->count; wanted++)
        if (rate(layout, wanted, cell) > 0)
            return true;
    return false;
}

static wj_status find_by_name(wj_sheet *sheet, const wj_table_layout *layout, size_t wanted, size_t *found)
{
    const wj_cells *header = &sheet->header;
    size_t rival = WJ_NO_COLUMN;
    int best = 0;
    for (size_t column = 0; column < header->count; column++) {
        const int rating = rate(layout, wanted, header->at[column]);
        if (rating > best) {
            best = rating;
            *found = column;
            rival = WJ_NO_COLUMN;
        } else if (rating == best && best > 0) {
            rival = column;
        }
    }
    if (rival != WJ_NO_COLUMN)
        return wj_sheet_refuse(sheet, sheet->header_line.number,
                               "both '%.40s' and '%.40s' could be %s; rename one", header->at[*found],
                               header->at[rival], layout->names[wanted]);
    const bool has_other = layout->other && wanted == 0;
    if (best == 0 && wanted < layout->required)
        return wj_sheet_refuse(
            sheet, sheet->header_line.number,
            "this header names no column %s%s%s, unless it is a title that needs # before it: '%.80s'",
            layout->names[wanted], has_other ? " or " : "", has_other ? layout->other->names[0] : "",
            sheet->header_line.text);
    return WJ_OK;
}

static bool is_index_name(const char *cell)
{
    wj_words name;
    wj_words_split(&name, cell);
    return name.count == 0 ||
           wj_is_among(name.at[0].text, "unnamed index idx i n no nr id name mic channel ch pulse");
}

// What the whole numbers in a column do.
typedef struct numbering {
    bool is_whole, rises;
    size_t steps_of_1;
    double least, most;
} numbering;

static numbering survey_numbering(wj_sheet *sheet, size_t column)
{
    numbering found = {true, true, 0, INFINITY, -INFINITY};
    for (double last = -INFINITY; wj_sheet_next(sheet);) {
        const char *cell = wj_cell(&sheet->row, column);
        if (sheet->row.count == 0)
            continue;
        const double number = strtod(cell, NULL);
        found.is_whole &= *cell && !cell[strspn(cell, "0123456789")];
        found.rises &= number > last;
        found.steps_of_1 += number == last + 1;
        found.least = fmin(found.least, number);
        found.most = fmax(found.most, number);
        last = number;
    }
    return found;
}

// A spreadsheet that was sorted by another column has its rows out of order.
static wj_status check_order(wj_sheet *sheet, size_t column)
{
    const char *name = sheet->header.at[column];
    if (!wj_is_among(name, "index idx channel ch mic pulse view projection"))
        return WJ_OK;
    const numbering found = survey_numbering(sheet, column);
    if (!found.is_whole || found.rises || found.most - found.least + 1 != (double)sheet->rows)
        return WJ_OK;
    return wj_sheet_refuse(
        sheet, sheet->header_line.number,
        "the rows could be meant as they stand, or in the order of '%s'; sort them, or remove that column",
        name);
}

static int rate_time(const wj_words *name)
{
    const wj_unit *unit = wj_unit_of_name(name);
    return unit && unit->quantity == WJ_SECONDS && strcmp(name->at[0].text, "time") == 0;
}

const wj_table_layout wj_time_layout = {(const char *const[]){"time_s"}, 1, 0, WJ_SECONDS, rate_time,
                                        .has_other_quantities = true};

static wj_status choose_by_name(wj_sheet *sheet, const wj_table_layout *layout, wj_columns *columns)
{
    if (layout->takes_times)
        WJ_TRY(find_by_name(sheet, &wj_time_layout, 0, &columns->time_column));
    for (size_t wanted = 0; wanted < layout->count; wanted++)
        WJ_TRY(find_by_name(sheet, layout, wanted, &columns->at[wanted]));

    // Other columns are welcome, but one of them may be an optional column that was misspelt.
    const size_t last = layout->count - layout->directions - 1;
    for (size_t column = 0; column < sheet->header.count; column++) {
        const char *cell = sheet->header.at[column];
        WJ_TRY(check_order(sheet, column));
        const bool has_values = column >= sheet->first_value && column - sheet->first_value < sheet->values;
        if (wj_is_among(cell, "unit units"))
            columns->unit_column = column;
        else if (columns->at[last] == WJ_NO_COLUMN && has_values && !is_index_name(cell) &&
                 column != columns->time_column && !wj_layout_has_name(layout, cell))
            wj_log("warning: %s:%zu: the column '%.80s' is not used, and there is no %s", sheet->path,
                   sheet->header_line.number, cell, layout->names[last]);
    }
    return WJ_OK;
}

static bool varies(wj_sheet *sheet, size_t column)
{
    wj_figure first = {0}, figure;
    bool has_first = false, differs = false;
    while (wj_sheet_next(sheet)) {
        if (!wj_cell_read(wj_cell(&sheet->row, column), has_first ? &figure : &first))
            continue;
        differs |= has_first && figure.value != first.value;
        has_first = true;
    }
    return differs;
}

// Whether the columns after one that counts would make sense without it. 0, 1, 2 may also be places on a
// line.
static bool could_stand_alone(wj_sheet *sheet, const wj_table_layout *layout)
{
    wj_cells_split(&sheet->row, sheet->first_row.text, sheet->separator);
    const char *start = wj_cell(&sheet->row, sheet->first_value);
    if (sheet->values <= layout->required || (sheet->rows < 3 && *start != '1'))
        return false;
    const bool looks_like_index = strlen(start) == 1;
    return varies(sheet, sheet->first_value + 1) ||
           (looks_like_index && varies(sheet, sheet->first_value + 2));
}

// As in 11, 12, 13, or 1, 2, 4 where a channel is dead.
static bool nearly_counts(wj_sheet *sheet, size_t column)
{
    const numbering found = survey_numbering(sheet, column);
    return sheet->rows > 2 && found.is_whole && found.rises && found.steps_of_1 >= sheet->rows / 2;
}

static wj_status choose_by_order(wj_sheet *sheet, const wj_table_layout *layout, wj_columns *columns)
{
    wj_table_layout plain = *layout;
    plain.count -= plain.directions;
    layout = sheet->values < plain.count + 2 ? &plain : layout;
    const size_t line = sheet->first_row.number;
    size_t first = sheet->first_value, count = sheet->values;
    const bool counts = count > 1 && sheet->rows > 1 && wj_sheet_counts(sheet, first);
    if (counts || (count > 1 && nearly_counts(sheet, first))) {
        // Only pandas' index has a name here, and that is empty.
        const bool is_index =
            sheet->header.count > 1 || (counts && count == layout->count + 1 && layout->count > 1);
        if (!is_index && count <= layout->count + 1 &&
            (layout->count == 1 || could_stand_alone(sheet, layout)))
            return wj_sheet_refuse(
                sheet, line,
                "the first column could count the rows, or be %s; add a header that names the columns",
                layout->names[0]);
        first += is_index;
        count -= is_index;
    }
    if (count == 1 && sheet->rows > 2 &&
        wj_is_among(wj_cell(&sheet->header, first), "view index projection image frame") &&
        wj_sheet_counts(sheet, first))
        return wj_sheet_refuse(sheet, sheet->header_line.number,
                               "'%s' could count the rows, or be %s; rename it", sheet->header.at[first],
                               layout->names[0]);
    columns->is_one_row = layout->count == 1 && sheet->rows == 1;
    if (count > layout->count && !columns->is_one_row)
        return wj_sheet_refuse(sheet, line,
                               "any of these %zu columns could be %s; add a header that names them", count,
                               layout->names[0]);
    if (count < layout->required)
        return wj_sheet_refuse(sheet, line, "too few numbers in '%.80s'; a row needs %zu",
                               sheet->first_row.text, layout->required);
    for (size_t wanted = 0; wanted < layout->count && wanted < count; wanted++)
        columns->at[wanted] = first + wanted;

    wj_cells_split(&sheet->row, sheet->first_row.text, sheet->separator);
    if (wj_unit_find(wj_cell(&sheet->row, first + count)))
        columns->unit_column = first + count;
    return WJ_OK;
}

wj_status wj_choose_columns(wj_sheet *sheet, const wj_table_layout *layout, wj_columns *columns)
{
    *columns = (wj_columns){.unit_column = WJ_NO_COLUMN, .time_column = WJ_NO_COLUMN};
    for (size_t wanted = 0; wanted < layout->count; wanted++)
        columns->at[wanted] = WJ_NO_COLUMN;
    const wj_cells *header = &sheet->header;
    const bool is_numbered = wj_cells_count(header, WJ_CELL_WORDS) == 0;
    const bool has_one_choice =
        layout->count == 1 && (sheet->values == 1 || (header->count == 2 && !*header->at[0]));
    return sheet->is_named || !(is_numbered || has_one_choice) ? choose_by_name(sheet, layout, columns)
                                                               : choose_by_order(sheet, layout, columns);
}
