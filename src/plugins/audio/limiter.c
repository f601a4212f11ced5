#include "plugins/audio/limiter.h"

#include "dsp/ramp.h"
#include "dsp/sinc.h"
#include "dsp/units.h"
#include "plugins/audio/limiter_peak.h"
#include "plugins/audio/limiter_rms.h"
#include "plugins/builtin.h"

#include <string.h>

// A faster attack would itself make peaks between the samples.
enum { LEAST_TRUE_PEAK_LOOKAHEAD = 32 };

static const wj_param params[] = {
    [WJ_LIMITER_CEILING_DB] = {"ceiling_db", WJ_NUMBER, WJ_LIVE | WJ_PER_CHANNEL, "dB", -96, 96, 0,
                               .help = "no sample passes this"},
    [WJ_LIMITER_LOOKAHEAD_MS] = {"lookahead_ms", WJ_NUMBER, 0, "ms", 0, 50, 1.5,
                                 .help = "the attack time, and the latency"},
    [WJ_LIMITER_RELEASE_MS] = {"release_ms", WJ_NUMBER, WJ_LIVE, "ms", 1, 10000, 50,
                               .help = "the time constant of recovery"},
    [WJ_LIMITER_LINK] = {"link", WJ_SWITCH, WJ_LIVE, .initial = 1, .help = "all channels get the same gain"},
    [WJ_LIMITER_TRUE_PEAK] = {"true_peak", WJ_SWITCH, .help = "the ceiling also holds between the samples"},
    [WJ_LIMITER_RMS_DB] = {"rms_db", WJ_NUMBER, WJ_LIVE | WJ_PER_CHANNEL | WJ_OPTIONAL, "dB", -96, 96, 96,
                           .help = "a limit on the RMS level, to protect loudspeakers"},
    [WJ_LIMITER_RMS_MS] = {"rms_ms", WJ_NUMBER, WJ_LIVE | WJ_PER_CHANNEL, "ms", 10, 60000, 1000,
                           .help = "the time constant of the RMS level"},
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
    bool is_filled; // no slot is left from before the last reset
} channel;

// All that limits the channels under one edition of the rules.
typedef struct chain {
    wj_limiter_rule *rules;
    wj_heat *heats;
    channel *channels;
    slot *slots;
} chain;

typedef struct limiter {
    const wj_limiter_setup *setup;
    size_t channel_count;
    wj_peak_finder finder;
    chain now, old; // `old` runs only during a change
    wj_limiter_change *change;
    wj_reduction *needs; // of one period
    float *fresh;        // one period of a channel from `now`, during a change
    double *readout;
} limiter;

static void design_peak_taps(wj_peak_taps *taps)
{
    static const double offsets[WJ_PEAK_PHASES] = {-0.25, 0.25, 0.5, 0.75};
    const double half = WJ_PEAK_TAPS / 2.0;
    for (int age = 0; age < WJ_PEAK_TAPS; age++)
        for (int p = 0; p < WJ_PEAK_PHASES; p++)
            taps->weights[age][p] = (float)wj_kaiser_sinc(age - half + offsets[p], 1, half, 6);
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    wj_limiter_setup *setup = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *setup);
    WJ_TRY(node->error->status);
    if (!values[WJ_LIMITER_RMS_DB].given &&
        wj_number(&values[WJ_LIMITER_RMS_MS]) != params[WJ_LIMITER_RMS_MS].initial)
        node->host->warn(node, "rms_ms has no effect without rms_db, so the RMS level is not limited");
    setup->has_true_peak = wj_is_on(&values[WJ_LIMITER_TRUE_PEAK]);
    uint32_t lookahead = (uint32_t)lround(wj_number(&values[WJ_LIMITER_LOOKAHEAD_MS]) * node->rate_hz / 1000);
    if (setup->has_true_peak) {
        design_peak_taps(&setup->taps);
        lookahead = lookahead > LEAST_TRUE_PEAK_LOOKAHEAD ? lookahead : LEAST_TRUE_PEAK_LOOKAHEAD;
    }
    setup->window = lookahead + 1;
    node->latency_frames = lookahead + (setup->has_true_peak ? WJ_PEAK_LATENCY : 0);
    setup->timing = (wj_limiter_timing){wj_ramp_frames(node->rate_hz) / 2, wj_ramp_frames(node->rate_hz)};
    node->coefficient_bytes = sizeof(wj_limiter_edition) + node->out_channels * sizeof(wj_limiter_rule);
    return WJ_OK;
}

