// `render`: the offline clock.
#include "cli/commands.h"

#include "base/clock.h"
#include "base/message.h"
#include "cli/render/period.h"
#include "cli/render/playback.h"
#include "cli/render/progress.h"
#include "cli/render/score.h"
#include "engine/frame_lane.h"
#include "engine/values.h"
#include "formats/array.h"
#include "formats/axes_file.h"
#include "formats/sound.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { EVENTS_PERIOD = 64 }; // an event waits for the next period, so they are short

typedef struct render {
    const wj_options *options;
    wj_preset_source source;
    wj_engine engine;
    wj_graph *graph;
    wj_player player;
    wj_frame_lane frames;
    wj_stats stats;
    wj_sound_reader input;
    wj_sound_writer output;
    wj_playback playback; // of --events, and the mapped controls of --midi
    bool has_playback;
    wj_score score; // of --midi
    wj_progress progress;
    uint64_t input_frames, output_frames;
} render;

static atomic_bool is_interrupted;

static void on_signal(int number)
{
    (void)number;
    is_interrupted = true;
    wj_children_are_hurried = true;
}

static wj_status check_interruption(wj_error *error)
{
    return is_interrupted ? wj_fail(error, WJ_FAILED, "interrupted; the unfinished files were not written")
                          : WJ_OK;
}

static wj_status refuse_channels(const char *path, size_t channels, const wj_preset *preset, wj_error *error)
{
    char remedy[PATH_MAX + 128];
    if (preset->inputs == 0)
        snprintf(remedy, sizeof remedy, "give it 'inputs', in place of any node that makes its signal");
    else if (channels > 1)
        snprintf(remedy, sizeof remedy,
                 "change its 'inputs', or choose the file's channels first, as sox's remix does");
    else if (wj_names_array(path))
        snprintf(remedy, sizeof remedy, "to feed them all, repeat its row first: numpy.tile(x, (%u, 1))",
                 preset->inputs);
    else
        snprintf(remedy, sizeof remedy, "to feed them all, copy its channel first: sox '%s' -c %u wider.wav",
                 path, preset->inputs);
    return wj_fail(error, WJ_BAD_INPUT, "%s has %s, but %s has %s; %s", path,
                   wj_say_count(channels, "channel").text, preset->path,
                   wj_say_count(preset->inputs, "input").text, remedy);
}

static wj_status open_input(render *self, wj_preset *preset, wj_error *error)
{
    const wj_options *options = self->options;
    wj_sound_reader *input = &self->input;
    if (!options->input)
        return WJ_OK;
    wj_preset_gate_links(preset);
    const wj_status status = wj_sound_open(input, options->input, error);
    wj_preset_gate_links(NULL);
    if (status != WJ_OK && preset->inputs == 0)
        return wj_within(error, "%s has no inputs for -i; a file of frames goes in the 'file' of a read node",
                         preset->path);
    WJ_TRY(status);
    if (input->channels != preset->inputs)
        return refuse_channels(options->input, input->channels, preset, error);
    if (options->rate_hz > 0 && input->rate_hz > 0 && options->rate_hz != input->rate_hz)
        return wj_fail(error, WJ_BAD_INPUT,
                       "--rate is %.0f, but %s is at %.0f Hz, and render does not resample", options->rate_hz,
                       options->input, input->rate_hz);
    if (options->rate_hz == 0 && input->rate_hz == 0)
        input->rate_hz = input->noted_rate_hz;
    return WJ_OK;
}

static wj_status load_events(render *self, wj_error *error)
{
    const char *path = self->playback.path = self->options->events;
    if (self->options->midi)
        WJ_TRY(wj_score_open(&self->score, self->options->midi, error));
    return path ? wj_events_load(path, &self->playback.events, error) : WJ_OK;
}

// Until the MIDI file and the signal sources that end have done so, or 0 if there are none.
static uint64_t source_frames(const render *self)
{
    const wj_graph *graph = self->graph;
    uint64_t longest = self->options->midi ? wj_score_frames(&self->score, graph->format.rate_hz) : 0;
    for (size_t i = 0; i < graph->preset->node_count; i++) {
        const uint64_t length = graph->vertices[i].instance->node.length_frames;
        longest = length > longest ? length : longest;
    }
    return longest;
}

