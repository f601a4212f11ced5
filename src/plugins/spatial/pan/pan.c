#include "plugins/spatial/pan/pan.h"

#include "plugins/builtin.h"
#include "plugins/spatial/keys.h"

enum { SPEAKERS, METHOD, SOURCES, GLIDE_MS = SOURCES + WJ_SOURCE_ROWS, REFERENCE_M, FOCUS, PREFILTER_HZ };
enum { VBAP, WFS };

static const wj_param params[] = {
    [SPEAKERS] =
        {"speakers", WJ_FILE_IN, WJ_REQUIRED,
         .help =
             "a CSV of x, y, z or azimuth, elevation, distance for each output; nx, ny say where it faces"},
    [METHOD] = {"method", WJ_CHOICE, .choices = (const char *const[]){"vbap", "wfs", NULL},
                .help = "amplitude panning, or wave field synthesis"},
    [SOURCES] = WJ_SOURCE_PARAMS,
    [GLIDE_MS] = {"glide_ms", WJ_NUMBER, WJ_LIVE, "ms", 0, 60000, 50,
                  .help = "for wfs: the time in which a source slides to a new place"},
    [REFERENCE_M] = {"reference_m", WJ_NUMBER, WJ_OPTIONAL, "m", -200, 200, .length = 2,
                     .help = "for wfs: x and y of the place where levels are right; by default the origin"},
    [FOCUS] = {"focus", WJ_SWITCH, .initial = 1,
               .help = "for wfs: lets sources come in front of the loudspeakers, which costs latency"},
    [PREFILTER_HZ] = {"prefilter_hz", WJ_NUMBER, WJ_OPTIONAL, "Hz", 1, 100000, .length = 2,
                      .help = "for wfs: the corners between which the pre-filter rises"},
    {0},
};

static wj_status configure(wj_node *node, const wj_value *values)
{
    wj_pan *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    wj_speakers speakers;
    WJ_TRY(node->error->status);
    WJ_TRY(wj_speakers_load(node, &values[SPEAKERS], &speakers));
    node->out_channels = speakers.count;
    node->output_places = &speakers.places->x;
    self->is_wfs = wj_count(&values[METHOD]) == WFS;
    node->coefficient_bytes = node->in_channels * (self->is_wfs ? sizeof(wj_wfs_aim) : sizeof(wj_vbap_aim));
    if (!self->is_wfs) {
        WJ_TRY(wj_vbap_configure(node, &speakers, &self->vbap));
        return wj_sources_configure(node, params, SOURCES, self->vbap.radius_m);
    }
    self->wfs.focuses = wj_is_on(&values[FOCUS]);
    WJ_TRY(wj_contour_trace(node, &speakers, &values[REFERENCE_M], &self->wfs.contour));
    WJ_TRY(wj_wfs_configure(node, &values[PREFILTER_HZ], &self->wfs));
    return wj_sources_configure(node, params, SOURCES, self->wfs.contour.nearest_m);
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    const wj_pan *self = node->setup;
    for (size_t i = 0; i < node->in_channels; i++) {
        const wj_source source = wj_source_of(values + SOURCES, i);
        if (!self->is_wfs) {
            wj_vbap_aim_at(&self->vbap, source.direction,
                           source.gain * wj_distance_gain(source.distance_m, self->vbap.radius_m),
                           (wj_vbap_aim *)coefficients + i);
            continue;
        }
        wj_wfs_aim *aim = (wj_wfs_aim *)coefficients + i;
        // At the origin, a source still has its direction.
        *aim = wj_wfs_aim_at(&self->wfs, wj_place_scale(source.direction, fmax(source.distance_m, 1e-6)),
                             source.gain);
        aim->glide_frames = (uint32_t)lround(wj_number(&values[GLIDE_MS]) * node->rate_hz / 1000);
    }
}

const wj_plugin wj_pan_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "pan",
    .summary = "Places each input among loudspeakers, by VBAP or wave field synthesis",
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &wj_pan_cpu,
    .configure = configure,
    .derive = derive,
    .example = "room: {plugin: pan, speakers: example.csv, azimuth_deg: [60, 120]}",
};
