// The table of filters that REW copies to the clipboard, or exports as formatted text:
//
//     Number Enabled Control Type Frequency(Hz) Gain(dB) Q Bandwidth(Hz)
//     1 True Auto PK 120.0 -3.00 2.000 60.0
//
// A row is spelt out as a `Filter:` line, so that the same rules hold for both.
#include "formats/eq/line.h"

#include "formats/table/cells.h"

#include <ctype.h>
#include <string.h>

enum { MAX_LINE_BYTES = WJ_EQ_ROW_BYTES / 2 };

// Rows that were copied without their header have these columns.
static const char usual_header[] =
    "Number Enabled Control Type Frequency(Hz) Gain(dB) Q Bandwidth(Hz) TargetT60(ms)";

typedef struct row {
    wj_cells cells;
    char text[MAX_LINE_BYTES + 1], *at[MAX_LINE_BYTES + 1]; // their room
} row;

// A line that is too long for a row gets no cells.
static void split(const char *text, char separator, row *self)
{
    char line[MAX_LINE_BYTES + 1];
    size_t length = strlen(text);
    while (length > 0 && strchr(" \t,;", text[length - 1]))
        length--;
    *(char *)mempcpy(line, text, length < sizeof line ? length : 0) = '\0';
    self->cells = (wj_cells){self->text, self->at};
    wj_cells_split(&self->cells, line, separator);
}

static const char *past_punctuation(const char *text)
{
    return text + strspn(text, " \t()[]/_");
}

// "Gain(dB)", "gain_db" and "Gain [D B]" say the same.
static bool says(const char *cell, const char *words)
{
    for (;; cell++, words++) {
        cell = past_punctuation(cell);
        words = past_punctuation(words);
        if (tolower((unsigned char)*cell) != tolower((unsigned char)*words) || !*cell)
            return !*cell && !*words;
    }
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
    while (i < self->cells.count && !says(self->at[i], words))
        i++;
    return i;
}

static bool has_cell(const row *self, const char *words)
{
    return find_cell(self, words) < self->cells.count;
}

bool wj_eq_is_table_header(const char *text)
{
    row names;
    split(text, separator_of(text), &names);
    return has_cell(&names, "Enabled") && has_cell(&names, "Type") &&
           (has_cell(&names, "Number") || has_cell(&names, "Control"));
}

bool wj_eq_is_table_row(const char *header, const char *text)
{
    row values;
    const bool is_numbered = isdigit((unsigned char)text[*text == '"']);
    split(text, separator_of(text), &values);
    const bool has_switch = has_cell(&values, "True") || has_cell(&values, "False");
    return header ? is_numbered || has_switch : is_numbered && has_switch;
}

// The columns without a word say nothing more about the filter.
static wj_status spell_cell(const char *column, const char *cell, char *text, wj_error *error)
{
    static const struct {
        const char *column, *word, *unit;
    } known[] = {{"Frequency(Hz)", "Fc", "Hz"},
                 {"Gain(dB)", "Gain", "dB"},
                 {"Q", "Q", ""},
                 {"Bandwidth(Hz)"},
                 {"TargetT60(ms)"},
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
        if (known[i].word && *cell == '#')
            return wj_eq_expected(&(wj_eq_line){cell, .error = error}, "a number");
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
    split(line->at, separator, &values);
    const char *enabled = wj_cell(&values.cells, find_cell(&names, "Enabled"));
    const char *type = wj_cell(&values.cells, find_cell(&names, "Type"));
    const bool is_on = says(enabled, "True");
    if (!*type || (!is_on && !says(enabled, "False")))
        return wj_eq_expected(line, "a row with a number, True or False, a control and a type");

    snprintf(text, WJ_EQ_ROW_BYTES, "%s %s", is_on ? "ON" : "OFF", type);
    for (char *gap = text; (gap = strchr(gap, '_'));)
        *gap = ' ';
    if (!is_on || says(type, "None"))
        return WJ_OK;
    // Among spaces, the Q of a filter that has no gain slips into the gain's column.
    const size_t last = values.cells.count - 1;
    const bool has_slipped = separator == ' ' && last == find_cell(&names, "Gain(dB)") &&
                             last + 1 == find_cell(&names, "Q") && !wj_eq_has_gain(text + strlen("ON ")) &&
                             strpbrk(values.at[last], "123456789");
    for (size_t i = 0; i <= last; i++)
        if (*values.at[i])
            WJ_TRY(spell_cell(has_slipped && i == last ? "Q" : wj_cell(&names.cells, i), values.at[i], text,
                              line->error));
    return WJ_OK;
}
