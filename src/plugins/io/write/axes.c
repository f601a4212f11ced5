// The .json beside an array, which names its axes.
#include "base/message.h"
#include "formats/axes_file.h"
#include "formats/names.h"
#include "formats/npy.h"
#include "plugins/io/write/writer.h"
#include "plugins/sample_rate.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_LIVE_MOVES = 2000 };      // since each save writes them all
static const double least_move = 0.1; // of a cell

static bool has_moved(const wj_writer *self, uint32_t rank)
{
    const wj_axes_move *last = &self->moves.items[self->moves.count - 1];
    for (uint32_t i = 0; i < rank; i++) {
        const wj_axis *axis = &self->axes[i];
        const double at_start = axis->start - last->start[i];
        const double at_end = at_start + (axis->step - last->step[i]) * (double)(axis->count - 1);
        if (fmax(fabs(at_start), fabs(at_end)) > least_move * fabs(axis->step))
            return true;
    }
    return false;
}

wj_status wj_axes_note_move(wj_node *node, const wj_write_frame *frame, size_t place)
{
    wj_writer *self = node->setup;
    wj_axes_history *moves = &self->moves;
    if (place == 0)
        moves->count = 0;
    else if (moves->count > 0 && !has_moved(self, node->in_shape->rank))
        return WJ_OK;
    wj_axes_move *items = reallocarray(moves->items, moves->count + 1, sizeof *items);
    if (!items)
        return wj_out_of_memory(node->error);
    moves->items = items;
    wj_axes_move *move = &items[moves->count++];
    move->index = frame->stamp.index;
    for (uint32_t i = 0; i < node->in_shape->rank; i++) {
        move->start[i] = self->axes[i].start;
        move->step[i] = self->axes[i].step;
    }
    self->most_places = moves->count >= MOST_LIVE_MOVES ? place + 1 : 0;
    return WJ_OK;
}

// Returns 0, or -1 without memory.
static int add_moves(json_t *root, const wj_axes_history *moves, uint32_t rank)
{
    int failed = json_object_set_new(root, "moves", json_array());
    for (const wj_axes_move *move = moves->items; move < moves->items + moves->count; move++) {
        json_t *item = json_pack("{s:I, s:[], s:[]}", "frame", (json_int_t)move->index, "start", "step");
        for (uint32_t i = 0; i < rank; i++)
            failed |= json_array_append_new(json_object_get(item, "start"), json_real(move->start[i])) |
                      json_array_append_new(json_object_get(item, "step"), json_real(move->step[i]));
        failed |= json_array_append_new(json_object_get(root, "moves"), item);
    }
    return failed;
}

// NULL without memory.
static json_t *describe(const wj_shape *shape, const wj_axis *axes, size_t rank)
{
    json_t *root = json_pack("{s:[]}", "axes");
    int failed = shape->columns ? json_object_set_new(root, "columns", json_array()) : 0;
    failed |= shape->is_power ? json_object_set_new(root, "power", json_true()) : 0;
    if (shape->recorded_hz > 0 && rank > 0 && strcmp(axes[rank - 1].name, "column") == 0) // as `read` gave it
        failed |= json_object_set_new(root, "sample_hz", json_real(shape->recorded_hz));
    if (!shape->columns && wj_known_sample_rate(shape) > 0)
        failed |= json_object_set_new(root, "samples",
                                      json_integer((json_int_t)shape->axes[shape->rank - 1].count));
    if (shape->unsigned_zero != 0)
        failed |= json_object_set_new(root, "unsigned_zero", json_real(shape->unsigned_zero));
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
    const bool is_whole =
        root && (self->moves.count < 2 || add_moves(root, &self->moves, node->in_shape->rank) == 0);
    char *text = is_whole ? json_dumps(root, JSON_INDENT(2) | JSON_REAL_PRECISION(15)) : NULL;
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
    char aside[PATH_MAX + 8];
    snprintf(aside, sizeof aside, "%s.json", self->path);
    // It told of the array that this one has replaced, and `read` would go by it.
    if (!self->axes_step_aside && !self->format->describe && !wj_name_is_reserved(aside) &&
        wj_is_axes_file(aside) && unlink(aside) != 0)
        return wj_fail(node->error, WJ_FAILED, "cannot remove the old %s: %s", aside, strerror(errno));
    if (self->axes_step_aside && !self->has_warned_of_axes) {
        char usual[PATH_MAX + 8];
        wj_axes_name(self->path, usual);
        node->host->warn(node, "%s holds something else, so the axes are in %s.json", usual, self->path);
        self->has_warned_of_axes = true;
    }
    return WJ_OK;
}
