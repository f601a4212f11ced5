#include "formats/file.h"

#include "base/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

static wj_status cannot_write(const char *path, wj_status status, wj_error *error)
{
    return wj_fail(error, status, "cannot write %s: %s", path, strerror(errno));
}

// Opening these again would give a second position in the file that they may be redirected to.
static int standard_stream(const char *path)
{
    return strcmp(path, "/dev/stdout") == 0   ? STDOUT_FILENO
           : strcmp(path, "/dev/stderr") == 0 ? STDERR_FILENO
                                              : -1;
}

bool wj_is_stream(const char *path)
{
    struct stat info;
    return standard_stream(path) >= 0 ||
           (stat(path, &info) == 0 && !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode));
}

wj_status wj_output_resolve(const char *path, char resolved[PATH_MAX], wj_error *error)
{
    char folder[PATH_MAX], real_folder[PATH_MAX];
    struct stat info;
    if (wj_is_stream(path)) {
        snprintf(resolved, PATH_MAX, "%s", path);
        return WJ_OK;
    }
    if (realpath(path, resolved)) {
        if (stat(resolved, &info) == 0 && S_ISDIR(info.st_mode))
            return wj_fail(error, WJ_BAD_INPUT, "cannot write %s: it is a folder", path);
        if (access(resolved, W_OK) != 0)
            return cannot_write(path, WJ_BAD_INPUT, error);
    } else {
        const char *name = wj_path_split(path, folder);
        if (errno != ENOENT || !*name || !realpath(folder, real_folder))
            return cannot_write(path, WJ_BAD_INPUT, error);
        if (snprintf(resolved, PATH_MAX, "%s/%s", real_folder[1] ? real_folder : "", name) >= PATH_MAX)
            return wj_fail(error, WJ_BAD_INPUT, "cannot write %s: the path is too long", path);
    }
    wj_path_split(resolved, folder);
    return access(folder, W_OK | X_OK) == 0 ? WJ_OK : cannot_write(path, WJ_BAD_INPUT, error);
}

static void name_temporary(wj_output *output)
{
    static atomic_uint serial;
    char folder[PATH_MAX];
    wj_path_split(output->path, folder);
    snprintf(output->temporary, sizeof output->temporary, "%s.warpjack-%d-%u", folder, (int)getpid(),
             serial++);
}

wj_status wj_output_open(wj_output *output, const char *path, wj_error *error)
{
    *output = (wj_output){.direct = wj_is_stream(path)};
    if (wj_output_resolve(path, output->path, error) != WJ_OK)
        return error->status = WJ_FAILED;

    if (output->direct) {
        output->fd =
            standard_stream(path) >= 0 ? dup(standard_stream(path)) : open(path, O_WRONLY | O_CLOEXEC);
    } else {
        // A file with no name leaves nothing behind, even after kill -9. Not every file system has them.
        char folder[PATH_MAX];
        wj_path_split(output->path, folder);
        output->fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
        if (output->fd < 0) {
            name_temporary(output);
            output->fd = open(output->temporary, O_CREAT | O_TRUNC | O_NOFOLLOW | O_RDWR | O_CLOEXEC, 0666);
        }
    }
    output->open = output->fd >= 0;
    return output->open ? WJ_OK : cannot_write(path, WJ_FAILED, error);
}

// Writes at `offset`, or at the file's own position if that is negative.
static wj_status put(wj_output *output, const char *data, size_t bytes, off_t offset, wj_error *error)
{
    for (size_t done = 0; done < bytes;) {
        const ssize_t wrote = offset < 0
                                  ? write(output->fd, data + done, bytes - done)
                                  : pwrite(output->fd, data + done, bytes - done, offset + (off_t)done);
        if (wrote < 0 && errno != EINTR)
            return cannot_write(output->path, WJ_FAILED, error);
        done += wrote > 0 ? (size_t)wrote : 0;
    }
    const uint64_t end = (offset < 0 ? output->bytes : (uint64_t)offset) + bytes;
    output->bytes = end > output->bytes ? end : output->bytes;
    return WJ_OK;
}

wj_status wj_output_append(wj_output *output, const void *data, size_t bytes, wj_error *error)
{
    return put(output, data, bytes, -1, error);
}

wj_status wj_output_write_at(wj_output *output, const void *data, size_t bytes, uint64_t offset,
                             wj_error *error)
{
    return put(output, data, bytes, (off_t)offset, error);
}

