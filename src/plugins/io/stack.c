#include "plugins/io/stack.h"

#include "base/message.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILES = 1 << 15 };

// Hidden files are left out: macOS puts a "._" twin beside each file that it copies.
static int is_image(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && wj_is_tiff_name(entry->d_name);
}

static wj_status open_tiff(wj_stack *stack, const char *path, wj_error *error)
{
    wj_tiff_close(&stack->tiff);
    WJ_TRY(wj_tiff_open(&stack->tiff, path, stack->page.width ? &stack->page : NULL, error));
    const bool agrees = stack->page.width == 0 || stack->sample_hz == stack->tiff.sample_hz;
    stack->sample_hz = agrees ? stack->tiff.sample_hz : 0;
    stack->page = stack->tiff.page;
    stack->pixels_left = stack->tiff.pages * stack->page.height * stack->page.width;
    return WJ_OK;
}

static wj_status open_next_file(wj_stack *stack, wj_error *error)
{
    char path[PATH_MAX + NAME_MAX + 2];
    if (stack->next_file == stack->file_count)
        return wj_fail(error, WJ_BAD_INPUT, "%s has lost pages since the run began", stack->folder);
    snprintf(path, sizeof path, "%s/%s", stack->folder, stack->files[stack->next_file++]->d_name);
    return open_tiff(stack, path, error);
}

static wj_status list_files(wj_stack *stack, const char *pattern, wj_error *error)
{
    const int count = scandir(stack->folder, &stack->files, is_image, alphasort);
    if (count < 0)
        return wj_fail(error, WJ_BAD_INPUT, "cannot read %s: %s", stack->folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        if (!pattern || fnmatch(pattern, stack->files[i]->d_name, 0) == 0)
            stack->files[stack->file_count++] = stack->files[i];
        else
            free(stack->files[i]);
    }
    if (stack->file_count == 0 || stack->file_count > MAX_FILES)
        return wj_fail(error, WJ_BAD_INPUT,
                       "the folder %s holds %zu .tif or .tiff files%s%s; it needs 1 to %d", stack->folder,
                       stack->file_count, pattern ? " named " : "", pattern ? pattern : "", MAX_FILES);
    return WJ_OK;
}

// Every file is checked now, so that a bad one does not end a long run.
static wj_status open_folder(wj_stack *stack, wj_node *node, const char *pattern, size_t *pages)
{
    WJ_TRY(list_files(stack, pattern, node->error));
    WJ_TRY(node->host->declare_input(node, stack->folder));
    while (stack->next_file < stack->file_count) {
        WJ_TRY(open_next_file(stack, node->error));
        WJ_TRY(node->host->declare_input(node, stack->tiff.path));
        *pages += stack->tiff.pages;
    }
    stack->next_file = stack->pixels_left = 0;
    return WJ_OK;
}

wj_status wj_stack_open(wj_stack *stack, wj_node *node, const char *path)
{
    memset(stack, 0, sizeof *stack);
    size_t pages = 0;
    const char *name = wj_path_split(path, stack->folder);
    if (wj_is_folder(path)) {
        snprintf(stack->folder, sizeof stack->folder, "%s", path);
        WJ_TRY(open_folder(stack, node, NULL, &pages));
    } else if (strchr(name, '*') && !wj_file_stamp(path)) {
        WJ_TRY(open_folder(stack, node, name, &pages));
    } else if (wj_is_tiff_name(path)) {
        WJ_TRY(open_tiff(stack, path, node->error));
        pages = stack->tiff.pages;
    } else {
        WJ_TRY(wj_array_open_stream(&stack->array, path, node->error));
        stack->rank = stack->array.rank;
        stack->is_complex = stack->array.is_complex;
        memcpy(stack->dims, stack->array.dims, sizeof stack->dims);
        return WJ_OK;
    }
    if (pages > 1 || stack->files)
        stack->dims[stack->rank++] = pages;
    stack->dims[stack->rank++] = stack->page.height;
    stack->dims[stack->rank++] = stack->page.width;
    return WJ_OK;
}

wj_status wj_stack_sort(wj_stack *stack, wj_numbering *numbering, wj_error *error)
{
    if (wj_files_sort(stack->files, stack->file_count, numbering, error) != WJ_OK)
        return wj_within(error, "in %s", stack->folder);
    return WJ_OK;
}

wj_status wj_stack_read(wj_stack *stack, size_t count, float *out, wj_error *error)
{
    if (stack->array.open) {
        stack->position += count;
        return wj_array_read_floats(&stack->array, stack->position - count, count, out, error);
    }
    for (size_t done = 0; done < count;) {
        if (stack->pixels_left == 0)
            WJ_TRY(open_next_file(stack, error));
        const size_t taken = count - done < stack->pixels_left ? count - done : stack->pixels_left;
        WJ_TRY(wj_tiff_read(&stack->tiff, taken, out + done, error));
        stack->pixels_left -= taken;
        done += taken;
    }
    return WJ_OK;
}

void wj_stack_close(wj_stack *stack)
{
    wj_array_close(&stack->array);
    wj_tiff_close(&stack->tiff);
    while (stack->file_count > 0)
        free(stack->files[--stack->file_count]);
    free(stack->files);
    stack->files = NULL;
}
