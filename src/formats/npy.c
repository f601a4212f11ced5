#include "formats/npy.h"

#include "base/machine.h"
#include "base/message.h"
#include "formats/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "arrays are written as they lie in memory");

static const char magic[] = "\x93NUMPY";
static const char digits[] = "0123456789";
enum { MAGIC_BYTES = sizeof magic - 1, MAX_HEADER_BYTES = 4096, STREAM_WINDOW_BYTES = 128 << 20 };

// In Fortran order the first axis is the fastest, so each of its indices is spread over the whole file. The
// window holds `span` of them, in the file's order.
typedef struct wj_npy_window {
    size_t span;
    size_t first, count; // the indices that it holds now
    unsigned char data[];
} wj_npy_window;

static size_t element_bytes(const wj_npy *npy)
{
    return npy->part.bytes * (npy->is_complex ? 2 : 1);
}

// The text of a key's value in the header's Python dictionary; empty if the key is missing.
static const char *find_value(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    at = at ? strchr(at, ':') : NULL;
    return at ? at + 1 + strspn(at + 1, " '\"") : "";
}

static bool parse_type(wj_npy *npy, const char *type)
{
    size_t bytes = 0;
    if (strlen(type) < 3 || !strchr("<>|=", type[0]) ||
        !wj_parse_count(type + 2, strspn(type + 2, digits), 16, &bytes))
        return false;
    npy->is_complex = type[1] == 'c';
    npy->part = npy->is_complex ? (wj_scalar){'f', bytes / 2} : (wj_scalar){type[1], bytes};
    npy->part.swapped = type[0] == '>';
    return wj_scalar_is_known(npy->part);
}

static wj_status parse_shape(wj_npy *npy, const char *text, wj_error *error)
{
    npy->count = 1;
    bool valid = *text == '(';
    while (valid) {
        text += strspn(text, "(, L");
        if (*text == ')')
            break;
        if (npy->rank == WJ_NPY_MAX_RANK)
            return wj_fail(error, WJ_BAD_INPUT, "%s has more than %d axes", npy->path, WJ_NPY_MAX_RANK);
        const size_t length = strspn(text, digits);
        size_t *dim = &npy->dims[npy->rank++];
        valid = wj_parse_count(text, length, SIZE_MAX, dim) &&
                !__builtin_mul_overflow(npy->count, *dim, &npy->count);
        text += length;
    }
    if (!valid)
        return wj_fail(error, WJ_BAD_INPUT, "%s has a damaged header", npy->path);
    return npy->count ? WJ_OK : wj_fail(error, WJ_BAD_INPUT, "%s holds an empty array", npy->path);
}

static wj_status make_window(wj_npy *npy, size_t most_bytes, wj_error *error)
{
    const size_t index_bytes = npy->count / npy->dims[0] * element_bytes(npy), fit = most_bytes / index_bytes;
    const size_t span = fit < 1 ? 1 : fit < npy->dims[0] ? fit : npy->dims[0], bytes = span * index_bytes;
    npy->window = bytes < wj_available_memory() / 2 ? malloc(sizeof *npy->window + bytes) : NULL;
    if (!npy->window)
        return wj_fail(error, WJ_NO_MEMORY,
                       "%s is in Fortran order and too large for memory; save it in C order", npy->path);
    *npy->window = (wj_npy_window){.span = span};
    return WJ_OK;
}

static wj_status read_header(wj_npy *npy, uint64_t file_bytes, size_t window_bytes, wj_error *error)
{
    unsigned char start[MAGIC_BYTES + 6] = {0};
    if (file_bytes >= sizeof start)
        WJ_TRY(wj_input_read(npy->fd, npy->path, start, sizeof start, 0, error));
    if (memcmp(start, magic, MAGIC_BYTES) != 0)
        return wj_fail(error, WJ_BAD_INPUT, "%s is not a .npy file", npy->path);
    if (start[MAGIC_BYTES] < 1 || start[MAGIC_BYTES] > 3)
        return wj_fail(error, WJ_BAD_INPUT, "%s is a .npy file of version %d; only 1 to 3 are known",
                       npy->path, start[MAGIC_BYTES]);

    uint32_t length = 0;
    const size_t length_bytes = start[MAGIC_BYTES] == 1 ? 2 : 4, text_offset = MAGIC_BYTES + 2 + length_bytes;
    memcpy(&length, start + MAGIC_BYTES + 2, length_bytes);
    char header[MAX_HEADER_BYTES + 1] = "";
    if (length > MAX_HEADER_BYTES)
        return wj_fail(error, WJ_BAD_INPUT, "%s has a damaged header", npy->path);
    WJ_TRY(wj_input_read(npy->fd, npy->path, header, length, text_offset, error));
    npy->data_offset = text_offset + length;

    const char *type = find_value(header, "descr");
    if (!parse_type(npy, type))
        return wj_fail(error, WJ_BAD_INPUT,
                       "%s holds '%.*s'; save it as integers, float32, float64 or complex", npy->path,
                       (int)strcspn(type, "'\""), type);
    WJ_TRY(parse_shape(npy, find_value(header, "shape"), error));
    const size_t present = (file_bytes - npy->data_offset) / element_bytes(npy);
    if (present < npy->count)
        return wj_fail(error, WJ_BAD_INPUT, "%s is cut short: it holds %zu of its %zu values", npy->path,
                       present, npy->count);
    const bool is_fortran = npy->rank > 1 && *find_value(header, "fortran_order") == 'T';
    return is_fortran ? make_window(npy, window_bytes, error) : WJ_OK;
}

