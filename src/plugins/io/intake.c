#include "plugins/io/intake.h"

#include "base/clock.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

// A device needs large batches to pay for its launches. Frames of more than half the ring take turns in one
// place, since memory then matters more than overlap.
enum {
    BATCHES_IN_RING = 4,
    DEVICE_BATCH_BYTES = 8 << 20,
    MOST_DEVICE_BATCH = 4096,
    MOST_RING_BYTES = 512 << 20
};

typedef struct wj_intake_ring {
    wj_node *node;
    wj_sample_decoder *decode; // NULL if the stored frames are floats
    size_t capacity, frame_bytes;
    char *frames; // as stored
    wj_stamp *stamps;
    wj_details *details; // of a batch, or NULL
    void *uploaded;      // on a device: a batch as stored
    float *decoded;      // local

    pthread_t thread;
    bool is_running;
    int stop_fd;
    pthread_mutex_t lock; // only for waiting on `has_room`
    pthread_cond_t has_room;
    atomic_size_t committed, emitted; // frames so far
    atomic_bool is_stopping, has_ended;
    atomic_bool is_abandoned; // no more room will come
    wj_error error;           // of the thread; it may be read once that has ended
} ring;

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

size_t wj_intake_batch(const wj_node *node, size_t frames)
{
    const size_t usual = wj_shape_batch(node->out_shape);
    const size_t large = least(DEVICE_BATCH_BYTES / wj_shape_bytes(node->out_shape), MOST_DEVICE_BATCH);
    return node->on_device && node->offline && least(large, frames) > usual ? least(large, frames) : usual;
}

wj_status wj_intake_create(wj_node *node, wj_sample_decoder *decode)
{
    wj_intake *intake = node->setup;
    const wj_shape *shape = node->out_shape;
    const size_t frame_bytes = wj_samples_bytes(&intake->samples, wj_shape_elements(shape));
    const size_t batch = shape->max_batch, fit = MOST_RING_BYTES / (batch * frame_bytes);
    const size_t usual = fit < 1 ? 1 : least(fit, BATCHES_IN_RING),
                 needed = (intake->least_frames + batch - 1) / batch;
    ring *self = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    *self = (ring){.node = node,
                   .decode = wj_samples_are_floats(&intake->samples) ? NULL : decode,
                   .capacity = batch * (needed > usual ? needed : usual),
                   .frame_bytes = frame_bytes,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .has_room = PTHREAD_COND_INITIALIZER};
    self->frames = wj_allocate(node, WJ_MEMORY_TRANSFER, self->capacity, frame_bytes);
    self->stamps = wj_allocate(node, WJ_MEMORY_HOST, self->capacity, sizeof *self->stamps);
    if (shape->has_sync)
        self->details = wj_allocate(node, WJ_MEMORY_HOST, batch, sizeof *self->details);
    if (node->on_device)
        self->uploaded = wj_allocate(node, WJ_MEMORY_LOCAL, batch, frame_bytes);
    if (self->decode)
        self->decoded = wj_allocate(node, WJ_MEMORY_LOCAL, batch, wj_shape_bytes(shape));
    WJ_TRY(node->error->status);
    self->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (self->stop_fd < 0)
        return wj_fail(node->error, WJ_FAILED, "cannot make an event descriptor: %s", strerror(errno));
    intake->ring = self;
    return intake->open ? intake->open(node) : WJ_OK;
}

static void *run_thread(void *argument)
{
    ring *self = argument;
    const wj_intake *intake = self->node->setup;
    self->error.status = intake->fill(self->node, &self->error);
    self->has_ended = true;
    self->node->host->wake(self->node);
    return NULL;
}

static wj_status start_thread(ring *self)
{
    const int code = pthread_create(&self->thread, NULL, run_thread, self);
    if (code != 0)
        return wj_fail(self->node->error, WJ_FAILED, "cannot start a thread: %s", strerror(code));
    (void)pthread_setname_np(self->thread, "source"); // only for top and debuggers
    self->is_running = true;
    return WJ_OK;
}

static void signal_room(ring *self)
{
    pthread_mutex_lock(&self->lock);
    pthread_cond_signal(&self->has_room);
    pthread_mutex_unlock(&self->lock);
}

