// Opening files: inputs with a clear refusal, and outputs that appear whole or not at all.
#pragma once

#include <warpjack/status.h>

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Whether `path` ends with `extension` (".wav"), in either case.
bool wj_has_extension(const char *path, const char *extension);
bool wj_is_folder(const char *path);
// Whether it is a device or a pipe, which is written to and never replaced.
bool wj_is_stream(const char *path);

// Opens a regular file that is not empty.
wj_status wj_input_open(const char *path, int *fd, uint64_t *bytes, wj_error *error);
wj_status wj_input_read(int fd, const char *path, void *data, size_t bytes, uint64_t offset, wj_error *error);
// The same, shared among up to so many threads of the frames' pool, which must have been prepared. One thread
// cannot copy from the page cache as fast as a GPU's bus.
wj_status wj_input_read_shared(int fd, const char *path, void *data, size_t bytes, uint64_t offset,
                               uint32_t threads, wj_error *error);

// A number that changes when the file is written or replaced; 0 if there is no such file.
uint64_t wj_file_stamp(const char *path);
// Finds the regular file `name`, relative to `folder`, and fails unless it lies under `root` once all links
// are followed. `root` is a real path.
wj_status wj_file_find_within(const char *root, const char *folder, const char *name, char found[PATH_MAX],
                              wj_error *error);
// Copies the folder part of `path`, with its slash or as ".", and returns the name within it.
const char *wj_path_split(const char *path, char folder[PATH_MAX]);

// Whether the name ends as that of an HDF5 or MATLAB file does.
bool wj_has_dataset_extension(const char *path);
// Copies the file of "scan.h5:/exchange/data", and returns what follows the colon. Any other path is copied
// whole, and gives NULL. Stamps, real paths and searches take both kinds.
const char *wj_path_split_dataset(const char *path, char file[PATH_MAX]);
// As realpath, but it keeps the name of a dataset.
bool wj_real_path(const char *path, char real[PATH_MAX]);

// Whether there is a file of this name, relative to the program's folder. An installation can be moved whole.
bool wj_find_own_file(const char *name, char path[PATH_MAX]);
// The same for one of our modules, which lies elsewhere in a build than in a bundle or an installation.
bool wj_find_module(const char *build_folder, const char *name, char path[PATH_MAX]);

// The absolute path that writing to `path` would replace, with links followed. It fails if the file could
// not be written, and creates nothing.
wj_status wj_output_resolve(const char *path, char resolved[PATH_MAX], wj_error *error);

// A file being written. Until it is finished, an existing file of its name is untouched.
typedef struct wj_output {
    bool open;
    bool direct; // a device or a pipe, which cannot be replaced
    bool revealed;
    int fd;
    uint64_t bytes; // up to the end of the writes that succeeded
    char path[PATH_MAX];
    char temporary[PATH_MAX + 32]; // empty while the file has no name
} wj_output;

wj_status wj_output_open(wj_output *output, const char *path, wj_error *error);
wj_status wj_output_append(wj_output *output, const void *data, size_t bytes, wj_error *error);
wj_status wj_output_write_at(wj_output *output, const void *data, size_t bytes, uint64_t offset,
                             wj_error *error);
// The same for many megabytes, which the frames' pool helps with where it can.
wj_status wj_output_write_large(wj_output *output, const void *data, size_t bytes, uint64_t offset,
                                wj_error *error);
// Whether an open file that had its name has lost it since, so that what is written to it reaches nobody.
bool wj_output_is_deleted(const wj_output *output);
// Takes the file back to an earlier length, after a failed write.
wj_status wj_output_cut(wj_output *output, uint64_t bytes, wj_error *error);
// As wj_output_reveal, but under another name in the same folder, and only if no file has that name.
wj_status wj_output_reveal_as_new(wj_output *output, const char *path, wj_error *error);
// Gives the file its name now, and keeps it open for more.
wj_status wj_output_reveal(wj_output *output, wj_error *error);
// Gives the file its name if `status`, the result of writing it, is WJ_OK. It is closed in any case.
wj_status wj_output_finish(wj_output *output, wj_status status, wj_error *error);
// Throws the file away. Harmless on an output that is zeroed or closed.
void wj_output_discard(wj_output *output);

// Replaces a file with one line or more of text.
wj_status wj_output_save_text(const char *path, const char *text, wj_error *error);
