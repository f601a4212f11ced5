// The keys of `filter`, and the way from them to spectra.
#include "plugins/audio/filter/filter.h"

#include "dsp/filter_length.h"
#include "dsp/units.h"
#include "plugins/audio/filter/design.h"
#include "plugins/builtin.h"

#include <stdatomic.h>

enum { TYPE, HZ, LOW_HZ, HIGH_HZ, TAPS, PHASE, MIN_HZ };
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
    [TAPS] = {"taps", WJ_INTEGER, WJ_OPTIONAL, NULL, 3, MAX_TAPS,
              .help = "more make a steeper edge; if left out, 1023 or as many as the edges need"},
    [PHASE] = {"phase", WJ_CHOICE, .choices = phases,
               .help = "linear delays all by half the taps; minimum has no latency"},
    // The host fills this in from the node's limits, and as it grows: see preset/nodes.c and engine/growth.c.
    [MIN_HZ] = {"min_hz", WJ_NUMBER, WJ_OPTIONAL, "Hz", 1, 96000,
                .help = "without taps, it has enough from the start for a live edge this low"},
    {0},
};

typedef struct filter_setup {
    wj_filter_sizes sizes;
    wj_designer designer;
    atomic_uint wanted_taps; // by live edges that have outgrown it, which the next `configure` does not see
    double held_hz;          // for `held_values`
} filter_setup;

// The coefficients end with this.
typedef struct filter_notes {
    bool is_held; // the edges need more taps than it has
} filter_notes;

// Only a warning: the values are live, and a refusal would keep a saved state from loading.
static void warn_of_idle_keys(wj_node *node, const wj_value *values)
{
    const uint32_t type = wj_count(&values[TYPE]);
    for (size_t row = HZ; row <= HIGH_HZ; row++)
        if ((row == HZ) == (type >= BANDPASS) && wj_number(&values[row]) != params[row].initial)
            node->host->warn(node, "a %s takes %s, so %s has no effect", types[type],
                             row == HZ ? "low_hz and high_hz" : "hz", params[row].name);
}

// A lowpass or highpass has a band from 0.
static wj_filter_edges edges_of(const wj_node *node, const wj_value *values)
{
    const bool is_band = wj_count(&values[TYPE]) >= BANDPASS;
    const double a = is_band ? fmin(wj_number(&values[LOW_HZ]) / node->rate_hz, 0.5) : 0;
    const double b = fmin(wj_number(&values[is_band ? HIGH_HZ : HZ]) / node->rate_hz, 0.5);
    return (wj_filter_edges){fmin(a, b), fmax(a, b)};
}

static double taps_needed(wj_filter_edges edges)
{
    return wj_taps_for_band(edges.low, edges.high);
}

// The nearest edges that so many taps can make.
static wj_filter_edges hold(wj_filter_edges edges, size_t taps)
{
    const double least = WJ_EDGE_SPREAD / (double)taps;
    if (edges.low == 0)
        return (wj_filter_edges){0, least};
    const double low = fmax(fmin(edges.low, (edges.low + edges.high) / 2 - least), least);
    return (wj_filter_edges){low, fmin(fmax(edges.high, low + 2 * least), 0.5)};
}

static uint32_t most_taps(const wj_value *values)
{
    return wj_count(&values[PHASE]) == MINIMUM ? MAX_MINIMUM_PHASE_TAPS : MAX_TAPS;
}

// Live, only the preset's own edges are refused, since a saved state must load.
static wj_status choose_taps(wj_node *node, const wj_value *values, uint32_t *taps)
{
    const double needed = taps_needed(edges_of(node, values)), most = most_taps(values);
    if (needed > most && (node->offline || taps_needed(edges_of(node, node->written)) > most))
        return wj_refuse(node, &values[wj_count(&values[TYPE]) < BANDPASS ? HZ : LOW_HZ],
                         "an edge so low or a band so narrow needs %.0f taps, and the limit is %.0f; use an "
                         "'eq', or give 'taps' to accept a band that is not whole",
                         needed, most);
    const filter_setup *outgrown = node->outdated_setup;
    double wanted = fmax(needed, outgrown ? outgrown->wanted_taps : WJ_USUAL_FILTER_TAPS);
    if (values[MIN_HZ].given)
        wanted = fmax(wanted, taps_needed((wj_filter_edges){0, wj_number(&values[MIN_HZ]) / node->rate_hz}));
    *taps = (uint32_t)fmin(wanted, most) | 1;
    return WJ_OK;
}

