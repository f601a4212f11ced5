#include "plugins/audio/convolve/tail.h"

#include "base/clock.h"
#include "base/machine.h"
#include "base/memory_lock.h"

#include <assert.h>
#include <sched.h>
#include <string.h>

enum { WARNING_INTERVAL_S = 5 };

// How far the worker's priority is below the process thread's: a longer cycle is less urgent.
static int steps_down(const wj_tail *self)
{
    static_assert(WJ_MAX_SIGNAL_FFT / WJ_MIN_SIGNAL_FFT < 1 << 2 * (WJ_QUEUE_COUNT - WJ_QUEUE_SIGNAL),
                  "every step needs a queue");
    return __builtin_ctz(self->level->layout.sizes.fft_size / WJ_MIN_SIGNAL_FFT) / 2;
}

static wj_queue queue_of(const wj_tail *self)
{
    return (wj_queue)(WJ_QUEUE_SIGNAL + steps_down(self));
}

// If the process thread has no real-time priority, the worker becomes a batch thread, since an ordinary one
// would preempt it on waking.
static void follow_priority(wj_tail *self, int priority)
{
    if (priority == self->priority)
        return;
    self->priority = priority;
    const int own = priority - steps_down(self);
    const struct sched_param wanted = {priority <= 1 ? 0 : own < 1 ? 1 : own};
    const int code =
        pthread_setschedparam(pthread_self(), wanted.sched_priority ? SCHED_FIFO : SCHED_BATCH, &wanted);
    wj_node *node = self->level->node;
    if (code != 0)
        node->host->warn(node, "cannot set the priority of a worker: %s", strerror(code));
}

static void run_job(wj_tail *self, const wj_tail_job *job)
{
    const wj_layout *layout = &self->level->layout;
    const size_t block = layout->sizes.block;
    follow_priority(self, job->priority);
    for (size_t i = 0; i < layout->inputs; i++)
        wj_history_write(self->history, layout->lines[i].input, (job->cycle - 1) * block,
                         job->input + i * block, block);
    wj_level_cycle_run(
        &(wj_level_cycle){self->level, job->cycle, job->reset_frame, self->history, job->result},
        queue_of(self), self->threads);
}

static void warn_of_missed(wj_tail *self, bool is_last)
{
    const uint64_t missed = self->missed;
    if (missed == self->warned || (!is_last && wj_now_ns() < self->next_warning_ns))
        return;
    wj_node *node = self->level->node;
    const wj_level sizes = self->level->layout.sizes;
    node->host->warn(node, "a worker was late, so taps %u to %u were left out of %llu periods",
                     sizes.first_tap, sizes.end_tap - 1, (unsigned long long)(missed - self->warned));
    self->warned = missed;
    self->next_warning_ns = wj_now_ns() + WARNING_INTERVAL_S * WJ_NS_PER_S;
}

static void work(void *context)
{
    wj_tail *self = context;
    if (!self->is_set_up) {
        wj_flush_subnormals();
        wj_lock_stack();
        self->is_set_up = true;
    }
    while (self->done < self->posted) {
        run_job(self, &self->jobs[self->done % WJ_TAIL_JOBS]);
        self->done++;
        warn_of_missed(self, false);
    }
    if (self->worker.is_stopping)
        warn_of_missed(self, true);
}

wj_status wj_tail_start(wj_tail *tail, wj_cpu cpu)
{
    wj_node *node = tail->level->node;
    const wj_layout *layout = &tail->level->layout;
    const size_t block_bytes = layout->sizes.block * sizeof(float), length = layout->sizes.fft_size;
    tail->state = wj_allocate(node, WJ_MEMORY_STATE, 1, sizeof *tail->state);
    tail->history =
        (wj_history){wj_allocate(node, WJ_MEMORY_LOCAL, node->in_channels, length * sizeof(float)), length};
    for (wj_tail_job *job = tail->jobs; job < tail->jobs + WJ_TAIL_JOBS; job++) {
        job->input = wj_allocate(node, WJ_MEMORY_LOCAL, layout->inputs, block_bytes);
        job->result = wj_allocate(node, WJ_MEMORY_LOCAL, layout->outputs, block_bytes);
    }
    WJ_TRY(node->error->status);
    if (tail->threads > 1) // other tails share the queue, so it gets all the cores
        WJ_TRY(wj_pool_prepare(queue_of(tail), cpu.threads, node->error));
    tail->priority = -1;
    WJ_TRY(wj_worker_start(&tail->worker, work, tail, node->error));
    wj_worker_wake(&tail->worker); // so that it sets itself up before it has a deadline
    return WJ_OK;
}

WJ_REALTIME static bool has_done(wj_tail *self, uint64_t jobs)
{
    const wj_node *node = self->level->node;
    if (self->done < jobs && node->host->may_wait(node))
        wj_worker_wait(&self->worker);
    return self->done >= jobs;
}

WJ_REALTIME const float *wj_tail_play(wj_tail *tail, uint64_t clock)
{
    wj_tail_state *state = tail->state;
    wj_node *node = tail->level->node;
    const uint32_t phase = wj_level_time_at(tail->level->layout.sizes, clock).phase;
    if (state->is_started && phase == 0)
        state->due = tail->posted;
    const bool is_due = state->is_started && state->due > state->first_job;
    const bool is_ready = is_due && has_done(tail, state->due);
    const bool lacks_input = state->lost_until > 0 &&
                             clock * node->period < state->lost_until + tail->level->layout.sizes.end_tap - 1;
    if ((is_due && !is_ready) || lacks_input) {
        tail->missed++;
        node->host->report_late_worker(node);
    }
    return is_ready ? tail->jobs[(state->due - 1) % WJ_TAIL_JOBS].result + (size_t)phase * node->period
                    : NULL;
}

WJ_REALTIME void wj_tail_feed(wj_tail *tail, const wj_block *block, uint64_t reset_frame)
{
    const wj_layout *layout = &tail->level->layout;
    const uint64_t posted = tail->posted;
    if (posted >= WJ_TAIL_JOBS && !has_done(tail, posted - WJ_TAIL_JOBS + 1)) {
        *tail->state = (wj_tail_state){.lost_until = (*block->clock + 1) * block->frames};
        return;
    }
    wj_tail_job *job = &tail->jobs[posted % WJ_TAIL_JOBS];
    const uint32_t at = (uint32_t)(*block->clock % layout->sizes.periods) * block->frames;
    if (!tail->state->is_started) {
        tail->state->is_started = true;
        tail->state->first_job = posted;
    }
    for (size_t i = 0; i < layout->inputs; i++)
        memcpy(job->input + i * layout->sizes.block + at,
               block->in + (size_t)layout->lines[i].input * block->frames, block->frames * sizeof(float));
    if (at + block->frames < layout->sizes.block)
        return;
    struct sched_param own = {0};
    job->priority = sched_getparam(0, &own) == 0 ? own.sched_priority : 0;
    job->cycle = wj_level_time_at(layout->sizes, *block->clock).cycle;
    job->reset_frame = tail->state->lost_until > 0 ? tail->state->lost_until : reset_frame;
    tail->posted++;
    wj_worker_wake(&tail->worker);
}

void wj_tail_stop(wj_tail *tail)
{
    wj_worker_stop(&tail->worker);
}
