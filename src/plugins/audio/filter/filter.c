// The keys of `filter`, and the way from them to spectra.
#include "plugins/audio/filter/filter.h"

#include "dsp/units.h"
#include "plugins/audio/filter/design.h"
#include "plugins/builtin.h"

enum { TYPE, HZ, LOW_HZ, HIGH_HZ, TAPS, PHASE };
enum { LOWPASS, HIGHPASS, BANDPASS, BANDSTOP };
enum { LINEAR, MINIMUM };
// Each change is designed on the control thread, which should not be held for more than a few milliseconds.
enum { MAX_TAPS = 16383, MAX_MINIMUM_PHASE_TAPS = 4095 };

static const char *const types[] = {"lowpass", "highpass", "bandpass", "bandstop", NULL};
static const char *const phases[] = {"linear", "minimum", NULL};

static const wj_param params[] = {
    [TYPE] = {"type", WJ_CHOICE, .choices = types, .help = "what it lets through"},
    [HZ] = {"hz", WJ_NUMBER, WJ_LIVE, "Hz", 1, 96000, 1000,
            .help = "the edge of a lowpass or highpass, 6 dB down"},
    [LOW_HZ] = {"low_hz", WJ_NUMBER, WJ_LIVE, "Hz", 1, 96000, 300, .help = "the lower edge of a band"},
    [HIGH_HZ] = {"high_hz", WJ_NUMBER, WJ_LIVE, "Hz", 1, 96000, 3000, .help = "the upper edge of a band"},
    [TAPS] = {"taps", WJ_INTEGER, 0, NULL, 3, MAX_TAPS, 1023,
              .help = "more make a steeper edge; an even number is raised by one"},
    [PHASE] = {"phase", WJ_CHOICE, .choices = phases,
               .help = "linear delays all by half the taps; minimum has no latency"},
    {0},
};

typedef struct filter_setup {
    wj_filter_sizes sizes;
    wj_designer designer;
} filter_setup;

// Only a warning: the values are live, and a refusal would keep a saved state from loading.
static void warn_of_idle_keys(wj_node *node, const wj_value *values)
{
    const uint32_t type = wj_count(&values[TYPE]);
    for (size_t row = HZ; row <= HIGH_HZ; row++)
        if ((row == HZ) == (type >= BANDPASS) && wj_number(&values[row]) != params[row].initial)
            node->host->warn(node, "a %s takes %s, so %s has no effect", types[type],
                             row == HZ ? "low_hz and high_hz" : "hz", params[row].name);
}

// An edge spreads this far to either side, so a lower one has no whole band below it.
static void warn_of_low_edge(wj_node *node, const wj_value *values, uint32_t taps)
{
    const double spread_hz = 3.2 * node->rate_hz / taps;
    const double hz = wj_count(&values[TYPE]) < BANDPASS
                          ? wj_number(&values[HZ])
                          : fmin(wj_number(&values[LOW_HZ]), wj_number(&values[HIGH_HZ]));
    if (!values[TAPS].given && hz < spread_hz)
        node->host->warn(node,
                         "%u taps cannot part what lies below %g Hz from the rest; give 'taps', of which "
                         "that needs %.0f, or use an 'eq'",
                         taps, hz, ceil(taps * spread_hz / hz));
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    const uint32_t taps = wj_count(&values[TAPS]) | 1;
    const bool is_minimum_phase = wj_count(&values[PHASE]) == MINIMUM;
    if (is_minimum_phase && taps > MAX_MINIMUM_PHASE_TAPS)
        return wj_refuse(node, &values[TAPS], "taps is %u, and the limit for minimum phase is %d",
                         wj_count(&values[TAPS]), MAX_MINIMUM_PHASE_TAPS);
    warn_of_idle_keys(node, values);
    warn_of_low_edge(node, values, taps);
    filter_setup *setup = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *setup);
    WJ_TRY(node->error->status);
    const uint32_t size = (uint32_t)wj_next_power_of_two(2 * (size_t)node->period);
    setup->sizes =
        (wj_filter_sizes){size, size / 2 + 1, (taps - 1) / node->period + 1, wj_ramp_frames(node->rate_hz)};
    node->latency_frames = is_minimum_phase ? 0 : taps / 2;
    node->tail_frames = taps;
    node->coefficient_bytes =
        sizeof(wj_filter_edges) + sizeof(wj_complex) * setup->sizes.partitions * setup->sizes.bins;
    return wj_designer_init(node, &setup->designer, taps, is_minimum_phase, size);
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    const filter_setup *setup = node->setup;
    const uint32_t type = wj_count(&values[TYPE]);
    const double a = type < BANDPASS ? 0 : fmin(wj_number(&values[LOW_HZ]) / node->rate_hz, 0.5);
    const double b = fmin(wj_number(&values[type < BANDPASS ? HZ : HIGH_HZ]) / node->rate_hz, 0.5);
    const wj_filter_edges edges = {fmin(a, b), fmax(a, b)};
    wj_design(&setup->designer, edges.low, edges.high, type == HIGHPASS || type == BANDSTOP);

    *(wj_filter_edges *)coefficients = edges;
    wj_complex *spectra = (wj_complex *)((wj_filter_edges *)coefficients + 1);
    for (size_t k = 0; k < setup->sizes.partitions; k++)
        wj_design_spectrum(&setup->designer, k * node->period, node->period, spectra + k * setup->sizes.bins);
}

static void destroy(wj_node *node)
{
    filter_setup *setup = node->setup;
    if (setup)
        wj_designer_close(&setup->designer);
}

const wj_plugin wj_filter_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "filter",
    .summary = "Steep FIR lowpass, highpass, bandpass and bandstop, with live edges",
    .flags = WJ_KEEPS_CHANNELS,
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &wj_filter_cpu,
    .configure = configure,
    .derive = derive,
    .destroy = destroy,
    .example = "dull: {plugin: filter, type: lowpass, hz: 2000}",
};
