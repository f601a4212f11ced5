#include "cli/scan.h"

#include "cli/child/child.h"
#include "preset/library.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// Every start pays this for a library that hangs. One that is only slow gets longer once a preset names it.
static const double patience_s = 2;

static _Noreturn void describe_all(int socket, pid_t host, const wj_stand_in *stand_ins, size_t count)
{
    bool is_heard = prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == host;
    for (size_t i = 0; is_heard && i < count; i++) {
        wj_plugin *plugin = NULL;
        wj_error error = {0};
        wj_ipc ipc = {0};
        error.status = wj_open_plugin(stand_ins[i].identity.library, &plugin, &error);
        wj_write_description(&ipc, plugin, &error);
        is_heard = wj_ipc_send(&ipc, socket, NULL, NULL);
    }
    _exit(EXIT_SUCCESS);
}

// Every command scans, since any library may take a built-in's name. A fork costs a tenth of starting the
// program again, and is safe this early: there is neither another thread nor a GPU driver.
static wj_status start(wj_scan *scan, const wj_stand_in *stand_ins, size_t count, wj_error *error)
{
    int ends[2];
    const pid_t host = getpid();
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return wj_fail(error, WJ_FAILED, "cannot scan the plugins: %s", strerror(errno));
    const pid_t pid = fork();
    if (pid == 0)
        describe_all(ends[1], host, stand_ins, count);
    if (pid < 0) {
        (void)wj_fail(error, WJ_FAILED, "cannot scan the plugins: %s", strerror(errno));
        close(ends[0]);
    } else {
        *scan = (wj_scan){pid, ends[0]};
    }
    close(ends[1]);
    return pid < 0 ? WJ_FAILED : WJ_OK;
}

static siginfo_t end(wj_scan *scan)
{
    siginfo_t ending = {0};
    if (scan->pid) {
        kill(scan->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)scan->pid, &ending, WEXITED));
        close(scan->socket);
    }
    scan->pid = 0;
    return ending;
}

void wj_scan_end(wj_scan *scan)
{
    end(scan);
}

static bool is_patient(void *has_hung, double waited_s)
{
    *(bool *)has_hung = waited_s > patience_s;
    return waited_s <= patience_s;
}

wj_status wj_scan_next(wj_scan *scan, wj_stand_in *stand_ins, size_t count, wj_error *error)
{
    if (!scan->pid)
        WJ_TRY(start(scan, stand_ins, count, error));
    wj_ipc ipc = {0};
    wj_status status = WJ_OK;
    bool has_hung = false;
    if (wj_ipc_receive(&ipc, scan->socket, is_patient, &has_hung)) {
        status = wj_stand_in_read(stand_ins, &ipc, error);
    } else {
        const siginfo_t ending = end(scan);
        wj_log("warning: the plugin %s %s as it was scanned", stand_ins->identity.library,
               has_hung ? "did not answer" : wj_say_ending(ending.si_code, ending.si_status).text);
    }
    wj_ipc_clear(&ipc);
    return status;
}
