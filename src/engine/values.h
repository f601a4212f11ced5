// Live values and readouts. All of this is for the control thread, which owns the values.
#pragma once

#include "engine/graph.h"
#include "preset/params.h"

enum { WJ_MAX_HELD_ROWS = 32 };

typedef struct wj_outcome {
    bool changed, clamped;
    uint32_t held_rows; // a bit for each key that the node plays, or played, otherwise than it is set
} wj_outcome;

// Gives the numbers that a target holds now, or that a readout shows. Where a node cannot play them, it gives
// those that play.
wj_status wj_graph_get(const wj_graph *graph, const wj_target *target, const double **numbers, size_t *count,
                       wj_error *error);
// Copies the first `count` numbers that a live target holds at `due_ns`, without the changes due after that.
void wj_graph_read_at(wj_graph *graph, const wj_target *target, int64_t due_ns, double *numbers,
                      size_t count);
// For a node that has sources: the distance of its loudspeakers.
double wj_graph_radius_m(const wj_graph *graph, size_t node);
// Call it before each bundle. Until the next call, all that is set counts as set at this instant.
void wj_graph_begin_changes(wj_graph *graph);
// Sets a live and writable target from one number, or from one for each channel, clamped to its limits. From
// here on it reads as set, and it is heard from `due_ns` once wj_graph_post has sent it.
wj_status wj_graph_set(wj_graph *graph, const wj_target *target, const double *numbers, size_t count,
                       int64_t due_ns, wj_outcome *outcome, wj_error *error);
// Sets a mute, a pause or a level in dB, on the channels that it makes quieter. It ignores any other address.
void wj_graph_quieten(wj_graph *graph, const char *address, const double *numbers, size_t count,
                      int64_t due_ns);
// During a hand-over, does that to the outgoing graph, once `target` has been set in the new one.
void wj_graph_quieten_outgoing(const wj_graph *graph, const char *address, const wj_target *target,
                               const double *numbers, size_t count, int64_t due_ns);
// Queues a WJ_MESSAGE for a node of the frame lane. A number out of range is refused.
wj_status wj_graph_send(wj_graph *graph, const wj_target *target, const double *numbers, size_t count,
                        wj_error *error);
// Zeroes a signal node's state at `due_ns`.
wj_status wj_graph_reset_node(wj_graph *graph, size_t node, int64_t due_ns, wj_error *error);

// These fail as wj_graph_set, wj_graph_send and wj_graph_reset_node would, and change nothing.
wj_status wj_target_check_numbers(const wj_target *target, const double *numbers, size_t count,
                                  wj_error *error);
wj_status wj_message_check_numbers(const wj_param *param, const double *numbers, size_t count,
                                   wj_error *error);
wj_status wj_graph_check_reset(wj_graph *graph, size_t node, wj_error *error);

// Logs where NaN or infinity turned up, messages were lost or a node was silenced, since the last call.
void wj_warn_of_losses(wj_graph *graph);
