#include "session/supervisor.h"

#include "base/clock.h"
#include "base/message.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#ifdef WJ_HAS_SYSTEMD
#include <systemd/sd-daemon.h>
#else
#define sd_notify(unsets, message) ((void)(message), -ENOSYS)
#define sd_watchdog_enabled(unsets, microseconds) 0
#endif

// The watchdog is fed at each check. Several fit in one timeout, so that a stall which ends soon causes no
// restart.
enum { CHECKS_PER_TIMEOUT = 4 };

static void tell(wj_supervisor *self, const char *message)
{
    const int code = self->is_listening ? sd_notify(0, message) : 0;
    if (code < 0 && !self->has_failed)
        wj_log("warning: cannot notify systemd: %s",
               code == -ENOSYS ? "this warpjack was built without libsystemd" : strerror(-code));
    self->has_failed = code < 0;
}

void wj_supervisor_open(wj_supervisor *supervisor)
{
    uint64_t timeout_us = 0;
    *supervisor =
        (wj_supervisor){.is_listening = getenv("NOTIFY_SOCKET"), .checked_ns = wj_now_ns(), .status = ""};
    if (sd_watchdog_enabled(0, &timeout_us) > 0)
        supervisor->check_every_ns = (int64_t)timeout_us * 1000 / CHECKS_PER_TIMEOUT;
}

// A missing server is not reported: a restart would not bring it back, and we rejoin faster than a new
// process could.
static const char *find_problem(const wj_supervisor *self, const wj_health *health)
{
    if (health->has_server && health->cycles == self->cycles)
        return "stuck: no process callback ends";
    if (health->round_from_ns && health->round_from_ns < self->checked_ns)
        return "stuck: the frame lane does not move";
    return NULL;
}

static void show(wj_supervisor *self, const char *status)
{
    wj_phrase message;
    snprintf(message.text, sizeof message.text, "STATUS=%s", status);
    if (strcmp(status, self->status) != 0)
        tell(self, message.text);
    self->status = status;
}

void wj_supervisor_poll(wj_supervisor *supervisor, const wj_health *health)
{
    const int64_t now_ns = wj_now_ns();
    if (supervisor->is_ready && supervisor->check_every_ns > 0 &&
        now_ns - supervisor->checked_ns >= supervisor->check_every_ns) {
        const char *problem = find_problem(supervisor, health);
        if (!problem)
            tell(supervisor, "WATCHDOG=1");
        else if (problem != supervisor->problem)
            wj_log("warning: %s, so the watchdog is not fed", problem);
        supervisor->problem = problem;
        supervisor->checked_ns = now_ns;
        supervisor->cycles = health->has_server ? health->cycles : UINT64_MAX;
    }
    show(supervisor, supervisor->problem ? supervisor->problem : health->state);
    if (health->is_playing && !supervisor->is_ready)
        tell(supervisor, "READY=1");
    supervisor->is_ready |= health->is_playing;
}

void wj_supervisor_close(wj_supervisor *supervisor)
{
    tell(supervisor, "STOPPING=1");
}
