#include "formats/tiff_read.h"

#include "base/message.h"
#include "formats/text.h"
#include "formats/tiff_subifds.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <tiffio.h>
#include <unistd.h>

enum { MAX_SIDE = 1 << 24, MAX_BAND_PIXELS = 1 << 28, MAX_LIBTIFF_BYTES = INT32_MAX };
enum { METAMORPH_PLANES_TAG = 33629 }; // has an entry for each image

// The piece that libtiff decodes at once: a tile, or a row of a strip.
typedef struct piece {
    uint32_t width, height;
} piece;

bool wj_is_tiff_name(const char *path)
{
    return wj_has_extension(path, ".tif") || wj_has_extension(path, ".tiff");
}

// Takes libtiff's messages, which it would otherwise print. Warnings come without a reader, and are dropped.
__attribute__((format(printf, 4, 0))) static int note_fault(TIFF *file, void *reader, const char *module,
                                                            const char *format, va_list arguments)
{
    (void)file, (void)module;
    wj_tiff *tiff = reader;
    if (tiff && !tiff->fault[0])
        vsnprintf(tiff->fault, sizeof tiff->fault, format, arguments);
    for (char *end = tiff ? strchr(tiff->fault, '\n') : NULL; end; end = strchr(end, '\n'))
        *end = ' ';
    return 1;
}

static wj_status damaged(const wj_tiff *tiff, wj_error *error)
{
    return wj_fail(error, WJ_BAD_INPUT, "%s is damaged or not a TIFF%s%s", tiff->path,
                   tiff->fault[0] ? ": " : "", tiff->fault);
}

static uint16_t short_field(const wj_tiff *tiff, uint32_t tag, uint16_t fallback)
{
    TIFFGetField(tiff->file, tag, &fallback);
    return fallback;
}

static uint32_t long_field(const wj_tiff *tiff, uint32_t tag, uint32_t fallback)
{
    TIFFGetField(tiff->file, tag, &fallback);
    return fallback;
}

static piece piece_of(const wj_tiff *tiff)
{
    if (!TIFFIsTiled(tiff->file))
        return (piece){tiff->page.width, 1};
    return (piece){long_field(tiff, TIFFTAG_TILEWIDTH, 0), long_field(tiff, TIFFTAG_TILELENGTH, 0)};
}

static wj_phrase say_page(wj_tiff_page page)
{
    wj_phrase phrase;
    const char *kind = page.pixel.kind == 'f' ? "float" : page.pixel.kind == 'i' ? "int" : "uint";
    snprintf(phrase.text, sizeof phrase.text, "%u rows of %u %s%zu", page.height, page.width, kind,
             8 * page.pixel.bytes);
    return phrase;
}