static const double *held_values(const wj_node *node, const wj_value *values, size_t row)
{
    const bool is_band = wj_count(&values[TYPE]) >= BANDPASS;
    const wj_filter_edges asked = edges_of(node, values);
    if ((is_band ? row != LOW_HZ && row != HIGH_HZ : row != HZ) || taps_needed(asked) <= most_taps(values))
        return NULL;
    const wj_filter_edges held = hold(asked, most_taps(values));
    const bool are_crossed = wj_number(&values[LOW_HZ]) > wj_number(&values[HIGH_HZ]);
    const bool is_lower = is_band && (row == LOW_HZ) != are_crossed;
    filter_setup *setup = node->setup;
    setup->held_hz = (is_lower ? held.low : held.high) * node->rate_hz;
    return (is_lower ? held.low == asked.low : held.high == asked.high) ? NULL : &setup->held_hz;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    const bool is_minimum_phase = wj_count(&values[PHASE]) == MINIMUM;
    uint32_t taps = values[TAPS].given ? wj_count(&values[TAPS]) | 1 : 0;
    if (taps > most_taps(values))
        return wj_refuse(node, &values[TAPS], "taps is %u, and the limit for minimum phase is %d",
                         wj_count(&values[TAPS]), MAX_MINIMUM_PHASE_TAPS);
    if (!values[TAPS].given)
        WJ_TRY(choose_taps(node, values, &taps));
    warn_of_idle_keys(node, values);
    filter_setup *setup = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *setup);
    WJ_TRY(node->error->status);
    const uint32_t size = (uint32_t)wj_next_power_of_two(2 * (size_t)node->period);
    setup->sizes =
        (wj_filter_sizes){size, size / 2 + 1, (taps - 1) / node->period + 1, wj_ramp_frames(node->rate_hz)};
    node->latency_frames = is_minimum_phase ? 0 : taps / 2;
    node->tail_frames = taps;
    node->held_values = values[TAPS].given ? NULL : held_values;
    node->coefficient_bytes = sizeof(wj_filter_edges) +
                              sizeof(wj_complex) * setup->sizes.partitions * setup->sizes.bins +
                              sizeof(filter_notes);
    return wj_designer_init(node, &setup->designer, taps, is_minimum_phase, size);
}

// A longer filter is built in this one's place, if there can be one. This acts once each time, however long a
// fader stays there.
static void outgrow(wj_node *node, const wj_value *values, wj_filter_edges held)
{
    filter_setup *setup = node->setup;
    const double most = most_taps(values), twice = 2 * (double)setup->designer.taps;
    setup->wanted_taps = (unsigned)fmin(fmax(taps_needed(edges_of(node, values)), twice), most);
    if (node->offline || setup->designer.taps < most_taps(values))
        node->host->outdate(node);
    else
        node->host->warn(
            node,
            "%zu taps cannot make an edge so low or a band so narrow, so it stays at %.5g Hz; use "
            "an 'eq'",
            setup->designer.taps, (held.low > 0 ? held.low : held.high) * node->rate_hz);
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    const filter_setup *setup = node->setup;
    const uint32_t type = wj_count(&values[TYPE]);
    filter_notes *notes = (filter_notes *)((char *)coefficients + node->coefficient_bytes) - 1;
    const wj_filter_edges asked = edges_of(node, values);
    const bool is_held = !values[TAPS].given && taps_needed(asked) > (double)setup->designer.taps;
    const wj_filter_edges edges = is_held ? hold(asked, setup->designer.taps) : asked;
    if (is_held && !notes->is_held)
        outgrow((wj_node *)node, values, edges);
    notes->is_held = is_held;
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
