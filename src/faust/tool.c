#include "faust/tool.h"

#include "base/clock.h"
#include "base/machine.h"
#include "base/message.h"
#include "formats/text.h"
#include "isolation/child.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEFAULT_SECONDS = 60, MOST_SECONDS = 3600, MAX_OUTPUT_BYTES = 64 << 20, POLL_US = 2000 };
// Of address space. Faust's libraries and stacks alone take nearly the least.
static const double least_bytes = 1.5e9, most_bytes = 4e9;

// The limits must hold before the compiler starts programs of its own. That of CPU time ends it even if we
// are killed. It gives way to the sound, and leaves its temporary files where we remove them.
static const char script[] = "set -f; unset FAUST_LIB_PATH; export TMPDIR=. LC_ALL=C; ulimit -c 0; "
                             "ulimit -v $1 2>&-; ulimit -t $2 2>&-; exec nice \"$3\" $4";

bool wj_blob_load(const char *path, size_t max_bytes, wj_blob *blob)
{
    struct stat info;
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const bool fits =
        fd >= 0 && fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && (size_t)info.st_size <= max_bytes;
    *blob = fits ? (wj_blob){calloc((size_t)info.st_size + 1, 1), (size_t)info.st_size, info.st_uid}
                 : (wj_blob){0};
    if (blob->data && read(fd, blob->data, blob->bytes) != (ssize_t)blob->bytes) {
        free(blob->data);
        *blob = (wj_blob){0};
    }
    if (fd >= 0)
        close(fd);
    return blob->data;
}

const char *wj_setting_or(const char *name, const char *otherwise)
{
    const char *setting = getenv(name);
    return setting && *setting ? setting : otherwise;
}

// The path is absolute, since it runs in another folder. Its links stay, since a compiler may go by its name.
static bool is_at(wj_tool *tool, const char *folder, size_t length, const char *program)
{
    char here[PATH_MAX] = "";
    struct stat info;
    if ((length ? folder[0] : program[0]) != '/' && !getcwd(here, sizeof here))
        return false;
    return snprintf(tool->path, PATH_MAX, "%s%s%.*s%s%s", here, *here ? "/" : "", (int)length, folder,
                    length ? "/" : "", program) < PATH_MAX &&
           stat(tool->path, &info) == 0 && S_ISREG(info.st_mode) && access(tool->path, X_OK) == 0;
}

bool wj_tool_find(wj_tool *tool, const char *program)
{
    if (strchr(program, '/'))
        return is_at(tool, "", 0, program);
    for (const char *folders = wj_setting_or("PATH", "/usr/bin"); *folders; folders += *folders == ':') {
        const size_t length = strcspn(folders, ":");
        if (length > 0 && is_at(tool, folders, length, program))
            return true;
        folders += length;
    }
    return false;
}

wj_status wj_tool_open(wj_tool *tool, wj_error *error)
{
    const char *temporary = wj_setting_or("TMPDIR", "/tmp");
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, &tool->former_mask);
    snprintf(tool->folder, sizeof tool->folder, "%s/warpjack-faust-XXXXXX", temporary);
    if (mkdtemp(tool->folder))
        return WJ_OK;
    tool->folder[0] = '\0';
    return wj_fail(error, WJ_FAILED, "cannot make a folder in %s: %s", temporary, strerror(errno));
}

void wj_tool_close(wj_tool *tool)
{
    DIR *folder = tool->folder[0] ? opendir(tool->folder) : NULL;
    if (folder) {
        for (const struct dirent *file = NULL; (file = readdir(folder));)
            unlinkat(dirfd(folder), file->d_name, 0);
        closedir(folder);
        rmdir(tool->folder);
    }
    pthread_sigmask(SIG_SETMASK, &tool->former_mask, NULL);
}

wj_status wj_tool_write(const wj_tool *tool, const char *name, const char *text, wj_error *error)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", tool->folder, name);
    FILE *file = fopen(path, "we");
    const bool is_written = file && fputs(text, file) >= 0;
    if (file && fclose(file) == 0 && is_written)
        return WJ_OK;
    return wj_fail(error, WJ_FAILED, "cannot write %s: %s", path, strerror(errno));
}

