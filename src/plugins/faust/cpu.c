// The CPU half of `faust`: the program as a shared library, which plays one instance after another.
#include "base/message.h"
#include "faust/compile.h"
#include "faust/program.h"
#include "plugins/faust/rack.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

typedef struct player {
    int fd;
    void *library;
    void (*play)(const wj_faust_job *job, unsigned instance);
    wj_faust_job job;
    wj_faust_keyboard keyboard;
    float *samples; // [outputs][period], of one instance that is to be summed
    double *sums;   // the same
} player;

static void unload(wj_node *node)
{
    const player *self = node->state;
    if (self->library)
        dlclose(self->library);
    if (self->fd >= 0)
        close(self->fd);
}

// It is loaded from memory, since the cache may change under it, or lie where no code may run. The descriptor
// stays open, or the next library would get its path and be taken for it.
static wj_status load(player *self, wj_blob library, wj_error *error)
{
    char path[64];
    self->fd = memfd_create("faust", MFD_CLOEXEC);
    if (self->fd < 0 || write(self->fd, library.data, library.bytes) != (ssize_t)library.bytes)
        return wj_fail(error, WJ_FAILED, "cannot load the compiled program: %s", strerror(errno));
    snprintf(path, sizeof path, "/proc/self/fd/%d", self->fd);
    self->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return self->library ? WJ_OK
                         : wj_fail(error, WJ_FAILED, "cannot load the compiled program: %s", dlerror());
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    wj_faust_rack *rack = node->setup;
    player *self = node->state = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    wj_blob library = {0};
    WJ_TRY(node->error->status);
    WJ_TRY(wj_faust_compile_for_cpu(rack->program->code.text, &library, node->error));
    rack->unload = unload;
    const wj_status status = load(self, library, node->error);
    free(library.data);
    WJ_TRY(status);

    void (*prepare)(const void *shared, int sample_rate) = NULL;
    const unsigned *lanes = dlsym(self->library, "wj_lanes");
    *(void **)&prepare = dlsym(self->library, "wj_prepare");
    *(void **)&self->play = dlsym(self->library, "wj_play");
    if (!lanes || !prepare || !self->play)
        return wj_fail(node->error, WJ_FAILED, "the compiled program lacks its entry points");
    if (rack->scale != 0) {
        self->samples =
            wj_allocate(node, WJ_MEMORY_LOCAL, rack->outputs, node->period * sizeof *self->samples);
        self->sums = wj_allocate(node, WJ_MEMORY_LOCAL, rack->outputs, node->period * sizeof *self->sums);
    }
    WJ_TRY(wj_faust_job_create(node, *lanes, &self->job, &self->keyboard));
    prepare(self->job.shared, (int)lround(node->rate_hz));
    return WJ_OK;
}

WJ_REALTIME static void take_message(const wj_faust_keyboard *keyboard, wj_midi_event event)
{
    const bool is_note_on = (event.bytes[0] & 0xF0) == WJ_NOTE_ON;
    uint64_t lowest = UINT64_MAX;
    wj_faust_player_follow(keyboard->player, event);
    for (uint32_t v = 0; v < keyboard->count; v++) {
        if (!is_note_on)
            wj_faust_follow(keyboard, keyboard->player, v, event);
        else if (wj_faust_rank(keyboard, v, event) < lowest)
            lowest = wj_faust_rank(keyboard, v, event);
    }
    if (is_note_on)
        wj_faust_start(keyboard, keyboard->player, lowest % WJ_FAUST_MAX_VOICES, event);
}

WJ_REALTIME static void sum_instances(const wj_faust_rack *rack, const player *self, wj_faust_job job)
{
    const size_t count = (size_t)rack->outputs * job.frames;
    float *out = job.out;
    job.out = self->samples;
    job.out_strides.instance = 0;
    memset(self->sums, 0, count * sizeof *self->sums);
    for (unsigned instance = 0; instance < job.instances; instance++) {
        self->play(&job, instance);
        for (size_t i = 0; i < count; i++)
            self->sums[i] += self->samples[i];
    }
    for (size_t i = 0; i < count; i++)
        out[i] = (float)self->sums[i] * rack->scale;
}

WJ_REALTIME static wj_status process(wj_node *node, const wj_block *block)
{
    const player *self = node->state;
    wj_faust_job job = self->job;
    job.controls = block->coefficients;
    job.in = block->in;
    job.out = block->out;
    for (uint32_t v = 0; v < self->keyboard.count; v++)
        wj_faust_advance(&self->keyboard.notes[v], job.frames);
    for (uint32_t i = 0; block->midi_in && i < block->midi_in->count; i++)
        take_message(&self->keyboard, block->midi_in->events[i]);
    if (self->sums)
        sum_instances(node->setup, self, job);
    for (unsigned instance = 0; !self->sums && instance < job.instances; instance++)
        self->play(&job, instance);
    return WJ_OK;
}

const wj_half wj_faust_cpu = {.size = sizeof(wj_half), .name = "faust", .create = create, .process = process};
