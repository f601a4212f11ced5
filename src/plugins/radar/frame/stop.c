#include "plugins/radar/frame/stop.h"

#include "base/message.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

// Of a ramp's length: how far it may be from its group's, and that from the median.
static const double group_width = 0.01, tolerance = 0.05;
static const double doubtful_vote = 0x1p-10;

void wj_stop_create(wj_node *node, wj_stop *stop, size_t values)
{
    stop->values = values;
    stop->sample_s = 1 / node->rate_hz;
    for (size_t i = 0; i < WJ_STOP_GROUPS; i++)
        stop->groups[i].sum = wj_allocate(node, WJ_MEMORY_HOST, values, sizeof(double));
}

WJ_REALTIME static double ramp_of(const wj_ramp_group *group)
{
    return group->total.ramp_s / (double)group->count;
}

// The group of ramps this long. Failing that, it empties the one that matters least: the oldest of the
// smallest.
WJ_REALTIME static wj_ramp_group *find_group(wj_stop *stop, double ramp_s)
{
    wj_ramp_group *least = stop->groups;
    for (wj_ramp_group *group = stop->groups; group < stop->groups + WJ_STOP_GROUPS; group++) {
        if (group->count > 0 && fabs(ramp_of(group) - ramp_s) <= group_width * ramp_s + stop->sample_s / 2)
            return group;
        if (group->votes < least->votes ||
            (group->votes == least->votes && group->stamp.time_s < least->stamp.time_s))
            least = group;
    }
    *least = (wj_ramp_group){memset(least->sum, 0, stop->values * sizeof *least->sum)};
    return least;
}

WJ_REALTIME void wj_stop_add(wj_stop *stop, const float *frame, wj_stamp stamp, wj_details details,
                             bool is_bounce)
{
    if (stop->promised)
        stop->promised->votes += 1 - doubtful_vote;
    wj_ramp_group *group = find_group(stop, details.ramp_s);
    if (group->count++ == 0)
        group->stamp = stamp;
    group->votes += doubtful_vote;
    stop->promised = stop->ramps > 0 && !is_bounce ? group : NULL;
    group->total.edge = details.edge;
    group->total.ramp_s += details.ramp_s;
    group->total.period_s += details.period_s;
    for (size_t i = 0; i < stop->values; i++)
        group->sum[i] += frame[i];
    stop->ramps++;
}

// The longest group that has at most half of the votes below it.
WJ_REALTIME static wj_ramp_group *find_median(wj_stop *stop)
{
    wj_ramp_group *median = NULL;
    for (wj_ramp_group *group = stop->groups; group < stop->groups + WJ_STOP_GROUPS; group++) {
        if (group->count == 0)
            continue;
        double lead = 0; // of the shorter ramps over the others
        for (const wj_ramp_group *other = stop->groups; other < stop->groups + WJ_STOP_GROUPS; other++)
            lead += other->count > 0 && ramp_of(other) < ramp_of(group) ? other->votes : -other->votes;
        if (lead <= 0 && (!median || ramp_of(group) > ramp_of(median)))
            median = group;
    }
    return median;
}

WJ_REALTIME static void merge(wj_ramp_group *into, const wj_ramp_group *other, size_t values)
{
    into->count += other->count;
    into->stamp = other->stamp.time_s < into->stamp.time_s ? other->stamp : into->stamp;
    into->total.ramp_s += other->total.ramp_s;
    into->total.period_s += other->total.period_s;
    for (size_t i = 0; i < values; i++)
        into->sum[i] += other->sum[i];
}

WJ_REALTIME wj_stop_mean wj_stop_end(wj_stop *stop, float *frame)
{
    wj_ramp_group *kept = find_median(stop);
    const double median_s = ramp_of(kept), slack_s = tolerance * median_s + 2 * stop->sample_s;
    for (const wj_ramp_group *group = stop->groups; group < stop->groups + WJ_STOP_GROUPS; group++)
        if (group != kept && group->count > 0 && fabs(ramp_of(group) - median_s) <= slack_s)
            merge(kept, group, stop->values);

    const double count = (double)kept->count;
    for (size_t i = 0; frame && i < stop->values; i++)
        frame[i] = (float)(kept->sum[i] / count);
    const wj_stop_mean mean = {
        kept->count,
        stop->ramps - kept->count,
        kept->stamp,
        {.ramp_s = ramp_of(kept), .period_s = kept->total.period_s / count, .edge = kept->total.edge}};
    for (wj_ramp_group *group = stop->groups; group < stop->groups + WJ_STOP_GROUPS; group++)
        *group = (wj_ramp_group){group->sum};
    stop->ramps = 0;
    stop->promised = NULL;
    return mean;
}

WJ_REALTIME void wj_stop_log_add(wj_stop_log *log, const wj_stop_mean *mean)
{
    if (log->stops == 0 || mean->used < log->fewest) {
        log->fewest = mean->used;
        log->fewest_at_s = mean->stamp.time_s;
    }
    log->newest = mean->used;
    log->left_out += mean->left_out;
    if (log->stops < WJ_LOGGED_STOPS)
        log->used[log->stops] = mean->used;
    log->stops++;
}

void wj_stop_log_tell(wj_node *node, const wj_stop_log *log)
{
    if (log->stops == 0)
        return;
    char list[6 * WJ_LOGGED_STOPS];
    size_t listed = 0;
    for (size_t at = 0; listed < log->stops && listed < WJ_LOGGED_STOPS && at + 24 < sizeof list; listed++)
        at += (size_t)snprintf(list + at, sizeof list - at, " %" PRIu64, log->used[listed]);
    node->host->inform(node,
                       "%s; ramps used in each:%s%s; the fewest were %" PRIu64 ", at %.1f s; %" PRIu64
                       " left out in all",
                       wj_say_count(log->stops, "stop").text, list, listed < log->stops ? " ..." : "",
                       log->fewest, log->fewest_at_s, log->left_out);
}
