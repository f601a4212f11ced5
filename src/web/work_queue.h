// The queue on which the HTTP threads hand work to the control thread, which owns the graph and its values.
// Each thread waits for its own item, so the queue is never longer than there are threads.
#pragma once

#include <warpjack/status.h>

#include <pthread.h>
#include <stdbool.h>

typedef struct wj_work_queue {
    pthread_mutex_t lock;
    pthread_cond_t item_done;
    struct wj_work_item *first;
    bool is_closed;
    int fd; // readable while items wait
} wj_work_queue;

// Whatever the result, the caller closes `fd` if it is not negative.
wj_status wj_work_queue_open(wj_work_queue *queue, wj_error *error);
// [http] Has the control thread call `run`, and waits until it has. Returns false if the queue has closed.
bool wj_work_queue_submit_and_wait(wj_work_queue *queue, void (*run)(void *), void *argument);
// [control] Runs items, for a millisecond or until there are none.
void wj_work_queue_run(wj_work_queue *queue);
// [control] Fails the items that wait, and all that come later.
void wj_work_queue_close(wj_work_queue *queue);
