// A node that runs in a child, as the host sees it. It is the `setup` of the host's own wj_node.
#pragma once

#include "isolation/stand_in.h"

typedef struct wj_remote {
    wj_child *child;
    const wj_stand_in *stand_in;
    uint64_t serial, handle;
    bool may_stay_silent; // see wj_placement
    bool failed_to_close;
    wj_value culprit; // stands for the value that the plugin refused
    wj_arena arena;
    struct wj_remote *trial; // NULL, or the same node in a child of its own, until it has loaded

    // From `create` on.
    wj_region region;
    wj_region_size size;
    size_t offset, bytes_in_child;
    wj_locked_block locked;
    void *frames; // the host's copy of the batch that it emits

    // The process thread's; see engine/hop.c.
    bool *remembers; // in state memory, so a reset clears it
    uint64_t sent_coefficients, frames_missed;
    int64_t returned_ns, rest_ns;
    unsigned missing_periods;   // since the child last answered
    atomic_uint missed_periods; // for the log, once it has

    // The control thread's; see session/recovery.c.
    bool failure_was_seen;
    atomic_bool is_given_up;
} wj_remote;

typedef struct wj_placement {
    const char *name;
    bool is_quiet;           // its warnings are dropped
    wj_child *child;         // that of its neighbours in series, or NULL
    bool may_stay_silent;    // if the child fails during the load, that goes on with a silent node
    const wj_node *namesake; // NULL, or one whose channels, shape and latency such a node takes
} wj_placement;

// [loader] These two stand for the plugin's `configure` and `create`.
wj_status wj_remote_configure(wj_node *node, const wj_stand_in *stand_in, const wj_value *values,
                              const wj_placement *placement);
wj_status wj_remote_create(wj_node *node, const wj_value *values, wj_region_size size);

// Starts a request about the node.
wj_exchange wj_remote_begin(wj_remote *remote, wj_request_to_child request, wj_channel socket,
                            double patience_s);

// A stand-in's functions.
void wj_remote_derive(const wj_node *node, const wj_value *values, void *coefficients);
wj_status wj_remote_publish(wj_node *node);
void wj_remote_destroy(wj_node *node);

// Of a node whose child has failed: whether it may have caused that, and what happened, in words that follow
// the node's name.
bool wj_remote_is_suspect(const wj_remote *remote);
wj_phrase wj_remote_say_fault(const wj_remote *remote);
