// `check`: builds the graph without running it, and describes it.
#include "cli/commands.h"

#include "base/message.h"
#include "cli/paths.h"
#include "cli/response/headroom.h"
#include "engine/locks.h"
#include "faust/program.h"
#include "formats/file.h"
#include "preset/midi_map.h"
#include "preset/surface.h"
#include "session/requests.h"

#include <stdlib.h>
#include <string.h>

static void print_wiring(const wj_preset *preset, const wj_node_spec *spec)
{
    const wj_wiring *wiring = &spec->from;
    for (size_t t = 0; t < wiring->count; t++) {
        const wj_tap *tap = &wiring->taps[t];
        printf("%s%s",
               t == 0                                ? ", from "
               : t == wiring->count - spec->key_taps ? ", key "
                                                     : " + ",
               tap->node == WJ_INPUT_NODE ? "in" : preset->nodes[tap->node].name);
        if (tap->count > 0)
            printf(".%u", tap->first + 1);
        if (tap->count > 1)
            printf("-%u", tap->first + tap->count);
    }
}

static void print_shape(const wj_shape *shape)
{
    static const char *const elements[] = {
        [WJ_FLOAT32] = "float32", [WJ_COMPLEX64] = "complex64", [WJ_INT64] = "int64"};
    printf(": %s ", elements[shape->element]);
    for (uint32_t i = 0; i < shape->rank; i++)
        printf("[%zu %s]", shape->axes[i].count, shape->axes[i].name);
}

static void print_midi(const wj_graph *graph, const wj_vertex *vertex)
{
    const wj_midi_wiring *midi = &vertex->spec->midi;
    if (vertex->instance->node.takes_midi)
        printf(", MIDI from %s",
               midi->from == WJ_INPUT_NODE ? "midi_in" : graph->preset->nodes[midi->from].name);
    if (midi->channel > 0)
        printf(" on channel %u", midi->channel);
    if (graph->preset->midi_out.origin && vertex == &graph->vertices[graph->preset->midi_out.from])
        printf(", MIDI to midi_out");
}

static void print_node(const wj_graph *graph, const wj_vertex *vertex)
{
    const wj_instance *instance = vertex->instance;
    printf("  %-12s %s on %s", instance->name, instance->plugin->name, instance->backend->name);
    print_wiring(graph->preset, vertex->spec);
    print_midi(graph, vertex);
    if (wj_is_faust(instance->plugin))
        printf(", %s", wj_say_count(instance->node.instances, "instance").text);
    if (instance->node.out_channels > 0)
        printf(": %s", wj_say_count(instance->node.out_channels, "channel").text);
    if (instance->plugin->output == WJ_PORT_FRAMES)
        print_shape(&instance->out_shape);
    if (instance->node.latency_frames > 0)
        printf(", latency %u", instance->node.latency_frames);
    puts(vertex->spec->locked ? ", locked" : "");
}

static size_t print_crossings_to(const wj_graph *graph, const wj_wiring *wiring, const char *taker,
                                 bool on_device, size_t count)
{
    for (size_t t = 0; t < wiring->count; t++) {
        const wj_tap *tap = &wiring->taps[t];
        const wj_instance *source = tap->node == WJ_INPUT_NODE ? NULL : graph->vertices[tap->node].instance;
        if (on_device == (source && wj_output_backend(source)->is_device))
            continue;
        printf("%s  %s -> %s: %s\n", count++ ? "" : "crossings:\n", source ? source->name : "in", taker,
               on_device ? "host to device" : "device to host");
    }
    return count;
}

// Each pair of crossings in the middle of the signal lane costs a launch and a wait in every period.
static void print_crossings(const wj_graph *graph)
{
    size_t count = 0, launches = 0;
    for (size_t n = 0; n < graph->preset->node_count; n++) {
        const wj_vertex *vertex = wj_graph_nth_vertex(graph, n);
        count = print_crossings_to(graph, &vertex->spec->from, vertex->spec->name,
                                   vertex->instance->node.on_device, count);
    }
    print_crossings_to(graph, &graph->preset->output, "output", false, count);
    for (size_t i = 0; i < graph->plan.program.segment_count; i++)
        launches += graph->plan.program.segments[i].captured != NULL;
    if (launches > 0)
        printf("a period waits for the GPU %s\n", wj_say_count(launches, "time").text);
}

