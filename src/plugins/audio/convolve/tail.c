#include "plugins/audio/convolve/tail.h"

#include "base/clock.h"
#include "base/machine.h"

#include <sched.h>
#include <string.h>

enum { WARNING_INTERVAL_S = 5 };

// Below the process thread, and the lower the more time a cycle has. Where that thread has no real-time
// priority, an ordinary worker would take its core on waking; a batch thread does not.
static void follow_priority(wj_tail *self, int priority)
{
    if (priority == self->priority)
        return;
    self->priority = priority;
    const int own = priority - __builtin_ctz(self->stage->layout.level.fft_size / WJ_MIN_SIGNAL_FFT) / 2;
    const struct sched_param wanted = {priority <= 1 ? 0 : own < 1 ? 1 : own};
    const int code =
        pthread_setschedparam(pthread_self(), wanted.sched_priority ? SCHED_FIFO : SCHED_BATCH, &wanted);
    wj_node *node = self->stage->node;
    if (code != 0)
        node->host->warn(node, "cannot set the priority of a worker: %s", strerror(code));
}

static void run_job(wj_tail *self, const wj_tail_job *job)
{
    const wj_layout *layout = &self->stage->layout;
    const size_t block = layout->level.block, skipped = job->starts_again ? job->first_frame : 0;
    follow_priority(self, job->priority);
    if (job->starts_again) {
        wj_cpu_stage_clear(self->stage);
        memset(self->history.samples, 0,
               self->stage->node->in_channels * self->history.length * sizeof(float));
    }
    for (size_t i = 0; i < layout->inputs; i++)
        wj_history_write(self->history, layout->lines[i].input, (job->cycle - 1) * block + skipped,
                         job->input + i * block + skipped, block - skipped);
    wj_cycle_run(&(wj_cycle){self->stage, job->cycle, self->history, job->result}, self->threads);
}

static void tell(wj_tail *self, bool is_last)
{
    const uint64_t missed = self->missed;
    if (missed == self->told || (!is_last && wj_now_ns() < self->next_warning_ns))
        return;
    wj_node *node = self->stage->node;
    const wj_level level = self->stage->layout.level;
    node->host->warn(node, "a worker was late, so taps %u to %u were left out of %llu periods",
                     level.first_tap, level.end_tap - 1, (unsigned long long)(missed - self->told));
    self->told = missed;
    self->next_warning_ns = wj_now_ns() + WARNING_INTERVAL_S * WJ_NS_PER_S;
}

static void work(void *context)
{
    wj_tail *self = context;
    wj_flush_subnormals();
    while (self->done < self->posted) {
        run_job(self, &self->jobs[self->done % WJ_TAIL_JOBS]);
        self->done++;
        tell(self, false);
    }
    if (self->worker.is_stopping)
        tell(self, true);
}

wj_status wj_tail_start(wj_tail *tail)
{
    wj_node *node = tail->stage->node;
    const wj_layout *layout = &tail->stage->layout;
    const size_t block_bytes = layout->level.block * sizeof(float), length = layout->level.fft_size;
    tail->state = wj_allocate(node, WJ_MEMORY_STATE, 1, sizeof *tail->state);
    tail->history =
        (wj_history){wj_allocate(node, WJ_MEMORY_LOCAL, node->in_channels, length * sizeof(float)), length};
    for (wj_tail_job *job = tail->jobs; job < tail->jobs + WJ_TAIL_JOBS; job++) {
        job->input = wj_allocate(node, WJ_MEMORY_LOCAL, layout->inputs, block_bytes);
        job->result = wj_allocate(node, WJ_MEMORY_LOCAL, layout->outputs, block_bytes);
    }
    WJ_TRY(node->error->status);
    tail->priority = -1;
    return wj_worker_start(&tail->worker, work, tail, node->error);
}

WJ_REALTIME static bool has_done(wj_tail *self, uint64_t jobs)
{
    const wj_node *node = self->stage->node;
    if (self->done < jobs && node->host->may_wait(node))
        wj_worker_wait(&self->worker);
    return self->done >= jobs;
}

WJ_REALTIME const float *wj_tail_play(wj_tail *tail, uint64_t clock)
{
    wj_tail_state *state = tail->state;
    wj_node *node = tail->stage->node;
    const uint32_t phase = wj_level_time_at(tail->stage->layout.level, clock).phase;
    if (state->is_started && phase == 0)
        state->due = tail->posted;
    const bool is_due = state->is_started && state->due > state->first_job;
    const bool is_ready = is_due && has_done(tail, state->due);
    if ((is_due && !is_ready) || clock * node->period < state->whole_from) {
        tail->missed++;
        node->host->report_late_worker(node);
    }
    return is_ready ? tail->jobs[(state->due - 1) % WJ_TAIL_JOBS].result + (size_t)phase * node->period
                    : NULL;
}

WJ_REALTIME void wj_tail_feed(wj_tail *tail, const wj_block *block)
{
    const wj_layout *layout = &tail->stage->layout;
    const uint64_t posted = tail->posted;
    if (posted >= WJ_TAIL_JOBS && !has_done(tail, posted - WJ_TAIL_JOBS + 1)) {
        *tail->state =
            (wj_tail_state){.whole_from = (*block->clock + 1) * block->frames + layout->level.end_tap - 1};
        return;
    }
    wj_tail_job *job = &tail->jobs[posted % WJ_TAIL_JOBS];
    const uint32_t at = (uint32_t)(*block->clock % layout->level.periods) * block->frames;
    if (!tail->state->is_started) {
        tail->state->is_started = true;
        tail->state->first_job = posted;
        job->starts_again = true;
        job->first_frame = at;
    } else if (at == 0) {
        job->starts_again = false;
    }
    for (size_t i = 0; i < layout->inputs; i++)
        memcpy(job->input + i * layout->level.block + at,
               block->in + (size_t)layout->lines[i].input * block->frames, block->frames * sizeof(float));
    if (at + block->frames < layout->level.block)
        return;
    struct sched_param own = {0};
    job->priority = sched_getparam(0, &own) == 0 ? own.sched_priority : 0;
    job->cycle = wj_level_time_at(layout->level, *block->clock).cycle;
    tail->posted++;
    wj_worker_wake(&tail->worker);
}

void wj_tail_stop(wj_tail *tail)
{
    wj_worker_stop(&tail->worker);
}
