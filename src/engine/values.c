#include "engine/values.h"

#include "base/clock.h"
#include "base/message.h"
#include "preset/turns.h"

#include <math.h>
#include <string.h>

static wj_status check_part(const wj_target *target, wj_error *error)
{
    if (target->is_part && target->part >= target->value->count)
        return wj_fail(error, WJ_BAD_INPUT, "%s has only %s", target->param->name,
                       wj_say_count(target->value->count, "value").text);
    return WJ_OK;
}

static size_t width_of(const wj_target *target)
{
    return target->is_part || wj_param_is_trigger(target->param) ? 1 : target->value->count;
}

static const double *held_values(const wj_vertex *vertex, size_t row)
{
    const wj_node *node = &vertex->instance->node;
    return node->held_values ? node->held_values(node, vertex->spec->values, row) : NULL;
}

// A bit for each row.
static uint32_t held_rows(const wj_vertex *vertex)
{
    uint32_t rows = 0;
    for (size_t row = 0; row < vertex->spec->rows && row < WJ_MAX_HELD_ROWS; row++)
        rows |= held_values(vertex, row) ? 1U << row : 0;
    return rows;
}

wj_status wj_graph_get(const wj_graph *graph, const wj_target *target, const double **numbers, size_t *count,
                       wj_error *error)
{
    WJ_TRY(check_part(target, error));
    const double *held = held_values(&graph->vertices[target->node], target->row);
    *numbers = wj_param_is_trigger(target->param) ? &target->param->initial
                                                  : (held ? held : target->value->numbers) + target->part;
    *count = width_of(target);
    const size_t volume_row = graph->preset->nodes[target->node].volume.row; // the host writes from there on
    if (!(target->param->flags & WJ_READOUT) || (volume_row && target->row >= volume_row))
        return WJ_OK;
    const wj_instance *instance = graph->vertices[target->node].instance;
    const double *places =
        wj_instance_readout(instance, target->row) + target->field * wj_places_per_field(&instance->node);
    for (size_t i = target->part; i < target->part + *count; i++)
        __atomic_load(&places[i], &target->value->numbers[i], __ATOMIC_RELAXED);
    return WJ_OK;
}

void wj_graph_read_at(wj_graph *graph, const wj_target *target, int64_t due_ns, double *numbers, size_t count)
{
    wj_vertex *vertex = &graph->vertices[target->node];
    wj_timeline_seek(&vertex->timeline, vertex->spec, wj_later_of(due_ns, graph->now_ns));
    memcpy(numbers, target->value->numbers + target->part, count * sizeof *numbers);
    wj_timeline_seek(&vertex->timeline, vertex->spec, WJ_END_OF_TIME);
}

double wj_graph_radius_m(const wj_graph *graph, size_t node)
{
    const wj_vertex *vertex = &graph->vertices[node];
    const double *defaults = vertex->instance->node.found_defaults;
    for (size_t row = 0; defaults && vertex->spec->plugin->params[row].name; row++)
        if (strcmp(vertex->spec->params[row].name, "distance_m") == 0)
            return defaults[row];
    return 1;
}

wj_status wj_target_check_numbers(const wj_target *target, const double *numbers, size_t count,
                                  wj_error *error)
{
    const wj_param *param = target->param;

    WJ_TRY(check_part(target, error));
    const size_t width = width_of(target);
    if (count != 1 && count != width)
        return wj_fail(error, WJ_BAD_INPUT, "%s takes %s%s, not %zu", param->name, width > 1 ? "1 or " : "",
                       wj_say_count(width, "value").text, count);
    for (size_t i = 0; i < count; i++)
        if (!isfinite(numbers[i]))
            return wj_fail(error, WJ_BAD_INPUT, "%s must be a finite number", param->name);
    return WJ_OK;
}

void wj_graph_begin_changes(wj_graph *graph)
{
    graph->now_ns = wj_now_ns();
    if (graph->outgoing)
        graph->outgoing->now_ns = graph->now_ns;
}

// A press counts as clamped, so that its sender hears that the button is back at its default.
static wj_outcome press(const wj_target *target, double number)
{
    static uint32_t serial;
    serial = serial % UINT32_MAX + 1;
    target->value->numbers[0] = number;
    target->value->numbers[1] = serial;
    return (wj_outcome){.changed = true, .clamped = true};
}

