// Uncompressed float TIFF. Whether it must be BigTIFF is known only at the end, and libtiff wants to know at
// the start, so the few fields are written here: each page has both kinds of directory before it, and the
// header alone says which kind counts.
#include "formats/tiff_read.h"
#include "plugins/io/write/writer.h"
#include "plugins/sample_rate.h"

#include <stdio.h>
#include <string.h>
#include <tiff.h>

// The description, which all pages share, follows the header.
enum { HEADER_BYTES = 16, NOTE_BYTES = 48, CLASSIC_BYTES = 144, DIRECTORY_BYTES = CLASSIC_BYTES + 240 };

// Frames of one axis are the rows of a single page.
typedef struct layout {
    uint64_t width, height, pages_per_frame;
} layout;

typedef struct record {
    unsigned char bytes[DIRECTORY_BYTES];
    size_t used;
} record;

static wj_status configure(wj_node *node, const wj_value *values)
{
    const wj_shape *shape = node->in_shape;
    if (shape->columns || shape->element != WJ_FLOAT32)
        return wj_refuse(node, &values[WJ_WRITE_FILE], "a TIFF holds real numbers, not %s; write a .npy",
                         shape->columns               ? "tables"
                         : shape->element == WJ_INT64 ? "counts"
                                                      : "complex ones");
    return WJ_OK;
}

static layout layout_of(const wj_shape *shape, size_t frames)
{
    return (layout){shape->axes[shape->rank - 1].count,
                    shape->rank > 1 ? shape->axes[shape->rank - 2].count : frames,
                    shape->rank > 2 ? shape->axes[0].count : 1};
}

static uint64_t page_bytes(layout pages)
{
    return pages.width * pages.height * sizeof(float);
}

static uint64_t directory_at(layout pages, uint64_t page)
{
    return HEADER_BYTES + NOTE_BYTES + page * (DIRECTORY_BYTES + page_bytes(pages));
}

// The machine is little-endian, like the file.
static void add(record *out, uint64_t number, size_t bytes)
{
    memcpy(out->bytes + out->used, &number, bytes);
    out->used += bytes;
}

// What wrote the file, and the rate if its rows are samples.
static void describe(const wj_node *node, char note[NOTE_BYTES])
{
    const double hz = wj_known_sample_rate(node->in_shape);
    if (hz > 0)
        snprintf(note, NOTE_BYTES, WJ_TIFF_RATE_NOTE "%.15g", hz);
    else
        snprintf(note, NOTE_BYTES, "warpjack");
}

static void add_directory(record *out, layout pages, uint64_t at, uint64_t next, size_t note_bytes,
                          bool is_big)
{
    const uint64_t offset_type = is_big ? TIFF_LONG8 : TIFF_LONG;
    const uint64_t fields[][3] = {
        {TIFFTAG_IMAGEWIDTH, TIFF_LONG, pages.width},
        {TIFFTAG_IMAGELENGTH, TIFF_LONG, pages.height},
        {TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, 32},
        {TIFFTAG_COMPRESSION, TIFF_SHORT, COMPRESSION_NONE},
        {TIFFTAG_PHOTOMETRIC, TIFF_SHORT, PHOTOMETRIC_MINISBLACK},
        {TIFFTAG_IMAGEDESCRIPTION, TIFF_ASCII, HEADER_BYTES},
        {TIFFTAG_STRIPOFFSETS, offset_type, at + DIRECTORY_BYTES},
        {TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, 1},
        {TIFFTAG_ROWSPERSTRIP, TIFF_LONG, pages.height},
        {TIFFTAG_STRIPBYTECOUNTS, offset_type, page_bytes(pages)},
        {TIFFTAG_SAMPLEFORMAT, TIFF_SHORT, SAMPLEFORMAT_IEEEFP},
    };
    enum { FIELDS = sizeof fields / sizeof *fields };
    _Static_assert(2 + 12 * FIELDS + 4 <= CLASSIC_BYTES &&
                       CLASSIC_BYTES + 8 + 20 * FIELDS + 8 <= DIRECTORY_BYTES,
                   "both directories must fit");
    const size_t word = is_big ? 8 : 4;
    add(out, FIELDS, is_big ? 8 : 2);
    for (size_t i = 0; i < FIELDS; i++) {
        add(out, fields[i][0], 2);
        add(out, fields[i][1], 2);
        add(out, fields[i][1] == TIFF_ASCII ? note_bytes : 1, word); // of values
        add(out, fields[i][2], word);
    }
    add(out, next, word);
}

