#include "cli/render/playback.h"

#include "base/message.h"
#include "engine/master.h"
#include "engine/post.h"
#include "preset/commands.h"
#include "preset/params.h"
#include "preset/sample_counts.h"
#include "preset/surface.h"
#include "preset/words.h"

#include <math.h>
#include <string.h>

// A time that misses a period's beginning by less than this has only been rounded.
static const double rounding_s = 1e-9;
static const double latest_s = 1e9; // that the clock can hold

struct wj_unset_key {
    struct wj_unset_key *next;
    wj_value *value;
};

// To the OSC server, a time of 0 would mean that this is no render.
static void set_clock(wj_playback *self, double time_s)
{
    self->osc.render_ns = WJ_NS_PER_S + llround(fmin(time_s, latest_s) * WJ_NS_PER_S);
}

// NULL unless the address names one key.
static const wj_param *key_of(const wj_preset *preset, const char *address)
{
    wj_target target;
    address += *address == '/';
    if (strcmp(address, wj_host_commands[WJ_HOST_VOLUME].address + 1) == 0)
        return &wj_volume_param;
    return wj_preset_resolve(preset, address, &target, &(wj_error){0}) == WJ_OK ? target.param : NULL;
}

// Takes the number as a preset would with that unit. False if that is none of the key's.
static bool convert(const wj_param *key, const char *unit, double rate_hz, double *number)
{
    wj_phrase written;
    snprintf(written.text, sizeof written.text, "%.17g %s", *number, unit);
    double converted = 0;
    if (wj_parse_sample_count(key, written.text, &converted))
        converted = *number * 1000 / rate_hz;
    else if (!wj_parse_quantity(key, written.text, &converted) || !isfinite(converted))
        return false;
    *number = converted;
    return true;
}

// Brings the event's numbers to the unit of their key, so it is called once for each.
static wj_status apply_units(const wj_graph *graph, const wj_event *event, wj_error *error)
{
    static const wj_param duration = {.unit = "s"};
    const wj_preset *preset = graph->preset;
    const bool is_ramp = event->text && strcmp(event->address, wj_host_commands[WJ_HOST_RAMP].address) == 0;
    for (size_t i = 0; i < event->number_count; i++) {
        if (!event->units[i])
            continue;
        const wj_param *key = is_ramp ? (i == 0 ? key_of(preset, event->text) : &duration)
                              : wj_surface_find(preset, event->address) ? NULL
                                                                        : key_of(preset, event->address);
        const char *unit = key ? key->unit : NULL;
        if (!key || !convert(key, event->units[i], graph->format.rate_hz, &event->numbers[i]))
            return wj_fail(error, WJ_BAD_INPUT, "%g has a unit, '%s'; give %s%s", event->numbers[i],
                           event->units[i], unit ? "it in " : "a bare number", unit ? unit : "");
    }
    return WJ_OK;
}

static wj_status play(wj_playback *self, const wj_event *event, bool is_dry_run, wj_error *error)
{
    const wj_message message = {.address = event->address,
                                .count = event->number_count + (event->text != NULL),
                                .numbers = event->text ? NULL : event->numbers,
                                .text = event->text,
                                .numbers_after_text = event->text ? event->numbers : NULL};
    // A bad address says more than the unit that it cannot take, and so its error takes the other's place.
    wj_status status = is_dry_run ? apply_units(self->graph, event, error) : WJ_OK;
    wj_error refusal = {0};
    if (wj_osc_play(&self->osc, &message, is_dry_run, &refusal) != WJ_OK)
        status = (*error = refusal).status;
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
    if (plugin->output == WJ_PORT_NONE && strcmp(target->param->name, "save") == 0)
        self->obstacle = "a render saves its files only when they are complete";
    else if (wj_frames_stem_from_source(self->graph, vertex) && !self->checks_start)
        self->obstacle = "this node's frames come from a source that keeps no time with the signal, so it "
                         "takes events only at time 0, and no ramp";
}

static wj_status report_midi(const wj_playback *self, double time_s, wj_error *error)
{
    if (self->mapper.refusal.status != WJ_OK)
        (void)wj_fail(error, self->mapper.refusal.status,
                      "%s. Take that message out of the file, or its mapping out of the preset",
                      self->mapper.refusal.message);
    else if (self->obstacle)
        (void)wj_fail(error, WJ_BAD_INPUT, "%s", self->obstacle);
    else
        return WJ_OK;
    return wj_within(error, "%s: at %.10g s", self->midi_path, time_s);
}

static void take_midi(wj_playback *self, const wj_midi_entry *entry)
{
    if (entry->kind == WJ_ENTRY_MESSAGE)
        wj_midi_mapper_take(&self->mapper, &entry->message);
}

