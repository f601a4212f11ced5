#include "control/node_addresses.h"

#include "base/message.h"
#include "control/live_keys.h"
#include "control/pattern.h"
#include "control/poses.h"
#include "preset/words.h"

#include <string.h>

static wj_status on_reset(wj_call *call, const char *name, size_t length)
{
    wj_graph *graph = call->osc->graph;
    size_t node = 0;
    bool is_press = false;
    WJ_TRY(wj_preset_find_node(graph->preset, name, length, &node, &call->error));
    WJ_TRY(wj_call_is_press(call, &is_press));
    if (is_press) {
        WJ_TRY(call->is_dry_run ? wj_graph_check_reset(graph, node, &call->error)
                                : wj_graph_reset_node(graph, node, call->due_ns, &call->error));
        wj_call_done(call, &call->sender);
    }
    return WJ_OK;
}

// Writes the numbers as a preset would have them.
static wj_status write_numbers(wj_call *call, const wj_target *target, const double *numbers,
                               wj_request *request)
{
    const size_t count = call->message->count;
    size_t used = 0;
    for (size_t i = 0; i < count && used < sizeof request->text; i++) {
        const double number = wj_target_clamp(target, numbers[i]);
        const char *word = wj_param_word(target->param, number);
        char digits[32];
        snprintf(digits, sizeof digits, "%.17g", number);
        if (!isfinite(numbers[i]))
            return wj_fail(&call->error, WJ_BAD_INPUT, "%s must be a finite number", target->param->name);
        used += (size_t)snprintf(request->text + used, sizeof request->text - used, "%s%s%s",
                                 i > 0       ? ", "
                                 : count > 1 ? "["
                                             : "",
                                 word ? word : digits, count > 1 && i + 1 == count ? "]" : "");
    }
    return used < sizeof request->text ? WJ_OK : wj_fail(&call->error, WJ_BAD_INPUT, "too many values");
}

// A fixed key changes only by building a new node, so this makes a request.
static wj_status request_change(wj_call *call, const char *address, const wj_target *target,
                                const double *numbers)
{
    const char *text = call->message->text;
    wj_request request = {.kind = WJ_REQUEST_CHANGE, .text_is_file = target->param->type == WJ_FILE_IN};
    snprintf(request.key, sizeof request.key, "%s", address);
    if (target->param->type <= WJ_CHOICE)
        WJ_TRY(write_numbers(call, target, numbers, &request));
    else if (target->param->type == WJ_TEXT && wj_target_is_list(target) &&
             (!text || !*text || call->message->count > 1))
        return wj_fail(&call->error, WJ_BAD_INPUT,
                       "%s takes its list as one text: \"[a, b]\" for several, or \"[]\" for none",
                       target->param->name);
    else if (!text || !*text ||
             snprintf(request.text, sizeof request.text, "%s", text) >= (int)sizeof request.text)
        return wj_fail(&call->error, WJ_BAD_INPUT, "%s takes %s", target->param->name,
                       request.text_is_file ? "the name of a file" : "a text");
    return wj_call_request(call, &request);
}

// Each row is set as if by a message of its own. The dry run has checked them all by then.
static wj_status set_matrix(wj_call *call, const char *address, const wj_target *matrix)
{
    const wj_message *whole = call->message;
    size_t cells = 0;
    for (size_t r = 0; r < matrix->value->count; r++)
        cells += matrix->value->items[r].count;
    if (!whole->numbers || whole->count != cells)
        return wj_fail(&call->error, WJ_BAD_INPUT,
                       "%s takes all its %s, row by row; or set a part of it, such as %s/1/1",
                       matrix->param->name, wj_say_count(cells, "number").text, matrix->param->name);
    wj_status status = WJ_OK;
    for (size_t r = 0, first = 0; status == WJ_OK && r < matrix->value->count; r++) {
        const wj_target row = wj_target_child(matrix, r);
        const wj_message part = {whole->address, row.value->count, whole->numbers + first};
        char row_address[WJ_MAX_ADDRESS_LENGTH + sizeof "/1048576"];
        snprintf(row_address, sizeof row_address, "%s/%zu", address, r + 1);
        call->message = &part;
        status = wj_call_set_live(call, row_address, &row, part.numbers, true);
        first += part.count;
    }
    call->message = whole;
    return status;
}

