#include "formats/coefficients.h"

#include "base/message.h"
#include "formats/text.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_BYTES = 256 << 20, MAX_RATE_HZ = 10000000 };

static const char digits[] = "0123456789";
static const char rew_data_start[] = "* Data start";

typedef struct parser {
    wj_coefficients *result;
    wj_error *error;
    size_t line;
    bool in_rew_header;
    double stated_count; // by that header, or 0
    // The first line with a decimal point, with a comma that must be decimal, and with one that need not be.
    size_t point_line, comma_line, doubtful_line;
} parser;

// A spreadsheet's #NUM! or #N/A stands where a coefficient should be.
static bool is_comment(const char *line)
{
    if (line[0] == '#')
        return line[1] < 'A' || line[1] > 'Z' || strchr(line, ' ') || !strpbrk(line, "!?/");
    return line[0] == '*' || line[0] == '%' || line[0] == ';' || strncmp(line, "//", 2) == 0;
}

// It takes a word, so that a mistyped first coefficient is not passed over.
static bool is_title(const char *line)
{
    static const char *const numbers[] = {"nan", "inf", "infinity", "na", "null"};
    size_t length = 0;
    while (((line[length] | 0x20) >= 'a' && (line[length] | 0x20) <= 'z') || line[length] & 0x80)
        length++;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (length == strlen(numbers[i]) && strncasecmp(line, numbers[i], length) == 0)
            return false;
    // Dashes and the minus sign begin with the first of these, and full-width digits with the second.
    return length >= 2 && strncmp(line, "\xe2", 1) != 0 && strncmp(line, "\xef\xbc", 2) != 0;
}

// As in 1,234
static bool may_mark_thousands(const char *text, const char *comma)
{
    text += strspn(text, "+-");
    return text[0] != '0' && comma > text && comma - text <= 3 && strspn(comma + 1, digits) == 3 && !comma[4];
}

static bool parse_decimal(char *text, double *number)
{
    char *comma = strchr(text, ',');
    if (comma)
        *comma = '.';
    const bool is_number = wj_parse_number(text, number);
    if (comma)
        *comma = ',';
    return is_number;
}

static wj_status take_header_value(parser *self, const char *label, double number)
{
    if (strstr(label, "Response length"))
        self->stated_count = number;
    if (!strstr(label, "Sample interval"))
        return WJ_OK;
    if (number > 1 || number < 1.0 / MAX_RATE_HZ)
        return wj_fail(self->error, WJ_BAD_INPUT, "%g s cannot be the sample interval", number);
    self->result->rate_hz = round(1 / number);
    return WJ_OK;
}

static wj_status take_coefficient(parser *self, const char *text, double number)
{
    if (fabs(number) > FLT_MAX)
        return wj_fail(self->error, WJ_BAD_INPUT, "%g is too large for a coefficient", number);
    const char *comma = strchr(text, ',');
    size_t *first = !comma                            ? &self->point_line
                    : may_mark_thousands(text, comma) ? &self->doubtful_line
                                                      : &self->comma_line;
    if (!*first && strpbrk(text, ".,"))
        *first = self->line;
    if (self->point_line && (self->comma_line || self->doubtful_line))
        return wj_fail(
            self->error, WJ_BAD_INPUT,
            "'%.40s' has a %s, but an earlier number has a %s; use one decimal mark and one column", text,
            comma ? "comma" : "point", comma ? "point" : "comma");
    self->result->taps[self->result->count++] = (float)number;
    return WJ_OK;
}

static wj_status parse_line(parser *self, char *line)
{
    // Spreadsheets add quotes and empty cells, and an array copied from a program has commas.
    static const char before[] = " \t\"", after[] = " \t\",;";
    line = wj_trim(line, before, after);
    if (strncmp(line, rew_data_start, strlen(rew_data_start)) == 0)
        self->in_rew_header = false;
    const bool has_cells = line[0] == ';' && parse_decimal(line + strspn(line, ";"), &(double){0});
    if (!*line || (is_comment(line) && !has_cells) || (self->result->count == 0 && is_title(line)))
        return WJ_OK;

    char *remark = line + 1 + strcspn(line + 1, "#/");
    const bool has_remark = (remark[0] == '#' && strchr(after, remark[-1])) || strncmp(remark, "//", 2) == 0;
    if (has_remark)
        *remark++ = '\0';
    line = wj_trim(line, before, after);
    double number = 0;
    if (!parse_decimal(line, &number))
        return wj_fail(self->error, WJ_BAD_INPUT, "expected one number, but found '%.40s'", line);
    if (self->in_rew_header && !has_remark)
        return wj_fail(self->error, WJ_BAD_INPUT, "a coefficient comes before '%s'", rew_data_start);
    return self->in_rew_header ? take_header_value(self, remark, number)
                               : take_coefficient(self, line, number);
}

static wj_status parse(const char *path, char *text, wj_coefficients *result, wj_error *error)
{
    parser self = {result, error, .in_rew_header = strstr(text, rew_data_start) != NULL};
    for (char *line = NULL; (line = strsep(&text, "\n"));) {
        self.line++;
        if (parse_line(&self, line) != WJ_OK)
            return wj_within(error, "%s:%zu", path, self.line);
    }
    if (self.doubtful_line && !self.comma_line)
        return wj_fail(error, WJ_BAD_INPUT,
                       "%s:%zu: the comma could mark decimals or thousands; write decimals with a point",
                       path, self.doubtful_line);
    if (result->count == 0)
        return wj_fail(error, WJ_BAD_INPUT, "%s holds no coefficients; it needs one number a line", path);
    if (self.stated_count != 0 && self.stated_count != (double)result->count)
        return wj_fail(error, WJ_BAD_INPUT, "%s has %s, but its header says %.12g", path,
                       wj_say_count(result->count, "coefficient").text, self.stated_count);
    return WJ_OK;
}

wj_status wj_coefficients_load(const char *path, wj_coefficients *result, wj_error *error)
{
    char *text = NULL;
    *result = (wj_coefficients){0};
    WJ_TRY(wj_text_load(path, MAX_BYTES, &text, error));
    size_t lines = 1;
    for (const char *at = text; *at; at++)
        lines += *at == '\n';
    result->taps = malloc(lines * sizeof *result->taps);
    const wj_status status = result->taps ? parse(path, text, result, error) : wj_out_of_memory(error);
    free(text);
    if (status != WJ_OK) {
        free(result->taps);
        *result = (wj_coefficients){0};
    }
    return status;
}
