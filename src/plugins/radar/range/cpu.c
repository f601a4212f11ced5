#include "plugins/radar/range/keys.h"

#include <string.h>

typedef struct ranger {
    wj_fft *forward, *inverse;
    wj_complex *row, *other, *kernel; // one transform each
    wj_complex *profiles;             // a batch
    uint64_t chirp;                   // what `kernel` was made for
    bool has_chirp;
} ranger;

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    const wj_range_setup *setup = node->setup;
    const wj_range_plan *plan = &setup->plan;
    ranger *self = node->state = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    self->row = wj_allocate(node, WJ_MEMORY_LOCAL, plan->fft_size, sizeof(wj_complex));
    self->other = wj_allocate(node, WJ_MEMORY_LOCAL, plan->fft_size, sizeof(wj_complex));
    self->profiles =
        wj_allocate(node, WJ_MEMORY_LOCAL, plan->max_batch * plan->rows, plan->bins * sizeof(wj_complex));
    self->inverse = node->host->plan_fft(node, WJ_FFT_INVERSE, plan->fft_size, 1);
    if (plan->waveform != WJ_STEPPED) {
        self->kernel = wj_allocate(node, WJ_MEMORY_LOCAL, plan->fft_size, sizeof(wj_complex));
        self->forward = node->host->plan_fft(node, WJ_FFT_FORWARD, plan->fft_size, 1);
    }
    WJ_TRY(node->error->status);
    if (setup->kernel)
        WJ_TRY(node->host->run_fft(node, self->forward, setup->kernel, self->kernel));
    return setup->prepare ? setup->prepare(node) : WJ_OK;
}

static wj_status make_chirp(wj_node *node, const wj_range_plan *plan, const wj_range_phases *phases)
{
    ranger *self = node->state;
    if (self->has_chirp && self->chirp == phases->chirp)
        return WJ_OK;
    self->has_chirp = true;
    self->chirp = phases->chirp;
    for (uint32_t i = 0; i < plan->fft_size; i++)
        self->row[i] = wj_range_chirp(plan, phases, i);
    return node->host->run_fft(node, self->forward, self->row, self->kernel);
}

static wj_status transform_row(wj_node *node, const wj_range_phases *phases, const float *in, size_t row)
{
    const wj_range_setup *setup = node->setup;
    const wj_range_plan plan = setup->plan;
    const ranger *self = node->state;
    for (uint32_t i = 0; i < plan.samples; i++)
        self->row[i] = wj_range_point(&plan, phases, setup->weights, in, row, i);
    if (self->kernel) {
        memset(self->row + plan.samples, 0, (plan.fft_size - plan.samples) * sizeof *self->row);
        WJ_TRY(node->host->run_fft(node, self->forward, self->row, self->other));
        for (uint32_t i = 0; i < plan.fft_size; i++)
            self->row[i] = wj_range_filter(&plan, self->other[i], self->kernel[i], i);
    }
    WJ_TRY(node->host->run_fft(node, self->inverse, self->row, self->other));
    for (uint32_t bin = 0; bin < plan.bins; bin++)
        self->profiles[row * plan.bins + bin] = wj_range_bin(&plan, phases, self->other, bin);
    return WJ_OK;
}

static wj_status transform(wj_node *node, const wj_batch *batch)
{
    const wj_range_setup *setup = node->setup;
    const wj_range_plan *plan = &setup->plan;
    for (size_t frame = 0; frame < batch->count; frame++) {
        const wj_range_phases phases = setup->phases_of ? setup->phases_of(node, batch, frame) : plan->phases;
        if (plan->waveform == WJ_FMCW)
            WJ_TRY(make_chirp(node, plan, &phases));
        for (size_t row = 0; row < plan->rows; row++)
            WJ_TRY(transform_row(node, &phases, batch->data, frame * plan->rows + row));
    }
    return WJ_OK;
}

static wj_status consume(wj_node *node, const wj_batch *batch)
{
    return wj_range_consume(node, batch, ((ranger *)node->state)->profiles, transform);
}

const wj_half wj_range_cpu = {
    .size = sizeof(wj_half), .name = "range", .create = create, .consume = consume, .flush = wj_range_flush};
