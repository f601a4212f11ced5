#include "jack/sweeper.h"

#include "base/clock.h"
#include "base/message.h"
#include "jack/devices.h"
#include "jack/notifier.h"
#include "jack/pipewire.h"

#include <jack/statistics.h>
#include <string.h>

enum { POLLS_PER_S = 100, POLL_US = 1000000 / POLLS_PER_S, LONGEST_FREEWHEEL_S = 300 };
enum { DRAIN_PERIODS = 4 }; // for the end of a fade to leave the server, before our ports go

// The time follows the server's rate of the moment, so that a new rate cannot move the sweep out of its band.
WJ_REALTIME static void play(wj_sweeper *self, jack_nframes_t frames, double rate_hz, bool is_ending)
{
    float *out = jack_port_get_buffer(self->played.own[self->port], frames);
    for (size_t i = 0; i < frames; i++) {
        out[i] = (float)(wj_sweep_at(&self->sweep, self->time_s) *
                         wj_sweep_stop_gain(&self->sweep, self->stopped_s));
        if (is_ending)
            self->stopped_s += 1 / rate_hz;
        if (!is_ending || self->time_s > 0) // a sweep that has not begun never does
            self->time_s += 1 / rate_hz;
    }
}

// Returns whether the recording is whole.
WJ_REALTIME static bool record(wj_sweeper *self, jack_nframes_t frames)
{
    const size_t length = wj_sweep_recording_frames(self->timing), left = length - self->position;
    const size_t count = frames < left ? frames : left;
    for (size_t c = 0; c < self->heard.count; c++)
        memcpy(self->recording + c * length + self->position,
               jack_port_get_buffer(self->heard.own[c], frames), count * sizeof(float));
    self->position += count;
    return self->position == length;
}

// Before another try, the room has to ring out too.
WJ_REALTIME static bool has_died_away(const wj_sweeper *self, double period_s)
{
    const bool is_last = *self->stop || self->has_new_format;
    const double ring_s = is_last || self->time_s <= 0 ? 0 : (double)self->timing.taps / self->timing.rate_hz;
    return self->stopped_s > self->sweep.fade_in_s + ring_s + DRAIN_PERIODS * period_s;
}

WJ_REALTIME static int on_process(jack_nframes_t frames, void *argument)
{
    wj_sweeper *self = argument;
    const double rate_hz = jack_get_sample_rate(self->jack);
    const wj_cycle cycle = {wj_now_ns(), jack_last_frame_time(self->jack), frames,
                            jack_get_xrun_delayed_usecs(self->jack)};
    if (wj_xrun_measure(&self->xrun_gauge, cycle, rate_hz))
        self->is_spoilt = true;
    self->cycles++;
    for (size_t c = 0; c < self->played.count; c++)
        memset(jack_port_get_buffer(self->played.own[c], frames), 0, frames * sizeof(float));
    if (!self->is_taking)
        return 0;

    // PipeWire tells of its period only through the calls. Another period is another latency.
    if (!self->period)
        self->period = frames;
    if (frames != self->period || rate_hz != self->format.rate_hz)
        self->has_new_format = true;
    const bool is_ending = self->is_spoilt || self->has_new_format || *self->stop;
    play(self, frames, rate_hz, is_ending);
    if (is_ending ? has_died_away(self, frames / rate_hz) : record(self, frames))
        self->is_taking = false;
    return 0;
}

static int on_xrun(void *argument)
{
    ((wj_sweeper *)argument)->is_spoilt = true;
    return 0;
}

// When freewheel ends, jack2 goes back to the graph that it had before, which lacks whoever joined since.
static void on_freewheel(int is_starting, void *argument)
{
    wj_sweeper *self = argument;
    self->is_spoilt = true;
    if (!atomic_exchange(&self->is_freewheeling, is_starting) && !is_starting)
        self->is_forgotten = true;
}

// A cable that is pulled and put back leaves a gap, and one that is added brings other sound.
static void on_connection(jack_port_id_t a, jack_port_id_t b, int is_made, void *argument)
{
    (void)is_made;
    wj_sweeper *self = argument;
    const jack_port_t *ends[] = {jack_port_by_id(self->jack, a), jack_port_by_id(self->jack, b)};
    for (size_t i = 0; i < 2; i++)
        if (ends[i] && self->is_taking && jack_port_is_mine(self->jack, ends[i]))
            self->is_spoilt = true;
}

static void on_shutdown(void *argument)
{
    ((wj_sweeper *)argument)->server_is_gone = true;
}

static wj_status add_ports(wj_sweeper *self, wj_swept_ports *ports, wj_error *error)
{
    const bool is_played = ports == &self->played;
    for (; ports->registered < ports->count; ports->registered++) {
        char name[32];
        snprintf(name, sizeof name, "%s_%zu", is_played ? "out" : "in", ports->registered + 1);
        ports->own[ports->registered] = jack_port_register(self->jack, name, JACK_DEFAULT_AUDIO_TYPE,
                                                           is_played ? JackPortIsOutput : JackPortIsInput, 0);
        if (!ports->own[ports->registered])
            return wj_fail(error, WJ_FAILED, "JACK has no room for the port %s", name);
    }
    return WJ_OK;
}

