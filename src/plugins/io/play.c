// A worker keeps a ring full of the track's interleaved frames. The coefficient is the level: 1 while
// playing.
#include "base/ring.h"
#include "base/worker.h"
#include "dsp/ramp.h"
#include "plugins/builtin.h"
#include "plugins/io/track.h"

#include <math.h>

enum { FILE_KEY, LOOP, PLAYING, BUFFER_S, FILE_RATE_HZ, POSITION_S, LENGTH_S, UNDERRUNS };

// How much of the start is kept, to play while the disk goes back there.
static const double head_s = 0.1;

static const wj_param params[] = {
    [FILE_KEY] = {"file", WJ_FILE_IN, WJ_REQUIRED, .help = "a sound file, or a .npy as [channel][sample]"},
    [LOOP] = {"loop", WJ_SWITCH, .help = "starts over at the end, without a gap"},
    [PLAYING] = {"playing", WJ_SWITCH, WJ_LIVE, .initial = 1, .help = "off pauses, and on resumes"},
    [BUFFER_S] = {"buffer_s", WJ_NUMBER, 0, "s", 0.1, 60, 2, .help = "how far it reads ahead"},
    [FILE_RATE_HZ] = {"file_rate_hz", WJ_INTEGER, WJ_OPTIONAL, "Hz", 1000, 1536000,
                      .help = "of a file that states no rate"},
    [POSITION_S] = {"position_s", WJ_NUMBER, WJ_READOUT, "s", .help = "within the file"},
    [LENGTH_S] = {"length_s", WJ_NUMBER, WJ_READOUT, "s", .help = "of the file"},
    [UNDERRUNS] = {"underruns", WJ_INTEGER, WJ_READOUT, .help = "periods in which the disk was too late"},
    {0},
};

typedef struct player {
    size_t frame_bytes;
    wj_worker worker;
    wj_ring ring;
    // While these differ, the process thread keeps off the ring, and the worker may empty it.
    atomic_uint rewinds_asked, rewinds_done;
    atomic_bool has_ended; // the ring holds all that will come; `failure` says if that is too early
    wj_error failure;
    float *head;      // the track's first chunks, which the worker copies as it passes them
    size_t head_room; // in frames
    atomic_size_t head_frames;

    // The worker's.
    wj_track track;
    float *chunk;
    bool has_warned;

    // The process thread's.
    float *period; // interleaved
    wj_ramp ramp;
    bool has_run;
    atomic_bool is_leaving;              // fading out after a reset
    atomic_uint_least64_t frames_played; // from the file's start
    size_t frames_ahead;                 // that came from the head, and are yet to be dropped from the ring
    uint64_t underruns;
    double *position_readout, *underruns_readout;
} player;

// A file that states no rate keeps the one at which it first played. It may be too long to digest, so it goes
// by its stamp.
static double find_file_rate(wj_node *node, const wj_value *values, const wj_track *track)
{
    if (track->file.rate_hz > 0)
        return track->file.rate_hz;
    if (values[FILE_RATE_HZ].given)
        return wj_number(&values[FILE_RATE_HZ]);
    if (track->file.noted_rate_hz > 0)
        return track->file.noted_rate_hz;
    const double rate_hz = node->host->first_rate(node, wj_file_stamp(track->path));
    if (rate_hz != node->rate_hz)
        node->host->warn(
            node,
            "%s states no rate and first played at %.0f Hz, so it is resampled to %.0f Hz; if it is "
            "for another rate, give file_rate_hz",
            track->path, rate_hz, node->rate_hz);
    return rate_hz;
}

// After a change of rate or period, the file goes on from where it was.
static wj_status carry_on(player *self, const player *former, wj_error *error)
{
    if (!former || former->is_leaving || former->frames_played == 0)
        return WJ_OK;
    WJ_TRY(wj_track_seek(&self->track, (double)former->frames_played / former->track.rate_hz, error));
    self->frames_played = self->track.given;
    return WJ_OK;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    const wj_value *file = &values[FILE_KEY];
    player *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    WJ_TRY(
        wj_blame(node, file, wj_track_open(&self->track, file->text, wj_is_on(&values[LOOP]), node->error)));
    const double file_rate_hz = find_file_rate(node, values, &self->track);
    WJ_TRY(wj_blame(node, file, wj_track_set_rates(&self->track, file_rate_hz, node->rate_hz, node->error)));
    node->out_channels = (uint32_t)self->track.channels;
    node->length_frames = self->track.loops ? 0 : self->track.frames;
    node->coefficient_bytes = sizeof(float);
    return wj_blame(node, file, carry_on(self, node->former_setup, node->error));
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    (void)node;
    *(float *)coefficients = wj_is_on(&values[PLAYING]);
}

