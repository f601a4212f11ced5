#include "faust/program.h"

#include "base/message.h"

#include <pthread.h>
#include <stdlib.h>

enum { WITH_VOICES = 'v', WITHOUT_VOICES = '-' };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // for the list, and each `holders`
static wj_faust_program *programs;

static bool has_role(const wj_faust_controls *controls, wj_faust_role role)
{
    for (uint32_t i = 0; i < controls->count; i++)
        if (controls->all[i].role == role)
            return true;
    return false;
}

static wj_status check_ports(const wj_faust_program *self, const wj_faust_controls *controls, wj_error *error)
{
    if (self->code.outputs == 0)
        return wj_fail(error, WJ_BAD_INPUT, "the program has no outputs");
    if (self->has_voices && self->code.inputs > 0)
        return wj_fail(error, WJ_BAD_INPUT, "'voices' is for a program without inputs, and this has %u",
                       self->code.inputs);
    if (self->has_voices && !has_role(controls, WJ_FAUST_GATE))
        return wj_fail(error, WJ_BAD_INPUT,
                       "with 'voices', the program needs a control such as button(\"gate\")");
    return WJ_OK;
}

static wj_status describe(wj_faust_program *self, wj_faust_outline *outline, wj_error *error)
{
    wj_faust_controls controls;
    WJ_TRY(wj_faust_outline_read(outline, self->name + 1, error));
    WJ_TRY(wj_faust_read_controls(outline, self->has_voices, &self->arena, &controls, error));
    WJ_TRY(wj_faust_translate(outline, &controls, &self->code, error));
    WJ_TRY(check_ports(self, &controls, error));
    self->key_count = controls.key_count;
    self->has_pitch = has_role(&controls, WJ_FAUST_FREQ) || has_role(&controls, WJ_FAUST_KEY_NUMBER);
    self->plugin = *self->family;
    self->plugin.params = memcpy(self->params, self->family->params, sizeof self->params);
    self->params[WJ_FAUST_CONTROLS].fields = controls.fields;
    self->plugin.input = self->code.inputs > 0 ? WJ_PORT_SIGNAL : WJ_PORT_NONE;
    self->plugin.find_member = NULL;
    wj_stand_in_for_family(&self->stand_in, &self->plugin);
    self->stand_in.identity.member = self->name;
    return WJ_OK;
}

static void destroy(wj_faust_program *self)
{
    free(self->code.text);
    wj_arena_free(&self->arena);
    free(self);
}

static wj_status make(const wj_plugin *family, const char *name, wj_faust_program **program, wj_error *error)
{
    wj_faust_program *self = malloc(sizeof *self);
    wj_faust_outline outline = {0};
    if (!self)
        return wj_out_of_memory(error);
    *self = (wj_faust_program){.family = family, .has_voices = *name == WITH_VOICES, .holders = 1};
    self->name = wj_arena_print(&self->arena, "%s", name);
    const wj_status status = self->name ? describe(self, &outline, error) : wj_out_of_memory(error);
    wj_faust_outline_free(&outline);
    if (status != WJ_OK) {
        destroy(self);
        return status;
    }
    pthread_mutex_lock(&lock);
    self->next = programs;
    *program = programs = self;
    pthread_mutex_unlock(&lock);
    return WJ_OK;
}

wj_status wj_faust_program_from_name(const wj_plugin *family, const char *name, wj_faust_program **program,
                                     wj_error *error)
{
    pthread_mutex_lock(&lock);
    for (*program = programs; *program && strcmp((*program)->name, name) != 0;)
        *program = (*program)->next;
    if (*program)
        (*program)->holders++;
    pthread_mutex_unlock(&lock);
    return *program ? WJ_OK : make(family, name, program, error);
}

wj_status wj_faust_program_from_c(const wj_plugin *family, const char *c, bool has_voices,
                                  wj_faust_program **program, wj_error *error)
{
    char *name = NULL;
    if (asprintf(&name, "%c%s", has_voices ? WITH_VOICES : WITHOUT_VOICES, c) < 0)
        return wj_out_of_memory(error);
    const wj_status status = wj_faust_program_from_name(family, name, program, error);
    free(name);
    return status;
}

void wj_faust_program_release(wj_faust_program *program)
{
    if (!program)
        return;
    pthread_mutex_lock(&lock);
    const bool is_last = --program->holders == 0;
    for (wj_faust_program **link = &programs; is_last && *link; link = &(*link)->next) {
        if (*link == program) {
            *link = program->next;
            break;
        }
    }
    pthread_mutex_unlock(&lock);
    if (is_last)
        destroy(program);
}

wj_faust_program *wj_faust_program_of(const wj_plugin *plugin)
{
    if (!plugin || !wj_is_faust(plugin))
        return NULL;
    pthread_mutex_lock(&lock);
    wj_faust_program *program = programs;
    while (program && plugin != &program->plugin && plugin != &program->stand_in.plugin)
        program = program->next;
    pthread_mutex_unlock(&lock);
    return program;
}
