// A device back end made of the CPU's parts, whose queued work happens only when the test says so. It lets
// CI reach the paths that a late or faulty GPU takes.
#pragma once

#include "engine/backend.h"

typedef struct fake_device {
    bool is_stalled; // launches are queued, and not done
    bool has_faulted;
    bool is_waiting; // for a period that was launched ahead
    size_t launches_in_period;
} fake_device;

extern fake_device fake;

// Resets `fake`. The back end has device halves for `gain` and `accumulator` only.
const wj_backend *fake_device_backend(void);
// Does all the work that is queued.
void fake_device_catch_up(void);