static wj_status connect_ports(wj_sweeper *self, const wj_swept_ports *ports, wj_devices *devices,
                               wj_error *error)
{
    const bool is_played = ports == &self->played;
    for (size_t i = 0; i < ports->count; i++) {
        const char *name = ports->names[i];
        const jack_port_t *port = wj_devices_find_port(devices, self->jack, name);
        if (!port)
            return wj_fail(error, WJ_BAD_INPUT, "JACK has no port '%s'; jack_lsp lists them", name);
        if (strcmp(jack_port_type(port), JACK_DEFAULT_AUDIO_TYPE) != 0 ||
            !(jack_port_flags(port) & (is_played ? JackPortIsInput : JackPortIsOutput)))
            return wj_fail(error, WJ_BAD_INPUT, "cannot %s %s, which %s no sound",
                           is_played ? "play into" : "listen to", name, is_played ? "takes" : "gives");
        const char *ours = jack_port_name(ports->own[i]), *theirs = jack_port_name(port);
        if (jack_connect(self->jack, is_played ? ours : theirs, is_played ? theirs : ours) != 0)
            return wj_fail(error, WJ_FAILED, "JACK refused to connect %s", name);
    }
    return WJ_OK;
}

// Waits until the server has begun so many more cycles, and no take is running.
static wj_status wait_for(wj_sweeper *self, unsigned cycles, wj_error *error)
{
    const unsigned first = self->cycles;
    for (unsigned seen = first, idle_polls = 0; self->is_taking || seen - first < cycles;) {
        wj_sleep_us(POLL_US);
        const unsigned now = self->cycles;
        idle_polls = now == seen ? idle_polls + 1 : 0;
        seen = now;
        self->server_is_frozen = idle_polls > WJ_SWEEPER_PATIENCE_S * POLLS_PER_S;
        if (self->is_forgotten)
            return wj_fail(error, WJ_FAILED, "JACK left freewheel, and dropped our connections");
        if (self->server_is_gone || self->server_is_frozen)
            return wj_fail(error, WJ_FAILED, "the JACK server has stopped");
    }
    return WJ_OK;
}

wj_status wj_sweeper_open(wj_sweeper *self, const char *name, const char *server, wj_error *error)
{
    WJ_TRY(wj_jack_join(name, server, &self->jack, error));
    jack_client_t *jack = self->jack;
    WJ_TRY(add_ports(self, &self->played, error));
    WJ_TRY(add_ports(self, &self->heard, error));
    jack_on_shutdown(jack, on_shutdown, self);
    if (jack_set_process_callback(jack, on_process, self) || jack_set_xrun_callback(jack, on_xrun, self) ||
        jack_set_freewheel_callback(jack, on_freewheel, self) ||
        jack_set_port_connect_callback(jack, on_connection, self) || jack_activate(jack))
        return wj_fail(error, WJ_FAILED, "JACK refused to activate us");
    wj_devices devices = {0};
    wj_status status = connect_ports(self, &self->played, &devices, error);
    if (status == WJ_OK)
        status = connect_ports(self, &self->heard, &devices, error);
    wj_devices_free(&devices);
    WJ_TRY(status);
    WJ_TRY(wait_for(self, DRAIN_PERIODS, error)); // until the connections hold
    self->format = (wj_format){.rate_hz = jack_get_sample_rate(jack), .period = jack_get_buffer_size(jack)};
    return WJ_OK;
}

static wj_status check_connected(const wj_swept_ports *ports, wj_error *error)
{
    for (size_t i = 0; i < ports->count; i++) {
        const int count = jack_port_connected(ports->own[i]);
        if (count != 1)
            return wj_fail(error, WJ_FAILED, "%s should be connected to %s alone, and has %s",
                           jack_port_name(ports->own[i]), ports->names[i],
                           wj_say_count((size_t)count, "connection").text);
    }
    return WJ_OK;
}

// A sound card stands still in freewheel. And if we ended meanwhile, jack2 would afterwards wait for us in
// every cycle.
static wj_status wait_out_freewheel(wj_sweeper *self, wj_error *error)
{
    if (!self->is_freewheeling)
        return WJ_OK;
    wj_log("waiting for JACK to leave freewheel");
    for (int polls = 0; self->is_freewheeling && !*self->stop && !self->server_is_gone; polls++) {
        if (polls == LONGEST_FREEWHEEL_S * POLLS_PER_S)
            return wj_fail(error, WJ_FAILED, "JACK has stayed in freewheel for %d s", LONGEST_FREEWHEEL_S);
        wj_sleep_us(POLL_US);
    }
    return wait_for(self, DRAIN_PERIODS, error); // until the connections are back
}

wj_status wj_sweeper_take(wj_sweeper *self, size_t port, bool *is_spoilt, wj_error *error)
{
    WJ_TRY(wait_out_freewheel(self, error));
    if (*self->stop)
        return WJ_OK;
    WJ_TRY(check_connected(&self->played, error));
    WJ_TRY(check_connected(&self->heard, error));
    self->port = port;
    self->position = 0;
    self->time_s = -(double)self->timing.quiet / self->timing.rate_hz;
    self->stopped_s = 0;
    self->is_spoilt = false;
    if (self->is_freewheeling) // again
        self->is_spoilt = true;
    self->is_taking = true;
    WJ_TRY(wait_for(self, 0, error));
    WJ_TRY(wait_for(self, DRAIN_PERIODS, error)); // the news of an xrun comes late
    *is_spoilt = self->is_spoilt;
    if (self->has_new_format)
        return wj_fail(error, WJ_FAILED, "JACK's rate or period changed during the measurement");
    return WJ_OK;
}

void wj_sweeper_close(wj_sweeper *self)
{
    self->is_taking = false;
    if (!self->jack || self->server_is_frozen) // which would never answer
        return;
    if (wj_jack_is_pipewire() || self->is_forgotten) {
        wj_jack_give_up_ports(self->jack, self->played.own, self->played.registered);
        wj_jack_give_up_ports(self->jack, self->heard.own, self->heard.registered);
    }
    if (wj_jack_close(self->jack) != 0 && !self->server_is_gone)
        wj_log("warning: JACK did not close our client cleanly");
    self->jack = NULL;
}
