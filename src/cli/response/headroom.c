#include "cli/response/headroom.h"

#include "base/message.h"
#include "cli/commands.h"
#include "preset/params.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

// As it is printed, so that an output at +0.0 dB gets no warning.
static double to_tenths(double level_db)
{
    return round(level_db * 10) / 10 + 0.0;
}

static wj_phrase say_peak(wj_peak_gain peak)
{
    wj_phrase phrase = {"no input reaches it"};
    const double gain_db = to_tenths(peak.gain_db), limited_db = to_tenths(peak.limited_db);
    if (gain_db == -HUGE_VAL)
        return phrase;
    char *at = phrase.text;
    at += snprintf(at, 64, "%+.1f dB", gain_db);
    if (peak.hz > 0)
        at += snprintf(at, 64, " at %.*f Hz", peak.hz < 100, peak.hz);
    if (limited_db < gain_db)
        at += snprintf(at, 64, ", limited to %+.1f dB", limited_db);
    if (limited_db > 0)
        snprintf(at, 64, ", can clip");
    else
        snprintf(at, 64, ", headroom %.1f dB", 0 - limited_db);
    return phrase;
}

// The peak gains come from the filters' taps, which building throws away.
wj_status wj_build_with_peak_gains(wj_graph *graph, wj_peak_gains *peaks, wj_error *error)
{
    WJ_TRY(wj_open_here(graph->engine, error));
    WJ_TRY(wj_graph_settle_values(graph, error));
    if (wj_has_response(graph))
        WJ_TRY(wj_find_peak_gains(graph, 1, peaks, error));
    return wj_graph_build(graph, NULL, error);
}

void wj_warn_of_clipping(const wj_peak_gain *outputs, uint32_t count, const char *when, const char *remedy)
{
    uint32_t clipping = 0, worst = 0;
    for (uint32_t c = 0; c < count; c++) {
        clipping += to_tenths(outputs[c].limited_db) > 0;
        worst = to_tenths(outputs[c].limited_db) > to_tenths(outputs[worst].limited_db) ? c : worst;
    }
    if (clipping > 0)
        wj_log("warning: %sout_%u can clip, by %.1f dB with every input at full scale%s%s; %s, or end with a "
               "limiter",
               when, worst + 1, outputs[worst].limited_db, clipping > 1 ? ", and so can " : "",
               clipping > 1 ? wj_say_count(clipping - 1, "other output").text : "", remedy);
}

static void print_nodes(const wj_graph *graph, const char *heading, const bool *is_listed)
{
    size_t count = 0;
    for (size_t n = 0; n < graph->preset->node_count; n++) {
        const wj_node_spec *spec = wj_graph_nth_vertex(graph, n)->spec;
        if (is_listed[graph->preset->order[n]])
            printf("%s%s (%s)", count++ ? ", " : heading, spec->name, spec->plugin->name);
    }
    if (count > 0)
        puts("");
}

void wj_print_left_out(const wj_graph *graph, const bool *is_left_out)
{
    const wj_preset *preset = graph->preset;
    bool is_source[WJ_MAX_NODES] = {false};
    for (size_t t = 0; t < preset->output.count; t++)
        wj_preset_mark_path(preset, &preset->output.taps[t], is_source);
    for (size_t i = 0; i < preset->node_count; i++)
        is_source[i] &= preset->nodes[i].from.count == 0;
    print_nodes(graph, "left out as not linear: ", is_left_out);
    print_nodes(graph, "left out as sources: ", is_source);
}

// What the built-in dynamics can add is counted.
static bool lacks_unknown_gain(const wj_graph *graph, const wj_peak_gains *peaks)
{
    for (size_t i = 0; i < graph->preset->node_count; i++) {
        const wj_node_spec *spec = &graph->preset->nodes[i];
        if (peaks->is_left_out[i] &&
            (wj_spec_has_foreign_controls(spec) || spec->plugin->flags & WJ_IS_OUTSIDE))
            return true;
    }
    return false;
}

void wj_print_peak_gains(const wj_graph *graph, const wj_peak_gains *peaks)
{
    const uint32_t count = graph->output.channels;
    if (!peaks->outputs) {
        puts("peak gain: not found, since that would take long");
        return;
    }
    printf("peak gain%s%s:\n", peaks->are_bounds ? ", if all paths are in phase" : "",
           lacks_unknown_gain(graph, peaks) ? ", without the gain of the plugins that are left out" : "");
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        const wj_phrase peak = say_peak(peaks->outputs[first]);
        while (++end < count && strcmp(say_peak(peaks->outputs[end]).text, peak.text) == 0)
            continue;
        printf("  to out_%u", first + 1);
        if (end > first + 1)
            printf("-%u", end);
        printf(": %s\n", peak.text);
    }
    wj_print_left_out(graph, peaks->is_left_out);
    wj_warn_of_clipping(peaks->outputs, count, "", "turn it down");
}
