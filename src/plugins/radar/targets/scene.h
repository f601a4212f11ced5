// What the two halves of `targets` share. Every sample is a function of the time alone, in float64, so no
// error builds up however long it runs. Times are in frames, and frequencies in turns a frame.
#pragma once

#include "dsp/fade.h"
#include "dsp/phasor.h"
#include "dsp/ramp.h"
#include "dsp/random.h"
#include "plugins/array/mics.h"

enum { WJ_MAX_POINTS = 64 };

typedef enum wj_sending { WJ_SENDS_FMCW, WJ_SENDS_CW, WJ_SENDS_PULSE, WJ_SENDS_NOISE } wj_sending;

typedef struct wj_point {
    wj_place start, velocity;
    double level;
} wj_point;

// The coefficients.
typedef struct wj_target_scene {
    wj_point points[WJ_MAX_POINTS];
    float noise;
} wj_target_scene;

typedef struct wj_point_fade {
    wj_point from, to;
    uint32_t left;
} wj_point_fade;

typedef struct wj_scene_state {
    uint64_t now;
    wj_ramp noise;
    wj_point_fade fades[WJ_MAX_POINTS];
} wj_scene_state;

// The node's `setup`.
typedef struct wj_rig {
    wj_sending waveform;
    uint32_t points, seed, fade_frames;
    uint32_t receivers;              // the channels before what was sent and the sync
    uint32_t antennas, transmitters; // the first is 1 unless there are `mics`
    bool iq, gives_sent;
    double rate_hz; // the graph's, or a board's
    double frames_per_m, turn;
    double frequency, bandwidth,
        sweep;                    // the start of a ramp or the carrier; how far a sweep goes, and how long
    double period;                // of the sync
    double periods, pause, stops; // at each stop; after it; along the rail
    wj_place rail_start, rail_step;
    wj_place sway, sway_frequency;
    double loop;           // from the start of one ramp to that of the next, for the points
    double burst, loops;   // the same from burst to burst, and the ramps in one; 0 unless it is a board
    const wj_place *mics;  // or antennas. In host memory, until a CUDA half has uploaded them
    wj_scene_state *state; // local
} wj_rig;

typedef struct wj_moment {
    double time;
    double travelled;    // the time that the points would take from their starts to where they are
    double since, until; // the last rising edge of the sync, and the next
    wj_place antenna;
} wj_moment;

WJ_INLINE double wj_wrap(double value, double length)
{
    return value - floor(value / length) * length;
}

WJ_INLINE wj_place wj_moved(wj_place start, wj_place step, double steps)
{
    const wj_place place = {start.x + steps * step.x, start.y + steps * step.y, start.z + steps * step.z};
    return place;
}

WJ_INLINE uint32_t wj_parts(const wj_rig *rig)
{
    return rig->iq ? 2 : 1;
}

// The time at which a channel sees the points. A board gives its ramps without the pauses between them, and
// those of all its transmitters side by side.
WJ_INLINE double wj_scene_time(const wj_rig *rig, double time, uint32_t channel)
{
    if (rig->loops > 0) {
        const double ramp = floor(time / rig->period), bursts = floor(ramp / rig->loops);
        time += bursts * rig->burst + (ramp - bursts * rig->loops) * rig->loop - ramp * rig->period;
    }
    const uint32_t transmitter = channel * rig->transmitters / rig->receivers;
    return time + transmitter * rig->loop / rig->transmitters;
}

WJ_INLINE wj_place wj_swayed(const wj_rig *rig, wj_place place, double time)
{
    const wj_place size = rig->sway, frequency = rig->sway_frequency;
    if (size.x == 0 && size.y == 0 && size.z == 0)
        return place;
    const wj_place swayed = {place.x + size.x * cos(2 * M_PI * frequency.x * time),
                             place.y + size.y * cos(2 * M_PI * frequency.y * time),
                             place.z + size.z * cos(2 * M_PI * frequency.z * time)};
    return swayed;
}

// Samples are taken in the middle of their frames, so that none falls on an edge after a whole number of
// them.
WJ_INLINE wj_moment wj_moment_of(const wj_rig *rig, uint64_t frame, uint32_t channel)
{
    const double time = (double)frame + 0.5, stay = rig->periods * rig->period + rig->pause;
    const double stop = floor(time / stay), here = time - stop * stay;
    const double done = fmin(floor(here / rig->period), rig->periods - 1), since = here - done * rig->period;
    const double seen = wj_scene_time(rig, time, channel);
    const wj_moment moment = {
        time, rig->turn - fabs(wj_wrap(seen, 2 * rig->turn) - rig->turn), since,
        done == rig->periods - 1 ? stay - here : rig->period - since,
        wj_swayed(rig, wj_moved(rig->rail_start, rig->rail_step, wj_wrap(stop, rig->stops)), stop * stay)};
    return moment;
}

WJ_INLINE float wj_part_of(double turns, uint32_t part)
{
    const wj_complex point = wj_phasor(wj_phase_of(turns));
    return part ? point.im : point.re;
}

WJ_INLINE float wj_chirp(const wj_rig *rig, const wj_moment *moment, double delay, uint32_t part)
{
    const double age = wj_wrap(moment->since - delay, rig->period);
    if (age >= rig->sweep)
        return 0;
    const double carrier = rig->frequency * (rig->iq ? -delay : age);
    return wj_part_of(carrier + rig->bandwidth * age * (age - rig->sweep) / (2 * rig->sweep), part);
}

