#include "web/work_queue.h"

#include "base/clock.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>

typedef struct wj_work_item {
    struct wj_work_item *next;
    void (*run)(void *);
    void *argument;
    bool is_done;
} work_item;

wj_status wj_work_queue_open(wj_work_queue *queue, wj_error *error)
{
    *queue = (wj_work_queue){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                             .fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    return queue->fd >= 0 ? WJ_OK : wj_fail(error, WJ_FAILED, "cannot make an eventfd: %s", strerror(errno));
}

bool wj_work_queue_submit_and_wait(wj_work_queue *queue, void (*run)(void *), void *argument)
{
    work_item own = {NULL, run, argument};
    pthread_mutex_lock(&queue->lock);
    work_item **end = &queue->first;
    while (*end)
        end = &(*end)->next;
    if (!queue->is_closed)
        *end = &own;
    (void)eventfd_write(queue->fd, 1); // can only fail by overflow, when it is readable anyway
    while (!own.is_done && !queue->is_closed)
        pthread_cond_wait(&queue->item_done, &queue->lock);
    pthread_mutex_unlock(&queue->lock);
    // NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): run or closed, it is off the queue
    return own.is_done;
}

void wj_work_queue_run(wj_work_queue *queue)
{
    const int64_t until_ns = wj_now_ns() + WJ_NS_PER_MS;
    pthread_mutex_lock(&queue->lock);
    while (queue->first && wj_now_ns() < until_ns) {
        work_item *next = queue->first;
        queue->first = next->next;
        pthread_mutex_unlock(&queue->lock);
        next->run(next->argument);
        pthread_mutex_lock(&queue->lock);
        next->is_done = true;
        pthread_cond_broadcast(&queue->item_done);
    }
    if (!queue->first)
        (void)eventfd_read(queue->fd, &(eventfd_t){0});
    pthread_mutex_unlock(&queue->lock);
}

void wj_work_queue_close(wj_work_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->is_closed = true;
    queue->first = NULL;
    pthread_cond_broadcast(&queue->item_done);
    pthread_mutex_unlock(&queue->lock);
}