static wj_status find_length(render *self, wj_error *error)
{
    const wj_options *options = self->options;
    const wj_graph *graph = self->graph;
    const double rate_hz = graph->format.rate_hz;
    if (options->output && graph->output.channels == 0)
        return wj_fail(error, WJ_BAD_INPUT, "%s has no signal output to write to %s", graph->preset->path,
                       options->output);
    if (options->midi && !graph->has_midi_in)
        wj_log("warning: nothing in %s takes MIDI, so %s gives only its tempo and length",
               graph->preset->path, options->midi);
    if (!wj_graph_has_signal_lane(graph)) {
        if (options->duration_s > 0 || options->tail_s > 0)
            wj_log("warning: %s has no signal, so --duration and --tail do nothing", graph->preset->path);
        return WJ_OK;
    }
    if (!options->input && options->duration_s == 0 && source_frames(self) == 0)
        return wj_fail(error, WJ_BAD_INPUT, "%s would never end; give it %s", graph->preset->path,
                       graph->preset->inputs ? "an input with -i, or a --duration"
                       : graph->has_midi_in  ? "notes with --midi, or a --duration"
                                             : "a --duration");

    const uint64_t wanted = options->duration_s > 0 ? (uint64_t)fmax(1, round(options->duration_s * rate_hz))
                            : options->input        ? UINT64_MAX
                                                    : source_frames(self);
    self->input_frames = options->input && self->input.frames < wanted ? self->input.frames : wanted;
    self->output_frames = self->input_frames + (uint64_t)round(options->tail_s * rate_hz);
    return WJ_OK;
}

// How much of the period that starts at `at` lies before `end`.
static uint32_t frames_before(uint64_t end, uint64_t at, uint32_t period)
{
    return end <= at ? 0 : end - at < period ? (uint32_t)(end - at) : period;
}

static wj_status render_period(render *self, wj_error *error)
{
    const wj_graph *graph = self->graph;
    const uint32_t period = graph->format.period, latency = graph->output.latency;
    const uint64_t at = self->player.position.frames_played;
    if (self->options->input) {
        const uint32_t frames = frames_before(self->input_frames, at, period);
        if (frames < period)
            memset(graph->input, 0, sizeof(float) * graph->preset->inputs * period);
        WJ_TRY(wj_sound_read(&self->input, graph->input, period, frames, error));
    }

    if (self->options->midi)
        wj_score_advance(&self->score, graph, at);
    if (self->has_playback && at > 0)
        WJ_TRY(wj_playback_advance(&self->playback, at, &self->frames, error));

    const int64_t start_ns = wj_now_ns();
    WJ_TRY(wj_player_play(&self->player, error));
    wj_stats_count_period(&self->stats, wj_now_ns() - start_ns, 0, false);

    if (!self->options->output)
        return WJ_OK;
    const uint32_t first = frames_before(latency, at, period),
                   end = frames_before(latency + self->output_frames, at, period);
    const float *samples =
        self->has_playback ? wj_playback_output(&self->playback, at) : graph->output.samples;
    return wj_sound_write(&self->output, samples + first, period, end - first, error);
}

static wj_status render_signals(render *self, wj_error *error)
{
    const wj_graph *graph = self->graph;
    uint32_t latency = 0;
    for (size_t i = 0; i < graph->preset->node_count; i++)
        latency = graph->vertices[i].latency > latency ? graph->vertices[i].latency : latency;
    const uint64_t total = self->output_frames ? self->output_frames + latency : 0;

    self->player = wj_player_of(&self->graph->plan);
    self->player.position.end_frame = self->output_frames;
    WJ_TRY(wj_engine_attach(&self->engine, WJ_ROLE_SIGNAL, &self->player.stream, error));
    while (self->player.position.frames_played < total && !self->frames.failed) {
        WJ_TRY(check_interruption(error));
        wj_progress_show(&self->progress, (double)self->player.position.frames_played / (double)total);
        WJ_TRY(render_period(self, error));
    }
    return self->engine.backend->wait(self->engine.backend, self->player.stream, error);
}

static wj_status publish_output(render *self, wj_error *error)
{
    const char *path = self->options->output;
    WJ_TRY(wj_output_finish(&self->output.output, WJ_OK, error));
    wj_error failure;
    if (wj_has_extension(path, ".npy") && !wj_is_stream(path) &&
        wj_axes_save_rate(path, (const char *[]){"channel", NULL}, self->graph->format.rate_hz, &failure) !=
            WJ_OK)
        wj_log("warning: the rate of %s is not saved: %s", path, failure.message);
    return WJ_OK;
}

static wj_status render_all(render *self, wj_error *error)
{
    const wj_options *options = self->options;
    const wj_graph *graph = self->graph;
    WJ_TRY(find_length(self, error));
    signal(SIGINT, on_signal);
    signal(SIGTERM, on_signal);
    if (options->output)
        WJ_TRY(wj_sound_create(&self->output, options->output, graph->output.channels, self->output_frames,
                               graph->format.rate_hz, (unsigned)options->bits, error));
    wj_announce_engine(options, &self->engine);
    if (!options->output && graph->output.channels > 0)
        wj_log("warning: without -o, the signal output is not saved");

    self->engine.lossless = true;
    if (self->has_playback) // those at time 0 come before the first frame of any source
        WJ_TRY(wj_playback_advance(&self->playback, 0, &self->frames, error));
    WJ_TRY(wj_frame_lane_start(&self->frames, self->graph, error));
    WJ_TRY(render_signals(self, error));
    while (self->frames.open_sources > 0 && !self->frames.failed) {
        WJ_TRY(check_interruption(error));
        wj_progress_show(&self->progress, -1);
        wj_sleep_us(1000);
    }
    WJ_TRY(wj_frame_lane_stop(&self->frames, WJ_LANE_FINISH, error));

    wj_count_last_faults(&self->graph->plan);
    wj_warn_of_losses(self->graph);
    wj_playback_warn_of_rest(&self->playback);

    // No file takes its name until all are written.
    if (options->output)
        WJ_TRY(wj_sound_flush(&self->output, error));
    if (self->output.clipped > 0 && options->bits == 0)
        return wj_fail(
            error, WJ_BAD_INPUT,
            "the peak is %.2f dB over full scale, which %s cannot hold; turn it down, write a .wav, "
            "or give --bits to clip it",
            20 * log10((double)self->output.peak), options->output);
    if (options->stats)
        WJ_TRY(wj_save_json(options->stats,
                            wj_stats_to_json(&self->stats, &self->engine, graph, graph->output.latency),
                            error));
    if (options->output)
        WJ_TRY(publish_output(self, error));
    if (self->output.clipped > 0)
        wj_log("warning: %s clipped in %s; the peak is %.2f dB over full scale",
               wj_say_count(self->output.clipped, "sample").text, options->output,
               20 * log10((double)self->output.peak));
    return wj_frame_lane_publish(&self->frames, error);
}

