#include "formats/text.h"

#include "base/message.h"
#include "formats/file.h"

#include <errno.h>
#include <iconv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_GROWTH = 3 }; // bytes of UTF-8 for one byte of any encoding that we read

static bool convert(const char *encoding, char *raw, size_t bytes, char *text)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return false;
    char *end = text;
    size_t room = MAX_GROWTH * bytes;
    const bool whole = iconv(converter, &raw, &bytes, &end, &room) != (size_t)-1;
    iconv_close(converter);
    *end = '\0';
    return whole && strlen(text) == (size_t)(end - text);
}

// These are the rules of YAML and of Windows. A statistical detector will not do: in a short text with one
// accented letter, uchardet and ICU both take some for other letters, and a file's name is then wrong.
static bool decode(char *raw, size_t bytes, char *text)
{
    if (bytes >= 2 && (memcmp(raw, "\xff\xfe", 2) == 0 || (raw[0] && !raw[1])))
        return convert("UTF-16LE", raw, bytes, text);
    if (bytes >= 2 && (memcmp(raw, "\xfe\xff", 2) == 0 || (!raw[0] && raw[1])))
        return convert("UTF-16BE", raw, bytes, text);
    return convert("UTF-8", raw, bytes, text) || convert("WINDOWS-1252", raw, bytes, text);
}

// Drops the byte order mark, and evens out line ends and what word processors make of a space.
static void tidy(char *text)
{
    static const struct {
        const char *found, *put;
    } changes[] = {{"\r\n", "\n"},       {"\r", "\n"},      {"\x1a", ""},
                   {"\xef\xbb\xbf", ""}, {"\xc2\xa0", " "}, {"\u200b", ""}};
    const size_t change_count = sizeof changes / sizeof *changes;

    char *to = text;
    for (const char *from = text; *from;) {
        size_t i = 0;
        while (i < change_count &&
               (*from != *changes[i].found || strncmp(from, changes[i].found, strlen(changes[i].found)) != 0))
            i++;
        if (i == change_count) {
            *to++ = *from++;
        } else {
            from += strlen(changes[i].found);
            to = mempcpy(to, changes[i].put, strlen(changes[i].put));
        }
    }
    *to = '\0';
}

static wj_status read_text(int fd, const char *path, size_t bytes, char *text, wj_error *error)
{
    char *raw = malloc(bytes);
    wj_status status = raw ? wj_input_read(fd, path, raw, bytes, 0, error) : wj_out_of_memory(error);
    errno = 0;
    if (status == WJ_OK && !decode(raw, bytes, text))
        status = errno == ENOMEM ? wj_out_of_memory(error)
                                 : wj_fail(error, WJ_BAD_INPUT, "%s is not a text file", path);
    free(raw);
    return status;
}

wj_status wj_text_load(const char *path, size_t max_bytes, char **text, wj_error *error)
{
    int fd = -1;
    uint64_t bytes = 0;
    *text = NULL;
    WJ_TRY(wj_input_open(path, &fd, &bytes, error));

    wj_status status = WJ_OK;
    if (bytes > max_bytes) {
        status = wj_fail(error, WJ_BAD_INPUT, "%s has %s, and the limit is %s", path,
                         wj_say_bytes((double)bytes).text, wj_say_bytes((double)max_bytes).text);
    } else {
        *text = calloc(MAX_GROWTH * bytes + 1, 1);
        status = *text ? read_text(fd, path, bytes, *text, error) : wj_out_of_memory(error);
    }
    close(fd);
    if (status != WJ_OK) {
        free(*text);
        *text = NULL;
    } else if (*text) {
        tidy(*text);
    }
    return status;
}

// The ASCII for the three bytes at `text`, or 0.
static int plain_form(const unsigned char *text)
{
    if (strncmp((const char *)text, "\u2212", 3) == 0)
        return '-';
    if (text[0] != 0xef || (text[1] != 0xbc && text[1] != 0xbd))
        return 0;
    const int plain = ' ' + 0x40 * (text[1] - 0xbc) + (text[2] & 0x3f); // U+FF01 to U+FF5E follow ASCII
    return text[2] && plain <= '~' ? plain : 0;
}

void wj_fold_to_ascii(char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; text++) {
        const int plain = plain_form(at);
        *text = (char)(plain ? plain : *at);
        at += plain ? 3 : 1;
    }
    *text = '\0';
}

char *wj_trim(char *text, const char *at_start, const char *at_end)
{
    text += strspn(text, at_start);
    size_t length = strlen(text);
    while (length > 0 && strchr(at_end, text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

const char *wj_parse_number_prefix(const char *text, double *number)
{
    static const char minus_sign[] = "\xe2\x88\x92"; // U+2212, which comes with figures pasted from documents
    text += strspn(text, " \t");
    const bool negated = strncmp(text, minus_sign, strlen(minus_sign)) == 0;
    text += negated ? strlen(minus_sign) : 0;

    // The program never leaves the C locale. The span keeps out strtod's hexadecimal, "inf" and "nan".
    char *end = NULL;
    *number = (negated ? -1 : 1) * strtod(text, &end);
    if (end == text || (size_t)(end - text) > strspn(text, "+-0123456789.eE") || !isfinite(*number))
        return NULL;
    return end + strspn(end, " \t");
}

bool wj_parse_number(const char *text, double *number)
{
    const char *rest = wj_parse_number_prefix(text, number);
    return rest && !*rest;
}

bool wj_parse_count(const char *text, size_t length, size_t max, size_t *count)
{
    *count = 0;
    for (size_t i = 0; i < length; i++)
        if (text[i] < '0' || text[i] > '9' || __builtin_mul_overflow(*count, 10, count) ||
            __builtin_add_overflow(*count, text[i] - '0', count))
            return false;
    return length > 0 && *count <= max;
}
