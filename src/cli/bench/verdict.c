#include "cli/bench/verdict.h"

#include "cli/commands.h"

static const double safe_share = 0.75; // of the deadline
static const double most_frames_behind = 0.02;

typedef struct verdict {
    const char *word, *reason, *remedy;
} verdict;

static const char *remedy_for_load(const wj_graph *graph)
{
    const bool can_grow = graph->format.period < WJ_MAX_PERIOD;
    if (graph->engine->backend->is_device)
        return can_grow ? "try a longer --period, or use fewer channels or shorter filters"
                        : "use fewer channels or shorter filters";
    return can_grow ? "try a longer --period or --backend cuda, or use fewer channels or shorter filters"
                    : "try --backend cuda, or use fewer channels or shorter filters";
}

static const char *remedy_for_spikes(const wj_findings *findings, const wj_graph *graph)
{
    if (!findings->is_realtime)
        return "allow real-time priority (ulimit -r), close other programs, or try a longer --period";
    return graph->engine->backend->is_device
               ? "close other programs that use the GPU, try a longer --period, or run with --pipeline 1"
               : "close other programs, or try a longer --period";
}

static verdict judge(const wj_findings *findings, const wj_graph *graph)
{
    const wj_stats *stats = &findings->stats;
    const double safe_us = safe_share * findings->deadline_us;
    const char *remedy = wj_percentile_us(&stats->callback, 0.9) > safe_us
                             ? remedy_for_load(graph)
                             : remedy_for_spikes(findings, graph);
    if (stats->late > stats->periods / 2)
        return (verdict){"fails", "most periods were late", remedy};
    if (graph->engine->frames_dropped > 0 || findings->frames_behind > most_frames_behind)
        return (verdict){"fails", "the frame lane cannot keep up",
                         graph->engine->backend->is_device
                             ? "make fewer or smaller frames"
                             : "make fewer or smaller frames, or try --backend cuda"};
    if (findings->worker_was_late)
        return (verdict){
            "fails", "a plugin's process or a worker was late, so part of the sound was left out",
            "close other programs, try --backend cuda, or use fewer channels or shorter filters"};
    if (stats->late > 0)
        return (verdict){"fails", "some periods were late, and each may be heard", remedy};
    if (wj_percentile_us(&stats->callback, 0.999) > safe_us)
        return (verdict){"marginal", "no period was late, but there is little time to spare", remedy};
    return (verdict){"holds", "no period was late, and there is time to spare", ""};
}

static wj_status print_json(const wj_findings *findings, const wj_graph *graph, verdict said, wj_error *error)
{
    json_t *stats = wj_stats_to_json(&findings->stats, graph->engine, graph, graph->output.latency);
    // clang-format off
    json_t *report = json_pack("{s:s, s:s, s:s, s:s, s:i, s:i, s:f, s:b, s:b, s:b}",
                               "verdict", said.word,
                               "reason", said.reason,
                               "remedy", said.remedy,
                               "device", graph->engine->backend->description,
                               "rate_hz", (int)graph->format.rate_hz,
                               "period", (int)graph->format.period,
                               "deadline_us", findings->deadline_us,
                               "realtime", findings->is_realtime,
                               "worker_late", findings->worker_was_late,
                               "stopped_early", findings->gave_up);
    // clang-format on
    if (json_object_update_missing_new(report, stats) != 0) {
        json_decref(report);
        return wj_out_of_memory(error);
    }
    json_object_del(report, "xruns");    // there is no server to count them
    json_object_del(report, "after_us"); // it is part of callback_us
    return wj_print_json(report, error);
}

wj_status wj_print_verdict(const wj_findings *findings, const wj_graph *graph, bool as_json, wj_error *error)
{
    static const struct {
        const char *name;
        double fraction;
    } rows[] = {{"p50", 0.5}, {"p99", 0.99}, {"p99.9", 0.999}, {"max", 1}};
    const wj_stats *stats = &findings->stats;
    const verdict said = judge(findings, graph);
    if (as_json)
        return print_json(findings, graph, said, error);

    printf("%s on %s, at %.0f Hz with a period of %u, %s real-time priority\n", graph->preset->path,
           graph->engine->backend->description, graph->format.rate_hz, graph->format.period,
           findings->is_realtime ? "with" : "without");
    printf("callback, against a deadline of %.0f us:\n", findings->deadline_us);
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        const double us = wj_percentile_us(&stats->callback, rows[i].fraction);
        printf("  %-6s %9.0f us %6.0f%%\n", rows[i].name, us, 100 * us / findings->deadline_us);
    }
    printf("late: %zu of %s%s\n", (size_t)stats->late, wj_say_count(stats->periods, "period").text,
           findings->gave_up ? ", and then the test was stopped" : "");
    printf("dropped: %s\n", wj_say_count(graph->engine->frames_dropped, "frame").text);
    printf("verdict: %s; %s\n", said.word, said.reason);
    if (said.remedy[0])
        printf("remedy: %s\n", said.remedy);
    return WJ_OK;
}
