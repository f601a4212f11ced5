#include "formats/spelling.h"

#include "base/message.h"
#include "formats/file.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static bool has_match(const char *path)
{
    char pattern[2 * PATH_MAX], *end = pattern;
    for (const char *at = path; *at; at++) {
        const char *field_end = *at == '{' ? strchr(at, '}') : NULL;
        if (strchr("?[\\", *at))
            *end++ = '\\';
        *end++ = (char)(field_end ? '*' : *at);
        at = field_end ? field_end : at;
    }
    *end = '\0';
    glob_t found = {0};
    const bool has_any = glob(pattern, GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return has_any;
}

static bool is_there(const char *path, bool is_pattern)
{
    return wj_file_stamp(path) || (is_pattern && strpbrk(path, "{*") && has_match(path));
}

// Copies `path` with its end, from `start` on, in this form. False if that is no UTF-8, or too long.
static bool normalise(const char *path, size_t start, utf8proc_option_t form, char result[PATH_MAX])
{
    utf8proc_uint8_t *name = NULL;
    const bool fits = utf8proc_map((const utf8proc_uint8_t *)path + start, 0, &name,
                                   UTF8PROC_NULLTERM | UTF8PROC_STABLE | form) >= 0 &&
                      snprintf(result, PATH_MAX, "%.*s%s", (int)start, path, (const char *)name) < PATH_MAX;
    free(name);
    return fits;
}

static wj_status respell_name(char path[PATH_MAX], size_t start, bool is_pattern, wj_error *error)
{
    char composed[PATH_MAX], decomposed[PATH_MAX];
    const bool has_composed =
        normalise(path, start, UTF8PROC_COMPOSE, composed) && is_there(composed, is_pattern);
    const bool has_decomposed =
        normalise(path, start, UTF8PROC_DECOMPOSE, decomposed) && is_there(decomposed, is_pattern);
    if (has_composed && has_decomposed && strcmp(composed, decomposed) != 0)
        return wj_fail(error, WJ_BAD_INPUT,
                       "'%s' could be either of two files, whose names have their accents composed (NFC) and "
                       "apart (NFD); rename one",
                       path);
    if (has_composed || has_decomposed)
        snprintf(path, PATH_MAX, "%s", has_composed ? composed : decomposed);
    return WJ_OK;
}

static bool is_ascii(const char *text)
{
    while (*text && !(*text & 0x80))
        text++;
    return !*text;
}

wj_status wj_path_respell(char path[PATH_MAX], bool is_pattern, wj_error *error)
{
    char spelt[PATH_MAX] = "";
    for (const char *name = path; *name;) {
        const size_t start = strlen(spelt);
        size_t length = strcspn(name, "/");
        length += name[length] == '/';
        if (start + length >= PATH_MAX)
            return WJ_OK;
        *(char *)mempcpy(spelt + start, name, length) = '\0';
        if (!is_ascii(spelt + start) && !is_there(spelt, is_pattern))
            WJ_TRY(respell_name(spelt, start, is_pattern, error));
        name += length;
    }
    snprintf(path, PATH_MAX, "%s", spelt);
    return WJ_OK;
}
