// The priority of the audio thread: one step below the host's process thread, so that this can always
// interrupt a plugin that spins.
#include "cli/child/child.h"

#include "base/clock.h"
#include "base/machine.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>
#ifdef WJ_HAS_SYSTEMD
#include <systemd/sd-bus.h>
#endif

// rtkit allows a user only so many requests, and the JACK server needs some of them.
static const double ask_every_s = 5;

// A thread that rtkit has served may not drop the flag.
WJ_REALTIME static bool demote(pid_t thread)
{
    return sched_setscheduler(thread, SCHED_OTHER | SCHED_RESET_ON_FORK, &(struct sched_param){0}) == 0;
}

WJ_REALTIME void wj_follow_priority(int hosts)
{
    wj_child_state *self = &wj_this_child;
    if (atomic_exchange(&self->followed_priority, hosts) == hosts)
        return;
    self->audio_thread = gettid();
    self->needs_rtkit = hosts > 1 && !wj_set_priority(hosts - 1);
    if (hosts <= 1)
        demote(0);
}

static bool ask_rtkit(pid_t thread, int priority)
{
#ifdef WJ_HAS_SYSTEMD
    // It serves only a process that the kernel kills once such a thread computes for this long.
    enum { MOST_US = 200000, PATIENCE_US = 1000000 };
    struct rlimit limit = {0};
    sd_bus *bus = NULL;
    const bool is_granted =
        getrlimit(RLIMIT_RTTIME, &limit) == 0 &&
        (limit.rlim_max <= MOST_US || setrlimit(RLIMIT_RTTIME, &(struct rlimit){MOST_US, MOST_US}) == 0) &&
        sd_bus_open_system(&bus) >= 0 && sd_bus_set_method_call_timeout(bus, PATIENCE_US) >= 0 &&
        sd_bus_call_method(bus, "org.freedesktop.RealtimeKit1", "/org/freedesktop/RealtimeKit1",
                           "org.freedesktop.RealtimeKit1", "MakeThreadRealtime", NULL, NULL, "tu",
                           (uint64_t)thread, (uint32_t)priority) >= 0;
    sd_bus_close_unref(bus);
    return is_granted;
#else
    (void)thread, (void)priority;
    return false;
#endif
}

// After a second of one real-time thread, the kernel would halt all such threads of its core, and JACK's may
// be among them. So a late one is demoted, and the next hop takes the priority back.
void wj_tend_priority(void)
{
    static int64_t asked_ns;
    wj_child_state *self = &wj_this_child;
    const int hosts = self->followed_priority;
    if (self->notes->is_late && self->notes->playing) {
        if (hosts > 0 && demote(self->audio_thread))
            self->followed_priority = 0;
    } else if (self->needs_rtkit && hosts > 1 && (!asked_ns || wj_seconds_since(asked_ns) > ask_every_s)) {
        asked_ns = wj_now_ns();
        self->needs_rtkit = false;
        if (!ask_rtkit(self->audio_thread, hosts - 1))
            self->notes->lacks_priority = true;
    }
}
