#include "preset/vetting.h"

#include "base/message.h"
#include "preset/params.h"

#include <stdlib.h>
#include <string.h>

// Where the structs ended in the first release, 0.1.0.
#define END_OF(type, member) (offsetof(type, member) + sizeof((type){0}.member))
static const size_t least_plugin_size = END_OF(wj_plugin, set_defaults),
                    least_half_size = END_OF(wj_half, refresh);

// Our copy of a member of a family. Nodes are compared by their plugin's address, so there is one for each.
typedef struct member_copy {
    struct member_copy *next;
    const wj_plugin *theirs;
    wj_plugin plugin;
    wj_half cpu;
} member_copy;

static member_copy *members;

static bool is_among(const char *const *names, const char *name)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names;
}

// A preset wires and guards a node with these, so a plugin that took one could leave the node unguarded.
static bool is_reserved(const wj_plugin *plugin, const char *name)
{
    static const char *const reserved[] = {"plugin", "from", "locked", "limits", NULL};
    return is_among(reserved, name) ||
           (plugin->output == WJ_PORT_SIGNAL && strcmp(name, wj_bypass_param.name) == 0);
}

void wj_warn_of_taken_keys(const wj_plugin *plugin)
{
    for (const wj_param *param = plugin->params; param->name; param++)
        if (is_among(wj_node_keys, param->name) ||
            (plugin->output == WJ_PORT_SIGNAL && strcmp(param->name, "reset") == 0))
            wj_log("warning: the key '%s' of the plugin %s takes the place of warpjack's own", param->name,
                   plugin->name);
}

static const char *find_fault(const wj_plugin *plugin, const wj_param *table, const wj_param *param,
                              bool is_in_list)
{
    if (param->flags & WJ_LIVE && !plugin->derive)
        return "is live, so the plugin needs 'derive'";
    if (table == plugin->params && is_reserved(plugin, param->name))
        return "is the host's own";
    for (const wj_param *earlier = table; earlier < param; earlier++)
        if (strcmp(earlier->name, param->name) == 0)
            return "is in the table twice";
    if (param->type == WJ_MESSAGE && plugin->output == WJ_PORT_SIGNAL)
        return "can be a message only in a frame plugin";
    if (!*param->name || strpbrk(param->name, "/= "))
        return "cannot be part of an OSC address";

    if ((unsigned)param->type > WJ_MESSAGE)
        return "has a type that this warpjack does not know";
    if (param->type == WJ_RECORD && !param->fields)
        return "needs 'fields'";
    if (param->type == WJ_MESSAGE && param->fields && wj_table_rows(param->fields) > WJ_MAX_MESSAGE_FIELDS)
        return "has more fields than WJ_MAX_MESSAGE_FIELDS";
    if (param->type == WJ_CHOICE && (!param->choices || !param->choices[0]))
        return "needs 'choices'";
    if (param->type == WJ_CHOICE && !(param->initial >= 0 && param->initial <= wj_param_range(param).max))
        return "has a default that is not among its choices";
    if (param->type <= WJ_INTEGER && !(param->flags & WJ_READOUT) && !(param->min <= param->max))
        return "has a 'min' above its 'max'";
    if (param->flags & WJ_LIVE && param->type > WJ_CHOICE && param->type != WJ_RECORD)
        return "can be live only as a number or a record";
    if (wj_param_is_trigger(param) &&
        (param->type > WJ_SWITCH || !(param->flags & WJ_LIVE) || is_in_list || wj_param_has_parts(param)))
        return "can be a trigger only as a single live number";
    if (param->flags & WJ_PER_INSTANCE && (!(param->flags & WJ_READOUT) || table == plugin->params))
        return "can be per instance only as a readout in a record";
    if (param->flags & WJ_PER_INPUT && param->flags & (WJ_READOUT | WJ_PER_CHANNEL | WJ_PER_VOICE))
        return "cannot be per input as well as a readout, per channel or per voice";
    if ((param->points && param->type > WJ_SWITCH) || (param->flags & WJ_ENUMERATED && !param->points))
        return "needs both 'points' and a number's type";
    if (param->labels && !param->labels[0])
        return "has an empty list of 'labels'";
    if (param->flags & WJ_READOUT &&
        (is_in_list || param->flags & WJ_LIST || (param->type > WJ_CHOICE && param->type != WJ_MESSAGE)))
        return "can be a readout only as a number outside a list";
    return NULL;
}