static wj_status open_array(wj_npy *npy, const char *path, size_t window_bytes, wj_error *error)
{
    uint64_t bytes = 0;
    *npy = (wj_npy){0};
    snprintf(npy->path, sizeof npy->path, "%s", path);
    WJ_TRY(wj_input_open(path, &npy->fd, &bytes, error));
    npy->open = true;
    const wj_status status = read_header(npy, bytes, window_bytes, error);
    if (status != WJ_OK)
        wj_npy_close(npy);
    return status;
}

wj_status wj_npy_open(wj_npy *npy, const char *path, wj_error *error)
{
    return open_array(npy, path, SIZE_MAX, error);
}

wj_status wj_npy_open_stream(wj_npy *npy, const char *path, wj_error *error)
{
    return open_array(npy, path, STREAM_WINDOW_BYTES, error);
}

// The file is a row of runs along the first axis, and the window takes a piece of each. Short runs are read
// many at a time, since a system call costs more than the bytes between the pieces.
static wj_status move_window(const wj_npy *npy, size_t index, wj_error *error)
{
    unsigned char chunk[1 << 15];
    wj_npy_window *window = npy->window;
    const size_t size = element_bytes(npy), runs = npy->count / npy->dims[0], run_bytes = npy->dims[0] * size;
    const size_t first = index - index % window->span, left = npy->dims[0] - first;
    const size_t count = left < window->span ? left : window->span;
    const size_t together = run_bytes <= sizeof chunk / 4 ? sizeof chunk / run_bytes : 1;
    window->count = 0;
    for (size_t run = 0; run < runs; run += together) {
        const size_t taken = runs - run < together ? runs - run : together;
        unsigned char *pieces = window->data + run * count * size;
        WJ_TRY(wj_input_read(npy->fd, npy->path, taken > 1 ? chunk : pieces,
                             (taken - 1) * run_bytes + count * size,
                             npy->data_offset + run * run_bytes + first * size, error));
        for (size_t i = 0; taken > 1 && i < taken; i++)
            memcpy(pieces + i * count * size, chunk + i * run_bytes, count * size);
    }
    window->first = first;
    window->count = count;
    return WJ_OK;
}

static wj_status read_raw(const wj_npy *npy, size_t first, size_t count, unsigned char *raw, wj_error *error)
{
    const size_t size = element_bytes(npy);
    const wj_npy_window *window = npy->window;
    if (!window)
        return wj_input_read(npy->fd, npy->path, raw, count * size, npy->data_offset + first * size, error);
    for (size_t i = 0; i < count; i++) {
        size_t index = first + i, run = 0;
        for (size_t axis = npy->rank - 1; axis > 0; index /= npy->dims[axis--])
            run = run * npy->dims[axis] + index % npy->dims[axis];
        if (index < window->first || index >= window->first + window->count)
            WJ_TRY(move_window(npy, index, error));
        memcpy(raw + i * size, window->data + (run * window->count + index - window->first) * size, size);
    }
    return WJ_OK;
}

// Fills whichever of `floats` and `doubles` is not NULL.
static wj_status read_converted(const wj_npy *npy, size_t first, size_t count, float *floats, double *doubles,
                                wj_error *error)
{
    unsigned char raw[1 << 15];
    const size_t chunk = sizeof raw / element_bytes(npy);
    for (size_t done = 0; done < count; done += chunk) {
        const size_t elements = count - done < chunk ? count - done : chunk;
        WJ_TRY(read_raw(npy, first + done, elements, raw, error));
        for (size_t at = 0; at < elements * element_bytes(npy); at += npy->part.bytes) {
            if (floats)
                *floats++ = (float)wj_scalar_decode(npy->part, raw + at);
            else if (doubles)
                *doubles++ = wj_scalar_decode(npy->part, raw + at);
        }
    }
    return WJ_OK;
}

