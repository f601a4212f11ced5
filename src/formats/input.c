#include "formats/file.h"

#include "base/message.h"
#include "base/pool.h"
#include "formats/spelling.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE_BYTES = 1 << 19 }; // that one of several threads reads at a time

bool wj_has_extension(const char *path, const char *extension)
{
    const size_t length = strlen(path), wanted = strlen(extension);
    return length >= wanted && strcasecmp(path + length - wanted, extension) == 0;
}

bool wj_is_folder(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

wj_status wj_input_open(const char *path, int *fd, uint64_t *bytes, wj_error *error)
{
    // Without O_NONBLOCK, a named pipe would hang us before we could refuse it.
    *fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat info = {0};
    const char *fault = NULL;
    if (*fd < 0 || fstat(*fd, &info) != 0)
        fault = strerror(errno);
    else if (S_ISDIR(info.st_mode))
        fault = "it is a folder";
    else if (!S_ISREG(info.st_mode))
        fault = "it is not a regular file";
    else if (info.st_size == 0)
        fault = "the file is empty";

    *bytes = (uint64_t)info.st_size;
    if (!fault)
        return WJ_OK;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    return wj_fail(error, WJ_BAD_INPUT, "cannot read %s: %s", path, fault);
}

wj_status wj_input_read(int fd, const char *path, void *data, size_t bytes, uint64_t offset, wj_error *error)
{
    for (size_t done = 0; done < bytes;) {
        const ssize_t got = pread(fd, (char *)data + done, bytes - done, (off_t)(offset + done));
        if (got == 0)
            return wj_fail(error, WJ_BAD_INPUT, "%s is cut short", path);
        if (got < 0 && errno != EINTR)
            return wj_fail(error, WJ_FAILED, "cannot read %s: %s", path, strerror(errno));
        done += got > 0 ? (size_t)got : 0;
    }
    return WJ_OK;
}

typedef struct shared_read {
    int fd;
    const char *path;
    char *data;
    size_t bytes;
    uint64_t offset;
    atomic_bool *has_failed;
    wj_error *error; // of the first piece that fails
} shared_read;

static void read_piece(const void *context, size_t piece, uint32_t thread)
{
    (void)thread;
    const shared_read *job = context;
    const size_t at = piece * PIECE_BYTES,
                 bytes = job->bytes - at < PIECE_BYTES ? job->bytes - at : PIECE_BYTES;
    wj_error error;
    if (wj_input_read(job->fd, job->path, job->data + at, bytes, job->offset + at, &error) != WJ_OK &&
        !atomic_exchange(job->has_failed, true))
        *job->error = error;
}

wj_status wj_input_read_shared(int fd, const char *path, void *data, size_t bytes, uint64_t offset,
                               uint32_t threads, wj_error *error)
{
    atomic_bool has_failed = false;
    wj_share_out(WJ_QUEUE_FRAMES, threads, (bytes + PIECE_BYTES - 1) / PIECE_BYTES, read_piece,
                 &(shared_read){fd, path, data, bytes, offset, &has_failed, error});
    return has_failed ? error->status : WJ_OK;
}

bool wj_has_dataset_extension(const char *path)
{
    static const char *const extensions[] = {".h5", ".hdf5", ".hdf", ".he5", ".nx", ".nxs", ".mat"};
    bool found = false;
    for (size_t i = 0; i < sizeof extensions / sizeof *extensions; i++)
        found |= wj_has_extension(path, extensions[i]);
    return found;
}

// A colon may also be a part of a file's name. No dataset has ".." in its path, so that is left to realpath.
const char *wj_path_split_dataset(const char *path, char file[PATH_MAX])
{
    for (const char *colon = strchr(path, ':'); colon; colon = strchr(colon + 1, ':')) {
        struct stat info;
        snprintf(file, PATH_MAX, "%.*s", (int)(colon - path), path);
        const bool is_known = wj_has_dataset_extension(file);
        if (!strstr(colon, "/..") &&
            (stat(file, &info) == 0 ? S_ISREG(info.st_mode) && (is_known || colon[1] == '/')
                                    : is_known && access(path, F_OK) != 0))
            return colon + 1;
    }
    snprintf(file, PATH_MAX, "%s", path);
    return NULL;
}

bool wj_real_path(const char *path, char real[PATH_MAX])
{
    char file[PATH_MAX];
    const char *dataset = wj_path_split_dataset(path, file);
    if (strlen(path) >= PATH_MAX || !realpath(file, real))
        return false;
    // The file that a link leads to may have any name, so the slash is needed.
    const size_t used = strlen(real);
    return !dataset || (size_t)snprintf(real + used, PATH_MAX - used, ":/%s", dataset + (*dataset == '/')) <
                           PATH_MAX - used;
}

uint64_t wj_file_stamp(const char *path)
{
    char file[PATH_MAX];
    struct stat info;
    wj_path_split_dataset(path, file);
    if (stat(file, &info) != 0)
        return 0;
    const uint64_t parts[] = {info.st_dev, info.st_ino, info.st_size, info.st_ctim.tv_sec,
                              info.st_ctim.tv_nsec};
    uint64_t stamp = 0;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        stamp = (stamp ^ parts[i]) * 0x9e3779b97f4a7c15U + 1;
    return stamp;
}

const char *wj_path_split(const char *path, char folder[PATH_MAX])
{
    const char *slash = strrchr(path, '/');
    snprintf(folder, PATH_MAX, "%.*s", slash ? (int)(slash - path) + 1 : 1, slash ? path : ".");
    return slash ? slash + 1 : path;
}

wj_status wj_file_find_within(const char *root, const char *folder, const char *name, char found[PATH_MAX],
                              wj_error *error)
{
    char path[PATH_MAX], file[PATH_MAX] = "";
    const bool fits = snprintf(path, sizeof path, "%s/%s", name[0] == '/' ? "" : folder, name) < PATH_MAX;
    const size_t length = root[1] ? strlen(root) : 0;
    struct stat info;
    if (fits && wj_path_respell(path, false, &(wj_error){0}) == WJ_OK && wj_real_path(path, found))
        wj_path_split_dataset(found, file);
    // One message for all, so that it tells nothing of what lies outside.
    if (strncmp(file, root, length) != 0 || file[length] != '/' || stat(file, &info) != 0 ||
        !S_ISREG(info.st_mode))
        return wj_fail(error, WJ_BAD_INPUT, "there is no file '%s' inside the preset's folder", name);
    return WJ_OK;
}

bool wj_find_own_file(const char *name, char path[PATH_MAX])
{
    char program[PATH_MAX] = "", folder[PATH_MAX];
    if (readlink("/proc/self/exe", program, sizeof program - 1) <= 0)
        return false;
    wj_path_split(program, folder);
    return snprintf(path, PATH_MAX, "%s%s", folder, name) < PATH_MAX && access(path, F_OK) == 0;
}

bool wj_find_module(const char *build_folder, const char *name, char path[PATH_MAX])
{
    wj_phrase built, installed;
    snprintf(built.text, sizeof built.text, "%s/%s", build_folder, name);
    snprintf(installed.text, sizeof installed.text, "../lib/warpjack/%s", name);
    return wj_find_own_file(built.text, path) || wj_find_own_file(installed.text, path);
}