static wj_status check_table(const wj_plugin *plugin, const wj_param *table, bool is_in_list, wj_error *error)
{
    for (const wj_param *param = table; param->name; param++) {
        const char *fault = find_fault(plugin, table, param, is_in_list);
        if (fault)
            return wj_fail(error, WJ_BAD_INPUT, "the key '%s' %s", param->name, fault);
        if (param->fields)
            WJ_TRY(check_table(plugin, param->fields, is_in_list || param->flags & WJ_LIST, error));
    }
    return WJ_OK;
}

static wj_status vet_half(const wj_plugin *plugin, const char *family, const wj_half *theirs, wj_half *half,
                          wj_error *error)
{
    *half = (wj_half){0};
    if (theirs->size < least_half_size)
        return wj_fail(error, WJ_BAD_INPUT,
                       "its half is smaller than any release's; build it with this warpjack's header and "
                       "'.size = sizeof(wj_half)'");
    memcpy(half, theirs, theirs->size < sizeof *half ? theirs->size : sizeof *half);
    if (!half->name || (strcmp(half->name, plugin->name) != 0 && strcmp(half->name, family) != 0))
        return wj_fail(error, WJ_BAD_INPUT, "its half needs the name '%s'", plugin->name);
    const bool has_signal = plugin->input == WJ_PORT_SIGNAL || plugin->output == WJ_PORT_SIGNAL;
    const char *missing = has_signal                        ? (half->process ? NULL : "process")
                          : plugin->input == WJ_PORT_FRAMES ? (half->consume ? NULL : "consume")
                                                            : (half->produce ? NULL : "produce");
    for (const wj_param *param = plugin->params; param->name; param++)
        if (param->type == WJ_MESSAGE && !(param->flags & WJ_READOUT) && !half->receive)
            missing = "receive";
    return missing ? wj_fail(error, WJ_BAD_INPUT, "its half has no '%s'", missing) : WJ_OK;
}

wj_status wj_vet_cuda_half(const wj_plugin *plugin, const wj_half *theirs, wj_half *half, wj_error *error)
{
    if (plugin->input == WJ_PORT_SIGNAL && plugin->output == WJ_PORT_FRAMES)
        return wj_fail(error, WJ_BAD_INPUT, "only a CPU half can make frames from a signal");
    return vet_half(plugin, plugin->name, theirs, half, error);
}

