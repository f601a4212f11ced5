#include "web/rig.h"

#include "base/clock.h"
#include "formats/file.h"
#include "response/nodes.h"
#include "web/picture.h"
#include "web/reply.h"

#include <dirent.h>
#include <string.h>

enum { MAX_PRESETS = 1024 };
static const double recent_s = 0.5;

// The argument and the result of `describe_rig` and `describe_status`, which run on the control thread.
typedef struct report {
    wj_web *web;
    json_t *json;
} report;

// The page does not show implied nodes, so such a source is replaced by its own sources.
static void add_sources(json_t *names, const wj_preset *preset, const wj_wiring *wiring)
{
    for (size_t t = 0; t < wiring->count; t++) {
        const wj_tap *tap = &wiring->taps[t];
        const wj_node_spec *source = tap->node == WJ_INPUT_NODE ? NULL : &preset->nodes[tap->node];
        if (source && source->is_implied)
            add_sources(names, preset, &source->from);
        else
            json_array_append_new(names, json_string(source ? source->name : "in"));
    }
}

static json_t *sources_of(const wj_preset *preset, const wj_wiring *wiring)
{
    json_t *names = json_array();
    if (wiring->count > 0)
        add_sources(names, preset, wiring);
    return names;
}

// What the view from above needs besides the node's keys.
static json_t *describe_room(const wj_graph *graph, const wj_vertex *vertex)
{
    const wj_node *node = &vertex->instance->node;
    json_t *speakers = node->output_places ? json_array() : NULL;
    for (size_t c = 0; speakers && c < node->out_channels; c++)
        json_array_append_new(
            speakers, json_pack("[f, f]", node->output_places[3 * c], node->output_places[3 * c + 1]));
    return json_pack("{s:i, s:f, s:b, s:o*}", "sources", (int)node->in_channels, "radius_m",
                     wj_graph_radius_m(graph, (size_t)(vertex - graph->vertices)), "head",
                     wj_spec_has_head(vertex->spec), "speakers", speakers);
}

static json_t *describe_node(const wj_graph *graph, const wj_vertex *vertex)
{
    const wj_node_spec *spec = vertex->spec;
    const bool has_frames = spec->plugin->output == WJ_PORT_FRAMES;
    return json_pack("{s:s, s:o, s:b, s:b, s:i, s:i, s:o, s:o*, s:o*}", "name", spec->name, "plugin",
                     wj_json_text(spec->plugin->name), "locked", spec->locked, "linear",
                     wj_node_has_terms(vertex), "inputs", (int)vertex->instance->node.in_channels, "outputs",
                     (int)vertex->instance->node.out_channels, "from", sources_of(graph->preset, &spec->from),
                     "frames", has_frames ? wj_describe_frames(&vertex->instance->out_shape) : NULL, "room",
                     wj_spec_has_sources(spec) ? describe_room(graph, vertex) : NULL);
}

static void describe_rig(void *argument)
{
    report *self = argument;
    const wj_graph *graph = self->web->host.osc->graph;
    json_t *nodes = json_array();
    for (size_t n = 0; graph && n < graph->preset->node_count; n++)
        if (!wj_graph_nth_vertex(graph, n)->spec->is_implied)
            json_array_append_new(nodes, describe_node(graph, wj_graph_nth_vertex(graph, n)));
    self->json = json_pack("{s:o, s:o}", "name", wj_json_text(self->web->host.name), "nodes", nodes);
    if (graph)
        json_object_update_new(self->json, json_pack("{s:o, s:b, s:i, s:i, s:o}", "preset",
                                                     wj_json_text(graph->preset->path), "midi",
                                                     graph->has_midi_in, "inputs", (int)graph->preset->inputs,
                                                     "outputs", (int)graph->output.channels, "output",
                                                     sources_of(graph->preset, &graph->preset->output)));
}

// Jansson leaves out a name that is not UTF-8, which the page could not send back to us anyway.
static json_t *list_presets(const char *path)
{
    json_t *names = json_array();
    DIR *folder = opendir(path);
    if (!folder)
        return names;
    for (const struct dirent *each = NULL; json_array_size(names) < MAX_PRESETS && (each = readdir(folder));)
        if (each->d_name[0] != '.' && each->d_type != DT_DIR &&
            (wj_has_extension(each->d_name, ".yaml") || wj_has_extension(each->d_name, ".yml")))
            json_array_append_new(names, json_string(each->d_name));
    closedir(folder);
    return names;
}

int wj_reply_rig(wj_web *web, struct mg_connection *connection)
{
    report result = {web};
    wj_work_queue_submit_and_wait(&web->queue, describe_rig, &result);
    json_object_set_new(result.json, "presets", list_presets(web->host.folder));
    return wj_reply_json(connection, result.json);
}

void wj_recent_timing_update(wj_recent_timing *recent, const wj_stats *stats)
{
    if (wj_seconds_since(recent->since_ns) < recent_s)
        return;
    uint64_t periods = 0;
    for (size_t i = 0; i < WJ_STATS_BUCKETS; i++) {
        const uint64_t total = stats->callback.buckets[i], count = total - recent->buckets[i];
        atomic_store_explicit(&recent->durations.buckets[i], count, memory_order_relaxed);
        recent->buckets[i] = total;
        periods += count;
    }
    recent->durations.count = periods;
    recent->durations.longest_ns = periods ? stats->callback.longest_ns : 0;
    recent->since_ns = wj_now_ns();
}

static void describe_status(void *argument)
{
    report *self = argument;
    const wj_osc *osc = self->web->host.osc;
    const wj_durations *recent = &self->web->recent.durations;
    self->json = osc->host.status(osc->host.context);
    json_object_set_new(
        self->json, "recent_us",
        json_pack("{s:f, s:f}", "p50", wj_percentile_us(recent, 0.5), "max", wj_percentile_us(recent, 1)));
    if (!osc->graph)
        return;
    const wj_format *format = &osc->graph->format;
    json_object_update_new(self->json,
                           json_pack("{s:f, s:i, s:o}", "rate_hz", format->rate_hz, "period",
                                     (int)format->period, "deadline_us",
                                     wj_json_number(wj_live_deadline_s(self->web->host.live, format) * 1e6)));
}

int wj_reply_status(wj_web *web, struct mg_connection *connection)
{
    report result = {web};
    wj_work_queue_submit_and_wait(&web->queue, describe_status, &result);
    return wj_reply_json(connection, result.json);
}
