#include "base/pool.h"

#include "base/clock.h"
#include "base/machine.h"
#include "base/memory_lock.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

// Many times the cost of waking a thread.
static const double least_updates_per_thread = 5e5;

// In a fast stream of frames, the next job comes sooner than a sleeping thread would wake. So the threads of
// that queue spin this long before they sleep. Those of the signals have real-time priority, and never spin.
enum { FRAME_SPIN_NS = 50000 };

enum { COPIED_PIECE_BYTES = 128 << 10, MOST_PIECES_ALONE = 8 };

typedef struct scheduling {
    int policy;
    struct sched_param parameters;
} scheduling;

// One call of `wj_share_out`. It lies on the caller's stack.
typedef struct job {
    wj_task *task;
    const void *context;
    size_t count;
    uint32_t threads;
    scheduling caller;
    atomic_size_t next_task;
    // The rest change only under the queue's lock.
    uint32_t joined; // pool threads
    atomic_uint working;
    struct job *next;
} job;

typedef struct job_queue {
    pthread_mutex_t lock;
    pthread_cond_t has_job, job_is_done;
    job *jobs; // the oldest first
    atomic_uint threads, offers;
} job_queue;

static job_queue queues[WJ_QUEUE_COUNT];

// Neighbouring tasks share memory, so a thread takes a run of them. The runs shrink, so that all end
// together.
static void take_tasks(job *work, uint32_t thread)
{
    for (size_t first = work->next_task; first < work->count;) {
        const size_t end = first + 1 + (work->count - first) / (8 * (size_t)work->threads);
        if (atomic_compare_exchange_weak(&work->next_task, &first, end))
            for (; first < end; first++)
                work->task(work->context, first, thread);
    }
}

static scheduling own_scheduling(void)
{
    scheduling own = {sched_getscheduler(0)};
    sched_getparam(0, &own.parameters); // neither call can fail for the calling thread
    return own;
}

// This cannot be refused: the caller, a thread of the same process, has been granted the same.
static void adopt_scheduling(scheduling *own, scheduling wanted)
{
    if (own->policy != wanted.policy || own->parameters.sched_priority != wanted.parameters.sched_priority)
        sched_setscheduler(0, wanted.policy, &wanted.parameters);
    *own = wanted;
}

static job *find_job(const job_queue *queue)
{
    job *work = queue->jobs;
    while (work && (work->joined + 1 >= work->threads || work->next_task >= work->count))
        work = work->next;
    return work;
}

static int64_t spin_end_ns(const job_queue *queue)
{
    return queue == &queues[WJ_QUEUE_FRAMES] ? wj_now_ns() + FRAME_SPIN_NS : 0;
}

static job *await_job(job_queue *queue)
{
    const int64_t end_ns = spin_end_ns(queue);
    job *work = find_job(queue);
    if (!work && end_ns) {
        const unsigned offers = queue->offers;
        pthread_mutex_unlock(&queue->lock);
        while (queue->offers == offers && wj_now_ns() < end_ns)
            wj_relax();
        pthread_mutex_lock(&queue->lock);
    }
    while (!work && !(work = find_job(queue)))
        pthread_cond_wait(&queue->has_job, &queue->lock);
    return work;
}

static void *serve(void *argument)
{
    job_queue *queue = argument;
    scheduling own = own_scheduling();
    wj_flush_subnormals();
    if (queue != &queues[WJ_QUEUE_FRAMES])
        wj_lock_stack();
    pthread_mutex_lock(&queue->lock);
    for (;;) {
        job *work = await_job(queue);
        adopt_scheduling(&own, work->caller);
        const uint32_t thread = ++work->joined;
        work->working++;
        pthread_mutex_unlock(&queue->lock);
        take_tasks(work, thread);
        pthread_mutex_lock(&queue->lock);
        if (--work->working == 0)
            pthread_cond_broadcast(&queue->job_is_done);
    }
    return NULL;
}

