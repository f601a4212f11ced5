// Three LV2 plugins whose sound shows what the host has told them.
//
// The witness gives its input times the number in its file, plus the sum of its controls. Its worker fails on
// a file that starts with '!', and quietly keeps the old one for any other without a number.
//
// The echo gives each note-on's number on its frame. It sends MIDI on with notes raised by its input's
// sample, writes note-offs as note-ons without velocity, and puts messages that are not valid among them. It
// adds the value of controller 20 to its output, and its restart lasts while there is a file `hold`.
//
// The clock gives how many positions it has had, and the fields of the last.
#include <lv2/atom/forge.h>
#include <lv2/core/lv2_util.h>
#include <lv2/midi/midi.h>
#include <lv2/patch/patch.h>
#include <lv2/state/state.h>
#include <lv2/time/time.h>
#include <lv2/worker/worker.h>

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { EVENTS, NOTICES, IN, OUT, MODE, SIZE, RATIO, LEVEL, CUTOFF, KICK, KICKS, PEAK, PORT_COUNT };
enum { TIME_FIELDS = 7 };

typedef struct file {
    float factor;
    char path[1024];
} file;

typedef struct witness {
    float *ports[PORT_COUNT];
    const LV2_Worker_Schedule *schedule;
    LV2_Atom_Forge forge;
    LV2_URID midi, set, get, property, value, factor, position, time_keys[TIME_FIELDS];
    file file;
    float kicks, peak, controller, time[1 + TIME_FIELDS];
} witness;

static LV2_Handle instantiate(const LV2_Descriptor *descriptor, double rate, const char *bundle,
                              const LV2_Feature *const *features)
{
    (void)descriptor, (void)rate, (void)bundle;
    static const char *const time_keys[] = {LV2_TIME__frame,   LV2_TIME__speed,   LV2_TIME__beatsPerMinute,
                                            LV2_TIME__bar,     LV2_TIME__barBeat, LV2_TIME__beatsPerBar,
                                            LV2_TIME__beatUnit};
    LV2_URID_Map *map = lv2_features_data(features, LV2_URID__map);
    witness *self = map ? malloc(sizeof *self) : NULL;
    if (!self)
        return NULL;
    *self = (witness){.schedule = lv2_features_data(features, LV2_WORKER__schedule),
                      .midi = map->map(map->handle, LV2_MIDI__MidiEvent),
                      .set = map->map(map->handle, LV2_PATCH__Set),
                      .get = map->map(map->handle, LV2_PATCH__Get),
                      .property = map->map(map->handle, LV2_PATCH__property),
                      .value = map->map(map->handle, LV2_PATCH__value),
                      .factor = map->map(map->handle, "urn:test:witness#factor"),
                      .position = map->map(map->handle, LV2_TIME__Position),
                      .file = {1}};
    for (size_t i = 0; i < TIME_FIELDS; i++)
        self->time_keys[i] = map->map(map->handle, time_keys[i]);
    lv2_atom_forge_init(&self->forge, map);
    return self;
}

static void connect_port(LV2_Handle handle, uint32_t port, void *buffer)
{
    ((witness *)handle)->ports[port] = buffer;
}

static void start_notices(witness *self, LV2_Atom_Forge_Frame *sequence)
{
    LV2_Atom *notices = (LV2_Atom *)self->ports[NOTICES];
    lv2_atom_forge_set_buffer(&self->forge, (uint8_t *)notices, notices->size);
    lv2_atom_forge_sequence_head(&self->forge, sequence, 0);
}

static void tell_path(witness *self)
{
    LV2_Atom_Forge_Frame object;
    lv2_atom_forge_frame_time(&self->forge, 0);
    lv2_atom_forge_object(&self->forge, &object, 0, self->set);
    lv2_atom_forge_key(&self->forge, self->property);
    lv2_atom_forge_urid(&self->forge, self->factor);
    lv2_atom_forge_key(&self->forge, self->value);
    lv2_atom_forge_path(&self->forge, self->file.path, (uint32_t)strlen(self->file.path));
    lv2_atom_forge_pop(&self->forge, &object);
}

