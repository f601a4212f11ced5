// `measure`: sweeps each played port in turn, and saves the responses at the ports that it listens to.
#include "cli/commands.h"

#include "base/arena.h"
#include "formats/axes_file.h"
#include "formats/npy.h"
#include "formats/sound.h"
#include "formats/text.h"
#include "jack/sweeper.h"
#include "session/job.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_SWEEPS = 5, MOST_TRIES = 30, MOST_SAMPLES = 1 << 28 };
static const double lowest_hz = 5, quiet_s = 0.25;
static const double clipping_peak = 0.99, poor_ratio_db = 20, ringing_db = -50;
// Filters leave such traces in a channel that carries nothing.
static const double silence_db = -240;

typedef struct measurement {
    const wj_options *options;
    wj_arena arena;
    double low_hz, high_hz;
    wj_sweeper sweeper;
    wj_job job; // that opens or closes the sweeper
    wj_deconvolver *deconvolver;
    size_t pairs;
    float *responses;               // [played][heard][tap]
    wj_response_quality *qualities; // [played][heard]
    wj_sound_writer writer;         // for a .npy, only its `output`
} measurement;

static atomic_bool is_stopped;

static void on_signal(int number)
{
    (void)number;
    is_stopped = true;
}

// Each of these would cut the sweep off with a click. After Ctrl-Z, JACK could repeat its last period.
static void catch_signals(void)
{
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU, SIGUSR1, SIGUSR2};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sigaction(numbers[i], &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
}

static wj_status read_ports(measurement *self, const char *option, const char *list, wj_swept_ports *ports,
                            wj_error *error)
{
    if (!list)
        return wj_fail(error, WJ_BAD_INPUT, "name the JACK ports to %s, with commas between them", option);
    char *rest = wj_arena_print(&self->arena, "%s", list);
    if (!rest)
        return wj_out_of_memory(error);
    for (const char *name = NULL; (name = strsep(&rest, ","));) {
        if (!*name || ports->count == WJ_MAX_SWEPT_PORTS)
            return wj_fail(error, WJ_BAD_INPUT, "%s takes 1 to %d ports, with commas between them", option,
                           WJ_MAX_SWEPT_PORTS);
        ports->names[ports->count++] = name;
    }
    return WJ_OK;
}

static wj_status read_band(measurement *self, const char *text, wj_error *error)
{
    if (!text)
        return wj_fail(error, WJ_BAD_INPUT,
                       "name the band that the loudspeaker can take, with --band-hz LOW,HIGH; there is no "
                       "default, since low notes can destroy a tweeter");
    wj_phrase low;
    const size_t length = strcspn(text, ",");
    snprintf(low.text, sizeof low.text, "%.*s", (int)length, text);
    if (!text[length] || !wj_parse_number(low.text, &self->low_hz) ||
        !wj_parse_number(text + length + 1, &self->high_hz) || self->low_hz < lowest_hz ||
        self->high_hz <= self->low_hz)
        return wj_fail(error, WJ_BAD_INPUT, "--band-hz takes LOW,HIGH, rising from %g or more, not '%s'",
                       lowest_hz, text);
    return WJ_OK;
}

static wj_status read_options(measurement *self, wj_error *error)
{
    const wj_options *options = self->options;
    const char *path = options->output;
    WJ_TRY(read_ports(self, "--play", options->play, &self->sweeper.played, error));
    WJ_TRY(read_ports(self, "--listen", options->listen, &self->sweeper.heard, error));
    WJ_TRY(read_band(self, options->band, error));
    WJ_TRY(wj_sweep_design(&self->sweeper.sweep, self->low_hz, self->high_hz, options->duration_s,
                           options->level_db, error));
    if (!path || !(wj_has_extension(path, ".wav") || wj_has_extension(path, ".npy")))
        return wj_fail(error, WJ_BAD_INPUT, "name a .wav or .npy for the responses with -o");
    if (lstat(path, &(struct stat){0}) == 0)
        return wj_fail(error, WJ_BAD_INPUT, "%s is there already, and measure replaces no file", path);
    if (wj_has_extension(path, ".npy"))
        WJ_TRY(wj_axes_check_rate_file(path, error));
    return wj_output_resolve(path, (char[PATH_MAX]){0}, error);
}