// Emits one batch of the frames before `end`.
static wj_status emit_batch(wj_node *node, ring *self, size_t end)
{
    const wj_intake *intake = node->setup;
    const size_t at = self->emitted % self->capacity;
    const size_t count = least(least(end - self->emitted, self->capacity - at), node->out_shape->max_batch);
    const void *frames = self->frames + at * self->frame_bytes;
    if (self->uploaded) {
        WJ_TRY(node->host->upload(node, self->uploaded, frames, count * self->frame_bytes));
        frames = self->uploaded;
    }
    if (self->decode) {
        WJ_TRY(self->decode(node, &intake->samples, frames, self->decoded,
                            count * wj_shape_bytes(node->out_shape) / sizeof(float)));
        frames = self->decoded;
    }
    for (size_t i = 0; self->details && i < count; i++)
        WJ_TRY(intake->annotate(node, &self->stamps[at + i], &self->details[i]));
    WJ_TRY(node->host->emit(node, &(wj_batch){count, frames, self->stamps + at, self->details}));
    self->emitted += count;
    signal_room(self);
    return WJ_OK;
}

wj_status wj_intake_produce(wj_node *node)
{
    ring *self = ((wj_intake *)node->setup)->ring;
    if (!self->is_running && !self->has_ended)
        WJ_TRY(start_thread(self));
    const bool has_ended = self->has_ended; // read first, so that no frame can come after the count
    const size_t committed = self->committed;
    if (committed > self->emitted)
        return emit_batch(node, self, committed);
    if (!has_ended)
        return WJ_NOT_YET;
    return self->error.status == WJ_OK ? WJ_END : (*node->error = self->error).status;
}

static void ask_to_stop(ring *self)
{
    self->is_stopping = true;
    (void)eventfd_write(self->stop_fd, 1); // it can only fail by overflow
}

static void stop_thread(ring *self)
{
    ask_to_stop(self);
    self->is_abandoned = true;
    signal_room(self);
    if (self->is_running)
        pthread_join(self->thread, NULL);
    self->is_running = false;
}

// The thread may need room for what it has already read.
static wj_status emit_rest(wj_node *node, ring *self)
{
    for (;;) {
        const bool has_ended = self->has_ended || !self->is_running; // read first, as above
        if (self->committed > self->emitted)
            WJ_TRY(emit_batch(node, self, self->committed));
        else if (has_ended)
            return WJ_OK;
        else
            wj_sleep_us(200);
    }
}

// A live source stops here, so that its successor can take over its socket.
wj_status wj_intake_flush(wj_node *node)
{
    const wj_intake *intake = node->setup;
    if (!intake->is_live)
        return WJ_OK;
    ask_to_stop(intake->ring);
    const wj_status status = emit_rest(node, intake->ring);
    stop_thread(intake->ring);
    return status;
}

void wj_intake_destroy(wj_node *node)
{
    const wj_intake *intake = node->setup;
    if (intake && intake->ring) {
        stop_thread(intake->ring);
        close(intake->ring->stop_fd);
    }
    if (intake && intake->close)
        intake->close(node);
}

size_t wj_intake_claim(wj_intake *intake, size_t most, bool may_wait, void **room)
{
    ring *self = intake->ring;
    const size_t committed = self->committed, at = committed % self->capacity;
    if (may_wait) {
        pthread_mutex_lock(&self->lock);
        while (committed - self->emitted == self->capacity && !self->is_abandoned)
            pthread_cond_wait(&self->has_room, &self->lock);
        pthread_mutex_unlock(&self->lock);
    }
    *room = self->frames + at * self->frame_bytes;
    const size_t free_frames = self->capacity - (committed - self->emitted);
    return self->is_stopping && !intake->is_live ? 0 : least(least(most, free_frames), self->capacity - at);
}

void wj_intake_commit(wj_intake *intake, size_t count, wj_stamp first)
{
    ring *self = intake->ring;
    const double interval_s = self->node->out_shape->interval_s;
    wj_stamp *stamps = self->stamps + self->committed % self->capacity;
    for (size_t i = 0; i < count; i++)
        stamps[i] = (wj_stamp){first.index + (int64_t)i, first.time_s + (double)i * interval_s};
    self->committed += count;
    self->node->host->wake(self->node);
}

int wj_intake_stop_fd(const wj_intake *intake)
{
    return intake->ring->stop_fd;
}

bool wj_intake_is_stopping(const wj_intake *intake)
{
    return intake->ring->is_stopping;
}
