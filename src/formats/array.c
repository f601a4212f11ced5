#include "formats/array.h"

#include "base/machine.h"
#include "base/message.h"
#include "formats/npy.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STREAM_WINDOW_BYTES = 128 << 20 };

// In Fortran order the first axis is the fastest, so each of its indices is spread over the whole file. The
// window holds `span` of them, in the file's order.
typedef struct wj_array_window {
    size_t span;
    size_t first, count; // the indices that it holds now
    unsigned char data[];
} wj_array_window;

bool wj_names_array(const char *path)
{
    return wj_has_extension(path, ".npy");
}

static wj_status make_window(wj_array *array, size_t most_bytes, wj_error *error)
{
    const size_t index_bytes = array->count / array->dims[0] * wj_array_element_bytes(array),
                 fit = most_bytes / index_bytes;
    const size_t span = fit < 1 ? 1 : fit < array->dims[0] ? fit : array->dims[0], bytes = span * index_bytes;
    array->window = bytes < wj_available_memory() / 2 ? malloc(sizeof *array->window + bytes) : NULL;
    if (!array->window)
        return wj_fail(error, WJ_NO_MEMORY,
                       "%s is in Fortran order and too large for memory; save it in C order", array->path);
    *array->window = (wj_array_window){.span = span};
    return WJ_OK;
}

static wj_status open_array(wj_array *array, const char *path, size_t window_bytes, wj_error *error)
{
    uint64_t bytes = 0;
    *array = (wj_array){0};
    snprintf(array->path, sizeof array->path, "%s", path);
    WJ_TRY(wj_input_open(path, &array->fd, &bytes, error));
    array->open = true;
    wj_status status = wj_npy_read_header(array, bytes, error);
    if (status == WJ_OK && array->is_fortran)
        status = make_window(array, window_bytes, error);
    if (status != WJ_OK)
        wj_array_close(array);
    return status;
}

wj_status wj_array_open(wj_array *array, const char *path, wj_error *error)
{
    return open_array(array, path, SIZE_MAX, error);
}

wj_status wj_array_open_stream(wj_array *array, const char *path, wj_error *error)
{
    return open_array(array, path, STREAM_WINDOW_BYTES, error);
}

// The file is a row of runs along the first axis, and the window takes a piece of each. Short runs are read
// many at a time, since a system call costs more than the bytes between the pieces.
static wj_status move_window(const wj_array *array, size_t index, wj_error *error)
{
    unsigned char chunk[1 << 15];
    wj_array_window *window = array->window;
    const size_t size = wj_array_element_bytes(array), runs = array->count / array->dims[0],
                 run_bytes = array->dims[0] * size;
    const size_t first = index - index % window->span, left = array->dims[0] - first;
    const size_t count = left < window->span ? left : window->span;
    const size_t together = run_bytes <= sizeof chunk / 4 ? sizeof chunk / run_bytes : 1;
    window->count = 0;
    for (size_t run = 0; run < runs; run += together) {
        const size_t taken = runs - run < together ? runs - run : together;
        unsigned char *pieces = window->data + run * count * size;
        WJ_TRY(wj_input_read(array->fd, array->path, taken > 1 ? chunk : pieces,
                             (taken - 1) * run_bytes + count * size,
                             array->data_offset + run * run_bytes + first * size, error));
        for (size_t i = 0; taken > 1 && i < taken; i++)
            memcpy(pieces + i * count * size, chunk + i * run_bytes, count * size);
    }
    window->first = first;
    window->count = count;
    return WJ_OK;
}

