// Finds the units of the chosen columns in the header, the row under it, and the titles, and applies them.
#include "formats/table/columns.h"

#include <math.h>
#include <string.h>

// The surest thing that the titles and comments say of the unit.
typedef struct statement {
    const wj_unit *unit, *rival; // which is as sure
    wj_sureness sureness;
    size_t line;
} statement;

static wj_quantity quantity_of(const wj_table_layout *layout, size_t wanted)
{
    return wanted < layout->angles ? WJ_DEGREES : layout->quantity;
}

// Above a lone column, a longer line is read as a title.
static bool has_names(const wj_sheet *sheet)
{
    wj_words words;
    wj_words_split(&words, wj_cell(&sheet->header, 0));
    return sheet->header.count > 1 || (sheet->is_named && words.count <= 2);
}

static wj_status read_title(wj_sheet *sheet, wj_line line, wj_quantity quantity, statement *best)
{
    wj_words words;
    wj_words_split(&words, line.text);
    // A comment among the rows may be about one of them.
    const wj_sureness least = line.number < sheet->first_row.number ? WJ_UNIT_MENTIONED
                              : line.text > sheet->last_row         ? WJ_UNIT_IMPLIED
                                                                    : WJ_UNIT_DECLARED;
    bool has_unit = false;
    for (size_t i = 0; i < words.count; i++) {
        const wj_unit *unit = wj_unit_find(words.at[i].text);
        const wj_sureness sureness = unit ? wj_unit_sureness(&words, i) : WJ_UNIT_ABSENT;
        has_unit |= sureness != WJ_UNIT_ABSENT;
        if (sureness == WJ_UNIT_ABSENT || unit->quantity != quantity || sureness < least)
            continue;
        if (sureness > best->sureness)
            *best = (statement){unit, NULL, sureness, line.number};
        else if (sureness == best->sureness && unit != best->unit)
            best->rival = unit;
    }
    if (words.count > 1 && strcmp(words.at[0].text, "units") == 0 && strpbrk(line.text, ":=") && !has_unit &&
        !wj_is_among(words.at[1].text, "si"))
        return wj_sheet_refuse(sheet, line.number, "'%.40s' names no known unit; use %s", line.text,
                               wj_quantity_name(quantity));
    return WJ_OK;
}

static wj_status read_titles(wj_sheet *sheet, wj_quantity quantity, statement *best)
{
    for (wj_line line = {0}; quantity != WJ_PLAIN_NUMBER && wj_sheet_step(sheet, &line);) {
        const bool names_columns = line.number == sheet->header_line.number && has_names(sheet);
        if (!names_columns && line.number != sheet->units_line.number &&
            (line.number < sheet->first_row.number || wj_is_comment(line.text)))
            WJ_TRY(read_title(sheet, line, quantity, best));
    }
    return WJ_OK;
}

// Leaves `unit` alone if the cell gives none.
static wj_status read_label(wj_sheet *sheet, size_t line, const char *cell, wj_quantity quantity,
                            const wj_unit **unit)
{
    wj_words words;
    wj_words_split(&words, cell);
    const wj_unit *found = NULL;
    bool has_factor = false; // as in (0.1 mm)
    bool must_be_unit = line == sheet->units_line.number && words.count > 0;
    for (size_t i = 0; i < words.count; i++) {
        const wj_unit *next = wj_unit_find(words.at[i].text);
        found = next && (next->quantity == quantity || (!found && i + 1 == words.count)) ? next : found;
        const bool is_bracketed = words.at[i].before == '(' || words.at[i].before == '[';
        // The brackets of an angle often hold the name of its axis.
        must_be_unit |= quantity == WJ_DEGREES
                            ? wj_is_among(words.at[i].text, "counts steps ticks grad arcmin arcsec")
                            : is_bracketed && i + 1 == words.count;
        has_factor |= is_bracketed && strpbrk(words.at[i].text, "0123456789");
    }
    if (quantity == WJ_PLAIN_NUMBER && words.count > 0 && wj_is_among(words.at[words.count - 1].text, "db"))
        return wj_sheet_refuse(sheet, line, "'%.40s' is in decibels; give plain factors", cell);
    if (quantity == WJ_PLAIN_NUMBER && !found)
        return WJ_OK;
    if (found ? found->quantity != quantity || has_factor : must_be_unit)
        return wj_sheet_refuse(sheet, line, "the unit of '%.40s' cannot be turned into %s", cell,
                               wj_quantity_name(quantity));
    if (found && *unit && found != *unit)
        return wj_sheet_refuse(sheet, line, "this column could be in %s or in %s; name one unit",
                               (*unit)->name, found->name);
    *unit = found ? found : *unit;
    return WJ_OK;
}

