// A JACK client that shows the machine's own share of the xruns and late periods. Each callback does nothing,
// or only watches the clock for BUSY_US, and is late as ours would be.
//
//   jack_idle SERVER SECONDS [BUSY_US]
#include "base/clock.h"

#include <jack/jack.h>

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_ulong periods, late, xruns, longest_us;
static double busy_s, deadline_s;

static int count_period(jack_nframes_t frames, void *context)
{
    (void)frames, (void)context;
    const int64_t start_ns = wj_now_ns();
    double took_s = 0;
    while (took_s < busy_s)
        took_s = wj_seconds_since(start_ns);
    periods++;
    late += took_s > deadline_s;
    if (took_s * 1e6 > (double)longest_us)
        longest_us = (unsigned long)(took_s * 1e6);
    return 0;
}

static int count_xrun(void *context)
{
    (void)context;
    xruns++;
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 3 && argc != 4) {
        fputs("usage: jack_idle SERVER SECONDS [BUSY_US]\n", stderr);
        return 2;
    }
    busy_s = argc == 4 ? strtod(argv[3], NULL) / 1e6 : 0;
    jack_client_t *jack = jack_client_open("idle", JackNoStartServer | JackServerName, NULL, argv[1]);
    if (jack)
        deadline_s = 0.8 * jack_get_buffer_size(jack) / jack_get_sample_rate(jack);
    if (!jack || jack_set_process_callback(jack, count_period, NULL) != 0 ||
        jack_set_xrun_callback(jack, count_xrun, NULL) != 0 || jack_activate(jack) != 0) {
        fprintf(stderr, "jack_idle: cannot join the server '%s'\n", argv[1]);
        return 1;
    }
    sleep((unsigned)strtoul(argv[2], NULL, 10));
    printf("{\"periods\": %lu, \"late\": %lu, \"xruns\": %lu, \"longest_us\": %lu}\n", (unsigned long)periods,
           (unsigned long)late, (unsigned long)xruns, (unsigned long)longest_us);
    return jack_client_close(jack) != 0;
}
