#include "plugins/tomography/destripe/hold.h"

#include <string.h>

enum { VIEWS_AT_ONCE = 64 }; // more would keep a GPU from the sound for too long

typedef struct hold {
    const wj_destripe_arithmetic *arithmetic;
    wj_stripe_job job;
    float *views; // local
    wj_stamp *stamps;
    wj_details *details;
    bool has_details;
    size_t held;
    int64_t first_index, next_index; // of this scan, and the one expected
} hold;

wj_status wj_destripe_create(wj_node *node, const wj_destripe_arithmetic *arithmetic)
{
    const wj_destripe_setup *setup = node->setup;
    const wj_shape *shape = node->out_shape;
    hold *self = node->state = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    wj_stripe_job *job = &self->job;
    *job = (wj_stripe_job){.columns = (uint32_t)shape->axes[shape->rank - 1].count,
                           .reach = setup->width + 1,
                           .pixels = wj_shape_elements(shape)};
    self->arithmetic = arithmetic;
    self->views = wj_allocate(node, WJ_MEMORY_LOCAL, setup->views, wj_shape_bytes(shape));
    self->stamps = wj_allocate(node, WJ_MEMORY_HOST, setup->views, sizeof *self->stamps);
    self->details = wj_allocate(node, WJ_MEMORY_HOST, setup->views, sizeof *self->details);
    job->sums = wj_allocate(node, WJ_MEMORY_LOCAL, job->pixels, WJ_STRIPE_SECTORS * sizeof *job->sums);
    job->profiles = wj_allocate(node, WJ_MEMORY_LOCAL, WJ_STRIPE_SECTORS + 1, wj_shape_bytes(shape));
    job->stripes = wj_allocate(node, WJ_MEMORY_LOCAL, job->pixels, sizeof *job->stripes);
    job->out = wj_allocate(node, WJ_MEMORY_LOCAL, shape->max_batch, wj_shape_bytes(shape));
    return node->error->status;
}

// For the held views from `first` on: `most` of them, or those before `end`.
static wj_status treat(wj_node *node, hold *self, wj_stripe_stage stage, size_t first, size_t end,
                       size_t most)
{
    self->job.stage = stage;
    self->job.views = self->views + first * self->job.pixels;
    self->job.count = end - first < most ? end - first : most;
    return self->arithmetic->treat(node, self->arithmetic, &self->job);
}

static wj_status find_stripes(wj_node *node, hold *self, size_t views)
{
    wj_stripe_job *job = &self->job;
    job->sectors = views < WJ_STRIPE_SECTORS ? (uint32_t)views : WJ_STRIPE_SECTORS;
    for (job->sector = 0; job->sector < job->sectors; job->sector++) {
        const size_t start = views * job->sector / job->sectors,
                     end = views * (job->sector + 1) / job->sectors;
        for (size_t first = start; first < end; first += job->count) {
            job->opens_sector = first == start;
            WJ_TRY(treat(node, self, WJ_STRIPES_SUM, first, end, VIEWS_AT_ONCE));
        }
    }
    for (wj_stripe_stage stage = WJ_STRIPES_AVERAGE; stage <= WJ_STRIPES_FIT; stage++)
        WJ_TRY(treat(node, self, stage, 0, 0, 0));
    return WJ_OK;
}

wj_status wj_destripe_flush(wj_node *node)
{
    hold *self = node->state;
    const size_t views = self->held;
    self->held = 0;
    if (views > 0)
        WJ_TRY(find_stripes(node, self, views));
    for (size_t first = 0; first < views; first += self->job.count) {
        WJ_TRY(treat(node, self, WJ_STRIPES_APPLY, first, views, node->out_shape->max_batch));
        WJ_TRY(node->host->emit(node, &(wj_batch){self->job.count, self->job.out, self->stamps + first,
                                                  self->has_details ? self->details + first : NULL}));
    }
    return WJ_OK;
}

static wj_status keep(wj_node *node, hold *self, wj_batch run)
{
    const size_t pixels = self->job.pixels;
    WJ_TRY(self->arithmetic->copy(node, self->views + self->held * pixels, run.data, run.count * pixels));
    memcpy(self->stamps + self->held, run.stamps, run.count * sizeof *run.stamps);
    self->has_details = run.details != NULL;
    if (run.details)
        memcpy(self->details + self->held, run.details, run.count * sizeof *run.details);
    self->held += run.count;
    return WJ_OK;
}

// A frame's index says which scan it belongs to, as in `tomo`.
wj_status wj_destripe_consume(wj_node *node, const wj_batch *batch)
{
    hold *self = node->state;
    const int64_t length = (int64_t)((const wj_destripe_setup *)node->setup)->views;
    for (size_t first = 0, end = 0; first < batch->count; first = end) {
        const int64_t index = batch->stamps[first].index;
        const bool starts_over = index < self->next_index; // its source was replaced
        if (starts_over || index - self->first_index >= length) {
            WJ_TRY(wj_destripe_flush(node));
            self->first_index = index - (index - (starts_over ? 0 : self->first_index)) % length;
            self->next_index = index;
        }
        for (; end < batch->count && batch->stamps[end].index >= self->next_index &&
               batch->stamps[end].index - self->first_index < length;
             end++)
            self->next_index = batch->stamps[end].index + 1;
        WJ_TRY(keep(node, self, wj_batch_part(batch, node->in_shape, first, end - first)));
        if (self->next_index - self->first_index == length)
            WJ_TRY(wj_destripe_flush(node));
    }
    return WJ_OK;
}

wj_status wj_destripe_receive(wj_node *node, size_t row, const double *numbers)
{
    (void)row, (void)numbers;
    hold *self = node->state;
    self->held = 0;
    self->first_index = self->next_index;
    return WJ_OK;
}