// A chain's nodes follow each other.
static void print_children(const wj_graph *graph)
{
    const wj_child *last = NULL;
    for (size_t n = 0; n < graph->preset->node_count; n++) {
        const wj_instance *instance = wj_graph_nth_vertex(graph, n)->instance;
        if (!instance->remote)
            continue;
        printf("%s%s",
               !last                             ? "child processes:\n  "
               : instance->remote->child == last ? " -> "
                                                 : "\n  ",
               instance->name);
        last = instance->remote->child;
    }
    if (last)
        puts("");
}

// A thread of a GPU is that many times slower than a core, so it takes as many instances to make up for it.
static void print_few_instances(const wj_graph *graph)
{
    enum { BREAK_EVEN = 16 };
    for (size_t n = 0; n < graph->preset->node_count; n++) {
        const wj_instance *instance = wj_graph_nth_vertex(graph, n)->instance;
        if (wj_is_faust(instance->plugin) && instance->node.on_device &&
            instance->node.instances < BREAK_EVEN)
            printf("%s has %s, and fewer than %d are usually faster with 'backend: cpu'\n", instance->name,
                   wj_say_count(instance->node.instances, "instance").text, BREAK_EVEN);
    }
}

static void describe(const wj_graph *graph, const wj_peak_gains *peaks)
{
    const wj_format format = graph->format;
    printf("%s: %s and %s, at %.0f Hz with a period of %u\nnodes:\n", graph->preset->path,
           wj_say_count(graph->preset->inputs, "input").text,
           wj_say_count(graph->output.channels, "output").text, format.rate_hz, format.period);
    for (size_t n = 0; n < graph->preset->node_count; n++)
        print_node(graph, wj_graph_nth_vertex(graph, n));
    if (graph->output.channels > 0) {
        puts("ports:");
        wj_print_paths(graph);
    }
    if (wj_has_response(graph))
        wj_print_peak_gains(graph, peaks);

    print_crossings(graph);
    print_children(graph);
    print_few_instances(graph);
    const wj_footprint memory = wj_graph_footprint(graph);
    printf("latency: %u frames (%.2f ms)\n", graph->output.latency,
           graph->output.latency / format.rate_hz * 1000);
    printf("memory: %s on the host", wj_say_bytes((double)memory.host_bytes).text);
    if (graph->engine->backend->is_device)
        printf(", %s on the GPU", wj_say_bytes((double)memory.device_bytes).text);
    puts("");
}

static void warn_of_missing_scene(const char *root, const wj_mapping *mapping)
{
    char path[PATH_MAX];
    wj_error error = {0};
    const bool names_scene = strcmp(mapping->to, wj_host_commands[WJ_HOST_LOAD].address) == 0 ||
                             strcmp(mapping->to, wj_host_commands[WJ_HOST_PREPARE].address) == 0;
    if (names_scene && mapping->value && wj_find_scene(root, mapping->value, path, &error) != WJ_OK)
        wj_log("warning: %s: the scene '%s' could not be loaded: %s", mapping->origin, mapping->value,
               error.message);
}

// As in a run that starts with this preset.
static void warn_of_missing_scenes(const wj_preset *preset)
{
    char folder[PATH_MAX], root[PATH_MAX];
    wj_path_split(preset->path, folder);
    if (!realpath(folder, root))
        return;
    for (size_t i = 0; i < preset->surface_count; i++)
        for (size_t m = 0; m < preset->surface[i].count; m++)
            warn_of_missing_scene(root, &preset->surface[i].mappings[m]);
    for (size_t i = 0; i < preset->midi_map_count; i++)
        warn_of_missing_scene(root, &preset->midi_map[i].mapping);
}

wj_status wj_command_check(const wj_options *options, wj_error *error)
{
    wj_preset *preset = NULL;
    wj_engine engine;
    WJ_TRY(wj_load_preset(options, &preset, error));
    if (wj_choose_engine(options, &engine, error) != WJ_OK) {
        wj_preset_free(preset);
        return error->status;
    }
    wj_graph *graph = NULL;
    engine.only_checks = true;
    wj_peak_gains peaks = {0};
    wj_status status = wj_graph_plan(&engine, preset, wj_offline_format(options, 0), NULL, &graph, error);
    if (status == WJ_OK)
        status = wj_build_with_peak_gains(graph, &peaks, error);
    if (status == WJ_OK && wj_has_locks(graph->preset))
        status = wj_warn_of_gaps_in_locks(graph, error);
    if (status == WJ_OK) {
        warn_of_missing_scenes(graph->preset);
        wj_announce_engine(options, &engine);
        describe(graph, &peaks);
    }
    free(peaks.outputs);
    wj_graph_free(graph);
    wj_engine_close(&engine);
    return status;
}