// All that can be refused is refused here, before any sound.
static wj_status prepare(measurement *self, wj_error *error)
{
    wj_sweeper *sweeper = &self->sweeper;
    const double rate_hz = sweeper->format.rate_hz;
    if (self->high_hz > rate_hz / 2)
        return wj_fail(error, WJ_BAD_INPUT, "at JACK's rate, the band must end by %g Hz", rate_hz / 2);
    sweeper->stop = &is_stopped;
    sweeper->timing = (wj_sweep_timing){rate_hz, (size_t)(quiet_s * rate_hz),
                                        (size_t)ceil(sweeper->sweep.seconds * rate_hz),
                                        (size_t)round(self->options->tail_s * rate_hz)};
    self->pairs = sweeper->played.count * sweeper->heard.count;
    const size_t taps = sweeper->timing.taps;
    const size_t recorded = sweeper->heard.count * wj_sweep_recording_frames(sweeper->timing);
    if (recorded + self->pairs * taps > MOST_SAMPLES)
        return wj_fail(error, WJ_BAD_INPUT,
                       "a recording and the responses may have 2^28 samples; take fewer ports, or a shorter "
                       "--duration or --tail");
    const char *path = self->options->output;
    WJ_TRY(wj_has_extension(path, ".npy")
               ? wj_output_open(&self->writer.output, path, error)
               : wj_sound_create(&self->writer, path, self->pairs, taps, rate_hz, 0, error));
    sweeper->recording = wj_arena_allocate(&self->arena, recorded, sizeof(float));
    self->responses = wj_arena_allocate(&self->arena, self->pairs * taps, sizeof(float));
    self->qualities = wj_arena_allocate(&self->arena, self->pairs, sizeof *self->qualities);
    self->deconvolver = wj_deconvolver_new(&sweeper->sweep, sweeper->timing);
    if (!sweeper->recording || !self->responses || !self->qualities || !self->deconvolver)
        return wj_out_of_memory(error);
    explicit_bzero(sweeper->recording, recorded * sizeof(float)); // so that the process thread has its pages
    return WJ_OK;
}

static wj_status take(wj_sweeper *sweeper, size_t port, wj_error *error)
{
    const char *name = sweeper->played.names[port];
    // A try that is spoilt before its sweep begins costs little.
    int tries = 0;
    for (int sweeps = 0; sweeps < MOST_SWEEPS && tries < MOST_TRIES; tries++) {
        wj_log(tries ? "an xrun or a change in JACK spoilt that; sweeping %s again" : "sweeping %s", name);
        bool is_spoilt = false;
        WJ_TRY(wj_sweeper_take(sweeper, port, &is_spoilt, error));
        if (is_stopped)
            return wj_fail(error, WJ_FAILED, "stopped; nothing was saved");
        if (!is_spoilt)
            return WJ_OK;
        sweeps += sweeper->time_s > 0;
    }
    return wj_fail(error, WJ_FAILED, "xruns spoilt %d tries at %s in a row; give JACK a longer period", tries,
                   name);
}

static wj_status analyse(measurement *self, size_t port, wj_error *error)
{
    const wj_sweeper *sweeper = &self->sweeper;
    const size_t frames = wj_sweep_recording_frames(sweeper->timing);
    for (size_t c = 0; c < sweeper->heard.count; c++) {
        const float *recording = sweeper->recording + c * frames;
        size_t clipped = 0;
        for (size_t i = 0; i < frames; i++) {
            if (!isfinite(recording[i]))
                return wj_fail(error, WJ_FAILED, "%s gave NaN or infinity", sweeper->heard.names[c]);
            clipped += fabsf(recording[i]) >= clipping_peak;
        }
        if (clipped)
            wj_log("warning: %s clipped in %s of the sweep of %s; lower its gain or --level-db",
                   sweeper->heard.names[c], wj_say_count(clipped, "sample").text,
                   sweeper->played.names[port]);
        const size_t pair = port * sweeper->heard.count + c;
        self->qualities[pair] =
            wj_deconvolve(self->deconvolver, recording, self->responses + pair * sweeper->timing.taps);
    }
    return WJ_OK;
}

// From -20 dB, below which the estimate of the noise is too rough to tell, to the precision of a float.
static double signal_to_noise_db(wj_response_quality quality)
{
    return fmin(10 * log10(fmax(quality.energy / quality.noise_energy - 1, 0.01)), 140);
}