static wj_status apply_statement(wj_sheet *sheet, statement said, const wj_unit **unit)
{
    if (!said.unit || (*unit && said.sureness < WJ_UNIT_DECLARED))
        return WJ_OK;
    const char *other = *unit && *unit != said.unit ? (*unit)->name
                        : said.rival                ? said.rival->name
                        : said.sureness == WJ_UNIT_MENTIONED && said.unit->size != 1
                            ? wj_quantity_name(said.unit->quantity)
                            : NULL;
    if (other)
        return wj_sheet_refuse(
            sheet, said.line,
            "the numbers could be in %s or in %s; give one unit, in the header or in a line "
            "that begins with \"# units:\"",
            said.unit->name, other);
    *unit = said.unit;
    return WJ_OK;
}

// In a comment such as "# x, y, z in mm", the one unit is for them all.
static void share_last_unit(const wj_sheet *sheet, const wj_table_layout *layout, wj_columns *columns)
{
    const wj_unit *last = NULL;
    for (size_t wanted = 0; wanted < layout->count; wanted++) {
        if (columns->units[wanted] && columns->at[wanted] + 1 != sheet->header.count)
            return;
        last = columns->units[wanted] ? columns->units[wanted] : last;
    }
    if (last && wj_is_comment(sheet->header_line.text) &&
        strchr(sheet->header.at[sheet->header.count - 1], ' '))
        for (size_t wanted = 0; wanted < layout->count; wanted++)
            columns->units[wanted] =
                last->quantity == quantity_of(layout, wanted) ? last : columns->units[wanted];
}

wj_status wj_find_units(wj_sheet *sheet, const wj_table_layout *layout, wj_columns *columns)
{
    statement said = {0}, said_of_angles = {0};
    if (layout->angles > 0)
        WJ_TRY(read_titles(sheet, WJ_DEGREES, &said_of_angles));
    WJ_TRY(read_titles(sheet, layout->quantity, &said));
    if (layout->has_other_quantities && said.sureness == WJ_UNIT_IMPLIED)
        said.sureness = WJ_UNIT_MENTIONED;
    for (size_t wanted = 0; wanted < layout->count; wanted++) {
        const size_t column = columns->at[wanted];
        const wj_unit **unit = &columns->units[wanted];
        const wj_quantity quantity = quantity_of(layout, wanted);
        if (column == WJ_NO_COLUMN)
            continue;
        if (has_names(sheet))
            WJ_TRY(read_label(sheet, sheet->header_line.number, wj_cell(&sheet->header, column), quantity,
                              unit));
        WJ_TRY(read_label(sheet, sheet->units_line.number, wj_cell(&sheet->units, column), quantity, unit));
        WJ_TRY(apply_statement(sheet, wanted < layout->angles ? said_of_angles : said, unit));
    }
    share_last_unit(sheet, layout, columns);
    return WJ_OK;
}

wj_status wj_columns_read(wj_sheet *sheet, const wj_table_layout *layout, wj_columns *columns, size_t column,
                          size_t wanted, double *value)
{
    const wj_quantity quantity = quantity_of(layout, wanted);
    struct wj_units_seen *seen = &columns->seen[quantity];
    wj_figure figure = {0};
    WJ_TRY(wj_sheet_read(sheet, column, layout->names[wanted], &figure));
    if (wanted >= layout->count - layout->directions) {
        *value = figure.value;
        return WJ_OK;
    }

    const char *row_unit = wj_cell(&sheet->row, columns->unit_column);
    const wj_unit *unit = figure.unit ? figure.unit
                          : *row_unit ? wj_unit_find(row_unit)
                                      : columns->units[wanted];
    if (unit ? unit->quantity != quantity : *row_unit != '\0')
        return wj_sheet_refuse(sheet, sheet->line.number, "'%.40s' cannot be turned into %s",
                               figure.unit ? sheet->row.at[column] : row_unit, wj_quantity_name(quantity));
    if (unit && unit->size != 1)
        seen->other_unit = unit;
    if (!unit && figure.value != 0 && !seen->bare_line)
        seen->bare_line = sheet->line.number;
    if (seen->other_unit && seen->bare_line)
        return wj_sheet_refuse(
            sheet, seen->bare_line,
            "a number without a unit could be in %s, as others are, or in %s; give each column "
            "its unit",
            seen->other_unit->name, wj_quantity_name(quantity));
    *value = unit ? figure.value * unit->size : figure.value;
    return isfinite(*value)
               ? WJ_OK
               : wj_sheet_refuse(sheet, sheet->line.number, "'%.40s' is too large", sheet->row.at[column]);
}
