// What the two halves of `clutter` share. The frame thread works out a step for each frame, and every value
// then goes through the steps by itself. A complex value counts as two.
#pragma once

#include "dsp/sum.h"

#include <math.h>

#ifdef __cplusplus
extern "C" {
#endif

// Frames in a launch. Live, more would keep a GPU from the sound for too long.
enum { WJ_CLUTTER_RUN = 256, WJ_CLUTTER_LIVE_RUN = 32 };

// The rows of the parameter table.
enum { WJ_CLUTTER_METHOD, WJ_CLUTTER_FRAMES, WJ_CLUTTER_HOLD_MB, WJ_CLUTTER_RESET, WJ_CLUTTER_SAVE };

typedef enum wj_clutter_action {
    WJ_CLUTTER_DIFFERENCE, // takes off the frame before
    WJ_CLUTTER_SLIDE,      // takes off the mean of the newest frames
    WJ_CLUTTER_HOLD,       // keeps a frame, and adds it to the sum of all
    WJ_CLUTTER_RELEASE,    // takes the mean of all off a frame that was held
} wj_clutter_action;

// The node's `setup`.
typedef struct wj_clutter_setup {
    wj_clutter_action action; // on the frames that come in
    uint32_t kinds;           // 2 if there may be rising and falling ramps
    uint32_t depth;           // frames kept of each kind; when holding, of both together
    size_t values;            // in a frame
} wj_clutter_setup;

typedef struct wj_clutter_step {
    uint32_t slot;  // in `kept`
    uint32_t count; // of the frames of its kind that count, with this one
    uint8_t kind;
    bool opens_round; // the slots of its kind are being filled from the first
    bool drops_slot;  // the frame that is there leaves the mean
} wj_clutter_step;

// The pointers are to local memory.
typedef struct wj_clutter_run {
    wj_clutter_action action;
    size_t values, count;
    const float *in;
    float *out, *kept;
    wj_sum *sums, *rounds; // [kinds][values]
    wj_clutter_step steps[WJ_CLUTTER_RUN];
} wj_clutter_run;

// What moves may be far weaker than what stays, so the mean is never rounded.
WJ_INLINE float wj_clutter_less_mean(float value, wj_sum sum, uint32_t count)
{
    return (fmaf(value, (float)count, -sum.high) - sum.low) / (float)count;
}

// A round's sum has had nothing taken out of it. When the round is full it replaces the running sum, whose
// errors so never outlive two rounds.
WJ_INLINE wj_sum wj_clutter_slide(wj_clutter_step step, wj_sum sum, wj_sum *round, float oldest, float value)
{
    const wj_sum zero = {0, 0};
    if (step.opens_round) {
        sum = step.count > 1 ? *round : zero;
        *round = zero;
    }
    *round = wj_sum_add(*round, value);
    return wj_sum_add(step.drops_slot ? wj_sum_add(sum, -oldest) : sum, value);
}

// Value `i` of the frame that step `n` of a run works on. No other step of the run changes it.
WJ_INLINE float wj_clutter_value(const wj_clutter_run *run, size_t n, size_t i)
{
    return run->action == WJ_CLUTTER_RELEASE ? run->kept[run->steps[n].slot * run->values + i]
                                             : run->in[n * run->values + i];
}

// Does that step on that value.
WJ_INLINE void wj_clutter_apply(const wj_clutter_run *run, size_t n, size_t i, float value)
{
    const wj_clutter_step step = run->steps[n];
    const size_t at = n * run->values + i, own = step.kind * run->values + i;
    float *kept = run->kept + step.slot * run->values + i;
    const wj_sum zero = {0, 0};
    if (run->action == WJ_CLUTTER_DIFFERENCE)
        run->out[at] = step.count > 1 ? value - *kept : 0;
    if (run->action == WJ_CLUTTER_HOLD)
        run->sums[own] = wj_sum_add(step.count > 1 ? run->sums[own] : zero, value);
    if (run->action == WJ_CLUTTER_SLIDE)
        run->sums[own] = wj_clutter_slide(step, run->sums[own], &run->rounds[own], *kept, value);
    if (run->action == WJ_CLUTTER_SLIDE || run->action == WJ_CLUTTER_RELEASE)
        run->out[at] = wj_clutter_less_mean(value, run->sums[own], step.count);
    *kept = value;
}

// A half supplies only this, which does wj_clutter_apply for a whole run.
typedef wj_status wj_clutter_runner(wj_node *node, const wj_clutter_run *run);

wj_status wj_clutter_create(wj_node *node, wj_clutter_runner *runner);
wj_status wj_clutter_consume(wj_node *node, const wj_batch *batch);
wj_status wj_clutter_flush(wj_node *node);
wj_status wj_clutter_receive(wj_node *node, size_t row, const double *numbers);

#ifdef __cplusplus
}
#endif
