// Each period goes through a ring to a worker, which owns the files. The coefficient is `recording`.
#include "base/message.h"
#include "base/ring.h"
#include "base/worker.h"
#include "dsp/stream.h"
#include "formats/names.h"
#include "formats/take.h"
#include "plugins/builtin.h"

#include <math.h>

enum { FILE_KEY, RECORDING, BUFFER_S, SECONDS, DROPPED, WRITING };
enum { WRITE_FRAMES = 2048 }; // the worker is woken for this many, so a kill loses about as many

static const wj_param params[] = {
    [FILE_KEY] = {"file", WJ_FILE_OUT, WJ_REQUIRED,
                  .help = "a .wav; {time} stands for the take's start, and a name in use gets a number"},
    [RECORDING] = {"recording", WJ_SWITCH, WJ_LIVE, .initial = 1, .help = "each start is a new take"},
    [BUFFER_S] = {"buffer_s", WJ_NUMBER, 0, "s", 0.1, 60, 4, .help = "how far the disk may fall behind"},
    [SECONDS] = {"seconds", WJ_NUMBER, WJ_READOUT, "s", .help = "written of the latest take"},
    [DROPPED] = {"dropped", WJ_INTEGER, WJ_READOUT, "frames",
                 .help = "lost to a slow or full disk, to xruns, or while JACK was away"},
    [WRITING] = {"writing", WJ_INTEGER, WJ_READOUT, .help = "1 while a take is open and the disk accepts it"},
    {0},
};

// In the ring, a whole period [channel][sample] follows each of these.
typedef struct label {
    uint64_t first;          // its place in the take, which lost frames do not shift
    uint32_t take;           // from 1
    uint32_t offset, frames; // the part of the period that counts
} label;

// None of this is WJ_MEMORY_STATE: a reset must not disturb a take.
typedef struct recorder {
    size_t period_bytes, packet_bytes;
    size_t periods_per_write;
    wj_worker worker;
    wj_ring ring;
    atomic_uint takes_ended;
    atomic_uint_least64_t dropped;
    atomic_uint_least64_t lost; // those of them that came, and so are the disk's fault
    atomic_bool has_failed; // in a render, or in closing a take; `failure` says why, and no longer changes
    wj_error failure;

    // The process thread's. What happens at the preset's input reaches this node a latency later, so these
    // places in the node's own input may lie ahead.
    uint64_t now, start, stop; // of the take
    uint64_t gap_at, gap_frames;
    bool is_on;
    label next;
    size_t packets;

    // The worker's.
    wj_take take;
    uint64_t origin; // the place of the file's first frame; above 0 if the take began in another
    bool is_failing;
    label pending;      // what `interleaved` holds
    float *interleaved; // [periods_per_write * period][channels]
    float *planar;      // one period
} recorder;

static wj_status configure(wj_node *node, const wj_value *values)
{
    const wj_value *file = &values[FILE_KEY];
    WJ_TRY(wj_blame(node, file, wj_take_check_pattern(file->text, node->error)));
    if (node->in_channels > WJ_TAKE_MAX_CHANNELS)
        return wj_fail(node->error, WJ_BAD_INPUT, "a WAV takes %d channels, not %u; record them in groups",
                       WJ_TAKE_MAX_CHANNELS, node->in_channels);
    recorder *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    snprintf(self->take.pattern, sizeof self->take.pattern, "%s", file->text);
    self->take.channels = node->in_channels;
    self->take.rate_hz = (uint32_t)lround(node->rate_hz);
    node->coefficient_bytes = sizeof(bool);
    return WJ_OK;
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    (void)node;
    *(bool *)coefficients = wj_is_on(&values[RECORDING]);
}

static void fail(recorder *self, const wj_error *error)
{
    if (!self->has_failed) {
        self->failure = *error;
        self->has_failed = true;
    }
}

static void close_file(wj_node *node, recorder *self)
{
    wj_error error;
    if (wj_take_close(&self->take, &error) != WJ_OK)
        fail(self, &error);
    wj_publish(node->host->readout(node, WRITING), 0);
}

