// Wave field synthesis in 2.5 dimensions: the maths of both halves. Places are seen from above, and are
// counted from the reference point.
//
// A source is filtered once, and kept as the terms of Farrow's polynomials. So each loudspeaker reads it at
// any delay with one polynomial, and has its own delay and weight for every sample.
#pragma once

#include "dsp/farrow.h"
#include "dsp/ramp.h"

#include <math.h>

enum {
    WJ_WFS_CHUNK = 64,   // frames whose geometry is worked out in float32, relative to a start in float64
    WJ_WFS_SECTIONS = 8, // of the pre-filter
    WJ_WFS_PAST = WJ_FARROW_TAPS - 1,
};

// The coefficients are one of these for each source.
typedef struct wj_wfs_aim {
    double x, y;
    float gain;
    float side; // 1 behind the loudspeakers, and -1 for a focused source in front of them
    uint32_t glide_frames;
    uint32_t speaker; // one that it is behind, unless it is focused
} wj_wfs_aim;

typedef struct wj_wfs_speaker {
    double x, y;
    float facing_x, facing_y;
    float distance_m; // from the reference
    float weight;     // its width and taper, times the root of that distance
} wj_wfs_speaker;

// A point that sounds, and glides in a straight line.
typedef struct wj_wfs_voice {
    double x, y;           // where it arrives
    double step_x, step_y; // in one frame
    uint32_t left;         // frames until it arrives
    float side;            // 0 until it has started
    wj_ramp gain;
} wj_wfs_voice;

typedef struct wj_wfs_source {
    wj_wfs_voice voices[2]; // the second fades out where a jump began
    double sections[WJ_WFS_SECTIONS];
    float past[WJ_WFS_PAST]; // of the filtered signal
    uint32_t filled;         // frames before this period that came after the last reset, up to `length`
} wj_wfs_source;

typedef struct wj_wfs_field {
    struct {
        double now, before, feedback;
    } sections[WJ_WFS_SECTIONS];
    double frames_per_m;
    double lead_frames; // the latency, less WJ_FARROW_DELAY
    float least_m;      // a source that passes nearer to a loudspeaker gets no louder
    uint32_t source_count, speaker_count, ramp_frames;
    uint32_t length; // of a line, a power of two; the CPU repeats its first chunk behind it

    // In the half's own memory.
    const wj_farrow *farrow;
    const wj_wfs_speaker *speakers;
    wj_wfs_source *sources;
    float *lines; // [source][term][length + WJ_WFS_CHUNK]
} wj_wfs_field;

WJ_INLINE size_t wj_wfs_stride(const wj_wfs_field *field)
{
    return (size_t)field->length + WJ_WFS_CHUNK;
}

WJ_INLINE float *wj_wfs_lines(const wj_wfs_field *field, size_t source)
{
    return field->lines + source * WJ_FARROW_TERMS * wj_wfs_stride(field);
}

WJ_INLINE float wj_wfs_prefilter(const wj_wfs_field *field, double *state, double sample)
{
    for (int k = 0; k < WJ_WFS_SECTIONS; k++) {
        const double out = field->sections[k].now * sample + state[k];
        state[k] = field->sections[k].before * sample + field->sections[k].feedback * out;
        sample = out;
    }
    return (float)sample;
}

WJ_INLINE bool wj_wfs_is_heard(const wj_wfs_voice *voice)
{
    return voice->gain.to != 0 || voice->gain.left > 0;
}

// Whether some part of the straight way to an aim lies well behind none of the loudspeakers. `low` to `high`
// is that part, counted back from the aim. The aim's own loudspeaker usually rules it out at once.
WJ_INLINE bool wj_wfs_cuts_in_front(const wj_wfs_field *field, const wj_wfs_aim *aim, double way_x,
                                    double way_y)
{
    double low = 0, high = 1;
    for (uint32_t i = 0; i < field->speaker_count && low < high; i++) {
        const wj_wfs_speaker *speaker = &field->speakers[(aim->speaker + i) % field->speaker_count];
        const double facing_x = speaker->facing_x, facing_y = speaker->facing_y;
        const double behind_at_end =
            (speaker->x - aim->x) * facing_x + (speaker->y - aim->y) * facing_y - (double)field->least_m / 2;
        const double behind_at_start = behind_at_end + way_x * facing_x + way_y * facing_y;
        if (behind_at_end >= 0 && behind_at_start >= 0)
            return false;
        if (behind_at_end >= 0)
            low = fmax(low, behind_at_end / (behind_at_end - behind_at_start));
        else if (behind_at_start >= 0)
            high = fmin(high, behind_at_end / (behind_at_end - behind_at_start));
    }
    return low < high;
}

// A focused source that passes the reference changes all its loudspeakers at once.
WJ_INLINE bool wj_wfs_passes_reference(const wj_wfs_aim *aim, double way_x, double way_y)
{
    const double clearance_m = 0.25, squared = way_x * way_x + way_y * way_y;
    const double along = aim->x * way_x + aim->y * way_y, across = aim->x * way_y - aim->y * way_x;
    return along > 0 && along < squared && across * across < clearance_m * clearance_m * squared;
}

