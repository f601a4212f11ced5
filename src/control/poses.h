// Positions and head angles that come as one message, and are kept as several live keys. Each key is set as
// if by a message of its own, so limits, locks, time tags and feedback all hold. The keys are those of
// plugins/spatial/keys.h. Control thread.
#pragma once

#include "control/call.h"
#include "dsp/space.h"

// One source of a node, or the node as a whole.
typedef struct wj_subject {
    size_t node;
    size_t source; // from 1, or 0 for a key that is not per input
} wj_subject;

// The keys of yaw, pitch and roll.
extern const char *const wj_head_angles[3];

// A message in the table of a signal node: xyz, ypr, quaternion or tare.
wj_status wj_call_pose(wj_call *call, const wj_target *message);

// Fails unless the call's message is `count` finite numbers.
wj_status wj_call_check_numbers(wj_call *call, size_t count);
// Gives the numbers that a key has at the call's time.
wj_status wj_call_read_key(wj_call *call, wj_subject subject, const char *key, double *numbers, size_t count);
wj_status wj_call_set_key(wj_call *call, wj_subject subject, const char *key, const double *numbers,
                          size_t count);

wj_status wj_call_read_polar(wj_call *call, wj_subject source, wj_polar *polar);
wj_status wj_call_set_place(wj_call *call, wj_subject source, wj_place place);
wj_status wj_call_read_ypr(wj_call *call, size_t node, double degrees[3]);
wj_status wj_call_set_ypr(wj_call *call, size_t node, const double degrees[3]);
wj_status wj_call_find_ypr(wj_call *call, const double quaternion[4], double degrees[3]);
wj_status wj_call_set_quaternion(wj_call *call, size_t node, const double quaternion[4]);