static void run_witness(LV2_Handle handle, uint32_t frames)
{
    witness *self = handle;
    LV2_Atom_Forge_Frame sequence;
    start_notices(self, &sequence);
    LV2_ATOM_SEQUENCE_FOREACH ((const LV2_Atom_Sequence *)self->ports[EVENTS], event) {
        const LV2_Atom_Object *object = (const LV2_Atom_Object *)&event->body;
        const LV2_Atom_URID *property = NULL;
        const LV2_Atom *path = NULL;
        lv2_atom_object_get(object, self->property, &property, self->value, &path, 0);
        if (object->body.otype == self->get)
            tell_path(self);
        if (object->body.otype == self->set && property && property->body == self->factor && path)
            self->schedule->schedule_work(self->schedule->handle, path->size, path + 1);
    }
    lv2_atom_forge_pop(&self->forge, &sequence);
    float sum = 0;
    for (int port = MODE; port <= KICK; port++)
        sum += *self->ports[port];
    for (uint32_t i = 0; i < frames; i++) {
        self->ports[OUT][i] = self->file.factor * self->ports[IN][i] + sum;
        self->peak = self->ports[IN][i] > self->peak ? self->ports[IN][i] : self->peak;
    }
    *self->ports[KICKS] = self->kicks += *self->ports[KICK];
    *self->ports[PEAK] = self->peak;
}

// Returns the file's first character, or 0 if the file holds a number.
static int load(const char *path, file *loaded)
{
    char text[32] = "?", *end = NULL;
    FILE *stream = *path == '/' ? fopen(path, "r") : NULL;
    if (stream && !fgets(text, sizeof text, stream))
        *text = '?';
    if (stream)
        fclose(stream);
    loaded->factor = strtof(text, &end);
    snprintf(loaded->path, sizeof loaded->path, "%s", path);
    return end == text ? *text : 0;
}

static LV2_Worker_Status work(LV2_Handle handle, LV2_Worker_Respond_Function respond,
                              LV2_Worker_Respond_Handle asker, uint32_t size, const void *path)
{
    (void)handle, (void)size;
    file loaded = {0};
    const int fault = load(path, &loaded);
    return fault == '!' ? LV2_WORKER_ERR_UNKNOWN
           : fault      ? LV2_WORKER_SUCCESS
                        : respond(asker, sizeof loaded, &loaded);
}

static LV2_Worker_Status take_response(LV2_Handle handle, uint32_t size, const void *message)
{
    memcpy(&((witness *)handle)->file, message, size);
    return LV2_WORKER_SUCCESS;
}

static LV2_State_Status restore(LV2_Handle handle, LV2_State_Retrieve_Function retrieve,
                                LV2_State_Handle state, uint32_t flags, const LV2_Feature *const *features)
{
    witness *self = handle;
    const LV2_State_Map_Path *paths = lv2_features_data(features, LV2_STATE__mapPath);
    size_t size = 0;
    uint32_t type = 0;
    const char *saved = retrieve(state, self->factor, &size, &type, &flags);
    if (!saved || !paths)
        return LV2_STATE_ERR_NO_PROPERTY;
    char *path = paths->absolute_path(paths->handle, saved);
    const int fault = load(path, &self->file);
    free(path);
    return fault ? LV2_STATE_ERR_UNKNOWN : LV2_STATE_SUCCESS;
}

static const void *extension_data(const char *uri)
{
    static const LV2_Worker_Interface worker = {work, take_response, NULL};
    static const LV2_State_Interface state = {NULL, restore};
    if (strcmp(uri, LV2_WORKER__interface) == 0)
        return &worker;
    return strcmp(uri, LV2_STATE__interface) == 0 ? &state : NULL;
}

