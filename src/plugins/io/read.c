#include "formats/axes_file.h"
#include "plugins/builtin.h"
#include "plugins/io/array_sync.h"
#include "plugins/io/stream/raw_file.h"
#include "plugins/io/stream/reception.h"
#include "plugins/io/stream/sample_keys.h"

#include <string.h>

enum { FILE_KEY, SAMPLES };

static const wj_param params[] = {
    [FILE_KEY] = {"file", WJ_FILE_IN, WJ_REQUIRED | WJ_PATTERN,
                  .help = "a .npy, scan.h5:/name, scan.mat:/name, a TIFF, a folder of TIFFs, scan/p*.tif, "
                          "SigMF, bare samples or -"},
    WJ_SAMPLE_ROWS(WJ_OPTIONAL),
    {0},
};

typedef struct reader {
    wj_intake intake;
    wj_stack stack;
    wj_array_sync sync;
    wj_numbering numbering;
    char darks[PATH_MAX], flats[PATH_MAX], angles[PATH_MAX];
} reader;

static const char *name_sibling(const wj_array *array, bool exists, const char *name, char path[PATH_MAX])
{
    char file[PATH_MAX];
    wj_path_split_dataset(array->path, file);
    snprintf(path, PATH_MAX, "%s:%s/%s", file, array->notes.scan_group, name);
    return exists ? path : NULL;
}

static wj_scan_notes describe_scan(reader *self)
{
    const wj_array *array = &self->stack.array;
    return (wj_scan_notes){array->notes.is_not_by_view ? 0 : self->stack.dims[0],
                           name_sibling(array, array->notes.has_darks, "data_dark", self->darks),
                           name_sibling(array, array->notes.has_flats, "data_white", self->flats),
                           name_sibling(array, array->notes.has_angles, "theta", self->angles),
                           *self->numbering.gap ? self->numbering.gap : NULL,
                           self->numbering.first,
                           self->numbering.last};
}

// Pictures are turned into floats as they are unpacked.
static wj_status read_frames(wj_node *node, size_t first, size_t count, void *out, uint32_t threads,
                             wj_error *error)
{
    wj_stack *stack = &((reader *)node->setup)->stack;
    const size_t elements = wj_shape_elements(node->out_shape);
    return stack->array.open
               ? wj_array_read_stored(&stack->array, first * elements, count * elements, out, threads, error)
               : wj_stack_read(stack, count * elements, out, error);
}

static wj_status fill(wj_node *node, wj_error *error)
{
    reader *self = node->setup;
    const size_t frames = self->stack.dims[0], batch = node->out_shape->max_batch;
    uint32_t threads = 1;
    WJ_TRY(wj_prepare_reading_threads(node, &threads, error));
    for (size_t next = 0, count = 0; next < frames; next += count) {
        void *room = NULL;
        count = wj_intake_claim(&self->intake, frames - next < batch ? frames - next : batch, true, &room);
        if (count == 0)
            break;
        WJ_TRY(read_frames(node, next, count, room, threads, error));
        if (self->sync.is_open)
            WJ_TRY(wj_array_sync_commit(&self->sync, node, room, next, count, error));
        else
            wj_intake_commit(&self->intake, count,
                             (wj_stamp){(int64_t)next, (double)next * node->out_shape->interval_s});
    }
    return WJ_OK;
}

static wj_status annotate(wj_node *node, wj_stamp *stamp, wj_details *details)
{
    return wj_array_sync_annotate(&((const reader *)node->setup)->sync, node, stamp, details);
}

static void close_stack(wj_node *node)
{
    reader *self = node->setup;
    wj_stack_close(&self->stack);
    wj_array_sync_close(&self->sync);
}

static wj_status configure_array(wj_node *node, const wj_value *file, const wj_value *keys)
{
    reader *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    self->intake = (wj_intake){fill, .annotate = annotate, .close = close_stack};
    WJ_TRY(wj_blame(node, file, wj_stack_open(&self->stack, node, file->text)));
    WJ_TRY(wj_blame(node, file, wj_stack_sort(&self->stack, &self->numbering, node->error)));
    if (self->stack.rank < 2)
        return wj_refuse(node, file, "%s needs two axes or more: the first counts the frames", file->text);

    wj_shape *shape = node->out_shape;
    const wj_scalar part = self->stack.array.open ? self->stack.array.part : (wj_scalar){'f', sizeof(float)};
    self->intake.samples = (wj_samples){part, self->stack.is_complex};
    wj_set_plain_axes(shape, self->stack.rank - 1, self->stack.dims + 1);
    WJ_TRY(wj_blame(node, file, wj_array_sync_open(&self->sync, node, &self->stack, file->text)));
    WJ_TRY(wj_read_order_and_times(node, keys, &self->intake.samples));
    shape->has_own_clock = self->stack.array.dataset;
    shape->recorded_hz = self->stack.sample_hz;
    if (self->stack.array.open) {
        const wj_axes_notes notes = wj_axes_read_notes(&self->stack.array);
        shape->recorded_hz = notes.sample_hz;
        shape->unsigned_zero = keys[WJ_KEY_OFFSET].given || !self->stack.is_complex ? 0 : notes.unsigned_zero;
    }
    shape->scan = describe_scan(self);
    shape->max_batch = wj_intake_batch(node, self->stack.dims[0]);
    return WJ_OK;
}

static bool has_header(const char *path)
{
    return wj_names_array(path) || wj_has_extension(path, ".tif") || wj_has_extension(path, ".tiff") ||
           wj_has_extension(path, ".wav");
}

static wj_status hint_at_format(wj_error *error)
{
    const wj_error cause = *error;
    return wj_fail(error, cause.status, "%s; for bare samples, give 'format' and 'shape'", cause.message);
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    const wj_value *file = &values[FILE_KEY], *keys = &values[SAMPLES];
    const char *path = file->text;
    if (strcmp(path, "-") == 0)
        return wj_reception_configure(node, file, keys, true);
    node->can_start_again = true;
    if (wj_has_extension(path, WJ_SIGMF_META) || wj_has_extension(path, WJ_SIGMF_DATA))
        return wj_configure_sigmf(node, file, keys);
    if (wj_has_extension(path, ".sigmf"))
        return wj_refuse(node, file, "%s is an archive; unpack it with tar, and name its " WJ_SIGMF_META,
                         path);
    const wj_value *bare = &keys[keys[WJ_KEY_FORMAT].given ? WJ_KEY_FORMAT : WJ_KEY_SHAPE];
    if (!bare->given) {
        const wj_status status = configure_array(node, file, keys);
        const bool may_be_bare = !has_header(path) && wj_file_stamp(path) && !wj_is_folder(path);
        return status == WJ_BAD_INPUT && may_be_bare ? hint_at_format(node->error) : status;
    }
    if (has_header(path))
        return wj_refuse(node, bare, "%s has a header, and 'format' and 'shape' are for bare samples", path);
    return wj_configure_raw_file(node, file, keys);
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    return wj_intake_create(node, wj_samples_decode_on_cpu);
}

static const wj_half cpu = {.size = sizeof(wj_half),
                            .name = "read",
                            .create = create,
                            .produce = wj_intake_produce,
                            .flush = wj_intake_flush};

const wj_plugin wj_read_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "read",
    .summary = "Streams frames from a file",
    .input = WJ_PORT_NONE,
    .output = WJ_PORT_FRAMES,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .destroy = wj_intake_destroy,
    .example = "views: {plugin: read, file: example.npy}",
};
