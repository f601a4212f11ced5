// `compressor` and `gate`. Their tables start with the same rows.
#include "plugins/audio/dynamics/dynamics.h"

#include "base/message.h"
#include "dsp/units.h"
#include "plugins/builtin.h"

enum { THRESHOLD_DB, ATTACK_MS, RELEASE_MS, LINK, KEY, REDUCTION_DB, SHARED_ROWS };
enum { RATIO = SHARED_ROWS, KNEE_DB, MAKEUP_DB, DETECTOR };
enum { RANGE_DB = SHARED_ROWS, HOLD_MS };

static const char *const detectors[] = {[WJ_PEAK_COMPRESSOR] = "peak", [WJ_LOG_COMPRESSOR] = "log", NULL};

// The host wires `key`, and leaves its channels out of `out_channels`.
#define ROWS_OF_BOTH                                                                                         \
    [LINK] = {"link", WJ_SWITCH, WJ_LIVE, .initial = 1, .help = "all channels follow the loudest"},          \
    [KEY] = {"key", WJ_TEXT, WJ_LIST | WJ_OPTIONAL | WJ_PRESET_ONLY,                                         \
             .help = "a side chain, written like from, whose level counts in place of the input's"},         \
    [REDUCTION_DB] = {"reduction_db",                                                                        \
                      WJ_NUMBER,                                                                             \
                      WJ_READOUT,                                                                            \
                      "dB",                                                                                  \
                      0,                                                                                     \
                      144,                                                                                   \
                      .help = "the deepest reduction among the channels"}

static const wj_param compressor_params[] = {
    [THRESHOLD_DB] = {"threshold_db", WJ_NUMBER, WJ_LIVE, "dB", -120, 24, -20,
                      .help = "peaks above this are turned down"},
    [ATTACK_MS] = {"attack_ms", WJ_NUMBER, WJ_LIVE, "ms", 0, 10000, 10,
                   .help = "the time constant of turning down"},
    [RELEASE_MS] = {"release_ms", WJ_NUMBER, WJ_LIVE, "ms", 1, 60000, 100,
                    .help = "the time constant of recovery"},
    ROWS_OF_BOTH,
    [RATIO] = {"ratio", WJ_NUMBER, WJ_LIVE | WJ_LOGARITHMIC, NULL, 1, 1000, 4,
               .help = "this many dB above the threshold come out as one"},
    [KNEE_DB] = {"knee_db", WJ_NUMBER, WJ_LIVE, "dB", 0, 48, 0,
                 .help = "the width of the bend around the threshold"},
    [MAKEUP_DB] = {"makeup_db", WJ_NUMBER, WJ_LIVE, "dB", -60, 60, 0, .help = "a gain after the reduction"},
    [DETECTOR] = {"detector", WJ_CHOICE, .choices = detectors,
                  .help = "log smooths the level in dB, as CamillaDSP does, and so reads below the peak"},
    {0},
};

static const wj_param gate_params[] = {
    [THRESHOLD_DB] = {"threshold_db", WJ_NUMBER, WJ_LIVE, "dB", -144, 24, -60,
                      .help = "a peak at or above this opens it"},
    [ATTACK_MS] = {"attack_ms", WJ_NUMBER, WJ_LIVE, "ms", 0, 10000, 2,
                   .help = "the time constant of opening"},
    [RELEASE_MS] = {"release_ms", WJ_NUMBER, WJ_LIVE, "ms", 1, 60000, 100,
                    .help = "the time constant of closing"},
    ROWS_OF_BOTH,
    [RANGE_DB] = {"range_db", WJ_NUMBER, WJ_LIVE, "dB", 0, 144, 80,
                  .help = "how far it turns down when it is closed"},
    [HOLD_MS] = {"hold_ms", WJ_NUMBER, WJ_LIVE, "ms", 0, 60000, 50,
                 .help = "how long it stays open after the last peak"},
    {0},
};

static wj_status configure(wj_node *node, const wj_value *values, wj_dynamics_kind kind)
{
    wj_dynamics_setup *setup = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *setup);
    WJ_TRY(node->error->status);
    const uint32_t channels = node->out_channels, keys = node->in_channels - channels;
    *setup = (wj_dynamics_setup){kind, keys ? channels : 0, keys ? keys : channels,
                                 wj_ramp_frames(node->rate_hz), REDUCTION_DB};
    if (keys > 1 && keys != channels && !wj_is_on(&values[LINK]))
        node->host->warn(node, "link has no effect, since the key has %u channels and the input %s", keys,
                         wj_say_count(channels, "channel").text);
    node->coefficient_bytes = sizeof(wj_dynamics_rule);
    return WJ_OK;
}