static bool needs_big(layout pages, uint64_t count)
{
    return directory_at(pages, count) > UINT32_MAX;
}

// Of one page among `count`. The classic directories end where their offsets do.
static wj_status write_directories(wj_node *node, layout pages, uint64_t page, uint64_t count)
{
    wj_writer *self = node->setup;
    if (pages.width > UINT32_MAX || pages.height > UINT32_MAX)
        return wj_fail(node->error, WJ_BAD_INPUT, "a side of %s would pass %u pixels; write a .npy",
                       self->path, UINT32_MAX);
    const uint64_t at = directory_at(pages, page),
                   next = page + 1 < count ? directory_at(pages, page + 1) : 0;
    char note[NOTE_BYTES];
    describe(node, note);
    record both = {0};
    add_directory(&both, pages, at, needs_big(pages, page + 2) ? 0 : next, strlen(note) + 1, false);
    both.used = CLASSIC_BYTES;
    add_directory(&both, pages, at, next ? next + CLASSIC_BYTES : 0, strlen(note) + 1, true);
    return wj_output_write_at(&self->file, both.bytes, DIRECTORY_BYTES, at, node->error);
}

// Dropped frames leave zeros.
static wj_status put(wj_node *node, const wj_write_frame *frame, size_t place)
{
    wj_writer *self = node->setup;
    const layout pages = layout_of(node->in_shape, 1);
    const uint64_t bytes = page_bytes(pages), first = place * pages.pages_per_frame;
    if (node->in_shape->rank == 1)
        return wj_output_write_at(&self->file, frame->data, bytes,
                                  directory_at(pages, 0) + DIRECTORY_BYTES + place * bytes, node->error);
    for (uint64_t i = 0; i < pages.pages_per_frame; i++)
        WJ_TRY(wj_output_write_at(&self->file, (const char *)frame->data + i * bytes, bytes,
                                  directory_at(pages, first + i) + DIRECTORY_BYTES, node->error));
    // Backward to the page that was the last, so that a reader never follows a link to nothing.
    const uint64_t count = first + pages.pages_per_frame;
    const uint64_t was_last = place > 0 ? self->count * pages.pages_per_frame - 1 : 0;
    for (uint64_t page = count; page-- > was_last;)
        WJ_TRY(write_directories(node, pages, page, count));
    return WJ_OK;
}

static wj_status finish(wj_node *node)
{
    wj_writer *self = node->setup;
    const layout pages = layout_of(node->in_shape, self->count);
    const bool is_one_page = node->in_shape->rank == 1;
    const bool is_big = needs_big(pages, is_one_page ? 1 : self->count * pages.pages_per_frame);
    if (is_one_page)
        WJ_TRY(write_directories(node, pages, 0, 1));
    record header = {0};
    add(&header, TIFF_LITTLEENDIAN, 2);
    add(&header, is_big ? TIFF_VERSION_BIG : TIFF_VERSION_CLASSIC, 2);
    if (is_big)
        add(&header, sizeof(uint64_t), 4); // an offset's size
    add(&header, directory_at(pages, 0) + (is_big ? CLASSIC_BYTES : 0), is_big ? 8 : 4);
    describe(node, (char *)header.bytes + HEADER_BYTES);
    return wj_output_write_at(&self->file, header.bytes, HEADER_BYTES + NOTE_BYTES, 0, node->error);
}

const wj_write_format wj_write_tif = {
    .extension = ".tif", .most_synced_axes = 2, .configure = configure, .put = put, .finish = finish};
const wj_write_format wj_write_tiff = {
    .extension = ".tiff", .most_synced_axes = 2, .configure = configure, .put = put, .finish = finish};