// A move across the loudspeakers or the reference, or one above an eighth of the speed of sound, is a jump.
// That is a crossfade, and waits for the one before.
WJ_INLINE void wj_wfs_follow(const wj_wfs_field *field, wj_wfs_voice *voices, const wj_wfs_aim *aim)
{
    wj_wfs_voice *voice = voices;
    const wj_wfs_voice arrived = {aim->x, aim->y, 0, 0, 0, aim->side, {0, 0, 0, voice->side != 0}};
    if (aim->x != voice->x || aim->y != voice->y || aim->side != voice->side) {
        const double way_x = aim->x - voice->x + voice->left * voice->step_x,
                     way_y = aim->y - voice->y + voice->left * voice->step_y;
        const double least_frames = 8 * sqrt(way_x * way_x + way_y * way_y) * field->frames_per_m;
        if (!wj_wfs_is_heard(voice)) {
            *voice = arrived;
        } else if (aim->side == voice->side && least_frames < aim->glide_frames &&
                   !(aim->side > 0 ? wj_wfs_cuts_in_front(field, aim, way_x, way_y)
                                   : wj_wfs_passes_reference(aim, way_x, way_y))) {
            voice->x = aim->x;
            voice->y = aim->y;
            voice->step_x = way_x / aim->glide_frames;
            voice->step_y = way_y / aim->glide_frames;
            voice->left = aim->glide_frames;
        } else if (!wj_wfs_is_heard(&voices[1])) {
            voices[1] = *voice;
            voices[1].gain = wj_ramp_aim(voice->gain, field->ramp_frames, 0);
            *voice = arrived;
        } else { // the gain of the new place might be too much for the old one
            voice->gain = wj_ramp_aim(voice->gain, field->ramp_frames, fminf(voice->gain.to, aim->gain));
            return;
        }
    }
    voice->gain = wj_ramp_aim(voice->gain, field->ramp_frames, aim->gain);
}

// Starts a period: moves a source on by the one before, and then turns it toward its aim.
WJ_INLINE void wj_wfs_begin(const wj_wfs_field *field, wj_wfs_source *source, const wj_wfs_aim *aim,
                            uint32_t frames)
{
    if (source->voices[0].side != 0)
        source->filled = frames < field->length - source->filled ? source->filled + frames : field->length;
    for (wj_wfs_voice *voice = source->voices; voice < source->voices + 2; voice++) {
        voice->left = voice->left > frames ? voice->left - frames : 0;
        voice->gain = wj_ramp_advance(voice->gain, frames);
    }
    wj_wfs_follow(field, source->voices, aim);
}

// One voice on one loudspeaker, as a chunk begins.
typedef struct wj_wfs_cell {
    float x, y, distance_m; // from the voice to the loudspeaker
    float step_x, step_y;
    float moving; // for so many frames
    float side;
    int32_t age;    // the delay's whole frames
    float fraction; // and the rest
} wj_wfs_cell;

WJ_INLINE wj_wfs_cell wj_wfs_cell_at(const wj_wfs_field *field, const wj_wfs_voice *voice,
                                     const wj_wfs_speaker *speaker, uint32_t first)
{
    const uint32_t left = voice->left > first ? voice->left - first : 0;
    const double x = speaker->x - voice->x + left * voice->step_x,
                 y = speaker->y - voice->y + left * voice->step_y;
    const double distance_m = sqrt(x * x + y * y);
    const double delay = field->lead_frames + (double)voice->side * distance_m * field->frames_per_m;
    const int32_t age = (int32_t)delay;
    const wj_wfs_cell cell = {
        (float)x,    (float)y, (float)distance_m,   (float)voice->step_x, (float)voice->step_y, (float)left,
        voice->side, age,      (float)(delay - age)};
    return cell;
}

// These compile to one instruction, where fminf and fmaxf would be calls.
WJ_INLINE float wj_less_of(float a, float b)
{
    return a < b ? a : b;
}

WJ_INLINE float wj_more_of(float a, float b)
{
    return a > b ? a : b;
}

typedef struct wj_wfs_tap {
    float delay; // beyond the cell's `age`
    float weight;
} wj_wfs_tap;

// The driving function, so many frames into the chunk. A loudspeaker plays a source that is behind it, and a
// focused one whose wave goes on toward the reference.
WJ_INLINE wj_wfs_tap wj_wfs_tap_at(const wj_wfs_field *field, const wj_wfs_cell *cell,
                                   const wj_wfs_speaker *speaker, float frames, bool is_focused)
{
    const float t = wj_less_of(frames, cell->moving), moved_x = t * cell->step_x, moved_y = t * cell->step_y;
    const float x = cell->x - moved_x, y = cell->y - moved_y, exact_m = sqrtf(x * x + y * y);
    const float farther_m =
        -(moved_x * (x + cell->x) + moved_y * (y + cell->y)) / (exact_m + cell->distance_m + 1e-12F);
    const float r = wj_more_of(exact_m, field->least_m);
    const float depth_m = wj_more_of(cell->side * (x * speaker->facing_x + y * speaker->facing_y), 0);
    wj_wfs_tap tap = {cell->fraction + cell->side * farther_m * (float)field->frames_per_m,
                      speaker->weight * depth_m /
                          sqrtf(r * r * r * (is_focused ? 1 : r + speaker->distance_m))};
    if (is_focused) {
        const float at_x = (float)speaker->x - x, at_y = (float)speaker->y - y;
        const float cosine = (x * at_x + y * at_y) / (r * sqrtf(at_x * at_x + at_y * at_y) + 1e-12F);
        tap.weight *= wj_less_of(wj_more_of(2 * cosine, 0), 1);
    }
    return tap;
}

// Whether it has any weight within a chunk of so many frames.
WJ_INLINE bool wj_wfs_plays(const wj_wfs_field *field, const wj_wfs_cell *cell, const wj_wfs_speaker *speaker,
                            uint32_t frames)
{
    return wj_wfs_tap_at(field, cell, speaker, 0, cell->side < 0).weight > 0 ||
           (cell->moving > 0 &&
            wj_wfs_tap_at(field, cell, speaker, (float)frames, cell->side < 0).weight > 0);
}
