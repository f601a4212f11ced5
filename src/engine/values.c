#include "engine/values.h"

#include "base/message.h"

#include <math.h>

static wj_status check_part(const wj_target *target, wj_error *error)
{
    if (target->is_part && target->part >= target->value->count)
        return wj_fail(error, WJ_BAD_INPUT, "%s has only %s", target->param->name,
                       wj_say_count(target->value->count, "value").text);
    return WJ_OK;
}

wj_status wj_graph_get(const wj_graph *graph, const wj_target *target, double *scratch,
                       const double **numbers, size_t *count, wj_error *error)
{
    WJ_TRY(check_part(target, error));
    *numbers = target->value->numbers + target->part;
    *count = target->is_part ? 1 : target->value->count;
    if (target->param->flags & WJ_READOUT) {
        __atomic_load(&graph->vertices[target->node].instance->readouts[target->row], scratch,
                      __ATOMIC_RELAXED);
        *numbers = scratch;
    }
    return WJ_OK;
}

static wj_status check_change(const wj_graph *graph, const wj_target *target, const double *numbers,
                              size_t count, wj_error *error)
{
    const wj_param *param = target->param;
    WJ_TRY(wj_target_check_writable(graph->preset, target, error));
    if (!(param->flags & WJ_LIVE))
        return wj_fail(error, WJ_BAD_INPUT, "%s is fixed while running", param->name);
    WJ_TRY(check_part(target, error));
    const size_t width = target->is_part ? 1 : target->value->count;
    if (count != 1 && count != width)
        return wj_fail(error, WJ_BAD_INPUT, "%s takes %s%s, not %zu", param->name, width > 1 ? "1 or " : "",
                       wj_say_count(width, "value").text, count);
    for (size_t i = 0; i < count; i++)
        if (!isfinite(numbers[i]))
            return wj_fail(error, WJ_BAD_INPUT, "%s must be a finite number", param->name);
    return WJ_OK;
}

wj_status wj_graph_set(wj_graph *graph, const wj_target *target, const double *numbers, size_t count,
                       wj_outcome *outcome, wj_error *error)
{
    *outcome = (wj_outcome){0};
    WJ_TRY(check_change(graph, target, numbers, count, error));
    wj_value *value = target->value;
    for (size_t i = 0; i < (target->is_part ? 1 : value->count); i++) {
        const double asked = numbers[count == 1 ? 0 : i], number = wj_target_clamp(target, asked);
        outcome->clamped |= number != asked;
        outcome->changed |= number != value->numbers[target->part + i];
        value->numbers[target->part + i] = number;
    }
    value->given = true;

    wj_vertex *vertex = &graph->vertices[target->node];
    for (size_t row = target->row + 1; row < vertex->spec->rows; row++)
        wj_spec_follow(vertex->spec, row);
    vertex->changed |= outcome->changed;
    return WJ_OK;
}

bool wj_graph_post(wj_graph *graph)
{
    const size_t count = graph->preset->node_count;
    bool any = false;
    for (size_t i = 0; i < count; i++)
        any |= graph->vertices[i].changed;
    if (!any || graph->has_mail)
        return !any;

    for (wj_vertex *vertex = graph->vertices; vertex < graph->vertices + count; vertex++) {
        const wj_instance *instance = vertex->instance;
        vertex->posted = vertex->changed;
        vertex->changed = false;
        if (vertex->posted)
            instance->plugin->derive(&instance->node, vertex->spec->values, instance->staged);
    }
    graph->has_mail = true;
    return true;
}