// NumPy's default type is worth a loop that the compiler can vectorise.
static wj_status read_narrowed(const wj_npy *npy, size_t first, size_t count, float *out, wj_error *error)
{
    enum { CHUNK = 1 << 13 };
    double wide[CHUNK];
    for (size_t done = 0; done < count; done += CHUNK) {
        const size_t elements = count - done < CHUNK ? count - done : CHUNK;
        WJ_TRY(read_raw(npy, first + done, elements, (unsigned char *)wide, error));
        for (size_t i = 0; i < elements; i++)
            out[done + i] = (float)wide[i];
    }
    return WJ_OK;
}

wj_status wj_npy_read_floats(const wj_npy *npy, size_t first, size_t count, float *out, wj_error *error)
{
    const bool is_native = npy->part.kind == 'f' && !npy->part.swapped;
    if (is_native && npy->part.bytes == sizeof(float))
        return read_raw(npy, first, count, (unsigned char *)out, error);
    if (is_native && npy->part.bytes == sizeof(double) && !npy->is_complex)
        return read_narrowed(npy, first, count, out, error);
    return read_converted(npy, first, count, out, NULL, error);
}

wj_status wj_npy_read_doubles(const wj_npy *npy, size_t first, size_t count, double *out, wj_error *error)
{
    return read_converted(npy, first, count, NULL, out, error);
}

wj_status wj_npy_check_sound(const wj_npy *npy, wj_error *error)
{
    const wj_scalar type = npy->part;
    if (type.kind == 'f' || (type.kind == 'i' && (type.bytes == 2 || type.bytes == 4)))
        return WJ_OK;
    char name[32] = "booleans";
    if (type.kind != 'b')
        snprintf(name, sizeof name, "%sint%zu", type.kind == 'u' ? "u" : "", 8 * type.bytes);
    return wj_fail(error, WJ_BAD_INPUT,
                   "%s holds %s, whose full scale is not known; save sound as float, int16 or int32",
                   npy->path, name);
}

wj_status wj_npy_read_sound(const wj_npy *npy, size_t first, size_t count, float *out, wj_error *error)
{
    WJ_TRY(wj_npy_check_sound(npy, error));
    WJ_TRY(wj_npy_read_floats(npy, first, count, out, error));
    const float scale = npy->part.bytes == 2 ? 0x1p-15F : 0x1p-31F;
    for (size_t i = 0; npy->part.kind == 'i' && i < count; i++)
        out[i] *= scale;
    return WJ_OK;
}

void wj_npy_close(wj_npy *npy)
{
    if (npy->open)
        close(npy->fd);
    free(npy->window);
    npy->open = false;
    npy->window = NULL;
}

wj_status wj_npy_write_header(wj_output *output, wj_element element, size_t rank, const size_t *dims,
                              wj_error *error)
{
    static const char *const types[] = {[WJ_FLOAT32] = "<f4", [WJ_COMPLEX64] = "<c8", [WJ_INT64] = "<i8"};
    char shape[WJ_NPY_MAX_RANK * 22 + 1] = "";
    for (size_t i = 0, at = 0; i < rank; i++)
        at += (size_t)snprintf(shape + at, sizeof shape - at, "%zu, ", dims[i]);

    enum { TEXT_OFFSET = MAGIC_BYTES + 4, TEXT_BYTES = WJ_NPY_HEADER_BYTES - TEXT_OFFSET };
    char text[TEXT_BYTES], header[WJ_NPY_HEADER_BYTES + 1];
    snprintf(text, sizeof text, "{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", types[element],
             shape);
    snprintf(header, sizeof header, "%s%c%c%c%c%-*s\n", magic, 1, 0, TEXT_BYTES, 0, TEXT_BYTES - 1, text);
    return wj_output_write_at(output, header, WJ_NPY_HEADER_BYTES, 0, error);
}

wj_status wj_npy_save_floats(const char *path, const float *values, size_t rank, const size_t *dims,
                             wj_error *error)
{
    size_t bytes = sizeof *values;
    for (size_t i = 0; i < rank; i++)
        bytes *= dims[i];
    wj_output output;
    WJ_TRY(wj_output_open(&output, path, error));
    wj_status status = wj_npy_write_header(&output, WJ_FLOAT32, rank, dims, error);
    if (status == WJ_OK)
        status = wj_output_write_at(&output, values, bytes, WJ_NPY_HEADER_BYTES, error);
    return wj_output_finish(&output, status, error);
}