static bool wants_chunk(const player *self)
{
    return !self->has_ended && wj_ring_room(&self->ring) >= WJ_TRACK_CHUNK * self->frame_bytes;
}

static void add_chunk(wj_node *node, player *self)
{
    const bool extends_head = self->track.given == self->head_frames && self->head_frames < self->head_room;
    size_t frames = 0;
    if (self->failure.status == WJ_OK)
        (void)wj_track_read(&self->track, self->chunk, &frames, &self->failure);
    wj_ring_put(&self->ring, 0, self->chunk, frames * self->frame_bytes);
    wj_ring_commit(&self->ring, frames * self->frame_bytes);
    if (extends_head) {
        memcpy(self->head + self->head_frames * self->track.channels, self->chunk,
               frames * self->frame_bytes);
        self->head_frames += frames;
    }
    self->has_ended = frames < WJ_TRACK_CHUNK;

    if (self->failure.status != WJ_OK && !node->offline)
        node->host->warn(node, "%s; playing stops there", self->failure.message);
    if (self->track.was_mended && !self->has_warned)
        node->host->warn(node, "%s has NaN or infinity; those samples are taken as 0", self->track.path);
    self->has_warned = self->track.was_mended;
}

// The ring takes over with two periods in hand beyond the head, so that the start does not stutter.
static void start_over(wj_node *node, player *self)
{
    const unsigned asked = self->rewinds_asked;
    self->ring.written = self->ring.read;
    self->has_ended = false;
    self->failure.status = WJ_OK;
    (void)wj_track_seek(&self->track, 0, &self->failure);
    while (wants_chunk(self) &&
           wj_ring_held(&self->ring) < (self->head_room + 2 * (size_t)node->period) * self->frame_bytes)
        add_chunk(node, self);
    self->rewinds_done = asked;
}

static void read_ahead(void *context)
{
    wj_node *node = context;
    player *self = node->setup;
    while (!self->worker.is_stopping) {
        if (self->rewinds_done != self->rewinds_asked)
            start_over(node, self);
        else if (wants_chunk(self))
            add_chunk(node, self);
        else
            break;
    }
}

WJ_REALTIME static void publish_readouts(const wj_node *node, const player *self)
{
    const double played_s = (double)self->frames_played / node->rate_hz, length_s = self->track.length_s;
    wj_publish(self->position_readout,
               self->track.loops ? fmod(played_s, length_s) : fmin(played_s, length_s));
    wj_publish(self->underruns_readout, (double)self->underruns);
}

static wj_status create(wj_node *node, const wj_value *values)
{
    player *self = node->setup;
    self->head_room =
        (size_t)ceil(fmax(head_s * node->rate_hz, 2.0 * node->period) / WJ_TRACK_CHUNK) * WJ_TRACK_CHUNK;
    const size_t frames = (size_t)fmax(wj_number(&values[BUFFER_S]) * node->rate_hz,
                                       (double)self->head_room + 2.0 * node->period) +
                          WJ_TRACK_CHUNK;
    self->frame_bytes = node->out_channels * sizeof(float);
    self->ring.bytes = wj_allocate(node, WJ_MEMORY_HOST, frames, self->frame_bytes);
    self->ring.capacity = frames * self->frame_bytes;
    self->head = wj_allocate(node, WJ_MEMORY_HOST, self->head_room, self->frame_bytes);
    self->chunk = wj_allocate(node, WJ_MEMORY_HOST, WJ_TRACK_CHUNK, self->frame_bytes);
    self->period = wj_allocate(node, WJ_MEMORY_HOST, node->period, self->frame_bytes);
    node->state = wj_allocate(node, WJ_MEMORY_STATE, 1, sizeof(bool));
    WJ_TRY(node->error->status);
    self->position_readout = node->host->readout(node, POSITION_S);
    self->underruns_readout = node->host->readout(node, UNDERRUNS);
    wj_publish(node->host->readout(node, LENGTH_S), self->track.length_s);
    publish_readouts(node, self);

    read_ahead(node); // the first period finds the ring full
    return wj_worker_start(&self->worker, read_ahead, node, node->error);
}

WJ_REALTIME static void take_from_head(player *self, uint32_t *frames)
{
    const size_t head_frames = self->head_frames, left = head_frames - self->frames_ahead;
    if (left < *frames) {
        self->underruns += head_frames == self->head_room;
        *frames = (uint32_t)left;
    }
    memcpy(self->period, self->head + self->frames_ahead * self->track.channels, *frames * self->frame_bytes);
    self->frames_ahead += *frames;
}

