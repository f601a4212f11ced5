#include "engine/viewer.h"

#include "base/clock.h"
#include "base/message.h"
#include "formats/picture.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    SLOTS = 32,
    IMAGE_SIDE = 512,
    CELLS = IMAGE_SIDE * IMAGE_SIDE,
    TABLE_ROWS = 64,
    WIDE_ROWS = 8,
    MOST_ELEMENTS = 1 << 22, // that are read for one picture
    MOST_COLUMNS = 1 << 16,  // of an image
    PIECE = 1 << 17,         // elements fetched at a time
    INTERVAL_FACTOR = 10,    // a picture takes at most a tenth of the frame thread's time
};
static const double watched_for_s = 3, row_every_s = 0.019;
static const int64_t image_every_ns = 60 * WJ_NS_PER_MS;

typedef struct slot {
    wj_subject subject;
    wj_view view;
    int64_t looked_ns, used_ns, next_picture_ns;
    size_t rows_added; // of a waterfall, whose values and stamps are rings
    wj_stamp stamps[WJ_WATERFALL_ROWS];
    float values[CELLS];
} slot;

struct wj_viewer {
    pthread_mutex_t lock;
    uint64_t serial;
    slot slots[SLOTS]; // the pages of those that are never used are never touched
    wj_complex fetched[PIECE];
    float piece[PIECE];
};

// One plane of a frame, read in rising order.
typedef struct reader {
    wj_viewer *viewer;
    const wj_instance *instance;
    wj_stream *stream;
    wj_error *error;
    const char *plane;
    size_t first, end; // the elements that are in the viewer's `piece`
} reader;

wj_viewer *wj_viewer_new(void)
{
    wj_viewer *viewer = calloc(1, sizeof *viewer);
    if (viewer)
        viewer->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return viewer;
}