static wj_status describe_page(const wj_tiff *tiff, wj_tiff_page *page, wj_error *error)
{
    static const char kinds[] = {[SAMPLEFORMAT_UINT] = 'u',
                                 [SAMPLEFORMAT_INT] = 'i',
                                 [SAMPLEFORMAT_IEEEFP] = 'f',
                                 [SAMPLEFORMAT_VOID] = 'u'};
    const uint16_t bits = short_field(tiff, TIFFTAG_BITSPERSAMPLE, 1);
    const uint16_t format = short_field(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    const uint16_t compression = short_field(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    *page = (wj_tiff_page){long_field(tiff, TIFFTAG_IMAGEWIDTH, 0),
                           long_field(tiff, TIFFTAG_IMAGELENGTH, 0),
                           {kinds[format < sizeof kinds ? format : 0], bits / 8U}};
    if (short_field(tiff, TIFFTAG_SAMPLESPERPIXEL, 1) != 1 ||
        short_field(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK) > PHOTOMETRIC_MINISBLACK)
        return wj_fail(error, WJ_BAD_INPUT, "%s is in colour or has alpha; save it as plain grey",
                       tiff->path);
    if (bits % 8 != 0 || !wj_scalar_is_known(page->pixel))
        return wj_fail(
            error, WJ_BAD_INPUT,
            "%s has %u-bit pixels of sample format %u; save it as 8, 16 or 32-bit integers or as floats",
            tiff->path, bits, format);
    if (!TIFFIsCODECConfigured(compression))
        return wj_fail(error, WJ_BAD_INPUT, "%s has compression %u, which this libtiff cannot decode",
                       tiff->path, compression);
    if (page->width < 1 || page->height < 1 || page->width > MAX_SIDE || page->height > MAX_SIDE)
        return wj_fail(error, WJ_BAD_INPUT, "%s has %s; a side must be from 1 to %d", tiff->path,
                       say_page(*page).text, MAX_SIDE);
    if (long_field(tiff, TIFFTAG_IMAGEDEPTH, 1) != 1)
        return wj_fail(error, WJ_BAD_INPUT, "%s holds a volume in one page; save a page for each slice",
                       tiff->path);
    return WJ_OK;
}

// The first page to be checked sets what the others must be like.
static wj_status check_page(wj_tiff *tiff, size_t number, wj_error *error)
{
    wj_tiff_page page;
    WJ_TRY(describe_page(tiff, &page, error));
    if (tiff->page.width == 0)
        tiff->page = page;
    if (page.width != tiff->page.width || page.height != tiff->page.height ||
        page.pixel.kind != tiff->page.pixel.kind || page.pixel.bytes != tiff->page.pixel.bytes)
        return wj_fail(error, WJ_BAD_INPUT, "page %zu of %s has %s, but the first image has %s", number,
                       tiff->path, say_page(page).text, say_page(tiff->page).text);
    const piece size = piece_of(tiff);
    if ((uint64_t)size.height * (size.width > page.width ? size.width : page.width) > MAX_BAND_PIXELS)
        return wj_fail(error, WJ_BAD_INPUT, "%s has tiles of %u by %u; a row of them may hold %d pixels",
                       tiff->path, size.width, size.height, MAX_BAND_PIXELS);
    return WJ_OK;
}

static wj_status check_extent(const wj_tiff *tiff, uint64_t file_bytes, wj_error *error)
{
    TIFF *file = tiff->file;
    const uint32_t parts = TIFFIsTiled(file) ? TIFFNumberOfTiles(file) : TIFFNumberOfStrips(file);
    for (uint32_t i = 0; i < parts; i++) {
        const uint64_t offset = TIFFGetStrileOffset(file, i), bytes = TIFFGetStrileByteCount(file, i);
        if (bytes == 0 || offset > file_bytes || bytes > file_bytes - offset)
            return wj_fail(error, WJ_BAD_INPUT, "%s is cut short: page %zu lacks some of its pixels",
                           tiff->path, tiff->pages);
    }
    return WJ_OK;
}

static bool is_thumbnail(const wj_tiff *tiff)
{
    return long_field(tiff, TIFFTAG_SUBFILETYPE, 0) & FILETYPE_REDUCEDIMAGE;
}

// Where this is inlined, gcc 12 mistakes its result for a pointer to `text`.
__attribute__((noinline)) static const char *description(const wj_tiff *tiff)
{
    const char *text = "";
    TIFFGetField(tiff->file, TIFFTAG_IMAGEDESCRIPTION, &text);
    return text;
}

static size_t imagej_images(const wj_tiff *tiff)
{
    static const char key[] = "\nimages=";
    const char *text = description(tiff);
    size_t images = 0;
    const char *line = strncmp(text, "ImageJ=", strlen("ImageJ=")) == 0 ? strstr(text, key) : NULL;
    const char *number = line ? line + strlen(key) : "";
    return line && wj_parse_count(number, strcspn(number, "\n"), SIZE_MAX, &images) ? images : 0;
}

static double noted_rate(const wj_tiff *tiff)
{
    const char *text = description(tiff);
    const size_t skipped = strlen(WJ_TIFF_RATE_NOTE);
    const double hz = strncmp(text, WJ_TIFF_RATE_NOTE, skipped) == 0 ? strtod(text + skipped, NULL) : 0;
    return hz >= 1e-3 && hz <= 1e15 ? hz : 0;
}

static size_t metamorph_images(const wj_tiff *tiff)
{
    uint32_t count = 0;
    const void *entries = NULL;
    TIFFGetField(tiff->file, METAMORPH_PLANES_TAG, &count, &entries);
    return count;
}

// Python's tifffile describes such a page as {"shape": [6, 4, 5], "truncated": true}.
static wj_status count_truncated(wj_tiff *tiff, wj_error *error)
{
    json_t *root = json_loads(description(tiff), 0, NULL);
    const json_t *shape = json_object_get(root, "shape");
    double pixels = 1;
    for (size_t i = 0; i < json_array_size(shape); i++)
        pixels *= json_number_value(json_array_get(shape, i));
    const double images = shape ? pixels / tiff->page.width / tiff->page.height : 0;
    json_decref(root);
    if (!(images >= 1 && images <= UINT32_MAX) || images != floor(images))
        return wj_fail(error, WJ_BAD_INPUT,
                       "%s is a stack in one page, but its description gives no shape that fits the page",
                       tiff->path);
    tiff->images = (size_t)images;
    return WJ_OK;
}

// Some programs list only the first image of a stack as a page, which would pass for a sinogram. The pixels
// of the others follow its own. ImageJ does so past 4 GB.
static wj_status count_images(wj_tiff *tiff, wj_error *error)
{
    if (description(tiff)[0] == '{' && strstr(description(tiff), "\"truncated\": true"))
        return count_truncated(tiff, error);
    const bool is_alone = TIFFCurrentDirectory(tiff->file) == 0 && TIFFLastDirectory(tiff->file);
    const size_t images = !is_alone ? 0 : imagej_images(tiff) ? imagej_images(tiff) : metamorph_images(tiff);
    tiff->images = images ? images : 1;
    return WJ_OK;
}

static uint64_t row_bytes(const wj_tiff *tiff)
{
    return (uint64_t)tiff->page.width * tiff->page.pixel.bytes;
}

// Whether the images that a page stands for can lie back to back, uncompressed, from its first pixel on.
static bool holds_its_images(const wj_tiff *tiff, uint64_t file_bytes)
{
    TIFF *file = tiff->file;
    if (TIFFIsTiled(file) || short_field(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE) != COMPRESSION_NONE ||
        short_field(tiff, TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) != FILLORDER_MSB2LSB)
        return false;
    const uint64_t start = TIFFGetStrileOffset(file, 0), tags = TIFFCurrentDirOffset(file);
    for (uint32_t i = 1; i < TIFFNumberOfStrips(file); i++)
        if (TIFFGetStrileOffset(file, i) != start + i * TIFFStripSize64(file))
            return false;
    return ((tags > start ? tags : file_bytes) - start) / row_bytes(tiff) / tiff->page.height >= tiff->images;
}

static wj_status survey_page(wj_tiff *tiff, uint64_t file_bytes, wj_error *error)
{
    WJ_TRY(check_page(tiff, ++tiff->pages, error));
    WJ_TRY(check_extent(tiff, file_bytes, error));
    WJ_TRY(count_images(tiff, error));
    if (tiff->images > 1 && !holds_its_images(tiff, file_bytes))
        return wj_fail(
            error, WJ_BAD_INPUT,
            "%s is described as a stack of %zu images, but does not hold them; it was cut short, or "
            "one image was saved with the stack's description",
            tiff->path, tiff->images);
    tiff->pages += tiff->images - 1;
    return WJ_OK;
}

static wj_status survey(wj_tiff *tiff, uint64_t file_bytes, wj_error *error)
{
    const size_t promised = imagej_images(tiff);
    tiff->sample_hz = noted_rate(tiff);
    for (bool is_last = false; !is_last;) {
        WJ_TRY(wj_tiff_check_subifds(tiff, error));
        if (!is_thumbnail(tiff))
            WJ_TRY(survey_page(tiff, file_bytes, error));
        is_last = TIFFLastDirectory(tiff->file);
        if (!is_last && !TIFFReadDirectory(tiff->file))
            return damaged(tiff, error);
    }
    if (tiff->pages == 0)
        return wj_fail(error, WJ_BAD_INPUT, "%s holds only thumbnails", tiff->path);
    if (promised > tiff->pages)
        return wj_fail(error, WJ_BAD_INPUT, "%s is an ImageJ stack of %zu images, but holds only %zu",
                       tiff->path, promised, tiff->pages);
    tiff->fault[0] = '\0'; // libtiff has coped with it
    return WJ_OK;
}

wj_status wj_tiff_open(wj_tiff *tiff, const char *path, const wj_tiff_page *like, wj_error *error)
{
    int fd = -1;
    uint64_t bytes = 0;
    *tiff = (wj_tiff){.page = like ? *like : (wj_tiff_page){0}};
    snprintf(tiff->path, sizeof tiff->path, "%s", path);
    WJ_TRY(wj_input_open(path, &fd, &bytes, error));
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (options) {
        TIFFOpenOptionsSetErrorHandlerExtR(options, note_fault, tiff);
        TIFFOpenOptionsSetWarningHandlerExtR(options, note_fault, NULL);
        TIFFOpenOptionsSetMaxSingleMemAlloc(options, MAX_LIBTIFF_BYTES);
        // Not mapped ("m"), since a file that shrank would then kill the process.
        tiff->file = TIFFFdOpenExt(fd, path, "rm", options);
    }
    if (!tiff->file)
        close(fd);
    const wj_status status = tiff->file ? survey(tiff, bytes, error)
                             : options  ? damaged(tiff, error)
                                        : wj_out_of_memory(error);
    TIFFOpenOptionsFree(options);
    if (status != WJ_OK)
        wj_tiff_close(tiff);
    return status;
}

static wj_status turn_page(wj_tiff *tiff, wj_error *error)
{
    bool found = tiff->band ? TIFFReadDirectory(tiff->file) : TIFFSetDirectory(tiff->file, 0);
    while (found && is_thumbnail(tiff))
        found = TIFFReadDirectory(tiff->file);
    if (!found)
        return damaged(tiff, error);
    // The file may have been rewritten since it was opened.
    WJ_TRY(check_page(tiff, TIFFCurrentDirectory(tiff->file) + (size_t)1, error));
    WJ_TRY(count_images(tiff, error));
    const piece size = piece_of(tiff);
    if (size.width == 0 || size.height == 0 || tiff->page.width == 0 ||
        (tiff->images > 1 && TIFFIsTiled(tiff->file)))
        return damaged(tiff, error);
    free(tiff->raw);
    free(tiff->band);
    tiff->raw = calloc((size_t)size.height * size.width, tiff->page.pixel.bytes);
    tiff->band = calloc((size_t)size.height * tiff->page.width, sizeof *tiff->band);
    tiff->next_row = 0;
    return tiff->raw && tiff->band ? WJ_OK : wj_out_of_memory(error);
}

// Reads a piece into `raw`. libtiff knows nothing of the images that follow a page.
static wj_status read_piece(wj_tiff *tiff, uint32_t left, uint32_t top, wj_error *error)
{
    TIFF *file = tiff->file;
    if (tiff->images > 1)
        return wj_input_read(TIFFFileno(file), tiff->path, tiff->raw, row_bytes(tiff),
                             TIFFGetStrileOffset(file, 0) + tiff->next_row * row_bytes(tiff), error);
    const tmsize_t result = TIFFIsTiled(file) ? TIFFReadTile(file, tiff->raw, left, top, 0, 0)
                                              : TIFFReadScanline(file, tiff->raw, top, 0);
    return result < 0 ? damaged(tiff, error) : WJ_OK;
}

static wj_status read_band(wj_tiff *tiff, wj_error *error)
{
    wj_tiff_page page = tiff->page;
    if (!tiff->band || tiff->next_row == tiff->images * page.height)
        WJ_TRY(turn_page(tiff, error));
    page.pixel.swapped = tiff->images > 1 && TIFFIsBigEndian(tiff->file);
    const piece size = piece_of(tiff);
    const uint32_t top = (uint32_t)(tiff->next_row % page.height),
                   rows = page.height - top < size.height ? page.height - top : size.height;
    for (uint32_t left = 0; left < page.width; left += size.width) {
        WJ_TRY(read_piece(tiff, left, top, error));
        const size_t columns = page.width - left < size.width ? page.width - left : size.width;
        for (size_t row = 0; row < rows; row++)
            for (size_t column = 0; column < columns; column++)
                tiff->band[row * page.width + left + column] = (float)wj_scalar_decode(
                    page.pixel, tiff->raw + (row * size.width + column) * page.pixel.bytes);
    }
    tiff->next_row += rows;
    tiff->held = (size_t)rows * page.width;
    tiff->served = 0;
    return WJ_OK;
}

wj_status wj_tiff_read(wj_tiff *tiff, size_t count, float *out, wj_error *error)
{
    for (size_t done = 0; done < count;) {
        if (tiff->served == tiff->held)
            WJ_TRY(read_band(tiff, error));
        const size_t left = tiff->held - tiff->served, taken = count - done < left ? count - done : left;
        memcpy(out + done, tiff->band + tiff->served, taken * sizeof *out);
        tiff->served += taken;
        done += taken;
    }
    return WJ_OK;
}

void wj_tiff_close(wj_tiff *tiff)
{
    if (tiff->file)
        TIFFClose(tiff->file);
    free(tiff->raw);
    free(tiff->band);
    tiff->file = NULL;
    tiff->raw = NULL;
    tiff->band = NULL;
}
