#include "control/feedback.h"

#include "base/message.h"

#include <math.h>
#include <string.h>

enum { NODE_MESSAGES_PER_CALL = 128 }; // for each node, so that a burst fits the receiver's buffer

static int add_number(lo_message message, const wj_param *param, double number)
{
    if (param->type == WJ_CHOICE)
        return lo_message_add_string(message, param->choices[(size_t)number]);
    if (param->type == WJ_NUMBER || fabs(number) > INT32_MAX)
        return lo_message_add_float(message, (float)number);
    return lo_message_add_int32(message, (int32_t)number);
}

static wj_status add_texts(lo_message message, const wj_target *target, wj_error *error)
{
    const bool is_list = wj_target_is_list(target);
    const wj_value *items = is_list ? target->value->items : target->value;
    for (size_t i = 0; i < (is_list ? target->value->count : 1); i++)
        if (lo_message_add_string(message, items[i].text) != 0)
            return wj_out_of_memory(error);
    return WJ_OK;
}

static wj_status add_cells(lo_message message, const wj_target *matrix, wj_error *error)
{
    size_t count = 0;
    for (const wj_value *row = matrix->value->items; row < matrix->value->items + matrix->value->count;
         row++) {
        if ((count += row->count) > WJ_MAX_ARGUMENTS)
            return wj_refuse_tree("the cells do not fit a packet; ask for", matrix, error);
        for (size_t i = 0; i < row->count; i++)
            if (add_number(message, matrix->param, row->numbers[i]) != 0)
                return wj_out_of_memory(error);
    }
    return WJ_OK;
}

static wj_status add_value(lo_message message, const wj_graph *graph, const wj_target *target,
                           const wj_fader *fader, wj_error *error)
{
    const wj_param *param = target->param;
    if (wj_is_live_matrix(target) && !fader)
        return add_cells(message, target, error);
    if (wj_is_tree(target))
        return wj_refuse_tree("ask for", target, error);
    if (!target->value->given && (param->flags & WJ_OPTIONAL || param->type > WJ_CHOICE))
        return wj_fail(error, WJ_BAD_INPUT, "%s is not set", param->name);
    if (param->type > WJ_CHOICE)
        return add_texts(message, target, error);
    const double *numbers = NULL;
    size_t count = 0;
    WJ_TRY(wj_graph_get(graph, target, &numbers, &count, error));
    count = wj_param_count_shown(param, numbers, count);
    if (count > WJ_MAX_ARGUMENTS)
        return wj_fail(error, WJ_BAD_INPUT, "%zu values do not fit a packet; ask for one, as in %s/1", count,
                       param->name);
    for (size_t i = 0; i < count; i++)
        if ((fader ? lo_message_add_float(message, (float)wj_fader_to_position(fader, numbers[i]))
                   : add_number(message, param, numbers[i])) != 0)
            return wj_out_of_memory(error);
    return WJ_OK;
}

static wj_recipients recipients_for(wj_feedback self, const char *address)
{
    if (!self.except_address || strcmp(self.except_address, address) != 0)
        self.to.except = NULL;
    return self.to;
}

wj_status wj_feedback_send_value(wj_feedback self, const char *address, const wj_target *target,
                                 const wj_fader *fader, wj_error *error)
{
    lo_message message = lo_message_new();
    if (!message)
        return wj_out_of_memory(error);
    const wj_status status = add_value(message, self.graph, target, fader, error);
    if (status == WJ_OK)
        wj_send(recipients_for(self, address), address, message);
    lo_message_free(message);
    return status;
}

static wj_status add_axis(lo_message message, const wj_feedback *self, const wj_mapping *mapping,
                          wj_error *error)
{
    const wj_target *target = &mapping->target;
    const double *numbers = &self->volume_db;
    size_t count = 1;
    if (target->value && !target->value->given && target->param->flags & WJ_OPTIONAL)
        return wj_fail(error, WJ_BAD_INPUT, "%s is not set", target->param->name);
    if (target->value)
        WJ_TRY(wj_graph_get(self->graph, target, &numbers, &count, error));
    double highest = -INFINITY;
    for (size_t i = 0; i < count; i++)
        highest = fmax(highest, numbers[i]);
    return lo_message_add_float(message, (float)wj_fader_to_position(&mapping->fader, highest)) == 0
               ? WJ_OK
               : wj_out_of_memory(error);
}

