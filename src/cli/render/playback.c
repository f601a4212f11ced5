#include "cli/render/playback.h"

#include "base/message.h"
#include "engine/master.h"
#include "engine/post.h"
#include "preset/commands.h"

#include <math.h>
#include <string.h>

// A time that misses a period's beginning by less than this has only been rounded.
static const double rounding_s = 1e-9;

struct wj_unset_key {
    struct wj_unset_key *next;
    wj_value *value;
};

// To the OSC server, a time of 0 would mean that this is no render.
static void set_clock(wj_playback *self, double time_s)
{
    self->osc.render_ns = WJ_NS_PER_S + llround(time_s * WJ_NS_PER_S);
}

static wj_status play(wj_playback *self, const wj_event *event, bool is_dry_run, wj_error *error)
{
    const wj_message message = {.address = event->address,
                                .count = event->number_count + (event->text != NULL),
                                .numbers = event->text ? NULL : event->numbers,
                                .text = event->text,
                                .numbers_after_text = event->text ? event->numbers : NULL};
    wj_status status = wj_osc_play(&self->osc, &message, is_dry_run, error);
    if (status == WJ_OK && self->obstacle)
        status = wj_fail(error, WJ_BAD_INPUT, "%s", self->obstacle);
    return status == WJ_OK ? WJ_OK
                           : wj_within(error, "%s:%zu: '%.80s'", self->path, event->line, event->address);
}

// A ramp may start from an optional key once an earlier event has set it. So the key counts as set for the
// rest of the check.
static void pretend_set(wj_playback *self, wj_value *value)
{
    struct wj_unset_key *key = wj_arena_allocate(&self->events.arena, 1, sizeof *key);
    if (!key) {
        self->obstacle = "out of memory";
        return;
    }
    *key = (struct wj_unset_key){self->unset_keys, value};
    self->unset_keys = key;
    value->given = true;
}

static void foresee(void *context, const wj_target *target)
{
    wj_playback *self = context;
    const wj_vertex *vertex = &self->graph->vertices[target->node];
    const wj_plugin *plugin = vertex->spec->plugin;
    if (target->param->flags & WJ_OPTIONAL && !target->value->given)
        pretend_set(self, target->value);
    if (wj_is_in_signal_lane(plugin))
        return;
    self->reaches_frames = true;
    const bool is_ramp = strcmp(self->checked->address, wj_host_commands[WJ_HOST_RAMP].address) == 0;
    if (plugin->output == WJ_PORT_NONE && strcmp(target->param->name, "save") == 0)
        self->obstacle = "a render saves its files only when they are complete";
    else if (wj_frames_stem_from_source(self->graph, vertex) && (self->checked->time_s > 0 || is_ramp))
        self->obstacle = "this node's frames come from a source that keeps no time with the signal, so it "
                         "takes events only at time 0, and no ramp";
}

static wj_status check_events(wj_playback *self, wj_error *error)
{
    const wj_event *end = self->events.at + self->events.count;
    wj_status status = WJ_OK;
    for (self->checked = self->events.at; status == WJ_OK && self->checked < end; self->checked++)
        status = play(self, self->checked, true, error);
    for (; self->unset_keys; self->unset_keys = self->unset_keys->next)
        self->unset_keys->value->given = false;
    return status;
}

static wj_status make_outputs(wj_playback *self, wj_error *error)
{
    const size_t count = self->graph->output.channels, period = self->graph->format.period;
    self->samples = wj_arena_allocate(&self->events.arena, count, period * sizeof *self->samples);
    self->channels = wj_arena_allocate(&self->events.arena, count, sizeof *self->channels);
    if (!self->samples || !self->channels)
        return wj_out_of_memory(error);
    for (size_t c = 0; c < count; c++)
        self->channels[c] = self->samples + c * period;
    self->fade = (wj_slope){1, wj_fade_step(self->graph->format.rate_hz, WJ_DEFAULT_FADE_MS)};
    return WJ_OK;
}

wj_status wj_playback_open(wj_playback *self, wj_graph *graph, wj_error *error)
{
    const wj_osc_host host = {self, .mute = &self->mute, .volume_db = &self->volume_db, .foresee = foresee};
    self->graph = graph;
    wj_timed_number_init(&self->mute);
    wj_timed_number_init(&self->volume_db);
    WJ_TRY(wj_osc_open(&self->osc, "off", host, error));
    self->osc.graph = graph;
    set_clock(self, 0);
    WJ_TRY(check_events(self, error));
    return make_outputs(self, error);
}

void wj_playback_close(wj_playback *self)
{
    if (self->graph)
        wj_osc_close(&self->osc);
    wj_arena_free(&self->events.arena);
}

static bool has_due_event(const wj_playback *self, double begin_s)
{
    return self->played < self->events.count && self->events.at[self->played].time_s <= begin_s + rounding_s;
}

// Plays the events that share the next time. A ramp starts at that time, even if its period begins later.
static wj_status play_bundle(wj_playback *self, double begin_s, wj_error *error)
{
    const wj_event *events = self->events.at;
    const double time_s = events[self->played].time_s;
    set_clock(self, fmin(time_s, begin_s));
    for (; self->played < self->events.count && events[self->played].time_s == time_s; self->played++)
        WJ_TRY(play(self, &events[self->played], false, error));
    wj_graph_post_offline(self->graph);
    return WJ_OK;
}

wj_status wj_playback_advance(wj_playback *self, uint64_t frame, wj_frame_lane *lane, wj_error *error)
{
    const double begin_s = (double)frame / self->graph->format.rate_hz;
    if (!has_due_event(self, begin_s) && !self->osc.ramps.first)
        return WJ_OK;
    if (self->reaches_frames)
        wj_frame_lane_pause(lane);
    wj_status status = WJ_OK;
    while (status == WJ_OK && has_due_event(self, begin_s))
        status = play_bundle(self, begin_s, error);
    set_clock(self, begin_s);
    wj_osc_move_ramps(&self->osc);
    wj_graph_post_offline(self->graph);
    wj_frame_lane_resume(lane);
    return status;
}

const float *wj_playback_output(wj_playback *self, uint64_t frame)
{
    const wj_graph *graph = self->graph;
    const wj_master_period period = {.channels = self->channels,
                                     .channel_count = graph->output.channels,
                                     .frames = graph->format.period,
                                     .rate_hz = graph->format.rate_hz,
                                     .volume_db = self->volume_db.latest,
                                     .is_muted = self->mute.latest != 0,
                                     .is_first = frame == 0};
    memcpy(self->samples, graph->output.samples, sizeof(float) * period.channel_count * period.frames);
    wj_master_apply(&self->fade, &self->volume, &period);
    return self->samples;
}

void wj_playback_warn_of_rest(const wj_playback *self)
{
    if (self->played == self->events.count)
        return;
    const wj_event *first = &self->events.at[self->played];
    wj_log("warning: %s:%zu: the render ended before %s, from %.10g s on; --tail makes it longer", self->path,
           first->line, wj_say_count(self->events.count - self->played, "event").text, first->time_s);
}
