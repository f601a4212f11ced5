// Two shelves that follow a volume.
#include "dsp/band.h"
#include "dsp/units.h"
#include "plugins/audio/loudness/shelves.h"
#include "plugins/builtin.h"

enum { FOLLOWS, REFERENCE_DB, LOW_DB, HIGH_DB, LOW_HZ, HIGH_HZ, ATTENUATE_MID, VOLUME_DB, WAIT_MS };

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
    // The host writes these two among the values: see engine/volume.h.
    [VOLUME_DB] = {"volume_db", WJ_NUMBER, WJ_READOUT, "dB", WJ_MIN_GAIN_DB, WJ_MAX_GAIN_DB,
                   .help = "the volume that it follows"},
    [WAIT_MS] = {"wait_ms", WJ_NUMBER, WJ_READOUT, "ms",
                 .help = "that a boost waits for the sound from that volume"},
    {0},
};

static wj_status configure(wj_node *node, const wj_value *values)
{
    (void)values;
    node->coefficient_bytes = sizeof(wj_shelves);
    return WJ_OK;
}

static wj_shelf design(wj_band_type type, double hz, double gain_db, double rate_hz)
{
    wj_shelf shelf = {.boost = (float)wj_db_to_gain(gain_db)};
    wj_band_design((wj_band){type, 2, hz, gain_db, WJ_BUTTERWORTH_Q}, rate_hz, &shelf.section);
    return shelf;
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    const double fall_db = wj_number(&values[REFERENCE_DB]) - wj_number(&values[VOLUME_DB]);
    const double share = fmin(fmax(fall_db / WJ_LOUDNESS_SPAN_DB, 0), 1);
    const double low_db = share * wj_number(&values[LOW_DB]), high_db = share * wj_number(&values[HIGH_DB]);
    *(wj_shelves *)coefficients = (wj_shelves){
        .low = design(WJ_LOWSHELF, wj_number(&values[LOW_HZ]), low_db, node->rate_hz),
        .high = design(WJ_HIGHSHELF, wj_number(&values[HIGH_HZ]), high_db, node->rate_hz),
        .level = wj_is_on(&values[ATTENUATE_MID]) ? (float)wj_db_to_gain(-fmax(low_db, high_db)) : 1,
        .volume_db = (float)wj_number(&values[VOLUME_DB]),
        .wait_frames = (uint32_t)fmin(round(wj_number(&values[WAIT_MS]) * node->rate_hz / 1000), UINT32_MAX),
    };
}

WJ_REALTIME static wj_status process(wj_node *node, const wj_block *block)
{
    wj_live_shelves *state = node->state;
    for (size_t c = 0; c < node->out_channels; c++) {
        wj_live_shelves live = state[c]; // a copy can stay in registers
        wj_shelves_aim(&live, block, wj_ramp_frames(node->rate_hz));
        wj_shelves_run(&live, block->in + c * block->frames, block->out + c * block->frames, block->frames);
        state[c] = live;
    }
    return WJ_OK;
}

static const wj_half cpu = {
    .size = sizeof(wj_half), .name = "loudness", .create = wj_shelves_create, .process = process};

const wj_plugin wj_loudness_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "loudness",
    .summary = "Bass and treble that rise as the volume falls",
    .flags = WJ_KEEPS_CHANNELS | WJ_READS_INPUT_ONCE,
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .derive = derive,
    .example = "volume: {plugin: gain, gain_db: -30}\n"
               "contour: {plugin: loudness, follows: volume, reference_db: -15}",
};
