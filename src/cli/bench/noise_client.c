#include "cli/bench/noise_client.h"

#include "dsp/random.h"

#include <string.h>

WJ_REALTIME static int on_process(jack_nframes_t frames, void *argument)
{
    wj_noise_client *client = argument;
    for (size_t c = 0; c < client->channels && frames <= WJ_MAX_PERIOD; c++)
        memcpy(jack_port_get_buffer(client->ports[c], frames),
               client->samples + (client->position + c * 251) % WJ_NOISE_SAMPLES, frames * sizeof(float));
    client->position += frames;
    return 0;
}

wj_status wj_noise_client_start(wj_noise_client *client, size_t channels, wj_error *error)
{
    for (size_t i = 0; i < sizeof client->samples / sizeof *client->samples; i++)
        client->samples[i] = wj_random(0, i % WJ_NOISE_SAMPLES);
    for (; client->channels < channels; client->channels++) {
        char name[32];
        snprintf(name, sizeof name, "out_%zu", client->channels + 1);
        client->ports[client->channels] =
            jack_port_register(client->jack, name, JACK_DEFAULT_AUDIO_TYPE, JackPortIsOutput, 0);
        if (!client->ports[client->channels])
            return wj_fail(error, WJ_FAILED, "JACK has no room for the noise client's ports");
    }
    if (jack_set_process_callback(client->jack, on_process, client) != 0 || jack_activate(client->jack) != 0)
        return wj_fail(error, WJ_FAILED, "JACK refused to activate the noise client");
    return WJ_OK;
}