static wj_status read_raw(const wj_array *array, size_t first, size_t count, unsigned char *raw,
                          wj_error *error)
{
    const size_t size = wj_array_element_bytes(array);
    const wj_array_window *window = array->window;
    if (!window)
        return wj_input_read(array->fd, array->path, raw, count * size, array->data_offset + first * size,
                             error);
    for (size_t i = 0; i < count; i++) {
        size_t index = first + i, run = 0;
        for (size_t axis = array->rank - 1; axis > 0; index /= array->dims[axis--])
            run = run * array->dims[axis] + index % array->dims[axis];
        if (index < window->first || index >= window->first + window->count)
            WJ_TRY(move_window(array, index, error));
        memcpy(raw + i * size, window->data + (run * window->count + index - window->first) * size, size);
    }
    return WJ_OK;
}

// Fills whichever of `floats` and `doubles` is not NULL.
static wj_status read_converted(const wj_array *array, size_t first, size_t count, float *floats,
                                double *doubles, wj_error *error)
{
    unsigned char raw[1 << 15];
    const size_t chunk = sizeof raw / wj_array_element_bytes(array);
    for (size_t done = 0; done < count; done += chunk) {
        const size_t elements = count - done < chunk ? count - done : chunk;
        WJ_TRY(read_raw(array, first + done, elements, raw, error));
        for (size_t at = 0; at < elements * wj_array_element_bytes(array); at += array->part.bytes) {
            if (floats)
                *floats++ = (float)wj_scalar_decode(array->part, raw + at);
            else if (doubles)
                *doubles++ = wj_scalar_decode(array->part, raw + at);
        }
    }
    return WJ_OK;
}

// NumPy's default type is worth a loop that the compiler can vectorise.
static wj_status read_narrowed(const wj_array *array, size_t first, size_t count, float *out, wj_error *error)
{
    enum { CHUNK = 1 << 13 };
    double wide[CHUNK];
    for (size_t done = 0; done < count; done += CHUNK) {
        const size_t elements = count - done < CHUNK ? count - done : CHUNK;
        WJ_TRY(read_raw(array, first + done, elements, (unsigned char *)wide, error));
        for (size_t i = 0; i < elements; i++)
            out[done + i] = (float)wide[i];
    }
    return WJ_OK;
}

wj_status wj_array_read_floats(const wj_array *array, size_t first, size_t count, float *out, wj_error *error)
{
    const bool is_native = array->part.kind == 'f' && !array->part.swapped;
    if (is_native && array->part.bytes == sizeof(float))
        return read_raw(array, first, count, (unsigned char *)out, error);
    if (is_native && array->part.bytes == sizeof(double) && !array->is_complex)
        return read_narrowed(array, first, count, out, error);
    return read_converted(array, first, count, out, NULL, error);
}

wj_status wj_array_read_doubles(const wj_array *array, size_t first, size_t count, double *out,
                                wj_error *error)
{
    return read_converted(array, first, count, NULL, out, error);
}

wj_status wj_array_check_sound(const wj_array *array, wj_error *error)
{
    const wj_scalar type = array->part;
    if (type.kind == 'f' || (type.kind == 'i' && (type.bytes == 2 || type.bytes == 4)))
        return WJ_OK;
    char name[32] = "booleans";
    if (type.kind != 'b')
        snprintf(name, sizeof name, "%sint%zu", type.kind == 'u' ? "u" : "", 8 * type.bytes);
    return wj_fail(error, WJ_BAD_INPUT,
                   "%s holds %s, whose full scale is not known; save sound as float, int16 or int32",
                   array->path, name);
}

wj_status wj_array_read_sound(const wj_array *array, size_t first, size_t count, float *out, wj_error *error)
{
    WJ_TRY(wj_array_check_sound(array, error));
    WJ_TRY(wj_array_read_floats(array, first, count, out, error));
    const float scale = array->part.bytes == 2 ? 0x1p-15F : 0x1p-31F;
    for (size_t i = 0; array->part.kind == 'i' && i < count; i++)
        out[i] *= scale;
    return WJ_OK;
}

void wj_array_close(wj_array *array)
{
    if (array->open)
        close(array->fd);
    free(array->window);
    array->open = false;
    array->window = NULL;
}
