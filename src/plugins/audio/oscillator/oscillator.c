#include "dsp/sinc.h"
#include "dsp/units.h"
#include "plugins/audio/oscillator/keyboard.h"
#include "plugins/builtin.h"

#include <string.h>

#define VOICE_KEY (WJ_LIVE | WJ_PER_VOICE)

enum {
    HZ,
    LEVEL_DB,
    SHAPE,
    CHANNELS,
    SEED,
    SWEEP_FROM_HZ,
    SWEEP_TO_HZ,
    SWEEP_MS,
    VOICES,
    ATTACK_MS,
    RELEASE_MS,
    BEND
};
enum { MAX_HZ = 192000 };

static const char *const shapes[] = {"sine", "saw", "square", "triangle", "noise", "sweep", NULL};
static const double sweep_fade_s = 0.005;

static const wj_param params[] = {
    [HZ] = {"hz", WJ_NUMBER, VOICE_KEY, "Hz", 0, MAX_HZ, 440,
            .help = "the pitch; at or above half the rate, the voice is silent"},
    [LEVEL_DB] = {"level_db", WJ_NUMBER, VOICE_KEY, "dB", WJ_MIN_GAIN_DB, WJ_MAX_GAIN_DB, -20,
                  .help = "the peak of the ideal shape"},
    [SHAPE] = {"shape", WJ_CHOICE, VOICE_KEY, .choices = shapes, .help = "the waveform"},
    [CHANNELS] = {"channels", WJ_INTEGER, 0, NULL, 1, WJ_MAX_CHANNELS, 1,
                  .help = "how many it makes; the voices are dealt to them in turn"},
    [SEED] = {"seed", WJ_INTEGER, 0, NULL, 0, INT32_MAX, 0, .help = "chooses the noise"},
    [SWEEP_FROM_HZ] = {"sweep_from_hz", WJ_NUMBER, 0, "Hz", 0.1, MAX_HZ, 20,
                       .help = "where the sweep starts"},
    [SWEEP_TO_HZ] = {"sweep_to_hz", WJ_NUMBER, 0, "Hz", 0.1, MAX_HZ, 20000, .help = "where the sweep ends"},
    [SWEEP_MS] = {"sweep_ms", WJ_NUMBER, 0, "ms", 10, 600000, 10000,
                  .help = "how long the sweep takes before it starts again"},
    [VOICES] = {"voices", WJ_INTEGER, WJ_OPTIONAL, NULL, 1, WJ_MAX_NOTES,
                .help = "has MIDI play so many notes at once; hz is then the pitch of A4"},
    [ATTACK_MS] = {"attack_ms", WJ_NUMBER, 0, "ms", 0, 60000, 5,
                   .help = "with voices: how long a note rises"},
    [RELEASE_MS] = {"release_ms", WJ_NUMBER, 0, "ms", 0, 60000, 100,
                    .help = "with voices: how long a note falls once it is released"},
    [BEND] = {"bend_semitones", WJ_NUMBER, 0, NULL, 0, 48, 2,
              .help = "with voices: how far the pitch wheel reaches each way"},
    {0},
};

typedef struct oscillator {
    wj_keyboard keyboard; // only its bank, unless MIDI plays it
    double *sums;         // of one channel's period; in float32, a large bank would fall short of 100 dB
} oscillator;

// Flat to 0.42 of the rate, and 100 dB down from half the rate on.
static double edge_kernel(double distance)
{
    return wj_kaiser_sinc(distance, 0.922, WJ_EDGE_REACH, 11);
}

// Integrates from the end inward, by Simpson's rule. The kernel is scaled to an area of exactly 1.
static void fill_edges(float *edges)
{
    const double width = 1.0 / WJ_EDGE_DENSITY;
    double jump = 0, corner = 0, outer = edge_kernel(WJ_EDGE_REACH);
    for (size_t row = WJ_EDGE_ROWS - 1; row-- > 0;) {
        const double inner = edge_kernel((double)row * width),
                     middle = edge_kernel(((double)row + 0.5) * width);
        corner += width * (jump + width * (2 * middle + outer) / 6);
        jump += width * (inner + 4 * middle + outer) / 6;
        outer = inner;
        edges[row * WJ_EDGE_COLUMNS + WJ_CORNER] = (float)corner;
        edges[row * WJ_EDGE_COLUMNS + WJ_JUMP] = (float)jump;
        edges[row * WJ_EDGE_COLUMNS + WJ_IMPULSE] = (float)inner;
    }
    for (size_t i = 0; i < (size_t)WJ_EDGE_ROWS * WJ_EDGE_COLUMNS; i++)
        edges[i] = (float)(edges[i] / (2 * jump));
}

static wj_sweep plan_sweep(const wj_value *values, double rate_hz)
{
    const double from = fmin(wj_number(&values[SWEEP_FROM_HZ]) / rate_hz, 0.5);
    const double to = fmin(wj_number(&values[SWEEP_TO_HZ]) / rate_hz, 0.5);
    const double frames = fmax(round(wj_number(&values[SWEEP_MS]) * rate_hz / 1000), 1);
    return (wj_sweep){from, log(to / from) / frames, (uint64_t)frames, (float)(sweep_fade_s * rate_hz)};
}

static uint32_t frames_of(const wj_value *milliseconds, double rate_hz)
{
    return (uint32_t)fmax(round(wj_number(milliseconds) * rate_hz / 1000), 1);
}

