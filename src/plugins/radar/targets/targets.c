#include "dsp/units.h"
#include "plugins/builtin.h"
#include "plugins/radar/targets/scene.h"

#define FAR_M 1e6

enum { WAVEFORM, POINTS, TURN_S, NOISE_DB, SEED, WAVE_SPEED, IQ, START_HZ, STOP_HZ, RAMP_MS, SHAPE };
enum { CARRIER_HZ = SHAPE + 1, BANDWIDTH_HZ, PULSE_US, PERIOD_MS, SYNC, RAIL, MICS, KEYS };
enum { X, VX = X + 3, LEVEL_DB = VX + 3 };
enum { START, STEP, COUNT, RAMPS, PAUSE_MS };
enum { TRIANGLE, SAWTOOTH };
enum { SQUARE, SENT, BOTH };
enum { SHORTEST_PERIOD = 4 }; // frames: room for both edges of the sync

static const char *const waveforms[] = {"fmcw", "cw", "pulse", "noise", NULL};

static const wj_param point_fields[] = {
    [X] = {"x", WJ_NUMBER, WJ_LIVE, "m", -FAR_M, FAR_M, .help = "where it starts"},
    {"y", WJ_NUMBER, WJ_LIVE, "m", -FAR_M, FAR_M, .help = "where it starts"},
    {"z", WJ_NUMBER, WJ_LIVE, "m", -FAR_M, FAR_M, .help = "where it starts"},
    [VX] = {"vx", WJ_NUMBER, WJ_LIVE, "m/s", -1e4, 1e4, .help = "its velocity along x"},
    {"vy", WJ_NUMBER, WJ_LIVE, "m/s", -1e4, 1e4, .help = "its velocity along y"},
    {"vz", WJ_NUMBER, WJ_LIVE, "m/s", -1e4, 1e4, .help = "its velocity along z"},
    [LEVEL_DB] = {"level_db", WJ_NUMBER, WJ_LIVE, "dB", WJ_MIN_GAIN_DB, 0, -20,
                  .help = "as received, whatever the distance"},
    {0},
};

static const wj_param rail_fields[] = {
    [START] = {"start", WJ_NUMBER, WJ_REQUIRED, "m", -FAR_M, FAR_M, .length = 3,
               .help = "x, y and z of the first stop"},
    [STEP] = {"step", WJ_NUMBER, WJ_REQUIRED, "m", -FAR_M, FAR_M, .length = 3,
              .help = "from one stop to the next"},
    [COUNT] = {"count", WJ_INTEGER, WJ_OPTIONAL, NULL, 1, INT32_MAX,
               .help = "stops, after which it starts again; endless if left out"},
    [RAMPS] = {"ramps", WJ_INTEGER, 0, NULL, 1, 1e6, 1, .help = "rising ramps or pulses at each stop"},
    [PAUSE_MS] = {"pause_ms", WJ_NUMBER, 0, "ms", 0, 1e6, .help = "of silence after each stop"},
    {0},
};

static const wj_param params[] = {
    [WAVEFORM] = {"waveform", WJ_CHOICE, WJ_REQUIRED, .choices = waveforms,
                  .help = "what is sent; noise: the points themselves sound, and mics hear them"},
    [POINTS] = {"points", WJ_RECORD, WJ_LIST | WJ_LIVE, .fields = point_fields, .help = "the targets"},
    [TURN_S] = {"turn_s", WJ_NUMBER, 0, "s", 0.01, 1e9, 10, .help = "the points turn round this often"},
    [NOISE_DB] = {"noise_db", WJ_NUMBER, WJ_LIVE, "dB", WJ_MIN_GAIN_DB, 0, -60,
                  .help = "the RMS of Gaussian noise on each channel but the sync"},
    [SEED] = {"seed", WJ_INTEGER, 0, NULL, 0, INT32_MAX, 1, .help = "the same seed gives the same noise"},
    [WAVE_SPEED] = {"wave_speed", WJ_NUMBER, WJ_OPTIONAL, "m/s", 1, 1e9,
                    .help = "if left out, that of light, or with mics that of sound"},
    [IQ] = {"iq", WJ_SWITCH, .help = "gives I and Q in place of one real channel"},
    [START_HZ] = {"start_hz", WJ_NUMBER, WJ_OPTIONAL, "Hz", 0, 1e12,
                  .help = "fmcw: where the rising ramp starts"},
    [STOP_HZ] = {"stop_hz", WJ_NUMBER, WJ_OPTIONAL, "Hz", 0, 1e12, .help = "fmcw: where it ends"},
    [RAMP_MS] = {"ramp_ms", WJ_NUMBER, 0, "ms", 0.001, 1e6, 20, .help = "fmcw: how long it takes"},
    [SHAPE] = {"shape", WJ_CHOICE, .choices = (const char *const[]){"triangle", "sawtooth", NULL},
               .help = "fmcw: whether a falling ramp follows"},
    [CARRIER_HZ] = {"carrier_hz", WJ_NUMBER, WJ_OPTIONAL, "Hz", 0, 1e12,
                    .help = "cw: the frequency; pulse: the middle of the chirp"},
    [BANDWIDTH_HZ] = {"bandwidth_hz", WJ_NUMBER, WJ_OPTIONAL, "Hz", 0, 1e9,
                      .help = "pulse: how far the chirp rises"},
    [PULSE_US] = {"pulse_us", WJ_NUMBER, WJ_OPTIONAL, "us", 1, 1e9,
                  .help = "pulse: how long the chirp takes"},
    [PERIOD_MS] = {"period_ms", WJ_NUMBER, 0, "ms", 0.001, 1e6, 100,
                   .help = "pulse: from one chirp to the next"},
    [SYNC] = {"sync", WJ_CHOICE, .choices = (const char *const[]){"square", "sent", "both", NULL},
              .help = "pulse: what follows the echoes, a square wave, the chirp itself, or both"},
    [RAIL] = {"rail", WJ_RECORD, .fields = rail_fields,
              .help = "moves the antenna, which is otherwise at the origin"},
    [MICS] = {"mics", WJ_FILE_IN, .help = "noise: a CSV of x, y, z in metres, with a row for each channel"},
    {0},
};

