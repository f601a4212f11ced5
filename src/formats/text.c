#include "formats/text.h"

#include "base/message.h"
#include "formats/file.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utf8proc.h>

enum { MAX_GROWTH = 3 }; // bytes of UTF-8 for one byte of any encoding that we read

// Returns the end of the text, or NULL.
static char *convert(const char *encoding, char *raw, size_t bytes, char *text)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return NULL;
    size_t room = MAX_GROWTH * bytes;
    const bool whole = iconv(converter, &raw, &bytes, &text, &room) != (size_t)-1;
    iconv_close(converter);
    *text = '\0';
    return whole ? text : NULL;
}

// These are the rules of YAML and of Windows. A statistical detector will not do: in a short text with one
// accented letter, uchardet and ICU both take some for other letters, and a file's name is then wrong.
static char *decode(char *raw, size_t bytes, char *text)
{
    if (bytes >= 2 && (memcmp(raw, "\xff\xfe", 2) == 0 || (raw[0] && !raw[1])))
        return convert("UTF-16LE", raw, bytes, text);
    if (bytes >= 2 && (memcmp(raw, "\xfe\xff", 2) == 0 || (!raw[0] && raw[1])))
        return convert("UTF-16BE", raw, bytes, text);
    char *end = convert("UTF-8", raw, bytes, text);
    return end ? end : convert("WINDOWS-1252", raw, bytes, text);
}

// A terminal's code for a colour, such as ESC [32m, or the ESC [K that grep puts after it. 0 for other text.
static size_t colour_code_length(const char *text)
{
    if (text[0] != '\x1b' || text[1] != '[')
        return 0;
    const size_t length = 2 + strspn(text + 2, "0123456789;:");
    return text[length] == 'm' || text[length] == 'K' ? length + 1 : 0;
}

// Drops the byte order mark and colours, and evens out line ends and what word processors make of a space.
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
        if (i < change_count) {
            from += strlen(changes[i].found);
            to = mempcpy(to, changes[i].put, strlen(changes[i].put));
        } else if (colour_code_length(from)) {
            from += colour_code_length(from);
        } else {
            *to++ = *from++;
        }
    }
    *to = '\0';
}

static wj_status make_text(const char *path, char *raw, size_t bytes, char *text, wj_error *error)
{
    errno = 0;
    const char *end = decode(raw, bytes, text);
    if (!end)
        return errno == ENOMEM ? wj_out_of_memory(error)
                               : wj_fail(error, WJ_BAD_INPUT, "%s is not a text file", path);
    const bool has_zero = text + strlen(text) < end;
    tidy(text);
    if (!has_zero)
        return WJ_OK;
    size_t line = 1;
    for (; *text; text++)
        line += *text == '\n';
    return wj_fail(
        error, WJ_BAD_INPUT,
        "%s is not a text file: line %zu has a zero byte, which could be padding, or stand for text "
        "that was lost",
        path, line);
}

static wj_status read_text(int fd, const char *path, size_t bytes, char *text, wj_error *error)
{
    char *raw = malloc(bytes);
    wj_status status = raw ? wj_input_read(fd, path, raw, bytes, 0, error) : wj_out_of_memory(error);
    if (status == WJ_OK)
        status = make_text(path, raw, bytes, text, error);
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
    }
    return status;
}

// The ASCII that a character stands for, or 0. All of Unicode's compatibility forms would be too many: they
// make 102 of a ten squared.
static char plain_form(utf8proc_int32_t character)
{
    if (character == 0x2212)
        return '-';
    const int form = utf8proc_get_property(character)->decomp_type;
    utf8proc_int32_t plain = 0;
    const bool has_twin =
        (form == UTF8PROC_DECOMP_TYPE_WIDE || form == UTF8PROC_DECOMP_TYPE_NOBREAK) &&
        utf8proc_decompose_char(character, &plain, 1, UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT, NULL) == 1;
    return (char)(has_twin && plain < 0x80 ? plain : 0);
}

void wj_fold_to_ascii(char *text)
{
    const utf8proc_uint8_t *at = (const utf8proc_uint8_t *)text, *const end = at + strlen(text);
    for (; at < end; text++) {
        utf8proc_int32_t character = 0;
        const utf8proc_ssize_t bytes = *at < 0x80 ? 0 : utf8proc_iterate(at, end - at, &character);
        const char plain = (char)(bytes > 0 ? plain_form(character) : 0);
        *text = (char)(plain ? plain : (char)*at);
        at += plain ? bytes : 1;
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
    if (*end == '-' && strchr(" \t,;", end[1]) && !negated && isdigit((unsigned char)*text)) { // 0.5- is -0.5
        *number = -*number;
        end++;
    }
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