wj_status wj_tool_read(const wj_tool *tool, const char *name, wj_blob *blob, wj_error *error)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", tool->folder, name);
    if (wj_blob_load(path, MAX_OUTPUT_BYTES, blob))
        return WJ_OK;
    return wj_fail(error, WJ_BAD_INPUT, "%s gave no code, or more than the limit of %s", tool->name,
                   wj_say_bytes(MAX_OUTPUT_BYTES).text);
}

// Returns an errno. It gets a process group, so that all its programs can be killed.
static int spawn(const wj_tool *tool, char *const *words, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_init(&actions);
    const bool is_planned =
        posix_spawn_file_actions_addchdir_np(&actions, tool->folder) == 0 &&
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) == 0 &&
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "log", O_WRONLY | O_CREAT | O_TRUNC,
                                         0600) == 0 &&
        posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO) == 0 &&
        posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1) == 0;
    const int fault =
        is_planned ? posix_spawn(pid, "/bin/sh", &actions, &attributes, words, environ) : ENOMEM;
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return fault;
}

static bool is_interrupted(void)
{
    sigset_t pending;
    sigpending(&pending);
    return wj_children_are_hurried || sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}

// Returns false if it had to be killed.
static bool await(wj_tool *tool, pid_t pid, double limit_s, siginfo_t *ending)
{
    const int64_t start_ns = wj_now_ns();
    *ending = (siginfo_t){0};
    while (waitid(P_PID, (id_t)pid, ending, WEXITED | WNOHANG | WNOWAIT) == 0 && !ending->si_pid &&
           tool->spent_s + wj_seconds_since(start_ns) < limit_s && !is_interrupted())
        wj_sleep_us(POLL_US);
    kill(-pid, SIGKILL);
    while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        ;
    tool->spent_s += wj_seconds_since(start_ns);
    return ending->si_pid;
}

static void read_log(wj_tool *tool)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/log", tool->folder);
    FILE *file = fopen(path, "re");
    tool->log[file ? fread(tool->log, 1, sizeof tool->log - 1, file) : 0] = '\0';
    if (file)
        fclose(file);
}

wj_status wj_tool_run(wj_tool *tool, const char *arguments, bool *succeeded, wj_error *error)
{
    const char *setting = getenv("WARPJACK_COMPILE_SECONDS");
    size_t seconds = DEFAULT_SECONDS;
    if (setting && (!wj_parse_count(setting, strlen(setting), MOST_SECONDS, &seconds) || seconds == 0))
        return wj_fail(error, WJ_BAD_INPUT, "WARPJACK_COMPILE_SECONDS must be from 1 to %d, not '%s'",
                       MOST_SECONDS, setting);
    const double bytes = fmin(fmax((double)wj_usable_memory() / 2, least_bytes), most_bytes);
    char kilobytes[32], cpu_seconds[32];
    snprintf(kilobytes, sizeof kilobytes, "%.0f", bytes / 1024);
    snprintf(cpu_seconds, sizeof cpu_seconds, "%zu", seconds + 1);
    const char *words[] = {"sh", "-c", script, "sh", kilobytes, cpu_seconds, tool->path, arguments, NULL};
    pid_t pid = 0;
    siginfo_t ending;
    const int fault = spawn(tool, (char *const *)words, &pid);
    if (fault)
        return wj_fail(error, WJ_FAILED, "cannot start %s: %s", tool->name, strerror(fault));
    if (!await(tool, pid, (double)seconds, &ending))
        return is_interrupted() ? wj_fail(error, WJ_FAILED, "%s was interrupted", tool->name)
                                : wj_fail(error, WJ_BAD_INPUT,
                                          "%s took more than the limit of %zu s (WARPJACK_COMPILE_SECONDS)",
                                          tool->name, seconds);
    read_log(tool);
    *succeeded = ending.si_code == CLD_EXITED && ending.si_status == 0;
    if (!*succeeded && (strstr(tool->log, "bad_alloc") || strcasestr(tool->log, "out of memory") ||
                        strstr(tool->log, "memory exhausted")))
        return wj_fail(error, WJ_BAD_INPUT, "%s needed more than the limit of %s", tool->name,
                       wj_say_bytes(bytes).text);
    if (ending.si_code != CLD_EXITED)
        return wj_fail(error, WJ_BAD_INPUT, "%s %s on this program", tool->name,
                       wj_say_ending(ending.si_code, ending.si_status).text);
    return WJ_OK;
}
