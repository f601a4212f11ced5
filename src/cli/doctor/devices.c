// The GPU and the JACK server, tried in the way that `run` uses them.
#include "base/machine.h"
#include "cli/doctor/finding.h"
#include "jack/client.h"
#include "session/job.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { SERVER_PATIENCE_S = 10 };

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
    if (error->status == WJ_END)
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
            ? wj_found(NULL, "%s takes a context and our kernels", engine.description)
            : wj_found("stop the other programs that nvidia-smi lists on it, or name another with --device",
                       "%s: %s", engine.description, error.message);
    wj_engine_close(&engine);
    return finding;
}

static wj_finding describe_server(const char *server)
{
    wj_client client = {0};
    wj_error error = {0};
    char name[32];
    snprintf(name, sizeof name, "warpjack-doctor-%d", (int)getpid());
    if (wj_jack_join(name, server, &client.jack, &error) != WJ_OK)
        return wj_found("as this user, start 'jackd -d alsa' or 'jackd -d dummy'; under PipeWire, run "
                        "'pw-jack warpjack'; "
                        "for the service's server, run 'sudo -u warpjack warpjack doctor'",
                        "%s", error.message);
    const wj_format format = wj_client_format(&client);
    const bool is_realtime = jack_is_realtime(client.jack);
    jack_client_close(client.jack);
    if (wj_jack_check_format(format, &error) != WJ_OK)
        return wj_found("give jackd another period, as in -p 256", "%s", error.message);
    return wj_found(is_realtime ? NULL : "start jackd without -r, or expect xruns at short periods",
                    "the server runs at %.0f Hz with a period of %u, %s real-time mode", format.rate_hz,
                    format.period, is_realtime ? "in" : "but not in");
}

typedef struct visit {
    const char *server;
    wj_finding finding;
} visit;

static wj_status pay_visit(void *argument, wj_error *error)
{
    (void)error;
    visit *self = argument;
    self->finding = describe_server(self->server);
    return WJ_OK;
}

// libjack waits for ever on a frozen server.
wj_finding wj_examine_jack(const wj_options *options)
{
    static wj_job job;
    static visit call;
    call.server = options->server;
    wj_job_start(&job, pay_visit, &call);
    if (!wj_job_await(&job, SERVER_PATIENCE_S))
        return wj_found("restart the JACK server", "the server does not answer within %d s",
                        SERVER_PATIENCE_S);
    return job.error.status == WJ_OK
               ? call.finding
               : wj_found("raise the limit on processes, ulimit -u", "%s", job.error.message);
}
