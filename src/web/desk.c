#include "web/desk.h"

#include "base/clock.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>

typedef struct wj_errand_slip {
    struct wj_errand_slip *next;
    void (*run)(void *);
    void *argument;
    bool is_done;
} slip;

wj_status wj_desk_open(wj_desk *desk, wj_error *error)
{
    *desk = (wj_desk){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                      .fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    return desk->fd >= 0 ? WJ_OK : wj_fail(error, WJ_FAILED, "cannot make an eventfd: %s", strerror(errno));
}

bool wj_desk_ask(wj_desk *desk, void (*run)(void *), void *argument)
{
    slip own = {NULL, run, argument};
    pthread_mutex_lock(&desk->lock);
    slip **end = &desk->first;
    while (*end)
        end = &(*end)->next;
    if (!desk->is_closed)
        *end = &own;
    (void)eventfd_write(desk->fd, 1); // can only fail by overflow, when it is readable anyway
    while (!own.is_done && !desk->is_closed)
        pthread_cond_wait(&desk->has_served, &desk->lock);
    pthread_mutex_unlock(&desk->lock);
    // NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): served or closed, it is off the queue
    return own.is_done;
}

void wj_desk_serve(wj_desk *desk)
{
    const int64_t until_ns = wj_now_ns() + WJ_NS_PER_MS;
    pthread_mutex_lock(&desk->lock);
    while (desk->first && wj_now_ns() < until_ns) {
        slip *next = desk->first;
        desk->first = next->next;
        pthread_mutex_unlock(&desk->lock);
        next->run(next->argument);
        pthread_mutex_lock(&desk->lock);
        next->is_done = true;
        pthread_cond_broadcast(&desk->has_served);
    }
    if (!desk->first)
        (void)eventfd_read(desk->fd, &(eventfd_t){0});
    pthread_mutex_unlock(&desk->lock);
}

void wj_desk_close(wj_desk *desk)
{
    pthread_mutex_lock(&desk->lock);
    desk->is_closed = true;
    desk->first = NULL;
    pthread_cond_broadcast(&desk->has_served);
    pthread_mutex_unlock(&desk->lock);
}
