#include "plugins/io/samples.h"

// With the type known, the compiler makes a plain load of each number, and vectorises those in order.
#define DECODE_AS(type)                                                                                      \
    do {                                                                                                     \
        const type *numbers = stored;                                                                        \
        for (size_t i = 0; is_in_order && i < count; i++)                                                    \
            out[i] = (float)(numbers[i] - format.offset);                                                    \
        for (size_t i = 0; !is_in_order && i < count; i++)                                                   \
            out[i] = (float)(numbers[wj_samples_place(&format, i)] - format.offset);                         \
    } while (0)

static bool holds(const wj_samples *samples, char kind, size_t bytes)
{
    return samples->part.kind == kind && samples->part.bytes == bytes && !samples->part.swapped;
}

wj_status wj_samples_decode_on_cpu(wj_node *node, const wj_samples *samples, const void *stored, float *out,
                                   size_t count)
{
    (void)node;
    const wj_samples format = *samples;
    const bool is_in_order = wj_samples_are_in_order(samples);
    if (holds(samples, 'i', 2))
        DECODE_AS(int16_t);
    else if (holds(samples, 'u', 2))
        DECODE_AS(uint16_t);
    else if (holds(samples, 'u', 1))
        DECODE_AS(uint8_t);
    else if (holds(samples, 'f', 8))
        DECODE_AS(double);
    else
        for (size_t i = 0; i < count; i++)
            out[i] = wj_samples_decode(&format, stored, i);
    return WJ_OK;
}
