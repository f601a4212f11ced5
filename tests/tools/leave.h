// How a tool with two JACK clients leaves. jack2 can deadlock in closing a client that is just being told of
// another's closing, so the last to go waits until it has been told.
#pragma once

#include <jack/jack.h>

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

static atomic_bool has_heard_of_closing;

static void hear_of_client(const char *name, int has_come, void *unused)
{
    (void)name, (void)unused;
    has_heard_of_closing = !has_come;
}

// Before it is activated.
static inline bool prepare_to_leave_last(jack_client_t *client)
{
    return jack_set_client_registration_callback(client, hear_of_client, NULL) == 0;
}

static void give_up_closing(int number)
{
    (void)number;
    _exit(0);
}

// Call it once all is saved. If libjack hangs even so, the process just ends.
static inline bool leave(jack_client_t *first, jack_client_t *last)
{
    signal(SIGALRM, give_up_closing);
    alarm(5);
    has_heard_of_closing = false;
    if (jack_client_close(first) != 0)
        return false;
    for (int ms = 0; !has_heard_of_closing && ms < 2000; ms++)
        usleep(1000);
    return jack_client_close(last) == 0;
}
