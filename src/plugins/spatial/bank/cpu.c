#include "plugins/spatial/bank/cpu.h"

#include "plugins/audio/convolve/level.h"
#include "plugins/audio/convolve/temporary.h"
#include "plugins/spatial/bank/kernels.h"

#include <string.h>

struct wj_cpu_bank {
    wj_node *node;
    const wj_bank_shape *shape;
    wj_bank_multiplier *multiply;
    wj_bank_blender *blend;
    wj_fft *forward[WJ_BANK_LEVELS], *inverse[WJ_BANK_LEVELS];

    wj_tile *filters; // [set][output][level][tile][partition]
    wj_tile *spectra; // [input][level][tile][place]
    float *results;   // [input][slot][output][level][block]
    wj_bank_input *inputs;
    wj_history history;

    // Scratch.
    wj_fft_scratch fft;
    wj_tile *sums;
    float *mix, *before, *own; // [period]
    float *taps, *padded;      // for blending
};

WJ_REALTIME static void transform(const wj_cpu_bank *self, wj_fft *fft, void *in, void *out)
{
    (void)self->node->host->run_fft(self->node, fft, in, out); // it cannot fail on the CPU
}

// A level's part of one of the spectra in `filters` or `spectra`.
WJ_REALTIME static wj_tile *tiles_of(const wj_cpu_bank *self, wj_tile *all, size_t index, size_t level)
{
    return all + (index * self->shape->bins + self->shape->levels[level].first_bin) / WJ_TILE_BINS;
}

WJ_REALTIME static float *result_of(const wj_cpu_bank *self, size_t input, size_t slot, size_t output,
                                    size_t level)
{
    const wj_bank_shape *shape = self->shape;
    return self->results + ((input * shape->voicing.slots + slot) * shape->outputs + output) * shape->frames +
           shape->levels[level].first_frame;
}

// Transforms the scratch's points into one place of a level's tiles.
WJ_REALTIME static void store_spectrum(const wj_cpu_bank *self, size_t level, wj_tile *place)
{
    const wj_level sizes = self->shape->levels[level].sizes;
    transform(self, self->forward[level], self->fft.points, self->fft.bins);
    wj_bins_to_tiles(sizes, self->fft.bins, place, sizes.partitions);
}

WJ_REALTIME static void store_response(const wj_cpu_bank *self, const float *taps, size_t index)
{
    for (size_t level = 0; level < self->shape->level_count; level++) {
        const wj_level sizes = self->shape->levels[level].sizes;
        const float scale = 1 / (float)sizes.fft_size;
        for (uint32_t k = 0; k < sizes.partitions; k++) {
            const size_t count = wj_partition_taps(sizes, k), first = sizes.first_tap + k * sizes.block;
            for (size_t i = 0; i < count; i++)
                self->fft.points[i] = scale * taps[first + i];
            memset(self->fft.points + count, 0, (sizes.fft_size - count) * sizeof(float));
            store_spectrum(self, level, tiles_of(self, self->filters, index, level) + k);
        }
    }
}

WJ_REALTIME static void blend_newest_voice(const wj_cpu_bank *self, size_t input)
{
    const wj_bank_shape *shape = self->shape;
    const wj_bank_input *state = &self->inputs[input];
    const uint32_t slot = wj_voice_slot(shape->voicing, state, state->count - 1);
    for (size_t output = 0; state->voices[slot].age == 0 && output < shape->outputs; output++) {
        self->blend(shape, ((const wj_bank *)self->node->setup)->blend, &state->choice, output, self->padded,
                    self->taps);
        store_response(self, self->taps, wj_bank_set_of(shape, state, input, slot) * shape->outputs + output);
    }
}

WJ_REALTIME static void make_pass(const wj_cpu_bank *self, size_t input, uint32_t slot, size_t level,
                                  wj_bank_time time)
{
    const wj_bank_shape *shape = self->shape;
    const wj_level sizes = shape->levels[level].sizes;
    const size_t first = wj_bank_set_of(shape, &self->inputs[input], input, slot) * shape->outputs;
    for (size_t output = 0; output < shape->outputs; output++) {
        if (output % 2 == 0)
            self->multiply(&(wj_bank_pass){sizes,
                                           time,
                                           tiles_of(self, self->spectra, input, level),
                                           {tiles_of(self, self->filters, first + output, level),
                                            output + 1 < shape->outputs
                                                ? tiles_of(self, self->filters, first + output + 1, level)
                                                : NULL},
                                           self->sums});
        wj_tiles_to_bins(sizes, self->sums + output % 2 * wj_level_tiles(sizes), 1, self->fft.bins);
        transform(self, self->inverse[level], self->fft.bins, self->fft.points);
        memcpy(result_of(self, input, slot, output, level), self->fft.points + sizes.fft_size - sizes.block,
               sizes.block * sizeof(float));
    }
}

// Returns where this period lies in the level's block.
WJ_REALTIME static size_t work_on_level(const wj_cpu_bank *self, size_t input, size_t level)
{
    const wj_bank_shape *shape = self->shape;
    const wj_bank_input *state = &self->inputs[input];
    const wj_level sizes = shape->levels[level].sizes;
    const wj_bank_time time = wj_bank_time_of(shape, sizes, input, state->periods);
    if (time.phase == 0) {
        wj_history_read(self->history, input, 0, state->periods * shape->voicing.period, self->fft.points,
                        sizes.fft_size);
        store_spectrum(self, level, tiles_of(self, self->spectra, input, level) + time.newest);
    }
    for (uint32_t number = 0; number < state->count; number++) {
        const uint32_t slot = wj_voice_slot(shape->voicing, state, number);
        if (wj_voice_is_due(state->voices[slot], time))
            make_pass(self, input, slot, level, time);
    }
    return (size_t)time.phase * shape->voicing.period;
}

