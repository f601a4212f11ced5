#include "control/ramp_list.h"

#include "base/clock.h"
#include "base/message.h"
#include "preset/commands.h"
#include "preset/turns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static size_t width_of(const wj_target *target)
{
    return target->is_part ? 1 : target->value->count;
}

wj_status wj_ramp_find_target(const wj_graph *graph, const char *address, wj_target *target, wj_error *error)
{
    if (strcmp(address, wj_host_commands[WJ_HOST_VOLUME].address) == 0) {
        *target = wj_volume_target();
        return WJ_OK;
    }
    if (strncmp(address, "/host/", strlen("/host/")) == 0)
        return wj_fail(error, WJ_BAD_INPUT, "under /host, only volume_db can be ramped");
    WJ_TRY(wj_preset_resolve(graph->preset, address + 1, target, error));
    WJ_TRY(wj_target_check_writable(graph->preset, target, error));
    const wj_param *param = target->param;
    if (wj_is_tree(target))
        return wj_refuse_tree("ramp", target, error);
    if (param->type > WJ_INTEGER || !(param->flags & WJ_LIVE) || wj_param_is_trigger(param))
        return wj_fail(error, WJ_BAD_INPUT, "only a live number can be ramped, and %s is not one",
                       param->name);
    if (!target->value->given && param->flags & WJ_OPTIONAL)
        return wj_fail(error, WJ_BAD_INPUT, "%s is not set, so a ramp has no start", param->name);
    return wj_target_check_numbers(target, &(double){0}, 1, error);
}

void wj_ramp_start_from(wj_value_ramp *ramp, const double *numbers)
{
    for (size_t i = 0; i < ramp->count; i++)
        ramp->from[i] = wj_fader_to_position(&ramp->fader, numbers[i]);
}

wj_status wj_ramps_add(wj_ramps *ramps, const char *address, const wj_target *target, const double *from,
                       size_t count, double goal, int64_t start_ns, double seconds, wj_error *error)
{
    if (ramps->count == WJ_MAX_RAMPS)
        return wj_fail(error, WJ_BAD_INPUT, "%d ramps are under way already", WJ_MAX_RAMPS);
    wj_value_ramp *ramp = malloc(sizeof *ramp + 2 * count * sizeof(double));
    if (!ramp)
        return wj_out_of_memory(error);
    // An angle that is free to go all the way round makes every turn up to its goal, and wraps as it is set.
    const bool circles = wj_target_turns(target) && target->range.max - target->range.min >= 360;
    goal = circles ? goal : wj_target_clamp(target, wj_target_wrap(target, goal));
    const wj_range way = {fmin(target->range.min, goal), fmax(target->range.max, goal)};
    *ramp = (wj_value_ramp){
        .next = ramps->first,
        .target = *target,
        .fader = wj_fader_make(target->param, way, circles ? WJ_CURVE_LINEAR : WJ_CURVE_FITTING),
        .goal = goal,
        .start_ns = start_ns,
        .end_ns = start_ns + (int64_t)(seconds * WJ_NS_PER_S),
        .stop_ns = WJ_END_OF_TIME,
        .count = count,
        .numbers = ramp->from + count};
    snprintf(ramp->address, sizeof ramp->address, "%s", address);
    wj_ramp_start_from(ramp, from);
    ramps->first = ramp;
    ramps->count++;
    return WJ_OK;
}

void wj_ramp_evaluate(wj_value_ramp *ramp, int64_t time_ns)
{
    const bool has_ended = time_ns >= ramp->end_ns;
    const double share =
        has_ended ? 1 : (double)(time_ns - ramp->start_ns) / (double)(ramp->end_ns - ramp->start_ns);
    const double to = wj_fader_to_position(&ramp->fader, ramp->goal);
    for (size_t i = 0; i < ramp->count; i++)
        ramp->numbers[i] =
            has_ended ? ramp->goal
                      : wj_fader_to_value(&ramp->fader, ramp->from[i] + share * (to - ramp->from[i]));
}

bool wj_ramp_covers(const wj_value_ramp *ramp, const wj_target *target, int64_t time_ns)
{
    const wj_target *own = &ramp->target;
    return own->value == target->value && !(own->is_part && target->is_part && own->part != target->part) &&
           ramp->start_ns <= time_ns && time_ns < ramp->stop_ns;
}

void wj_ramps_prune(wj_ramps *ramps, int64_t time_ns)
{
    for (wj_value_ramp **link = &ramps->first, *ramp = NULL; (ramp = *link);) {
        if (time_ns < ramp->end_ns && time_ns < ramp->stop_ns) {
            link = &ramp->next;
            continue;
        }
        *link = ramp->next;
        ramps->count--;
        free(ramp);
    }
}

void wj_ramps_retarget(wj_ramps *ramps, const wj_graph *graph)
{
    for (wj_value_ramp *ramp = ramps->first; ramp; ramp = ramp->next) {
        const bool goes_on =
            !ramp->target.value ||
            (graph && wj_ramp_find_target(graph, ramp->address, &ramp->target, &(wj_error){0}) == WJ_OK &&
             width_of(&ramp->target) == ramp->count);
        if (!goes_on)
            ramp->stop_ns = WJ_AT_ONCE;
    }
    wj_ramps_prune(ramps, WJ_AT_ONCE);
}
