// The coefficients are one factor for each channel.
#include "dsp/ramp.h"
#include "dsp/units.h"
#include "plugins/builtin.h"

enum { GAIN_DB, MUTE, INVERT };

static const wj_param params[] = {
    [GAIN_DB] = {"gain_db", WJ_NUMBER, WJ_LIVE | WJ_PER_CHANNEL, "dB", WJ_MIN_GAIN_DB, WJ_MAX_GAIN_DB,
                 .help = "the level"},
    [MUTE] = {"mute", WJ_SWITCH, WJ_LIVE | WJ_PER_CHANNEL, .help = "silences the channel"},
    [INVERT] = {"invert", WJ_SWITCH, WJ_LIVE | WJ_PER_CHANNEL, .help = "turns the polarity over"},
    {0},
};

static wj_status configure(wj_node *node, const wj_value *values)
{
    (void)values;
    node->coefficient_bytes = node->out_channels * sizeof(float);
    return WJ_OK;
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    float *factors = coefficients;
    for (uint32_t c = 0; c < node->out_channels; c++) {
        const double sign = values[MUTE].numbers[c] != 0 ? 0 : values[INVERT].numbers[c] != 0 ? -1 : 1;
        factors[c] = (float)(sign * wj_db_to_gain(values[GAIN_DB].numbers[c]));
    }
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    node->state = wj_allocate(node, WJ_MEMORY_STATE, node->out_channels, sizeof(wj_ramp));
    return node->error->status;
}

WJ_REALTIME static wj_status process(wj_node *node, const wj_block *block)
{
    const float *factors = block->coefficients;
    wj_ramp *ramps = node->state;
    for (size_t c = 0; c < node->out_channels; c++)
        wj_ramp_apply(&ramps[c], wj_ramp_frames(node->rate_hz), factors[c], block->in + c * block->frames,
                      block->out + c * block->frames, block->frames);
    return WJ_OK;
}

static const wj_half cpu = {.size = sizeof(wj_half), .name = "gain", .create = create, .process = process};

const wj_plugin wj_gain_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "gain",
    .summary = "Level, mute and polarity, smoothed over 20 ms",
    .flags = WJ_KEEPS_CHANNELS | WJ_FLAT | WJ_READS_INPUT_ONCE,
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .derive = derive,
    .example = "level: {plugin: gain, gain_db: [-6, -12]}",
};
