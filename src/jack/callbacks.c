#include "jack/callbacks.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

// Building a context takes a tenth of a second of CPU time, for which rtkit may kill a real-time thread, and
// it starts driver threads that would inherit our priority.
static void first_call(wj_client *client, jack_nframes_t frames)
{
    for (size_t c = 0; c < client->outputs; c++)
        memset(client->buffers[client->inputs + c], 0, frames * sizeof(float));
    client->thread_id = gettid();

    const int policy = sched_getscheduler(0), keep = policy & SCHED_RESET_ON_FORK;
    struct sched_param priority = {0};
    const bool stepped_down = sched_getparam(0, &priority) == 0 && priority.sched_priority > 0 &&
                              sched_setscheduler(0, SCHED_OTHER | keep, &(struct sched_param){0}) == 0;
    wj_live_attach(client->live);
    if (stepped_down && sched_setscheduler(0, policy, &priority) != 0)
        client->lost_priority = true;
}

WJ_REALTIME static int on_process(jack_nframes_t frames, void *argument)
{
    wj_client *client = argument;
    for (size_t i = 0; i < client->inputs + client->outputs; i++)
        client->buffers[i] = jack_port_get_buffer(client->ports[i], frames);
    if (!client->thread_id)
        first_call(client, frames);
    else
        wj_live_process(client->live, (const float *const *)client->buffers, client->buffers + client->inputs,
                        client->outputs, frames);
    return 0;
}

// Every input may reach every output, so each side gets the whole range of the other, plus our own.
static void on_latency(jack_latency_callback_mode_t mode, void *argument)
{
    wj_client *client = argument;
    if (!client->live)
        return;
    const size_t total = client->inputs + client->outputs;
    const bool from_inputs = mode == JackCaptureLatency;
    jack_latency_range_t whole = {UINT32_MAX, 0};
    for (size_t i = 0; i < total; i++) {
        if ((i < client->inputs) != from_inputs)
            continue;
        jack_latency_range_t range = {0};
        jack_port_get_latency_range(client->ports[i], mode, &range);
        whole.min = range.min < whole.min ? range.min : whole.min;
        whole.max = range.max > whole.max ? range.max : whole.max;
    }
    whole.min = (whole.min > whole.max ? 0 : whole.min) + client->latency_frames;
    whole.max += client->latency_frames;
    for (size_t i = 0; i < total; i++)
        if ((i < client->inputs) != from_inputs)
            jack_port_set_latency_range(client->ports[i], mode, &whole);
}

static int on_xrun(void *argument)
{
    wj_live *live = ((wj_client *)argument)->live;
    live->stats.xruns += live->is_playing && !live->has_stopped;
    return 0;
}

static void on_freewheel(int starting, void *argument)
{
    ((wj_client *)argument)->live->freewheeling = starting;
}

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
        jack_set_freewheel_callback(jack, on_freewheel, client))
        return wj_fail(error, WJ_FAILED, "JACK refused our callbacks");
    return WJ_OK;
}
