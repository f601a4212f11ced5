// The presets that come with the program.
#include "cli/commands.h"
#include "formats/file.h"
#include "formats/text.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_PRESET_BYTES = 1 << 20 };
static const char extension[] = ".yaml";

// They lie elsewhere in an installation than in a checkout or a bundle.
static bool find_folder(char folder[PATH_MAX])
{
    char path[PATH_MAX];
    return (wj_find_own_file("../share/warpjack/presets", path) || wj_find_own_file("../presets", path)) &&
           realpath(path, folder);
}

static bool find_file(const char *folder, const char *name, char path[PATH_MAX])
{
    return snprintf(path, PATH_MAX, "%s/%s%s", folder, name, extension) < PATH_MAX && access(path, F_OK) == 0;
}

bool wj_find_named_preset(const char *name, char path[PATH_MAX])
{
    char folder[PATH_MAX];
    return !strpbrk(name, "./") &&
           (find_file(".", name, path) || (find_folder(folder) && find_file(folder, name, path)));
}

static int is_preset(const struct dirent *entry)
{
    return wj_has_extension(entry->d_name, extension);
}

wj_phrase wj_say_near_preset(const char *name)
{
    char shipped[PATH_MAX], pattern[PATH_MAX + 8];
    glob_t found = {0};
    glob("*.yaml", 0, NULL, &found);
    if (find_folder(shipped)) {
        snprintf(pattern, sizeof pattern, "%s/*.yaml", shipped);
        glob(pattern, GLOB_APPEND, NULL, &found);
    }
    wj_guess guess = {.word = name};
    for (size_t i = 0; i < found.gl_pathc; i++) {
        found.gl_pathv[i][strlen(found.gl_pathv[i]) - strlen(extension)] = '\0';
        wj_guess_offer(&guess, basename(found.gl_pathv[i]));
    }
    const wj_phrase phrase = wj_say_guess(&guess);
    globfree(&found);
    return phrase;
}

// A preset opens with a comment, whose first sentence says what it is for.
static wj_status describe(const char *name, const char *path, json_t *list, wj_error *error)
{
    char *text = NULL;
    WJ_TRY(wj_text_load(path, MAX_PRESET_BYTES, &text, error));
    text[text[0] == '#' ? strcspn(text, ".\n") : 0] = '\0';
    const char *summary = wj_trim(text, "# ", " ");
    if (!list)
        printf("%-16s %s\n", name, summary);
    else if (json_object_set_new(list, name, json_pack("{s:s, s:s}", "path", path, "summary", summary)) != 0)
        (void)wj_fail(error, WJ_FAILED, "cannot put %s into JSON", path);
    free(text);
    return error->status;
}

static wj_status list_folder(const char *folder, json_t *list, wj_error *error)
{
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, is_preset, alphasort);
    if (count < 0)
        return wj_fail(error, WJ_FAILED, "cannot read %s: %s", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        char *name = entries[i]->d_name, path[PATH_MAX];
        name[strlen(name) - strlen(extension)] = '\0';
        if (error->status == WJ_OK && find_file(folder, name, path))
            (void)describe(name, path, list, error);
        free(entries[i]);
    }
    free(entries);
    return error->status;
}

wj_status wj_command_presets(const wj_options *options, wj_error *error)
{
    char folder[PATH_MAX];
    if (!find_folder(folder))
        return wj_fail(error, WJ_FAILED, "no presets are installed with this warpjack");
    if (!options->json) {
        WJ_TRY(list_folder(folder, NULL, error));
        wj_log("to change one, copy it and the files that it reads from %s", folder);
        return WJ_OK;
    }
    json_t *list = json_object();
    if (!list || list_folder(folder, list, error) == WJ_OK)
        return wj_print_json(list, error);
    json_decref(list);
    return error->status;
}
