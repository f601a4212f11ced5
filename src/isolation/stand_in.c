#include "isolation/stand_in.h"

#include "isolation/remote.h"
#include "isolation/remote_frames.h"

#include <stdlib.h>
#include <string.h>

static const double patience_s = 30;

static struct {
    wj_child *child;
    const char *library; // the one that it has been asked about
} spare;

void wj_end_spare_child(void)
{
    wj_child_release(spare.child);
    spare.child = NULL;
}

wj_status wj_stand_in_take_child(const wj_stand_in *self, wj_child **child, wj_error *error)
{
    if (!spare.child || spare.library != self->identity.library || wj_child_has_failed(spare.child))
        return wj_child_start(child, error);
    *child = spare.child;
    spare.child = NULL;
    return WJ_OK;
}

void wj_ipc_carry_identity(wj_ipc *ipc, wj_identity *identity)
{
    identity->library = wj_ipc_text(ipc, identity->library);
    identity->built_in = wj_ipc_text(ipc, identity->built_in);
    identity->member = wj_ipc_text(ipc, identity->member);
    WJ_IPC_CARRY(ipc, identity->layout);
}

// Takes over the data of a descriptor.
static void fill(wj_stand_in *self, const wj_plugin *data, unsigned abilities)
{
    self->abilities = abilities;
    self->half = (wj_half){.size = sizeof(wj_half),
                           .name = data->name,
                           .publish = abilities & WJ_HAS_PUBLISH ? wj_remote_publish : NULL};
    if (wj_has_frames(data))
        wj_remote_frames_fill_half(&self->half);
    self->plugin = (wj_plugin){.api_version = WJ_API_VERSION,
                               .size = sizeof(wj_plugin),
                               .name = data->name,
                               .summary = data->summary,
                               .flags = data->flags | WJ_IS_STAND_IN,
                               .input = data->input,
                               .output = data->output,
                               .params = data->params,
                               .cpu = &self->half,
                               .derive = abilities & WJ_HAS_DERIVE ? wj_remote_derive : NULL,
                               .destroy = wj_remote_destroy,
                               .example = data->example};
    self->identity.layout = wj_plugin_layout(&self->plugin);
}

void wj_stand_in_for_family(wj_stand_in *self, const wj_plugin *family)
{
    *self = (wj_stand_in){.identity.built_in = family->name, .built_in = family};
    fill(self, family, wj_abilities_of(family));
}

wj_status wj_stand_in_read(wj_stand_in *self, wj_ipc *ipc, wj_error *error)
{
    wj_error theirs = {0};
    wj_plugin data = {0};
    wj_ipc_carry_error(ipc, &theirs);
    if (theirs.status != WJ_OK)
        return (*error = theirs).status;
    ipc->arena = &self->arena;
    const unsigned abilities = wj_ipc_carry_plugin(ipc, &data);
    if (ipc->has_failed)
        return wj_fail(error, WJ_FAILED, "a plugin's descriptor cannot be read");
    fill(self, &data, abilities);
    return WJ_OK;
}

// Starts a request to the spare child.
static wj_status begin(const wj_stand_in *self, wj_request_to_child request, wj_exchange *exchange,
                       wj_error *error)
{
    wj_child *child = NULL;
    WJ_TRY(wj_stand_in_take_child(self, &child, error));
    wj_end_spare_child();
    spare.child = child;
    spare.library = self->identity.library;
    *exchange = (wj_exchange){child, WJ_LOADER_SOCKET, WJ_CHILD_HUNG_LOADING, patience_s, WJ_HURRIED_S};
    wj_identity identity = self->identity;
    wj_ipc_number(&exchange->ipc, request);
    wj_ipc_carry_identity(&exchange->ipc, &identity);
    return WJ_OK;
}

static bool ask(wj_exchange *exchange)
{
    if (!wj_child_ask(exchange))
        return false;
    exchange->ipc.has_failed |= wj_ipc_number(&exchange->ipc, 0) != WJ_DONE;
    return true;
}

static wj_status conclude(const wj_stand_in *self, wj_exchange *exchange, wj_status status, wj_error *error)
{
    if (wj_child_conclude(exchange))
        return status;
    return wj_fail(error, WJ_FAILED, "the plugin %s %s",
                   self->identity.library ? self->identity.library : self->identity.member,
                   wj_child_say_fault(exchange->child).text);
}

wj_status wj_stand_in_describe(wj_stand_in *self, wj_error *error)
{
    wj_exchange exchange;
    WJ_TRY(begin(self, WJ_DESCRIBE, &exchange, error));
    return conclude(self, &exchange,
                    ask(&exchange) ? wj_stand_in_read(self, &exchange.ipc, error) : WJ_FAILED, error);
}

wj_status wj_stand_in_find_member(wj_stand_in *family, const char *name, wj_stand_in **member, bool *is_new,
                                  wj_error *error)
{
    *is_new = false;
    for (*member = family->members; *member; *member = (*member)->next)
        if (strcmp((*member)->identity.member, name) == 0)
            return WJ_OK;
    wj_stand_in *made = malloc(sizeof *made);
    if (!made)
        return wj_out_of_memory(error);
    *made = (wj_stand_in){.identity = {family->identity.library, family->identity.built_in},
                          .built_in = family->built_in,
                          .next = family->members};
    made->identity.member = wj_arena_print(&made->arena, "%s", name);
    const wj_status status =
        made->identity.member ? wj_stand_in_describe(made, error) : wj_out_of_memory(error);
    if (status != WJ_OK) {
        wj_arena_free(&made->arena);
        free(made);
        return status;
    }
    *member = family->members = made;
    *is_new = true;
    return WJ_OK;
}

wj_status wj_stand_in_set_defaults(const wj_stand_in *self, const wj_value *keys, wj_value *values,
                                   wj_error *error)
{
    wj_exchange exchange;
    wj_error theirs = {0};
    WJ_TRY(begin(self, WJ_SET_DEFAULTS, &exchange, error));
    wj_ipc_values(&exchange.ipc, self->plugin.params, keys);
    wj_ipc_values(&exchange.ipc, self->plugin.params, values == keys ? NULL : values);
    if (ask(&exchange)) {
        wj_ipc_carry_error(&exchange.ipc, &theirs);
        if (theirs.status == WJ_OK)
            wj_ipc_carry_numbers(&exchange.ipc, self->plugin.params, values);
        else
            *error = theirs;
    }
    return conclude(self, &exchange, theirs.status, error);
}