static bool rules_match(wj_limiter_rule a, wj_limiter_rule b)
{
    return a.ceiling == b.ceiling && a.release == b.release && a.link == b.link && a.has_rms == b.has_rms &&
           a.per_power == b.per_power && a.rms_share == b.rms_share;
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    const double release = -expm1(-1000 / (wj_number(&values[WJ_LIMITER_RELEASE_MS]) * node->rate_hz));
    const wj_value *rms_db = &values[WJ_LIMITER_RMS_DB];
    wj_limiter_edition *edition = coefficients;
    wj_limiter_rule *rules = (wj_limiter_rule *)(edition + 1);
    bool has_changed = false;
    for (uint32_t c = 0; c < node->out_channels; c++) {
        const double ceiling = wj_db_to_gain(values[WJ_LIMITER_CEILING_DB].numbers[c]);
        const double rms_frames = values[WJ_LIMITER_RMS_MS].numbers[c] * node->rate_hz / 1000;
        const float nearest = (float)ceiling;
        const wj_limiter_rule rule = {.ceiling = nearest > ceiling ? nextafterf(nearest, 0) : nearest,
                                      .release = (uint32_t)(release * UINT32_MAX + 0.5),
                                      .link = wj_is_on(&values[WJ_LIMITER_LINK]),
                                      .has_rms = rms_db->given,
                                      .per_power = (float)wj_db_to_gain(-2 * rms_db->numbers[c]),
                                      .rms_share = (float)-expm1(-1 / rms_frames)};
        has_changed |= !rules_match(rules[c], rule);
        rules[c] = rule;
    }
    if (has_changed)
        edition->number = edition->number % UINT32_MAX + 1;
}

static chain create_chain(wj_node *node, uint32_t window)
{
    const size_t count = node->out_channels;
    return (chain){.rules = wj_allocate(node, WJ_MEMORY_STATE, count, sizeof(wj_limiter_rule)),
                   .heats = wj_allocate(node, WJ_MEMORY_STATE, count, sizeof(wj_heat)),
                   .channels = wj_allocate(node, WJ_MEMORY_STATE, count, sizeof(channel)),
                   .slots = wj_allocate(node, WJ_MEMORY_LOCAL, count, window * sizeof(slot))};
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    limiter *self = node->state = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    self->setup = node->setup;
    self->channel_count = node->out_channels;
    self->now = create_chain(node, self->setup->window);
    self->old = create_chain(node, self->setup->window);
    self->change = wj_allocate(node, WJ_MEMORY_STATE, 1, sizeof *self->change);
    self->needs = wj_allocate(node, WJ_MEMORY_LOCAL, node->period, sizeof *self->needs);
    self->fresh = wj_allocate(node, WJ_MEMORY_LOCAL, node->period, sizeof *self->fresh);
    self->readout = node->host->readout(node, WJ_LIMITER_REDUCTION_DB);
    return wj_peak_finder_create(node, &self->finder);
}

WJ_REALTIME static void take_rules(const limiter *self, const wj_limiter_rule *rules)
{
    const size_t count = self->channel_count;
    if (self->change->left > 0) {
        memcpy(self->old.rules, self->now.rules, count * sizeof *rules);
        memcpy(self->old.heats, self->now.heats, count * sizeof(wj_heat));
        memcpy(self->old.channels, self->now.channels, count * sizeof(channel));
        memcpy(self->old.slots, self->now.slots, count * self->setup->window * sizeof(slot));
    }
    memcpy(self->now.rules, rules, count * sizeof *rules);
}

WJ_REALTIME static void find_true_peaks(const wj_peak_finder *finder, const wj_block *block, size_t c)
{
    for (uint32_t i = 0; i < block->frames; i++)
        wj_peak_take(finder, block, c, i);
    for (uint32_t i = 0; i < block->frames; i++)
        wj_peak_find(finder, block, c, i);
    for (uint32_t i = 0; i < block->frames; i++)
        wj_peak_give(finder, block, c, i);
}

