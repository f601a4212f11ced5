#include "plugins/audio/convolve/cpu.h"

#include "dsp/ramp.h"
#include "plugins/audio/convolve/tail.h"
#include "plugins/audio/convolve/temporary.h"

#include <string.h>

static const double most_load = 0.4;           // of a core, for one thread
static const double least_tail_cycle_s = 0.01; // a worker may take too long to wake for a shorter cycle

// A level, and the way by which its results reach the output.
typedef struct running_level {
    wj_cpu_level level;
    float *results; // [2][slot][block]: one cycle's is played while the next is made
    wj_tail tail;   // used instead of `results` if it has any threads
} running_level;

typedef struct convolver {
    running_level parts[WJ_MAX_LEVELS];
    wj_history history;
    wj_ramp *ramps;
    bool *is_running; // in state memory, so a reset clears it
    uint64_t reset_frame;
} convolver;

WJ_REALTIME static float *result_of(const running_level *part, uint64_t cycle)
{
    const wj_layout *layout = &part->level.layout;
    return part->results + cycle % 2 * layout->outputs * layout->sizes.block;
}

WJ_REALTIME static void advance(const convolver *self, const running_level *part, uint64_t clock)
{
    const wj_level_time time = wj_level_time_at(part->level.layout.sizes, clock);
    if (wj_level_cycle_has_input(part->level.layout.sizes, time.cycle, self->reset_frame))
        wj_level_cycle_advance(&(wj_level_cycle){&part->level, time.cycle, self->reset_frame, self->history,
                                                 result_of(part, time.cycle)},
                               time.phase);
}

// This period's frames of slot 0, with the other slots a block apart; or NULL for silence.
WJ_REALTIME static const float *play(const convolver *self, running_level *part, const wj_block *block)
{
    if (part->tail.threads)
        return wj_tail_play(&part->tail, *block->clock);
    const wj_level sizes = part->level.layout.sizes;
    const wj_level_time time = wj_level_time_at(sizes, *block->clock);
    if (time.cycle == 0 || !wj_level_cycle_has_input(sizes, time.cycle - 1, self->reset_frame))
        return NULL;
    return result_of(part, time.cycle - 1) + (size_t)time.phase * block->frames;
}

WJ_REALTIME static void add_level(const wj_node *node, running_level *part, const wj_block *block)
{
    const wj_layout *layout = &part->level.layout;
    const size_t period = block->frames;
    const float *result = play(node->state, part, block);
    for (size_t output = 0; result && output < node->out_channels; output++) {
        const size_t slot = layout->slots[output];
        for (size_t i = 0; slot != WJ_NO_SLOT && i < period; i++)
            block->out[output * period + i] += result[slot * layout->sizes.block + i];
    }
}

WJ_REALTIME static wj_status process(wj_node *node, const wj_block *block)
{
    const wj_convolution *setup = node->setup;
    convolver *self = node->state;
    const size_t period = block->frames;
    if (!*self->is_running)
        self->reset_frame = *block->clock * period;
    *self->is_running = true;
    for (size_t in = 0; in < node->in_channels; in++)
        wj_history_write(self->history, in, *block->clock * period, block->in + in * period, period);
    wj_level_cycle_advance(&(wj_level_cycle){&self->parts->level, *block->clock + 1, self->reset_frame,
                                             self->history, block->out},
                           0);
    for (uint32_t i = 1; i < setup->levels; i++)
        add_level(node, &self->parts[i], block);
    for (size_t output = 0; output < node->out_channels; output++) {
        float *out = block->out + output * period;
        wj_ramp_apply(&self->ramps[output], wj_ramp_frames(node->rate_hz),
                      ((const float *)block->coefficients)[output], out, out, block->frames);
    }
    return WJ_OK;
}

WJ_REALTIME static wj_status after(wj_node *node, const wj_block *block)
{
    const wj_convolution *setup = node->setup;
    convolver *self = node->state;
    for (running_level *part = self->parts + setup->levels - 1; part > self->parts; part--) {
        if (part->tail.threads)
            wj_tail_feed(&part->tail, block, self->reset_frame);
        else
            advance(self, part, *block->clock);
    }
    return WJ_OK;
}

// In cores.
static double load_of(const wj_node *node, const wj_layout *layout)
{
    const double cost = (layout->inputs + layout->outputs) * wj_level_fft_cost(layout->sizes) +
                        wj_level_tiles(layout->sizes) * wj_layout_tile_cost(layout);
    return cost * node->rate_hz / layout->sizes.block / WJ_CORE_COST_PER_S;
}

// 0 means that the level stays on the process thread.
static uint32_t threads_for(const wj_node *node, wj_cpu cpu, const wj_layout *layout)
{
    const wj_convolution *setup = node->setup;
    double load = 0;
    for (uint32_t i = 0; i < setup->levels; i++)
        load += load_of(node, &setup->layouts[i]);
    if (load < most_load || layout->sizes.periods < 2 ||
        layout->sizes.block < least_tail_cycle_s * node->rate_hz)
        return 0;
    return (uint32_t)fmin(ceil(load_of(node, layout) / most_load), cpu.threads - 1);
}

static wj_status create_level(wj_node *node, wj_cpu cpu, running_level *part)
{
    const wj_layout *layout = &part->level.layout;
    const uint32_t threads = threads_for(node, cpu, layout);
    if (threads == 0) {
        if (layout->sizes.first_tap > 0) // the head's result is the output
            part->results =
                wj_allocate(node, WJ_MEMORY_LOCAL, layout->outputs, 2 * sizeof(float) * layout->sizes.block);
        return wj_cpu_level_create(&part->level, cpu, 1);
    }
    WJ_TRY(wj_cpu_level_create(&part->level, cpu, threads));
    part->tail = (wj_tail){.level = &part->level, .threads = threads};
    return wj_tail_start(&part->tail, cpu);
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    const wj_convolution *setup = node->setup;
    wj_cpu cpu;
    WJ_TRY(wj_cpu_find(&cpu, node->error));
    // The spectra come first and in one piece, so that a matrix that cannot fit is refused at once.
    wj_tile *filters =
        wj_allocate(node, WJ_MEMORY_LOCAL, wj_convolution_bins(setup, setup->levels), sizeof(wj_complex));
    convolver *self = node->state = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    const size_t length = wj_convolution_history(setup);
    self->history =
        (wj_history){wj_allocate(node, WJ_MEMORY_LOCAL, node->in_channels, length * sizeof(float)), length};
    self->ramps = wj_allocate(node, WJ_MEMORY_STATE, node->out_channels, sizeof *self->ramps);
    self->is_running = wj_allocate(node, WJ_MEMORY_STATE, 1, sizeof *self->is_running);
    WJ_TRY(node->error->status);
    *self->is_running = true;
    for (uint32_t i = 0; i < setup->levels; i++) {
        self->parts[i].level =
            (wj_cpu_level){.node = node,
                           .layout = setup->layouts[i],
                           .products.filters = filters + wj_convolution_bins(setup, i) / WJ_TILE_BINS};
        WJ_TRY(create_level(node, cpu, &self->parts[i]));
    }
    wj_release_temporaries(node);
    return WJ_OK;
}

void wj_convolve_cpu_stop(wj_node *node)
{
    convolver *self = node->state;
    for (size_t i = 0; self && i < WJ_MAX_LEVELS; i++)
        wj_tail_stop(&self->parts[i].tail);
}

const wj_half wj_convolve_cpu = {
    .size = sizeof(wj_half), .name = "convolve", .create = create, .process = process, .after = after};
