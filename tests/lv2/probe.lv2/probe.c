// An LV2 plugin whose sound shows whether the host serves it. It gives gain * its delayed input + offset,
// where the gain arrives by way of the worker and the offset from a state. It is silent if an atom port is
// amiss. An input sample of CUE + n makes it n frames later than its control says, from the next run on.
#include <lv2/atom/atom.h>
#include <lv2/buf-size/buf-size.h>
#include <lv2/core/lv2_util.h>
#include <lv2/options/options.h>
#include <lv2/state/state.h>
#include <lv2/worker/worker.h>

#include <stdlib.h>

enum { IN, OUT, GAIN, DELAY, LATENCY, BLOCK, EVENTS, NOTICES, PORT_COUNT };
enum { LINE_FRAMES = 1024, NOTICE_BYTES = 300000, CUE = 1000 };

typedef struct probe {
    float *ports[PORT_COUNT];
    const LV2_Worker_Schedule *schedule;
    LV2_URID sequence_type, offset_key;
    int32_t longest_block;
    float asked_gain, answered_gain, gain, offset;
    float line[LINE_FRAMES];
    uint32_t now, extra_delay;
} probe;

static LV2_Handle instantiate(const LV2_Descriptor *descriptor, double rate, const char *bundle,
                              const LV2_Feature *const *features)
{
    (void)descriptor, (void)rate, (void)bundle;
    const LV2_URID_Map *map = lv2_features_data(features, LV2_URID__map);
    const LV2_Options_Option *option = lv2_features_data(features, LV2_OPTIONS__options);
    probe *self = map && option ? calloc(1, sizeof *self) : NULL;
    if (!self)
        return NULL;
    for (; option->key; option++)
        if (option->key == map->map(map->handle, LV2_BUF_SIZE__maxBlockLength))
            self->longest_block = *(const int32_t *)option->value;
    self->schedule = lv2_features_data(features, LV2_WORKER__schedule);
    self->sequence_type = map->map(map->handle, LV2_ATOM__Sequence);
    self->offset_key = map->map(map->handle, "urn:test:offset");
    return self;
}

static void connect_port(LV2_Handle handle, uint32_t port, void *buffer)
{
    ((probe *)handle)->ports[port] = buffer;
}

static void activate(LV2_Handle handle)
{
    memset(((probe *)handle)->line, 0, sizeof(float) * LINE_FRAMES);
}

static bool use_atoms(const probe *self)
{
    const LV2_Atom *events = (LV2_Atom *)self->ports[EVENTS];
    LV2_Atom *notices = (LV2_Atom *)self->ports[NOTICES];
    const bool are_ready = events->type == self->sequence_type &&
                           events->size == sizeof(LV2_Atom_Sequence_Body) && notices->size >= NOTICE_BYTES;
    ((char *)(notices + 1))[notices->size - 1] = 1;
    *notices = *events;
    return are_ready;
}

static void run(LV2_Handle handle, uint32_t frames)
{
    probe *self = handle;
    const uint32_t delay = (uint32_t)*self->ports[DELAY] + self->extra_delay;
    const float gain = use_atoms(self) ? self->gain : 0;
    if (self->asked_gain != *self->ports[GAIN]) {
        self->asked_gain = *self->ports[GAIN];
        self->schedule->schedule_work(self->schedule->handle, sizeof(float), &self->asked_gain);
    }
    for (uint32_t i = 0; i < frames; i++, self->now++) {
        self->line[self->now % LINE_FRAMES] = self->ports[IN][i];
        if (self->ports[IN][i] >= CUE)
            self->extra_delay = (uint32_t)self->ports[IN][i] - CUE;
        self->ports[IN][i] = 99; // as some plugins do
        self->ports[OUT][i] = gain * self->line[(self->now - delay) % LINE_FRAMES] + self->offset;
    }
    *self->ports[LATENCY] = (float)delay;
    *self->ports[BLOCK] = (float)self->longest_block;
}

static LV2_Worker_Status work(LV2_Handle handle, LV2_Worker_Respond_Function respond,
                              LV2_Worker_Respond_Handle asker, uint32_t size, const void *message)
{
    (void)handle;
    void *volatile memory = malloc(size); // which the process thread may not
    free(memory);
    return respond(asker, size, message);
}

static LV2_Worker_Status take_response(LV2_Handle handle, uint32_t size, const void *message)
{
    memcpy(&((probe *)handle)->answered_gain, message, size);
    return LV2_WORKER_SUCCESS;
}

static LV2_Worker_Status end_run(LV2_Handle handle)
{
    probe *self = handle;
    self->gain = self->answered_gain;
    return LV2_WORKER_SUCCESS;
}

static LV2_State_Status restore(LV2_Handle handle, LV2_State_Retrieve_Function retrieve,
                                LV2_State_Handle state, uint32_t flags, const LV2_Feature *const *features)
{
    (void)features;
    probe *self = handle;
    size_t size = 0;
    uint32_t type = 0;
    const float *offset = retrieve(state, self->offset_key, &size, &type, &flags);
    self->offset = offset ? *offset : 0;
    return LV2_STATE_SUCCESS;
}

static const void *extension_data(const char *uri)
{
    static const LV2_Worker_Interface worker = {work, take_response, end_run};
    static const LV2_State_Interface state = {NULL, restore};
    if (strcmp(uri, LV2_WORKER__interface) == 0)
        return &worker;
    return strcmp(uri, LV2_STATE__interface) == 0 ? &state : NULL;
}

LV2_SYMBOL_EXPORT const LV2_Descriptor *lv2_descriptor(uint32_t index)
{
    static const LV2_Descriptor descriptor = {
        "urn:test:probe", instantiate, connect_port, activate, run, NULL, free, extension_data};
    return index == 0 ? &descriptor : NULL;
}
