#include "datasets/datasets.h"

#include "base/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

// Far slower than any filter unpacks.
static const double least_seconds = 5, bytes_per_second = 1e6;

// The files that are being read, as they were at first.
typedef struct source {
    struct source *next;
    struct stat info;
    char path[];
} source;

static source *sources;
static wj_dataset_report report;

static void tell(wj_report_kind kind)
{
    report.kind = kind;
    if (send(WJ_DATASET_SOCKET, &report, sizeof report, MSG_NOSIGNAL) < 0)
        _exit(EXIT_FAILURE);
}

void wj_give_up(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(report.text, sizeof report.text, format, arguments);
    va_end(arguments);
    for (char *at = report.text; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = ' ';
    tell(WJ_REPORT_FAILURE);
    _exit(EXIT_FAILURE);
}

// The timer counts processor time, so a slow disk or a busy machine is not taken for a loop.
void wj_allow_work(double bytes)
{
    const double seconds = fmin(least_seconds + bytes / bytes_per_second, 1e6);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = (time_t)seconds}, NULL);
}

static void add_source(const char *path)
{
    const size_t bytes = strlen(path) + 1;
    source *added = malloc(sizeof *added + bytes);
    if (!added || stat(path, &added->info) != 0)
        wj_give_up("%s", strerror(errno));
    memcpy(added->path, path, bytes);
    added->next = sources;
    sources = added;
}

void wj_ask_for_file(const char *path)
{
    for (const source *known = sources; known; known = known->next)
        if (strcmp(known->path, path) == 0)
            return;
    snprintf(report.text, sizeof report.text, "%s", path);
    tell(WJ_REPORT_FILE);
    if (recv(WJ_DATASET_SOCKET, &(char){0}, 1, 0) != 1)
        _exit(EXIT_FAILURE);
    add_source(path);
}

// libhdf5 gives zeros for what lies past the end of a file, as when a writer has begun it again.
static void check_sources(void)
{
    struct stat now;
    for (const source *file = sources; file; file = file->next)
        if (stat(file->path, &now) == 0 && now.st_ino == file->info.st_ino &&
            now.st_size < file->info.st_size)
            wj_give_up("the file was cut short while it was being read");
}

// Whatever a damaged file makes a library do, it stays in this process, and off the terminal.
static void confine(void)
{
    closefrom(WJ_DATASET_MEMORY + 1);
    const int nowhere = open("/dev/null", O_RDWR), score = open("/proc/self/oom_score_adj", O_WRONLY);
    for (int fd = 0; nowhere >= 0 && fd <= STDERR_FILENO; fd++)
        dup2(nowhere, fd);
    if (score >= 0)
        dprintf(score, "1000");
    prctl(PR_SET_DUMPABLE, 0);
    const rlim_t memory = wj_usable_memory();
    setrlimit(RLIMIT_DATA, &(struct rlimit){memory, memory});
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) // a virtual dataset keeps all its sources open
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

typedef enum format { PLAIN_HDF5, MATLAB_HDF5, MATLAB_OWN } format;

// MATLAB's header ends with its version and two letters, in the byte order of the file.
static format find_format(const char *path, bool is_named_mat)
{
    char header[128] = "";
    FILE *file = fopen(path, "rb");
    if (!file)
        wj_give_up("%s", strerror(errno));
    const bool is_whole = fread(header, sizeof header, 1, file) == 1;
    fclose(file);
    if (is_whole && (memcmp(header + 124, "\0\2IM", 4) == 0 || memcmp(header + 124, "\2\0MI", 4) == 0))
        return MATLAB_HDF5;
    return is_named_mat || strncmp(header, "MATLAB", 6) == 0 ? MATLAB_OWN : PLAIN_HDF5;
}

static void *map_room(void)
{
    struct stat info;
    void *room =
        fstat(WJ_DATASET_MEMORY, &info) == 0
            ? mmap(NULL, (size_t)info.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, WJ_DATASET_MEMORY, 0)
            : MAP_FAILED;
    if (room == MAP_FAILED)
        wj_give_up("%s", strerror(errno));
    return room;
}

int main(int count, char **arguments)
{
    char path[PATH_MAX], name[PATH_MAX];
    if (count != 3 || fcntl(WJ_DATASET_MEMORY, F_GETFD) < 0) {
        fputs("warpjack starts this program itself, to read HDF5 and MATLAB files\n", stderr);
        return 2;
    }
    confine();
    wj_allow_work(0);
    if (!realpath(arguments[1], path))
        wj_give_up("%s", strerror(errno));
    add_source(path);
    const char *relative = arguments[2] + strspn(arguments[2], "/");
    snprintf(name, sizeof name, "%s%s", *relative ? "/" : "", relative);

    const char *extension = strrchr(arguments[1], '.');
    const format kind = find_format(path, extension && strcasecmp(extension, ".mat") == 0);
    if (kind == MATLAB_OWN)
        wj_matlab_open(path, name, &report.layout);
    else
        wj_hdf5_open(path, name, kind == MATLAB_HDF5, &report.layout);
    tell(WJ_REPORT_LAYOUT);

    void *room = NULL;
    for (wj_slab slab; recv(WJ_DATASET_SOCKET, &slab, sizeof slab, 0) == sizeof slab;) {
        room = room ? room : map_room();
        (kind == MATLAB_OWN ? wj_matlab_read : wj_hdf5_read)(&report.layout, slab, room);
        check_sources();
        tell(WJ_REPORT_SLAB);
    }
    _exit(EXIT_SUCCESS);
}
