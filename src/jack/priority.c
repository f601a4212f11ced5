#include "jack/priority.h"

#include "base/clock.h"
#include "jack/pipewire.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

enum { CHECK_EVERY_NS = 20 * 1000 * 1000, DOZE_US = 50 };

// Runs on the guarded thread, each time that it has used some more CPU time. A thread that keeps up with its
// periods has slept in between, and is left alone.
static void doze_unless_rested(int number)
{
    (void)number;
    static _Thread_local long sleeps_before;
    const int saved_errno = errno;
    struct rusage usage;
    if (getrusage(RUSAGE_THREAD, &usage) == 0) {
        if (usage.ru_nvcsw == sleeps_before)
            wj_sleep_us(DOZE_US);
        sleeps_before = usage.ru_nvcsw;
    }
    errno = saved_errno;
}

// PipeWire 1.4 asks rtkit in the background, so the limit and the priority may both come in mid-call.
static bool may_be_limited(void)
{
    struct rlimit limit;
    return wj_jack_is_pipewire() || getrlimit(RLIMIT_RTTIME, &limit) != 0 || limit.rlim_max != RLIM_INFINITY;
}

bool wj_time_guard_start(wj_time_guard *guard)
{
    if (!may_be_limited())
        return true;
    const struct sigaction action = {.sa_handler = doze_unless_rested, .sa_flags = SA_RESTART};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN};
    event._sigev_un._tid = gettid(); // glibc has no public name for this field
    const struct itimerspec schedule = {{0, CHECK_EVERY_NS}, {0, CHECK_EVERY_NS}};
    guard->is_on = sigaction(SIGRTMIN, &action, NULL) == 0 &&
                   timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &guard->timer) == 0;
    return guard->is_on && timer_settime(guard->timer, 0, &schedule, NULL) == 0;
}

void wj_time_guard_stop(wj_time_guard *guard)
{
    if (guard->is_on)
        timer_delete(guard->timer); // it fails only for a timer that does not exist
    guard->is_on = false;
}

// A priority from rtkit is never inherited, and could not be taken back.
bool wj_step_down(wj_rank *before)
{
    before->policy = sched_getscheduler(0);
    return !(before->policy & SCHED_RESET_ON_FORK) && sched_getparam(0, &before->parameters) == 0 &&
           before->parameters.sched_priority > 0 &&
           sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0}) == 0;
}

bool wj_step_up(const wj_rank *rank)
{
    return sched_setscheduler(0, rank->policy, &rank->parameters) == 0;
}