wj_status wj_feedback_send_axes(wj_feedback self, const wj_surface_control *control, wj_error *error)
{
    lo_message message = lo_message_new();
    if (!message)
        return wj_out_of_memory(error);
    wj_status status = WJ_OK;
    for (size_t i = 0; status == WJ_OK && i < control->count; i++)
        status = add_axis(message, &self, &control->mappings[i], error);
    if (status == WJ_OK)
        wj_send(recipients_for(self, control->address), control->address, message);
    lo_message_free(message);
    return status;
}

bool wj_norm_fader(const wj_target *target, wj_fader *fader)
{
    *fader = wj_fader_make(target->param, wj_fader_range(target->param, target->range), WJ_CURVE_FITTING);
    return wj_target_has_numbers(target) &&
           (target->range.min < target->range.max || !(target->param->flags & WJ_READOUT));
}

// Which values to send, and in which forms.
typedef struct selection {
    wj_feedback feedback;
    uint32_t flags;
    unsigned forms;
} selection;

// Sends one value if it is in the selection. Nobody asked for it by name, so it is no error if it is unset or
// too long to send.
static wj_status send_leaf(void *context, const wj_target *leaf, const char *address)
{
    const selection *self = context;
    wj_error ignored;
    wj_fader fader;
    if ((leaf->param->flags & self->flags) != self->flags)
        return WJ_OK;
    if (self->forms & WJ_FORM_PLAIN)
        (void)wj_feedback_send_value(self->feedback, address, leaf, NULL, &ignored);
    if (self->forms & WJ_FORM_NORM && self->feedback.sends_norm && wj_norm_fader(leaf, &fader)) {
        char norm[sizeof "/norm" + WJ_MAX_ADDRESS_LENGTH];
        snprintf(norm, sizeof norm, "/norm%s", address);
        (void)wj_feedback_send_value(self->feedback, norm, leaf, &fader, &ignored);
    }
    return WJ_OK;
}

static bool is_selected(const selection *self, const wj_mapping *mapping, const wj_target *changed)
{
    const wj_target *shown = &mapping->target;
    return mapping->has_fader && shown->value && (shown->param->flags & self->flags) == self->flags &&
           (!changed || (shown->value == changed->value &&
                         !(shown->is_part && changed->is_part && shown->part != changed->part)));
}

// Sends the mapped addresses that show `changed`, or all of them if that is NULL.
static void send_mapped(const selection *self, const wj_target *changed)
{
    const wj_preset *preset = self->feedback.graph->preset;
    wj_error ignored;
    for (size_t c = 0; c < preset->surface_count; c++) {
        const wj_surface_control *control = &preset->surface[c];
        const wj_mapping *first = control->mappings;
        bool is_wanted = false;
        for (size_t i = 0; i < control->count; i++)
            is_wanted |= is_selected(self, &control->mappings[i], changed);
        if (is_wanted && control->count > 1)
            (void)wj_feedback_send_axes(self->feedback, control, &ignored);
        else if (is_wanted)
            (void)wj_feedback_send_value(self->feedback, control->address, &first->target, &first->fader,
                                         &ignored);
    }
}

static void send_row(selection *self, const wj_target *row)
{
    char address[WJ_MAX_ADDRESS_LENGTH + 1];
    snprintf(address, sizeof address, "/%s/%s", self->feedback.graph->preset->nodes[row->node].name,
             row->param->name);
    if (!wj_is_tree(row))
        (void)send_leaf(self, row, address);
    else if (!(self->flags & WJ_READOUT && wj_target_is_list(row))) // a list is long, and holds no readouts
        (void)wj_target_visit(row, address, send_leaf, self);
}

