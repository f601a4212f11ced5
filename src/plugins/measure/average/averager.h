// The mean of the newest frames, or of all. Both halves of `average` are built with this, and so is `camera`.
// The frame thread works out a step for each frame, and every value then goes through the steps by itself.
#pragma once

#include <warpjack/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { WJ_AVERAGE_RUN = 32 }; // frames in a launch; more would keep a GPU from the sound for too long
enum { WJ_AVERAGE_ALL, WJ_MOST_AVERAGED = 1 << 20 };

typedef enum wj_averaged {
    WJ_AVERAGES_VALUES, // of which a complex number has two
    WJ_AVERAGES_SQUARES,
    WJ_AVERAGES_COMPLEX_SQUARES,
} wj_averaged;

typedef struct wj_average_plan {
    wj_averaged what;
    bool is_power;  // so no mean is below 0
    uint32_t depth; // frames in the mean, or WJ_AVERAGE_ALL
    uint32_t kinds; // 2 if rising and falling ramps are kept apart
    size_t values;  // in a mean
} wj_average_plan;

typedef struct wj_average_step {
    double share;  // of each frame in the mean
    uint32_t slot; // in `kept`
    uint8_t kind;
    uint8_t place;    // of the mean in `out`
    bool is_first;    // of its kind
    bool opens_round; // the slots of its kind are being filled from the first
    bool drops_slot;  // the frame that is there leaves the mean
} wj_average_step;

// The pointers are to local memory.
typedef struct wj_average_run {
    wj_average_plan plan;
    size_t count;
    const float *in;
    float *out, *kept;
    double *sums, *rounds; // [kinds][values]
    wj_average_step steps[WJ_AVERAGE_RUN];
} wj_average_run;

// Does step `n` of a run on value `i`. A round's sum has had nothing taken out of it. When the round is full
// it replaces the running sum, whose errors so never outlive two rounds.
WJ_INLINE void wj_average_apply(const wj_average_run *run, size_t n, size_t i)
{
    const wj_average_step step = run->steps[n];
    const wj_average_plan plan = run->plan;
    const size_t at = n * plan.values + i, own = step.kind * plan.values + i;
    const float *in = run->in + (plan.what == WJ_AVERAGES_COMPLEX_SQUARES ? 2 * at : at);
    const float value = plan.what == WJ_AVERAGES_VALUES    ? in[0]
                        : plan.what == WJ_AVERAGES_SQUARES ? in[0] * in[0]
                                                           : in[0] * in[0] + in[1] * in[1];
    double sum = step.is_first ? 0 : step.opens_round ? run->rounds[own] : run->sums[own];
    if (plan.depth != WJ_AVERAGE_ALL) {
        float *kept = run->kept + step.slot * plan.values + i;
        run->rounds[own] = (step.opens_round ? 0 : run->rounds[own]) + value;
        sum -= step.drops_slot ? *kept : 0;
        *kept = value;
    }
    run->sums[own] = sum += value;
    run->out[step.place * plan.values + i] = plan.is_power && sum < 0 ? 0 : (float)(sum * step.share);
}

// A half supplies only this, which does wj_average_apply for a whole run.
typedef wj_status wj_average_runner(wj_node *node, const wj_average_run *run);
wj_average_runner wj_average_on_cpu, wj_average_on_cuda;

typedef struct wj_averager {
    wj_average_runner *runner;
    wj_average_run run;
    uint64_t seen[2]; // of each kind; zero them to start again
} wj_averager;

// `run.out` gets room for so many `places`.
static inline wj_status wj_averager_create(wj_node *node, wj_averager *self, wj_average_runner *runner,
                                           wj_average_plan plan, size_t places)
{
    wj_average_run *run = &self->run;
    const bool slides = plan.depth != WJ_AVERAGE_ALL;
    self->runner = runner;
    run->plan = plan;
    run->out = (float *)wj_allocate(node, WJ_MEMORY_LOCAL, places, plan.values * sizeof(float));
    run->kept = (float *)wj_allocate(node, WJ_MEMORY_LOCAL, (size_t)plan.depth * plan.kinds,
                                     plan.values * sizeof(float));
    run->sums = (double *)wj_allocate(node, WJ_MEMORY_LOCAL, plan.kinds, plan.values * sizeof(double));
    run->rounds =
        (double *)wj_allocate(node, WJ_MEMORY_LOCAL, slides ? plan.kinds : 0, plan.values * sizeof(double));
    return node->error->status;
}

// Adds a frame to the next run.
static inline void wj_averager_queue(wj_averager *self, uint8_t kind, uint8_t place)
{
    const uint32_t depth = self->run.plan.depth;
    const uint64_t before = self->seen[kind]++;
    const bool slides = depth != WJ_AVERAGE_ALL, is_full = slides && before >= depth;
    const uint32_t slot = slides ? (uint32_t)(before % depth) : 0;
    const wj_average_step step = {1 / (double)(is_full ? depth : before + 1),
                                  kind * depth + slot,
                                  kind,
                                  place,
                                  before == 0,
                                  slides && slot == 0,
                                  is_full};
    self->run.steps[self->run.count++] = step;
}

// `frames` are those that were queued, back to back.
static inline wj_status wj_averager_run(wj_node *node, wj_averager *self, const void *frames)
{
    self->run.in = (const float *)frames;
    const wj_status status = self->runner(node, &self->run);
    self->run.count = 0;
    return status;
}

#ifdef __cplusplus
}
#endif
