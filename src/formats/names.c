#include "formats/names.h"

#include "base/message.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct known_name {
    const char *path;
    int reservations, recordings;
} known_name;

// A search tree. It belongs to the process, because a recorder outlives the preset that made it.
static void *names;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const known_name *)a)->path, ((const known_name *)b)->path);
}

// NULL without memory.
static known_name *find_or_add(const char *path)
{
    known_name **found = tfind(&(known_name){path}, &names, compare_names);
    if (found)
        return *found;
    const size_t bytes = strlen(path) + 1;
    known_name *added = malloc(sizeof *added + bytes);
    if (!added)
        return NULL;
    *added = (known_name){memcpy(added + 1, path, bytes)};
    if (tsearch(added, &names, compare_names))
        return added;
    free(added);
    return NULL;
}

// Returns false without memory.
static bool count_uses(const char *path, int reservations, int recordings)
{
    pthread_mutex_lock(&lock);
    known_name *name = find_or_add(path);
    const bool is_counted = name;
    if (name) {
        name->reservations += reservations;
        name->recordings += recordings;
    }
    if (name && name->reservations == 0 && name->recordings == 0) {
        tdelete(name, &names, compare_names);
        free(name);
    }
    pthread_mutex_unlock(&lock);
    return is_counted;
}

wj_status wj_name_reserve(const char *resolved, wj_error *error)
{
    return count_uses(resolved, 1, 0) ? WJ_OK : wj_out_of_memory(error);
}

void wj_name_release(const char *resolved)
{
    count_uses(resolved, -1, 0);
}

wj_status wj_name_note_recording(const char *resolved, wj_error *error)
{
    return count_uses(resolved, 0, 1) ? WJ_OK : wj_out_of_memory(error);
}

static known_name uses_of(const char *path)
{
    char resolved[PATH_MAX];
    known_name uses = {0};
    if (wj_output_resolve(path, resolved, &(wj_error){0}) != WJ_OK)
        return uses;
    pthread_mutex_lock(&lock);
    known_name **found = tfind(&(known_name){resolved}, &names, compare_names);
    if (found)
        uses = **found;
    pthread_mutex_unlock(&lock);
    return uses;
}

bool wj_name_is_reserved(const char *path)
{
    return uses_of(path).reservations > 0;
}

bool wj_name_is_recorded(const char *path)
{
    return uses_of(path).recordings > 0;
}

wj_status wj_name_find_free(const char *name, unsigned *number, char path[PATH_MAX], wj_error *error)
{
    const char *extension = strrchr(name, '.');
    for (;; ++*number) {
        char suffix[16] = "";
        struct stat info;
        if (*number > 1)
            snprintf(suffix, sizeof suffix, "-%u", *number);
        if (snprintf(path, PATH_MAX, "%.*s%s%s", (int)(extension - name), name, suffix, extension) >=
            PATH_MAX)
            return wj_fail(error, WJ_FAILED, "cannot write %s: the path is too long", name);
        if (lstat(path, &info) != 0 && (*number == 1 || !wj_name_is_reserved(path)))
            return WJ_OK;
    }
}
