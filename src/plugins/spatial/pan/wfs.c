#include "plugins/spatial/pan/wfs.h"

#include "dsp/units.h"

static const double usual_reach_m = 80, usual_low_hz = 50;
static const double aliasing_spacings =
    1.5;                                   // the wavelength at which the loudspeakers stop adding up in phase
static const double nearest_focus_m = 0.5; // to the reference

// The root of (s + low) / (s + high), as zeros and poles that take turns between the corners. It rises by
// 3 dB an octave and leads by 45 degrees, as the driving function asks. The level is sqrt(k / 2 pi).
static void design_prefilter(wj_wfs_field *field, double low_hz, double high_hz, double rate_hz)
{
    const double low = tan(M_PI * low_hz / rate_hz), high = tan(M_PI * high_hz / rate_hz);
    const double ratio = pow(high / low, 1.0 / WJ_WFS_SECTIONS);
    for (int k = 0; k < WJ_WFS_SECTIONS; k++) {
        const double zero = low * pow(ratio, k + 0.25), pole = low * pow(ratio, k + 0.75);
        const double scale = (k == 0 ? sqrt(high * rate_hz / M_PI / WJ_SOUND_SPEED) : 1) / (1 + pole);
        field->sections[k].now = (zero + 1) * scale;
        field->sections[k].before = (zero - 1) * scale;
        field->sections[k].feedback = (1 - pole) / (1 + pole);
    }
}

static wj_status configure_prefilter(wj_node *node, const wj_value *key, wj_wfs *self)
{
    const double top_hz = node->rate_hz / 3;
    const double high_hz =
        fmin(key->given ? key->numbers[1] : WJ_SOUND_SPEED / (aliasing_spacings * self->contour.spacing_m),
             top_hz);
    const double low_hz = key->given ? key->numbers[0] : fmin(usual_low_hz, high_hz);
    if (low_hz > high_hz)
        return wj_refuse(node, key, "prefilter_hz must give the lower corner first, and that is at most %g",
                         top_hz);
    design_prefilter(&self->field, low_hz, high_hz, node->rate_hz);
    return WJ_OK;
}

wj_status wj_wfs_configure(wj_node *node, const wj_value *prefilter_hz, wj_wfs *self)
{
    const wj_contour *contour = &self->contour;
    self->speakers = wj_allocate(node, WJ_MEMORY_HOST, contour->count, sizeof *self->speakers);
    WJ_TRY(node->error->status);
    for (const wj_contour_point *point = contour->points; point < contour->points + contour->count; point++) {
        const wj_place at = wj_place_less(point->place, contour->reference);
        self->speakers[point->speaker] =
            (wj_wfs_speaker){at.x,
                             at.y,
                             (float)point->facing.x,
                             (float)point->facing.y,
                             (float)wj_length(at),
                             (float)(point->width_m * point->taper * sqrt(wj_length(at)))};
    }
    wj_farrow_design(&self->farrow);
    self->reach_m = fmax(usual_reach_m, 2 * contour->farthest_m);

    // The loudspeakers play a focused source early, by at most their distance from the reference.
    const double frames_per_m = node->rate_hz / WJ_SOUND_SPEED;
    const double lead_frames = 1 + (self->focuses ? ceil(contour->farthest_m * frames_per_m) : 0);
    const double longest =
        lead_frames + (self->reach_m + contour->farthest_m + contour->spacing_m) * frames_per_m;
    node->latency_frames = WJ_FARROW_DELAY + (uint32_t)lead_frames;
    self->field = (wj_wfs_field){
        .frames_per_m = frames_per_m,
        .lead_frames = lead_frames,
        .least_m = (float)(contour->spacing_m / 2),
        .source_count = node->in_channels,
        .speaker_count = contour->count,
        .ramp_frames = wj_ramp_frames(node->rate_hz),
        .length = (uint32_t)wj_next_power_of_two((size_t)longest + node->period + WJ_WFS_CHUNK)};
    return configure_prefilter(node, prefilter_hz, self);
}

// How far a place lies in front of a loudspeaker.
static double depth_of(const wj_contour_point *point, wj_place place)
{
    return wj_place_dot(wj_place_less(place, point->place), point->facing);
}

static wj_place toward(const wj_contour *contour, wj_place place, double distance_m)
{
    const wj_place offset = wj_place_less(place, contour->reference);
    const wj_place direction =
        wj_length(offset) > 0 ? wj_place_scale(offset, 1 / wj_length(offset)) : (wj_place){1};
    return wj_place_add(contour->reference, wj_place_scale(direction, distance_m));
}

// The loudspeakers cannot make every source, so it moves to the nearest place where they can. Its level at
// the reference stays that of its own distance.
wj_wfs_aim wj_wfs_aim_at(const wj_wfs *self, wj_place place, double gain)
{
    const wj_contour *contour = &self->contour;
    place.z = 0;
    const double asked_m = wj_distance(place, contour->reference), margin_m = self->field.least_m;
    const double held_m = fmin(fmax(asked_m, fmin(nearest_focus_m, contour->nearest_m / 2)), self->reach_m);
    place = toward(contour, place, held_m);
    const wj_contour_point *end = wj_contour_end_before(contour, place);
    const wj_contour_point *point = end ? end : wj_contour_find(contour, place);
    if (end) // no loudspeaker stands in its direction, so its wave would miss the reference
        place = toward(contour, end->place, held_m);
    const double depth_m = depth_of(point, place);
    const bool is_focused = self->focuses && depth_m > margin_m;
    if (!is_focused && depth_m > -margin_m)
        place = wj_place_less(
            depth_m > margin_m ? point->place : wj_place_less(place, wj_place_scale(point->facing, depth_m)),
            wj_place_scale(point->facing, margin_m));

    const wj_place at = wj_place_less(place, contour->reference);
    gain *= wj_length(at) / fmax(asked_m, contour->nearest_m);
    return (wj_wfs_aim){at.x, at.y, (float)(is_focused ? gain / sqrt(wj_length(at)) : gain),
                        is_focused ? -1 : 1, .speaker = point->speaker};
}
