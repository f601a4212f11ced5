// The files of a run, kept in one list so that no output can replace an input or another output.
#include "preset/preset.h"

#include "base/message.h"
#include "formats/array.h"
#include "formats/names.h"

#include <jansson.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same_file(const char *a, const char *b)
{
    struct stat a_info, b_info;
    if (stat(a, &a_info) != 0 || stat(b, &b_info) != 0)
        return strcmp(a, b) == 0;
    return S_ISREG(a_info.st_mode) && a_info.st_dev == b_info.st_dev && a_info.st_ino == b_info.st_ino;
}

// A folder is left to whatever reads it, which declares the files in it or refuses it.
static wj_status check_readable(const char *path, wj_error *error)
{
    if (wj_is_folder(path))
        return WJ_OK;
    int fd = -1;
    uint64_t bytes = 0;
    WJ_TRY(wj_input_open(path, &fd, &bytes, error));
    close(fd);
    return WJ_OK;
}

// Links give a file several paths, so one that exists is also known by its inode.
typedef struct known_file {
    wj_file_use use;
    dev_t device;
    ino_t inode; // 0 if there is no such file
} known_file;

static known_file entry_of(wj_file_use use)
{
    struct stat info;
    return stat(use.path, &info) == 0 ? (known_file){use, info.st_dev, info.st_ino} : (known_file){use};
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const known_file *)a)->use.path, ((const known_file *)b)->use.path);
}

static int compare_inodes(const void *first, const void *second)
{
    const known_file *a = first, *b = second;
    return a->inode != b->inode ? (a->inode > b->inode) - (a->inode < b->inode)
                                : (a->device > b->device) - (a->device < b->device);
}

static wj_status add(wj_preset *preset, known_file file, wj_error *error)
{
    known_file *added = wj_arena_allocate(&preset->arena, 1, sizeof *added);
    file.use.path = wj_arena_print(&preset->arena, "%s", file.use.path);
    file.use.next = preset->files;
    if (!added || !file.use.path)
        return wj_out_of_memory(error);
    *added = file;
    known_file **by_path = tsearch(added, &preset->file_index.by_path, compare_paths);
    known_file **by_inode =
        file.inode ? tsearch(added, &preset->file_index.by_inode, compare_inodes) : by_path;
    if (!by_path || !by_inode)
        return wj_out_of_memory(error);
    *by_path = *by_inode = added;
    if (file.use.written)
        WJ_TRY(wj_name_reserve(file.use.path, error));
    preset->files = &added->use;
    return WJ_OK;
}

// The trees only suggest: a running graph may have replaced a file since, and its inode gone to another.
static const wj_file_use *find_clash(const wj_preset *preset, const known_file *file)
{
    known_file **found[] = {tfind(file, &preset->file_index.by_path, compare_paths),
                            tfind(file, &preset->file_index.by_inode, compare_inodes)};
    for (size_t i = 0; i < 2; i++) {
        const wj_file_use *other = found[i] ? &(*found[i])->use : NULL;
        if (other && (file->use.written || other->written) && is_same_file(file->use.path, other->path))
            return other;
    }
    return NULL;
}

static wj_status note_attempt(wj_preset *preset, const char *path, wj_error *error)
{
    if (preset->tried &&
        json_object_set_new_nocheck(preset->tried, path, json_integer((json_int_t)wj_file_stamp(path))) != 0)
        return wj_out_of_memory(error);
    return WJ_OK;
}

static bool lies_beside(const char *neighbour, const char *path)
{
    char folder[PATH_MAX], root[PATH_MAX], found[PATH_MAX];
    wj_path_split(neighbour, folder);
    return realpath(folder, root) && wj_file_find_within(root, ".", path, found, &(wj_error){0}) == WJ_OK;
}

wj_status wj_preset_admit_inner_file(wj_preset *preset, const char *outer, const char *path, wj_error *error)
{
    char real_outer[PATH_MAX];
    WJ_TRY(note_attempt(preset, path, error));
    if (lies_beside(preset->first_path, path) ||
        (realpath(outer, real_outer) && lies_beside(real_outer, path)))
        return WJ_OK;
    return wj_fail(error, WJ_BAD_INPUT,
                   "only files inside the preset's folder or that of %s are allowed, and this one is missing "
                   "or lies outside: '%s'",
                   outer, path);
}

wj_status wj_preset_use_file(wj_preset *preset, const char *path, bool written, const char *origin,
                             wj_error *error)
{
    char resolved[PATH_MAX], container[PATH_MAX];
    if (!written && wj_path_split_dataset(path, container))
        path = container;
    if (!written)
        WJ_TRY(note_attempt(preset, path, error));
    if (written && preset->ignores_unwritable && wj_output_resolve(path, resolved, &(wj_error){0}) != WJ_OK)
        return WJ_OK;
    WJ_TRY(written ? wj_output_resolve(path, resolved, error) : check_readable(path, error));
    const known_file file = entry_of((wj_file_use){.path = written ? resolved : path,
                                                   .written = written,
                                                   .stamp = wj_file_stamp(path),
                                                   .origin = origin});

    const wj_file_use *other = find_clash(preset, &file);
    if (other && written && other->written)
        return wj_fail(error, WJ_BAD_INPUT, "%s would be written twice (also by %s)", path, other->origin);
    if (other)
        return wj_fail(error, WJ_BAD_INPUT, "%s is both an input and an output of this run (see %s)", path,
                       other->origin);
    return add(preset, file, error);
}

static wj_status use_inner_file(void *preset, const char *outer, const char *path, wj_error *error)
{
    WJ_TRY(wj_preset_admit_inner_file(preset, outer, path, error));
    return wj_preset_use_file(preset, path, false, "a link in an HDF5 file", error);
}

void wj_preset_gate_links(wj_preset *preset)
{
    wj_array_set_gate((wj_link_gate){preset ? use_inner_file : NULL, preset});
}

wj_status wj_preset_recall_file(wj_preset *preset, const char *path, uint64_t stamp, const char *origin,
                                wj_error *error)
{
    char file[PATH_MAX];
    wj_path_split_dataset(path, file);
    return add(preset, entry_of((wj_file_use){.path = file, .stamp = stamp, .origin = origin}), error);
}

uint64_t wj_preset_file_stamp(const wj_preset *preset, const char *path)
{
    char container[PATH_MAX];
    wj_path_split_dataset(path, container);
    known_file **file =
        tfind(&(known_file){.use.path = container}, &preset->file_index.by_path, compare_paths);
    return file && !(*file)->use.written ? (*file)->use.stamp : 0;
}

void wj_preset_forget_files(wj_preset *preset)
{
    for (const wj_file_use *use = preset->files; use; use = use->next)
        if (use->written)
            wj_name_release(use->path);
    wj_arena_tree_free(preset->file_index.by_path);
    wj_arena_tree_free(preset->file_index.by_inode);
}
