#include "formats/dataset.h"

#include "base/machine.h"
#include "base/message.h"
#include "formats/dataset_protocol.h"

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

// libhdf5 takes some kilobytes for each chunk of a slab, however small the chunks are.
enum { MOST_CHUNKS = 4096 };

typedef struct wj_dataset {
    pid_t child; // 0 once it has ended
    int socket, memory;
    void *room;
    size_t room_bytes;
    wj_dataset_layout layout;
} wj_dataset;

static _Thread_local wj_link_gate gate;

void wj_array_set_gate(wj_link_gate new_gate)
{
    gate = new_gate;
}

// Returns an errno. The child hears no signal but its own timer's: one that stops us must let a read finish.
static int spawn(wj_dataset *self, int socket, char *const *arguments)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGPROF);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    // The memory waits at 0, since either descriptor may have the number that the other is to get.
    const int moves[][2] = {{self->memory, 0}, {socket, WJ_DATASET_SOCKET}, {0, WJ_DATASET_MEMORY}};
    int fault = 0;
    for (size_t i = 0; !fault && i < sizeof moves / sizeof *moves; i++)
        fault = posix_spawn_file_actions_adddup2(&actions, moves[i][0], moves[i][1]);
    if (!fault)
        fault = posix_spawn(&self->child, arguments[0], &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return fault;
}

static wj_status start(wj_dataset *self, char *file, const char *name, wj_error *error)
{
    char program[PATH_MAX], dataset[PATH_MAX];
    int ends[2] = {-1, -1};
    if (!wj_find_module("src/datasets", WJ_DATASET_PROGRAM, program))
        return wj_fail(
            error, WJ_BAD_INPUT,
            "cannot read %s: this warpjack was built without libhdf5-dev, libmatio-dev and liblzf-dev", file);
    snprintf(dataset, sizeof dataset, "%s", name);
    self->memory = memfd_create("dataset", MFD_CLOEXEC);
    const int fault = self->memory < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0
                          ? errno
                          : spawn(self, ends[1], (char *[]){program, file, dataset, NULL});
    self->socket = ends[0];
    if (ends[1] >= 0)
        close(ends[1]);
    return fault ? wj_fail(error, WJ_FAILED, "cannot start %s: %s", program, strerror(fault)) : WJ_OK;
}

// Returns how it ended, as waitpid tells that.
static int stop(wj_dataset *self)
{
    int ending = 0;
    if (self->child > 0) {
        kill(self->child, SIGKILL);
        while (waitpid(self->child, &ending, 0) < 0 && errno == EINTR)
            ;
    }
    self->child = 0;
    return ending;
}

static wj_status explain_silence(const wj_array *array, wj_error *error)
{
    const int ending = stop(array->dataset);
    if (!WIFSIGNALED(ending))
        return wj_fail(error, WJ_FAILED, "cannot read %s: %s ended with status %d", array->path,
                       WJ_DATASET_PROGRAM, WEXITSTATUS(ending));
    if (WTERMSIG(ending) == SIGKILL)
        return wj_fail(error, WJ_FAILED, "cannot read %s: %s was killed, perhaps for lack of memory",
                       array->path, WJ_DATASET_PROGRAM);
    return wj_fail(error, WJ_BAD_INPUT, "cannot read %s: the file is damaged, and its reader %s", array->path,
                   WTERMSIG(ending) == SIGPROF ? "came to no end" : "crashed");
}

// Sends a request, if there is one, and waits for the next report.
static wj_status ask(const wj_array *array, const void *request, size_t bytes, wj_dataset_report *report,
                     wj_error *error)
{
    const int socket = array->dataset->socket;
    if ((request && TEMP_FAILURE_RETRY(send(socket, request, bytes, MSG_NOSIGNAL)) < 0) ||
        TEMP_FAILURE_RETRY(recv(socket, report, sizeof *report, 0)) != sizeof *report)
        return explain_silence(array, error);
    report->text[sizeof report->text - 1] = '\0';
    if (report->kind == WJ_REPORT_FAILURE)
        return wj_fail(error, WJ_BAD_INPUT, "cannot read %s: %s", array->path, report->text);
    return WJ_OK;
}

