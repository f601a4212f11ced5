#include "engine/stats.h"

#include <math.h>
#include <string.h>

// A float's exponent and top seven bits make a logarithmic bucket number.
enum { DROPPED_BITS = 16, FIRST_BUCKET = 0x3f80 };

WJ_REALTIME static size_t bucket_of(float microseconds)
{
    uint32_t bits = 0;
    memcpy(&bits, &microseconds, sizeof bits);
    const size_t bucket = microseconds < 1 ? 0 : (bits >> DROPPED_BITS) - FIRST_BUCKET;
    return bucket < WJ_STATS_BUCKETS ? bucket : WJ_STATS_BUCKETS - 1;
}

static double upper_edge_us(size_t bucket)
{
    const uint32_t bits = (uint32_t)(bucket + 1 + FIRST_BUCKET) << DROPPED_BITS;
    float edge = 0;
    memcpy(&edge, &bits, sizeof edge);
    return edge;
}

WJ_REALTIME static void add_duration(wj_durations *durations, int64_t took_ns)
{
    durations->buckets[bucket_of((float)took_ns / 1000)]++;
    if (took_ns > durations->longest_ns)
        durations->longest_ns = took_ns;
    durations->count++;
}

WJ_REALTIME void wj_stats_count_period(wj_stats *stats, int64_t callback_ns, int64_t after_ns, bool late)
{
    add_duration(&stats->callback, callback_ns);
    add_duration(&stats->after, after_ns);
    stats->late += late;
    stats->periods++;
}

double wj_percentile_us(const wj_durations *durations, double fraction)
{
    const double wanted = fraction * (double)durations->count,
                 longest_us = (double)durations->longest_ns / 1000;
    uint64_t seen = 0;
    for (size_t bucket = 0; bucket < WJ_STATS_BUCKETS - 1; bucket++) {
        seen += durations->buckets[bucket];
        if ((double)seen >= wanted)
            return fmin(upper_edge_us(bucket), longest_us);
    }
    return longest_us;
}

static json_t *describe_durations(const wj_durations *durations)
{
    return json_pack("{s:f, s:f, s:f, s:f}", "p50", wj_percentile_us(durations, 0.5), "p99",
                     wj_percentile_us(durations, 0.99), "p999", wj_percentile_us(durations, 0.999), "max",
                     (double)durations->longest_ns / 1000);
}

static json_t *name_failed_nodes(const wj_graph *graph)
{
    json_t *names = json_array();
    for (size_t i = 0; graph && i < graph->preset->node_count; i++)
        if (graph->vertices[i].instance->is_silenced || graph->vertices[i].instance->has_failed)
            json_array_append_new(names, json_string(graph->vertices[i].instance->name));
    return names;
}

json_t *wj_stats_to_json(const wj_stats *stats, const wj_engine *engine, const wj_graph *graph,
                         uint32_t latency_frames)
{
    // clang-format off
    return json_pack("{s:s, s:I, s:I, s:I, s:I, s:I, s:I, s:o, s:o, s:o}",
                     "backend", engine->backend->name,
                     "periods", (json_int_t)stats->periods,
                     "late", (json_int_t)stats->late,
                     "worker_late", (json_int_t)stats->worker_late,
                     "xruns", (json_int_t)stats->xruns,
                     "latency_frames", (json_int_t)latency_frames,
                     "frames_dropped", (json_int_t)engine->frames_dropped,
                     "failed", name_failed_nodes(graph),
                     "callback_us", describe_durations(&stats->callback),
                     "after_us", describe_durations(&stats->after));
    // clang-format on
}