static wj_status set(wj_call *call, const char *address, const wj_target *target, const wj_fader *fader)
{
    const wj_message *message = call->message;
    const wj_param *param = target->param;
    WJ_TRY(wj_target_check_writable(call->osc->graph->preset, target, &call->error));
    if (param->type == WJ_FILE_OUT)
        return wj_fail(&call->error, WJ_BAD_INPUT,
                       "the path of a written file cannot be set over the network");
    if (param->flags & WJ_OWNER_ONLY)
        return wj_fail(&call->error, WJ_BAD_INPUT, "%s cannot be set over the network", param->name);
    if (wj_is_live_matrix(target) && !fader)
        return set_matrix(call, address, target);
    if (wj_is_tree(target))
        return wj_refuse_tree("set", target, &call->error);

    double choice = 0;
    const double *numbers = message->numbers;
    if (message->text && message->count == 1 && (param->choices || param->points) &&
        param->type <= WJ_CHOICE) {
        WJ_TRY((param->points ? wj_param_find_point : wj_param_find_choice)(param, message->text, &choice,
                                                                            &call->error));
        numbers = &choice;
    }
    if (message->text && message->count == 1 && param->flags & WJ_IS_SIGNED_FACTOR && !fader &&
        wj_parse_quantity(param, message->text, &choice))
        numbers = &choice;
    if (!numbers && param->type <= WJ_CHOICE)
        return wj_fail(&call->error, WJ_BAD_INPUT, "%s takes numbers", param->name);
    static double values[WJ_MAX_ARGUMENTS];
    if (fader && message->numbers) {
        for (size_t i = 0; i < message->count; i++)
            values[i] = isfinite(numbers[i]) ? wj_fader_to_value(fader, numbers[i]) : NAN;
        numbers = values;
    }
    return param->flags & WJ_LIVE ? wj_call_set_live(call, address, target, numbers, !fader)
                                  : request_change(call, address, target, numbers);
}

static wj_status send_message(wj_call *call, const wj_target *target)
{
    const wj_message *message = call->message;
    const bool is_trigger = !target->param->fields;
    bool is_press = true;
    call->has_immediate_effect = true;
    WJ_TRY(wj_target_check_writable(call->osc->graph->preset, target, &call->error));
    if (is_trigger)
        WJ_TRY(wj_call_is_press(call, &is_press));
    else if (!message->numbers && message->count > 0)
        return wj_fail(&call->error, WJ_BAD_INPUT, "%s takes numbers", target->param->name);
    const size_t count = is_trigger ? 0 : message->count;
    wj_call_foresee(call, target);
    if (call->is_dry_run)
        return wj_message_check_numbers(target->param, message->numbers, count, &call->error);
    if (is_press)
        WJ_TRY(wj_graph_send(call->osc->graph, target, message->numbers, count, &call->error));
    if (is_press && is_trigger)
        wj_call_done(call, &call->sender);
    return WJ_OK;
}

static wj_status reply_with_value(wj_call *call, const char *address, const wj_target *target,
                                  const wj_fader *fader)
{
    static wj_outbox nobody = {.fd = -1, .ipv6_fd = -1};
    wj_feedback feedback = wj_osc_feedback(call->osc, &call->sender);
    WJ_TRY(wj_call_check_question(call));
    if (call->is_dry_run)
        feedback.to = (wj_recipients){&nobody};
    char own[sizeof "/norm" + WJ_MAX_ADDRESS_LENGTH]; // a pattern is answered on each address that it matches
    snprintf(own, sizeof own, "%s%s", fader ? "/norm" : "", address);
    return wj_feedback_send_value(feedback,
                                  wj_is_pattern(call->message->address) ? own : call->message->address,
                                  target, fader, &call->error);
}

wj_status wj_call_node(wj_call *call, const char *address, const wj_fader *fader)
{
    const char *name = address + 1;
    const size_t length = strcspn(name, "/");
    wj_target target;
    if (wj_preset_resolve(call->osc->graph->preset, name, &target, &call->error) != WJ_OK)
        return strcmp(name + length, "/reset") == 0 ? on_reset(call, name, length) : call->error.status;
    if (target.param->type == WJ_MESSAGE)
        return call->osc->graph->preset->nodes[target.node].plugin->output == WJ_PORT_SIGNAL
                   ? wj_call_pose(call, &target)
                   : send_message(call, &target);
    return (call->message->count > 0 ? set : reply_with_value)(call, address, &target, fader);
}
