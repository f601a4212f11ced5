#include "control/address_forms.h"

#include "base/message.h"
#include "control/adm.h"
#include "control/host_addresses.h"
#include "control/node_addresses.h"
#include "control/pattern.h"
#include "control/trackers.h"

#include <math.h>
#include <string.h>

static wj_status call_plain(wj_call *call, const char *address)
{
    return strncmp(address, "/host/", 6) == 0 ? wj_call_host(call, address)
                                              : wj_call_node(call, address, NULL);
}

wj_status wj_call_mapping(wj_call *call, const wj_mapping *mapping)
{
    if (call->message->count > 0)
        WJ_TRY(wj_mapping_check_travel(mapping, &call->error));
    if (!mapping->value && mapping->argument == WJ_TAKES_LEVEL)
        return wj_call_volume(call, &mapping->fader);
    if (!mapping->value)
        return mapping->has_fader ? wj_call_node(call, mapping->to, &mapping->fader)
                                  : call_plain(call, mapping->to);
    bool is_press = false;
    WJ_TRY(wj_call_is_press(call, &is_press));
    const wj_message *original = call->message;
    const wj_message mapped = {original->address, 1, mapping->has_number ? &mapping->number : NULL,
                               mapping->has_number ? NULL : mapping->value};
    call->message = &mapped;
    const wj_status status = is_press ? call_plain(call, mapping->to) : WJ_OK;
    call->message = original;
    return status;
}

// Each argument goes to its own mapping.
static wj_status call_axes(wj_call *call, const wj_surface_control *control)
{
    const wj_message *whole = call->message;
    WJ_TRY(wj_call_check_question(call));
    if (whole->count == 0)
        return call->is_dry_run
                   ? WJ_OK
                   : wj_feedback_send_axes(wj_osc_feedback(call->osc, &call->sender), control, &call->error);
    if (!whole->numbers || whole->count != control->count)
        return wj_fail(&call->error, WJ_BAD_INPUT, "it takes %zu numbers, one for each of its mappings",
                       control->count);
    wj_status status = WJ_OK;
    for (size_t i = 0; status == WJ_OK && i < control->count; i++) {
        const wj_message axis = {whole->address, 1, &whole->numbers[i]};
        call->message = &axis;
        status = wj_call_mapping(call, &control->mappings[i]);
        call->message = whole;
    }
    return status;
}

// A control that sends real values, such as degrees, would only throw its fader from end to end.
static void warn_of_overshoot(const wj_message *message, const wj_surface_control *control)
{
    for (size_t i = 0; message->numbers && i < message->count && i < control->count; i++) {
        wj_mapping *mapping = &control->mappings[i];
        const wj_range travel = mapping->travel;
        const double off_middle = fabs(message->numbers[i] - (travel.min + travel.max) / 2);
        if (!mapping->has_fader || mapping->has_overshot || !(off_middle > fabs(travel.max - travel.min)))
            continue;
        mapping->has_overshot = true;
        wj_log("warning: %s sent %g, but is mapped as a fader from %g to %g; to pass numbers on as they are, "
               "give its mapping the same 'from' and 'range'",
               control->address, message->numbers[i], travel.min, travel.max);
    }
}

// A /norm fader spans its whole key, but raises a gain no further than a mapped one would.
static wj_status check_reach(wj_call *call, const char *address, const wj_fader *fader)
{
    const wj_message *message = call->message;
    if (!message->numbers || message->count == 0)
        return WJ_OK;
    wj_mapping mapping = {address, .travel = fader->travel};
    WJ_TRY(wj_mapping_resolve(call->osc->graph->preset, &mapping, address, &call->error));
    for (size_t i = 0; i < message->count; i++)
        WJ_TRY(wj_mapping_check_reach(&mapping, wj_fader_to_value(fader, message->numbers[i]), &call->error));
    return WJ_OK;
}

