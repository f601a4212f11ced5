#include "web/namespace.h"

#include "base/message.h"
#include "preset/commands.h"
#include "web/reply.h"

#include <string.h>

enum {
    READ = 1,
    WRITE = 2,
    MAX_VALUES = 64,          // in one VALUE
    MAX_NUMBERED = 64,        // numbered children of a container below the path that was asked for
    MAX_NUMBERED_ASKED = 256, // numbered children of that path itself
};

typedef struct walk {
    const wj_graph *graph;
    size_t *budget;
} walk;

// Allocations are not checked in this file. Jansson accepts NULL for any argument, so an item that there is
// no memory for is left out.
static json_t *new_entry(const char *path, const char *help, int access)
{
    return json_pack("{s:o, s:o*, s:i}", "FULL_PATH", wj_json_text(path), "DESCRIPTION", wj_json_text(help),
                     "ACCESS", access);
}

static json_t *member(json_t *entry, const char *name, json_t *(*make)(void))
{
    if (!json_object_get(entry, name))
        json_object_set_new(entry, name, make());
    return json_object_get(entry, name);
}

static void append(json_t *entry, const char *name, json_t *item, size_t times)
{
    for (size_t i = 0; i < times; i++)
        json_array_append(member(entry, name, json_array), item);
    json_decref(item);
}

static void tag(json_t *entry, const char *word, bool applies)
{
    if (applies)
        append(entry, "TAGS", json_string(word), 1);
}

static void add_child(json_t *entry, json_t *child)
{
    const char *path = json_string_value(json_object_get(child, "FULL_PATH"));
    json_object_set_new(member(entry, "CONTENTS", json_object), path ? strrchr(path, '/') + 1 : NULL, child);
}

static char type_of(const wj_param *param)
{
    return (char)(param->type == WJ_NUMBER ? 'f' : param->type < WJ_CHOICE ? 'i' : 's');
}

// Typed clients take a JSON integer for no value of a float, so -12 is written as -12.0.
static json_t *new_number(const wj_param *param, double number)
{
    json_t *json = wj_json_number(number);
    if (type_of(param) != 'f' || !json_is_integer(json))
        return json;
    json_decref(json);
    return json_real(number);
}

static json_t *new_range(const wj_param *param, wj_range range)
{
    json_t *json = json_object();
    for (size_t i = 0; param->type == WJ_CHOICE && param->choices[i]; i++)
        append(json, "VALS", wj_json_text(param->choices[i]), 1);
    for (const wj_scale_point *point = param->points; param->flags & WJ_ENUMERATED && point->label; point++)
        if (point->number >= range.min && point->number <= range.max)
            append(json, "VALS", new_number(param, point->number), 1);
    if (param->type < WJ_CHOICE && (range.min < range.max || !(param->flags & WJ_READOUT))) {
        json_object_set_new(json, "MIN", new_number(param, range.min));
        json_object_set_new(json, "MAX", new_number(param, range.max));
    }
    return json;
}

static json_t *new_trigger(const char *path, const char *help, int access)
{
    json_t *entry = new_entry(path, help, access);
    json_object_set_new(entry, "TYPE", json_string("i"));
    append(entry, "RANGE", json_pack("{s:i, s:i}", "MIN", 0, "MAX", 1), 1);
    tag(entry, "trigger", true);
    return entry;
}

static json_t *new_message(const char *path, const wj_param *param, int access)
{
    json_t *entry = new_entry(path, param->help, access);
    char types[WJ_MAX_MESSAGE_FIELDS + 1] = "";
    for (size_t i = 0; i < WJ_MAX_MESSAGE_FIELDS && param->fields[i].name; i++) {
        const wj_param *field = &param->fields[i];
        types[i] = type_of(field);
        append(entry, "RANGE", new_range(field, wj_param_range(field)), 1);
        append(entry, "UNIT", wj_json_text(field->unit ? field->unit : ""), 1);
    }
    json_object_set_new(entry, "TYPE", json_string(types));
    tag(entry, "message", true);
    return entry;
}

// Adds the VALUE that an OSC query would give. Returns how many arguments the entry's TYPE should have.
static size_t add_numbers(const walk *self, json_t *entry, const wj_target *target)
{
    const wj_param *param = target->param;
    const double *numbers = NULL;
    size_t count = 0;
    if ((!target->value->given && param->flags & WJ_OPTIONAL) ||
        wj_graph_get(self->graph, target, &numbers, &count, &(wj_error){0}) != WJ_OK || count == 0)
        return param->length && !target->is_part && param->length <= MAX_VALUES ? param->length : 1;
    count = wj_param_count_shown(param, numbers, count);
    if (count > MAX_VALUES)
        return 1;
    for (size_t i = 0; i < count; i++)
        append(entry, "VALUE",
               param->type == WJ_CHOICE ? wj_json_text(param->choices[(size_t)numbers[i]])
                                        : new_number(param, numbers[i]),
               1);
    return count;
}

