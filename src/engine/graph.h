// A preset made ready to run: its instances, and the buffers and steps that join them.
#pragma once

#include "engine/plan.h"
#include "engine/timeline.h"

// The signal that one node, or the output, takes in.
typedef struct wj_feed {
    const wj_wiring *wiring;
    uint32_t channels;
    uint32_t latency; // of its slowest source; the others are delayed to match
    const float *samples;
    const wj_backend *gatherer; // NULL if `samples` is simply part of a source's buffer
    wj_gather gather;
    struct wj_lines *lines; // its delays, shared with the graphs before and after that have the same feed
} wj_feed;

typedef struct wj_vertex {
    wj_node_spec *spec;
    wj_instance *instance;
    wj_feed feed;
    uint32_t latency;      // from the graph's input to this node's output
    uint64_t lineage;      // a digest of the locked nodes that its input has come through; 0 for none
    void *transfer_buffer; // a batch of its frames, for consumers on the other back end
    bool hears_input;      // some of its signal comes from the preset's input
    bool is_kept;          // its instance comes from the graph before
    bool is_primed;        // its instance runs unheard in that graph, to fill its state first
    wj_timeline timeline;  // the control thread's
    struct {
        double from_ms, to_ms, end_s;
    } glide; // of a `delay`'s longest channel: see engine/volume.c
} wj_vertex;

typedef struct wj_graph {
    wj_engine *engine;
    wj_preset *preset;
    wj_format format;
    wj_store store;
    wj_vertex *vertices; // one for each of the preset's nodes
    float *input;        // [inputs][period]
    wj_feed output;
    double rendered_s;  // a render's time, at its newest event
    bool has_midi_in;   // it needs that port
    size_t sink_queues; // that its nodes have asked for
    wj_plan plan;

    // The control thread's clock. It is read once for a whole bundle, or a time tag could come due between
    // two of the bundle's values.
    int64_t now_ns;
    int64_t passed_ns;   // the latest time of a change that has come due
    int64_t last_due_ns; // the latest time of any change, due or not

    // The control thread's, during a hand-over.
    struct wj_graph *outgoing; // the graph before, while that can still be heard
    bool is_held;              // `outgoing` still plays alone, so this graph's values wait
} wj_graph;

// [loader] Configures every node, which finds every fault of a preset but a lack of memory. It needs no
// context. The graph takes over the preset; on failure both are freed. Unchanged nodes are shared with
// `previous`, which may be NULL.
wj_status wj_graph_plan(wj_engine *engine, wj_preset *preset, wj_format format, const wj_graph *previous,
                        wj_graph **graph, wj_error *error);
// [loader] Makes the values ready for `derive`, as building does first. It fails if the graph cannot fit.
wj_status wj_graph_settle_values(wj_graph *graph, wj_error *error);
// [loader] Allocates, loads and captures.
wj_status wj_graph_build(wj_graph *graph, const wj_graph *previous, wj_error *error);
void wj_graph_free(wj_graph *graph);

wj_footprint wj_graph_footprint(const wj_graph *graph);
// Fails, with its reason, if a node has been silenced.
wj_status wj_graph_check_silenced(const wj_graph *graph, wj_error *error);
bool wj_graph_has_signal_lane(const wj_graph *graph);

// The nth node in the order of running.
static inline wj_vertex *wj_graph_nth_vertex(const wj_graph *graph, size_t n)
{
    return &graph->vertices[graph->preset->order[n]];
}
