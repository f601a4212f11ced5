// The log, on standard error.
#include "base/log.h"

#include "base/message.h"

#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <unistd.h>

enum { MAX_LINE_BYTES = 2048 }; // a pipe that has any room takes twice this without waiting

static bool never_waits;
static int log_fd = STDERR_FILENO;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t dropped_lines;
static _Thread_local bool is_silenced;

// A terminal that has room may have less than a line of it. It is opened anew, since the shell shares the
// flags of the descriptor that we were given.
void wj_log_never_wait(void)
{
    const char *terminal = ttyname(STDERR_FILENO);
    const int own_fd = terminal ? open(terminal, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;
    log_fd = own_fd >= 0 ? own_fd : STDERR_FILENO;
    never_waits = true;
}

void wj_log_silence_thread(void)
{
    is_silenced = true;
}

static bool has_room(void)
{
    return !never_waits || poll(&(struct pollfd){.fd = log_fd, .events = POLLOUT}, 1, 0) > 0;
}

void wj_log(const char *format, ...)
{
    if (is_silenced)
        return;
    char line[MAX_LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);

    // Names from files and the network must not forge a line or drive the terminal.
    for (char *c = line; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = '?';

    // This bypasses the stream `stderr`, whose lock a plugin may hold while it waits for the reader.
    pthread_mutex_lock(&lock);
    if (dropped_lines > 0 && has_room()) {
        dprintf(log_fd, "warpjack: warning: the log was not being read, and lost %s\n",
                wj_say_count(dropped_lines, "line").text);
        dropped_lines = 0;
    }
    if (has_room())
        dprintf(log_fd, "warpjack: %s\n", line);
    else
        dropped_lines++;
    pthread_mutex_unlock(&lock);
}
