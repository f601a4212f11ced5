#include "plugins/audio/delay.h"

#include "base/clock.h"
#include "plugins/builtin.h"

enum { DELAY_MS, MAX_MS, GLIDE_MS };
enum { LONGEST_MS = 10000, USUAL_MAX_MS = 1000 };

static const wj_param params[] = {
    [DELAY_MS] =
        {"delay_ms", WJ_NUMBER, WJ_LIVE | WJ_PER_CHANNEL, "ms", 0, LONGEST_MS, 0,
         .help = "the delay, which may be a fraction of a sample, or written as in 12 samples or 343 mm"},
    [MAX_MS] = {"max_ms", WJ_NUMBER, WJ_OPTIONAL, "ms", 0, LONGEST_MS,
                .help = "bounds delay_ms, and sets the memory for it aside at the start"},
    [GLIDE_MS] = {"glide_ms", WJ_NUMBER, WJ_LIVE, "ms", 0, 60000, 0,
                  .help = "a change slides over this time, with its Doppler shift; at 0 it crossfades"},
    {0},
};

static double longest_ms(const wj_value *values)
{
    double longest = 0;
    for (size_t c = 0; c < values[DELAY_MS].count; c++)
        longest = fmax(longest, values[DELAY_MS].numbers[c]);
    return longest;
}

// A node hears the input for this long before it takes another's place, so that its delay can go anywhere in
// its room. One that was outgrown from its start, as by the state file, has heard little that could be lost.
static uint64_t frames_to_fill(const wj_node *node, const wj_delay_setup *outgrown)
{
    const wj_delay_setup *setup = node->setup;
    const double age_s = outgrown ? wj_seconds_since(outgrown->made_ns) : 0;
    const bool is_young = outgrown && age_s < outgrown->max_ms / 2000;
    return (is_young ? (uint64_t)(age_s * node->rate_hz) : setup->max_frames) + WJ_DELAY_TAPS / 2;
}

static const double *held_values(const wj_node *node, const wj_value *values, size_t row)
{
    const wj_delay_setup *setup = node->setup;
    if (row != DELAY_MS || longest_ms(values) <= setup->max_ms)
        return NULL;
    for (size_t c = 0; c < values[DELAY_MS].count; c++)
        setup->held_ms[c] = fmin(values[DELAY_MS].numbers[c], setup->max_ms);
    return setup->held_ms;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    wj_delay_setup *setup = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *setup);
    WJ_TRY(node->error->status);
    const wj_delay_setup *outgrown = node->outdated_setup;
    double longest = 0;
    if (outgrown)
        __atomic_load(&outgrown->asked_ms, &longest, __ATOMIC_RELAXED);
    longest = fmax(longest, longest_ms(values));
    setup->max_ms =
        values[MAX_MS].given ? wj_number(&values[MAX_MS]) : fmin(fmax(USUAL_MAX_MS, 2 * longest), LONGEST_MS);
    setup->made_ns = wj_now_ns();
    // Whatever the delays are now: any of them may be set to a short fraction while the node runs.
    node->latency_frames = WJ_LEAST_DELAY;
    setup->max_frames = node->latency_frames + (uint32_t)ceil(setup->max_ms * node->rate_hz / 1000);
    node->tail_frames = frames_to_fill(node, outgrown);
    wj_farrow_design(&setup->farrow);
    node->coefficient_bytes = node->out_channels * sizeof(wj_delay_filter) + sizeof(bool);
    if (values[MAX_MS].given) {
        const size_t count =
            values[DELAY_MS].count > node->out_channels ? values[DELAY_MS].count : node->out_channels;
        setup->held_ms = wj_allocate(node, WJ_MEMORY_HOST, count, sizeof *setup->held_ms);
        node->held_values = held_values;
    }
    return node->error->status;
}

// A delay that does not fit needs a node with longer lines, unless the user has set the bound. This acts once
// each time, however long a fader stays there.
static void check_fit(wj_node *node, const wj_value *values, bool *is_held)
{
    wj_delay_setup *setup = node->setup;
    const double longest = longest_ms(values);
    wj_publish(&setup->asked_ms, longest);
    const bool has_outgrown = longest > setup->max_ms && !*is_held;
    if (has_outgrown && values[MAX_MS].given)
        node->host->warn(node, "delay_ms is %.12g, but stays at max_ms, which is %.12g", longest,
                         setup->max_ms);
    else if (has_outgrown)
        node->host->outdate(node);
    *is_held = longest > setup->max_ms;
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    const wj_delay_setup *setup = node->setup;
    const double *delays_ms = values[DELAY_MS].numbers;
    wj_delay_filter *filters = coefficients;
    for (uint32_t c = 0; c < node->out_channels; c++) {
        const double frames = node->latency_frames + fmin(delays_ms[c], setup->max_ms) * node->rate_hz / 1000;
        filters[c] = c > 0 && delays_ms[c] == delays_ms[c - 1] ? filters[c - 1] : wj_delay_design(frames);
        filters[c].glide_frames = (uint32_t)lround(wj_number(&values[GLIDE_MS]) * node->rate_hz / 1000);
    }
    check_fit((wj_node *)node, values, (bool *)(filters + node->out_channels));
}

WJ_REALTIME static wj_status process(wj_node *node, const wj_block *block)
{
    wj_delay_lines_run(&((const wj_delay_setup *)node->setup)->lines, block);
    return WJ_OK;
}

static const wj_half cpu = {
    .size = sizeof(wj_half), .name = "delay", .create = wj_delay_create, .process = process};

const wj_plugin wj_delay_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "delay",
    .summary = "A fractional delay for each channel",
    .flags = WJ_KEEPS_CHANNELS | WJ_FLAT,
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .derive = derive,
    .example = "align: {plugin: delay, delay_ms: [0.35, 2]}",
};
