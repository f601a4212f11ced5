// The coefficients are the factors [output][input].
#include "base/message.h"
#include "dsp/ramp.h"
#include "plugins/builtin.h"

#include <string.h>

enum { MATRIX };

static const wj_param params[] = {
    [MATRIX] =
        {"matrix", WJ_NUMBER, WJ_LIST | WJ_LIVE | WJ_REQUIRED, NULL, -1000, 1000,
         .help = "a row for each output, with a factor for each input, such as 0.5, -7 dB or -7 dB inverted"},
    {0},
};

static wj_status configure(wj_node *node, const wj_value *values)
{
    const wj_value *matrix = &values[MATRIX];
    for (size_t o = 0; o < matrix->count; o++) {
        const wj_value *row = &matrix->items[o];
        if (row->count != node->in_channels)
            return wj_refuse(node, row, "row %zu of matrix has %s, but the input has %s", o + 1,
                             wj_say_count(row->count, "factor").text,
                             wj_say_count(node->in_channels, "channel").text);
    }
    node->out_channels = (uint32_t)matrix->count;
    node->coefficient_bytes = matrix->count * node->in_channels * sizeof(float);
    return WJ_OK;
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    float *factors = coefficients;
    for (size_t o = 0; o < node->out_channels; o++)
        for (size_t c = 0; c < node->in_channels; c++)
            *factors++ = (float)values[MATRIX].items[o].numbers[c];
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    node->state = wj_allocate(node, WJ_MEMORY_STATE, node->out_channels, node->in_channels * sizeof(wj_ramp));
    return node->error->status;
}

WJ_REALTIME static wj_status process(wj_node *node, const wj_block *block)
{
    const float *factors = block->coefficients;
    const uint32_t ramp_frames = wj_ramp_frames(node->rate_hz);
    wj_ramp *ramps = node->state;
    for (size_t o = 0; o < node->out_channels; o++) {
        float *out = memset(block->out + o * block->frames, 0, block->frames * sizeof *out);
        for (size_t c = 0; c < node->in_channels; c++)
            wj_ramp_add(ramps++, ramp_frames, *factors++, block->in + c * block->frames, out, block->frames);
    }
    return WJ_OK;
}

static const wj_half cpu = {.size = sizeof(wj_half), .name = "mix", .create = create, .process = process};

const wj_plugin wj_mix_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "mix",
    .summary = "A matrix of factors, smoothed over 20 ms",
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .derive = derive,
    .example = "mid_side: {plugin: mix, matrix: [[0.5, 0.5], [0.5, -0.5]]}",
};
