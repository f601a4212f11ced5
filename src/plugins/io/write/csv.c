// Text with a header: a line for each row of a table, or for each element of any other frame.
#include "plugins/io/write/writer.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_BYTES = 1 << 16, FIELD_BYTES = 64 };
enum { PAGE_BYTES = 4096, NUMBER_BYTES = 21 }; // the smallest page; the longest number, with its comma

// Lines on their way to the file. A failure stays in the node's error.
typedef struct sheet {
    wj_node *node;
    size_t longest_line; // of a recording, whose lines each keep within a page; else 0
    size_t used;
    char text[2 * CHUNK_BYTES];
} sheet;

static size_t count_fields(const wj_shape *shape)
{
    const size_t parts = shape->element == WJ_COMPLEX64 ? 2 : 1;
    return shape->columns ? shape->axes[1].count * parts : 1 + shape->rank + parts;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    wj_writer *self = node->setup;
    if (node->in_shape->rank > 2)
        return wj_refuse(node, &values[WJ_WRITE_FILE],
                         "a .csv holds frames of one or two axes; write a .npy");
    if (!node->offline && self->keeps_all && count_fields(node->in_shape) * NUMBER_BYTES > PAGE_BYTES)
        return wj_refuse(node, &values[WJ_WRITE_FILE],
                         "live, a .csv of all frames holds up to %d columns; write a .npy",
                         PAGE_BYTES / NUMBER_BYTES);
    self->own = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof(sheet));
    return node->error->status;
}

static void drain(sheet *out)
{
    wj_writer *self = out->node->setup;
    if (out->node->error->status == WJ_OK)
        (void)wj_output_append(&self->file, out->text, out->used, out->node->error);
    out->used = 0;
}

__attribute__((format(printf, 2, 3))) static void add(sheet *out, const char *format, ...)
{
    if (out->used + FIELD_BYTES + PAGE_BYTES >= sizeof out->text)
        drain(out);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(out->text + out->used, FIELD_BYTES, format, arguments);
    va_end(arguments);
    out->used += strlen(out->text + out->used);
    out->text[out->used++] = ',';
}

// Writing whole lines keeps the file readable while it grows. But Linux may end a write at any page's end, if
// the process is killed. So a line that the next might not fit behind is filled with spaces up to there.
static void end_line(sheet *out)
{
    const wj_writer *self = out->node->setup;
    const size_t left = -(self->file.bytes + out->used) % PAGE_BYTES;
    const size_t spaces = left < out->longest_line ? left : 0;
    memset(out->text + out->used - 1, ' ', spaces);
    out->used += spaces;
    out->text[out->used - 1] = '\n';
    if (out->used >= CHUNK_BYTES)
        drain(out);
}

// With enough digits to read back as the same float.
static void add_float(sheet *out, float value)
{
    char brief[FIELD_BYTES];
    snprintf(brief, sizeof brief, "%.7g", value);
    if (strtof(brief, NULL) == value)
        add(out, "%s", brief);
    else
        add(out, "%.9g", value);
}

static void add_element(sheet *out, wj_element element, const void *data, size_t i)
{
    const size_t parts = element == WJ_COMPLEX64 ? 2 : 1;
    if (element == WJ_INT64)
        add(out, "%" PRId64, ((const int64_t *)data)[i]);
    for (size_t part = 0; element != WJ_INT64 && part < parts; part++)
        add_float(out, ((const float *)data)[i * parts + part]);
}

// Named as keys are: range_m, speed_mps.
static void add_axis_name(sheet *out, const wj_axis *axis)
{
    char unit[sizeof axis->unit] = "";
    for (size_t i = 0; i + 1 < sizeof unit && axis->unit[i]; i++)
        unit[i] = (char)(axis->unit[i] == '/' ? 'p' : tolower((unsigned char)axis->unit[i]));
    add(out, "%s%s%s", axis->name, *unit ? "_" : "", unit);
}

static void add_table(sheet *out, const wj_write_frame *frame, bool with_header)
{
    const wj_shape *shape = out->node->in_shape;
    const size_t columns = shape->axes[1].count;
    const bool is_complex = shape->element == WJ_COMPLEX64;
    for (size_t c = 0; with_header && c < columns; c++) {
        add(out, "%s%s", shape->columns[c], is_complex ? "_re" : "");
        if (is_complex)
            add(out, "%s_im", shape->columns[c]);
    }
    if (with_header)
        end_line(out);
    for (size_t row = 0; row < frame->rows; row++) {
        for (size_t cell = row * columns; cell < (row + 1) * columns; cell++) {
            double exact = 0;
            if (wj_stamps_find(shape, frame, cell, &exact))
                add(out, "%.13g", exact);
            else
                add_element(out, shape->element, frame->data, cell);
        }
        end_line(out);
    }
}

static void add_array(sheet *out, const wj_write_frame *frame, bool with_header)
{
    const wj_writer *self = out->node->setup;
    const wj_shape *shape = out->node->in_shape;
    if (with_header) {
        if (self->keeps_all)
            add(out, "frame");
        for (uint32_t a = 0; a < shape->rank; a++)
            add_axis_name(out, &self->axes[a]);
        add(out, "%s",
            shape->element == WJ_COMPLEX64 ? "re,im"
            : shape->element == WJ_INT64   ? "count"
                                           : "value");
        end_line(out);
    }
    for (size_t i = 0; i < wj_shape_elements(shape); i++) {
        if (self->keeps_all)
            add(out, "%" PRId64, frame->stamp.index);
        for (uint32_t a = 0; a < shape->rank; a++) {
            const size_t along = a + 1 < shape->rank ? i / shape->axes[1].count : i % shape->axes[a].count;
            add(out, "%.12g", self->axes[a].start + self->axes[a].step * (double)along);
        }
        add_element(out, shape->element, frame->data, i);
        end_line(out);
    }
}

static wj_status put(wj_node *node, const wj_write_frame *frame, size_t place)
{
    const wj_writer *self = node->setup;
    sheet *out = self->own;
    out->node = node;
    out->longest_line =
        self->is_recording && !self->file.direct ? count_fields(node->in_shape) * NUMBER_BYTES : 0;
    (node->in_shape->columns ? add_table : add_array)(out, frame, place == 0);
    drain(out);
    return node->error->status;
}

const wj_write_format wj_write_csv = {
    .extension = ".csv", .logs_tables = true, .configure = configure, .put = put};