static wj_status configure_notes(wj_node *node, const wj_value *values, wj_bank *bank)
{
    node->takes_midi = values[VOICES].given;
    for (size_t row = ATTACK_MS; !node->takes_midi && row <= BEND; row++)
        if (values[row].given)
            return wj_refuse(node, &values[row], "%s is for notes, and needs 'voices'", params[row].name);
    if (node->takes_midi && bank->voice_count > 1)
        return wj_refuse(node, &values[VOICES], "with 'voices', hz, level_db and shape each take one value");
    bank->notes.count = node->takes_midi ? wj_count(&values[VOICES]) : 0;
    bank->notes.attack_frames = frames_of(&values[ATTACK_MS], node->rate_hz);
    bank->notes.release_frames = frames_of(&values[RELEASE_MS], node->rate_hz);
    bank->notes.bend_semitones = wj_number(&values[BEND]);
    return WJ_OK;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    wj_bank *bank = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *bank);
    float *edges = wj_allocate(node, WJ_MEMORY_HOST, WJ_EDGE_ROWS, WJ_EDGE_COLUMNS * sizeof *edges);
    WJ_TRY(node->error->status);
    fill_edges(edges);
    *bank = (wj_bank){.channels = wj_count(&values[CHANNELS]),
                      .fade_frames = wj_ramp_frames(node->rate_hz),
                      .seed = wj_count(&values[SEED]),
                      .sweep = plan_sweep(values, node->rate_hz),
                      .host_edges = edges};
    for (size_t row = HZ; row <= SHAPE; row++)
        if (values[row].count > bank->voice_count)
            bank->voice_count = (uint32_t)values[row].count;
    node->out_channels = bank->channels;
    node->coefficient_bytes = bank->voice_count * sizeof(wj_voice_rule);
    return configure_notes(node, values, bank);
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    const wj_bank *bank = node->setup;
    wj_voice_rule *rules = coefficients;
    for (uint32_t v = 0; v < bank->voice_count; v++) {
        const double turns = values[HZ].numbers[v] / node->rate_hz;
        const uint32_t shape = (uint32_t)values[SHAPE].numbers[v];
        const bool sounds = turns < 0.5 || shape == WJ_NOISE || shape == WJ_SWEEP;
        rules[v] = (wj_voice_rule){.step = turns < 0.5 ? (uint64_t)(turns * 0x1p64) : WJ_KEEP_STEP,
                                   .level = sounds ? (float)wj_db_to_gain(values[LEVEL_DB].numbers[v]) : 0,
                                   .shape = shape};
    }
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    oscillator *self = node->state = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    if (node->takes_midi)
        return wj_keyboard_create(node, &self->keyboard);
    self->sums = wj_allocate(node, WJ_MEMORY_LOCAL, node->period + WJ_RUN_FRAMES, sizeof *self->sums);
    return wj_bank_create(node, &self->keyboard.bank);
}

// The last run of a sine may pass the period's end, and `sums` has room for that.
WJ_REALTIME static void add_voice(const wj_bank *bank, uint32_t v, wj_voice_rule rule, double *sums,
                                  uint32_t frames)
{
    const wj_voice voice = wj_voice_aim(bank, v, rule);
    if (!wj_voice_is_sine(&voice, rule)) {
        for (uint32_t i = 0; i < frames; i++)
            sums[i] += wj_voice_sample(bank, v, &voice, rule, i);
        return;
    }
    for (uint32_t first = 0; first < frames; first += WJ_RUN_FRAMES, sums += WJ_RUN_FRAMES) {
        const wj_sine_run run = wj_sine_run_from(bank, &voice, first);
        for (uint32_t i = 0; i < WJ_RUN_FRAMES; i++)
            sums[i] += wj_sine_run_at(run, i);
    }
}

WJ_REALTIME static wj_status process(wj_node *node, const wj_block *block)
{
    const oscillator *self = node->state;
    if (node->takes_midi)
        return wj_keyboard_process(&self->keyboard, block);
    const wj_bank *bank = &self->keyboard.bank;
    const wj_voice_rule *rules = block->coefficients;
    for (uint32_t c = 0; c < bank->channels; c++) {
        memset(self->sums, 0, (block->frames + WJ_RUN_FRAMES) * sizeof *self->sums);
        for (uint32_t v = wj_first_voice(bank, c); v < bank->voice_count; v += bank->channels)
            add_voice(bank, v, rules[v], self->sums, block->frames);
        for (size_t i = 0; i < block->frames; i++)
            block->out[(size_t)c * block->frames + i] = (float)self->sums[i];
    }
    return WJ_OK;
}

WJ_REALTIME static wj_status after(wj_node *node, const wj_block *block)
{
    const wj_bank *bank = &((const oscillator *)node->state)->keyboard.bank;
    const wj_voice_rule *rules = block->coefficients;
    for (uint32_t v = 0; v < bank->voice_count; v++)
        wj_voice_advance(bank, v, rules[v], block->frames);
    *bank->age += block->frames;
    return WJ_OK;
}

static const wj_half cpu = {
    .size = sizeof(wj_half), .name = "oscillator", .create = create, .process = process, .after = after};

const wj_plugin wj_oscillator_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "oscillator",
    .summary = "A bank of band-limited voices, noise and sweeps, or a synthesiser for MIDI",
    .input = WJ_PORT_NONE,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .derive = derive,
    .example = "chord: {plugin: oscillator, hz: [220, 275, 330], shape: [saw, sine, triangle], channels: 2}",
};
