// Writes what comes out of a JACK port to standard output, as float32. Its own port is listener:in.
//
//   jack_listen PORT FRAMES    connects that port to its own, and records so many frames
//   jack_listen --spend IDS    registers and removes so many ports, to use up the server's ids
//   jack_listen --wait         only offers its port, until its standard input ends
#include <jack/jack.h>

#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static jack_port_t *port;
static float *samples;
static atomic_size_t wanted, taken;

static void need(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "jack_listen: cannot %s\n", what);
        exit(1);
    }
}

static int record(jack_nframes_t frames, void *unused)
{
    (void)unused;
    const float *in = jack_port_get_buffer(port, frames);
    for (size_t i = 0; i < frames && taken < wanted; i++)
        samples[taken++] = in[i];
    return 0;
}

static jack_port_t *add_port(jack_client_t *jack, const char *name)
{
    jack_port_t *added = jack_port_register(jack, name, JACK_DEFAULT_AUDIO_TYPE, JackPortIsInput, 0);
    need(added, "register a port");
    return added;
}

int main(int argc, char **argv)
{
    need(argc == 2 || argc == 3, "understand the arguments");
    const size_t count = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
    jack_client_t *jack = jack_client_open("listener", JackNoStartServer, NULL);
    need(jack, "join JACK");
    if (strcmp(argv[1], "--spend") == 0) {
        for (size_t i = 0; i < count; i++)
            need(!jack_port_unregister(jack, add_port(jack, "spent")), "remove a port");
        return jack_client_close(jack) != 0;
    }

    port = add_port(jack, "in");
    samples = calloc(count + 1, sizeof *samples);
    need(samples && !jack_set_process_callback(jack, record, NULL) && !jack_activate(jack), "activate");
    if (strcmp(argv[1], "--wait") == 0) {
        while (getchar() != EOF) {
        }
    } else {
        need(!jack_connect(jack, argv[1], jack_port_name(port)), "connect");
        for (wanted = count; taken < count;)
            usleep(1000);
    }
    need(fwrite(samples, sizeof *samples, count, stdout) == count && !fflush(stdout), "write");
    return jack_client_close(jack) != 0;
}