void wj_viewer_free(wj_viewer *viewer)
{
    free(viewer);
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

wj_view_kind wj_view_kind_of(const wj_shape *shape)
{
    if (shape->columns)
        return WJ_VIEW_TABLE;
    return shape->rank < 2 || shape->axes[shape->rank - 2].count == 1 ? WJ_VIEW_WATERFALL : WJ_VIEW_IMAGE;
}

size_t wj_view_usual_slice(const wj_shape *shape)
{
    return shape->rank < 3 || strcmp(shape->axes[0].name, "channel") == 0 ? 0 : shape->axes[0].count / 2;
}

static bool is_watched(const slot *each)
{
    return each->looked_ns && wj_seconds_since(each->looked_ns) < watched_for_s;
}

static bool shows(const slot *each, const void *instance, const char *name)
{
    return each->subject.instance == instance && strcmp(each->subject.name, name) == 0;
}

// The subject's slot, or else the one that has lain idle the longest.
static slot *claim(wj_viewer *viewer, const wj_subject *subject)
{
    slot *idle = viewer->slots;
    for (slot *each = viewer->slots; each < viewer->slots + SLOTS; each++) {
        if (shows(each, subject->instance, subject->name) && each->subject.slice == subject->slice &&
            each->subject.is_wide == subject->is_wide) {
            each->used_ns = wj_now_ns();
            return each;
        }
        idle = each->used_ns < idle->used_ns ? each : idle;
    }
    memset(idle, 0, offsetof(slot, stamps));
    idle->subject = *subject;
    idle->used_ns = wj_now_ns();
    return idle;
}

// Puts the oldest row first, on an axis that ends at 0.
static void unroll(const slot *from, wj_view *view)
{
    const size_t rows = view->y.count, columns = view->x.count, first = from->rows_added - rows;
    for (size_t row = 0; row < rows; row++)
        memcpy(view->values + row * columns, from->values + (first + row) % WJ_WATERFALL_ROWS * columns,
               columns * sizeof(float));
    const wj_stamp oldest = from->stamps[first % WJ_WATERFALL_ROWS];
    const double seconds = view->stamp.time_s - oldest.time_s;
    const double span = seconds > 0 ? seconds : (double)(view->stamp.index - oldest.index);
    view->y = seconds > 0 ? (wj_axis){"time", "s"} : (wj_axis){"frame"};
    view->y.start = -span;
    view->y.step = span > 0 ? span / (double)(rows - 1) : 1;
    view->y.count = rows;
}

wj_status wj_viewer_look(wj_viewer *viewer, const wj_subject *subject, uint64_t seen, wj_view *view,
                         wj_error *error)
{
    pthread_mutex_lock(&viewer->lock);
    slot *found = claim(viewer, subject);
    found->looked_ns = wj_now_ns();
    *view = found->view;
    const bool is_new = view->serial && view->serial != seen;
    const size_t bytes = view->y.count * view->x.count * sizeof(float);
    view->values = is_new ? malloc(bytes + 1) : NULL;
    if (view->values && view->kind == WJ_VIEW_WATERFALL)
        unroll(found, view);
    else if (view->values)
        memcpy(view->values, found->values, bytes);
    pthread_mutex_unlock(&viewer->lock);
    return is_new && !view->values ? wj_out_of_memory(error) : WJ_OK;
}

static size_t element_bytes(const wj_shape *shape)
{
    return shape->element == WJ_FLOAT32 ? 4 : 8;
}

static wj_status fetch(reader *self, size_t first, size_t end)
{
    const wj_shape *shape = &self->instance->out_shape;
    const size_t count = least(end - first, PIECE);
    const void *elements = self->plane + first * element_bytes(shape);
    if (wj_output_backend(self->instance)->is_device) {
        WJ_TRY(self->instance->backend->download(self->instance->backend, self->stream, self->viewer->fetched,
                                                 elements, count * element_bytes(shape), self->error));
        elements = self->viewer->fetched;
    }
    wj_picture_values(shape->element, elements, count, self->viewer->piece);
    self->first = first;
    self->end = first + count;
    return WJ_OK;
}

// Folds the elements from `first` to `end` into cells, `group` to each. Nothing is fetched past `horizon`.
static wj_status fold(reader *self, size_t first, size_t end, size_t horizon, size_t group, float *cell)
{
    for (size_t at = first, filled = 0; at < end; at++) {
        if (at >= self->end)
            WJ_TRY(fetch(self, at, horizon));
        const float value = self->viewer->piece[at - self->first];
        *cell = fabsf(value) > fabsf(*cell) ? value : *cell;
        if (++filled == group) {
            filled = 0;
            cell++;
        }
    }
    return WJ_OK;
}

// Shortens an axis to at most `most` cells, and returns how many elements each stands for.
static size_t coarsen(wj_axis *axis, size_t most)
{
    const size_t group = (axis->count + most - 1) / most;
    axis->start += axis->step * (double)(group - 1) / 2;
    axis->step *= (double)group;
    axis->count = (axis->count + group - 1) / group;
    return group;
}

static wj_status draw_image(reader *self, slot *into, wj_axis y, wj_axis x)
{
    const size_t rows = y.count, pitch = x.count, width = x.count = least(pitch, MOST_COLUMNS);
    const size_t down = coarsen(&y, IMAGE_SIDE), across = coarsen(&x, IMAGE_SIDE);
    const size_t stride = least((rows * width + MOST_ELEMENTS - 1) / MOST_ELEMENTS, down);
    const bool is_dense = stride == 1 && width == pitch;
    into->view.y = y;
    into->view.x = x;
    memset(into->values, 0, y.count * x.count * sizeof(float));
    for (size_t row = 0; row < rows; row += stride) {
        const size_t first = row * pitch, end = first + width;
        WJ_TRY(fold(self, first, end, is_dense ? rows * pitch : end, across,
                    into->values + row / down * x.count));
    }
    return WJ_OK;
}

static wj_status draw_wide(reader *self, slot *into, wj_axis y, wj_axis x)
{
    y.count = least(y.count, WIDE_ROWS);
    const size_t pitch = x.count, width = x.count = least(pitch, MOST_ELEMENTS / WIDE_ROWS);
    const size_t across = coarsen(&x, CELLS / WIDE_ROWS);
    into->view.y = y;
    into->view.x = x;
    memset(into->values, 0, y.count * x.count * sizeof(float));
    for (size_t row = 0; row < y.count; row++)
        WJ_TRY(fold(self, row * pitch, row * pitch + width, row * pitch + width, across,
                    into->values + row * x.count));
    return WJ_OK;
}

static wj_view_kind kind_of(const slot *each, const wj_shape *shape)
{
    return each->subject.is_wide && !shape->columns ? WJ_VIEW_IMAGE : wj_view_kind_of(shape);
}

static wj_status draw_table(reader *self, slot *into, size_t rows, wj_axis x)
{
    rows = least(rows, least(TABLE_ROWS, CELLS / x.count));
    into->view.y = (wj_axis){"row", "", 1, 1, rows};
    into->view.x = x;
    memset(into->values, 0, rows * x.count * sizeof(float));
    return fold(self, 0, rows * x.count, rows * x.count, 1, into->values);
}

static wj_status add_row(reader *self, slot *into, wj_axis x, wj_stamp stamp)
{
    const size_t width = x.count = least(x.count, MOST_ELEMENTS);
    const size_t across = coarsen(&x, CELLS / WJ_WATERFALL_ROWS);
    if (x.count != into->view.x.count || stamp.index < into->view.stamp.index)
        into->rows_added = 0;
    const size_t row = into->rows_added++ % WJ_WATERFALL_ROWS;
    into->stamps[row] = stamp;
    into->view.x = x;
    into->view.y.count = least(into->rows_added, WJ_WATERFALL_ROWS);
    return fold(self, 0, width, width, across,
                memset(into->values + row * x.count, 0, x.count * sizeof(float)));
}

static wj_status draw_frame(reader self, slot *into, const wj_batch *batch, size_t frame)
{
    const wj_shape *shape = &self.instance->out_shape;
    const wj_axis *axes = batch->axes ? batch->axes : shape->axes, point = {.step = 1, .count = 1};
    const wj_axis x = shape->rank > 0 ? axes[shape->rank - 1] : point;
    const wj_axis y = shape->rank > 1 ? axes[shape->rank - 2] : point;
    self.plane = (const char *)batch->data + frame * wj_shape_bytes(shape) +
                 into->subject.slice * y.count * x.count * element_bytes(shape);
    into->view.kind = kind_of(into, shape);
    WJ_TRY(into->view.kind == WJ_VIEW_TABLE   ? draw_table(&self, into, batch->details[frame].rows, x)
           : into->subject.is_wide            ? draw_wide(&self, into, y, x)
           : into->view.kind == WJ_VIEW_IMAGE ? draw_image(&self, into, y, x)
                                              : add_row(&self, into, x, batch->stamps[frame]));
    into->view.stamp = batch->stamps[frame];
    into->view.serial = ++self.viewer->serial;
    return WJ_OK;
}

// A waterfall takes its rows by the frames' own time, and anything else takes the newest frame.
static wj_status draw_batch(reader self, slot *into, const wj_batch *batch)
{
    const wj_shape *shape = &self.instance->out_shape;
    const int64_t start_ns = wj_now_ns();
    const bool is_waterfall = kind_of(into, shape) == WJ_VIEW_WATERFALL;
    if (into->subject.slice >= (shape->rank == 3 ? shape->axes[0].count : 1))
        return WJ_OK;
    for (size_t frame = is_waterfall ? 0 : batch->count - 1; frame < batch->count; frame++) {
        const double gap_s = batch->stamps[frame].time_s - into->view.stamp.time_s;
        if (!is_waterfall || gap_s <= 0 || gap_s >= row_every_s || into->rows_added == 0)
            WJ_TRY(draw_frame(self, into, batch, frame));
    }
    const int64_t end_ns = wj_now_ns(), interval_ns = (end_ns - start_ns) * INTERVAL_FACTOR;
    into->next_picture_ns =
        end_ns + (is_waterfall || interval_ns > image_every_ns ? interval_ns : image_every_ns);
    return WJ_OK;
}

wj_status wj_viewer_show(wj_viewer *viewer, const wj_instance *instance, const wj_batch *batch, bool may_end,
                         wj_stream *stream, wj_error *error)
{
    wj_subject usual = {instance, "", wj_view_usual_slice(&instance->out_shape)};
    snprintf(usual.name, sizeof usual.name, "%s", instance->name);
    wj_status status = WJ_OK;
    pthread_mutex_lock(&viewer->lock);
    const slot *kept = may_end ? claim(viewer, &usual) : NULL;
    for (slot *each = viewer->slots; status == WJ_OK && each < viewer->slots + SLOTS; each++) {
        if (!shows(each, instance, usual.name))
            continue;
        if (each == kept || (is_watched(each) && wj_now_ns() >= each->next_picture_ns))
            status = draw_batch((reader){viewer, instance, stream, error}, each, batch);
        else if (!is_watched(each))
            each->view.serial = each->rows_added = 0; // it is out of date
    }
    pthread_mutex_unlock(&viewer->lock);
    return status;
}
