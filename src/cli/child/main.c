#include "cli/child/child.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

wj_child_state wj_this_child;

static void *run_control(void *unused)
{
    (void)unused;
    wj_answer_requests(WJ_CONTROL_SOCKET);
}

static void *run_frames(void *unused)
{
    (void)unused;
    wj_answer_requests(WJ_FRAME_SOCKET);
}

static void *run_audio(void *unused)
{
    (void)unused;
    wj_play_hops();
}

static void *run_watcher(void *unused)
{
    (void)unused;
    wj_watch();
}

static wj_status start_thread(void *(*run)(void *), const char *name, wj_error *error)
{
    pthread_t thread;
    const int code = pthread_create(&thread, NULL, run, NULL);
    if (code != 0)
        return wj_fail(error, WJ_FAILED, "cannot start a thread: %s", strerror(code));
    (void)pthread_setname_np(thread, name); // only for top and debuggers
    return WJ_OK;
}

static wj_status start(wj_error *error)
{
    wj_child_state *self = &wj_this_child;
    for (int i = 0; i < WJ_CHANNEL_COUNT; i++)
        if (fcntl(WJ_FIRST_CHILD_FD + i, F_SETFD, FD_CLOEXEC) != 0)
            return wj_fail(error, WJ_BAD_INPUT, WJ_CHILD_ARGUMENT " is only for warpjack's own use");
    self->notes = mmap(NULL, sizeof *self->notes, PROT_READ | PROT_WRITE, MAP_SHARED,
                       WJ_FIRST_CHILD_FD + WJ_SHARED_MEMORY, 0);
    if (self->notes == MAP_FAILED)
        return wj_fail(error, WJ_FAILED, "cannot map the host's memory: %s", strerror(errno));
    setlinebuf(stdout); // so that a crash loses no line that a plugin has printed
    (void)prctl(PR_SET_NAME, "warpjack-plugin");
    WJ_TRY(wj_guard_process(error));
    WJ_TRY(wj_engine_init(&self->engine, &wj_cpu_backend, error));
    self->engine.services = wj_child_services();
    WJ_TRY(start_thread(run_control, "control", error));
    WJ_TRY(start_thread(run_frames, "frames", error));
    WJ_TRY(start_thread(run_audio, "audio", error));
    return start_thread(run_watcher, "watcher", error);
}

// No exit handler runs, since a plugin's threads may still be using what those free.
_Noreturn void wj_child_main(void)
{
    wj_error error = {0};
    if (start(&error) != WJ_OK) {
        wj_log("%s", error.message);
        _exit(EXIT_FAILURE);
    }
    wj_answer_requests(WJ_LOADER_SOCKET);
}
