#include "plugins/lv2/state.h"

#include "base/message.h"
#include "formats/file.h"

#include <lv2/atom/util.h>
#include <lv2/state/state.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

wj_status wj_lv2_absolute_path(const char *path, char absolute[PATH_MAX], wj_error *error)
{
    char here[PATH_MAX] = "";
    if ((*path != '/' && !getcwd(here, sizeof here)) ||
        snprintf(absolute, PATH_MAX, "%s%s%s", here, *here ? "/" : "", path) >= PATH_MAX)
        return wj_fail(error, WJ_BAD_INPUT, "cannot find the whole path of %s", path);
    return WJ_OK;
}

wj_status wj_lv2_state_read(wj_lv2_state *state, const wj_lv2_model *model, const wj_value *keys,
                            wj_error *error)
{
    const wj_value *preset = &keys[WJ_LV2_PRESET], *saved = &keys[WJ_LV2_STATE];
    *state = (wj_lv2_state){.key = saved->given ? saved : preset, .files = keys[WJ_LV2_FILES].fields};
    if (preset->given && saved->given)
        return wj_fail(error, WJ_BAD_INPUT, "give either preset or state, not both");
    if (saved->given)
        return wj_lv2_read_saved(state, model, saved->text, error);
    return preset->given ? wj_lv2_load_preset(model, preset->text, &state->lilv, error) : WJ_OK;
}

// lilv shows a state's properties only to a plugin, and drops what its `restore` returns. So a stand-in for
// the plugin takes the call.
typedef struct stand_in {
    LV2_State_Status (*restore)(struct stand_in *self, const LV2_Feature *const *features);
    const wj_lv2_state *state;
    const wj_lv2_model *model;
    wj_node *node;
    LilvInstance *instance;

    LV2_State_Retrieve_Function retrieve;
    LV2_State_Handle properties;
    LV2_State_Status result;
    bool names_files;
    char (*paths)[PATH_MAX]; // for each of the `files`
    uint32_t awaited_file;
    bool was_asked_for; // that one
} stand_in;

static LV2_State_Status take_call(LV2_Handle handle, LV2_State_Retrieve_Function retrieve,
                                  LV2_State_Handle properties, uint32_t flags,
                                  const LV2_Feature *const *features)
{
    (void)flags;
    stand_in *self = handle;
    self->retrieve = retrieve;
    self->properties = properties;
    return self->result = self->restore(self, features);
}

static const void *offer_state_interface(const char *uri)
{
    static const LV2_State_Interface interface = {.restore = take_call};
    return strcmp(uri, LV2_STATE__interface) == 0 ? &interface : NULL;
}

static void show_to(stand_in *self, const LV2_Feature *const *features)
{
    static const LV2_Descriptor descriptor = {.extension_data = offer_state_interface};
    lilv_state_restore(self->state->lilv, &(LilvInstance){&descriptor, self}, NULL, NULL, 0, features);
}

// The place of a key among the plugin's file parameters, or their count.
static uint32_t find_file(const wj_lv2_model *model, LV2_URID key)
{
    uint32_t file = 0;
    while (file < model->file_count && model->files[file] != key)
        file++;
    return file;
}

static bool is_replaced(const stand_in *self, uint32_t file)
{
    return file < self->model->file_count && self->state->files && self->state->files[file].given;
}

// The preset's own text may name any file. A state that the network may have chosen must not lead it out of
// the folders that it may name.
static bool may_lead_anywhere(const wj_lv2_state *state, const wj_node *node)
{
    const wj_value *written = &node->written[WJ_LV2_STATE];
    return !*state->path || (written->given && strcmp(written->text, state->key->text) == 0);
}

