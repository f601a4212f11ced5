#include "formats/angles.h"

#include "base/message.h"
#include "formats/array.h"
#include "formats/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TEXT_BYTES = 256 * 1000 * 1000, FIELD_BYTES = 64 };

#define WRAPPING " \t\"[]"

typedef struct parser {
    const char *header;     // the last line of words above the numbers, or ""
    const char *delimiters; // NULL until the numbers have begun
    size_t width, column;   // fields in a row, and the angle's; `column` is `width` if they all are angles
    bool is_numbered;       // the first row starts with a number, so a word there marks a total or the like
} parser;

// Copies the next field without its wrapping, and returns false at the end of the line.
static bool next_field(const char **line, const char *delimiters, char *field)
{
    *line += strspn(*line, *delimiters == '\t' ? " \"[]" : WRAPPING);
    if (!(*line)[strspn(*line, WRAPPING)])
        return false;
    const size_t length = strcspn(*line, delimiters);
    size_t kept = length < FIELD_BYTES ? length : FIELD_BYTES - 1;
    while (kept > 0 && strchr(WRAPPING, (*line)[kept - 1]))
        kept--;
    memcpy(field, *line, kept);
    field[kept] = '\0';
    *line += length + ((*line)[length] != '\0');
    return true;
}

static size_t count_fields(const char *line, const char *delimiters)
{
    char field[FIELD_BYTES];
    size_t count = 0;
    while (next_field(&line, delimiters, field))
        count++;
    return count;
}

static bool read_angle(char *field, double *angle)
{
    char *comma = strchr(field, ',');
    if (comma)
        *comma = '.';
    const char *unit = wj_parse_number_prefix(field, angle);
    return unit && (!*unit || !strcmp(unit, "°") || !strcmp(unit, "deg"));
}

static bool starts_with_number(const char *line)
{
    double number = 0;
    line += strspn(line, WRAPPING);
    return wj_parse_number_prefix(line, &number) ||
           !strcasecmp(line, "nan"); // to be refused, not passed over
}

static bool names_radians(const char *name)
{
    return strcasestr(name, "radian") || strcasestr(name, "(rad") || strcasestr(name, "[rad") ||
           strcasestr(name, "_rad");
}

// Finds the one column that the header gives to the angle. `name` stays empty if there is none.
static wj_status find_column(parser *self, char *name, wj_error *error)
{
    static const char *const clues[] = {"angle", "theta", "deg"}; // the surest first
    char field[FIELD_BYTES];
    for (size_t clue = 0; clue < sizeof clues / sizeof *clues && !*name; clue++) {
        const char *names = self->header;
        for (size_t column = 0; next_field(&names, self->delimiters, field); column++) {
            if (!strcasestr(field, clues[clue]))
                continue;
            if (*name && self->width > 1)
                return wj_fail(error, WJ_BAD_INPUT, "both '%s' and '%s' may be the angle; rename one", name,
                               field);
            self->column = column;
            memcpy(name, field, FIELD_BYTES);
        }
    }
    return WJ_OK;
}

// The first row of numbers sets the layout.
static wj_status begin(parser *self, const char *line, bool is_only_row, wj_error *error)
{
    const bool has_one_column = *self->header && !strchr(self->header, ',') && !is_only_row;
    self->delimiters = strchr(line, ';')                      ? ";"
                       : strchr(line, '\t')                   ? "\t"
                       : strchr(line, ',') && !has_one_column ? ","
                                                              : " ";
    self->width = count_fields(line, self->delimiters);
    char name[FIELD_BYTES] = "";
    WJ_TRY(find_column(self, name, error));
    self->is_numbered = starts_with_number(line);
    if (names_radians(self->width > 1 ? name : self->header))
        return wj_fail(error, WJ_BAD_INPUT, "the angles must be in degrees, not radians");
    const bool is_named =
        *name && self->column < self->width && count_fields(self->header, self->delimiters) >= self->width;
    if (!is_named && self->width > 1 && !is_only_row)
        return wj_fail(error, WJ_BAD_INPUT, "several columns need a header that names one 'angle'");
    self->column = is_named ? self->column : self->width;
    return WJ_OK;
}