static void add_method(const walk *self, json_t *entry, const wj_target *target, bool is_writable)
{
    const wj_param *param = target->param;
    const wj_value *text =
        wj_target_is_list(target) && target->value->count ? target->value->items : target->value;
    const size_t count = wj_target_has_numbers(target) ? add_numbers(self, entry, target) : 1;
    char types[MAX_VALUES + 1] = "";
    json_object_set_new(entry, "TYPE", json_string(memset(types, type_of(param), count)));
    if (param->type > WJ_CHOICE && text->text)
        append(entry, "VALUE", wj_json_text(text->text), 1);
    if (param->type <= WJ_CHOICE)
        append(entry, "RANGE", new_range(param, target->range), count);
    if (param->unit)
        append(entry, "UNIT", wj_json_text(param->unit), count);
    wj_fader fader;
    if (param->type <= WJ_INTEGER && wj_norm_fader(target, &fader))
        json_object_set_new(entry, "CURVE", json_real(fader.ratio));
    if (param->type < WJ_CHOICE && is_writable)
        append(entry, "CLIPMODE", json_string("both"), count);
    for (size_t i = 0; param->type == WJ_INTEGER && param->choices && param->choices[i]; i++)
        append(entry, "WORDS", wj_json_text(param->choices[i]), 1);
    for (const wj_scale_point *point = param->points; point && point->label; point++)
        append(entry, "POINTS",
               json_pack("{s:o, s:o}", "VALUE", new_number(param, point->number), "LABEL",
                         wj_json_text(point->label)),
               1);
    tag(entry, "trigger", wj_param_is_trigger(param));
    tag(entry, "switch", param->type == WJ_SWITCH);
    tag(entry, "readout", param->flags & WJ_READOUT);
}

static json_t *describe(const walk *self, const wj_target *target, const char *path, size_t max_numbered);

// The container that was asked for lists as many children as the limits allow. A container below it lists all
// of its children or none.
static void add_children(const walk *self, json_t *entry, const wj_target *target, const char *path,
                         size_t max_numbered)
{
    const bool has_parts = wj_target_has_numbers(target);
    const bool is_numbered = has_parts || wj_target_is_list(target);
    const size_t count = has_parts ? target->value->count : wj_target_children(target);
    const size_t room = is_numbered && max_numbered < *self->budget ? max_numbered : *self->budget;
    const size_t given = count <= room ? count : max_numbered == MAX_NUMBERED_ASKED ? room : 0;
    *self->budget -= given;
    member(entry, "CONTENTS", json_object);
    if (given < count)
        json_object_set_new(entry, "OMITTED", json_integer((json_int_t)(count - given)));
    for (size_t i = 0; i < given; i++) {
        wj_target child = has_parts ? *target : wj_target_child(target, i);
        child.is_part = has_parts;
        child.part = has_parts ? i : 0;
        wj_phrase longer;
        if (is_numbered)
            snprintf(longer.text, sizeof longer.text, "%s/%zu", path, i + 1);
        else
            snprintf(longer.text, sizeof longer.text, "%s/%s", path, child.param->name);
        add_child(entry, describe(self, &child, longer.text, MAX_NUMBERED));
    }
}

static json_t *describe(const walk *self, const wj_target *target, const char *path, size_t max_numbered)
{
    const wj_param *param = target->param;
    const bool is_writable = !wj_param_is_owners(param) &&
                             wj_target_check_writable(self->graph->preset, target, &(wj_error){0}) == WJ_OK;
    const int send_access = is_writable ? WRITE : param->flags & WJ_READOUT ? READ : 0;
    if (param->type == WJ_MESSAGE)
        return param->fields ? new_message(path, param, send_access)
                             : new_trigger(path, param->help, send_access);
    const bool is_container = wj_is_tree(target) || wj_target_children(target) > 1;
    json_t *entry = new_entry(path, param->help, is_container ? 0 : READ | send_access);
    if (param->labels && !target->is_part)
        json_object_set_new(entry, "LABEL", wj_json_text(param->labels[0]));
    if (!is_container)
        add_method(self, entry, target, is_writable);
    tag(entry, "fixed", !(param->flags & (WJ_LIVE | WJ_READOUT)));
    if (is_container || (wj_param_has_parts(param) && !target->is_part && target->value->count > 1))
        add_children(self, entry, target, path, max_numbered);
    return entry;
}

static json_t *describe_reset(wj_graph *graph, size_t node, wj_error *error)
{
    wj_phrase path;
    snprintf(path.text, sizeof path.text, "/%s/reset", graph->preset->nodes[node].name);
    if (wj_preset_resolve(graph->preset, path.text + 1, &(wj_target){0}, &(wj_error){0}) == WJ_OK ||
        wj_graph_check_reset(graph, node, error) != WJ_OK)
        return NULL;
    return new_trigger(path.text, "makes the node forget its past", WRITE);
}

