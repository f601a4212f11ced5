// `frame` runs on the process thread, before the ring, so that a frame's index survives the loss of others.
#include "dsp/stream.h"
#include "dsp/units.h"
#include "plugins/builtin.h"
#include "plugins/radar/frame/framer.h"

#include <inttypes.h>

#define MAX_LENGTH (1 << 26)

enum {
    LENGTH,
    LENGTH_MS,
    HOP,
    IQ,
    SYNC,
    EDGE,
    INVERT,
    SUBSAMPLE,
    STEADY,
    PAUSE_MS,
    INDEX,
    SYNC_MISSED,
    SYNC_CHANNEL,
    STOPS,
    STOP_RAMPS
};
enum {
    SAMPLES_PER_BATCH = 1 << 14,
    BATCH_BYTES = 4 << 20,
    SEARCH_S = 2,
    MIN_SPACING = 8,
    MIN_SPIKE = 4,
    SPIKES_PER_FRAME = 32
};

static const wj_param params[] = {
    [LENGTH] = {"length", WJ_INTEGER, WJ_OPTIONAL, "samples", 1, MAX_LENGTH, .help = "of a frame",
                .instead_of = "length_ms"},
    [LENGTH_MS] = {"length_ms", WJ_NUMBER, WJ_OPTIONAL, "ms", 0, 1e6, .help = "in place of length",
                   .instead_of = "length"},
    [HOP] = {"hop", WJ_INTEGER, WJ_OPTIONAL, "samples", 1, INT32_MAX,
             .help = "from one frame's start to the next; the length if left out"},
    [IQ] = {"iq", WJ_SWITCH, .help = "pairs the channels as real and imaginary parts"},
    [SYNC] = {"sync", WJ_INTEGER, WJ_OPTIONAL, NULL, 0, WJ_MAX_CHANNELS,
              .choices = (const char *const[]){"auto", NULL},
              .help = "a frame starts at each edge of this channel, which is left out; 0 is auto"},
    [EDGE] = {"edge", WJ_CHOICE, .choices = (const char *const[]){"rising", "falling", "both", NULL},
              .help = "which edges of the sync count"},
    [INVERT] = {"invert", WJ_SWITCH, .help = "the sync arrives upside down"},
    [SUBSAMPLE] = {"subsample", WJ_SWITCH, .help = "starts a frame at the edge itself, between two samples"},
    [STEADY] = {"steady", WJ_SWITCH, WJ_OPTIONAL,
                .help =
                    "every gap in the sync skips indices, or none does; if left out, those on its beat do"},
    [PAUSE_MS] = {"pause_ms", WJ_NUMBER, WJ_OPTIONAL, "ms", 1, 1e6,
                  .help = "this long without an edge ends a stop, whose frames are averaged into one"},
    [INDEX] = {"index", WJ_INTEGER, WJ_OPTIONAL, NULL, 1, WJ_MAX_CHANNELS,
               .help = "this channel carries the pulse's number, and is left out"},
    [SYNC_MISSED] = {"sync_missed", WJ_INTEGER, WJ_READOUT,
                     .help = "frames missing from a steady sync, or from the index"},
    [SYNC_CHANNEL] = {"sync_channel", WJ_INTEGER, WJ_READOUT,
                      .help = "where the sync was found; 0 until then"},
    [STOPS] = {"stops", WJ_INTEGER, WJ_READOUT, .help = "that pause_ms has ended so far"},
    [STOP_RAMPS] = {"stop_ramps", WJ_INTEGER, WJ_READOUT, .help = "averaged in the newest of them"},
    {0},
};