// A damaged file may have corrupted the child, so its word is not taken for what could harm us.
static wj_status take_layout(wj_array *array, const wj_dataset_layout *layout, wj_error *error)
{
    bool is_valid = layout->rank <= WJ_ARRAY_MAX_RANK && wj_scalar_is_known(layout->part);
    array->count = 1;
    for (size_t i = 0; is_valid && i < layout->rank; i++) {
        array->dims[layout->is_matlab ? layout->rank - 1 - i : i] = layout->dims[i];
        is_valid = !__builtin_mul_overflow(array->count, layout->dims[i], &array->count);
    }
    if (!is_valid || array->count > SIZE_MAX / 16)
        return wj_fail(error, WJ_BAD_INPUT, "cannot read %s: the file is damaged", array->path);
    if (array->count == 0)
        return wj_fail(error, WJ_BAD_INPUT, "%s holds an empty array", array->path);
    array->dataset->layout = *layout;
    array->rank = layout->rank;
    array->part = layout->part;
    array->is_complex = layout->is_complex;
    array->is_fortran = layout->is_matlab;
    array->is_vector = array->rank <= 1 || (layout->is_matlab && array->rank == 2 &&
                                            (array->dims[0] == 1 || array->dims[1] == 1));
    array->notes = layout->notes;
    array->notes.unit[sizeof array->notes.unit - 1] = '\0';
    array->notes.sofa_convention[sizeof array->notes.sofa_convention - 1] = '\0';
    array->notes.sofa_type[sizeof array->notes.sofa_type - 1] = '\0';
    array->notes.scan_group[sizeof array->notes.scan_group - 1] = '\0';
    return WJ_OK;
}

wj_status wj_dataset_open(wj_array *array, wj_error *error)
{
    char file[PATH_MAX];
    const char *name = wj_path_split_dataset(array->path, file);
    uint64_t bytes = 0;
    WJ_TRY(wj_input_open(file, &array->fd, &bytes, error));
    array->open = true;
    array->dataset = malloc(sizeof *array->dataset);
    if (!array->dataset)
        return wj_out_of_memory(error);
    *array->dataset = (wj_dataset){.socket = -1, .memory = -1};
    WJ_TRY(start(array->dataset, file, name ? name : "", error));

    wj_dataset_report report = {0};
    WJ_TRY(ask(array, NULL, 0, &report, error));
    while (report.kind == WJ_REPORT_FILE) {
        if (!gate.admit)
            return wj_fail(error, WJ_BAD_INPUT, "%s leads to another file, which cannot be read here", file);
        if (gate.admit(gate.context, file, report.text, error) != WJ_OK)
            return wj_within(error, "%s leads to another file", array->path);
        WJ_TRY(ask(array, "y", 1, &report, error));
    }
    return take_layout(array, &report.layout, error);
}

static size_t stored_axis(const wj_array *array, size_t axis)
{
    return array->is_fortran ? array->rank - 1 - axis : axis;
}

// Whole chunks, so that each is unpacked once.
static size_t choose_span(const wj_dataset_layout *layout, size_t axis, size_t enough)
{
    const size_t length = layout->rank ? layout->dims[axis] : 1, grain = layout->chunk[axis];
    if (grain == 0 || grain >= length)
        return grain == 0 && enough < length ? enough : length;
    size_t most = MOST_CHUNKS;
    for (size_t i = 0; i < layout->rank; i++)
        most /= i == axis || layout->chunk[i] == 0 ? 1 : (layout->dims[i] - 1) / layout->chunk[i] + 1;
    const size_t wanted = (enough - 1) / grain + 1, span = grain * (most < 1        ? 1
                                                                    : most < wanted ? most
                                                                                    : wanted);
    return span < length ? span : length;
}

wj_status wj_dataset_make_room(const wj_array *array, size_t axis, size_t bytes, size_t *span,
                               unsigned char **room, wj_error *error)
{
    wj_dataset *self = array->dataset;
    const size_t index_bytes = wj_array_index_bytes(array, axis), most_bytes = wj_usable_memory() / 4;
    // Where whole chunks do not fit, each is unpacked several times.
    for (*span = choose_span(&self->layout, stored_axis(array, axis), (bytes - 1) / index_bytes + 1);;
         *span = (*span + 1) / 2) {
        self->room_bytes = *span * index_bytes;
        void *mapped = self->room_bytes <= most_bytes && ftruncate(self->memory, (off_t)self->room_bytes) == 0
                           ? mmap(NULL, self->room_bytes, PROT_READ, MAP_SHARED, self->memory, 0)
                           : MAP_FAILED;
        if (mapped != MAP_FAILED) {
            *room = self->room = mapped;
            return WJ_OK;
        }
        if (*span == 1)
            return wj_fail(error, WJ_NO_MEMORY, "not enough memory to read %s, which takes %s at a time",
                           array->path, wj_say_bytes((double)index_bytes).text);
    }
}

wj_status wj_dataset_read(const wj_array *array, wj_slab slab, wj_error *error)
{
    wj_dataset_report report;
    slab.axis = stored_axis(array, slab.axis);
    return ask(array, &slab, sizeof slab, &report, error);
}

void wj_dataset_close(wj_array *array)
{
    wj_dataset *self = array->dataset;
    if (!self)
        return;
    stop(self);
    if (self->room)
        munmap(self->room, self->room_bytes);
    if (self->socket >= 0)
        close(self->socket);
    if (self->memory >= 0)
        close(self->memory);
    free(self);
    array->dataset = NULL;
}
