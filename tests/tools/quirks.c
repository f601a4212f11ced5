// Preloaded into a JACK client, this gives its server the quirks that $QUIRKS names, which other servers
// have.
//
//   high-ids   port ids lie past 65,536
//   pipewire   libjack says that it is PipeWire's, and aborts where that would hang or crash
//   new-rate   the rate doubles, without a pause, once there is a file named "new-rate"
//   rtkit      the process thread has a priority that it could not take back, and 200 ms of RLIMIT_RTTIME
//   overload   once there is a file named "overload", one process call computes for 0.5 s, and removes it
//   spin       once there is a file named "spin", the callback is called 20,000 times in one cycle; likewise
//   slow-news  once there is a file named "slow-news", libjack removes it and is slow over a client's leaving
//   no-close   jack_client_close never returns
//   no-xruns   no xrun is told, but for the first after there is a file named "one-xrun", which it removes
#include <jack/jack.h>
#include <jack/statistics.h>

#include <dlfcn.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { ID_OFFSET = 70000, RTKIT_PRIORITY = 20, RTKIT_LIMIT_US = 200000, SPINS = 20000 };

// The function of this name that libjack has.
#define REAL(name) (__extension__(__typeof__(&(name))) dlsym(RTLD_NEXT, #name))

static _Thread_local int spins_left;
static JackPortRegistrationCallback real_on_port;
static JackLatencyCallback real_on_latency;
static JackXRunCallback real_on_xrun;
static _Thread_local bool is_in_latency_callback;
static atomic_int ports;

static bool has(const char *quirk)
{
    const char *quirks = getenv("QUIRKS");
    return quirks && strstr(quirks, quirk);
}

static bool is_due(const char *quirk)
{
    return has(quirk) && access(quirk, F_OK) == 0;
}

static void act_as_rtkit(void)
{
    struct __user_cap_header_struct thread = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct no_rights[2] = {{0}};
    if (setrlimit(RLIMIT_RTTIME, &(struct rlimit){RTKIT_LIMIT_US, RTKIT_LIMIT_US}) != 0 ||
        sched_setscheduler(0, SCHED_RR | SCHED_RESET_ON_FORK, &(struct sched_param){RTKIT_PRIORITY}) != 0 ||
        setrlimit(RLIMIT_RTPRIO, &(struct rlimit){0, 0}) != 0 || syscall(SYS_capset, &thread, no_rights) != 0)
        abort();
}

static double thread_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

jack_nframes_t jack_cycle_wait(jack_client_t *client)
{
    static _Thread_local long calls;
    static _Thread_local jack_nframes_t frames;
    if (spins_left > 0) {
        if (--spins_left == 0)
            unlink("spin");
        return frames;
    }
    frames = REAL(jack_cycle_wait)(client);
    if (calls++ == 0 && has("rtkit"))
        act_as_rtkit();
    if (is_due("overload")) {
        for (const double start = thread_seconds(); thread_seconds() - start < 0.5;) {
        }
        unlink("overload");
    }
    spins_left = is_due("spin") ? SPINS : 0;
    return frames;
}

void jack_cycle_signal(jack_client_t *client, int status)
{
    if (spins_left == 0)
        REAL(jack_cycle_signal)(client, status);
}

jack_nframes_t jack_get_sample_rate(jack_client_t *client)
{
    return REAL(jack_get_sample_rate)(client) * (is_due("new-rate") ? 2 : 1);
}

static int on_xrun(void *argument)
{
    return !has("no-xruns") || unlink("one-xrun") == 0 ? real_on_xrun(argument) : 0;
}

int jack_set_xrun_callback(jack_client_t *client, JackXRunCallback xrun_callback, void *arg)
{
    real_on_xrun = xrun_callback;
    return REAL(jack_set_xrun_callback)(client, on_xrun, arg);
}

float jack_get_xrun_delayed_usecs(jack_client_t *client)
{
    return has("no-xruns") ? 0 : REAL(jack_get_xrun_delayed_usecs)(client);
}

static jack_port_id_t id_offset(void)
{
    return has("high-ids") ? ID_OFFSET : 0;
}

static void on_port(jack_port_id_t id, int is_registered, void *argument)
{
    real_on_port(id + id_offset(), is_registered, argument);
}

int jack_set_port_registration_callback(jack_client_t *client,
                                        JackPortRegistrationCallback registration_callback, void *arg)
{
    real_on_port = registration_callback;
    return REAL(jack_set_port_registration_callback)(client, on_port, arg);
}

jack_port_t *jack_port_by_id(jack_client_t *client, jack_port_id_t port_id)
{
    return REAL(jack_port_by_id)(client, port_id - id_offset());
}

const char *jack_get_version_string(void)
{
    return has("pipewire") ? "3.0.0.0 (using PipeWire)" : REAL(jack_get_version_string)();
}

static void on_latency(jack_latency_callback_mode_t mode, void *argument)
{
    is_in_latency_callback = true;
    real_on_latency(mode, argument);
    is_in_latency_callback = false;
}

int jack_set_latency_callback(jack_client_t *client, JackLatencyCallback latency_callback, void *arg)
{
    real_on_latency = latency_callback;
    return REAL(jack_set_latency_callback)(client, on_latency, arg);
}

void jack_port_set_latency_range(jack_port_t *port, jack_latency_callback_mode_t mode,
                                 jack_latency_range_t *range)
{
    if (is_in_latency_callback && has("pipewire"))
        abort();
    REAL(jack_port_set_latency_range)(port, mode, range);
}

jack_port_t *jack_port_register(jack_client_t *client, const char *port_name, const char *port_type,
                                unsigned long flags, unsigned long buffer_size)
{
    ports++;
    return REAL(jack_port_register)(client, port_name, port_type, flags, buffer_size);
}

int jack_port_unregister(jack_client_t *client, jack_port_t *port)
{
    ports--;
    return REAL(jack_port_unregister)(client, port);
}

// jack2 unmaps the futex of a client that has left, a few bytes, while it holds the lock that a close needs.
int munmap(void *addr, size_t len)
{
    if (len < 64 && has("slow-news") && unlink("slow-news") == 0)
        for (struct timespec left = {.tv_nsec = 500000000}; nanosleep(&left, &left) != 0;) {
        }
    return (int)syscall(SYS_munmap, addr, len);
}

int jack_client_close(jack_client_t *client)
{
    while (has("no-close"))
        pause();
    if (ports > 0 && has("pipewire"))
        abort();
    return REAL(jack_client_close)(client);
}