static wj_status read_row(const parser *self, const char *line, wj_angles *angles, wj_error *error)
{
    char field[FIELD_BYTES];
    const size_t before = angles->count;
    const bool is_numbered = starts_with_number(line);
    size_t count = 0;
    for (; next_field(&line, self->delimiters, field); count++)
        if ((count == self->column || self->column == self->width) &&
            !read_angle(field, &angles->degrees[angles->count++]))
            return wj_fail(error, WJ_BAD_INPUT, "expected an angle in degrees, but found '%s'", field);
    if (self->is_numbered && !is_numbered)
        return wj_fail(error, WJ_BAD_INPUT,
                       "this row starts with no number, unlike the first; is it a total?");
    if (angles->count == before || (count > self->width && self->column == self->width))
        return wj_fail(error, WJ_BAD_INPUT, "this row has %zu fields, but the first has %zu", count,
                       self->width);
    return WJ_OK;
}

static wj_status parse(const char *path, char *text, wj_angles *angles, wj_error *error)
{
    size_t most = 1;
    for (const char *c = text; *c; c++)
        most += strchr("\n\t ,;", *c) != NULL;
    angles->degrees = calloc(most, sizeof(double));
    if (!angles->degrees)
        return wj_out_of_memory(error);

    parser self = {.header = ""};
    size_t number = 1;
    for (const char *line = NULL; (line = strsep(&text, "\n")); number++) {
        if (!line[strspn(line, WRAPPING ",;")] || (self.delimiters && line[strspn(line, " \t")] == '#'))
            continue;
        const char *second = strpbrk(line, ",;\t"); // the first column may hold file names
        if (!self.delimiters && !starts_with_number(line) &&
            !(*self.header && *line != '#' && second && starts_with_number(second + 1))) {
            self.header = line + strspn(line, "# "); // NumPy writes its header as a comment
            continue;
        }
        const bool is_last = !text || !text[strspn(text, WRAPPING "\n")];
        if ((!self.delimiters && begin(&self, line, is_last, error) != WJ_OK) ||
            read_row(&self, line, angles, error) != WJ_OK)
            return wj_within(error, "%s:%zu", path, number);
    }
    return WJ_OK;
}

static wj_status load_text(const char *path, wj_angles *angles, wj_error *error)
{
    char *text = NULL;
    WJ_TRY(wj_text_load(path, MAX_TEXT_BYTES, &text, error));
    const wj_status status = parse(path, text, angles, error);
    free(text);
    return status;
}

static wj_status read_array(const wj_array *array, size_t max_count, wj_angles *angles, wj_error *error)
{
    bool is_vector = array->count == 1;
    for (size_t i = 0; i < array->rank; i++)
        is_vector |= array->dims[i] == array->count;
    if (!is_vector || array->is_complex || array->count > max_count)
        return wj_fail(error, WJ_BAD_INPUT, "%s must be a vector of up to %zu real numbers", array->path,
                       max_count);
    *angles = (wj_angles){calloc(array->count, sizeof(double)), array->count};
    return angles->degrees ? wj_array_read_doubles(array, 0, array->count, angles->degrees, error)
                           : wj_out_of_memory(error);
}

static wj_status load_array(const char *path, size_t max_count, wj_angles *angles, wj_error *error)
{
    wj_array array = {0};
    wj_status status = wj_array_open(&array, path, error);
    if (status == WJ_OK)
        status = read_array(&array, max_count, angles, error);
    wj_array_close(&array);
    return status;
}

wj_status wj_angles_load(const char *path, size_t max_count, wj_angles *angles, wj_error *error)
{
    *angles = (wj_angles){0};
    WJ_TRY(wj_names_array(path) ? load_array(path, max_count, angles, error)
                                : load_text(path, angles, error));
    if (angles->count == 0 || angles->count > max_count)
        return wj_fail(error, WJ_BAD_INPUT, "%s has %zu angles, where 1 to %zu are needed", path,
                       angles->count, max_count);
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < angles->count; i++) {
        if (!(fabs(angles->degrees[i]) <= 1e9))
            return wj_fail(error, WJ_BAD_INPUT, "%s: angle %zu is %g", path, i + 1, angles->degrees[i]);
        low = fmin(low, angles->degrees[i]);
        high = fmax(high, angles->degrees[i]);
    }
    if (angles->count > 1 && high - low < 6.3)
        wj_log("warning: the angles in %s span only %.3g degrees; are they in radians?", path, high - low);
    return WJ_OK;
}
