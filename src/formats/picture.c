#include "formats/picture.h"

#include "base/message.h"

#include <math.h>
#include <png.h>
#include <stdlib.h>

enum { LEVELS = 256 };

void wj_picture_values(wj_element element, const void *elements, size_t count, float *values)
{
    const wj_complex *complex = elements;
    for (size_t i = 0; i < count; i++) {
        const float value = element == WJ_COMPLEX64 ? hypotf(complex[i].re, complex[i].im)
                            : element == WJ_INT64   ? (float)((const int64_t *)elements)[i]
                                                    : ((const float *)elements)[i];
        values[i] = isfinite(value) ? value : 0;
    }
}

// From Bjorn Ottosson's Oklab to sRGB. Returns false if the colour lies outside that.
static bool to_srgb(double lightness, double chroma, double hue, unsigned char rgb[3])
{
    const double a = chroma * cos(hue), b = chroma * sin(hue);
    const double l = pow(lightness + 0.3963377774 * a + 0.2158037573 * b, 3),
                 m = pow(lightness - 0.1055613458 * a - 0.0638541728 * b, 3),
                 s = pow(lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
    const double linear[3] = {4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s,
                              -1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s,
                              -0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s};
    for (int i = 0; i < 3; i++) {
        const double v = linear[i];
        if (v < 0 || v > 1)
            return false;
        rgb[i] = (unsigned char)lround(255 * (v < 0.0031308 ? 12.92 * v : 1.055 * pow(v, 1 / 2.4) - 0.055));
    }
    return true;
}

// Lightness rises evenly, while the hue turns from blue through red to yellow.
static void fill_palette(unsigned char palette[LEVELS][3])
{
    for (int level = 0; level < LEVELS; level++) {
        const double t = level / (LEVELS - 1.0), hue = (265 + 205 * t) * M_PI / 180;
        double chroma = 0.04 + 0.13 * sin(M_PI * 0.88 * t);
        while (!to_srgb(0.14 + 0.84 * t, chroma, hue, palette[level]))
            chroma *= 0.99;
    }
}

static void shade(const wj_picture *picture, wj_picture_style style, unsigned char *pixels)
{
    const size_t rows = picture->rows, columns = picture->columns;
    double least = 0, most = 0;
    for (const float *value = picture->values; value < picture->values + rows * columns; value++) {
        least = *value < least ? *value : least;
        most = *value > most ? *value : most;
    }
    const double peak = fmax(most, -least), db_per_decade = picture->is_power ? 10 : 20;
    for (size_t y = 0; y < rows; y++) {
        const size_t row = (picture->first_row + (picture->rows_fall ? y : rows - 1 - y)) % rows;
        for (size_t x = 0; x < columns; x++) {
            const double value =
                picture->values[row * columns + (picture->columns_fall ? columns - 1 - x : x)];
            const double level = peak == 0 ? 0
                                 : style.is_linear
                                     ? (value - least) / (most - least)
                                     : 1 + db_per_decade * log10(fabs(value) / peak) / style.range_db;
            pixels[y * columns + x] = level > 0 ? (unsigned char)lround((LEVELS - 1) * level) : 0;
        }
    }
}

wj_status wj_picture_write(wj_output *output, const wj_picture *picture, wj_picture_style style,
                           wj_error *error)
{
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)picture->columns,
                       .height = (png_uint_32)picture->rows,
                       .format = style.is_grey ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB_COLORMAP,
                       .colormap_entries = style.is_grey ? 0 : LEVELS};
    const size_t count = picture->rows * picture->columns;
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    unsigned char *pixels = malloc(count + size), palette[LEVELS][3];
    if (!pixels)
        return wj_out_of_memory(error);
    shade(picture, style, pixels);
    fill_palette(palette);
    const wj_status status =
        png_image_write_to_memory(&image, pixels + count, &size, 0, pixels, 0, palette)
            ? wj_output_append(output, pixels + count, size, error)
            : wj_fail(error, WJ_FAILED, "cannot write %s: %s", output->path, image.message);
    free(pixels);
    return status;
}
