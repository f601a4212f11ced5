#include "formats/npy.h"

#include "base/message.h"
#include "formats/text.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "arrays are written as they lie in memory");

static const char magic[] = "\x93NUMPY";
static const char digits[] = "0123456789";
enum { MAGIC_BYTES = sizeof magic - 1, MAX_HEADER_BYTES = 4096 };

// The text of a key's value in the header's Python dictionary; empty if the key is missing.
static const char *find_value(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    at = at ? strchr(at, ':') : NULL;
    return at ? at + 1 + strspn(at + 1, " '\"") : "";
}

static bool parse_type(wj_array *array, const char *type)
{
    size_t bytes = 0;
    if (strlen(type) < 3 || !strchr("<>|=", type[0]) ||
        !wj_parse_count(type + 2, strspn(type + 2, digits), 16, &bytes))
        return false;
    array->is_complex = type[1] == 'c';
    array->part = array->is_complex ? (wj_scalar){'f', bytes / 2} : (wj_scalar){type[1], bytes};
    array->part.swapped = type[0] == '>';
    return wj_scalar_is_known(array->part);
}

static wj_status parse_shape(wj_array *array, const char *text, wj_error *error)
{
    array->count = 1;
    bool valid = *text == '(';
    while (valid) {
        text += strspn(text, "(, L");
        if (*text == ')')
            break;
        if (array->rank == WJ_ARRAY_MAX_RANK)
            return wj_fail(error, WJ_BAD_INPUT, "%s has more than %d axes", array->path, WJ_ARRAY_MAX_RANK);
        const size_t length = strspn(text, digits);
        size_t *dim = &array->dims[array->rank++];
        valid = wj_parse_count(text, length, SIZE_MAX, dim) &&
                !__builtin_mul_overflow(array->count, *dim, &array->count);
        text += length;
    }
    if (!valid)
        return wj_fail(error, WJ_BAD_INPUT, "%s has a damaged header", array->path);
    return array->count ? WJ_OK : wj_fail(error, WJ_BAD_INPUT, "%s holds an empty array", array->path);
}

wj_status wj_npy_read_header(wj_array *array, uint64_t file_bytes, wj_error *error)
{
    unsigned char start[MAGIC_BYTES + 6] = {0};
    if (file_bytes >= sizeof start)
        WJ_TRY(wj_input_read(array->fd, array->path, start, sizeof start, 0, error));
    if (memcmp(start, magic, MAGIC_BYTES) != 0)
        return wj_fail(error, WJ_BAD_INPUT, "%s is not a .npy file", array->path);
    if (start[MAGIC_BYTES] < 1 || start[MAGIC_BYTES] > 3)
        return wj_fail(error, WJ_BAD_INPUT, "%s is a .npy file of version %d; only 1 to 3 are known",
                       array->path, start[MAGIC_BYTES]);

    uint32_t length = 0;
    const size_t length_bytes = start[MAGIC_BYTES] == 1 ? 2 : 4, text_offset = MAGIC_BYTES + 2 + length_bytes;
    memcpy(&length, start + MAGIC_BYTES + 2, length_bytes);
    char header[MAX_HEADER_BYTES + 1] = "";
    if (length > MAX_HEADER_BYTES)
        return wj_fail(error, WJ_BAD_INPUT, "%s has a damaged header", array->path);
    WJ_TRY(wj_input_read(array->fd, array->path, header, length, text_offset, error));
    array->data_offset = text_offset + length;

    const char *type = find_value(header, "descr");
    if (!parse_type(array, type))
        return wj_fail(error, WJ_BAD_INPUT,
                       "%s holds '%.*s'; save it as integers, float32, float64 or complex", array->path,
                       (int)strcspn(type, "'\""), type);
    WJ_TRY(parse_shape(array, find_value(header, "shape"), error));
    const size_t present = (file_bytes - array->data_offset) / wj_array_element_bytes(array);
    if (present < array->count)
        return wj_fail(error, WJ_BAD_INPUT, "%s is cut short: it holds %zu of its %zu values", array->path,
                       present, array->count);
    array->is_vector = array->rank <= 1;
    array->is_fortran = array->rank > 1 && *find_value(header, "fortran_order") == 'T';
    return WJ_OK;
}

wj_status wj_npy_write_header(wj_output *output, wj_npy_type type, size_t rank, const size_t *dims,
                              wj_error *error)
{
    static const char *const types[] = {[WJ_NPY_FLOAT32] = "<f4",
                                        [WJ_NPY_COMPLEX64] = "<c8",
                                        [WJ_NPY_INT64] = "<i8",
                                        [WJ_NPY_FLOAT64] = "<f8"};
    char shape[WJ_ARRAY_MAX_RANK * 22 + 1] = "";
    for (size_t i = 0, at = 0; i < rank; i++)
        at += (size_t)snprintf(shape + at, sizeof shape - at, "%zu, ", dims[i]);

    enum { TEXT_OFFSET = MAGIC_BYTES + 4, TEXT_BYTES = WJ_NPY_HEADER_BYTES - TEXT_OFFSET };
    char text[TEXT_BYTES], header[WJ_NPY_HEADER_BYTES + 1];
    snprintf(text, sizeof text, "{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", types[type],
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
    wj_status status = wj_npy_write_header(&output, WJ_NPY_FLOAT32, rank, dims, error);
    if (status == WJ_OK)
        status = wj_output_write_at(&output, values, bytes, WJ_NPY_HEADER_BYTES, error);
    return wj_output_finish(&output, status, error);
}
