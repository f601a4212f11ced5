#include "plugins/array/steer.h"

#include "dsp/units.h"
#include "plugins/builtin.h"

#include <string.h>

enum { MICS, AZIMUTH_DEG, ELEVATION_DEG, WAVE_SPEED };
enum { LONGEST_LEAD_S = 1 };

static const wj_param params[] = {
    [MICS] = {"mics", WJ_FILE_IN, WJ_REQUIRED,
              .help = "a CSV of x, y, z in metres, with a row for each channel"},
    [AZIMUTH_DEG] = {"azimuth_deg", WJ_NUMBER, WJ_LIVE, "deg", -360, 360, 0,
                     .help = "where to listen, from +x toward +y"},
    [ELEVATION_DEG] = {"elevation_deg", WJ_NUMBER, WJ_LIVE, "deg", -90, 90, 0,
                       .help = "where to listen, from the x-y plane toward +z"},
    [WAVE_SPEED] = {"wave_speed", WJ_NUMBER, 0, "m/s", 1, 1e9, WJ_SOUND_SPEED, .help = "of sound"},
    {0},
};

static wj_status configure(wj_node *node, const wj_value *values)
{
    wj_steer *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    WJ_TRY(wj_mics_load(node, &values[MICS], node->in_channels, &self->mics));
    const double radius_m = self->mics.radius_m, speed = wj_number(&values[WAVE_SPEED]);
    if (radius_m > LONGEST_LEAD_S * speed)
        return wj_refuse(
            node, &values[MICS],
            "a microphone is %g m from the centre, and the limit is %d s at %g m/s; are they in metres?",
            radius_m, LONGEST_LEAD_S, speed);
    self->frames_per_m = node->rate_hz / speed;
    // Even the microphone that hears last gets a delay with room for all the taps.
    node->latency_frames = (uint32_t)ceil(radius_m * self->frames_per_m) + WJ_DELAY_TAPS / 2;
    node->out_channels = 1;
    node->coefficient_bytes = node->in_channels * sizeof(wj_delay_filter);
    return WJ_OK;
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    const wj_steer *self = node->setup;
    const wj_place toward = wj_direction(wj_number(&values[AZIMUTH_DEG]), wj_number(&values[ELEVATION_DEG]));
    wj_delay_filter *filters = coefficients;
    for (uint32_t m = 0; m < self->mics.count; m++)
        filters[m] = wj_delay_design(node->latency_frames +
                                     wj_mics_lead_m(&self->mics, m, toward) * self->frames_per_m);
}

WJ_REALTIME static wj_status process(wj_node *node, const wj_block *block)
{
    const wj_steer *self = node->setup;
    wj_block aligning = *block;
    aligning.out = self->aligned;
    wj_delay_lines_run(&self->lines, &aligning);

    memset(block->out, 0, block->frames * sizeof(float));
    for (size_t m = 0; m < self->mics.count; m++)
        for (size_t i = 0; i < block->frames; i++)
            block->out[i] += self->aligned[m * block->frames + i];
    for (size_t i = 0; i < block->frames; i++)
        block->out[i] /= (float)self->mics.count;
    return WJ_OK;
}

static const wj_half cpu = {
    .size = sizeof(wj_half), .name = "steer", .create = wj_steer_create, .process = process};

const wj_plugin wj_steer_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "steer",
    .summary = "Listens in one direction through a microphone array",
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .derive = derive,
    .example = "beam: {plugin: steer, mics: example.csv, azimuth_deg: 30}",
};
