// The table of filters that REW copies to the clipboard, or exports as formatted text:
//
//     Number Enabled Control Type Frequency(Hz) Gain(dB) Q Bandwidth(Hz)
//     1 True Auto PK 120.0 -3.00 2.000 60.0
//
// A row is spelt out as a `Filter:` line, so that the same rules hold for both.
#include "formats/eq/line.h"

#include <ctype.h>
#include <string.h>

enum { MAX_COLUMNS = 16, MAX_CELL_BYTES = 48 };

// Rows that were copied without their header have these columns.
static const char usual_header[] =
    "Number Enabled Control Type Frequency(Hz) Gain(dB) Q Bandwidth(Hz) TargetT60(ms)";

typedef struct row {
    char cells[MAX_COLUMNS][MAX_CELL_BYTES];
    size_t count; // up to the last that is not empty
} row;

// Spaces cannot mark an empty cell, as other separators do.
static bool split(const char *text, char separator, row *self)
{
    *self = (row){0};
    for (size_t column = 0; *text; column++) {
        const size_t length = strcspn(text, separator == ' ' ? " \t" : (char[]){separator, 0});
        const size_t lead = strspn(text, " \"");
        if (lead < length) {
            size_t end = length;
            while (strchr(" \"", text[end - 1]))
                end--;
            if (column >= MAX_COLUMNS || end - lead >= MAX_CELL_BYTES)
                return false;
            memcpy(self->cells[column], text + lead, end - lead);
            self->count = column + 1;
        }
        text += length;
        text += separator == ' ' ? strspn(text, " \t") : *text != '\0';
    }
    return true;
}

static bool says(const char *cell, const char *words)
{
    wj_eq_line line = {cell};
    return wj_eq_take(&line, words) && !*line.at;
}

// A comma may also be a decimal mark, so it counts only if it comes before any space.
static char separator_of(const char *text)
{
    const char *mark = strpbrk(text, "\t;");
    if (mark)
        return *mark;
    return text[strcspn(text, ", ")] == ',' ? ',' : ' ';
}

// Gives `count` if no cell says that.
static size_t find_cell(const row *self, const char *words)
{
    size_t i = 0;
    while (i < self->count && !says(self->cells[i], words))
        i++;
    return i;
}

static bool has_cell(const row *self, const char *words)
{
    return find_cell(self, words) < self->count;
}

bool wj_eq_is_table_header(const char *text)
{
    row names;
    return split(text, separator_of(text), &names) && has_cell(&names, "Enabled") &&
           has_cell(&names, "Type") && (has_cell(&names, "Number") || has_cell(&names, "Control"));
}

bool wj_eq_is_table_row(const char *header, const char *text)
{
    row values;
    const bool is_numbered = isdigit((unsigned char)text[*text == '"']);
    const bool has_switch =
        split(text, separator_of(text), &values) && (has_cell(&values, "True") || has_cell(&values, "False"));
    return header ? is_numbered || has_switch : is_numbered && has_switch;
}

// The columns without a word say nothing more about the filter.
static wj_status spell_cell(const char *column, const char *cell, char *text, wj_error *error)
{
    static const struct {
        const char *column, *word, *unit;
    } known[] = {{"Frequency ( Hz )", "Fc", "Hz"},
                 {"Gain ( dB )", "Gain", "dB"},
                 {"Q", "Q", ""},
                 {"Bandwidth ( Hz )"},
                 {"Target T60 ( ms )"},
                 {"Number"},
                 {"Enabled"},
                 {"Control"},
                 {"Type"},
                 {"Notes"},
                 {"Remarks"},
                 {"Comment"}};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (!says(column, known[i].column))
            continue;
        const size_t used = strlen(text);
        if (known[i].word)
            snprintf(text + used, WJ_EQ_ROW_BYTES - used, " %s %s %s", known[i].word, cell,
                     strcasestr(cell, known[i].unit) ? "" : known[i].unit);
        return WJ_OK;
    }
    return *column ? wj_fail(error, WJ_BAD_INPUT, "the column '%s' is not supported", column)
                   : wj_fail(error, WJ_BAD_INPUT, "the row has more cells than the table has columns");
}

wj_status wj_eq_spell_row(const char *header, const wj_eq_line *line, char text[WJ_EQ_ROW_BYTES])
{
    const char separator = separator_of(header ? header : line->at);
    row names, values;
    split(header ? header : usual_header, header ? separator : ' ', &names);
    const bool is_split = split(line->at, separator, &values);
    const char *enabled = values.cells[find_cell(&names, "Enabled")];
    char *type = values.cells[find_cell(&names, "Type")];
    const bool is_on = says(enabled, "True");
    if (!is_split || !*type || (!is_on && !says(enabled, "False")))
        return wj_eq_expected(line, "a row with a number, True or False, a control and a type");

    for (char *gap = type; (gap = strchr(gap, '_'));)
        *gap = ' ';
    snprintf(text, WJ_EQ_ROW_BYTES, "%s %s", is_on ? "ON" : "OFF", type);
    if (!is_on || says(type, "None"))
        return WJ_OK;
    // Among spaces, the Q of a filter that has no gain slips into the gain's column.
    const size_t last = values.count - 1;
    if (separator == ' ' && last == find_cell(&names, "Gain ( dB )") && last + 1 == find_cell(&names, "Q") &&
        !wj_eq_has_gain(type) && strpbrk(values.cells[last], "123456789"))
        memcpy(names.cells[last], "Q", sizeof "Q");
    for (size_t i = 0; i < values.count; i++)
        if (*values.cells[i])
            WJ_TRY(spell_cell(names.cells[i], values.cells[i], text, line->error));
    return WJ_OK;
}
