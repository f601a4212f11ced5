#include "formats/picture.h"

#include "base/message.h"

#include <math.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>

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

// In colour, lightness rises evenly, while the hue turns from blue through red to yellow.
void wj_picture_colors(wj_picture_style style, unsigned char colors[WJ_PICTURE_LEVELS][3])
{
    for (int level = 0; level < WJ_PICTURE_LEVELS; level++) {
        const double t = level / (WJ_PICTURE_LEVELS - 1.0), hue = (265 + 205 * t) * M_PI / 180;
        double chroma = 0.04 + 0.13 * sin(M_PI * 0.88 * t);
        memset(colors[level], level, 3);
        while (!style.is_grey && !to_srgb(0.14 + 0.84 * t, chroma, hue, colors[level]))
            chroma *= 0.99;
    }
}

double wj_picture_scaled(const wj_picture *picture, wj_picture_style style, double value)
{
    return style.is_linear ? value : (picture->is_power ? 10 : 20) * log10(fabs(value));
}

void wj_picture_span(const wj_picture *picture, wj_picture_style style, double *low, double *high)
{
    double least = 0, most = 0;
    for (const float *value = picture->values; value < picture->values + picture->rows * picture->columns;
         value++) {
        least = *value < least ? *value : least;
        most = *value > most ? *value : most;
    }
    *high = most == least ? style.is_linear
                          : wj_picture_scaled(picture, style, style.is_linear ? most : fmax(most, -least));
    *low = style.is_linear ? least : *high - style.range_db;
}

// `pixels` start at 0. One that stands for several values shows the lightest.
static void shade(const wj_picture *picture, wj_picture_style style, size_t width, size_t height,
                  unsigned char *pixels)
{
    const size_t rows = picture->rows, columns = picture->columns;
    double low = 0, high = 0;
    wj_picture_span(picture, style, &low, &high);
    for (size_t y = 0; y < rows; y++) {
        const size_t row = (picture->first_row + (picture->rows_fall ? y : rows - 1 - y)) % rows;
        unsigned char *line = pixels + y * height / rows * width;
        for (size_t x = 0; x < columns; x++) {
            const double value =
                picture->values[row * columns + (picture->columns_fall ? columns - 1 - x : x)];
            const double share = (wj_picture_scaled(picture, style, value) - low) / (high - low);
            const unsigned char level =
                share > 0 ? (unsigned char)lround((WJ_PICTURE_LEVELS - 1) * share) : 0;
            unsigned char *pixel = &line[width == columns ? x : x * width / columns];
            *pixel = level > *pixel ? level : *pixel;
        }
    }
}

wj_status wj_picture_encode(const wj_picture *picture, wj_picture_style style, size_t longest_side,
                            unsigned char **png, size_t *bytes, wj_error *error)
{
    const size_t width = picture->columns < longest_side ? picture->columns : longest_side,
                 height = picture->rows < longest_side ? picture->rows : longest_side;
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)width,
                       .height = (png_uint_32)height,
                       .format = style.is_grey ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB_COLORMAP,
                       .colormap_entries = style.is_grey ? 0 : WJ_PICTURE_LEVELS};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    unsigned char *memory = calloc(size + width * height, 1), colors[WJ_PICTURE_LEVELS][3];
    if (!memory)
        return wj_out_of_memory(error);
    unsigned char *pixels = memory + size;
    shade(picture, style, width, height, pixels);
    wj_picture_colors(style, colors);
    if (!png_image_write_to_memory(&image, memory, &size, 0, pixels, 0, colors)) {
        free(memory);
        return wj_fail(error, WJ_FAILED, "cannot make a PNG: %s", image.message);
    }
    *png = memory;
    *bytes = size;
    return WJ_OK;
}

wj_status wj_picture_write(wj_output *output, const wj_picture *picture, wj_picture_style style,
                           wj_error *error)
{
    unsigned char *png = NULL;
    size_t bytes = 0;
    wj_status status = wj_picture_encode(picture, style, WJ_MAX_PICTURE_SIDE, &png, &bytes, error);
    if (status == WJ_OK)
        status = wj_output_append(output, png, bytes, error);
    free(png);
    return status;
}
