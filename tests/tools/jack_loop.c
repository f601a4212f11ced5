// Plays samples into a JACK client and records what it gives back. It shares no code with warpjack.
//
//   jack_loop CLIENT INPUTS OUTPUTS FRAMES once|repeat IN.raw OUT.raw
//
// The files are interleaved float32. It prints "started" a quarter of a second into the sound, and ends
// FRAMES after its standard input does. Player and recorder are two clients, so that JACK adds no period
// between them.
#include "leave.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_PORTS = 64, MAX_SAMPLES = 1 << 28 };

typedef struct side {
    jack_client_t *jack;
    jack_port_t *ports[MAX_PORTS];
    size_t channels, frames;
    float *samples;
    atomic_size_t at, cycles;
} side;

static side player, recorder;
static atomic_bool is_armed, is_rolling;
static bool repeats;

static void need(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "jack_loop: cannot %s\n", what);
        exit(1);
    }
}

static int play(jack_nframes_t frames, void *unused)
{
    (void)unused;
    is_rolling = is_armed;
    for (size_t c = 0; c < player.channels; c++) {
        float *out = jack_port_get_buffer(player.ports[c], frames);
        for (size_t i = 0, at = player.at; i < frames; i++, at++)
            out[i] = is_rolling && (repeats || at < player.frames)
                         ? player.samples[at % player.frames * player.channels + c]
                         : 0;
    }
    player.at += is_rolling ? frames : 0;
    player.cycles++;
    return 0;
}

static int record(jack_nframes_t frames, void *unused)
{
    (void)unused;
    recorder.cycles++;
    if (!is_rolling || recorder.at + frames > recorder.frames)
        return 0;
    for (size_t c = 0; c < recorder.channels; c++) {
        const float *in = jack_port_get_buffer(recorder.ports[c], frames);
        for (size_t i = 0, at = recorder.at; i < frames; i++, at++)
            recorder.samples[at * recorder.channels + c] = in[i];
    }
    recorder.at += frames;
    return 0;
}

static void join(side *self, const char *target)
{
    const bool plays = self == &player;
    char name[256];
    snprintf(name, sizeof name, "%s-%s", target, plays ? "player" : "recorder");
    self->jack = jack_client_open(name, JackNoStartServer, NULL);
    need(self->jack && self->channels <= MAX_PORTS, "join JACK");
    need(!plays || prepare_to_leave_last(self->jack), "watch for other clients");
    for (size_t c = 0; c < self->channels; c++) {
        snprintf(name, sizeof name, "%zu", c + 1);
        self->ports[c] = jack_port_register(self->jack, name, JACK_DEFAULT_AUDIO_TYPE,
                                            plays ? JackPortIsOutput : JackPortIsInput, 0);
        need(self->ports[c], "register a port");
    }
    need(!jack_set_process_callback(self->jack, plays ? play : record, NULL) && !jack_activate(self->jack),
         "activate");
    for (size_t c = 0; c < self->channels; c++) {
        snprintf(name, sizeof name, "%s:%s_%zu", target, plays ? "in" : "out", c + 1);
        const char *ours = jack_port_name(self->ports[c]);
        const int code = jack_connect(self->jack, plays ? ours : name, plays ? name : ours);
        need(code == 0 || code == EEXIST, "connect");
    }
}

static void wait_for(const atomic_size_t *count, size_t more)
{
    for (const size_t wanted = *count + more; *count < wanted;)
        usleep(1000);
}

int main(int argc, char **argv)
{
    need(argc == 8, "understand the arguments");
    player.channels = strtoul(argv[2], NULL, 10);
    recorder.channels = strtoul(argv[3], NULL, 10);
    repeats = strcmp(argv[5], "repeat") == 0;
    player.samples = calloc(MAX_SAMPLES, sizeof(float));
    recorder.samples = calloc(MAX_SAMPLES, sizeof(float));
    recorder.frames = MAX_SAMPLES / (recorder.channels ? recorder.channels : 1);
    FILE *in = fopen(argv[6], "rb"), *out = fopen(argv[7], "wb");
    need(player.samples && recorder.samples && in && out, "open the files");
    player.frames =
        fread(player.samples, sizeof(float), MAX_SAMPLES, in) / (player.channels ? player.channels : 1);

    join(&player, argv[1]);
    join(&recorder, argv[1]);
    // Clients and connections join the graph between cycles, and a client's first cycle skips its callback.
    wait_for(&recorder.cycles, 1);
    wait_for(&player.cycles, 4);
    is_armed = true;
    wait_for(&recorder.at, jack_get_sample_rate(player.jack) / 4);
    need(puts("started") >= 0 && !fflush(stdout), "report");
    while (getchar() != EOF) {
    }
    wait_for(&recorder.at, strtoul(argv[4], NULL, 10));

    const size_t samples = recorder.at * recorder.channels;
    need(fwrite(recorder.samples, sizeof(float), samples, out) == samples && !fclose(out) && !fclose(in),
         "save");
    need(leave(recorder.jack, player.jack), "leave JACK");
    return 0;
}