static wj_status read_timing(wj_node *node, const wj_value *values, wj_framer *self)
{
    if (values[LENGTH].given == values[LENGTH_MS].given)
        return wj_fail(node->error, WJ_BAD_INPUT, "give either 'length' or 'length_ms'");
    const double length = values[LENGTH].given ? wj_number(&values[LENGTH])
                                               : round(wj_number(&values[LENGTH_MS]) * node->rate_hz / 1000);
    if (length < 1 || length > MAX_LENGTH)
        return wj_refuse(node, &values[LENGTH_MS], "that is %.0f samples, and a frame has 1 to %d", length,
                         MAX_LENGTH);
    self->length = (size_t)length;
    self->hop = values[HOP].given ? wj_count(&values[HOP]) : self->length;
    self->has_sync = values[SYNC].given;
    self->edges = wj_count(&values[EDGE]);
    self->polarity = wj_is_on(&values[INVERT]) ? -1 : 1;
    self->interpolates = wj_is_on(&values[SUBSAMPLE]);
    self->is_steady = wj_is_on(&values[STEADY]);
    self->judges_gaps = !values[STEADY].given && !values[PAUSE_MS].given;
    self->pause =
        values[PAUSE_MS].given ? (uint64_t)ceil(wj_number(&values[PAUSE_MS]) * node->rate_hz / 1000) : 0;
    self->spacing = self->length / 4 > MIN_SPACING ? self->length / 4 : MIN_SPACING;
    self->spike = (uint32_t)fmin(fmax(length / SPIKES_PER_FRAME, MIN_SPIKE), WJ_SYNC_MAX_SPIKE);

    if (!self->has_sync && values[EDGE].given)
        return wj_refuse(node, &values[EDGE], "an edge needs a 'sync' channel");
    for (size_t key = INVERT; key <= PAUSE_MS; key++)
        if (!self->has_sync && wj_is_on(&values[key]))
            return wj_refuse(node, &values[key], "%s needs a 'sync' channel", params[key].name);
    if (self->has_sync && values[HOP].given)
        return wj_refuse(node, &values[HOP], "with a sync, the edges set the hop");
    if (self->is_steady && (self->pause || values[INDEX].given))
        return wj_refuse(node, &values[STEADY], "with '%s', the edges do not number the frames",
                         params[self->pause ? PAUSE_MS : INDEX].name);
    if (self->pause && self->edges == WJ_EDGES_BOTH)
        return wj_refuse(node, &values[EDGE], "a stop cannot average rising ramps with falling ones");
    return WJ_OK;
}

static wj_status read_channels(wj_node *node, const wj_value *values, wj_framer *self)
{
    self->sync = self->has_sync ? wj_count(&values[SYNC]) : 0;
    self->is_auto = self->has_sync && !self->sync;
    self->index = values[INDEX].given ? wj_count(&values[INDEX]) : 0;
    self->parts = wj_is_on(&values[IQ]) ? 2 : 1;
    const uint32_t left_out = (uint32_t)self->has_sync + (self->index > 0);

    if (self->sync > node->in_channels)
        return wj_refuse(node, &values[SYNC], "sync is channel %u, but the input has only %u", self->sync,
                         node->in_channels);
    if (self->index > node->in_channels)
        return wj_refuse(node, &values[INDEX], "index is channel %u, but the input has only %u", self->index,
                         node->in_channels);
    if (self->index && self->index == self->sync)
        return wj_refuse(node, &values[INDEX], "channel %u cannot be both the sync and the index",
                         self->sync);
    if (node->in_channels <= left_out)
        return wj_refuse(node, &values[self->index ? INDEX : SYNC], "the input has no channel besides the %s",
                         left_out == 2 ? "sync and the index"
                         : self->index ? "index"
                                       : "sync");
    self->channels = node->in_channels - left_out;
    if (self->channels % self->parts != 0)
        return wj_refuse(node, &values[IQ],
                         "iq needs channels in pairs, and there are %zu besides any sync or index",
                         self->channels);
    return WJ_OK;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    wj_framer *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    WJ_TRY(read_timing(node, values, self));
    WJ_TRY(read_channels(node, values, self));

    wj_shape *shape = node->out_shape;
    shape->element = self->parts == 2 ? WJ_COMPLEX64 : WJ_FLOAT32;
    if (self->channels > self->parts)
        shape->axes[shape->rank++] = (wj_axis){"channel", "", 1, 1, self->channels / self->parts};
    shape->axes[shape->rank++] = (wj_axis){"time", "s", 0, 1 / node->rate_hz, self->length};
    shape->has_sync = self->has_sync;
    shape->interval_s = self->has_sync ? 0 : (double)self->hop / node->rate_hz;
    shape->max_batch = wj_shape_batch(shape);
    // A frame for each sample is a signal in disguise, and 64 of those are not worth a launch.
    if (self->length == 1)
        shape->max_batch =
            (size_t)fmax(1, fmin(SAMPLES_PER_BATCH, BATCH_BYTES / (double)wj_shape_bytes(shape)));
    return WJ_OK;
}

static void warn_of_index(void *context)
{
    wj_node *node = context;
    wj_framer *self = node->setup;
    wj_error error;
    if (self->has_warned_of_index || wj_check_index(self, &error) == WJ_OK)
        return;
    node->host->warn(node, "%s. Such frames are dropped", error.message);
    self->has_warned_of_index = true;
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    wj_framer *self = node->setup;
    const size_t frame_values = self->channels * self->length;
    size_t waiting = self->length + node->period, held = waiting;
    if (self->has_sync) {
        // The search goes back two windows, and a frame waits half of one for its measurements.
        self->search.window = (uint64_t)(SEARCH_S * node->rate_hz) + 3 * self->length;
        waiting = self->length + (size_t)WJ_FRAMER_CATCH_UP * node->period + 2 * (size_t)WJ_FRAMER_REACH;
        held = 5 * self->search.window / 2 + waiting + 3 * (size_t)WJ_SYNC_MAX_CLIMB;
        self->frame = wj_allocate(node, WJ_MEMORY_HOST, frame_values, sizeof *self->frame);
    }
    if (self->pause)
        wj_stop_create(node, &self->stop, frame_values);
    self->ring = wj_next_power_of_two(held);
    self->mark_ring = wj_next_power_of_two(self->has_sync ? waiting : waiting / self->hop + 2);
    self->history = wj_allocate(node, WJ_MEMORY_HOST, node->in_channels, self->ring * sizeof *self->history);
    self->marks = wj_allocate(node, WJ_MEMORY_HOST, self->mark_ring, sizeof *self->marks);
    WJ_TRY(node->error->status);
    if (self->index && !node->offline)
        WJ_TRY(wj_worker_start(&self->index_worker, warn_of_index, node, node->error));
    return self->has_sync ? wj_search_create(node) : WJ_OK;
}

