#include "faust/cache.h"

#include "base/message.h"
#include "formats/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

// The limits are for each kind, so that machine code never pushes out the C that only Faust can make again.
enum { MAX_ENTRIES = 500, MAX_BYTES = 100 * 1000 * 1000, NAME_DIGITS = 32 };

// Ends an entry.
typedef struct trailer {
    uint64_t compiler, checksum;
} trailer;

void wj_cache_hash(uint64_t hash[2], const char *text)
{
    const XXH128_hash_t part = XXH3_128bits(text, strlen(text));
    const uint64_t both[] = {hash[0], hash[1], part.low64, part.high64};
    const XXH128_hash_t whole = XXH3_128bits(both, sizeof both);
    hash[0] = whole.low64;
    hash[1] = whole.high64;
}

const char *wj_cache_folder(char folder[PATH_MAX])
{
    const char *own = getenv("WARPJACK_FAUST_CACHE"), *common = getenv("XDG_CACHE_HOME"),
               *home = getenv("HOME");
    if (own && *own)
        snprintf(folder, PATH_MAX, "%s", own);
    else if (common && *common == '/')
        snprintf(folder, PATH_MAX, "%s/warpjack/faust", common);
    else
        snprintf(folder, PATH_MAX, "%s/.cache/warpjack/faust", home ? home : "/nonexistent");
    return folder;
}

static void name_entry(const wj_cache_key *key, char path[PATH_MAX])
{
    char folder[PATH_MAX];
    snprintf(path, PATH_MAX, "%s/%016" PRIx64 "%016" PRIx64 "%s", wj_cache_folder(folder), key->content[0],
             key->content[1], key->kind);
}

// With the key as its seed, it also fails for an entry under another's name.
static uint64_t checksum(const wj_cache_key *key, wj_blob blob)
{
    return XXH3_64bits_withSeed(blob.data, blob.bytes, key->content[0]);
}

// An entry runs as our code. So it may come only from those who could run code as us anyway.
static bool is_trusted(const char *path, uid_t owner)
{
    struct stat program;
    if (owner == geteuid() || owner == 0 ||
        (stat("/proc/self/exe", &program) == 0 && owner == program.st_uid))
        return true;
    wj_log("warning: %s is not used, since it belongs to another user", path);
    return false;
}

bool wj_cache_load(const wj_cache_key *key, wj_blob *blob)
{
    char path[PATH_MAX];
    trailer end = {0};
    name_entry(key, path);
    if (!wj_blob_load(path, MAX_BYTES, blob))
        return false;
    if (blob->bytes > sizeof end) {
        blob->bytes -= sizeof end;
        memcpy(&end, blob->data + blob->bytes, sizeof end);
        blob->data[blob->bytes] = '\0';
    }
    if (end.checksum == checksum(key, *blob) && (!key->compiler || key->compiler == end.compiler) &&
        is_trusted(path, blob->owner)) {
        (void)utimensat(AT_FDCWD, path, NULL, 0); // it was used last; a read-only cache is never pruned
        return true;
    }
    free(blob->data);
    *blob = (wj_blob){0};
    return false;
}

typedef struct entry {
    char name[NAME_DIGITS + 16];
    struct timespec used;
    off_t bytes;
} entry;

static int newest_first(const void *first, const void *second)
{
    const struct timespec a = ((const entry *)first)->used, b = ((const entry *)second)->used;
    return a.tv_sec != b.tv_sec ? (a.tv_sec < b.tv_sec) - (a.tv_sec > b.tv_sec)
                                : (a.tv_nsec < b.tv_nsec) - (a.tv_nsec > b.tv_nsec);
}

// Other files are left alone, since the user may have named any folder.
static size_t list_entries(DIR *folder, const char *kind, entry **entries)
{
    size_t count = 0;
    struct stat info;
    for (const struct dirent *file = NULL; (file = readdir(folder));) {
        if (strspn(file->d_name, "0123456789abcdef") != NAME_DIGITS ||
            strcmp(file->d_name + NAME_DIGITS, kind) != 0 ||
            fstatat(dirfd(folder), file->d_name, &info, 0) != 0)
            continue;
        entry *longer = reallocarray(*entries, count + 1, sizeof *longer);
        if (!longer)
            break;
        *entries = longer;
        longer[count] = (entry){.used = info.st_mtim, .bytes = info.st_size};
        snprintf(longer[count++].name, sizeof longer->name, "%s", file->d_name);
    }
    return count;
}

static void prune(const char *path, const char *kind)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    entry *entries = NULL;
    const size_t count = list_entries(folder, kind, &entries);
    if (entries)
        qsort(entries, count, sizeof *entries, newest_first);
    off_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        if ((bytes += entries[i].bytes) > MAX_BYTES || i >= MAX_ENTRIES)
            unlinkat(dirfd(folder), entries[i].name, 0);
    free(entries);
    closedir(folder);
}

// Code is loaded from there, so nobody else may write to what we make.
static void make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        (void)mkdir(path, 0700); // a failure shows when the entry is written
        *slash = '/';
    }
}

static wj_status write_entry(wj_output *output, const wj_cache_key *key, wj_blob blob, wj_error *error)
{
    const trailer end = {key->compiler, checksum(key, blob)};
    char path[PATH_MAX];
    name_entry(key, path);
    make_folders(path);
    WJ_TRY(wj_output_open(output, path, error));
    WJ_TRY(wj_output_append(output, blob.data, blob.bytes, error));
    return wj_output_finish(output, wj_output_append(output, &end, sizeof end, error), error);
}

void wj_cache_store(const wj_cache_key *key, wj_blob blob)
{
    static bool has_warned;
    char folder[PATH_MAX];
    wj_output output = {0};
    wj_error error = {0};
    if (write_entry(&output, key, blob, &error) == WJ_OK) {
        prune(wj_cache_folder(folder), key->kind);
    } else if (!has_warned) {
        has_warned = true;
        wj_log("warning: compiled Faust programs are not cached: %s", error.message);
    }
    wj_output_discard(&output);
}