static wj_status report(const measurement *self, wj_error *error)
{
    const wj_sweeper *sweeper = &self->sweeper;
    const double ms_per_frame = 1000 / sweeper->timing.rate_hz;
    size_t latency = SIZE_MAX, silent = 0, poor = 0, ringing = 0;
    for (size_t pair = 0; pair < self->pairs; pair++) {
        const wj_response_quality quality = self->qualities[pair];
        const double ratio_db = signal_to_noise_db(quality);
        printf("%s -> %s: ", sweeper->played.names[pair / sweeper->heard.count],
               sweeper->heard.names[pair % sweeper->heard.count]);
        if (quality.energy < pow(10, silence_db / 10)) {
            silent++;
            puts("silent");
            continue;
        }
        poor += ratio_db < poor_ratio_db;
        ringing += quality.end_energy > quality.energy * pow(10, ringing_db / 10) + quality.noise_energy;
        if (ratio_db > 0) {
            latency = quality.arrival < latency ? quality.arrival : latency;
            printf("arrives after %.2f ms, ", (double)quality.arrival * ms_per_frame);
        }
        printf("signal to noise %.0f dB\n", ratio_db);
    }
    if (silent == self->pairs)
        return wj_fail(error, WJ_FAILED, "heard only silence; nothing was saved");
    printf("swept: %.0f to %.0f Hz, outside which the responses mean nothing\n", sweeper->sweep.first_hz,
           sweeper->sweep.last_hz);
    if (latency != SIZE_MAX)
        printf("latency: %zu frames (%.2f ms), which the responses include\n", latency,
               (double)latency * ms_per_frame);
    if (poor)
        wj_log("warning: the signal-to-noise ratio is under %g dB in %s; try a longer --duration, or with "
               "care a higher --level-db",
               poor_ratio_db, wj_say_count(poor, "response").text);
    if (ringing)
        wj_log("warning: %s had not died away; give a longer --tail", wj_say_count(ringing, "response").text);
    return WJ_OK;
}

static wj_status save(measurement *self, wj_error *error)
{
    const wj_sweeper *sweeper = &self->sweeper;
    const char *path = self->options->output;
    const size_t taps = sweeper->timing.taps, dims[] = {sweeper->played.count, sweeper->heard.count, taps};
    wj_output *output = &self->writer.output;
    const bool is_array = wj_has_extension(path, ".npy");
    if (is_array) {
        WJ_TRY(wj_npy_write_header(output, WJ_NPY_FLOAT32, 3, dims, error));
        WJ_TRY(wj_output_write_at(output, self->responses, self->pairs * taps * sizeof(float),
                                  WJ_NPY_HEADER_BYTES, error));
    } else {
        WJ_TRY(wj_sound_write(&self->writer, self->responses, taps, taps, error));
        WJ_TRY(wj_sound_flush(&self->writer, error));
    }
    WJ_TRY(wj_output_reveal_as_new(output, path, error));
    if (is_array) {
        WJ_TRY(wj_axes_save_rate(path, (const char *[]){"played", "heard", NULL}, sweeper->timing.rate_hz,
                                 error));
        wj_log("wrote %s for 'convolve', and its rate of %g Hz in %s.json", path, sweeper->timing.rate_hz,
               path);
    } else {
        wj_log("wrote %s, for 'convolve' with 'outputs: %zu'", path, sweeper->heard.count);
    }
    return WJ_OK;
}

static wj_status join(void *argument, wj_error *error)
{
    measurement *self = argument;
    return wj_sweeper_open(&self->sweeper, self->options->name, self->options->server, error);
}

static wj_status leave(void *argument, wj_error *error)
{
    (void)error;
    wj_sweeper_close(&((measurement *)argument)->sweeper);
    return WJ_OK;
}

static wj_status ask_server(measurement *self, wj_job_function *function, wj_error *error)
{
    wj_job_start(&self->job, function, self);
    if (!wj_job_await(&self->job, WJ_SWEEPER_PATIENCE_S))
        return wj_fail(error, WJ_UNAVAILABLE, "the JACK server does not answer");
    return (*error = self->job.error).status;
}

static wj_status measure(measurement *self, wj_error *error)
{
    WJ_TRY(read_options(self, error));
    WJ_TRY(ask_server(self, join, error));
    WJ_TRY(prepare(self, error));
    catch_signals();
    for (size_t port = 0; port < self->sweeper.played.count; port++) {
        WJ_TRY(take(&self->sweeper, port, error));
        WJ_TRY(analyse(self, port, error));
    }
    WJ_TRY(report(self, error));
    return save(self, error);
}

wj_status wj_command_measure(const wj_options *options, wj_error *error)
{
    static measurement self; // a client of a frozen server cannot be closed, and outlives this call
    self.options = options;
    const wj_status status = measure(&self, error);
    wj_error leaving = {0};
    wj_sound_discard(&self.writer);
    if (!self.job.is_running && ask_server(&self, leave, &leaving) != WJ_OK)
        wj_log("warning: %s", leaving.message);
    wj_deconvolver_free(self.deconvolver);
    if (!self.job.is_running && !self.sweeper.jack)
        wj_arena_free(&self.arena);
    return status;
}
