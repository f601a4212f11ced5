// The GPU and the JACK server, tried in the way that `run` uses them.
#include "base/clock.h"
#include "base/machine.h"
#include "cli/doctor/finding.h"
#include "jack/client.h"
#include "jack/notifier.h"
#include "jack/pipewire.h"
#include "session/job.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { SERVER_PATIENCE_S = 10, RTKIT_PATIENCE_S = 3 };

wj_finding wj_examine_driver(const wj_options *options)
{
    (void)options;
    static const char device[] = "/dev/nvidiactl";
    char version[PATH_MAX];
    if (access(device, R_OK | W_OK) != 0 && errno != ENOENT)
        return wj_found("add this user to the group that owns it, which is often 'video', and log in again",
                        "cannot open %s: %s", device, strerror(errno));
    if (wj_read_field("/proc/driver/nvidia", "version", "NVRM version: ", version))
        return wj_found(NULL, "%.*s", (int)strcspn(version, "("), version);
    return wj_found("for a GPU, install NVIDIA's driver and reboot; the CPU back end needs none",
                    "NVIDIA's kernel module is not loaded");
}

static const char *remedy_for_cuda(const wj_error *error)
{
    if (error->status == WJ_UNAVAILABLE)
        return "for a GPU, install the package warpjack-cuda, or build with the CUDA toolkit (12 or later)";
    if (error->status == WJ_BAD_INPUT)
        return "give --device a number that nvidia-smi -L lists";
    if (strstr(error->message, "CUDA module"))
        return "install the CUDA runtime and cuFFT that it was built with, and name their folder in "
               "/etc/ld.so.conf.d";
    if (strstr(error->message, "belongs to"))
        return "install the program and the CUDA module from the same release";
    if (strstr(error->message, "too old"))
        return "build with this GPU's compute capability in -Dgpu_architectures";
    return "for a GPU, see that nvidia-smi lists it, with a CUDA version no older than this build's";
}

wj_finding wj_examine_gpu(const wj_options *options)
{
    wj_engine engine;
    wj_error error = {0};
    if (wj_init_cuda(&engine, (int)options->device, &error) != WJ_OK)
        return wj_found(remedy_for_cuda(&error), "%s", error.message);
    const wj_finding finding =
        wj_engine_open(&engine, &error) == WJ_OK
            ? wj_found(NULL, "%s takes a context and our kernels", engine.backend->description)
            : wj_found("stop the other programs that nvidia-smi lists on it, or name another with --device",
                       "%s: %s", engine.backend->description, error.message);
    wj_engine_close(&engine);
    return finding;
}

// What came of joining the server, which is done once. It is static, since a visit that is given up runs on.
static struct {
    wj_job job;
    const char *server;
    bool was_paid, has_ended;
    wj_format format;
    bool is_realtime;
    atomic_bool got_priority; // on PipeWire, our process thread did
} visit;

static int note_priority(jack_nframes_t frames, void *unused)
{
    (void)frames, (void)unused;
    struct sched_param own;
    visit.got_priority = sched_getparam(0, &own) == 0 && own.sched_priority > 0;
    return 0;
}

// PipeWire asks rtkit where the limits refuse, so only a process thread of ours can tell.
static void try_priority(jack_client_t *jack)
{
    if (jack_set_process_callback(jack, note_priority, NULL) != 0 || jack_activate(jack) != 0)
        return;
    for (const int64_t start_ns = wj_now_ns();
         !visit.got_priority && wj_seconds_since(start_ns) < RTKIT_PATIENCE_S;)
        wj_sleep_us(5000);
}

static wj_status pay_visit(void *unused, wj_error *error)
{
    (void)unused;
    wj_client client = {0};
    char name[32];
    snprintf(name, sizeof name, "warpjack-doctor-%d", (int)getpid());
    WJ_TRY(wj_jack_join(name, visit.server, &client.jack, error));
    if (wj_jack_is_pipewire())
        try_priority(client.jack);
    visit.format = wj_client_format(&client);
    visit.is_realtime = jack_is_realtime(client.jack);
    wj_jack_close(client.jack);
    return WJ_OK;
}

// Returns whether the visit has ended: libjack waits for ever on a frozen server.
static bool visit_server(const wj_options *options)
{
    if (!visit.was_paid) {
        visit.was_paid = true;
        visit.server = options->server;
        wj_job_start(&visit.job, pay_visit, NULL);
        visit.has_ended = wj_job_await(&visit.job, SERVER_PATIENCE_S);
    }
    return visit.has_ended;
}

bool wj_finds_no_server(const wj_options *options)
{
    return visit_server(options) && visit.job.error.status == WJ_UNAVAILABLE;
}

bool wj_pipewire_gives_priority(const wj_options *options)
{
    return visit_server(options) && visit.got_priority;
}

wj_finding wj_examine_jack(const wj_options *options)
{
    const bool is_pipewire = wj_jack_is_pipewire();
    if (!visit_server(options))
        return wj_found("restart the JACK server", "the server does not answer within %d s",
                        SERVER_PATIENCE_S);
    wj_error error = visit.job.error;
    if (!visit.job.has_thread)
        return wj_found("raise the limit on processes, ulimit -u", "%s", error.message);
    if (error.status != WJ_OK)
        return wj_found(is_pipewire
                            ? "start PipeWire, as with 'systemctl --user start pipewire wireplumber'"
                            : "as this user, start 'jackd -d alsa' or 'jackd -d dummy'; for PipeWire, "
                              "install pipewire-jack, which has pw-jack; "
                              "for the service's server, run 'sudo -u warpjack warpjack doctor'",
                        "%s", error.message);
    const wj_format format = visit.format;
    if (wj_jack_check_format(format, &error) != WJ_OK)
        return wj_found(is_pipewire ? "ask for another period, as in 'pw-jack -p 256 warpjack'"
                                    : "give jackd another period, as in -p 256",
                        "%s", error.message);
    if (is_pipewire)
        return wj_found(NULL, "PipeWire runs at %.0f Hz with a period of %u", format.rate_hz, format.period);
    return wj_found(visit.is_realtime ? NULL : "start jackd without -r, or expect xruns at short periods",
                    "the server runs at %.0f Hz with a period of %u, %s real-time mode", format.rate_hz,
                    format.period, visit.is_realtime ? "in" : "but not in");
}