// A new thread holds the lock before it has a caller's priority, so a signal queue's lock passes a waiter's
// priority on. The frames' need not, and their many threads get through a lock that spins far sooner.
static void init_queues(void)
{
    for (job_queue *queue = queues; queue < queues + WJ_QUEUE_COUNT; queue++) {
        pthread_mutexattr_t attributes;
        pthread_mutexattr_init(&attributes);
        if (queue == &queues[WJ_QUEUE_FRAMES])
            pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ADAPTIVE_NP);
        else
            pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
        pthread_mutex_init(&queue->lock, &attributes);
        pthread_mutexattr_destroy(&attributes);
        pthread_cond_init(&queue->has_job, NULL);
        pthread_cond_init(&queue->job_is_done, NULL);
    }
}

static wj_status start_threads(wj_queue queue, uint32_t threads, wj_error *error)
{
    for (; queues[queue].threads + 1 < threads; queues[queue].threads++) {
        pthread_t thread;
        const int code = pthread_create(&thread, NULL, serve, &queues[queue]);
        if (code != 0)
            return wj_fail(error, WJ_FAILED, "cannot start a thread: %s; WARPJACK_THREADS can ask for fewer",
                           strerror(code));
        // The name is only for top and debuggers.
        (void)pthread_setname_np(thread, queue == WJ_QUEUE_FRAMES ? "pool-frames" : "pool-signal");
        pthread_detach(thread);
    }
    return WJ_OK;
}

wj_status wj_pool_prepare(wj_queue queue, uint32_t threads, wj_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
    pthread_once(&once, init_queues);
    pthread_mutex_lock(&starting);
    const wj_status status = start_threads(queue, threads, error);
    pthread_mutex_unlock(&starting);
    return status;
}

// The link that points to a job, or for NULL the end of the queue.
static job **link_to(job_queue *queue, const job *work)
{
    job **link = &queue->jobs;
    while (*link != work)
        link = &(*link)->next;
    return link;
}

static void offer(job_queue *queue, job *work)
{
    work->caller = own_scheduling();
    pthread_mutex_lock(&queue->lock);
    *link_to(queue, NULL) = work;
    pthread_mutex_unlock(&queue->lock);
    queue->offers++;
    for (size_t woken = 1; woken < work->threads && woken < work->count; woken++)
        pthread_cond_signal(&queue->has_job);
}

// It waits for the threads that are at work on the job, and not for any that have yet to wake.
static void withdraw(job_queue *queue, const job *work)
{
    for (const int64_t end_ns = spin_end_ns(queue); work->working > 0 && wj_now_ns() < end_ns;)
        wj_relax();
    pthread_mutex_lock(&queue->lock);
    *link_to(queue, work) = work->next;
    while (work->working > 0)
        pthread_cond_wait(&queue->job_is_done, &queue->lock);
    pthread_mutex_unlock(&queue->lock);
}

void wj_share_out(wj_queue queue, uint32_t threads, size_t count, wj_task *task, const void *context)
{
    job work = {task, context, count, threads};
    if (threads > 1)
        offer(&queues[queue], &work);
    take_tasks(&work, 0);
    if (threads > 1)
        withdraw(&queues[queue], &work);
}

typedef struct copy_job {
    char *to;
    const char *from;
    size_t bytes;
} copy_job;

static void copy_piece(const void *context, size_t piece, uint32_t thread)
{
    (void)thread;
    const copy_job *copy = context;
    const size_t at = piece * COPIED_PIECE_BYTES, left = copy->bytes - at;
    memcpy(copy->to + at, copy->from + at, left < COPIED_PIECE_BYTES ? left : COPIED_PIECE_BYTES);
}

void *wj_share_copy(void *to, const void *from, size_t bytes)
{
    const size_t pieces = (bytes + COPIED_PIECE_BYTES - 1) / COPIED_PIECE_BYTES;
    const uint32_t threads = pieces > MOST_PIECES_ALONE ? queues[WJ_QUEUE_FRAMES].threads + 1 : 1;
    wj_share_out(WJ_QUEUE_FRAMES, threads, pieces, copy_piece, &(copy_job){to, from, bytes});
    return to;
}

uint32_t wj_most_frame_threads(wj_cpu cpu, bool offline)
{
    return offline || cpu.threads == 1 ? cpu.threads : cpu.threads - 1;
}

uint32_t wj_frame_threads(wj_cpu cpu, bool offline, double updates)
{
    return (uint32_t)fmax(1, fmin(wj_most_frame_threads(cpu, offline), updates / least_updates_per_thread));
}
