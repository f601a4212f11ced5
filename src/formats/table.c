// Fields are parted by commas, semicolons, tabs, bars or spaces, and may be quoted. Titles above the header,
// blank rows and # comments are passed over. A number that could be read two ways is refused.
#include "formats/table.h"

#include "base/message.h"
#include "formats/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FIELDS = 256, MAX_LINE_BYTES = 1 << 14, MAX_TABLE_BYTES = 256 * 1000 * 1000, ABSENT = -1 };

typedef struct row {
    char text[MAX_LINE_BYTES];
    char *fields[MAX_FIELDS];
    size_t count; // without the empty fields at the end
} row;

typedef struct parser {
    const char *path;
    wj_table_layout layout;
    wj_error *error;
    size_t line;
    char delimiter; // 0 until the table has begun
    bool has_header;
    size_t odd_header_line; // one that may be a header or a row, but that we cannot read
    int columns[WJ_MAX_WANTED_COLUMNS];
    size_t width;
    size_t point_line, comma_line; // the first with each decimal mark
    bool comma_is_decimal;         // some comma cannot be a thousands mark
    row fields;
} parser;

static void split(const char *line, char delimiter, row *out)
{
    char *to = out->text, *start = to;
    bool quoted = false;
    out->count = 0;
    for (size_t count = 0; count < MAX_FIELDS; line++) {
        if (*line == '"') {
            quoted = !quoted;
        } else if (*line && (quoted || *line != delimiter)) {
            *to++ = *line;
        } else {
            *to++ = '\0';
            out->fields[count] = wj_trim(start, " \t", " \t");
            if (*out->fields[count])
                out->count = count + 1;
            count += *out->fields[count] || delimiter != ' ';
            start = to;
            if (!*line)
                break;
        }
    }
}

// "Reference range (m)" names the column reference_range.
static bool names_column(const char *field, const char *name)
{
    for (; *name; name++, field++)
        if (tolower((unsigned char)*field) != *name && !(*name == '_' && (*field == ' ' || *field == '-')))
            return false;
    field += strspn(field, " ");
    return !*field || !strcmp(field, "(m)") || !strcmp(field, "[m]") || !strcmp(field, "_m");
}

static wj_status refuse(parser *self, const char *reason, const char *subject)
{
    wj_fail(self->error, WJ_BAD_INPUT, "%s '%.80s'", reason, subject);
    return wj_within(self->error, "%s:%zu", self->path, self->line);
}

static bool match_header(parser *self)
{
    bool complete = true;
    for (size_t c = 0; c < self->layout.count; c++) {
        self->columns[c] = ABSENT;
        for (size_t f = self->fields.count; f-- > 0;)
            if (names_column(self->fields.fields[f], self->layout.names[c]))
                self->columns[c] = (int)f;
        complete &= c >= self->layout.required || self->columns[c] != ABSENT;
    }
    return complete;
}

// Other columns are welcome, but one of them may be an optional column that was misspelt.
static wj_status check_header(parser *self)
{
    for (size_t f = 0; f < self->fields.count; f++) {
        const char *field = self->fields.fields[f];
        size_t c = 0;
        while (c < self->layout.count && !names_column(field, self->layout.names[c]))
            c++;
        if (c < self->layout.count && self->columns[c] != (int)f)
            return refuse(self, "there is a second column named", field);
        const size_t last = self->layout.count - 1;
        if (c == self->layout.count && *field && self->columns[last] == ABSENT)
            wj_log("warning: %s:%zu: the column '%.80s' is not used, and there is no '%s'", self->path,
                   self->line, field, self->layout.names[last]);
    }
    return WJ_OK;
}

static bool starts_with_numbers(const row *fields, size_t count)
{
    double number = 0;
    for (size_t f = 0; f < count; f++)
        if (f >= fields->count || !wj_parse_number_prefix(fields->fields[f], &number))
            return false;
    return true;
}

// Spreadsheets begin their errors with # too, as in #DIV/0!, #N/A and #####.
static bool is_comment(const char *line)
{
    line += strspn(line, " \t\"");
    const size_t length = strspn(line, "#ABCDEFGHIJKLMNOPQRSTUVWXYZ0/!?");
    return line[0] == '#' && !(length > 3 && line[length] && strchr(",;|\t\"", line[length]));
}

static bool is_row_of_units(const row *fields)
{
    bool all_metres = true;
    for (size_t f = 0; f < fields->count; f++)
        all_metres &= names_column(fields->fields[f], "") || names_column(fields->fields[f], "m");
    return all_metres;
}