WJ_REALTIME static void add_frames(float *restrict sum, const float *restrict frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sum[i] += frames[i];
}

WJ_REALTIME static void add_voices(const wj_cpu_bank *self, size_t input, size_t output,
                                   const size_t *offsets, float *out)
{
    const wj_voicing voicing = self->shape->voicing;
    const wj_bank_input *state = &self->inputs[input];
    const size_t bytes = voicing.period * sizeof(float);
    float *mix = self->mix, *own = self->own, *before = self->before;
    for (uint32_t number = 0; number < state->count; number++) {
        const uint32_t slot = wj_voice_slot(voicing, state, number), age = state->voices[slot].age;
        memcpy(own, result_of(self, input, slot, output, 0), bytes);
        for (size_t level = 1; level < self->shape->level_count; level++)
            add_frames(own, result_of(self, input, slot, output, level) + offsets[level], voicing.period);
        const float scale = state->voices[slot].level;
        for (size_t i = 0; scale != 1 && i < voicing.period; i++)
            own[i] *= scale;
        if (number == 0)
            memcpy(mix, own, bytes);
        for (uint32_t i = 0; number > 0 && i < voicing.period; i++)
            mix[i] = wj_voice_fade_in(voicing, age, i, mix[i], before[i], own[i]);
        memcpy(before, own, bytes);
    }
    wj_ramp gain = state->gain;
    wj_ramp_apply(&gain, voicing.ramp_frames, gain.to, mix, mix, voicing.period);
    add_frames(out, mix, voicing.period);
}

WJ_REALTIME void wj_cpu_bank_play(const wj_cpu_bank *self, const wj_block *block)
{
    const wj_bank_shape *shape = self->shape;
    const wj_bank_setting *settings = block->coefficients;
    const size_t period = shape->voicing.period;
    memset(block->out, 0, shape->outputs * period * sizeof(float));
    for (size_t input = 0; input < shape->inputs; input++) {
        wj_bank_input *state = &self->inputs[input];
        wj_history_write(self->history, input, state->periods * period, block->in + input * period, period);
        wj_bank_input_advance(shape->voicing, state, &settings[input]);
        if (shape->blends)
            blend_newest_voice(self, input);
        size_t offsets[WJ_BANK_LEVELS] = {0};
        for (size_t level = 0; level < shape->level_count; level++)
            offsets[level] = work_on_level(self, input, level);
        for (size_t output = 0; output < shape->outputs; output++)
            add_voices(self, input, output, offsets, block->out + output * period);
    }
}

static void *allocate(wj_node *node, size_t count, size_t size)
{
    return wj_allocate(node, WJ_MEMORY_LOCAL, count, size);
}

static void allocate_all(wj_node *node, wj_cpu_bank *self)
{
    const wj_bank_shape *shape = self->shape;
    const size_t spectra_bytes = shape->bins * sizeof(wj_complex), longest = shape->history;
    self->filters = allocate(node, wj_bank_stored_sets(shape) * shape->outputs, spectra_bytes);
    self->spectra = allocate(node, shape->inputs, spectra_bytes);
    self->results = allocate(node, (size_t)shape->inputs * shape->voicing.slots * shape->outputs,
                             shape->frames * sizeof(float));
    self->inputs = wj_allocate(node, WJ_MEMORY_STATE, shape->inputs, sizeof *self->inputs);
    self->history = (wj_history){allocate(node, shape->inputs, longest * sizeof(float)), longest};
    self->fft = (wj_fft_scratch){allocate(node, longest, sizeof(float)),
                                 allocate(node, longest / 2 + 1, sizeof(wj_complex))};
    self->sums = allocate(node, longest, sizeof(wj_complex));
    self->mix = allocate(node, node->period, sizeof(float));
    self->before = allocate(node, node->period, sizeof(float));
    self->own = allocate(node, node->period, sizeof(float));
    self->taps = allocate(node, wj_blend_room(shape), sizeof(float));
    self->padded = shape->blends ? allocate(node, wj_blend_room(shape), sizeof(float)) : NULL;
    for (size_t level = 0; level < shape->level_count; level++) {
        const size_t size = shape->levels[level].sizes.fft_size;
        self->forward[level] = node->host->plan_fft(node, WJ_FFT_REAL_FORWARD, size, 1);
        self->inverse[level] = node->host->plan_fft(node, WJ_FFT_REAL_INVERSE, size, 1);
    }
}

wj_status wj_cpu_bank_create(wj_node *node, wj_cpu_bank **made)
{
    const wj_bank *bank = node->setup;
    const wj_bank_shape *shape = &bank->shape;
    wj_cpu cpu;
    WJ_TRY(wj_cpu_find(&cpu, node->error));
    wj_cpu_bank *self = *made = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    *self =
        (wj_cpu_bank){node, shape, WJ_PICK_KERNEL(cpu, wj_bank_multiply), WJ_PICK_KERNEL(cpu, wj_bank_blend)};
    allocate_all(node, self);
    WJ_TRY(node->error->status);
    for (size_t i = 0; !shape->blends && i < (size_t)shape->sets * shape->outputs; i++) {
        wj_fir_copy(&bank->responses[i], 0, shape->taps, self->taps);
        store_response(self, self->taps, i);
    }
    wj_release_temporaries(node);
    return WJ_OK;
}
