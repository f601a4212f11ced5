#include "engine/handover.h"

WJ_REALTIME static float step_for(const wj_stage *stage, double milliseconds)
{
    return wj_fade_step(stage->plan->format.rate_hz, milliseconds);
}

// The way through silence has two fades, which share the time.
WJ_REALTIME static double fade_ms_of(const wj_stage *stage)
{
    return stage->bridge.mismatch ? fmax(stage->fade_ms / 2, WJ_DEFAULT_FADE_MS) : stage->fade_ms;
}

// An empty graph is silent for its latency. Rising meanwhile would turn the start of its sound into a step.
WJ_REALTIME static wj_slope rise_from_silence(const wj_stage *stage, float step)
{
    const uint32_t wait = stage->plan->latency + stage->backlog.pipeline * stage->backlog.period;
    return (wj_slope){-step * (float)wait, step};
}

// How long the fade-in waits for levels to glide, and for new connections. JACK applies those in a later
// cycle, which may not be the next.
WJ_REALTIME static float frames_to_settle(const wj_stage *stage)
{
    return stage->bridge.reconnects || stage->bridge.has_level_jump
               ? 2 * (float)stage->backlog.period + 1 / step_for(stage, WJ_DEFAULT_FADE_MS)
               : 0;
}

WJ_REALTIME static void arrive(wj_handover *self, wj_player *player, wj_stage *next)
{
    wj_stage *previous = self->current;
    const wj_bridge *bridge = &next->bridge;
    const float step = step_for(next, fade_ms_of(next)), end_step = step_for(next, WJ_DEFAULT_FADE_MS);
    if (!bridge->fades) {
        self->master = (wj_slope){1, end_step};
    } else if (bridge->mismatch) {
        self->master = rise_from_silence(next, step);
        self->master.level -= step * frames_to_settle(next);
        self->fades = (wj_fades){.inputs = self->master, .outputs = self->master};
    } else {
        const wj_backlog unused = next->backlog;
        next->backlog = previous->backlog;
        previous->backlog = unused;
        const bool rings_out = next->rings_out && bridge->tail_frames > 0;
        const float ringing_frames = 1 / step + (float)bridge->tail_frames;
        self->fades = (wj_fades){{0, step},
                                 {-step * (float)bridge->latency_frames, step},
                                 {rings_out ? 1 + end_step * ringing_frames : 0, -end_step},
                                 rings_out};
    }
    self->phase = WJ_ARRIVING;
    player->plan = next->plan;
    player->program = bridge->mismatch ? &bridge->arriving : &bridge->crossfading;
    player->outgoing = bridge->fades && !bridge->mismatch ? previous->plan : NULL;
    player->upcoming = NULL;
    self->silenced = NULL;
    self->current = next;
    self->offered = NULL;
}

WJ_REALTIME static void settle(wj_handover *self, wj_player *player)
{
    self->phase = WJ_STEADY;
    player->program = &player->plan->program;
    player->outgoing = NULL;
    self->settled = self->current;
}

// Makes a fade at least as steep as `step`. A fade that has not begun keeps its starting time.
WJ_REALTIME static void speed_up(wj_slope *fade, float step)
{
    if (step > fade->step)
        *fade = (wj_slope){fade->level < 0 ? fade->level / fade->step * step : fade->level, step};
}

// Ends a long fade or tail in the time of an ordinary one, because the next stage is waiting.
WJ_REALTIME static void shorten_fades(wj_handover *self)
{
    speed_up(&self->fades.inputs, step_for(self->current, WJ_DEFAULT_FADE_MS));
    speed_up(&self->fades.outputs, step_for(self->current, WJ_DEFAULT_FADE_MS));
    self->fades.tails.level = fminf(self->fades.tails.level, 1);
}

WJ_REALTIME static void write_fades(wj_handover *self, const wj_stage *stage, uint32_t period)
{
    *stage->bridge.fades = self->fades;
    self->fades.inputs.level += self->fades.inputs.step * (float)period;
    self->fades.outputs.level += self->fades.outputs.step * (float)period;
    self->fades.tails.level += self->fades.tails.step * (float)period;
}

