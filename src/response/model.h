// A *model* is a copy of a playing graph, or of one of its nodes, that can be analysed on another thread. It
// points to nothing in that graph, so a load may free the graph meanwhile.
#pragma once

#include "response/analysis.h"

#define WJ_WHOLE_GRAPH SIZE_MAX

// What lasts from one model to the next: nodes that have read their files. Zeroed, it is empty.
typedef struct wj_model_cache {
    wj_engine engine;
    uint64_t load;
    wj_instance *instances[WJ_MAX_NODES]; // by their place in the playing preset
} wj_model_cache;

typedef struct wj_model_node {
    const char *plugin;
    size_t index; // in the playing preset
    bool needs_configuring;
    wj_file_use *files; // that the playing node has read
} wj_model_node;

typedef struct wj_model {
    wj_preset preset; // whose arena holds the copy
    wj_graph graph;
    wj_model_node *nodes;
    uint64_t load;
    struct json_t *rates;
    size_t bytes, playing_bytes; // of the values so far, and of the playing nodes that read files
} wj_model;

// [control] Copies the wiring and the values. `node` is an index or WJ_WHOLE_GRAPH, and `load` must differ
// for each graph. It fails at once for what is too large. Whatever the result, the caller frees the model.
wj_status wj_model_take(wj_model *model, const wj_graph *graph, uint64_t load, size_t node, wj_error *error);
// [one thread at a time for a cache] As wj_analyse_curves. It refuses what would take more than about a
// second, and nodes whose files have changed since they were loaded.
wj_status wj_model_analyse(wj_model *model, wj_model_cache *cache, wj_analysis *analysis, wj_error *error);
void wj_model_free(wj_model *model);
void wj_model_cache_clear(wj_model_cache *cache);
