// Tells which JACK cycle a sample came from, and when that was. Its port clock:out carries the number of the
// cycle, from 1. When its standard input ends, it writes two doubles for each cycle: when the server woke for
// it, and when this client was called, both as seconds since 1970.
#include <jack/jack.h>

#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

enum { MAX_CYCLES = 1 << 20 };

static jack_client_t *jack;
static jack_port_t *port;
static double times[MAX_CYCLES][2];
static atomic_size_t cycles;

static int count(jack_nframes_t frames, void *unused)
{
    (void)unused;
    float *out = jack_port_get_buffer(port, frames);
    struct timespec now;
    if (cycles == MAX_CYCLES)
        return 1;
    const double age_s = (double)jack_frames_since_cycle_start(jack) / jack_get_sample_rate(jack);
    clock_gettime(CLOCK_REALTIME, &now);
    times[cycles][1] = (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
    times[cycles][0] = times[cycles][1] - age_s;
    cycles++;
    for (size_t i = 0; i < frames; i++)
        out[i] = (float)cycles;
    return 0;
}

int main(void)
{
    jack = jack_client_open("clock", JackNoStartServer, NULL);
    port = jack ? jack_port_register(jack, "out", JACK_DEFAULT_AUDIO_TYPE, JackPortIsOutput, 0) : NULL;
    if (!port || jack_set_process_callback(jack, count, NULL) || jack_activate(jack) || puts("started") < 0 ||
        fflush(stdout))
        return 1;
    while (getchar() != EOF) {
    }
    const size_t known = cycles;
    return fwrite(times, sizeof *times, known, stdout) != known || fflush(stdout) || jack_client_close(jack);
}