// `in` is NULL for silence.
WJ_REALTIME static void remember(const wj_node *node, const float *in, uint32_t frames)
{
    const wj_framer *self = node->setup;
    for (uint32_t c = 0; c < node->in_channels; c++) {
        float *history = wj_framer_history(self, c + 1);
        for (uint32_t i = 0; i < frames; i++)
            history[(self->now + i) & (self->ring - 1)] = in ? in[(size_t)c * node->period + i] : 0;
    }
}

WJ_REALTIME static wj_status advance(wj_node *node)
{
    wj_framer *self = node->setup;
    if (!self->has_sync)
        wj_mark_by_clock(self);
    else if (self->search.is_over)
        wj_mark_by_sync(self, (uint64_t)WJ_FRAMER_CATCH_UP * node->period);
    WJ_TRY(wj_cut_frames(node));
    wj_publish(node->host->readout(node, SYNC_MISSED), (double)self->missed);
    wj_publish(node->host->readout(node, SYNC_CHANNEL), self->search.is_over ? self->sync : 0);
    wj_publish(node->host->readout(node, STOP_RAMPS), (double)self->stops.newest);
    wj_publish(node->host->readout(node, STOPS), (double)self->stops.stops);
    return node->offline ? wj_check_index(self, node->error) : WJ_OK;
}

// A gap at the preset's input reaches this node a latency later.
WJ_REALTIME static void note_gap(wj_framer *self, const wj_block *block)
{
    const uint64_t at = self->now + block->latency_frames;
    if (self->gap.samples == 0 || self->gap.is_passed)
        self->gap = (wj_gap){.from = at};
    self->gap.to = at;
    self->gap.samples += block->frames_missed;
}

WJ_REALTIME static wj_status process(wj_node *node, const wj_block *block)
{
    wj_framer *self = node->setup;
    if (self->has_ended)
        return WJ_OK;
    const uint64_t early = self->now > 0 ? 0 : wj_frames_before_stream(node, block);
    if (early >= block->frames)
        return WJ_OK;
    if (block->frames_missed > 0 && self->now > 0)
        note_gap(self, block);
    remember(node, block->in + early, block->frames - (uint32_t)early);
    self->now += block->frames - early;
    if (self->has_sync)
        wj_search_run(node);
    return advance(node);
}

// The process thread is done with the node by now.
static wj_status flush(wj_node *node)
{
    wj_framer *self = node->setup;
    if (!self->has_sync || self->has_ended)
        return WJ_OK;
    self->has_ended = true;
    remember(node, NULL, WJ_FRAMER_REACH);
    wj_search_run(node);
    do
        WJ_TRY(advance(node));
    while (self->search.is_over && self->marker.position < self->now);
    wj_stop_log_tell(node, &self->stops);
    if (self->gaps_skipped + self->pauses > 0)
        node->host->inform(node,
                           "gaps in the sync: %" PRIu64 " on its beat, taken as missed edges, and %" PRIu64
                           " taken as pauses; 'steady' says what they are",
                           self->gaps_skipped, self->pauses);
    return wj_search_conclude(node);
}

// Live, a bad index stops nothing, but the run has lost frames by it.
static wj_status publish(wj_node *node)
{
    return wj_check_index(node->setup, node->error);
}

static void destroy(wj_node *node)
{
    wj_framer *self = node->setup;
    if (self) {
        wj_worker_stop(&self->search.worker);
        wj_worker_stop(&self->index_worker);
    }
}

static const wj_half cpu = {.size = sizeof(wj_half),
                            .name = "frame",
                            .create = create,
                            .process = process,
                            .flush = flush,
                            .publish = publish};

const wj_plugin wj_frame_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "frame",
    .summary = "Cuts a signal into frames, by the clock or by a sync channel",
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_FRAMES,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .destroy = destroy,
    .example = "pulses: {plugin: frame, length: 100, sync: 2}",
};