// It moves the channels' heat on, so it is called once a period for each. `left` is as for `run_chain`.
WJ_REALTIME static void find_needs(const limiter *self, const chain *own, uint32_t left,
                                   const wj_block *block, size_t first, size_t count)
{
    const float *samples = self->finder.taps ? self->finder.samples : block->in;
    const float *levels = self->finder.taps ? self->finder.levels : block->in;
    wj_reduction *needs = self->needs;
    memset(needs, 0, block->frames * sizeof *needs);
    for (size_t c = first; c < first + count; c++) {
        const wj_limiter_rule rule = own->rules[c];
        const size_t row = c * block->frames;
        for (uint32_t i = 0; i < block->frames; i++)
            needs[i] = wj_reduction_max(needs[i], wj_limiter_need(levels[row + i], rule.ceiling));
        for (uint32_t i = 0; rule.has_rms && i < block->frames; i++)
            needs[i] = wj_reduction_max(
                needs[i], i < left ? wj_rms_need_after(&own->heats[c], &rule, &self->old.rules[c],
                                                       self->setup->timing, left, i, samples[row + i])
                                   : wj_rms_need(&own->heats[c], &rule, samples[row + i]));
    }
}

// Clearing all slots at a reset would take too long. So each period of the first window clears those that it
// will read.
WJ_REALTIME static void clear_ahead(channel *state, slot *slots, uint32_t window, uint32_t frames)
{
    const uint32_t rest = window - state->at;
    memset(slots + state->at, 0, (frames < rest ? frames + 1 : rest) * sizeof *slots);
    state->is_filled = frames >= rest;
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

// With `left` frames of a change to go, it fades in over what the old chain has put in the output. Gives the
// deepest envelope.
WJ_REALTIME static wj_reduction run_chain(const limiter *self, const chain *own, uint32_t left,
                                          const wj_block *block)
{
    const uint32_t window = self->setup->window, frames = block->frames;
    const float *samples = self->finder.taps ? self->finder.samples : block->in;
    wj_reduction deepest = 0;
    if (own->rules->link)
        find_needs(self, own, left, block, 0, self->channel_count);
    for (size_t c = 0; c < self->channel_count; c++) {
        if (!own->rules->link)
            find_needs(self, own, left, block, c, 1);
        float *out = block->out + c * frames, *limited = left > 0 ? self->fresh : out;
        const uint32_t release = own->rules[c].release;
        slot *slots = own->slots + c * window;
        channel state = own->channels[c];
        if (!state.is_filled)
            clear_ahead(&state, slots, window, frames);
        for (size_t i = 0; i < frames; i++)
            limited[i] = limit(&state, slots, window, release, self->needs[i], samples[c * frames + i]);
        own->channels[c] = state;
        deepest = wj_reduction_max(deepest, state.envelope);
        for (uint32_t i = 0; left > 0 && i < frames; i++)
            out[i] = wj_limiter_blend(self->setup->timing, left, i, out[i], limited[i]);
    }
    return deepest;
}

WJ_REALTIME static wj_status process(wj_node *node, const wj_block *block)
{
    const limiter *self = node->state;
    for (size_t c = 0; self->finder.taps && c < node->out_channels; c++)
        find_true_peaks(&self->finder, block, c);

    wj_limiter_change *change = self->change;
    *change = wj_limiter_begin(*change, self->setup->timing, block->coefficients);
    if (change->is_new)
        take_rules(self, wj_limiter_rules(block->coefficients));
    if (change->left > 0)
        run_chain(self, &self->old, 0, block);
    wj_publish(self->readout, wj_reduction_to_db(run_chain(self, &self->now, change->left, block)));
    *change = wj_limiter_advance(*change, block->frames);
    return WJ_OK;
}

static const wj_half cpu = {.size = sizeof(wj_half), .name = "limiter", .create = create, .process = process};

const wj_plugin wj_limiter_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "limiter",
    .summary = "Look-ahead limiter of peaks, true peaks and RMS level",
    .flags = WJ_KEEPS_CHANNELS | WJ_FLAT | WJ_PROTECTS,
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .derive = derive,
    .example = "safety: {plugin: limiter, ceiling_db: -6, rms_db: -18, rms_ms: 100}",
};
