#include "plugins/io/stream/sample_keys.h"

#include <math.h>

enum { LANES = 4 };
static const double most_elements = 0x1p32;

const char *const wj_layout_names[] = {[WJ_LAYOUT_INTERLEAVED] = "interleaved",
                                       [WJ_LAYOUT_DCA1000] = "dca1000",
                                       [WJ_LAYOUT_DCA1000_4] = "dca1000-4",
                                       [WJ_LAYOUT_BY_SAMPLE] = "by-sample",
                                       NULL};

void wj_set_plain_axes(wj_shape *shape, size_t rank, const size_t *dims)
{
    static const char *const names[WJ_MAX_AXES] = {"slice", "row", "column"};
    shape->rank = (uint32_t)rank;
    for (size_t i = 0; i < rank; i++) {
        shape->axes[i] = (wj_axis){.step = 1, .count = dims[i]};
        snprintf(shape->axes[i].name, sizeof shape->axes[i].name, "%s", names[WJ_MAX_AXES - rank + i]);
    }
}

wj_status wj_read_shape_key(wj_node *node, const wj_value *keys)
{
    const wj_value *shape = &keys[WJ_KEY_SHAPE];
    size_t dims[WJ_MAX_AXES];
    double elements = 1;
    if (!shape->given)
        return wj_refuse(node, shape,
                         "the key 'shape' is missing: nothing in these samples says where a frame ends");
    for (size_t i = 0; i < shape->count; i++) {
        dims[i] = (size_t)shape->numbers[i];
        elements *= shape->numbers[i];
    }
    if (elements > most_elements)
        return wj_refuse(node, shape, "a frame would have %.3g samples, and the limit is %.3g", elements,
                         most_elements);
    wj_set_plain_axes(node->out_shape, shape->count, dims);
    return WJ_OK;
}

// On two lanes, real samples come in their own order.
static wj_status read_layout(wj_node *node, const wj_value *layout, wj_samples *samples)
{
    const wj_shape *shape = node->out_shape;
    samples->layout = wj_count(layout) == WJ_LAYOUT_DCA1000 && !samples->is_complex ? WJ_LAYOUT_INTERLEAVED
                                                                                    : wj_count(layout);
    samples->length = shape->axes[shape->rank - 1].count;
    samples->channels = shape->rank > 1 ? shape->axes[shape->rank - 2].count : 1;
    if (samples->layout == WJ_LAYOUT_DCA1000 && wj_shape_elements(shape) % 2 != 0)
        return wj_refuse(node, layout,
                         "the layout dca1000 has samples in pairs, so a frame needs an even number of them");
    if (samples->layout != WJ_LAYOUT_DCA1000_4)
        return WJ_OK;
    if (samples->channels % LANES != 0)
        return wj_refuse(node, layout,
                         "the layout dca1000-4 has four receivers, so shape must end with [4, samples], or "
                         "8, 12 and so on");
    samples->channels = LANES;
    return WJ_OK;
}

wj_status wj_read_order_and_times(wj_node *node, const wj_value *keys, wj_samples *samples)
{
    wj_shape *shape = node->out_shape;
    wj_axis *last = &shape->axes[shape->rank - 1];
    shape->element = samples->is_complex ? WJ_COMPLEX64 : WJ_FLOAT32;
    if (keys[WJ_KEY_SAMPLE_HZ].given)
        *last = (wj_axis){"time", "s", 0, 1 / wj_number(&keys[WJ_KEY_SAMPLE_HZ]), last->count};
    if (keys[WJ_KEY_INTERVAL_MS].given)
        shape->interval_s = wj_number(&keys[WJ_KEY_INTERVAL_MS]) / 1000;
    shape->has_own_clock = true;
    samples->offset = wj_number(&keys[WJ_KEY_OFFSET]);
    if (samples->is_complex && samples->part.kind == 'u' && !keys[WJ_KEY_OFFSET].given)
        shape->unsigned_zero = (ldexp(1, 8 * (int)samples->part.bytes) - 1) / 2;
    samples->swaps_iq = wj_is_on(&keys[WJ_KEY_SWAP_IQ]);
    if (samples->swaps_iq && !samples->is_complex)
        return wj_refuse(node, &keys[WJ_KEY_SWAP_IQ], "these samples are real, and have no I and Q to swap");
    return read_layout(node, &keys[WJ_KEY_LAYOUT], samples);
}

wj_status wj_read_sample_keys(wj_node *node, const wj_value *keys, wj_samples *samples)
{
    if (!keys[WJ_KEY_FORMAT].given)
        return wj_refuse(node, &keys[WJ_KEY_FORMAT],
                         "the key 'format' is missing: give the samples' type, such as ci16_le");
    wj_sigmf_read_type(wj_sigmf_types[wj_count(&keys[WJ_KEY_FORMAT])], &samples->part, &samples->is_complex);
    WJ_TRY(wj_read_shape_key(node, keys));
    return wj_read_order_and_times(node, keys, samples);
}