static wj_status configure_compressor(wj_node *node, const wj_value *values)
{
    return configure(node, values, (wj_dynamics_kind)wj_count(&values[DETECTOR]));
}

static wj_status configure_gate(wj_node *node, const wj_value *values)
{
    return configure(node, values, WJ_GATE);
}

static float share_of_frame(const wj_node *node, const wj_value *time_ms)
{
    const double frames = wj_number(time_ms) * node->rate_hz / 1000;
    return frames > 0 ? (float)-expm1(-1 / frames) : 1;
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    wj_dynamics_rule *rule = coefficients;
    const double threshold_db = wj_number(&values[THRESHOLD_DB]);
    rule->attack = share_of_frame(node, &values[ATTACK_MS]);
    rule->release = share_of_frame(node, &values[RELEASE_MS]);
    rule->settings[WJ_LINK] = wj_is_on(&values[LINK]);
    if (((const wj_dynamics_setup *)node->setup)->kind == WJ_GATE) {
        rule->settings[WJ_THRESHOLD] = (float)wj_db_to_gain(threshold_db);
        rule->settings[WJ_FLOOR] = (float)wj_db_to_gain(-wj_number(&values[RANGE_DB]));
        rule->hold_frames = (uint32_t)lround(wj_number(&values[HOLD_MS]) * node->rate_hz / 1000);
    } else {
        rule->settings[WJ_THRESHOLD] = (float)threshold_db;
        rule->settings[WJ_SLOPE] = (float)(1 - 1 / wj_number(&values[RATIO]));
        rule->settings[WJ_KNEE] = (float)wj_number(&values[KNEE_DB]);
        rule->settings[WJ_MAKEUP] = (float)wj_number(&values[MAKEUP_DB]);
    }
}

WJ_REALTIME static void run_channel(wj_dynamics_setup setup, const wj_dynamics *self, const wj_block *block,
                                    size_t c)
{
    wj_dynamics_channel *channel = &self->channels[c];
    const wj_dynamics_rule *rule = block->coefficients;
    const wj_dynamics_glide glide = wj_dynamics_aim(channel->glide, rule, setup.ramp_frames);
    const float *key = wj_dynamics_own_key(setup, block, self->loudest, c);
    const float *in = block->in + c * block->frames;
    float *out = block->out + c * block->frames, deepest = 0;
    for (uint32_t i = 0; i < block->frames; i++) {
        const float sensed = wj_dynamics_sense(setup.kind, &glide, i, key[i], self->loudest[i]);
        const float followed = wj_dynamics_follow(setup.kind, rule, &channel->envelope, sensed);
        out[i] = in[i] * wj_dynamics_gain(setup.kind, &glide, i, followed, &deepest);
    }
    channel->glide = wj_dynamics_advance(glide, block->frames);
    channel->reduction_db = wj_dynamics_reduction_db(setup.kind, deepest);
}

WJ_REALTIME static wj_status process(wj_node *node, const wj_block *block)
{
    const wj_dynamics_setup setup = *(const wj_dynamics_setup *)node->setup;
    const wj_dynamics *self = node->state;
    float reduction_db = 0;
    for (uint32_t i = 0; i < block->frames; i++)
        self->loudest[i] = wj_dynamics_loudest(setup, block, i);
    for (size_t c = 0; c < node->out_channels; c++) {
        run_channel(setup, self, block, c);
        reduction_db = fmaxf(reduction_db, self->channels[c].reduction_db);
    }
    wj_publish(self->readout, (double)reduction_db);
    return WJ_OK;
}

static const wj_half compressor_cpu = {
    .size = sizeof(wj_half), .name = "compressor", .create = wj_dynamics_create, .process = process};
static const wj_half gate_cpu = {
    .size = sizeof(wj_half), .name = "gate", .create = wj_dynamics_create, .process = process};

const wj_plugin wj_compressor_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "compressor",
    .summary = "Turns loud passages down, with a soft knee and a side chain",
    .flags = WJ_KEEPS_CHANNELS,
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = compressor_params,
    .cpu = &compressor_cpu,
    .configure = configure_compressor,
    .derive = derive,
    .example = "night: {plugin: compressor, threshold_db: -30, ratio: 3, knee_db: 6}",
};

const wj_plugin wj_gate_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "gate",
    .summary = "Turns quiet passages down, with a hold and a side chain",
    .flags = WJ_KEEPS_CHANNELS,
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = gate_params,
    .cpu = &gate_cpu,
    .configure = configure_gate,
    .derive = derive,
    .example = "hush: {plugin: gate, threshold_db: -70, hold_ms: 500}",
};