// `family` may be NULL.
static wj_status vet(const wj_plugin *theirs, const wj_plugin *family, wj_plugin *ours, wj_half *cpu,
                     wj_error *error)
{
    if (theirs->api_version != WJ_API_VERSION)
        return wj_fail(error, WJ_BAD_INPUT,
                       "it was built for version %u of the plugin interface, and this warpjack has %d",
                       theirs->api_version, WJ_API_VERSION);
    if (theirs->size < least_plugin_size)
        return wj_fail(
            error, WJ_BAD_INPUT,
            "its descriptor is smaller than any release's; build it with this warpjack's header and "
            "'.size = sizeof(wj_plugin)'");
    *ours = (wj_plugin){0};
    memcpy(ours, theirs, theirs->size < sizeof *ours ? theirs->size : sizeof *ours);
    ours->flags = (ours->flags | WJ_IS_OUTSIDE) & ~(uint32_t)WJ_IS_STAND_IN;
    ours->cuda = NULL;
    if (!ours->name || !ours->summary || !ours->params || !ours->configure || !ours->cpu)
        return wj_fail(error, WJ_BAD_INPUT,
                       "a plugin needs 'name', 'summary', 'params', 'configure' and 'cpu'");
    if ((unsigned)ours->input > WJ_PORT_FRAMES || (unsigned)ours->output > WJ_PORT_FRAMES ||
        (ours->input == WJ_PORT_FRAMES && ours->output == WJ_PORT_SIGNAL) ||
        (ours->input == WJ_PORT_NONE && ours->output == WJ_PORT_NONE))
        return wj_fail(error, WJ_BAD_INPUT, "no lane can run a plugin with these ports");
    if (ours->flags & WJ_MIDI_ONLY && (ours->input != WJ_PORT_NONE || ours->output != WJ_PORT_SIGNAL))
        return wj_fail(error, WJ_BAD_INPUT,
                       "with WJ_MIDI_ONLY, the ports are WJ_PORT_NONE and WJ_PORT_SIGNAL");
    if (ours->find_member && (!ours->params->name || ours->params->type != WJ_TEXT))
        return wj_fail(error, WJ_BAD_INPUT, "with 'find_member', the first key must be a text");
    WJ_TRY(check_table(ours, ours->params, false, error));
    WJ_TRY(vet_half(ours, (family ? family : ours)->name, ours->cpu, cpu, error));
    ours->cpu = cpu;
    return WJ_OK;
}

wj_status wj_vet_plugin(const wj_plugin *theirs, wj_plugin *ours, wj_half *cpu, wj_error *error)
{
    return vet(theirs, NULL, ours, cpu, error);
}

static wj_status vet_member(const wj_plugin *family, const wj_plugin **member, wj_error *error)
{
    member_copy *copy = members;
    while (copy && copy->theirs != *member)
        copy = copy->next;
    if (!copy) {
        if (!(copy = malloc(sizeof *copy)))
            return wj_out_of_memory(error);
        *copy = (member_copy){members, *member};
        if (vet(*member, family, &copy->plugin, &copy->cpu, error) != WJ_OK) {
            free(copy);
            return error->status;
        }
        members = copy;
    }
    *member = &copy->plugin;
    return WJ_OK;
}

wj_status wj_describe_plugin(const wj_plugin *plugin, wj_error *error)
{
    wj_stand_in *stand_in = wj_stand_in_of(plugin);
    if (!stand_in || stand_in->identity.layout)
        return WJ_OK;
    WJ_TRY(wj_stand_in_describe(stand_in, error));
    wj_warn_of_taken_keys(plugin);
    return WJ_OK;
}

static wj_status find_stand_in(wj_stand_in *family, const char *name, const wj_plugin **member,
                               wj_error *error)
{
    wj_stand_in *found = NULL;
    bool is_new = false;
    WJ_TRY(wj_stand_in_find_member(family, name, &found, &is_new, error));
    *member = &found->plugin;
    if (is_new)
        wj_warn_of_taken_keys(*member);
    return WJ_OK;
}

wj_status wj_find_member(const wj_plugin *family, const char *name, const wj_plugin **member, wj_error *error)
{
    *member = NULL;
    if (wj_stand_in_of(family))
        return find_stand_in(wj_stand_in_of(family), name, member, error);
    WJ_TRY(family->find_member(name, member, error));
    if (!*member)
        return wj_fail(error, WJ_BAD_INPUT, "%s gave no descriptor for '%s'", family->name, name);
    if (family->flags & WJ_IS_OUTSIDE && vet_member(family, member, error) != WJ_OK)
        return wj_within(error, "the member '%s' of %s", name, family->name);
    return WJ_OK;
}

wj_status wj_set_defaults(const wj_plugin *plugin, const wj_value *keys, wj_value *values, wj_error *error)
{
    return wj_stand_in_of(plugin) ? wj_stand_in_set_defaults(wj_stand_in_of(plugin), keys, values, error)
                                  : plugin->set_defaults(keys, values, error);
}