static wj_outcome write_numbers(wj_node_spec *spec, const wj_target *target, const double *numbers,
                                size_t count)
{
    if (wj_param_is_trigger(target->param))
        return press(target, wj_target_clamp(target, numbers[0]));
    wj_outcome outcome = {0};
    wj_value *value = target->value;
    for (size_t i = 0; i < (target->is_part ? 1 : value->count); i++) {
        const double asked = wj_target_wrap(target, numbers[count == 1 ? 0 : i]);
        const double number = wj_target_clamp(target, asked);
        outcome.clamped |= number != asked;
        outcome.changed |= number != value->numbers[target->part + i] ||
                           (!value->given && target->param->flags & WJ_OPTIONAL);
        value->numbers[target->part + i] = number;
    }
    value->given = true;
    for (size_t row = target->row + 1; row < spec->rows; row++)
        wj_spec_follow(spec, row);
    return outcome;
}

wj_status wj_graph_set(wj_graph *graph, const wj_target *target, const double *numbers, size_t count,
                       int64_t due_ns, wj_outcome *outcome, wj_error *error)
{
    *outcome = (wj_outcome){0};
    WJ_TRY(wj_target_check_numbers(target, numbers, count, error));
    if (wj_param_is_trigger(target->param) && wj_target_clamp(target, numbers[0]) == target->param->initial)
        return WJ_OK; // the button is let go
    wj_vertex *vertex = &graph->vertices[target->node];
    wj_timeline *timeline = &vertex->timeline;
    const uint32_t held_before = held_rows(vertex);
    wj_timeline_seek(timeline, vertex->spec, wj_later_of(due_ns, graph->now_ns));
    const wj_status status =
        due_ns != WJ_AT_ONCE ? wj_timeline_record(timeline, target, due_ns, error) : WJ_OK;
    if (status == WJ_OK)
        *outcome = write_numbers(vertex->spec, target, numbers, count);
    wj_timeline_seek(timeline, vertex->spec, WJ_END_OF_TIME);
    outcome->clamped |= held_values(vertex, target->row) != NULL;
    outcome->held_rows = held_before | held_rows(vertex);
    if (outcome->changed)
        wj_timeline_mark_stale(timeline, due_ns);
    graph->last_due_ns = wj_later_of(graph->last_due_ns, due_ns);
    return status;
}

static bool find_quietable(const wj_graph *graph, const char *address, wj_target *target)
{
    wj_error passed_over;
    if (wj_preset_resolve(graph->preset, address, target, &passed_over) != WJ_OK)
        return false;
    const wj_param *param = target->param;
    return (wj_param_is_level(param) || strcmp(param->name, "mute") == 0 ||
            strcmp(param->name, "playing") == 0) &&
           param->flags & WJ_LIVE && wj_target_has_numbers(target) &&
           graph->vertices[target->node].instance->output &&
           wj_target_check_writable(graph->preset, target, &passed_over) == WJ_OK;
}

void wj_graph_quieten(wj_graph *graph, const char *address, const double *numbers, size_t count,
                      int64_t due_ns)
{
    wj_target target;
    if (!find_quietable(graph, address, &target))
        return;
    const bool is_mute = strcmp(target.param->name, "mute") == 0;
    const size_t end = target.is_part ? target.part + 1 : target.value->count;
    for (target.is_part = true; target.part < end && target.part < target.value->count; target.part++) {
        const double asked = numbers[target.part < count ? target.part : count - 1];
        const double number = (is_mute ? fmax : fmin)(target.value->numbers[target.part], asked);
        wj_error error;
        if (wj_graph_set(graph, &target, &number, 1, due_ns, &(wj_outcome){0}, &error) != WJ_OK)
            wj_log("warning: %s was not turned down: %s", address, error.message);
    }
}

// The outgoing graph has levels of its own, at which a value that suits the new one could be far too loud.
void wj_graph_quieten_outgoing(const wj_graph *graph, const char *address, const wj_target *target,
                               const double *numbers, size_t count, int64_t due_ns)
{
    // Once a kept node has passed to the new graph, only that may send it values.
    if (graph->outgoing && (graph->is_held || !graph->vertices[target->node].is_kept))
        wj_graph_quieten(graph->outgoing, address, numbers, count, due_ns);
}