static wj_status call_norm(wj_call *call, const char *address)
{
    wj_target target;
    wj_fader fader = wj_volume_fader();
    if (strcmp(address, wj_host_commands[WJ_HOST_VOLUME].address) == 0)
        return wj_call_volume(call, &fader);
    // These have no fader. The plain handler fires a trigger, and gives the usual error for a wrong address.
    if (wj_preset_resolve(call->osc->graph->preset, address + 1, &target, &call->error) != WJ_OK ||
        target.param->type == WJ_MESSAGE || wj_is_tree(&target))
        return wj_call_node(call, address, NULL);
    if (!wj_norm_fader(&target, &fader))
        return wj_fail(&call->error, WJ_BAD_INPUT, "%s has no range, and so no form from 0 to 1",
                       target.param->name);
    WJ_TRY(check_reach(call, address, &fader));
    return wj_call_node(call, address, &fader);
}

typedef struct expansion {
    wj_call *call;
    bool is_norm;
    size_t accepted;
    wj_error refusal; // from the last match that refused the message
} expansion;

// Whether a pattern applies to an address that it matches. It sets no fixed key, since each would build a new
// graph. It sends a message or a trigger only if it spells out the name, so that a wildcard triggers nothing
// by accident.
static bool pattern_may_reach(const wj_call *call, const char *address, wj_error *refusal)
{
    wj_target target;
    if (wj_preset_resolve(call->osc->graph->preset, address + 1, &target, &(wj_error){0}) != WJ_OK)
        return true; // a reset
    const char *name = target.param->name, *last = strrchr(call->message->address, '/') + 1;
    if (target.param->type == WJ_MESSAGE || (wj_param_is_trigger(target.param) && call->message->count > 0)
            ? strcmp(last, name) == 0
            : call->message->count == 0 || target.param->flags & (WJ_LIVE | WJ_READOUT))
        return true;
    (void)wj_fail(refusal, WJ_BAD_INPUT, "a pattern sets only live keys, and %s is not one", name);
    return false;
}

// A match that refuses the message, such as a key of a locked node, is skipped.
static wj_status call_match(void *context, const char *address)
{
    expansion *self = context;
    wj_call *call = self->call;
    if (!pattern_may_reach(call, address, &self->refusal))
        return WJ_OK;
    if ((self->is_norm ? call_norm(call, address) : wj_call_node(call, address, NULL)) == WJ_OK)
        self->accepted++;
    else
        self->refusal = call->error;
    return WJ_OK;
}

static wj_status call_pattern(wj_call *call, const char *pattern, bool is_norm)
{
    expansion self = {call, is_norm, .refusal = {WJ_BAD_INPUT, "the pattern matches nothing"}};
    WJ_TRY(wj_pattern_expand(call->osc->graph->preset, pattern, &call->pattern_budget, call_match, &self,
                             &call->error));
    return self.accepted > 0 ? WJ_OK : (call->error = self.refusal).status;
}

wj_status wj_call_any_form(wj_call *call)
{
    wj_osc *osc = call->osc;
    const char *address = call->message->address;
    const wj_surface_control *control = wj_surface_find(osc->graph->preset, address);
    if (control && !call->is_dry_run)
        warn_of_overshoot(call->message, control);
    if (control)
        return control->count > 1 ? call_axes(call, control) : wj_call_mapping(call, control->mappings);
    if (wj_is_adm_address(osc->graph->preset, address))
        return wj_call_adm(call);
    if (wj_is_tracker_address(osc->graph->preset, address))
        return wj_call_tracker(call);
    const bool is_norm = strncmp(address, "/norm/", 6) == 0;
    address += is_norm ? strlen("/norm") : 0;
    WJ_TRY(wj_is_pattern(address) ? call_pattern(call, address, is_norm)
           : is_norm              ? call_norm(call, address)
                                  : wj_call_node(call, address, NULL));
    // From the first use of /norm on, subscribers get that form too.
    if (is_norm && !call->is_dry_run && !osc->sends_norm) {
        osc->sends_norm = true;
        wj_feedback_send_volume(wj_call_feedback(call), osc->host.volume_db->latest);
        wj_feedback_send_all(wj_call_feedback(call), 0, WJ_FORM_NORM);
    }
    return WJ_OK;
}