// Once the budget is spent, the node's keys are left out.
static json_t *describe_node(wj_graph *graph, size_t node, size_t *budget)
{
    const wj_node_spec *spec = &graph->preset->nodes[node];
    wj_phrase path;
    snprintf(path.text, sizeof path.text, "/%s", spec->name);
    json_t *entry = new_entry(path.text, spec->plugin->summary, 0);
    tag(entry, spec->plugin->name, true);
    tag(entry, "locked", spec->locked);
    member(entry, "CONTENTS", json_object);
    if (*budget == 0) {
        json_object_set_new(entry, "OMITTED", json_integer((json_int_t)spec->rows));
        return entry;
    }
    *budget -= spec->rows < *budget ? spec->rows : *budget;
    for (size_t row = 0; row < spec->rows; row++) {
        const wj_target target = wj_preset_target(graph->preset, node, row);
        snprintf(path.text, sizeof path.text, "/%s/%s", spec->name, target.param->name);
        add_child(entry, describe(&(walk){graph, budget}, &target, path.text, MAX_NUMBERED));
    }
    add_child(entry, describe_reset(graph, node, &(wj_error){0}));
    return entry;
}

static json_t *describe_volume(const wj_command_spec *spec, double level_db)
{
    const wj_param *param = &wj_volume_param;
    json_t *entry = new_entry(spec->address, spec->help, READ | WRITE);
    json_object_set_new(entry, "TYPE", json_string("f"));
    append(entry, "VALUE", new_number(param, level_db), 1);
    append(entry, "RANGE", new_range(param, wj_param_range(param)), 1);
    append(entry, "UNIT", json_string(param->unit), 1);
    append(entry, "CLIPMODE", json_string("both"), 1);
    json_object_set_new(entry, "CURVE", json_real(wj_volume_fader().ratio));
    return entry;
}

static json_t *describe_command(const wj_osc *osc, wj_host_command command)
{
    const wj_command_spec *spec = &wj_host_commands[command];
    if (command == WJ_HOST_MUTE)
        return json_pack("{s:s, s:s, s:i, s:s, s:[i], s:[{s:i, s:i}], s:[s]}", "FULL_PATH", spec->address,
                         "DESCRIPTION", spec->help, "ACCESS", READ | WRITE, "TYPE", "i", "VALUE",
                         osc->host.mute->latest != 0, "RANGE", "MIN", 0, "MAX", 1, "TAGS", "switch");
    if (command == WJ_HOST_VOLUME)
        return describe_volume(spec, osc->host.volume_db->latest);
    if (spec->argument == WJ_TAKES_PRESS)
        return new_trigger(spec->address, spec->help, WRITE);
    json_t *entry = new_entry(spec->address, spec->help, WRITE);
    json_object_set_new(entry, "TYPE", json_string("s"));
    return entry;
}

static json_t *describe_host(const wj_osc *osc)
{
    json_t *host = new_entry("/host", "warpjack itself", 0);
    for (wj_host_command command = 0; command < WJ_HOST_COMMANDS; command++)
        if (wj_host_commands[command].help)
            add_child(host, describe_command(osc, command));
    return host;
}

static json_t *describe_root(const wj_osc *osc)
{
    json_t *root = new_entry("/", "warpjack", 0);
    add_child(root, describe_host(osc));
    for (size_t node = 0; osc->graph && node < osc->graph->preset->node_count; node++)
        if (!osc->graph->preset->nodes[node].is_implied)
            add_child(root, describe_node(osc->graph, node, &(size_t){0}));
    return root;
}

json_t *wj_namespace_describe(const wj_osc *osc, const char *path, size_t *budget, wj_error *error)
{
    (void)wj_fail(error, WJ_BAD_INPUT, "there is no such address");
    if (strcmp(path, "/") == 0)
        return describe_root(osc);
    if (strcmp(path, "/host") == 0)
        return describe_host(osc);
    if (strncmp(path, "/host/", 6) == 0) {
        json_t *host = describe_host(osc);
        json_t *command = json_incref(json_object_get(json_object_get(host, "CONTENTS"), path + 6));
        json_decref(host);
        return command;
    }
    const size_t length = strcspn(path + 1, "/");
    const char *rest = path + 1 + length;
    size_t node = 0;
    wj_target target;
    if (!osc->graph || wj_preset_find_node(osc->graph->preset, path + 1, length, &node, error) != WJ_OK)
        return NULL;
    if (!*rest)
        return describe_node(osc->graph, node, budget);
    if (wj_preset_resolve(osc->graph->preset, path + 1, &target, error) != WJ_OK)
        return strcmp(rest, "/reset") == 0 ? describe_reset(osc->graph, node, error) : NULL;
    if (target.is_part && target.part >= target.value->count)
        return NULL;
    return describe(&(walk){osc->graph, budget}, &target, path, MAX_NUMBERED_ASKED);
}
