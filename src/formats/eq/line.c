#include "formats/eq/line.h"

#include "formats/text.h"

#include <ctype.h>
#include <string.h>

enum { MAX_NUMBER_BYTES = 48 };

static const char digits[] = "0123456789";

static const char *past_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

static unsigned mark_of(char character)
{
    return character == '.' ? WJ_DECIMAL_POINT : character == ',' ? WJ_DECIMAL_COMMA : 0;
}

bool wj_eq_take(wj_eq_line *line, const char *words)
{
    const char *at = line->at;
    for (; *words; words++) {
        if (*words == ' ')
            at = past_spaces(at);
        else if (tolower((unsigned char)*at++) != tolower((unsigned char)*words))
            return false;
    }
    if (isalpha((unsigned char)words[-1]) && isalpha((unsigned char)*at))
        return false;
    line->at = past_spaces(at);
    return true;
}

bool wj_eq_take_filter_label(wj_eq_line *line)
{
    wj_eq_line ahead = *line;
    if (!wj_eq_take(&ahead, "Filter"))
        return false;
    ahead.at += strspn(ahead.at, "0123456789 \t");
    if (!wj_eq_take(&ahead, ":"))
        return false;
    *line = ahead;
    return true;
}

// Reads a number without the `gap` bytes that stand `lead` bytes into it.
static bool take_joined(wj_eq_line *line, size_t lead, size_t gap, double *number)
{
    char text[MAX_NUMBER_BYTES];
    snprintf(text, sizeof text, "%.*s%s", (int)lead, line->at, line->at + lead + gap);
    char *mark = text + strcspn(text, "., \t");
    const unsigned marks = mark_of(*mark);
    if (marks)
        *mark = '.';
    const char *rest = wj_parse_number_prefix(text, number);
    if (!rest || mark_of(*rest))
        return false;
    line->marks |= mark < rest ? marks : 0;
    line->at = past_spaces(line->at + (rest - text) + gap);
    return true;
}

bool wj_eq_take_number(wj_eq_line *line, double *number)
{
    return take_joined(line, 0, 0, number);
}

// The bytes of the thousands mark after `lead` digits, or 0 if what is there cannot be one.
static size_t thousands_mark(const char *text, size_t lead)
{
    static const char *const marks[] = {
        ",",
        ".",
        " ",
        "'",
        "\xe2\x80\x99", // a curly apostrophe
    };
    for (size_t i = 0; lead >= 1 && lead <= 3 && *text != '0' && i < sizeof marks / sizeof *marks; i++) {
        const size_t bytes = strlen(marks[i]);
        if (strncmp(text + lead, marks[i], bytes) == 0 && strspn(text + lead + bytes, digits) == 3)
            return bytes;
    }
    return 0;
}

bool wj_eq_take_frequency(wj_eq_line *line, wj_eq_frequency *frequency)
{
    const size_t lead = strspn(line->at, digits), gap = thousands_mark(line->at, lead);
    const unsigned first = gap ? mark_of(line->at[lead]) : 0;
    const unsigned second = gap ? mark_of(line->at[lead + gap + 3]) : 0;
    const bool is_doubtful = first && (!second || second == first);

    wj_eq_line ahead = *line;
    if (!take_joined(&ahead, lead, is_doubtful ? 0 : gap, &frequency->hz))
        return false;
    frequency->doubtful_mark = 0;
    if (wj_eq_take(&ahead, "k H z")) {
        frequency->hz *= 1000;
    } else if (!wj_eq_take(&ahead, "H z")) {
        return false;
    } else if (is_doubtful) {
        frequency->doubtful_mark = first;
        ahead.marks = line->marks;
    }
    *line = ahead;
    return true;
}

wj_status wj_eq_expected(const wj_eq_line *line, const char *what)
{
    if (!*line->at)
        return wj_fail(line->error, WJ_BAD_INPUT, "the line ends where %s should follow", what);
    int length = (int)strnlen(line->at, 40);
    while (length > 0 && (line->at[length] & 0xc0) == 0x80) // not in the middle of a character
        length--;
    return wj_fail(line->error, WJ_BAD_INPUT, "expected %s, not '%.*s'", what, length, line->at);
}
