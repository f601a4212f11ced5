#include "jack/callbacks.h"

#include "base/clock.h"
#include "base/memory_lock.h"
#include "jack/latency.h"
#include "jack/midi.h"
#include "jack/pipewire.h"

#include <jack/statistics.h>
#include <string.h>

static const double most_cycle_delay_s = 0.02;

WJ_REALTIME static size_t fetch_buffers(wj_port_bank *bank, jack_nframes_t frames)
{
    const size_t count = bank->count;
    for (size_t i = 0; i < count; i++)
        bank->buffers[i] = jack_port_get_buffer(bank->ports[i], frames);
    return count;
}

WJ_REALTIME static void write_silence(const wj_ports *ports)
{
    for (size_t c = 0; c < ports->output_count; c++)
        memset(ports->outputs[c], 0, ports->frames * sizeof(float));
}

// Building a context can take seconds of CPU time, and starts driver threads that must not be real-time.
static void first_call(wj_client *client)
{
    const wj_engine *engine = client->live->engine;
    wj_lock_stack();
    client->lacks_guard = !wj_time_guard_start(&client->guard);
    wj_rank rank;
    const bool stepped_down = engine->backend->is_device && !engine->is_open && wj_step_down(&rank);
    client->has_been_called = true;
    wj_live_attach(client->live);
    if (stepped_down && !wj_step_up(&rank))
        client->lost_priority = true;
}

// Returns whether the graph may run in this call. PipeWire changes the rate under a running graph, whose
// filters would then be out of tune until its successor is built.
WJ_REALTIME static bool follow_server(wj_client *client, jack_nframes_t frames)
{
    const double rate_hz = jack_get_sample_rate(client->jack);
    const wj_pace pace = wj_pacer_judge(&client->pacer, jack_last_frame_time(client->jack), frames / rate_hz);
    const wj_freewheel told = client->freewheel;
    const wj_stage *stage = client->live->handover.current;
    client->live->freewheeling =
        told == WJ_FREEWHEEL_UNTOLD ? pace == WJ_PACE_RACING : told == WJ_FREEWHEEL_ON;
    return (pace != WJ_PACE_ADRIFT || told == WJ_FREEWHEEL_ON) &&
           (!stage || stage->plan->format.rate_hz == rate_hz);
}

WJ_REALTIME static uint64_t measure_xrun(wj_client *client, jack_nframes_t frames)
{
    jack_client_t *jack = client->jack;
    const wj_cycle cycle = {wj_now_ns(), jack_last_frame_time(jack), frames,
                            jack_get_xrun_delayed_usecs(jack)};
    return wj_xrun_measure(&client->xrun_gauge, cycle, jack_get_sample_rate(jack));
}

// When the server woke for this cycle, which is the same for all its clients. In freewheel that time stands
// still. jack_get_cycle_times would be smoother, but after stalls jack2's lags the clock by a tenth of a
// second.
WJ_REALTIME static int64_t find_cycle_begin(const wj_client *client, jack_nframes_t frames)
{
    const double rate_hz = jack_get_sample_rate(client->jack),
                 age = jack_frames_since_cycle_start(client->jack);
    const bool is_recent = age < frames + most_cycle_delay_s * rate_hz;
    return wj_now_ns() - (is_recent ? (int64_t)(age / rate_hz * WJ_NS_PER_S) : 0);
}

// Returns whether the engine was given the period.
WJ_REALTIME static bool play(wj_client *client, const wj_ports *ports)
{
    if (client->has_been_called && follow_server(client, ports->frames)) {
        wj_live_process(client->live, ports);
        return true;
    }
    write_silence(ports);
    if (client->has_been_called)
        wj_live_idle(client->live);
    else
        first_call(client);
    return false;
}

