#include "base/message.h"
#include "dsp/units.h"
#include "plugins/builtin.h"
#include "plugins/radar/targets/scene.h"

#define FAR_M 1e6

enum { WAVEFORM, POINTS, TURN_S, NOISE_DB, SEED, WAVE_SPEED, IQ, START_HZ, STOP_HZ, RAMP_MS, SHAPE };
enum { CARRIER_HZ = SHAPE + 1, BANDWIDTH_HZ, PULSE_US, PERIOD_MS, SYNC, RAIL, MICS };
enum { ANTENNAS = MICS + 1, TRANSMITTERS, BOARD, KEYS };
enum { X, VX = X + 3, LEVEL_DB = VX + 3 };
enum { START, STEP, COUNT, RAMPS, PAUSE_MS, SWAY, SWAY_HZ };
enum { SAMPLE_HZ, LOOP_MS, LOOPS, BURST_MS };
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
    [SWAY] = {"sway", WJ_NUMBER, 0, "m", -FAR_M, FAR_M, 0, .length = 3,
              .help = "how far the stops stray from the line, in x, y and z"},
    [SWAY_HZ] = {"sway_hz", WJ_NUMBER, 0, "Hz", 0, 1e6, 1, .length = 3,
                 .help = "how often they swing to and fro, in x, y and z"},
    {0},
};

static const wj_param board_fields[] = {
    [SAMPLE_HZ] = {"sample_hz", WJ_NUMBER, WJ_REQUIRED, "Hz", 1, 1e12, .help = "of its converters"},
    [LOOP_MS] = {"loop_ms", WJ_NUMBER, WJ_REQUIRED, "ms", 0.001, 1e6,
                 .help = "in which each transmitter sends a ramp"},
    [LOOPS] = {"loops", WJ_INTEGER, WJ_REQUIRED, NULL, 1, 1e6, .help = "in a burst"},
    [BURST_MS] = {"burst_ms", WJ_NUMBER, WJ_REQUIRED, "ms", 0.001, 1e9,
                  .help = "from the start of one burst to that of the next"},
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
    [ANTENNAS] = {"antennas", WJ_FILE_IN,
                  .help = "the same for a radar, as cfar takes it; one antenna if left out"},
    [TRANSMITTERS] = {"transmitters", WJ_INTEGER, 0, NULL, 1, WJ_MAX_MICS, 1,
                      .help = "that take turns; the first one's antennas come first"},
    [BOARD] = {"board", WJ_RECORD, .fields = board_fields,
               .help = "fmcw: a radar with its own converters, which gives its ramps without the pauses"},
    {0},
};

enum {
    FMCW = 1 << WJ_SENDS_FMCW,
    CW = 1 << WJ_SENDS_CW,
    PULSE = 1 << WJ_SENDS_PULSE,
    NOISE = 1 << WJ_SENDS_NOISE
};

// The waveforms that each key from `iq` on belongs to.
static const unsigned owners[KEYS] = {[IQ] = FMCW | CW | PULSE,
                                      [START_HZ] = FMCW,
                                      [STOP_HZ] = FMCW,
                                      [RAMP_MS] = FMCW,
                                      [SHAPE] = FMCW,
                                      [CARRIER_HZ] = CW | PULSE,
                                      [BANDWIDTH_HZ] = PULSE,
                                      [PULSE_US] = PULSE,
                                      [PERIOD_MS] = PULSE,
                                      [SYNC] = PULSE,
                                      [RAIL] = FMCW | PULSE,
                                      [MICS] = NOISE,
                                      [ANTENNAS] = FMCW | CW | PULSE,
                                      [TRANSMITTERS] = FMCW | PULSE,
                                      [BOARD] = FMCW};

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
    rig->loop = rig->period;
    node->out_channels += (rig->gives_sent ? wj_parts(rig) : 0) + (wj_count(&values[SYNC]) != SENT);
    if (!values[RAIL].given)
        return WJ_OK;
    const wj_value *rail = values[RAIL].fields;
    rig->rail_start = place_of(rail[START].numbers);
    rig->rail_step = place_of(rail[STEP].numbers);
    rig->sway = place_of(rail[SWAY].numbers);
    rig->sway_frequency = wj_moved((wj_place){0}, place_of(rail[SWAY_HZ].numbers), 1 / rig->rate_hz);
    rig->stops = rail[COUNT].given ? wj_number(&rail[COUNT]) : 0x1p62;
    rig->periods = wj_number(&rail[RAMPS]);
    rig->pause = wj_number(&rail[PAUSE_MS]) * rig->rate_hz / 1000;
    return WJ_OK;
}

