// SigMF recordings. Dropped frames leave zeros, so the samples are right by themselves, even if a kill leaves
// the metadata behind. Its captures say which zeros those are, and where the source started over.
#include "formats/sigmf.h"

#include "base/message.h"
#include "plugins/io/write/writer.h"

#include <stdlib.h>

// The metadata is saved whole, so a live recording with this many goes on in the next file.
enum { MOST_CAPTURES = 4096 };

typedef struct capture_list {
    size_t count, capacity; // of those in the writer's `buffer`
} capture_list;

static wj_status configure(wj_node *node, const wj_value *values)
{
    wj_writer *self = node->setup;
    const wj_shape *shape = node->in_shape;
    if (shape->columns || shape->element == WJ_INT64 || shape->rank == 0)
        return wj_refuse(node, &values[WJ_WRITE_FILE],
                         "SigMF holds samples; write these frames to a .npy or .csv");
    if (!self->keeps_all)
        return wj_refuse(node, &values[WJ_WRITE_KEEP], "a SigMF recording keeps all frames");
    self->own = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof(capture_list));
    return node->error->status;
}

static wj_status make_room(wj_node *node, size_t more)
{
    wj_writer *self = node->setup;
    capture_list *list = self->own;
    if (list->count + more <= list->capacity)
        return WJ_OK;
    void *larger = reallocarray(self->buffer, 2 * (list->count + more), sizeof(wj_sigmf_capture));
    if (!larger)
        return wj_out_of_memory(node->error);
    self->buffer = larger;
    list->capacity = 2 * (list->count + more);
    return WJ_OK;
}

static wj_status put(wj_node *node, const wj_write_frame *frame, size_t place)
{
    wj_writer *self = node->setup;
    capture_list *list = self->own;
    const size_t samples = wj_shape_elements(node->in_shape), bytes = wj_shape_bytes(node->in_shape);
    WJ_TRY(make_room(node, 2));
    WJ_TRY(wj_output_write_at(&self->file, frame->data, bytes, place * bytes, node->error));
    if (place > 0 && frame->stamp.index == self->newest.index + 1)
        return WJ_OK;

    wj_sigmf_capture *captures = self->buffer;
    list->count = place > 0 ? list->count : 0;
    if (place > self->count)
        captures[list->count++] = (wj_sigmf_capture){
            self->count * samples, (self->newest.index + 1) * (int64_t)samples, .is_dropped = true};
    captures[list->count++] = (wj_sigmf_capture){place * samples, frame->stamp.index * (int64_t)samples};
    self->most_places = list->count >= MOST_CAPTURES ? place + 1 : 0;
    self->has_unsaved_axes = true;
    return WJ_OK;
}

static char *describe(const wj_node *node)
{
    const wj_writer *self = node->setup;
    wj_shape shape = *node->in_shape;
    for (uint32_t i = 0; i < shape.rank; i++)
        shape.axes[i] = self->axes[i];
    return wj_sigmf_describe(&shape, self->buffer, ((const capture_list *)self->own)->count);
}

const wj_write_format wj_write_sigmf = {.extension = WJ_SIGMF_DATA,
                                        .has_axes_file = true,
                                        .most_synced_axes = WJ_MAX_AXES,
                                        .configure = configure,
                                        .put = put,
                                        .describe = describe};