static void declare_path(stand_in *self, const char *name, size_t size, bool is_surely_path)
{
    const wj_lv2_state *state = self->state;
    wj_node *node = self->node;
    char folder[PATH_MAX] = "", path[2 * PATH_MAX];
    if (size == 0 || !*name || node->error->status != WJ_OK)
        return;
    if (*name != '/' && *state->path)
        wj_path_split(state->path, folder);
    snprintf(path, sizeof path, "%s%.*s", folder, (int)strnlen(name, size), name);
    struct stat info;
    if (!is_surely_path && (stat(path, &info) != 0 || !S_ISREG(info.st_mode)))
        return;
    self->names_files = true;
    if ((may_lead_anywhere(state, node) ? node->host->declare_input(node, path)
                                        : node->host->declare_inner_input(node, state->index, path)) != WJ_OK)
        (void)wj_within(node->error, "a file of the LV2 %s", *state->path ? "state" : "preset");
}

// Some plugins take a string for a path, so one that names a file counts too.
static void declare_within(stand_in *self, LV2_URID type, const void *body, uint32_t size)
{
    if (type == wj_lv2_urid(LV2_ATOM__Path)) {
        declare_path(self, body, size, true);
    } else if (type == wj_lv2_urid(LV2_ATOM__String) && *self->state->path) {
        declare_path(self, body, size, false);
    } else if (type == wj_lv2_urid(LV2_ATOM__Object)) {
        LV2_ATOM_OBJECT_BODY_FOREACH ((const LV2_Atom_Object_Body *)body, size, each)
            declare_within(self, each->value.type, each + 1, each->value.size);
    } else if (type == wj_lv2_urid(LV2_ATOM__Tuple)) {
        LV2_ATOM_TUPLE_BODY_FOREACH (body, size, each)
            declare_within(self, each->type, each + 1, each->size);
    }
}

// Asks for every key that there is.
static LV2_State_Status declare_all(stand_in *self, const LV2_Feature *const *features)
{
    (void)features;
    for (LV2_URID key = 1; wj_lv2_unmap.unmap(wj_lv2_unmap.handle, key); key++) {
        size_t size = 0;
        uint32_t type = 0, flags = 0;
        const void *value = self->retrieve(self->properties, key, &size, &type, &flags);
        if (value && !is_replaced(self, find_file(self->model, key)))
            declare_within(self, type, value, (uint32_t)size);
    }
    return LV2_STATE_SUCCESS;
}

wj_status wj_lv2_state_declare(wj_lv2_state *state, const wj_lv2_model *model, wj_node *node)
{
    if (!state->lilv)
        return WJ_OK;
    if (*state->path) {
        WJ_TRY(node->host->declare_input(node, state->index));
        WJ_TRY(node->host->declare_input(node, state->path));
    }
    stand_in self = {declare_all, state, model, node};
    show_to(&self, NULL);
    state->names_files = self.names_files;
    return node->error->status;
}

static const void *retrieve_or_replace(LV2_State_Handle handle, uint32_t key, size_t *size, uint32_t *type,
                                       uint32_t *flags)
{
    stand_in *self = handle;
    const uint32_t file = find_file(self->model, key);
    if (!is_replaced(self, file))
        return self->retrieve(self->properties, key, size, type, flags);
    self->was_asked_for |= file == self->awaited_file;
    if (size)
        *size = strlen(self->paths[file]) + 1;
    if (type)
        *type = wj_lv2_urid(LV2_ATOM__Path);
    if (flags)
        *flags = LV2_STATE_IS_POD;
    return self->paths[file];
}

static LV2_State_Status pass_on(stand_in *self, const LV2_Feature *const *features)
{
    const LV2_State_Interface *theirs =
        lilv_instance_get_extension_data(self->instance, LV2_STATE__interface);
    return theirs && theirs->restore
               ? theirs->restore(self->instance->lv2_handle, retrieve_or_replace, self, 0, features)
               : LV2_STATE_SUCCESS;
}

static wj_status restore(stand_in *self, const LV2_Feature *const *features)
{
    wj_node *node = self->node;
    self->paths = wj_allocate(node, WJ_MEMORY_HOST, self->model->file_count + 1, sizeof *self->paths);
    WJ_TRY(node->error->status);
    for (uint32_t i = 0; i < self->model->file_count; i++)
        if (is_replaced(self, i))
            WJ_TRY(wj_lv2_absolute_path(self->state->files[i].text, self->paths[i], node->error));
    show_to(self, features);
    node->host->release(node, self->paths);
    return WJ_OK;
}