enum {
    FMCW = 1 << WJ_SENDS_FMCW,
    CW = 1 << WJ_SENDS_CW,
    PULSE = 1 << WJ_SENDS_PULSE,
    NOISE = 1 << WJ_SENDS_NOISE
};

// The waveforms that each key from `iq` on belongs to.
static const unsigned owners[KEYS] = {
    [IQ] = FMCW | CW | PULSE, [START_HZ] = FMCW,     [STOP_HZ] = FMCW,
    [RAMP_MS] = FMCW,         [SHAPE] = FMCW,        [CARRIER_HZ] = CW | PULSE,
    [BANDWIDTH_HZ] = PULSE,   [PULSE_US] = PULSE,    [PERIOD_MS] = PULSE,
    [SYNC] = PULSE,           [RAIL] = FMCW | PULSE, [MICS] = NOISE};

static wj_status check_keys(wj_node *node, const wj_value *values)
{
    const uint32_t waveform = wj_count(&values[WAVEFORM]);
    for (size_t key = IQ; key < KEYS; key++) {
        const bool belongs = owners[key] & 1U << waveform;
        if (values[key].given && !belongs)
            return wj_refuse(node, &values[key], "'%s' is not for waveform %s", params[key].name,
                             waveforms[waveform]);
        if (!values[key].given && belongs && (params[key].flags & WJ_OPTIONAL || key == MICS))
            return wj_refuse(node, &values[WAVEFORM], "waveform %s needs '%s'", waveforms[waveform],
                             params[key].name);
    }
    if (values[POINTS].count > WJ_MAX_POINTS)
        return wj_refuse(node, &values[POINTS], "%zu points are past the limit of %d", values[POINTS].count,
                         WJ_MAX_POINTS);
    return WJ_OK;
}

static wj_place place_of(const double *numbers)
{
    return (wj_place){numbers[0], numbers[1], numbers[2]};
}

// What all waveforms with a sync have in common. `timing` is the key that set the period.
static wj_status add_sync(wj_node *node, const wj_value *values, const wj_value *timing, wj_rig *rig)
{
    if (rig->period < SHORTEST_PERIOD)
        return wj_refuse(node, timing, "the sync would repeat after %g samples, and needs at least %d",
                         rig->period, SHORTEST_PERIOD);
    node->out_channels += (rig->gives_sent ? rig->receivers : 0) + (wj_count(&values[SYNC]) != SENT);
    if (!values[RAIL].given)
        return WJ_OK;
    const wj_value *rail = values[RAIL].fields;
    rig->rail_start = place_of(rail[START].numbers);
    rig->rail_step = place_of(rail[STEP].numbers);
    rig->stops = rail[COUNT].given ? wj_number(&rail[COUNT]) : 0x1p62;
    rig->periods = wj_number(&rail[RAMPS]);
    rig->pause = wj_number(&rail[PAUSE_MS]) * node->rate_hz / 1000;
    return WJ_OK;
}

static wj_status read_fmcw(wj_node *node, const wj_value *values, wj_rig *rig)
{
    const double start_hz = wj_number(&values[START_HZ]), stop_hz = wj_number(&values[STOP_HZ]);
    if (stop_hz <= start_hz)
        return wj_refuse(node, &values[STOP_HZ], "stop_hz (%g) must be above start_hz (%g)", stop_hz,
                         start_hz);
    rig->frequency = start_hz / node->rate_hz;
    rig->bandwidth = (stop_hz - start_hz) / node->rate_hz;
    rig->sweep = wj_number(&values[RAMP_MS]) * node->rate_hz / 1000;
    rig->period = wj_count(&values[SHAPE]) == TRIANGLE ? 2 * rig->sweep : rig->sweep;
    return add_sync(node, values, &values[RAMP_MS], rig);
}

