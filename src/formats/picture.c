#include "formats/picture.h"

#include "base/message.h"

#include <math.h>
#include <png.h>
#include <stdlib.h>

static double power_at(wj_element element, const void *frame, size_t i)
{
    const wj_complex *complex = frame;
    const double re = element == WJ_COMPLEX64 ? complex[i].re
                      : element == WJ_INT64   ? (double)((const int64_t *)frame)[i]
                                              : ((const float *)frame)[i];
    const double im = element == WJ_COMPLEX64 ? complex[i].im : 0, power = re * re + im * im;
    return isfinite(power) ? power : 0;
}

static void shade(const wj_shape *shape, const void *frame, double range_db, unsigned char *pixels)
{
    const size_t count = wj_shape_elements(shape);
    double peak = 0;
    for (size_t i = 0; i < count; i++)
        peak = fmax(peak, power_at(shape->element, frame, i));
    for (size_t i = 0; i < count; i++) {
        const double power = power_at(shape->element, frame, i);
        pixels[i] =
            power > 0 ? (unsigned char)lround(255 * fmax(0, 1 + 10 * log10(power / peak) / range_db)) : 0;
    }
}

wj_status wj_picture_write(wj_output *output, const wj_shape *shape, const void *frame, double range_db,
                           wj_error *error)
{
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)shape->axes[1].count,
                       .height = (png_uint_32)shape->axes[0].count,
                       .format = PNG_FORMAT_GRAY};
    const size_t count = wj_shape_elements(shape);
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    unsigned char *pixels = malloc(count + size);
    if (!pixels)
        return wj_out_of_memory(error);
    shade(shape, frame, range_db, pixels);
    const wj_status status =
        png_image_write_to_memory(&image, pixels + count, &size, 0, pixels, -(png_int_32)image.width, NULL)
            ? wj_output_append(output, pixels + count, size, error)
            : wj_fail(error, WJ_FAILED, "cannot write %s: %s", output->path, image.message);
    free(pixels);
    return status;
}