// Sets the delimiter if this line is the header or the first row of numbers.
static wj_status find_start(parser *self, const char *line)
{
    for (const char *delimiter = "\t;|, "; *delimiter; delimiter++) {
        split(line + strspn(line, "# "), *delimiter, &self->fields); // NumPy writes its header as a comment
        self->has_header = match_header(self);
        if (!self->has_header &&
            (is_comment(line) || !starts_with_numbers(&self->fields, self->layout.required))) {
            if (self->fields.count >= self->layout.required && (!is_comment(line) || *delimiter != ' '))
                self->odd_header_line = self->line;
            continue;
        }
        self->delimiter = *delimiter;
        self->width = self->fields.count;
        if (self->has_header)
            return check_header(self);
        if (self->odd_header_line)
            return wj_fail(self->error, WJ_BAD_INPUT,
                           "%s:%zu: this is neither numbers nor a header that names the columns %s, %s and "
                           "so on, in metres",
                           self->path, self->odd_header_line, self->layout.names[0], self->layout.names[1]);
        for (size_t c = 0; c < self->layout.count; c++)
            self->columns[c] = c < self->width ? (int)c : ABSENT;
        return self->width > self->layout.count
                   ? refuse(self, "so many columns need a header that names", self->layout.names[0])
                   : WJ_OK;
    }
    // A title is words. Two numbers are a first row with a fault in it.
    double number = 0;
    const char *rest = wj_parse_number_prefix(line + (*line == '"'), &number);
    if (rest && wj_parse_number_prefix(rest + strspn(rest, "\",;|"), &number) && *rest != '-' && *rest != '.')
        return refuse(self, "too few numbers in", line);
    return WJ_OK;
}

static wj_status read_cell(parser *self, const char *field, double *cell)
{
    char text[64];
    snprintf(text, sizeof text, "%s", field);
    char *comma = strchr(text, ',');
    if (comma) {
        const size_t whole_digits = (size_t)(comma - text) - strspn(text, "+-");
        self->comma_is_decimal |=
            strlen(comma + 1) != 3 || whole_digits > 3 || text[strspn(text, "+-")] == '0';
        self->comma_line = self->comma_line ? self->comma_line : self->line;
        *comma = '.';
    } else if (!self->point_line && strchr(text, '.')) {
        self->point_line = self->line;
    }
    if (strlen(field) >= sizeof text || !wj_parse_number(text, cell))
        return refuse(self, "expected a plain number, with no unit or thousands marks, but found", field);
    if (self->point_line && self->comma_line)
        return refuse(self, "the table has both decimal points and commas, as in", field);
    return WJ_OK;
}

static wj_status read_row(parser *self, const char *line, wj_table *table)
{
    split(line, self->delimiter, &self->fields);
    if (self->fields.count == 0 || is_comment(line) || (table->rows == 0 && is_row_of_units(&self->fields)))
        return WJ_OK;
    if (self->fields.count > self->width)
        return refuse(self, "this row has more fields than the first:", line);
    double *cells = table->cells + table->rows++ * self->layout.count;
    for (size_t c = 0; c < self->layout.count; c++) {
        if (self->columns[c] == ABSENT)
            continue;
        if ((size_t)self->columns[c] >= self->fields.count || !*self->fields.fields[self->columns[c]])
            return refuse(self, "this row has no value for", self->layout.names[c]);
        WJ_TRY(read_cell(self, self->fields.fields[self->columns[c]], &cells[c]));
    }
    return WJ_OK;
}

static wj_status parse(parser *self, char *text, wj_table *table)
{
    for (const char *line = NULL; (line = strsep(&text, "\n"));) {
        self->line++;
        if (strlen(line) >= MAX_LINE_BYTES)
            return refuse(self, "this line is longer than the limit of 16 kB:", line);
        const bool had_begun = self->delimiter;
        if (!had_begun)
            WJ_TRY(find_start(self, line));
        if (had_begun || (self->delimiter && !self->has_header))
            WJ_TRY(read_row(self, line, table));
    }
    if (table->rows == 0)
        return wj_fail(self->error, WJ_BAD_INPUT, "%s has no rows of %zu numbers or more", self->path,
                       self->layout.required);
    if (self->comma_line && !self->comma_is_decimal && self->delimiter != ';')
        return wj_fail(self->error, WJ_BAD_INPUT,
                       "%s:%zu: the commas could mark decimals or thousands; save the "
                       "numbers with points",
                       self->path, self->comma_line);
    return WJ_OK;
}

wj_status wj_table_load(const char *path, wj_table_layout layout, wj_table *table, wj_error *error)
{
    char *text = NULL;
    *table = (wj_table){0};
    WJ_TRY(wj_text_load(path, MAX_TABLE_BYTES, &text, error));
    size_t most_rows = 1;
    for (const char *c = text; *c; c++)
        most_rows += c[0] != '\n' && c[1] == '\n';

    table->cells = calloc(most_rows, layout.count * sizeof *table->cells);
    parser self = {.path = path, .layout = layout, .error = error};
    const wj_status status = table->cells ? parse(&self, text, table) : wj_out_of_memory(error);
    free(text);
    if (status != WJ_OK) {
        free(table->cells);
        *table = (wj_table){0};
    }
    return status;
}
