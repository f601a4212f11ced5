// Two shelves that follow a volume. It runs on the halves of `eq`.
#include "plugins/audio/eq/eq.h"

#include "dsp/band.h"
#include "dsp/ramp.h"
#include "dsp/units.h"
#include "plugins/builtin.h"

enum { FOLLOWS, REFERENCE_DB, LOW_DB, HIGH_DB, LOW_HZ, HIGH_HZ, ATTENUATE_MID, VOLUME_DB };
enum { SHELVES = 2 };

// The shelves are whole this far below the reference. No boost is larger, so turning down never makes any
// frequency louder.
static const double span_db = 20;

// A boost must go before a rising volume arrives, and come after a falling one has, or their product would
// overshoot. These are shares of the volume's ramp. A section's longest fade is five times its shortest.
static const double quick_share = 0.3, slow_share = 1.5;

typedef struct shelves {
    wj_section sections[SHELVES];
    double volume_db;
} shelves;

static const wj_param params[] = {
    [FOLLOWS] = {"follows", WJ_TEXT, WJ_OPTIONAL | WJ_PRESET_ONLY,
                 .help = "the gain node that is the volume; without it, or with host, the host's volume"},
    [REFERENCE_DB] = {"reference_db", WJ_NUMBER, WJ_LIVE, "dB", -100, 20, -20,
                      .help = "the volume at which it is flat; the shelves are whole 20 dB below"},
    [LOW_DB] = {"low_db", WJ_NUMBER, WJ_LIVE, "dB", 0, 20, 10, .help = "the most that the bass rises"},
    [HIGH_DB] = {"high_db", WJ_NUMBER, WJ_LIVE, "dB", 0, 20, 10, .help = "the most that the treble rises"},
    [LOW_HZ] = {"low_hz", WJ_NUMBER, WJ_LIVE, "Hz", 20, 500, 70, .help = "the middle of the low shelf"},
    [HIGH_HZ] = {"high_hz", WJ_NUMBER, WJ_LIVE, "Hz", 1000, 16000, 3500,
                 .help = "the middle of the high shelf"},
    [ATTENUATE_MID] = {"attenuate_mid", WJ_SWITCH, WJ_LIVE,
                       .help = "turns all down by the larger rise, so that nothing is boosted"},
    // The host writes this among the values: see engine/volume.h.
    [VOLUME_DB] = {"volume_db", WJ_NUMBER, WJ_READOUT, "dB", WJ_MIN_GAIN_DB, WJ_MAX_GAIN_DB,
                   .help = "the volume that it follows"},
    {0},
};

static wj_status configure(wj_node *node, const wj_value *values)
{
    (void)values;
    wj_eq_layout *layout = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *layout);
    WJ_TRY(node->error->status);
    *layout = (wj_eq_layout){1, SHELVES, (uint32_t)ceil(quick_share * wj_ramp_frames(node->rate_hz))};
    node->coefficient_bytes = sizeof(shelves);
    return WJ_OK;
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    const double fall_db = wj_number(&values[REFERENCE_DB]) - wj_number(&values[VOLUME_DB]);
    const double share = fmin(fmax(fall_db / span_db, 0), 1);
    const wj_band low = {WJ_LOWSHELF, 2, wj_number(&values[LOW_HZ]), share * wj_number(&values[LOW_DB]),
                         WJ_BUTTERWORTH_Q};
    const wj_band high = {WJ_HIGHSHELF, 2, wj_number(&values[HIGH_HZ]), share * wj_number(&values[HIGH_DB]),
                          WJ_BUTTERWORTH_Q};
    wj_section sections[SHELVES];
    wj_band_design(low, node->rate_hz, &sections[0]);
    wj_band_design(high, node->rate_hz, &sections[1]);
    if (wj_is_on(&values[ATTENUATE_MID]))
        wj_section_scale(sections, (float)wj_db_to_gain(-fmax(low.gain_db, high.gain_db)));

    shelves *last = coefficients;
    const double rise_db = wj_number(&values[VOLUME_DB]) - last->volume_db;
    const double pace = rise_db > 0 ? quick_share : rise_db < 0 ? slow_share : 1;
    last->volume_db = wj_number(&values[VOLUME_DB]);
    for (size_t i = 0; i < SHELVES; i++) {
        sections[i].ring_frames = last->sections[i].ring_frames;
        if (wj_sections_match(sections[i], last->sections[i]))
            continue;
        last->sections[i] = sections[i];
        // The halves fade for half of this.
        last->sections[i].ring_frames = (float)(2 * pace * wj_ramp_frames(node->rate_hz));
    }
}

const wj_plugin wj_loudness_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "loudness",
    .summary = "Bass and treble that rise as the volume falls",
    .flags = WJ_KEEPS_CHANNELS | WJ_READS_INPUT_ONCE,
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &wj_loudness_cpu,
    .configure = configure,
    .derive = derive,
    .example = "volume: {plugin: gain, gain_db: -30}\n"
               "contour: {plugin: loudness, follows: volume, reference_db: -15}",
};