wj_status wj_lv2_state_offer_files(const wj_lv2_state *state, const wj_lv2_model *model, wj_node *node,
                                   LilvInstance *instance, const LV2_Feature *const *features, uint32_t file,
                                   bool *is_taken)
{
    LilvState *initial =
        lilv_state_new_from_world(wj_lv2_world(), &wj_lv2_map, lilv_plugin_get_uri(model->lilv));
    const wj_lv2_state carrier = {state->lilv ? state->lilv : initial, .files = state->files};
    stand_in self = {pass_on, &carrier, model, node, instance, .awaited_file = file};
    const wj_status status = initial ? restore(&self, features) : wj_out_of_memory(node->error);
    *is_taken = self.was_asked_for && self.result == LV2_STATE_SUCCESS;
    lilv_state_free(initial);
    return status;
}

wj_status wj_lv2_state_restore(wj_lv2_state *state, const wj_lv2_model *model, wj_node *node,
                               LilvInstance *instance, const LV2_Feature *const *features)
{
    if (!state->lilv || lilv_state_get_num_properties(state->lilv) == 0)
        return WJ_OK;
    stand_in self = {pass_on, state, model, node, instance};
    WJ_TRY(restore(&self, features));
    // A plugin may say that a property is missing and take the rest, as from an older version of itself.
    if (*state->path && self.result != LV2_STATE_SUCCESS && self.result != LV2_STATE_ERR_NO_PROPERTY)
        return wj_refuse(node, state->key, "%s refuses the state in %s", model->plugin.name, state->path);
    state->is_incomplete |= self.result != LV2_STATE_SUCCESS;
    return WJ_OK;
}

static double number_of(const void *value, LV2_URID type)
{
    if (type == wj_lv2_urid(LV2_ATOM__Float))
        return wj_lv2_as_written(*(const float *)value);
    if (type == wj_lv2_urid(LV2_ATOM__Double))
        return *(const double *)value;
    if (type == wj_lv2_urid(LV2_ATOM__Long))
        return (double)*(const int64_t *)value;
    if (type == wj_lv2_urid(LV2_ATOM__Int) || type == wj_lv2_urid(LV2_ATOM__Bool))
        return *(const int32_t *)value;
    return NAN;
}

typedef struct controls {
    const wj_param *fields;
    wj_value *values;
} controls;

// A state from another version of the plugin may name ports that this one lacks.
static void take_port_value(const char *symbol, void *context, const void *value, uint32_t size,
                            uint32_t type)
{
    (void)size;
    const controls *self = context;
    const double number = number_of(value, type);
    for (size_t i = 0; self->fields[i].name; i++) {
        if (strcmp(self->fields[i].name, symbol) != 0 || self->values[i].given || !isfinite(number) ||
            self->fields[i].flags & (WJ_TRIGGER | WJ_READOUT))
            continue;
        self->values[i].numbers[0] = self->fields[i].type == WJ_SWITCH ? number > 0 : number;
        self->values[i].given = self->fields[i].flags & WJ_OPTIONAL;
    }
}

wj_status wj_lv2_set_defaults(const wj_value *keys, wj_value *values, wj_error *error)
{
    const wj_lv2_model *model = NULL;
    wj_lv2_state state;
    WJ_TRY(wj_lv2_find_model(keys[WJ_LV2_URI].text, &model, error));
    WJ_TRY(wj_lv2_state_read(&state, model, keys, error));
    if (state.lilv)
        lilv_state_emit_port_values(
            state.lilv, take_port_value,
            &(controls){model->params[WJ_LV2_CONTROLS].fields, values[WJ_LV2_CONTROLS].fields});
    lilv_state_free(state.lilv);
    return WJ_OK;
}
