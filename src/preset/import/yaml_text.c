#include "preset/import/yaml_text.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <utf8proc.h>

// A byte that is no UTF-8 gives -1.
static int32_t next_character(const char **text)
{
    int32_t character = -1;
    const ssize_t length = utf8proc_iterate((const uint8_t *)*text, (ssize_t)strnlen(*text, 4), &character);
    *text += length > 0 ? length : 1;
    return length > 0 ? character : -1;
}

// Whether YAML takes it as it is, and not as the end of a line.
static bool is_printable(int32_t character)
{
    return character >= ' ' && (character < 0x7f || character > 0x9f) && character != 0x2028 &&
           character != 0x2029 && character != 0xfeff && character != 0xfffe && character != 0xffff;
}

void wj_write_quoted(FILE *to, const char *text)
{
    fputc('"', to);
    while (*text) {
        const char *start = text;
        const int32_t character = next_character(&text);
        if (character == '"' || character == '\\')
            fputc('\\', to);
        if (is_printable(character))
            fwrite(start, 1, (size_t)(text - start), to);
        else
            fprintf(to, "\\u%04x", character < 0 ? 0xfffdU : (unsigned)character);
    }
    fputc('"', to);
}

void wj_write_comment(FILE *to, const char *text)
{
    while (*text) {
        const char *start = text;
        if (is_printable(next_character(&text)))
            fwrite(start, 1, (size_t)(text - start), to);
        else
            fputc(' ', to);
    }
}

// The letter without its accent, or 0 if it is none that a name can have.
static char plain_letter(int32_t character)
{
    int32_t parts[4] = {0};
    if (character < 0 || utf8proc_decompose_char(character, parts, 4, UTF8PROC_DECOMPOSE, &(int){0}) < 1)
        return 0;
    return (char)(parts[0] < 0x7f && (isalnum(parts[0]) || parts[0] == '_' || parts[0] == '-') ? parts[0]
                                                                                               : 0);
}

void wj_make_node_name(const char *text, char name[WJ_NODE_NAME_ROOM + 1])
{
    size_t length = 0;
    for (bool has_gap = false; *text && length + 2 <= WJ_NODE_NAME_ROOM;) {
        const char letter = plain_letter(next_character(&text));
        if (letter && (length > 0 ? has_gap : isdigit((unsigned char)letter) || letter == '-'))
            name[length++] = '_';
        if (letter)
            name[length++] = letter;
        has_gap = !letter;
    }
    name[length] = '\0';
}
