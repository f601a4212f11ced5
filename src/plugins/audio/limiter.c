#include "plugins/audio/limiter.h"

#include "dsp/units.h"
#include "plugins/builtin.h"

#include <string.h>

static const wj_param params[] = {
    [WJ_LIMITER_CEILING_DB] = {"ceiling_db", WJ_NUMBER, WJ_LIVE | WJ_PER_CHANNEL, "dB", -96, 96, 0,
                               .help = "no sample passes this"},
    [WJ_LIMITER_LOOKAHEAD_MS] = {"lookahead_ms", WJ_NUMBER, 0, "ms", 0, 50, 1.5,
                                 .help = "the attack time, and the latency"},
    [WJ_LIMITER_RELEASE_MS] = {"release_ms", WJ_NUMBER, WJ_LIVE, "ms", 1, 10000, 50,
                               .help = "the time constant of recovery"},
    [WJ_LIMITER_LINK] = {"link", WJ_SWITCH, WJ_LIVE, .initial = 1, .help = "all channels get the same gain"},
    [WJ_LIMITER_REDUCTION_DB] = {"reduction_db", WJ_NUMBER, WJ_READOUT, "dB", 0, 96,
                                 .help = "the deepest reduction among the channels"},
    {0},
};

// One place in a channel's window of W samples.
typedef struct slot {
    wj_reduction need, envelope;
    float sample;
} slot;

typedef struct channel {
    wj_reduction envelope, sum;
    wj_reduction recent_need; // the greatest since `at` was last 0
    uint32_t at;
} channel;

typedef struct limiter {
    channel *channels;
    slot *slots;
    wj_reduction *needs; // of one period
    double *readout;
} limiter;

static wj_status configure(wj_node *node, const wj_value *values)
{
    node->latency_frames =
        (uint32_t)lround(wj_number(&values[WJ_LIMITER_LOOKAHEAD_MS]) * node->rate_hz / 1000);
    node->coefficient_bytes = node->out_channels * sizeof(wj_limiter_rule);
    return WJ_OK;
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    const double release = -expm1(-1000 / (wj_number(&values[WJ_LIMITER_RELEASE_MS]) * node->rate_hz));
    wj_limiter_rule *rules = coefficients;
    for (uint32_t c = 0; c < node->out_channels; c++) {
        const double ceiling = wj_db_to_gain(values[WJ_LIMITER_CEILING_DB].numbers[c]);
        const float nearest = (float)ceiling;
        rules[c] = (wj_limiter_rule){.ceiling = nearest > ceiling ? nextafterf(nearest, 0) : nearest,
                                     .release = (uint32_t)(release * UINT32_MAX + 0.5),
                                     .link = wj_is_on(&values[WJ_LIMITER_LINK])};
    }
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    limiter *self = node->state = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    self->channels = wj_allocate(node, WJ_MEMORY_STATE, node->out_channels, sizeof(channel));
    self->slots =
        wj_allocate(node, WJ_MEMORY_STATE, node->out_channels, (node->latency_frames + 1) * sizeof(slot));
    self->needs = wj_allocate(node, WJ_MEMORY_LOCAL, node->period, sizeof *self->needs);
    self->readout = node->host->readout(node, WJ_LIMITER_REDUCTION_DB);
    return node->error->status;
}

WJ_REALTIME static void find_needs(const wj_block *block, size_t first, size_t count, wj_reduction *needs)
{
    const wj_limiter_rule *rules = block->coefficients;
    memset(needs, 0, block->frames * sizeof *needs);
    for (size_t c = first; c < first + count; c++)
        for (uint32_t i = 0; i < block->frames; i++)
            needs[i] = wj_reduction_max(needs[i],
                                        wj_limiter_need(block->in[c * block->frames + i], rules[c].ceiling));
}

// The hold costs O(1) a sample (van Herk): each time the window has been filled, every need in it is replaced
// by the greatest from there to the window's end.
WJ_REALTIME static float limit(channel *state, slot *slots, uint32_t window, uint32_t release,
                               wj_reduction need, float sample)
{
    slot *newest = &slots[state->at++];
    newest->need = need;
    newest->sample = sample;
    wj_reduction hold = state->recent_need = wj_reduction_max(state->recent_need, need);
    if (state->at < window) {
        hold = wj_reduction_max(hold, slots[state->at].need);
    } else {
        for (uint32_t i = window - 1; i-- > 0;)
            slots[i].need = wj_reduction_max(slots[i].need, slots[i + 1].need);
        state->recent_need = state->at = 0;
    }
    state->envelope = wj_limiter_follow(state->envelope, hold, release);
    state->sum += state->envelope - newest->envelope;
    newest->envelope = state->envelope;
    return slots[state->at].sample * wj_limiter_gain(state->sum, window);
}

WJ_REALTIME static wj_status process(wj_node *node, const wj_block *block)
{
    const limiter *self = node->state;
    const wj_limiter_rule *rules = block->coefficients;
    const uint32_t window = node->latency_frames + 1;
    wj_reduction deepest = 0;
    if (rules->link)
        find_needs(block, 0, node->out_channels, self->needs);
    for (size_t c = 0; c < node->out_channels; c++) {
        if (!rules->link)
            find_needs(block, c, 1, self->needs);
        channel state = self->channels[c];
        for (size_t i = 0, at = c * block->frames; i < block->frames; i++, at++)
            block->out[at] = limit(&state, self->slots + c * window, window, rules[c].release, self->needs[i],
                                   block->in[at]);
        self->channels[c] = state;
        deepest = wj_reduction_max(deepest, state.envelope);
    }
    wj_publish(self->readout, wj_reduction_to_db(deepest));
    return WJ_OK;
}

static const wj_half cpu = {.size = sizeof(wj_half), .name = "limiter", .create = create, .process = process};

const wj_plugin wj_limiter_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "limiter",
    .summary = "Look-ahead peak limiter",
    .flags = WJ_PROTECTS,
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .derive = derive,
};
