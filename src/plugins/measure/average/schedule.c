// When a mean is emitted, for both halves of `average`.
#include "plugins/measure/average/average.h"

#include <string.h>

// Of the latest frame of one kind.
typedef struct latest {
    bool is_due; // its mean has not been emitted
    uint8_t place;
    wj_stamp stamp;
    wj_details details;
} latest;

typedef struct schedule {
    wj_averager averager;
    latest latest[2];
    wj_axis axes[WJ_MAX_AXES];
    bool has_details;
    int64_t next_index, emitted;
} schedule;

wj_status wj_average_create(wj_node *node, wj_average_runner *runner)
{
    const wj_average_setup *setup = node->setup;
    schedule *self = node->state = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    return wj_averager_create(node, &self->averager, runner, setup->plan,
                              setup->emit_every == 1 ? node->out_shape->max_batch : setup->plan.kinds);
}

static wj_status emit(wj_node *node, schedule *self, latest *mean)
{
    if (!mean->is_due)
        return WJ_OK;
    const wj_average_run *run = &self->averager.run;
    const wj_stamp stamp = {self->emitted++, mean->stamp.time_s};
    mean->is_due = false;
    return node->host->emit(node, &(wj_batch){1, run->out + mean->place * run->plan.values, &stamp,
                                              self->has_details ? &mean->details : NULL, self->axes});
}

wj_status wj_average_flush(wj_node *node)
{
    schedule *self = node->state;
    const size_t older = self->latest[1].stamp.index < self->latest[0].stamp.index;
    WJ_TRY(emit(node, self, &self->latest[older]));
    return emit(node, self, &self->latest[!older]);
}

static void forget(schedule *self)
{
    memset(self->averager.seen, 0, sizeof self->averager.seen);
    memset(self->latest, 0, sizeof self->latest);
}

// Takes frames from `*next` on, up to a mean that is due or the point where the indices start over.
static wj_status take_run(wj_node *node, schedule *self, const wj_batch *batch, size_t *next)
{
    const wj_average_setup *setup = node->setup;
    const bool passes_each = setup->emit_every == 1;
    wj_batch run = wj_batch_part(batch, node->in_shape, *next,
                                 passes_each ? node->out_shape->max_batch : WJ_AVERAGE_RUN);
    latest *due = NULL;
    size_t n = 0;
    for (; n < run.count && !due && run.stamps[n].index >= self->next_index; n++) {
        const uint8_t kind = setup->plan.kinds > 1 && run.details && run.details[n].edge < 0;
        self->latest[kind] = (latest){!passes_each, passes_each ? (uint8_t)n : kind, run.stamps[n],
                                      run.details ? run.details[n] : (wj_details){0}};
        self->next_index = run.stamps[n].index + 1;
        wj_averager_queue(&self->averager, kind, self->latest[kind].place);
        if (setup->emit_every > 1 && self->averager.seen[kind] % setup->emit_every == 0)
            due = &self->latest[kind];
    }
    *next += run.count = n;
    WJ_TRY(wj_averager_run(node, &self->averager, run.data));
    run.data = self->averager.run.out;
    return passes_each ? node->host->emit(node, &run) : due ? emit(node, self, due) : WJ_OK;
}

wj_status wj_average_consume(wj_node *node, const wj_batch *batch)
{
    schedule *self = node->state;
    for (size_t next = 0; next < batch->count;) {
        if (batch->stamps[next].index < self->next_index) { // its source was replaced
            WJ_TRY(wj_average_flush(node));
            forget(self);
            self->next_index = batch->stamps[next].index;
        }
        self->has_details = batch->details != NULL;
        memcpy(self->axes, batch->axes, node->in_shape->rank * sizeof *self->axes);
        WJ_TRY(take_run(node, self, batch, &next));
    }
    return WJ_OK;
}

wj_status wj_average_receive(wj_node *node, size_t row, const double *numbers)
{
    (void)numbers;
    const wj_average_setup *setup = node->setup;
    schedule *self = node->state;
    if (row == WJ_AVERAGE_RESET)
        forget(self);
    for (size_t kind = 0; kind < 2; kind++)
        self->latest[kind].is_due = self->averager.seen[kind] > 0 && setup->emit_every != 1;
    return wj_average_flush(node);
}
