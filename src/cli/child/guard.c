#include "cli/child/child.h"

#include "base/clock.h"
#include "base/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SIGNAL_STACK_BYTES = 1 << 16, WATCH_EVERY_US = 50000 };
// The child ends itself once it holds this many times the memory that is left.
static const double most_over_free = 3;

static _Thread_local uint64_t current_serial;

// The threads take turns at a guest on the host's word. This count makes that order known in this process
// too.
static atomic_uint calls;

WJ_REALTIME void wj_enter_guest(const wj_guest *guest)
{
    calls++;
    current_serial = guest->serial;
}

WJ_REALTIME void wj_leave_guest(void)
{
    current_serial = 0;
    calls++;
}

static void note_culprit(void)
{
    atomic_compare_exchange_strong(&wj_this_child.notes->crashed, &(uint64_t){0}, current_serial);
}

// The other exit handlers would free what the other threads still use.
static void on_plugin_exit(int status, void *unused)
{
    (void)unused;
    note_culprit();
    fflush(stdout);
    _exit(status);
}

// The signal is raised again for its default action, which may leave a core file.
static void on_crash(int number)
{
    note_culprit();
    wj_this_child.notes->signal = (uint32_t)number;
    raise(number);
}

// A stack that has overflowed has no room for the handler.
void wj_guard_thread(void)
{
    static _Thread_local stack_t stack;
    stack = (stack_t){.ss_sp = malloc(SIGNAL_STACK_BYTES), .ss_size = SIGNAL_STACK_BYTES};
    if (stack.ss_sp)
        (void)sigaltstack(&stack, NULL); // without it, such a crash is only not laid at one node's door
}

// PR_SET_PDEATHSIG would follow the host's thread that started us, which ends with its load. This has the
// kernel kill the whole process group, even if it spins or has been stopped.
static wj_status die_with_host(wj_error *error)
{
    const int fd = WJ_FIRST_CHILD_FD + WJ_LIFELINE;
    if (fcntl(fd, F_SETOWN, -getpid()) != 0 || fcntl(fd, F_SETSIG, SIGKILL) != 0 ||
        fcntl(fd, F_SETFL, O_ASYNC) != 0)
        return wj_fail(error, WJ_FAILED, "cannot watch the host: %s", strerror(errno));
    if (poll(&(struct pollfd){fd, POLLIN}, 1, 0) > 0)
        _exit(EXIT_SUCCESS); // it has gone already
    return WJ_OK;
}

wj_status wj_guard_process(wj_error *error)
{
    const struct sigaction action = {.sa_handler = on_crash, .sa_flags = SA_ONSTACK | SA_RESETHAND};
    for (const int *number = (const int[]){SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, 0}; *number;
         number++)
        sigaction(*number, &action, NULL);
    if (on_exit(on_plugin_exit, NULL) != 0)
        return wj_out_of_memory(error);
    // If memory runs out faster than the watcher sees, the kernel is to take us and not the host.
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
    return die_with_host(error);
}

// It allocates nothing, since a plugin may have broken the heap.
static double resident_bytes(int statm)
{
    char text[128] = "";
    const char *second = pread(statm, text, sizeof text - 1, 0) > 0 ? strchr(text, ' ') : NULL;
    return second ? strtod(second, NULL) * (double)sysconf(_SC_PAGESIZE) : 0;
}

// Long before the kernel kills anything, it would drop the host's code from memory and so stall the sound.
static void end_if_leaking(int statm, double *checked_bytes)
{
    const double bytes = resident_bytes(statm);
    if (bytes <= *checked_bytes)
        return;
    *checked_bytes = bytes;
    if (bytes > most_over_free * (double)wj_available_memory()) {
        wj_this_child.notes->took_too_much_memory = true;
        raise(SIGKILL);
    }
}

_Noreturn void wj_watch(void)
{
    const int statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    for (double checked_bytes = resident_bytes(statm);; wj_sleep_us(WATCH_EVERY_US)) {
        wj_tend_priority();
        end_if_leaking(statm, &checked_bytes);
    }
}