// As far as the options tell, before the sources are known.
static double most_frames(const render *self, double rate_hz)
{
    const wj_options *options = self->options;
    return fmin(options->input ? (double)self->input.frames : INFINITY,
                options->duration_s > 0 ? options->duration_s * rate_hz : INFINITY) +
           options->tail_s * rate_hz;
}

// Takes over the preset. Only a plan tells how many channels there are, so a wide graph is planned twice.
static wj_status plan(render *self, wj_preset *preset, wj_error *error)
{
    wj_format format = wj_offline_format(self->options, self->input.rate_hz);
    const bool may_choose = self->options->period == 0 && !self->options->events && !self->options->midi;
    if (may_choose)
        format.period = wj_period_for_length(preset, most_frames(self, format.rate_hz));
    else if (self->options->period == 0)
        format.period = EVENTS_PERIOD;
    WJ_TRY(wj_graph_plan(&self->engine, preset, format, NULL, &self->graph, error));
    if (!may_choose || wj_period_for_width(self->graph) == format.period)
        return WJ_OK;

    format.period = wj_period_for_width(self->graph);
    wj_graph_free(self->graph);
    self->graph = NULL;
    WJ_TRY(wj_load_found_preset(self->options, &self->source, &preset, error));
    self->engine.is_quiet = true; // the first plan has given the warnings
    const wj_status status = wj_graph_plan(&self->engine, preset, format, NULL, &self->graph, error);
    self->engine.is_quiet = false;
    return status;
}

static wj_status build_and_render(render *self, wj_preset *preset, wj_error *error)
{
    WJ_TRY(plan(self, preset, error));
    WJ_TRY(wj_open_here(&self->engine, error));
    WJ_TRY(wj_graph_build(self->graph, NULL, error));
    const bool maps_midi = self->options->midi && self->graph->preset->midi_map_count > 0;
    if (maps_midi) {
        self->playback.midi_path = self->options->midi;
        self->playback.midi = self->score.file;
    }
    self->has_playback = self->options->events || maps_midi;
    if (self->has_playback)
        WJ_TRY(wj_playback_open(&self->playback, self->graph, error));
    if (maps_midi)
        wj_midi_claim(&self->playback.osc, &self->score.filter);
    return render_all(self, error);
}

static wj_status load_and_render(render *self, wj_error *error)
{
    wj_preset *preset = NULL;
    WJ_TRY(wj_find_preset(self->options, &self->source, error));
    WJ_TRY(wj_load_found_preset(self->options, &self->source, &preset, error));
    if (open_input(self, preset, error) != WJ_OK || load_events(self, error) != WJ_OK ||
        wj_choose_engine(self->options, &self->engine, error) != WJ_OK) {
        wj_preset_free(preset);
        return error->status;
    }
    const wj_status status = build_and_render(self, preset, error);

    wj_error already_failed;
    (void)wj_frame_lane_stop(&self->frames, WJ_LANE_ABANDON, &already_failed);
    wj_graph_free(self->graph);
    wj_engine_close(&self->engine);
    // Often that is how a corrupted heap first shows.
    if (status == WJ_OK && self->engine.has_plugin_failed_to_close)
        return wj_fail(error, WJ_FAILED,
                       "the files are written, but that plugin may have spoilt their sound");
    return status;
}

wj_status wj_command_render(const wj_options *options, wj_error *error)
{
    if (options->bits > 0 && !options->output)
        return wj_fail(error, WJ_BAD_INPUT, "--bits is for the file of -o, and there is none");
    render *self = calloc(1, sizeof *self);
    if (!self)
        return wj_out_of_memory(error);
    self->options = options;
    const wj_status status = load_and_render(self, error);
    wj_progress_clear(&self->progress);
    wj_playback_close(&self->playback);
    wj_score_close(&self->score);
    wj_sound_close(&self->input);
    wj_sound_discard(&self->output);
    free(self);
    return status;
}