// Linux lets one thread at a time write to a file, at about 2 GB/s, but many can fill a mapping. A failure
// there is a SIGBUS, so this is only for tmpfs, where nothing can fail once the pages are allocated.
wj_status wj_output_write_large(wj_output *output, const void *data, size_t bytes, uint64_t offset,
                                wj_error *error)
{
    struct statfs system;
    if (output->direct || fstatfs(output->fd, &system) != 0 || system.f_type != TMPFS_MAGIC)
        return wj_output_write_at(output, data, bytes, offset, error);
    while (fallocate(output->fd, 0, (off_t)offset, (off_t)bytes) != 0)
        if (errno != EINTR)
            return cannot_write(output->path, WJ_FAILED, error);
    const size_t into_page = offset % (size_t)sysconf(_SC_PAGESIZE);
    char *pages =
        mmap(NULL, into_page + bytes, PROT_WRITE, MAP_SHARED, output->fd, (off_t)(offset - into_page));
    if (pages == MAP_FAILED)
        return cannot_write(output->path, WJ_FAILED, error);
    wj_share_copy(pages + into_page, data, bytes);
    munmap(pages, into_page + bytes);
    output->bytes = offset + bytes > output->bytes ? offset + bytes : output->bytes;
    return WJ_OK;
}

// Some FUSE file systems count no links, so the name is asked too.
bool wj_output_is_deleted(const wj_output *output)
{
    struct stat held, named;
    return fstat(output->fd, &held) == 0 && S_ISREG(held.st_mode) && held.st_nlink == 0 &&
           (stat(output->path, &named) != 0 || named.st_ino != held.st_ino);
}

wj_status wj_output_cut(wj_output *output, uint64_t bytes, wj_error *error)
{
    if (ftruncate(output->fd, (off_t)bytes) != 0 || lseek(output->fd, (off_t)bytes, SEEK_SET) < 0)
        return cannot_write(output->path, WJ_FAILED, error);
    output->bytes = bytes;
    return WJ_OK;
}

// Names a file that has no name. It fails if `path` exists.
static bool link_as(const wj_output *output, const char *path)
{
    char handle[32];
    snprintf(handle, sizeof handle, "/proc/self/fd/%d", output->fd);
    return linkat(AT_FDCWD, handle, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

static bool replace(wj_output *output)
{
    // Best effort: file systems such as FAT have no modes to keep.
    struct stat replaced;
    if (stat(output->path, &replaced) == 0)
        (void)fchmod(output->fd, replaced.st_mode & 0777);
    if (fdatasync(output->fd) != 0)
        return false;
    if (!output->temporary[0]) {
        name_temporary(output);
        unlink(output->temporary); // left by a killed process that had our number
        if (!link_as(output, output->temporary)) {
            output->temporary[0] = '\0';
            return false;
        }
    }
    return rename(output->temporary, output->path) == 0;
}

static bool take_free_name(wj_output *output)
{
    if (!output->temporary[0])
        return fdatasync(output->fd) == 0 && link_as(output, output->path);
    // FAT has no links and NFS no exclusive rename, but an empty file holds the name on both.
    const int holder = open(output->path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    return holder >= 0 && close(holder) == 0 && replace(output);
}

static wj_status reveal(wj_output *output, bool (*take_name)(wj_output *), wj_error *error)
{
    if (!output->direct && !take_name(output))
        return cannot_write(output->path, WJ_FAILED, error);
    output->revealed = true;
    output->temporary[0] = '\0';

    // So that the new name survives a power cut. The file is in place even if this fails.
    char folder[PATH_MAX];
    wj_path_split(output->path, folder);
    const int folder_fd = output->direct ? -1 : open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder_fd >= 0) {
        (void)fsync(folder_fd);
        close(folder_fd);
    }
    return WJ_OK;
}

wj_status wj_output_reveal(wj_output *output, wj_error *error)
{
    if (!output->revealed)
        return reveal(output, replace, error);
    return output->direct || fdatasync(output->fd) == 0 ? WJ_OK
                                                        : cannot_write(output->path, WJ_FAILED, error);
}

wj_status wj_output_reveal_as_new(wj_output *output, const char *path, wj_error *error)
{
    if (wj_output_resolve(path, output->path, error) != WJ_OK)
        return error->status = WJ_FAILED;
    return reveal(output, take_free_name, error);
}

wj_status wj_output_finish(wj_output *output, wj_status status, wj_error *error)
{
    if (status == WJ_OK)
        status = wj_output_reveal(output, error);
    wj_output_discard(output);
    return status;
}

void wj_output_discard(wj_output *output)
{
    if (!output->open)
        return;
    close(output->fd);
    if (output->temporary[0])
        unlink(output->temporary);
    output->open = false;
}

wj_status wj_output_save_text(const char *path, const char *text, wj_error *error)
{
    wj_output output;
    WJ_TRY(wj_output_open(&output, path, error));
    const wj_status status = wj_output_append(&output, text, strlen(text), error);
    return wj_output_finish(&output, status == WJ_OK ? wj_output_append(&output, "\n", 1, error) : status,
                            error);
}