// Not inlined: jack2 cancels the thread as it waits, and AddressSanitizer cannot clear a cancelled frame's
// locals.
WJ_REALTIME __attribute__((noinline)) static void run_cycle(wj_client *client, jack_nframes_t frames)
{
    bool has_played = false;
    client->is_in_callback = true;
    client->period = frames;
    wj_port_bank *inputs = &client->banks[WJ_AUDIO_IN], *outputs = &client->banks[WJ_AUDIO_OUT];
    const wj_ports ports = {(const float *const *)inputs->buffers,
                            outputs->buffers,
                            fetch_buffers(inputs, frames),
                            fetch_buffers(outputs, frames),
                            frames,
                            measure_xrun(client, frames),
                            find_cycle_begin(client, frames),
                            wj_jack_find_transport(client)};
    if (client->is_closing) {
        write_silence(&ports);
        wj_jack_clear_midi(client, frames);
    } else {
        wj_jack_receive_midi(client, frames);
        has_played = play(client, &ports);
        wj_jack_send_midi(client, frames);
    }
    jack_cycle_signal(client->jack, 0);
    if (has_played)
        wj_live_after(client->live);
    client->cycles++;
    client->is_in_callback = false;
}

// The loop is ours, and not JACK's, so that the clients after us need not wait for work toward later periods.
WJ_REALTIME static void *on_process_thread(void *argument)
{
    wj_client *client = argument;
    for (jack_nframes_t frames = 0; (frames = jack_cycle_wait(client->jack));)
        run_cycle(client, frames);
    return NULL;
}

static void on_latency(jack_latency_callback_mode_t mode, void *argument)
{
    wj_latency_pass_on(argument, mode);
}

// PipeWire 0.3.65 deadlocks if a latency is set from this callback while the period changes.
static void on_latency_later(jack_latency_callback_mode_t mode, void *argument)
{
    (void)mode;
    ((wj_client *)argument)->latency_is_stale = true;
}

static int on_xrun(void *argument)
{
    wj_live *live = ((wj_client *)argument)->live;
    live->stats.xruns += live->handover.current && !live->has_stopped;
    return 0;
}

// When freewheel ends, jack2 goes back to the graph that it had before, and so forgets whatever we did since.
static void on_freewheel(int starting, void *argument)
{
    wj_client *client = argument;
    const wj_freewheel before =
        atomic_exchange(&client->freewheel, starting ? WJ_FREEWHEEL_ON : WJ_FREEWHEEL_OFF);
    if (!starting && (before == WJ_FREEWHEEL_UNTOLD || client->changed_in_freewheel)) {
        client->is_closing = true; // the old connections must not get the new sound
        client->is_forgotten = true;
        client->server_is_gone = true;
    }
}

static void on_port(jack_port_id_t id, int is_registered, void *argument)
{
    wj_client *client = argument;
    if (is_registered) {
        client->new_ports[client->new_port_count % WJ_NEW_PORTS_KEPT] = id;
        client->new_port_count++;
    }
    client->wiring_changed = true;
}

static bool is_midi_in(jack_client_t *jack, jack_port_id_t id)
{
    const jack_port_t *port = jack_port_by_id(jack, id);
    const char *type = port && jack_port_is_mine(jack, port) ? jack_port_type(port) : NULL;
    return type && strcmp(type, JACK_DEFAULT_MIDI_TYPE) == 0 && jack_port_flags(port) & JackPortIsInput;
}

// A sender can come, press a key and go between two looks at the wiring, so its going is noted here.
static void on_connection(jack_port_id_t a, jack_port_id_t b, int is_connected, void *argument)
{
    wj_client *client = argument;
    if (!is_connected && (is_midi_in(client->jack, a) || is_midi_in(client->jack, b)))
        client->has_lost_sender = true;
    client->wiring_changed = true;
}

// Also what jack1 calls when it evicts us.
static void on_shutdown(void *argument)
{
    ((wj_client *)argument)->server_is_gone = true;
}

wj_status wj_client_set_callbacks(wj_client *client, wj_error *error)
{
    jack_client_t *jack = client->jack;
    jack_on_shutdown(jack, on_shutdown, client);
    if (jack_set_process_thread(jack, on_process_thread, client) ||
        jack_set_latency_callback(jack, wj_jack_is_pipewire() ? on_latency_later : on_latency, client) ||
        jack_set_xrun_callback(jack, on_xrun, client) ||
        jack_set_freewheel_callback(jack, on_freewheel, client) ||
        jack_set_port_registration_callback(jack, on_port, client) ||
        jack_set_port_connect_callback(jack, on_connection, client))
        return wj_fail(error, WJ_FAILED, "JACK refused our callbacks");
    return WJ_OK;
}
