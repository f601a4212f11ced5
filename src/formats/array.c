#include "formats/array.h"

#include "base/machine.h"
#include "base/message.h"
#include "formats/dataset.h"
#include "formats/npy.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A window that is spread over the whole file costs a pass through it, so it should be large.
enum { SPREAD_WINDOW_BYTES = 128 << 20, WINDOW_BYTES = 4 << 20 };

// Room for `span` indices of one axis, in the file's order.
typedef struct wj_array_window {
    size_t span;
    wj_slab held;
    unsigned char *data; // a dataset's comes with its first read
    unsigned char own_data[];
} wj_array_window;

static bool names_dataset(const char *path)
{
    return wj_path_split_dataset(path, (char[PATH_MAX]){0}) || wj_has_dataset_extension(path);
}

bool wj_names_array(const char *path)
{
    return wj_has_extension(path, ".npy") || names_dataset(path);
}

static wj_status open_npy(wj_array *array, size_t most_bytes, wj_error *error)
{
    uint64_t file_bytes = 0;
    WJ_TRY(wj_input_open(array->path, &array->fd, &file_bytes, error));
    array->open = true;
    WJ_TRY(wj_npy_read_header(array, file_bytes, error));
    if (!array->is_fortran)
        return WJ_OK;
    const size_t index_bytes = wj_array_index_bytes(array, 0), fit = most_bytes / index_bytes;
    const size_t span = fit < 1 ? 1 : fit < array->dims[0] ? fit : array->dims[0], bytes = span * index_bytes;
    array->window = bytes < wj_available_memory() / 2 ? malloc(sizeof *array->window + bytes) : NULL;
    if (!array->window)
        return wj_fail(error, WJ_NO_MEMORY,
                       "%s is in Fortran order and too large for memory; save it in C order", array->path);
    *array->window = (wj_array_window){.span = span, .data = array->window->own_data};
    return WJ_OK;
}

static wj_status open_dataset(wj_array *array, wj_error *error)
{
    WJ_TRY(wj_dataset_open(array, error));
    array->window = calloc(1, sizeof *array->window);
    return array->window ? WJ_OK : wj_out_of_memory(error);
}

static wj_status open_array(wj_array *array, const char *path, size_t window_bytes, wj_error *error)
{
    *array = (wj_array){0};
    snprintf(array->path, sizeof array->path, "%s", path);
    const wj_status status =
        names_dataset(path) ? open_dataset(array, error) : open_npy(array, window_bytes, error);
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
    return open_array(array, path, SPREAD_WINDOW_BYTES, error);
}

void wj_array_put_channels_first(wj_array *array)
{
    if (array->rank != 2 || !(array->notes.has_samples_first || (array->is_vector && array->dims[0] > 1)))
        return;
    const size_t samples = array->dims[0];
    array->dims[0] = array->dims[1];
    array->dims[1] = samples;
    array->is_fortran = !array->is_fortran;
    array->notes.has_samples_first = false;
}

// A .npy in Fortran order is a row of runs along the first axis, and the slab takes a piece of each. Short
// runs are read many at a time, since a system call costs more than the bytes between the pieces.
static wj_status gather_slab(const wj_array *array, wj_slab slab, wj_error *error)
{
    unsigned char chunk[1 << 15];
    const size_t size = wj_array_element_bytes(array), runs = array->count / array->dims[0];
    const size_t run_bytes = array->dims[0] * size, piece_bytes = slab.count * size;
    const size_t together = run_bytes <= sizeof chunk / 4 ? sizeof chunk / run_bytes : 1;
    for (size_t run = 0; run < runs; run += together) {
        const size_t taken = runs - run < together ? runs - run : together;
        unsigned char *pieces = array->window->data + run * piece_bytes;
        WJ_TRY(wj_input_read(array->fd, array->path, taken > 1 ? chunk : pieces,
                             (taken - 1) * run_bytes + piece_bytes,
                             array->data_offset + run * run_bytes + slab.first * size, error));
        for (size_t i = 0; taken > 1 && i < taken; i++)
            memcpy(pieces + i * piece_bytes, chunk + i * run_bytes, piece_bytes);
    }
    return WJ_OK;
}

static size_t axis_length(const wj_array *array, size_t axis)
{
    return array->rank ? array->dims[axis] : 1;
}