wj_status wj_message_check_numbers(const wj_param *param, const double *numbers, size_t count,
                                   wj_error *error)
{
    const size_t wanted = param->fields ? wj_table_rows(param->fields) : 0;
    if (count != wanted)
        return wj_fail(error, WJ_BAD_INPUT, "%s takes %s, not %zu", param->name,
                       wj_say_count(wanted, "number").text, count);
    for (size_t i = 0; i < count; i++)
        WJ_TRY(
            wj_param_check_number(&param->fields[i], wj_param_range(&param->fields[i]), numbers[i], error));
    return WJ_OK;
}

wj_status wj_graph_send(wj_graph *graph, const wj_target *target, const double *numbers, size_t count,
                        wj_error *error)
{
    WJ_TRY(wj_message_check_numbers(target->param, numbers, count, error));
    if (!wj_node_message_push(&graph->vertices[target->node].instance->inbox, target->row, numbers, count))
        return wj_fail(error, WJ_FAILED, "%d messages are waiting for the frame lane already",
                       WJ_MAX_WAITING_MESSAGES);
    sem_post(&graph->engine->frames_waiting);
    return WJ_OK;
}

wj_status wj_graph_check_reset(wj_graph *graph, size_t node, wj_error *error)
{
    const wj_vertex *vertex = &graph->vertices[node];
    WJ_TRY(wj_spec_check_unlocked(vertex->spec, error));
    if (vertex->spec->plugin->output != WJ_PORT_SIGNAL)
        return wj_fail(error, WJ_BAD_INPUT, "%s has nothing to reset", vertex->spec->name);
    // A limiter that keeps forgetting how loud it has been is as good as bypassed.
    if (vertex->spec->plugin->flags & WJ_PROTECTS && vertex->spec->limits[vertex->spec->rows - 1].max == 0)
        return wj_fail(error, WJ_BAD_INPUT, "%s has limits, and a reset would get round them",
                       vertex->spec->name);
    return WJ_OK;
}

wj_status wj_graph_reset_node(wj_graph *graph, size_t node, int64_t due_ns, wj_error *error)
{
    WJ_TRY(wj_graph_check_reset(graph, node, error));
    wj_vertex *vertex = &graph->vertices[node];
    vertex->instance->delivery.resets_asked++;
    graph->last_due_ns = wj_later_of(graph->last_due_ns, due_ns);
    wj_timeline_seek(&vertex->timeline, vertex->spec, wj_later_of(due_ns, graph->now_ns));
    const wj_status status = wj_timeline_record(&vertex->timeline, NULL, due_ns, error);
    wj_timeline_seek(&vertex->timeline, vertex->spec, WJ_END_OF_TIME);
    return status;
}

void wj_warn_of_losses(wj_graph *graph)
{
    unsigned periods = atomic_exchange(&graph->engine->bad_inputs, 0);
    if (periods > 0)
        wj_log("warning: the input had NaN or infinity in %s; those samples were taken as 0",
               wj_say_count(periods, "period").text);
    const unsigned lost_midi = atomic_exchange(&graph->engine->lost_midi, 0);
    if (lost_midi > 0)
        wj_log("warning: MIDI came faster than %d messages a period, and %u were dropped", WJ_MAX_MIDI_EVENTS,
               lost_midi);
    for (size_t i = 0; i < graph->preset->node_count; i++) {
        wj_instance *instance = graph->vertices[i].instance;
        if (instance->is_silenced && !instance->silence_was_logged) {
            wj_log("warning: %s; it is silent until the next load", instance->error.message);
            instance->silence_was_logged = true;
        }
        periods = instance->remote ? atomic_exchange(&instance->remote->missed_periods, 0) : 0;
        if (periods > 0)
            wj_log("warning: %s was silent for %s, since its process missed the deadline", instance->name,
                   wj_say_count(periods, "period").text);
        const unsigned lost = atomic_exchange(&instance->lost_messages, 0);
        if (lost > 0)
            wj_log("warning: %s made more messages than could be sent, and %u were dropped", instance->name,
                   lost);
        periods = atomic_exchange(&instance->non_finite_periods, 0);
        if (periods > 0)
            wj_log("warning: %s gave NaN or infinity in %s; it was silenced and reset", instance->name,
                   wj_say_count(periods, "period").text);
    }
}