// Noise of unit power that can be read at any instant: a cubic B-spline with a random knot every second
// frame.
WJ_INLINE float wj_hiss(uint64_t seed, double time)
{
    const double whole = floor(time / 2);
    const uint64_t knot = (uint64_t)(int64_t)whole;
    const float a = (float)(time / 2 - whole), b = 1 - a, unit_power = 0.41694251F; // sqrt(945 / 151) / 6
    return unit_power *
           (b * b * b * wj_random(seed, knot) + (4 - 3 * a * a * (1 + b)) * wj_random(seed, knot + 1) +
            (4 - 3 * b * b * (1 + a)) * wj_random(seed, knot + 2) + a * a * a * wj_random(seed, knot + 3));
}

// Each point and each channel has random numbers of its own.
WJ_INLINE uint64_t wj_seed_of(const wj_rig *rig, uint32_t stream)
{
    return (uint64_t)rig->seed << 32 | stream;
}

WJ_INLINE float wj_gaussian(uint64_t seed, uint64_t frame)
{
    return wj_rayleigh(seed, 2 * frame) * wj_part_of(wj_random(seed, 2 * frame + 1), 0);
}

WJ_INLINE float wj_heard(const wj_rig *rig, const wj_moment *moment, const wj_point *point, uint32_t number,
                         uint32_t channel)
{
    const wj_place place = wj_moved(point->start, point->velocity, moment->travelled);
    const float level = (float)point->level;
    if (rig->waveform == WJ_SENDS_NOISE)
        return level * wj_hiss(wj_seed_of(rig, number),
                               moment->time - wj_distance(place, rig->mics[channel]) * rig->frames_per_m);
    const uint32_t part = channel % wj_parts(rig);
    const double out = wj_distance(place, moment->antenna);
    const double back =
        rig->mics ? wj_distance(place, wj_moved(moment->antenna, rig->mics[channel / wj_parts(rig)], 1))
                  : out;
    const double delay = (out + back) * rig->frames_per_m;
    if (rig->waveform == WJ_SENDS_PULSE)
        return level * wj_chirp(rig, moment, delay, part);
    const double swept = 1 - fabs(moment->since / rig->sweep - 1);
    return level * wj_part_of((rig->frequency + rig->bandwidth * swept) * delay, part);
}

// An edge takes two frames, in a straight line, so that interpolation finds its exact time.
WJ_INLINE float wj_sync(const wj_rig *rig, const wj_moment *moment)
{
    const double to_fall = rig->period / 2 - moment->since;
    const double to_edge = fmin(fabs(to_fall), to_fall > 0 ? moment->since : moment->until);
    return (float)copysign(fmin(to_edge, 1.0) / 2, to_fall);
}

WJ_INLINE bool wj_same_place(wj_place a, wj_place b)
{
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

WJ_INLINE bool wj_point_waits(const wj_scene_state *state, const wj_target_scene *scene, uint32_t number)
{
    const wj_point *a = &state->fades[number].to, *b = &scene->points[number];
    return state->now > 0 && !(wj_same_place(a->start, b->start) && wj_same_place(a->velocity, b->velocity) &&
                               a->level == b->level);
}

// Frame `i` of the current period.
WJ_INLINE float wj_scene_sample(const wj_rig *rig, const wj_target_scene *scene, uint32_t channel, uint32_t i)
{
    const wj_scene_state *state = rig->state;
    const wj_moment moment = wj_moment_of(rig, state->now + i, channel);
    const bool is_on = moment.since < rig->period || rig->pause == 0;
    if (channel >= rig->receivers && channel < rig->receivers + wj_parts(rig) && rig->gives_sent)
        return is_on ? wj_chirp(rig, &moment, 0, channel - rig->receivers) / 2 : 0;
    if (channel >= rig->receivers)
        return wj_sync(rig, &moment);

    float sum =
        wj_ramp_level(wj_ramp_aim(state->noise, rig->fade_frames, scene->noise), rig->fade_frames, i + 1) *
        wj_gaussian(wj_seed_of(rig, WJ_MAX_POINTS + channel), state->now + i);
    for (uint32_t n = 0; is_on && n < rig->points; n++) {
        const wj_point_fade *own = &state->fades[n];
        const wj_fade fade = wj_fade_at(own->left, rig->fade_frames, wj_point_waits(state, scene, n), i);
        const wj_point *old_point = fade.is_next ? &own->to : &own->from;
        const float sample = wj_heard(rig, &moment, fade.is_next ? &scene->points[n] : &own->to, n, channel);
        sum += fade.old > 0 ? wj_fade_blend(fade, wj_heard(rig, &moment, old_point, n, channel), sample)
                            : sample;
    }
    return sum;
}

// Ends a period: first for each point, then for the scene.
WJ_INLINE void wj_point_advance(const wj_rig *rig, const wj_target_scene *scene, uint32_t number,
                                uint32_t frames)
{
    wj_point_fade *own = &rig->state->fades[number];
    if (wj_fade_advance(&own->left, rig->fade_frames, wj_point_waits(rig->state, scene, number), frames) ||
        rig->state->now == 0) {
        own->from = own->to;
        own->to = scene->points[number];
    }
}

WJ_INLINE void wj_scene_advance(const wj_rig *rig, const wj_target_scene *scene, uint32_t frames)
{
    rig->state->noise =
        wj_ramp_advance(wj_ramp_aim(rig->state->noise, rig->fade_frames, scene->noise), frames);
    rig->state->now += frames;
}