static wj_status read_board(wj_node *node, const wj_value *values, wj_rig *rig)
{
    const wj_value *board = values[BOARD].fields;
    const double loop_ms = wj_number(&board[LOOP_MS]), slack = 1 + 1e-9;
    if (wj_count(&values[SHAPE]) != SAWTOOTH)
        return wj_refuse(node, &values[BOARD], "a board needs 'shape: sawtooth'");
    if (rig->transmitters * wj_number(&values[RAMP_MS]) > loop_ms * slack)
        return wj_refuse(node, &board[LOOP_MS],
                         "a loop has no room for a ramp of %g ms from each transmitter",
                         wj_number(&values[RAMP_MS]));
    if (wj_number(&board[LOOPS]) * loop_ms > wj_number(&board[BURST_MS]) * slack)
        return wj_refuse(node, &board[BURST_MS], "a burst has no room for %u loops of %g ms",
                         wj_count(&board[LOOPS]), loop_ms);
    rig->loop = loop_ms * rig->rate_hz / 1000;
    rig->loops = wj_number(&board[LOOPS]);
    rig->burst = wj_number(&board[BURST_MS]) * rig->rate_hz / 1000;
    return WJ_OK;
}

static wj_status read_fmcw(wj_node *node, const wj_value *values, wj_rig *rig)
{
    const double start_hz = wj_number(&values[START_HZ]), stop_hz = wj_number(&values[STOP_HZ]);
    if (stop_hz <= start_hz)
        return wj_refuse(node, &values[STOP_HZ], "stop_hz (%g) must be above start_hz (%g)", stop_hz,
                         start_hz);
    rig->frequency = start_hz / rig->rate_hz;
    rig->bandwidth = (stop_hz - start_hz) / rig->rate_hz;
    rig->sweep = wj_number(&values[RAMP_MS]) * rig->rate_hz / 1000;
    rig->period = wj_count(&values[SHAPE]) == TRIANGLE ? 2 * rig->sweep : rig->sweep;
    WJ_TRY(add_sync(node, values, &values[RAMP_MS], rig));
    return values[BOARD].given ? read_board(node, values, rig) : WJ_OK;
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

static wj_status read_receivers(wj_node *node, const wj_value *values, wj_rig *rig)
{
    const wj_value *file = &values[values[MICS].given ? MICS : ANTENNAS];
    wj_mics mics = {1};
    if (file->given)
        WJ_TRY(wj_mics_load(node, file, 0, &mics));
    if (mics.count % rig->transmitters != 0)
        return wj_refuse(node, &values[TRANSMITTERS], "%u transmitters cannot share %s equally",
                         rig->transmitters, wj_say_count(mics.count, "antenna").text);
    rig->mics = mics.places;
    rig->antennas = mics.count;
    node->out_channels = rig->receivers = mics.count * wj_parts(rig);
    return WJ_OK;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    WJ_TRY(check_keys(node, values));
    wj_rig *rig = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *rig);
    WJ_TRY(node->error->status);
    const double usual_speed = values[MICS].given ? WJ_SOUND_SPEED : WJ_LIGHT_SPEED;
    const double rate_hz = values[BOARD].given ? wj_number(&values[BOARD].fields[SAMPLE_HZ]) : node->rate_hz;
    *rig = (wj_rig){
        .waveform = (wj_sending)wj_count(&values[WAVEFORM]),
        .points = (uint32_t)values[POINTS].count,
        .seed = wj_count(&values[SEED]),
        .fade_frames = wj_ramp_frames(node->rate_hz),
        .transmitters = wj_count(&values[TRANSMITTERS]),
        .iq = wj_is_on(&values[IQ]),
        .rate_hz = rate_hz,
        .frames_per_m = rate_hz / (values[WAVE_SPEED].given ? wj_number(&values[WAVE_SPEED]) : usual_speed),
        .turn = wj_number(&values[TURN_S]) * rate_hz,
        .frequency = values[CARRIER_HZ].given ? wj_number(&values[CARRIER_HZ]) / node->rate_hz : 0,
        .sweep = 1,
        .period = 1,
        .periods = 1,
        .stops = 1,
    };
    WJ_TRY(read_receivers(node, values, rig));
    node->coefficient_bytes = sizeof(wj_target_scene);
    switch (rig->waveform) {
    case WJ_SENDS_FMCW:
        return read_fmcw(node, values, rig);
    case WJ_SENDS_PULSE:
        return read_pulse(node, values, rig);
    case WJ_SENDS_NOISE:
        return WJ_OK;
    default:
        // A continuous wave is a ramp that goes nowhere, but its echo's phase falls with distance, as a
        // pulse's does.
        rig->frequency = -rig->frequency;
        return WJ_OK;
    }
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    const wj_rig *rig = node->setup;
    wj_target_scene *scene = coefficients;
    *scene = (wj_target_scene){.noise = (float)wj_db_to_gain(wj_number(&values[NOISE_DB]))};
    for (size_t n = 0; n < values[POINTS].count; n++) {
        const wj_value *fields = values[POINTS].items[n].fields;
        double start[3], velocity[3];
        for (size_t axis = 0; axis < 3; axis++) {
            start[axis] = wj_number(&fields[X + axis]);
            velocity[axis] = wj_number(&fields[VX + axis]) / rig->rate_hz;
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
