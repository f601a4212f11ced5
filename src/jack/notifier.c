#include "jack/notifier.h"

#include "base/clock.h"
#include "jack/pipewire.h"

#include <jack/thread.h>

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/queue.h>

#define DISMISSAL (SIGRTMIN + 1) // the time guard has SIGRTMIN

// After this, a notifier that has not ended is left to libjack.
static const double dismissal_s = 2;

typedef struct notifier {
    jack_client_t *jack;
    pthread_t thread;
    LIST_ENTRY(notifier) link;
} notifier;

static LIST_HEAD(, notifier) notifiers; // of the open clients
static pthread_mutex_t notifiers_lock = PTHREAD_MUTEX_INITIALIZER;

static _Thread_local bool has_made_thread;
static _Thread_local pthread_t last_made_thread;
static _Thread_local volatile sig_atomic_t is_dismissed;

static int make_thread(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *),
                       void *argument)
{
    const int code = pthread_create(thread, attributes, function, argument);
    has_made_thread = code == 0;
    if (has_made_thread)
        last_made_thread = *thread;
    return code;
}

static void on_dismissal(int number)
{
    (void)number;
    is_dismissed = true;
}

// libjack prints several lines for one fault, some from the process thread. We check each result instead.
static void ignore_message(const char *message)
{
    (void)message;
}

// The signal breaks the notifier's read, and libjack reports that here. If we returned, it would take the
// server for dead, and close without telling it.
static void on_error(const char *message)
{
    (void)message;
    if (is_dismissed && errno == EINTR)
        pthread_exit(NULL);
}

jack_client_t *wj_jack_open(const char *name, const char *server, jack_status_t *status)
{
    jack_set_error_function(on_error);
    jack_set_info_function(ignore_message);
    if (!wj_jack_is_pipewire())
        jack_set_thread_creator(make_thread);
    sigset_t dismissal; // the notifier inherits our mask, as we did our parent's
    sigemptyset(&dismissal);
    sigaddset(&dismissal, DISMISSAL);
    pthread_sigmask(SIG_UNBLOCK, &dismissal, NULL);

    has_made_thread = false;
    jack_client_t *jack = jack_client_open(name, JackNoStartServer | JackServerName, status, server);
    notifier *self = jack && has_made_thread ? malloc(sizeof *self) : NULL;
    if (self) {
        *self = (notifier){jack, last_made_thread}; // any earlier one is libjack's logger
        pthread_mutex_lock(&notifiers_lock);
        LIST_INSERT_HEAD(&notifiers, self, link);
        pthread_mutex_unlock(&notifiers_lock);
    }
    return jack;
}

static notifier *take_notifier(const jack_client_t *jack)
{
    pthread_mutex_lock(&notifiers_lock);
    notifier *each = LIST_FIRST(&notifiers);
    while (each && each->jack != jack)
        each = LIST_NEXT(each, link);
    if (each)
        LIST_REMOVE(each, link);
    pthread_mutex_unlock(&notifiers_lock);
    return each;
}

// Joining it is libjack's business, but a thread that has ended has no clock.
static bool has_ended(pthread_t thread)
{
    clockid_t clock;
    return pthread_getcpuclockid(thread, &clock) != 0;
}

// A signal that finds the thread busy does not end it, so they are sent until one finds it waiting.
static void dismiss(pthread_t thread)
{
    sigaction(DISMISSAL, &(struct sigaction){.sa_handler = on_dismissal}, NULL);
    for (const int64_t start_ns = wj_now_ns(); !has_ended(thread) && wj_seconds_since(start_ns) < dismissal_s;
         wj_sleep_us(200))
        pthread_kill(thread, DISMISSAL);
}

int wj_jack_close(jack_client_t *jack)
{
    notifier *self = take_notifier(jack);
    if (self) {
        // The server waits for the notifier of an active client. If it has gone, the close says so.
        (void)jack_deactivate(jack);
        dismiss(self->thread);
        free(self);
    }
    return jack_client_close(jack);
}