static void send_midi(witness *self, int64_t frame, const uint8_t *bytes, uint32_t size)
{
    lv2_atom_forge_frame_time(&self->forge, frame);
    lv2_atom_forge_atom(&self->forge, size, self->midi);
    lv2_atom_forge_write(&self->forge, bytes, size);
}

static void run_echo(LV2_Handle handle, uint32_t frames)
{
    witness *self = handle;
    LV2_Atom_Forge_Frame sequence;
    start_notices(self, &sequence);
    memset(self->ports[OUT], 0, frames * sizeof(float));
    LV2_ATOM_SEQUENCE_FOREACH ((const LV2_Atom_Sequence *)self->ports[EVENTS], event) {
        const uint8_t *bytes = (const uint8_t *)(event + 1);
        const int64_t frame = event->time.frames;
        const bool is_on = event->body.type == self->midi && (bytes[0] & 0xF0) == LV2_MIDI_MSG_NOTE_ON;
        if (is_on)
            self->ports[OUT][frame] += (float)bytes[1];
        if (bytes[0] == LV2_MIDI_MSG_CONTROLLER && bytes[1] == 20)
            self->controller = bytes[2];
        if (!is_on && (bytes[0] & 0xF0) != LV2_MIDI_MSG_NOTE_OFF)
            continue;
        const uint8_t note = (uint8_t)((float)bytes[1] + self->ports[IN][frame]);
        send_midi(self, frame, (const uint8_t[]){0xF0, 1, 0xF7}, 3);
        send_midi(self, frame, (const uint8_t[]){0x90, 1}, 2);
        send_midi(self, frame, (const uint8_t[]){0x90, 0x81, 1}, 3);
        send_midi(self, frame, (const uint8_t[]){0x90 | (bytes[0] & 0x0F), note, is_on ? bytes[2] : 0}, 3);
    }
    lv2_atom_forge_pop(&self->forge, &sequence);
    for (uint32_t i = 0; i < frames; i++)
        self->ports[OUT][i] += self->controller;
}

static void stop_echo(LV2_Handle handle)
{
    (void)handle;
    if (access("hold", F_OK) == 0)
        fputs("holding\n", stderr);
    while (access("hold", F_OK) == 0)
        usleep(1000);
}

static float number_of(const witness *self, const LV2_Atom *atom)
{
    if (atom && atom->type == self->forge.Long)
        return (float)((const LV2_Atom_Long *)atom)->body;
    if (atom && atom->type == self->forge.Int)
        return (float)((const LV2_Atom_Int *)atom)->body;
    return atom && atom->type == self->forge.Float ? ((const LV2_Atom_Float *)atom)->body : -1;
}

static void run_clock(LV2_Handle handle, uint32_t frames)
{
    witness *self = handle;
    LV2_ATOM_SEQUENCE_FOREACH ((const LV2_Atom_Sequence *)self->ports[EVENTS], event) {
        const LV2_Atom_Object *object = (const LV2_Atom_Object *)&event->body;
        self->time[0] += object->body.otype == self->position;
        for (size_t i = 0; i < TIME_FIELDS; i++) {
            const LV2_Atom *field = NULL;
            lv2_atom_object_get(object, self->time_keys[i], &field, 0);
            self->time[1 + i] = number_of(self, field);
        }
    }
    for (size_t i = 0; i <= TIME_FIELDS; i++)
        for (uint32_t frame = 0; frame < frames; frame++)
            self->ports[1 + i][frame] = self->time[i];
}

LV2_SYMBOL_EXPORT const LV2_Descriptor *lv2_descriptor(uint32_t index)
{
    static const LV2_Descriptor descriptors[] = {
        {"urn:test:witness", instantiate, connect_port, NULL, run_witness, NULL, free, extension_data},
        {"urn:test:echo", instantiate, connect_port, NULL, run_echo, stop_echo, free, NULL},
        {"urn:test:clock", instantiate, connect_port, NULL, run_clock, NULL, free, NULL}};
    return index < sizeof descriptors / sizeof *descriptors ? &descriptors[index] : NULL;
}