static wj_status make_room(const wj_array *array, size_t axis, size_t bytes, wj_error *error)
{
    wj_array_window *window = array->window;
    if (window->data)
        return WJ_OK;
    window->held.axis = axis;
    return wj_dataset_make_room(array, axis, bytes, &window->span, &window->data, error);
}

// Makes the window hold this index of its axis.
static wj_status move_window(const wj_array *array, size_t index, wj_error *error)
{
    wj_array_window *window = array->window;
    wj_slab slab = window->held;
    if (index >= slab.first && index < slab.first + slab.count)
        return WJ_OK;
    slab.first = index - index % window->span;
    const size_t left = axis_length(array, slab.axis) - slab.first;
    slab.count = left < window->span ? left : window->span;
    window->held.count = 0;
    WJ_TRY((array->dataset ? wj_dataset_read : gather_slab)(array, slab, error));
    window->held = slab;
    return WJ_OK;
}

// Elements that follow each other in C order, and lie evenly spaced in the window.
typedef struct run {
    const unsigned char *data;
    size_t count, stride;
} run;

static wj_status find_run(const wj_array *array, size_t element, run *found, wj_error *error)
{
    const size_t rank = array->rank ? array->rank : 1;
    const wj_slab *held = &array->window->held;
    size_t index[WJ_ARRAY_MAX_RANK] = {0};
    for (size_t axis = rank; axis-- > 0; element /= axis_length(array, axis))
        index[axis] = element % axis_length(array, axis);
    WJ_TRY(move_window(array, index[held->axis], error));
    index[held->axis] -= held->first;
    found->data = array->window->data;
    for (size_t i = 0, stride = wj_array_element_bytes(array); i < rank; i++) {
        const size_t axis = array->is_fortran ? i : rank - 1 - i;
        const size_t length = axis == held->axis ? held->count : axis_length(array, axis);
        found->data += index[axis] * stride;
        if (axis == rank - 1)
            *found = (run){found->data, length - index[axis], stride};
        stride *= length;
    }
    return WJ_OK;
}

static wj_status read_raw(const wj_array *array, size_t first, size_t count, unsigned char *raw,
                          wj_error *error)
{
    const size_t size = wj_array_element_bytes(array);
    if (!array->window)
        return wj_input_read(array->fd, array->path, raw, count * size, array->data_offset + first * size,
                             error);
    WJ_TRY(make_room(array, 0, array->is_fortran ? SPREAD_WINDOW_BYTES : WINDOW_BYTES, error));
    for (size_t done = 0; done < count;) {
        run next = {0};
        WJ_TRY(find_run(array, first + done, &next, error));
        const size_t taken = count - done < next.count ? count - done : next.count;
        if (next.stride == size)
            memcpy(raw + done * size, next.data, taken * size);
        for (size_t i = 0; next.stride != size && i < taken; i++)
            memcpy(raw + (done + i) * size, next.data + i * next.stride, size);
        done += taken;
    }
    return WJ_OK;
}

wj_status wj_array_read_stored(const wj_array *array, size_t first, size_t count, void *out, uint32_t threads,
                               wj_error *error)
{
    const size_t size = wj_array_element_bytes(array);
    return array->window ? read_raw(array, first, count, out, error)
                         : wj_input_read_shared(array->fd, array->path, out, count * size,
                                                array->data_offset + first * size, threads, error);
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
    if (array->notes.has_unclear_rate)
        return wj_fail(error, WJ_BAD_INPUT,
                       "the rate of %s is unclear; save one positive number beside it, as Fs", array->path);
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

// A dataset's window runs along time. All channels finish with it before it moves on.
wj_status wj_array_read_channels(const wj_array *array, size_t first, size_t frames, float *out,
                                 size_t stride, wj_error *error)
{
    const size_t length = array->dims[array->rank - 1];
    if (array->dataset)
        WJ_TRY(make_room(array, array->rank - 1, WINDOW_BYTES, error));
    const size_t span = array->dataset ? array->window->span : length;
    for (size_t done = 0; done < frames;) {
        const size_t left = span - (first + done) % span, taken = frames - done < left ? frames - done : left;
        for (size_t c = 0; c < array->count / length; c++)
            WJ_TRY(
                wj_array_read_sound(array, c * length + first + done, taken, out + c * stride + done, error));
        done += taken;
    }
    return WJ_OK;
}

void wj_array_close(wj_array *array)
{
    wj_dataset_close(array);
    if (array->open)
        close(array->fd);
    free(array->window);
    array->open = false;
    array->window = NULL;
}