// Returns whether an offered stage may go on from here. Before it does, the primed nodes get their last
// values, and the time to glide to them unheard.
WJ_REALTIME static bool prime(wj_handover *self, wj_player *player, wj_stage *stage, bool is_offered)
{
    const float step = step_for(stage, WJ_DEFAULT_FADE_MS);
    const int64_t fade_frames = wj_ramp_frames(stage->plan->format.rate_hz);
    if (self->phase == WJ_STEADY) {
        self->phase = WJ_PRIMING;
        self->fades = (wj_fades){.inputs = {0, step}};
        self->priming_frames = fade_frames + (int64_t)stage->bridge.priming_frames;
        self->has_last_values = false;
        player->program = &stage->bridge.priming;
    }
    if (is_offered && !self->has_last_values) {
        self->has_last_values = true;
        const bool settles = stage->bridge.settling_frames > 0 && !self->is_urgent;
        self->priming_frames = settles ? (int64_t)stage->bridge.settling_frames : fade_frames;
    }
    const bool is_over = self->priming_frames <= 0;
    if (!is_offered && (is_over || self->is_urgent))
        self->primed = stage;
    self->priming_frames -= stage->plan->format.period;
    return is_offered && is_over;
}

WJ_REALTIME static void leave(wj_handover *self, wj_player *player, const wj_stage *next)
{
    self->phase = WJ_LEAVING;
    self->master.step = step_for(self->current, fade_ms_of(next));
    self->fades = (wj_fades){.inputs = {1, -self->master.step}};
    player->program = &next->bridge.leaving;
}

// Gives the stage that is offered or being primed, or NULL, and lets go of one that has been withdrawn.
WJ_REALTIME static wj_stage *look_ahead(wj_handover *self, wj_player *player, bool *is_offered)
{
    wj_stage *upcoming = self->upcoming, *offered = self->offered; // in this order, so that none is missed
    if (self->phase == WJ_PRIMING && !upcoming && !offered)
        settle(self, player);
    if (!upcoming)
        self->primed = NULL;
    *is_offered = offered;
    return offered ? offered : upcoming;
}

WJ_REALTIME bool wj_handover_advance(wj_handover *self, wj_player *player, int64_t begin_ns)
{
    bool is_offered = false, is_fresh = false;
    wj_stage *next = look_ahead(self, player, &is_offered);
    is_offered = is_offered && (next->due_ns <= begin_ns || self->phase == WJ_LEAVING);
    if (next && !is_offered && next->bridge.priming_frames == 0)
        next = NULL;
    player->upcoming = is_offered ? next->plan : NULL;
    if (self->phase == WJ_ARRIVING && self->fades.outputs.level >= 1 && self->fades.tails.level <= 0)
        settle(self, player);

    if (next && self->phase == WJ_ARRIVING) {
        shorten_fades(self);
    } else if (next && self->phase == WJ_LEAVING) {
        const bool is_silent = self->fades.inputs.level <= 0 && self->master.level <= 0;
        self->silenced = is_silent ? next : NULL;
        is_fresh = is_silent && !next->holds_silence;
        if (is_fresh)
            arrive(self, player, next);
    } else if (next && (next->bridge.priming_frames == 0 || prime(self, player, next, is_offered))) {
        if (next->bridge.mismatch)
            leave(self, player, next);
        else
            arrive(self, player, next);
    }

    const wj_stage *fading = self->phase == WJ_ARRIVING ? self->current : next;
    if (fading && self->phase != WJ_STEADY && !is_fresh)
        write_fades(self, fading, player->plan->format.period);
    return is_fresh;
}

WJ_REALTIME void wj_handover_skip(wj_handover *self, wj_player *player)
{
    bool is_offered = false;
    wj_stage *next = look_ahead(self, player, &is_offered), *previous = self->current;
    if (next && !is_offered) {
        self->primed = next;
    } else if (next && next->holds_silence) {
        settle(self, player);
        leave(self, player, next);
        self->fades.inputs.level = self->master.level = 0;
        self->silenced = next;
    } else if (next) {
        arrive(self, player, next);
        if (previous)
            self->settled = previous;
        else
            settle(self, player);
    }
    if (previous)
        self->master = rise_from_silence(self->current, step_for(self->current, WJ_DEFAULT_FADE_MS));
}

void wj_handover_skip_fades(wj_handover *self, wj_player *player)
{
    if (self->phase == WJ_ARRIVING)
        settle(self, player);
}