void wj_feedback_send_all(wj_feedback self, uint32_t flags, unsigned forms)
{
    const wj_preset *preset = self.graph->preset;
    selection all = {self, flags, forms};
    if (wj_recipients_are_none(self.to))
        return;
    for (size_t node = 0; node < preset->node_count; node++) {
        for (size_t row = 0; !preset->nodes[node].is_implied && row < preset->nodes[node].rows; row++) {
            const wj_target target = wj_preset_target(preset, node, row);
            send_row(&all, &target);
        }
    }
    if (forms & WJ_FORM_MAPPED)
        send_mapped(&all, NULL);
}

void wj_feedback_send_change(wj_feedback self, const char *address, const wj_target *target)
{
    selection change = {self, 0, WJ_ALL_FORMS};
    if (wj_recipients_are_none(self.to))
        return;
    (void)send_leaf(&change, target, address);
    send_mapped(&change, target);
    const wj_node_spec *spec = &self.graph->preset->nodes[target->node];
    for (size_t row = 0; row < spec->rows; row++) {
        const wj_target other = wj_preset_target(self.graph->preset, target->node, row);
        if (other.param->follows && !other.value->given &&
            strcmp(other.param->follows, target->param->name) == 0) {
            send_row(&change, &other);
            send_mapped(&change, &other);
        }
    }
}

static void send_switch(wj_feedback self, const char *address, bool is_on)
{
    wj_send_switch(recipients_for(self, address), address, is_on);
}

void wj_feedback_send_mute(wj_feedback self, bool is_muted)
{
    const wj_preset *preset = self.graph ? self.graph->preset : NULL;
    send_switch(self, "/host/mute", is_muted);
    for (size_t i = 0; preset && i < preset->surface_count; i++) {
        const wj_surface_control *control = &preset->surface[i];
        if (control->mappings->argument == WJ_TAKES_SWITCH && !control->mappings->value)
            send_switch(self, control->address, is_muted);
    }
}

wj_fader wj_volume_fader(void)
{
    return wj_fader_make(&wj_volume_param, wj_param_range(&wj_volume_param), WJ_CURVE_FITTING);
}

static void send_number(wj_feedback self, const char *address, double number)
{
    wj_send_number(recipients_for(self, address), address, number);
}

void wj_feedback_send_volume(wj_feedback self, double level_db)
{
    const wj_preset *preset = self.graph ? self.graph->preset : NULL;
    const wj_fader norm = wj_volume_fader();
    send_number(self, "/host/volume_db", level_db);
    if (self.sends_norm)
        send_number(self, "/norm/host/volume_db", wj_fader_to_position(&norm, level_db));
    for (size_t c = 0; preset && c < preset->surface_count; c++) {
        const wj_surface_control *control = &preset->surface[c];
        bool shows_it = false;
        for (size_t i = 0; i < control->count; i++)
            shows_it |= control->mappings[i].argument == WJ_TAKES_LEVEL && control->mappings[i].has_fader;
        if (shows_it) // a single fader has one axis
            (void)wj_feedback_send_axes(self, control, &(wj_error){0});
    }
}

static void send_node_message(wj_recipients to, const wj_node_spec *spec, const wj_node_message *node_message)
{
    const wj_param *param = &spec->params[node_message->row];
    char address[WJ_MAX_ADDRESS_LENGTH + 1];
    snprintf(address, sizeof address, "/%s/%s", spec->name, param->name);
    lo_message message = lo_message_new();
    bool is_whole = message;
    for (size_t i = 0; is_whole && param->fields && param->fields[i].name; i++)
        is_whole = add_number(message, &param->fields[i], node_message->numbers[i]) == 0;
    if (is_whole)
        wj_send(to, address, message);
    if (message)
        lo_message_free(message);
}

void wj_feedback_send_node_messages(wj_feedback self)
{
    wj_node_message node_message;
    for (const wj_vertex *vertex = self.graph->vertices;
         vertex < self.graph->vertices + self.graph->preset->node_count; vertex++)
        for (int i = 0;
             i < NODE_MESSAGES_PER_CALL && wj_node_message_pop(&vertex->instance->outbox, &node_message); i++)
            send_node_message(self.to, vertex->spec, &node_message);
}
