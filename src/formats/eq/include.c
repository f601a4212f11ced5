// The file that an `Include:` line names. Those lines are written on Windows, with backslashes and in any
// case.
#include "formats/eq/line.h"

#include "formats/file.h"
#include "formats/spelling.h"
#include "formats/text.h"

#include <ctype.h>
#include <glob.h>
#include <string.h>

// Respells the end of `path`, from `name` on, if one file differs from it in case alone.
static void match_case(char *path, const char *name)
{
    char pattern[4 * PATH_MAX], *end = pattern;
    for (const char *at = path; *at; at++) {
        const int letter = (unsigned char)*at;
        if (at >= name && isalpha(letter))
            end += sprintf(end, "[%c%c]", tolower(letter), toupper(letter));
        else
            end += sprintf(end, "%s%c", strchr("*?[\\", letter) ? "\\" : "", letter);
    }
    glob_t found = {0};
    if (glob(pattern, 0, NULL, &found) == 0 && found.gl_pathc == 1)
        snprintf(path, PATH_MAX, "%s", found.gl_pathv[0]);
    globfree(&found);
}

wj_status wj_eq_read_include(const wj_eq_line *line, const char *including, char path[PATH_MAX])
{
    char folder[PATH_MAX], written[PATH_MAX];
    snprintf(written, sizeof written, "%s", line->at);
    for (char *slash = written; (slash = strchr(slash, '\\'));)
        *slash = '/';
    const char *name = wj_trim(written, "\"", " \t\"");
    if (!*name)
        return wj_eq_expected(line, "a file's name");
    if (name[1] == ':' || strstr(name, "://"))
        return wj_fail(line->error, WJ_BAD_INPUT,
                       "cannot follow '%s'; put the file beside this one, and give only its name", line->at);
    wj_path_split(including, folder);
    if (snprintf(path, PATH_MAX, "%s%s", *name == '/' ? "" : folder, name) >= PATH_MAX)
        return wj_fail(line->error, WJ_BAD_INPUT, "the file's name is too long");
    if (!wj_file_stamp(path))
        match_case(path, path + strlen(path) - strlen(name));
    return wj_path_respell(path, false, line->error);
}