// Only what the file sends is checked, so a preset for the stage can be rendered, whatever else it maps.
static wj_status check_midi(wj_playback *self, wj_error *error)
{
    self->mapper = (wj_midi_mapper){&self->osc, .is_dry_run = true};
    for (const wj_midi_entry *entry = self->midi.entries; entry < self->midi.entries + self->midi.count;
         entry++) {
        // At the end, the half of a 14-bit controller that still waits is given time to take effect.
        const double time_s = entry->time_s + (entry->kind == WJ_ENTRY_END);
        self->checks_start = time_s <= 0;
        set_clock(self, time_s);
        take_midi(self, entry);
        wj_midi_mapper_flush(&self->mapper);
        WJ_TRY(report_midi(self, entry->time_s, error));
    }
    self->mapper = (wj_midi_mapper){&self->osc};
    set_clock(self, 0);
    return WJ_OK;
}

static wj_status check_events(wj_playback *self, wj_error *error)
{
    const wj_event *end = self->events.at + self->events.count;
    wj_status status = WJ_OK;
    for (const wj_event *event = self->events.at; status == WJ_OK && event < end; event++) {
        self->checks_start =
            event->time_s <= 0 && strcmp(event->address, wj_host_commands[WJ_HOST_RAMP].address) != 0;
        status = play(self, event, true, error);
    }
    if (status == WJ_OK)
        status = check_midi(self, error);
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
    graph->engine->volume_db = &self->volume_db;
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

static bool has_due_midi(const wj_playback *self, double time_s)
{
    return self->midi_played < self->midi.count &&
           self->midi.entries[self->midi_played].time_s <= time_s + rounding_s;
}

// Plays the MIDI file up to this time.
static wj_status play_midi(wj_playback *self, double time_s, wj_error *error)
{
    for (; has_due_midi(self, time_s); self->midi_played++) {
        const wj_midi_entry *entry = &self->midi.entries[self->midi_played];
        set_clock(self, fmin(entry->time_s, time_s));
        take_midi(self, entry);
    }
    set_clock(self, time_s);
    wj_midi_mapper_flush(&self->mapper);
    return report_midi(self, time_s, error);
}

// Plays the events that share the next time. A ramp starts at that time, even if its period begins later.
static wj_status play_bundle(wj_playback *self, double begin_s, wj_error *error)
{
    const wj_event *events = self->events.at;
    const double time_s = events[self->played].time_s;
    WJ_TRY(play_midi(self, fmin(time_s, begin_s), error));
    set_clock(self, fmin(time_s, begin_s));
    for (; self->played < self->events.count && events[self->played].time_s == time_s; self->played++)
        WJ_TRY(play(self, &events[self->played], false, error));
    wj_graph_post_offline(self->graph);
    return WJ_OK;
}

// Live, such a delay or filter gets a new node, which a render cannot build.
static wj_status check_room(const wj_graph *graph, double time_s, wj_error *error)
{
    for (const wj_vertex *each = graph->vertices; each < graph->vertices + graph->preset->node_count;
         each++) {
        if (!each->instance->is_outdated)
            continue;
        const char *fault = wj_spec_is_built_in(each->spec, "delay")
                                ? "a longer delay than it has room for; give it max_ms"
                            : wj_spec_is_built_in(each->spec, "filter")
                                ? "edges that need more taps than it has; give it min_hz or taps"
                                : NULL;
        if (fault)
            return wj_fail(error, WJ_BAD_INPUT, "%s: at %.3f s, %s is set to %s", each->spec->origin, time_s,
                           each->spec->name, fault);
    }
    return WJ_OK;
}

wj_status wj_playback_advance(wj_playback *self, uint64_t frame, wj_frame_lane *lane, wj_error *error)
{
    const double begin_s = (double)frame / self->graph->format.rate_hz;
    if (!has_due_event(self, begin_s) && !has_due_midi(self, begin_s) &&
        !self->mapper.may_have_waiting_half && !self->osc.ramps.first)
        return WJ_OK;
    self->graph->rendered_s = begin_s;
    if (self->reaches_frames)
        wj_frame_lane_pause(lane);
    wj_status status = WJ_OK;
    while (status == WJ_OK && has_due_event(self, begin_s))
        status = play_bundle(self, begin_s, error);
    if (status == WJ_OK)
        status = play_midi(self, begin_s, error);
    set_clock(self, begin_s);
    wj_osc_move_ramps(&self->osc);
    wj_graph_post_offline(self->graph);
    wj_frame_lane_resume(lane);
    return status == WJ_OK ? check_room(self->graph, begin_s, error) : status;
}

const float *wj_playback_output(wj_playback *self, uint64_t frame)
{
    const wj_graph *graph = self->graph;
    const wj_master_period period = {.channels = self->channels,
                                     .channel_count = graph->output.channels,
                                     .frames = graph->format.period,
                                     .rate_hz = graph->format.rate_hz,
                                     .volume_db = self->volume_db.latest,
                                     .boost = &graph->plan.boost,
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
