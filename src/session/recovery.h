// Restarts the nodes whose child process has crashed or hung, with the values that may have caused that put
// back. Control thread.
#pragma once

#include "engine/graph.h"
#include "session/state.h"

typedef struct wj_recovery {
    struct wj_node_history *histories; // of the isolated nodes, by name
    uint64_t change_count;             // at the last look at their values
    int64_t looked_ns;
    int64_t noted_until_ns; // no change that came before this is still to be noted
    const wj_graph *graph;
    uint64_t put_backs; // each is a change to the state
    bool has_warned_of_priority;
} wj_recovery;

// Follows the nodes' values, and acts on each child that has failed since the last call. `change_count` grows
// whenever a value or the graph changes. The director then finds that the nodes want successors.
void wj_recovery_poll(wj_recovery *recovery, wj_graph *graph, wj_state *state, uint64_t change_count,
                      bool is_stopping);
// For the status: how often each node has been restarted, by name.
json_t *wj_recovery_count_restarts(const wj_recovery *recovery);
void wj_recovery_free(wj_recovery *recovery);
