#include "jack/callbacks.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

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

// Building a context takes a tenth of a second of CPU time, for which rtkit may kill a real-time thread, and
// it starts driver threads that would inherit our priority.
static void first_call(wj_client *client)
{
    const int policy = sched_getscheduler(0), keep = policy & SCHED_RESET_ON_FORK;
    struct sched_param priority = {0};
    const bool stepped_down = !client->live->engine->is_open && sched_getparam(0, &priority) == 0 &&
                              priority.sched_priority > 0 &&
                              sched_setscheduler(0, SCHED_OTHER | keep, &(struct sched_param){0}) == 0;
    client->thread_id = gettid();
    wj_live_attach(client->live);
    if (stepped_down && sched_setscheduler(0, policy, &priority) != 0)
        client->lost_priority = true;
}

WJ_REALTIME static int on_process(jack_nframes_t frames, void *argument)
{
    wj_client *client = argument;
    client->is_in_callback = true;
    client->period = frames;
    const wj_ports ports = {(const float *const *)client->inputs.buffers, client->outputs.buffers,
                            fetch_buffers(&client->inputs, frames), fetch_buffers(&client->outputs, frames),
                            frames};
    if (client->is_closing) {
        write_silence(&ports);
    } else if (!client->thread_id) {
        write_silence(&ports);
        first_call(client);
    } else {
        wj_live_process(client->live, &ports);
    }
    client->cycles++;
    client->is_in_callback = false;
    return 0;
}

// Every input may reach every output, so each side gets the whole range of the other, plus our own.
static void on_latency(jack_latency_callback_mode_t mode, void *argument)
{
    wj_client *client = argument;
    const wj_port_bank *from = mode == JackCaptureLatency ? &client->inputs : &client->outputs;
    const wj_port_bank *to = mode == JackCaptureLatency ? &client->outputs : &client->inputs;
    jack_latency_range_t whole = {UINT32_MAX, 0};
    for (size_t i = 0; i < from->count; i++) {
        jack_latency_range_t range = {0};
        jack_port_get_latency_range(from->ports[i], mode, &range);
        whole.min = range.min < whole.min ? range.min : whole.min;
        whole.max = range.max > whole.max ? range.max : whole.max;
    }
    whole.min = (whole.min > whole.max ? 0 : whole.min) + client->latency_frames;
    whole.max += client->latency_frames;
    for (size_t i = 0; i < to->count; i++)
        jack_port_set_latency_range(to->ports[i], mode, &whole);
}

static int on_xrun(void *argument)
{
    wj_live *live = ((wj_client *)argument)->live;
    live->stats.xruns += live->handover.current && !live->has_stopped;
    return 0;
}

static void on_freewheel(int starting, void *argument)
{
    ((wj_client *)argument)->live->freewheeling = starting;
}

static void on_port(jack_port_id_t id, int is_registered, void *argument)
{
    wj_client *client = argument;
    if (is_registered && id < WJ_MAX_PORT_IDS)
        client->new_ports[id / 64] |= UINT64_C(1) << id % 64;
    client->wiring_changed = true;
}

static void on_connection(jack_port_id_t a, jack_port_id_t b, int is_connected, void *argument)
{
    (void)a, (void)b, (void)is_connected;
    ((wj_client *)argument)->wiring_changed = true;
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
    if (jack_set_process_callback(jack, on_process, client) ||
        jack_set_latency_callback(jack, on_latency, client) ||
        jack_set_xrun_callback(jack, on_xrun, client) ||
        jack_set_freewheel_callback(jack, on_freewheel, client) ||
        jack_set_port_registration_callback(jack, on_port, client) ||
        jack_set_port_connect_callback(jack, on_connection, client))
        return wj_fail(error, WJ_FAILED, "JACK refused our callbacks");
    return WJ_OK;
}
