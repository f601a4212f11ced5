// Tells which JACK cycle a sample came from, and when that was. Its port clock:out carries the number of the
// cycle, from 1. When its standard input ends, it writes two doubles for each cycle: when JACK says that it
// began, and when this client was called, both as seconds since 1970.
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
    jack_nframes_t frame_time = 0;
    jack_time_t begin_us = 0, next_us = 0;
    float period_us = 0;
    struct timespec now;
    if (cycles == MAX_CYCLES || jack_get_cycle_times(jack, &frame_time, &begin_us, &next_us, &period_us) != 0)
        return 1;
    const double age_s = (double)(int64_t)(jack_get_time() - begin_us) * 1e-6;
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
