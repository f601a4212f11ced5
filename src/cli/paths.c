#include "cli/paths.h"

#include "engine/routes.h"

#include <stdio.h>
#include <string.h>

typedef struct path {
    bool has_input, has_node[WJ_MAX_NODES];
} path;

static uint32_t count_channels(const wj_graph *graph, const wj_tap *tap)
{
    if (tap->count > 0)
        return tap->count;
    return tap->node == WJ_INPUT_NODE ? graph->preset->inputs
                                      : graph->vertices[tap->node].instance->node.out_channels;
}

// Marks what reaches a node's channels from `first` to before `end`. Unless a node keeps its channels apart,
// all its inputs count.
static void trace(const wj_graph *graph, int node, uint32_t first, uint32_t end, path *found)
{
    if (node == WJ_INPUT_NODE) {
        found->has_input = true;
        return;
    }
    const wj_vertex *vertex = &graph->vertices[node];
    if (!wj_keeps_channels(vertex)) {
        if (found->has_node[node])
            return;
        first = 0;
        end = vertex->feed.channels;
    }
    found->has_node[node] = true;
    const wj_wiring *from = &vertex->spec->from;
    for (uint32_t t = 0, at = 0; t < from->count && at < end; t++) {
        const wj_tap *tap = &from->taps[t];
        const uint32_t next = at + count_channels(graph, tap);
        if (next > first)
            trace(graph, tap->node, tap->first + (first > at ? first - at : 0),
                  tap->first + (end < next ? end : next) - at, found);
        at = next;
    }
}

static path find_path(const wj_graph *graph, const wj_tap *tap, uint32_t channel)
{
    path found = {0};
    trace(graph, tap->node, tap->first + channel, tap->first + channel + 1, &found);
    return found;
}

static bool takes_from(const wj_node_spec *spec, int source)
{
    bool takes = false;
    for (size_t t = 0; t < spec->from.count; t++)
        takes |= spec->from.taps[t].node == source;
    return takes;
}

// An arrow means "feeds". Branches side by side make no such chain, so they are listed in brackets.
static void print_path(const wj_preset *preset, const path *way)
{
    int nodes[WJ_MAX_NODES + 1] = {WJ_INPUT_NODE};
    size_t count = way->has_input;
    bool is_chain = true;
    for (size_t n = 0; n < preset->node_count; n++) {
        const size_t node = preset->order[n];
        if (way->has_node[node]) {
            is_chain &= count == 0 || takes_from(&preset->nodes[node], nodes[count - 1]);
            nodes[count++] = (int)node;
        }
    }
    for (size_t i = 0; i < count; i++) {
        const char *joint = is_chain ? " -> " : i + 1 < count ? ", " : ") -> ";
        printf("%s%s",
               i > 0      ? joint
               : is_chain ? ""
                          : "(",
               nodes[i] == WJ_INPUT_NODE ? "in" : preset->nodes[nodes[i]].name);
    }
}

static void print_range(uint32_t first, uint32_t count)
{
    printf("%u", first + 1);
    if (count > 1)
        printf("-%u", first + count);
}

void wj_print_paths(const wj_graph *graph)
{
    uint32_t port = 0;
    for (const wj_tap *tap = graph->preset->output.taps; port < graph->output.channels; tap++) {
        const uint32_t channels = count_channels(graph, tap);
        for (uint32_t first = 0, end = 0; first < channels; port += end - first, first = end) {
            const path way = find_path(graph, tap, first);
            while (++end < channels) {
                const path next = find_path(graph, tap, end);
                if (memcmp(&next, &way, sizeof way) != 0)
                    break;
            }
            printf("  out_");
            print_range(port, end - first);
            printf(": ");
            print_path(graph->preset, &way);
            printf(".");
            print_range(tap->first + first, end - first);
            puts("");
        }
    }
}
