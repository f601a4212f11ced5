#include "isolation/child.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static const double dying_s = 1;

atomic_bool wj_children_are_hurried;

// This and the next two return an errno. Only the host decides when a child ends, so that a stop can fade
// out. Hence the child has a process group of its own, and hears none of the signals that stop the host.
static int spawn(wj_child *self, const int *ends)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t blocked;
    sigemptyset(&blocked);
    for (const int *number = (const int[]){SIGINT, SIGTERM, SIGHUP, SIGTTOU, 0}; *number; number++)
        sigaddset(&blocked, *number);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_init(&actions);
    int fault = 0;
    for (int i = 0; !fault && i < WJ_CHANNEL_COUNT; i++)
        fault = posix_spawn_file_actions_adddup2(&actions, ends[i], WJ_FIRST_CHILD_FD + i);
    if (!fault)
        fault = posix_spawn_file_actions_addclosefrom_np(&actions, WJ_FIRST_CHILD_FD + WJ_CHANNEL_COUNT);
    if (!fault)
        fault = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    // This link leads to the running program even after an upgrade has replaced its file.
    char argument[] = WJ_CHILD_ARGUMENT;
    if (!fault)
        fault = posix_spawn(&self->pid, "/proc/self/exe", &actions, &attributes,
                            (char *[]){program_invocation_name, argument, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return fault;
}

// The child's end gets a number above those that the ends are to have there, so that none replaces another.
static int open_channel(wj_channel channel, int *ours, int *theirs)
{
    int ends[2];
    if (channel == WJ_SHARED_MEMORY) {
        // Without the seal, a child could shrink it and so crash the host.
        *ours = ends[1] = memfd_create("plugins", MFD_CLOEXEC | MFD_ALLOW_SEALING);
        if (*ours < 0 || fcntl(*ours, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) != 0)
            return errno;
    } else {
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
            return errno;
        *ours = ends[0];
    }
    *theirs = fcntl(ends[1], F_DUPFD_CLOEXEC, WJ_FIRST_CHILD_FD + WJ_CHANNEL_COUNT);
    const int fault = *theirs < 0 ? errno : 0;
    if (ends[1] != *ours)
        close(ends[1]);
    return fault;
}

static int start(wj_child *self)
{
    int theirs[WJ_CHANNEL_COUNT], fault = 0;
    for (wj_channel i = 0; i < WJ_CHANNEL_COUNT; i++) {
        self->channels[i] = theirs[i] = -1;
        fault = fault ? fault : open_channel(i, &self->channels[i], &theirs[i]);
    }
    if (!fault && !(self->notes = wj_child_share(self, sizeof *self->notes, &(size_t){0}, &(wj_error){0})))
        fault = ENOMEM;
    if (!fault)
        wj_lock_block(&self->locked, self->notes, sizeof *self->notes);
    fault = fault ? fault : spawn(self, theirs);
    for (wj_channel i = 0; i < WJ_CHANNEL_COUNT; i++)
        if (theirs[i] >= 0)
            close(theirs[i]);
    return fault;
}

wj_status wj_child_start(wj_child **child, wj_error *error)
{
    wj_child *self = *child = malloc(sizeof *self);
    if (!self)
        return wj_out_of_memory(error);
    *self = (wj_child){.references = 1, .control_lock = PTHREAD_MUTEX_INITIALIZER};
    const int fault = start(self);
    if (!fault)
        return WJ_OK;
    wj_child_release(self);
    *child = NULL;
    (void)wj_fail(error, WJ_FAILED, "cannot start a process for the plugin: %s", strerror(fault));
    return WJ_FAILED;
}

void wj_child_release(wj_child *child)
{
    if (!child || --child->references > 0)
        return;
    if (child->pid > 0) {
        kill(-child->pid, SIGKILL);
        kill(child->pid, SIGKILL); // which may have left its group
        TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
    }
    wj_unlock_block(&child->locked);
    if (child->notes)
        munmap(child->notes, sizeof *child->notes);
    for (wj_channel i = 0; i < WJ_CHANNEL_COUNT; i++)
        if (child->channels[i] >= 0)
            close(child->channels[i]);
    free(child);
}

static size_t whole_pages(size_t bytes)
{
    return bytes + -bytes % (size_t)sysconf(_SC_PAGESIZE);
}

void *wj_child_share(wj_child *child, size_t bytes, size_t *offset, wj_error *error)
{
    const int fd = child->channels[WJ_SHARED_MEMORY];
    *offset = child->shared_bytes;
    child->shared_bytes += whole_pages(bytes);
    void *memory =
        ftruncate(fd, (off_t)child->shared_bytes) == 0
            ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, (off_t)*offset)
            : MAP_FAILED;
    if (memory != MAP_FAILED)
        return memory;
    (void)wj_fail(error, WJ_NO_MEMORY, "cannot share %s with the plugin's process: %s",
                  wj_say_bytes((double)bytes).text, strerror(errno));
    return NULL;
}

void wj_child_unshare(wj_child *child, void *memory, size_t bytes, size_t offset)
{
    munmap(memory, bytes);
    // If this fails, the pages are freed with the child.
    (void)fallocate(child->channels[WJ_SHARED_MEMORY], FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                    (off_t)offset, (off_t)whole_pages(bytes));
}

