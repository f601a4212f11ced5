#include "jack/pipewire.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

bool wj_jack_is_pipewire(void)
{
    const char *(*version)(void) = NULL;
    *(void **)&version = dlsym(RTLD_DEFAULT, "jack_get_version_string"); // jack1 lacks it
    return version && strstr(version(), "PipeWire");
}

static const char *variable_or(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

// A PipeWire that was killed leaves its socket behind, so this connects to it.
static bool is_running(void)
{
    const char *folder = variable_or("PIPEWIRE_RUNTIME_DIR", getenv("XDG_RUNTIME_DIR"));
    const char *name = variable_or("PIPEWIRE_REMOTE", "pipewire-0");
    if (!folder && *name != '/')
        return false;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/%s", *name == '/' ? "" : folder, name);
    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return false;
    const bool answers = connect(fd, (const struct sockaddr *)&address, sizeof address) == 0;
    close(fd);
    return answers;
}

bool wj_pipewire_is_out_of_reach(void)
{
    return !wj_jack_is_pipewire() && is_running();
}

static bool has_pw_jack(void)
{
    for (const char *folder = variable_or("PATH", ""); *folder; folder += strspn(folder, ":")) {
        const int length = (int)strcspn(folder, ":");
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s/pw-jack", length, folder);
        if (access(path, X_OK) == 0)
            return true;
        folder += length;
    }
    return false;
}

bool wj_pipewire_can_stand_in(const char *server)
{
    return !server && !getenv("JACK_DEFAULT_SERVER") && wj_pipewire_is_out_of_reach() && has_pw_jack();
}

void wj_pipewire_restart(int count, char **arguments)
{
    char launcher[] = "pw-jack", program[PATH_MAX];
    char **words = calloc((size_t)count + 3, sizeof *words);
    // With the server named, a pw-jack that fails to change our libjack cannot send us round in circles.
    if (words && realpath("/proc/self/exe", program) && setenv("JACK_DEFAULT_SERVER", "default", 1) == 0) {
        words[0] = launcher;
        words[1] = program;
        memcpy(words + 2, arguments, (size_t)count * sizeof *words);
        execvp(launcher, words);
    }
    free(words);
}