// Moves up to `*frames` from the ring to `period`, and says how many there were.
WJ_REALTIME static wj_status take_frames(wj_node *node, player *self, uint32_t *frames)
{
    const size_t wanted = *frames * self->frame_bytes;
    if (node->host->may_wait(node) && (self->rewinds_done != self->rewinds_asked ||
                                       (!self->has_ended && wj_ring_held(&self->ring) < wanted)))
        wj_worker_wait(&self->worker);
    if (self->rewinds_done != self->rewinds_asked) {
        take_from_head(self, frames);
        return WJ_OK;
    }
    const size_t ahead = self->frames_ahead * self->frame_bytes, refilled = wj_ring_held(&self->ring);
    self->ring.read += ahead < refilled ? ahead : refilled;
    self->frames_ahead = 0;

    const bool has_ended = self->has_ended; // read first: then the ring cannot be short of the last chunk
    const size_t held = wj_ring_held(&self->ring);
    if (held < wanted) {
        if (has_ended && node->offline && self->failure.status != WJ_OK)
            return (*node->error = self->failure).status;
        self->underruns += !has_ended;
        *frames = (uint32_t)(held / self->frame_bytes);
    }
    wj_ring_take(&self->ring, self->period, *frames * self->frame_bytes);
    if (wants_chunk(self))
        wj_worker_wake(&self->worker);
    return WJ_OK;
}

// Fills `count` frames of the period from `first` on. A pause takes hold at the very frame where its fade
// ends.
WJ_REALTIME static wj_status play_part(wj_node *node, player *self, const wj_block *block, uint32_t first,
                                       uint32_t count)
{
    const wj_ramp ramp = self->ramp;
    uint32_t frames = ramp.to == 0 && ramp.left < count ? ramp.left : count;
    WJ_TRY(take_frames(node, self, &frames));
    for (size_t c = 0; c < node->out_channels; c++) {
        float *out = block->out + c * block->frames + first;
        for (uint32_t i = 0; i < frames; i++)
            out[i] = self->period[(size_t)i * node->out_channels + c];
        for (uint32_t i = 0; i < frames && i < ramp.left; i++)
            out[i] *= wj_ramp_level(ramp, wj_ramp_frames(node->rate_hz), i + 1);
        memset(out + frames, 0, (count - frames) * sizeof *out);
    }
    self->ramp = wj_ramp_advance(ramp, count);
    self->frames_played += frames;
    return WJ_OK;
}

WJ_REALTIME static void ask_for_start(player *self)
{
    self->frames_played = self->frames_ahead = 0;
    self->is_leaving = false;
    self->rewinds_asked++;
    wj_worker_wake(&self->worker);
}

WJ_REALTIME static wj_status process(wj_node *node, const wj_block *block)
{
    player *self = node->setup;
    bool *has_started = node->state; // all that a reset clears
    if (!*has_started && self->has_run && self->frames_played > 0)
        self->is_leaving = true;
    *has_started = self->has_run = true;

    const uint32_t ramp_frames = wj_ramp_frames(node->rate_hz);
    uint32_t faded = 0;
    if (self->is_leaving && !self->track.loops && self->frames_played >= self->track.frames)
        ask_for_start(self); // there is nothing left to fade
    if (self->is_leaving) {
        self->ramp = wj_ramp_aim(self->ramp, ramp_frames, 0);
        faded = self->ramp.left < block->frames ? self->ramp.left : block->frames;
        WJ_TRY(play_part(node, self, block, 0, faded));
        if (self->ramp.left == 0)
            ask_for_start(self);
    }
    if (faded < block->frames) {
        if (self->frames_played == 0) // the file's own attack is not faded
            self->ramp = (wj_ramp){0};
        self->ramp = wj_ramp_aim(self->ramp, ramp_frames, *(const float *)block->coefficients);
        WJ_TRY(play_part(node, self, block, faded, block->frames - faded));
    }
    publish_readouts(node, self);
    return WJ_OK;
}

static void destroy(wj_node *node)
{
    player *self = node->setup;
    if (self) {
        wj_worker_stop(&self->worker);
        wj_track_close(&self->track);
    }
}

static const wj_half cpu = {.size = sizeof(wj_half), .name = "play", .create = create, .process = process};

const wj_plugin wj_play_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "play",
    .summary = "Streams a sound file from disk, at the graph's rate",
    .input = WJ_PORT_NONE,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .derive = derive,
    .destroy = destroy,
    .example = "music: {plugin: play, file: example.wav, loop: true}",
};