WJ_REALTIME void wj_child_fail(wj_child *child, wj_child_fault fault, uint64_t hung_node, int64_t since_ns)
{
    if (!child->fault) {
        child->hung_node = hung_node;
        child->failed_ns = since_ns;
        child->fault = fault;
    }
    kill(child->pid, SIGKILL);
}

WJ_REALTIME static bool has_ended(const wj_child *child, siginfo_t *ending)
{
    *ending = (siginfo_t){0};
    return waitid(P_PID, (id_t)child->pid, ending, WEXITED | WNOHANG | WNOWAIT) != 0 || ending->si_pid != 0;
}

WJ_REALTIME void wj_child_expect_answer(wj_child *child)
{
    const uint32_t hop = (uint32_t)child->hops;
    for (const int64_t start_ns = wj_now_ns();
         child->notes->answered == hop - 1 && !wj_child_has_failed(child); wj_sleep_us(200))
        if (wj_seconds_since(start_ns) > WJ_HURRIED_S)
            wj_child_fail(child, WJ_CHILD_INTERRUPTED, child->notes->playing, child->posted_ns);
}

bool wj_child_has_failed(wj_child *child)
{
    if (!child->fault && has_ended(child, &(siginfo_t){0}))
        wj_child_fail(child, WJ_CHILD_ENDED, 0, wj_now_ns());
    return child->fault;
}

// `run` blocks these, and takes them only once its first preset has been read.
static bool is_stop_pending(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM));
}

static bool is_patient(void *context, double waited_s)
{
    const wj_exchange *self = context;
    const int64_t since_ns = wj_now_ns() - (int64_t)(waited_s * WJ_NS_PER_S);
    if (waited_s > self->patience_s)
        wj_child_fail(self->child, self->if_hung, self->node, since_ns);
    if (self->hurried_s > 0 && waited_s > self->hurried_s && (wj_children_are_hurried || is_stop_pending()))
        wj_child_fail(self->child, WJ_CHILD_INTERRUPTED, self->node, since_ns);
    return !wj_child_has_failed(self->child);
}

bool wj_child_ask(wj_exchange *exchange)
{
    const int socket = exchange->child->channels[exchange->socket];
    if (!exchange->child->fault && wj_ipc_send(&exchange->ipc, socket, is_patient, exchange) &&
        wj_ipc_receive(&exchange->ipc, socket, is_patient, exchange))
        return true;
    wj_child_fail(exchange->child, WJ_CHILD_ENDED, 0, wj_now_ns());
    return false;
}

bool wj_child_conclude(wj_exchange *exchange)
{
    if (exchange->ipc.has_failed)
        wj_child_fail(exchange->child, WJ_CHILD_GARBLED, exchange->node, wj_now_ns());
    wj_ipc_clear(&exchange->ipc);
    return !exchange->child->fault;
}

uint64_t wj_child_culprit(const wj_child *child)
{
    const uint64_t crashed = child->notes->crashed;
    return crashed ? crashed : child->hung_node;
}

wj_phrase wj_say_ending(int code, int status)
{
    wj_phrase phrase;
    const char *name = sigabbrev_np(status);
    if (code == CLD_EXITED)
        snprintf(phrase.text, sizeof phrase.text, "exited with status %d", status);
    else if (!name)
        snprintf(phrase.text, sizeof phrase.text, "has ended");
    else
        snprintf(phrase.text, sizeof phrase.text, "%s (SIG%s)", status == SIGKILL ? "was killed" : "crashed",
                 name);
    return phrase;
}

// Its sockets close a moment before it has ended.
static siginfo_t await_ending(const wj_child *child)
{
    siginfo_t ending;
    for (const int64_t start_ns = wj_now_ns();
         !has_ended(child, &ending) && wj_seconds_since(start_ns) < dying_s;)
        wj_sleep_us(1000);
    return ending;
}

wj_phrase wj_child_say_fault(const wj_child *child)
{
    static const wj_phrase sayings[] = {
        [WJ_CHILD_GARBLED] = {"has corrupted its process"},
        [WJ_CHILD_HUNG_PLAYING] = {"has not returned from a period"},
        [WJ_CHILD_HUNG_DERIVING] = {"has not returned from 'derive'"},
        [WJ_CHILD_HUNG_LOADING] = {"has not finished loading"},
        [WJ_CHILD_HUNG_CLOSING] = {"has not finished closing"},
        [WJ_CHILD_INTERRUPTED] = {"was interrupted in a call that did not return"},
    };
    // One that is writing a core file looks as if it hung.
    const uint32_t signal = child->notes->signal;
    if (signal > 0 && signal < NSIG)
        return wj_say_ending(CLD_KILLED, (int)signal);
    if (child->notes->took_too_much_memory)
        return (wj_phrase){"took most of the free memory"};
    if (child->fault != WJ_CHILD_ENDED)
        return sayings[child->fault];
    const siginfo_t ending = await_ending(child);
    return wj_say_ending(ending.si_code, ending.si_status);
}

bool wj_child_was_killed(const wj_child *child)
{
    if (child->fault != WJ_CHILD_ENDED || child->notes->signal || child->notes->took_too_much_memory)
        return false;
    const siginfo_t ending = await_ending(child);
    return ending.si_code == CLD_KILLED && ending.si_status == SIGKILL;
}
