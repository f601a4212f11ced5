// Figures of arrays: what a .png would show, with axes, or a curve of a frame that has only one.
#include "plugins/io/write/svg.h"

#include "base/message.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CURVE_POINTS = 1 << 24 };

static bool is_curve(const wj_node *node)
{
    const wj_writer *self = node->setup;
    const wj_shape *shape = node->in_shape;
    return !self->keeps_all && shape->rank > 0 &&
           wj_shape_elements(shape) == shape->axes[shape->rank - 1].count;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    wj_writer *self = node->setup;
    const wj_shape *shape = node->in_shape;
    const wj_value *title = &values[WJ_WRITE_TITLE];
    if (title->given) {
        char *copy = wj_allocate(node, WJ_MEMORY_HOST, strlen(title->text) + 1, 1);
        WJ_TRY(node->error->status);
        self->title = memcpy(copy, title->text, strlen(title->text) + 1);
    }
    if (shape->columns)
        return wj_svg_table_configure(node, values);
    if (!is_curve(node))
        return wj_write_png.configure(node, values);
    if (wj_shape_elements(shape) > MAX_CURVE_POINTS)
        return wj_refuse(node, &values[WJ_WRITE_FILE], "a curve has at most %d points; write a .npy",
                         MAX_CURVE_POINTS);
    // Samples and counts read best as they are.
    self->style.is_linear |=
        !values[WJ_WRITE_SCALE].given && shape->element != WJ_COMPLEX64 && !shape->is_power;
    self->own = wj_allocate(node, WJ_MEMORY_HOST, wj_shape_elements(shape), sizeof(float));
    return node->error->status;
}

static wj_status put(wj_node *node, const wj_write_frame *frame, size_t place)
{
    const wj_writer *self = node->setup;
    if (node->in_shape->columns)
        return wj_svg_table_put(node, frame, place);
    if (!is_curve(node))
        return wj_write_png.put(node, frame, place);
    wj_picture_values(node->in_shape->element, frame->data, wj_shape_elements(node->in_shape), self->own);
    return WJ_OK;
}

// From the outer edge of its first cell to that of its last.
static wj_figure_axis axis_of(const wj_axis *axis)
{
    const double first = axis->start - axis->step / 2, last = first + axis->step * (double)axis->count;
    return (wj_figure_axis){axis->name, axis->unit, fmin(first, last), fmax(first, last)};
}

static wj_figure_axis levels_of(const wj_node *node)
{
    const wj_writer *self = node->setup;
    const wj_shape *shape = node->in_shape;
    const char *name = shape->is_power                                            ? "power"
                       : shape->element == WJ_INT64                               ? "count"
                       : shape->element == WJ_COMPLEX64 || !self->style.is_linear ? "magnitude"
                                                                                  : "value";
    return (wj_figure_axis){name, self->style.is_linear ? "" : "dB"};
}

static wj_status finish_curve(wj_node *node)
{
    wj_writer *self = node->setup;
    const wj_axis *axis = &self->axes[node->in_shape->rank - 1];
    const wj_picture row = {self->own, 1, axis->count, .is_power = node->in_shape->is_power};
    wj_figure_point *points = malloc(axis->count * sizeof *points);
    if (!points)
        return wj_out_of_memory(node->error);
    double low = 0, high = 0;
    wj_picture_span(&row, self->style, &low, &high);
    for (size_t i = 0; i < axis->count; i++)
        points[i] = (wj_figure_point){axis->start + axis->step * (double)i,
                                      fmax(low, wj_picture_scaled(&row, self->style, row.values[i]))};
    const wj_figure figure = {self->title, axis_of(axis), levels_of(node),
                              .curves = &(wj_figure_curve){points, axis->count, .is_dots = axis->count == 1},
                              .curve_count = 1};
    const wj_status status = wj_figure_write(&self->file, &figure, node->error);
    free(points);
    return status;
}

// A waterfall's rows. Frames are taken to come evenly, at the mean of their intervals.
static wj_figure_axis time_axis(const wj_writer *self, size_t rows, size_t frames_per_row)
{
    const size_t end = (self->count + frames_per_row - 1) / frames_per_row * frames_per_row;
    const double newest = (double)(self->count - 1),
                 step_s = (self->newest.time_s - self->first_time_s) / newest;
    const double high = (double)end - 0.5 - newest, low = high - (double)(rows * frames_per_row);
    if (step_s > 0)
        return (wj_figure_axis){"time", "s", self->newest.time_s + low * step_s,
                                self->newest.time_s + high * step_s};
    return (wj_figure_axis){"frame", "", (double)self->newest.index + low, (double)self->newest.index + high};
}

static wj_status finish(wj_node *node)
{
    wj_writer *self = node->setup;
    if (node->in_shape->columns)
        return wj_svg_table_finish(node);
    if (is_curve(node))
        return finish_curve(node);
    size_t frames_per_row = 1;
    const wj_picture picture = wj_png_picture(node, &frames_per_row);
    const wj_axis *across = &self->axes[node->in_shape->rank - 1];
    wj_figure figure = {self->title,
                        axis_of(across),
                        self->keeps_all ? time_axis(self, picture.rows, frames_per_row) : axis_of(across - 1),
                        levels_of(node),
                        .picture = &picture,
                        .style = self->style};
    figure.is_to_scale = !self->keeps_all && strcmp(figure.x.unit, figure.y.unit) == 0;
    return wj_figure_write(&self->file, &figure, node->error);
}

const wj_write_format wj_write_svg = {.extension = ".svg",
                                      .grows_in_memory = true,
                                      .logs_tables = true,
                                      .configure = configure,
                                      .put = put,
                                      .finish = finish};
