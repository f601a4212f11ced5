// libtiff 4.5 counts all pages each time that it turns to a SubIFD, which takes minutes for a long stack. So
// the two tags that are needed are read here.
#include "formats/tiff_subifds.h"

#include <tiffio.h>

enum { MAX_SUBIFDS = 64, MAX_EARLY_TAGS = 8 }; // tags are sorted, and ours are the lowest

typedef struct image {
    uint64_t kind, width;
    uint64_t next; // the offset of another, or 0
} image;

static wj_status read_number(const wj_tiff *tiff, uint64_t offset, size_t bytes, uint64_t *number,
                             wj_error *error)
{
    unsigned char raw[sizeof *number];
    if (offset > INT64_MAX / 2)
        return wj_fail(error, WJ_BAD_INPUT, "%s is cut short", tiff->path);
    WJ_TRY(wj_input_read(TIFFFileno(tiff->file), tiff->path, raw, bytes, offset, error));
    *number = 0;
    for (size_t i = 0; i < bytes; i++)
        *number = *number << 8 | raw[TIFFIsBigEndian(tiff->file) ? i : bytes - 1 - i];
    return WJ_OK;
}

// A directory is a count, its entries and the offset of the next. An entry is a tag, a type, a count and a
// value.
static wj_status read_image(const wj_tiff *tiff, uint64_t offset, image *found, wj_error *error)
{
    const size_t word = TIFFIsBigTIFF(tiff->file) ? 8 : 4, count_bytes = word == 8 ? 8 : 2,
                 entry_bytes = 4 + 2 * word;
    uint64_t count = 0;
    *found = (image){.width = UINT64_MAX};
    WJ_TRY(read_number(tiff, offset, count_bytes, &count, error));
    for (uint64_t i = 0, at = offset + count_bytes; i < count && i < MAX_EARLY_TAGS; i++, at += entry_bytes) {
        uint64_t tag = 0, type = 0;
        WJ_TRY(read_number(tiff, at, 2, &tag, error));
        WJ_TRY(read_number(tiff, at + 2, 2, &type, error));
        const size_t bytes = type == TIFF_SHORT ? 2 : type == TIFF_LONG ? 4 : word;
        if (tag == TIFFTAG_SUBFILETYPE || tag == TIFFTAG_IMAGEWIDTH)
            WJ_TRY(read_number(tiff, at + 4 + word, bytes,
                               tag == TIFFTAG_IMAGEWIDTH ? &found->width : &found->kind, error));
    }
    return read_number(tiff, offset + count_bytes + count * entry_bytes, word, &found->next, error);
}

// The levels of a pyramid are not always marked as reduced.
static bool is_preview(const wj_tiff *tiff, image under)
{
    uint32_t kind = 0, width = 0;
    TIFFGetField(tiff->file, TIFFTAG_SUBFILETYPE, &kind);
    TIFFGetField(tiff->file, TIFFTAG_IMAGEWIDTH, &width);
    return under.kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK) ||
           (!(kind & FILETYPE_REDUCEDIMAGE) && under.width < width);
}

wj_status wj_tiff_check_subifds(const wj_tiff *tiff, wj_error *error)
{
    uint16_t count = 0;
    const uint64_t *listed = NULL;
    image under = {0};
    TIFFGetField(tiff->file, TIFFTAG_SUBIFD, &count, &listed);
    for (size_t i = 0; i < count || under.next; i++) { // the last that is listed may lead to more
        const uint64_t offset = i < count ? listed[i] : under.next;
        if (i == MAX_SUBIFDS)
            return wj_fail(error, WJ_BAD_INPUT, "%s has more than the limit of %d SubIFDs under a page",
                           tiff->path, MAX_SUBIFDS);
        if (offset == 0) // a place that its writer never filled
            continue;
        WJ_TRY(read_image(tiff, offset, &under, error));
        if (!is_preview(tiff, under))
            return wj_fail(error, WJ_BAD_INPUT,
                           "%s has a full image under page %zu, as a SubIFD, which could be part of the "
                           "stack or a note to the page; save each image as a page of its own",
                           tiff->path, TIFFCurrentDirectory(tiff->file) + (size_t)1);
    }
    return WJ_OK;
}