// Says how many of the pending frames reached the file.
static wj_status store(wj_node *node, recorder *self, uint64_t *stored, wj_error *error)
{
    const label *pending = &self->pending;
    wj_take *take = &self->take;
    const uint64_t held = take->output.open ? take->frames : 0;
    const bool follows_gap = (double)(pending->first - self->origin - held) > WJ_MAX_GAP_S * node->rate_hz;
    const bool is_deleted = held > 0 && wj_output_is_deleted(&take->output);
    if (is_deleted)
        node->host->warn(node, "%s has been deleted, so the take goes on in the next file",
                         take->output.path);
    if (follows_gap || is_deleted)
        close_file(node, self);
    if (follows_gap || is_deleted || (self->origin > 0 && held == 0))
        self->origin = pending->first;
    if (!take->output.open)
        WJ_TRY(wj_take_open(take, error));

    const bool is_new = take->frames == 0;
    const uint64_t first = pending->first - self->origin;
    const wj_status status = wj_take_write(take, first, self->interleaved, pending->frames, error);
    *stored = take->frames > first ? take->frames - first : 0;
    if (status == WJ_OK && (self->is_failing || (is_new && strcmp(take->output.path, take->pattern) != 0)))
        wj_log("recording to %s", take->output.path);
    return status;
}

// Live, every write tries the disk again.
static void write_pending(wj_node *node, recorder *self)
{
    label *pending = &self->pending;
    if (pending->frames == 0 || (node->offline && self->has_failed)) {
        pending->frames = 0;
        return;
    }
    wj_error error;
    uint64_t stored = 0;
    const bool has_failed = store(node, self, &stored, &error) != WJ_OK;
    if (has_failed && node->offline)
        fail(self, &error);
    else if (has_failed && !self->is_failing)
        node->host->warn(node, "%s; the take has a gap until that is mended", error.message);
    self->is_failing = has_failed;
    self->lost += pending->frames - stored;
    self->dropped += pending->frames - stored;
    pending->first += pending->frames;
    pending->frames = 0;
    wj_publish(node->host->readout(node, SECONDS), (double)self->take.frames / node->rate_hz);
    wj_publish(node->host->readout(node, WRITING), !has_failed);
}

static void unpack_period(wj_node *node, recorder *self)
{
    label packet, *pending = &self->pending;
    wj_ring_take(&self->ring, &packet, sizeof packet);
    wj_ring_take(&self->ring, self->planar, self->period_bytes);
    if (packet.take != pending->take || packet.first != pending->first + pending->frames ||
        pending->frames + packet.frames > self->periods_per_write * node->period) {
        write_pending(node, self);
        if (packet.take != pending->take) {
            close_file(node, self);
            self->origin = 0;
        }
        *pending = (label){packet.first, packet.take};
    }
    const size_t channels = node->in_channels;
    float *out = self->interleaved + pending->frames * channels;
    for (size_t i = 0; i < packet.frames; i++)
        for (size_t c = 0; c < channels; c++)
            out[i * channels + c] = self->planar[c * node->period + packet.offset + i];
    pending->frames += packet.frames;
}

static void write_behind(void *context)
{
    wj_node *node = context;
    recorder *self = node->setup;
    const unsigned takes_ended = self->takes_ended; // read first: then all of those takes is in the ring
    while (wj_ring_held(&self->ring) > 0)
        unpack_period(node, self);
    write_pending(node, self);
    if (self->pending.take <= takes_ended)
        close_file(node, self);
}

static wj_status create(wj_node *node, const wj_value *values)
{
    recorder *self = node->setup;
    self->period_bytes = sizeof(float) * node->in_channels * node->period;
    self->packet_bytes = sizeof(label) + self->period_bytes;
    self->periods_per_write = (WRITE_FRAMES + node->period - 1) / node->period;
    const size_t packets =
        (size_t)ceil(wj_number(&values[BUFFER_S]) * node->rate_hz / node->period) + self->periods_per_write;
    self->ring.bytes = wj_allocate(node, WJ_MEMORY_HOST, packets, self->packet_bytes);
    self->ring.capacity = packets * self->packet_bytes;
    self->planar = wj_allocate(node, WJ_MEMORY_HOST, 1, self->period_bytes);
    self->interleaved = wj_allocate(node, WJ_MEMORY_HOST, self->periods_per_write, self->period_bytes);
    WJ_TRY(node->error->status);
    return wj_worker_start(&self->worker, write_behind, node, node->error);
}

