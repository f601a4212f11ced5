// The .json beside an array, which names its axes.
#include "base/message.h"
#include "formats/axes_file.h"
#include "formats/names.h"
#include "formats/npy.h"
#include "plugins/io/write/writer.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// NULL without memory.
static json_t *describe(const wj_shape *shape, const wj_axis *axes, size_t rank)
{
    json_t *root = json_pack("{s:[]}", "axes");
    int failed = shape->columns ? json_object_set_new(root, "columns", json_array()) : 0;
    failed |= shape->is_power ? json_object_set_new(root, "power", json_true()) : 0;
    for (const wj_axis *axis = axes; axis < axes + rank; axis++)
        failed |= json_array_append_new(json_object_get(root, "axes"),
                                        json_pack("{s:s, s:s, s:f, s:f}", "name", axis->name, "unit",
                                                  axis->unit, "start", axis->start, "step", axis->step));
    for (size_t i = 0; shape->columns && i < shape->axes[1].count; i++)
        failed |= json_array_append_new(json_object_get(root, "columns"), json_string(shape->columns[i]));
    if (failed)
        json_decref(root);
    return failed ? NULL : root;
}

static bool may_replace(const char *path, bool is_declared)
{
    return (is_declared || !wj_name_is_reserved(path)) && (access(path, F_OK) != 0 || wj_is_axes_file(path));
}

static wj_status open_file(wj_node *node)
{
    wj_writer *self = node->setup;
    char path[PATH_MAX + 8];
    wj_axes_name(self->path, path);
    self->axes_step_aside =
        !self->format->describe && !may_replace(path, strcmp(self->path, self->name) == 0);
    if (self->axes_step_aside) {
        snprintf(path, sizeof path, "%s.json", self->path);
        if (!may_replace(path, false))
            return wj_fail(node->error, WJ_FAILED, "cannot write the axes of %s: %s holds something else",
                           self->path, path);
    }
    wj_output_discard(&self->axes_file);
    return wj_output_open(&self->axes_file, path, node->error);
}

static char *describe_array(const wj_node *node)
{
    const wj_writer *self = node->setup;
    const bool counts_frames = self->keeps_all && !node->in_shape->columns;
    wj_axis axes[WJ_ARRAY_MAX_RANK] = {{"frame", "", (double)self->first_index, 1}};
    memcpy(axes + counts_frames, self->axes, node->in_shape->rank * sizeof *axes);
    json_t *root = describe(node->in_shape, axes, node->in_shape->rank + counts_frames);
    char *text = root ? json_dumps(root, JSON_INDENT(2) | JSON_REAL_PRECISION(15)) : NULL;
    json_decref(root);
    return text;
}

wj_status wj_axes_write(wj_node *node)
{
    wj_writer *self = node->setup;
    WJ_TRY(open_file(node));
    char *text = (self->format->describe ? self->format->describe : describe_array)(node);
    const wj_status status = text ? wj_output_append(&self->axes_file, text, strlen(text), node->error)
                                  : wj_out_of_memory(node->error);
    free(text);
    return status;
}

wj_status wj_axes_publish(wj_node *node)
{
    wj_writer *self = node->setup;
    WJ_TRY(wj_output_finish(&self->axes_file, WJ_OK, node->error));
    if (self->axes_step_aside && !self->has_warned_of_axes) {
        char usual[PATH_MAX + 8];
        wj_axes_name(self->path, usual);
        node->host->warn(node, "%s holds something else, so the axes are in %s.json", usual, self->path);
        self->has_warned_of_axes = true;
    }
    return WJ_OK;
}