static wj_status read_pulse(wj_node *node, const wj_value *values, wj_rig *rig)
{
    rig->bandwidth = wj_number(&values[BANDWIDTH_HZ]) / node->rate_hz;
    rig->sweep = wj_number(&values[PULSE_US]) * node->rate_hz / 1e6;
    rig->period = wj_number(&values[PERIOD_MS]) * node->rate_hz / 1000;
    rig->gives_sent = wj_count(&values[SYNC]) != SQUARE;
    if (rig->sweep > rig->period)
        return wj_refuse(node, &values[PULSE_US], "the pulse is longer than period_ms, which is %g",
                         wj_number(&values[PERIOD_MS]));
    const double middle_hz = rig->iq ? 0 : wj_number(&values[CARRIER_HZ]);
    const double low_hz = middle_hz - wj_number(&values[BANDWIDTH_HZ]) / 2, high_hz = 2 * middle_hz - low_hz;
    if (high_hz > node->rate_hz / 2 || (low_hz < 0 && !rig->iq))
        return wj_refuse(node, &values[BANDWIDTH_HZ],
                         "the chirp runs from %g to %g Hz, but the signal holds %g to %g Hz", low_hz, high_hz,
                         rig->iq ? -node->rate_hz / 2 : 0, node->rate_hz / 2);
    return add_sync(node, values, &values[PERIOD_MS], rig);
}

static wj_status read_mics(wj_node *node, const wj_value *values, wj_rig *rig)
{
    wj_mics mics;
    WJ_TRY(wj_mics_load(node, &values[MICS], 0, &mics));
    rig->mics = mics.places;
    node->out_channels = rig->receivers = mics.count;
    return WJ_OK;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    WJ_TRY(check_keys(node, values));
    wj_rig *rig = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *rig);
    WJ_TRY(node->error->status);
    const double usual_speed = values[MICS].given ? WJ_SOUND_SPEED : WJ_LIGHT_SPEED;
    *rig = (wj_rig){
        .waveform = (wj_sending)wj_count(&values[WAVEFORM]),
        .points = (uint32_t)values[POINTS].count,
        .seed = wj_count(&values[SEED]),
        .fade_frames = wj_ramp_frames(node->rate_hz),
        .receivers = wj_is_on(&values[IQ]) ? 2 : 1,
        .iq = wj_is_on(&values[IQ]),
        .frames_per_m =
            node->rate_hz / (values[WAVE_SPEED].given ? wj_number(&values[WAVE_SPEED]) : usual_speed),
        .turn = wj_number(&values[TURN_S]) * node->rate_hz,
        .frequency = values[CARRIER_HZ].given ? wj_number(&values[CARRIER_HZ]) / node->rate_hz : 0,
        .sweep = 1,
        .period = 1,
        .periods = 1,
        .stops = 1,
    };
    node->out_channels = rig->receivers;
    node->coefficient_bytes = sizeof(wj_target_scene);
    switch (rig->waveform) {
    case WJ_SENDS_FMCW:
        return read_fmcw(node, values, rig);
    case WJ_SENDS_PULSE:
        return read_pulse(node, values, rig);
    case WJ_SENDS_NOISE:
        return read_mics(node, values, rig);
    default:
        // A continuous wave is a ramp that goes nowhere, but its echo's phase falls with distance, as a
        // pulse's does.
        rig->frequency = -rig->frequency;
        return WJ_OK;
    }
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    wj_target_scene *scene = coefficients;
    *scene = (wj_target_scene){.noise = (float)wj_db_to_gain(wj_number(&values[NOISE_DB]))};
    for (size_t n = 0; n < values[POINTS].count; n++) {
        const wj_value *fields = values[POINTS].items[n].fields;
        double start[3], velocity[3];
        for (size_t axis = 0; axis < 3; axis++) {
            start[axis] = wj_number(&fields[X + axis]);
            velocity[axis] = wj_number(&fields[VX + axis]) / node->rate_hz;
        }
        scene->points[n] =
            (wj_point){place_of(start), place_of(velocity), wj_db_to_gain(wj_number(&fields[LEVEL_DB]))};
    }
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    wj_rig *rig = node->setup;
    rig->state = wj_allocate(node, WJ_MEMORY_STATE, 1, sizeof *rig->state);
    return node->error->status;
}

WJ_REALTIME static wj_status process(wj_node *node, const wj_block *block)
{
    const wj_rig *rig = node->setup;
    for (uint32_t c = 0; c < node->out_channels; c++)
        for (uint32_t i = 0; i < block->frames; i++)
            block->out[(size_t)c * block->frames + i] = wj_scene_sample(rig, block->coefficients, c, i);
    for (uint32_t n = 0; n < rig->points; n++)
        wj_point_advance(rig, block->coefficients, n, block->frames);
    wj_scene_advance(rig, block->coefficients, block->frames);
    return WJ_OK;
}

static const wj_half cpu = {.size = sizeof(wj_half), .name = "targets", .create = create, .process = process};

const wj_plugin wj_targets_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "targets",
    .summary = "Simulates moving points, as a radar, a sonar or a microphone array receives them",
    .input = WJ_PORT_NONE,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .derive = derive,
    .example = "scene:\n"
               "  plugin: targets\n"
               "  waveform: fmcw\n"
               "  start_hz: 2.4e9\n"
               "  stop_hz: 2.5e9\n"
               "  points: [{x: 5, y: 30, vy: 2}]",
};