// Sends what the take wants of the block's frames from `from` up to `to`.
WJ_REALTIME static void send_part(wj_node *node, recorder *self, const wj_block *block, uint64_t from,
                                  uint64_t to)
{
    from = from > self->start ? from : self->start;
    to = to < self->stop ? to : self->stop;
    if (from >= to)
        return;
    label *next = &self->next;
    next->offset = (uint32_t)(from - self->now);
    next->frames = (uint32_t)(to - from);

    if (wj_ring_room(&self->ring) < self->packet_bytes && node->host->may_wait(node))
        wj_worker_wait(&self->worker);
    if (wj_ring_room(&self->ring) < self->packet_bytes) {
        self->lost += next->frames;
        self->dropped += next->frames;
    } else {
        wj_ring_put(&self->ring, 0, next, sizeof *next);
        wj_ring_put(&self->ring, sizeof *next, block->in, self->period_bytes);
        wj_ring_commit(&self->ring, self->packet_bytes);
    }
    if (self->packets++ % self->periods_per_write == 0)
        wj_worker_wake(&self->worker);
    next->first += next->frames;
}

WJ_REALTIME static void follow_switch(const wj_node *node, recorder *self, const wj_block *block)
{
    const bool is_on = *(const bool *)block->coefficients;
    if (is_on && !self->is_on) {
        // A take that follows another at once, of this node or of the one that it replaces, leaves no gap.
        if (self->now == 0)
            self->start = wj_frames_before_stream(node, block);
        else
            self->start = self->now + (self->now < self->stop ? 0 : block->latency_frames);
        self->stop = UINT64_MAX;
        self->next = (label){.take = self->next.take + 1};
        self->packets = 0;
    } else if (!is_on && self->is_on) {
        self->stop = self->now + block->latency_frames;
    }
    self->is_on = is_on;
}

static wj_status check_failure(wj_node *node, const recorder *self)
{
    return self->has_failed ? (*node->error = self->failure).status : WJ_OK;
}

WJ_REALTIME static wj_status process(wj_node *node, const wj_block *block)
{
    recorder *self = node->setup;
    memcpy(block->out, block->in, self->period_bytes);
    follow_switch(node, self, block);
    if (block->frames_missed > 0 && self->is_on) {
        self->gap_at = self->now + block->latency_frames;
        self->gap_frames += block->frames_missed;
        self->dropped += block->frames_missed;
    }

    const uint64_t end = self->now + block->frames_in_stream;
    const bool has_gap = self->gap_frames > 0 && self->gap_at < end;
    if (has_gap) {
        send_part(node, self, block, self->now, self->gap_at);
        self->next.first += self->next.first > 0 ? self->gap_frames : 0;
        self->gap_frames = 0;
    }
    send_part(node, self, block, has_gap ? self->gap_at : self->now, end);
    self->now = end;

    if (self->now >= self->stop && self->takes_ended != self->next.take) {
        self->takes_ended = self->next.take;
        wj_worker_wake(&self->worker);
    }
    wj_publish(node->host->readout(node, DROPPED), (double)self->dropped);
    return node->offline ? check_failure(node, self) : WJ_OK;
}

// A run has succeeded only once its last frames are on the disk.
static wj_status publish(wj_node *node)
{
    recorder *self = node->setup;
    self->takes_ended = self->next.take;
    wj_worker_wait(&self->worker);
    WJ_TRY(check_failure(node, self));
    const uint64_t lost = atomic_exchange(&self->lost, 0);
    return lost
               ? wj_fail(node->error, WJ_FAILED, "the disk did not take %s", wj_say_count(lost, "frame").text)
               : WJ_OK;
}

static void destroy(wj_node *node)
{
    recorder *self = node->setup;
    if (self) {
        self->takes_ended = self->next.take;
        wj_worker_stop(&self->worker);
    }
}

static const wj_half cpu = {
    .size = sizeof(wj_half), .name = "record", .create = create, .process = process, .publish = publish};

const wj_plugin wj_record_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "record",
    .summary = "Streams a signal to WAV files, and passes it on",
    .flags = WJ_OBSERVES,
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .derive = derive,
    .destroy = destroy,
    .example = "tape: {plugin: record, file: take.wav}",
};
