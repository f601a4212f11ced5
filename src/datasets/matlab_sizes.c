// matio takes a variable's count of numbers from its dimensions alone, passes over one that is cut short, and
// stops unpacking one before its checksum. The layouts are those of MathWorks' "MAT-File Format".
#include "datasets/sizes.h"

#include <matio.h>
#include <stdbool.h>
#include <zlib.h>

enum { HEADER_BYTES = 128, TAG_BYTES = 8, MAX_DEPTH = 32 };

static const char cut_short[] = "the file is cut short";

typedef struct reader {
    FILE *file;
    bool is_big_endian;
} reader;

// 0 past the end.
static uint32_t word_at(reader self, off_t at)
{
    uint32_t word = 0;
    if (fseeko(self.file, at, SEEK_SET) != 0 || fread(&word, sizeof word, 1, self.file) != 1)
        return 0;
    return self.is_big_endian ? __builtin_bswap32(word) : word;
}

static off_t size_of(FILE *file)
{
    return fseeko(file, 0, SEEK_END) == 0 ? ftello(file) : 0;
}

// Each variable has five words, its name and its numbers. The digits of the first word are its byte order, 0,
// the type of the numbers and the kind of matrix.
const char *wj_find_mat4_fault(FILE *file)
{
    static const double number_bytes[10] = {8, 4, 4, 2, 2, 1};
    const off_t end = size_of(file);
    for (off_t at = 0; at < end;) {
        const reader self = {file, word_at((reader){file}, at) > 9999};
        const uint32_t type = word_at(self, at), is_complex = word_at(self, at + 12);
        const double count = (double)word_at(self, at + 4) * word_at(self, at + 8) * (1.0 + is_complex);
        const uint32_t name_bytes = word_at(self, at + 16);
        const double bytes = 20.0 + name_bytes + count * number_bytes[type / 10 % 10];
        if (bytes > (double)(end - at) || name_bytes == 0)
            return "the file is cut short, or a variable does not have the size that it is given";
        at += (off_t)bytes;
    }
    return NULL;
}

typedef struct element {
    uint32_t type, bytes;
    off_t start, next; // of its data, and of the element after it
} element;

// Up to four bytes may lie in the tag itself.
static element element_at(reader self, off_t at)
{
    const uint32_t first = word_at(self, at);
    if (first >> 16)
        return (element){first & 0xffff, first >> 16, at + 4, at + TAG_BYTES};
    const uint32_t bytes = word_at(self, at + 4);
    return (element){first, bytes, at + TAG_BYTES, at + TAG_BYTES + ((off_t)bytes + 7) / 8 * 8};
}

// MATLAB stores numbers in a narrower type than their class where that loses nothing.
static bool holds_numbers(element part, uint32_t class, double count)
{
    static const size_t type_bytes[] = {
        [MAT_T_INT8] = 1,   [MAT_T_UINT8] = 1,  [MAT_T_INT16] = 2,  [MAT_T_UINT16] = 2, [MAT_T_INT32] = 4,
        [MAT_T_UINT32] = 4, [MAT_T_SINGLE] = 4, [MAT_T_DOUBLE] = 8, [MAT_T_INT64] = 8,  [MAT_T_UINT64] = 8};
    static const uint32_t own_types[] = {
        [MAT_C_DOUBLE] = MAT_T_DOUBLE, [MAT_C_SINGLE] = MAT_T_SINGLE, [MAT_C_INT8] = MAT_T_INT8,
        [MAT_C_UINT8] = MAT_T_UINT8,   [MAT_C_INT16] = MAT_T_INT16,   [MAT_C_UINT16] = MAT_T_UINT16,
        [MAT_C_INT32] = MAT_T_INT32,   [MAT_C_UINT32] = MAT_T_UINT32, [MAT_C_INT64] = MAT_T_INT64,
        [MAT_C_UINT64] = MAT_T_UINT64};
    const size_t bytes = part.type <= MAT_T_UINT64 ? type_bytes[part.type] : 0;
    const bool is_narrower =
        bytes < type_bytes[own_types[class]] && (part.type != MAT_T_SINGLE || class == MAT_C_DOUBLE);
    const bool is_octaves = class == MAT_C_SINGLE && bytes == 4; // which packs large whole numbers as int32
    return part.bytes == count * (double)bytes &&
           (count == 0 || (bytes > 0 && (part.type == own_types[class] || is_narrower || is_octaves)));
}

// Looks only into what can be read: numbers, and the structs that hold them.
static bool matrix_fits(reader self, element matrix, int depth)
{
    const off_t end = matrix.start + matrix.bytes;
    const element flags = element_at(self, matrix.start), dims = element_at(self, flags.next);
    const uint32_t class = word_at(self, flags.start) & 0xff;
    const bool is_complex = word_at(self, flags.start) & MAT_F_COMPLEX;
    const bool is_numeric = class >= MAT_C_DOUBLE && class <= MAT_C_UINT64;
    if (matrix.bytes == 0 || depth > MAX_DEPTH || (!is_numeric && class != MAT_C_STRUCT))
        return true;
    if (flags.bytes != 8 || dims.next > end)
        return false;
    element part = element_at(self, dims.next); // the name
    double count = 1;
    for (uint32_t at = 0; at + 4 <= dims.bytes; at += 4)
        count *= word_at(self, dims.start + at);
    for (int i = 0; is_numeric && i < 1 + is_complex; i++) {
        part = element_at(self, part.next);
        if (!holds_numbers(part, class, count))
            return false;
    }
    while (!is_numeric && part.next < end) {
        part = element_at(self, part.next);
        if (part.start + part.bytes > end ||
            (part.type == MAT_T_MATRIX && !matrix_fits(self, part, depth + 1)))
            return false;
    }
    return part.start + part.bytes <= end && end <= part.next;
}

static bool unpacks(FILE *file, element packed)
{
    unsigned char in[1 << 16], out[1 << 16];
    size_t bytes = packed.bytes;
    z_stream stream = {0};
    int result = fseeko(file, packed.start, SEEK_SET) == 0 ? inflateInit(&stream) : Z_ERRNO;
    while (result == Z_OK) {
        if (stream.avail_in == 0) {
            stream.next_in = in;
            stream.avail_in = (uInt)fread(in, 1, bytes < sizeof in ? bytes : sizeof in, file);
            bytes -= stream.avail_in;
        }
        stream.next_out = out;
        stream.avail_out = sizeof out;
        result = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    return result == Z_STREAM_END;
}

const char *wj_find_mat5_fault(FILE *file)
{
    const off_t end = size_of(file);
    const reader self = {file, word_at((reader){file}, HEADER_BYTES - 4) >> 24 == 'I'};
    if (end < HEADER_BYTES)
        return cut_short;
    for (off_t at = HEADER_BYTES; at < end;) {
        const element variable = element_at(self, at);
        at = variable.start + variable.bytes;
        if (at > end)
            return cut_short;
        if (variable.type == MAT_T_COMPRESSED && !unpacks(file, variable))
            return "the file is damaged: a variable fails its checksum";
        if (variable.type == MAT_T_MATRIX && !matrix_fits(self, variable, 0))
            return "the file is damaged: a variable does not have the size or type that it is given";
    }
    return NULL;
}
