#include "plugins/spatial/pan/wfs_sum.h"

#include "base/vector.h"

#include <string.h>

enum { CHUNK = WJ_WFS_CHUNK };

// Some frames of one source's period.
typedef struct chunk {
    const wj_wfs_field *field;
    float *lines;
    uint32_t now;   // where it starts in the lines
    int32_t count;  // of frames
    int32_t filled; // frames before it that came after the last reset
} chunk;

WJ_REALTIME static void write_lines(const chunk *self, wj_wfs_source *source, const float *in)
{
    const wj_wfs_field *field = self->field;
    float window[WJ_WFS_PAST + CHUNK] = {0};
    memcpy(window, source->past, sizeof source->past);
    for (int32_t i = 0; i < self->count; i++)
        window[WJ_WFS_PAST + i] = wj_wfs_prefilter(field, source->sections, in[i]);
    memcpy(source->past, window + self->count, sizeof source->past);
    for (size_t k = 0; k < WJ_FARROW_TERMS; k++) {
        float terms[CHUNK] = {0}, *line = self->lines + k * wj_wfs_stride(field);
        for (size_t tap = 0; tap < WJ_FARROW_TAPS; tap++)
            for (size_t i = 0; i < CHUNK; i++)
                terms[i] += field->farrow->terms[k][tap] * window[i + tap];
        for (int32_t i = 0; i < self->count; i++) {
            const uint32_t at = (self->now + i) & (field->length - 1);
            line[at] = line[at < CHUNK ? at + field->length : at] = terms[i];
        }
    }
}

// Adds the frames from `first` up to `end`, whose delays have the same whole part.
WJ_REALTIME static void add_run(const chunk *self, int32_t age, const float *fractions, const float *weights,
                                int32_t first, int32_t end, float *restrict out)
{
    const size_t stride = wj_wfs_stride(self->field);
    const float *terms = self->lines + ((self->now - age) & (self->field->length - 1));
    if (age < 0) // it has no weight there
        return;
    for (int32_t i = first > age - self->filled ? first : age - self->filled; i < end; i++)
        out[i] += weights[i] * wj_farrow_sum(terms + i, stride, fractions[i]);
}

WJ_REALTIME static inline void add_moving(const chunk *self, const wj_wfs_cell *cell,
                                          const wj_wfs_speaker *speaker, const float *levels, bool is_focused,
                                          float *out)
{
    float fractions[CHUNK], weights[CHUNK];
    int32_t wholes[CHUNK], changes = 0;
    for (int32_t i = 0; i < CHUNK; i++) {
        const wj_wfs_tap tap = wj_wfs_tap_at(self->field, cell, speaker, (float)(i + 1), is_focused);
        wholes[i] = wj_floor(tap.delay);
        fractions[i] = tap.delay - (float)wholes[i] - 0.5F;
        weights[i] = tap.weight * levels[i];
    }
    for (int32_t i = 0; i < CHUNK; i++)
        changes |= wholes[i] ^ wholes[0];
    for (int32_t first = 0, end = 0; first < self->count; first = end) {
        end = changes ? first + 1 : self->count;
        while (end < self->count && wholes[end] == wholes[first])
            end++;
        add_run(self, cell->age + wholes[first], fractions, weights, first, end, out);
    }
}

WJ_REALTIME static void add_still(const chunk *self, const wj_wfs_cell *cell, const wj_wfs_speaker *speaker,
                                  const float *levels, float *out)
{
    float fractions[CHUNK], weights[CHUNK];
    const float weight = wj_wfs_tap_at(self->field, cell, speaker, 0, cell->side < 0).weight;
    for (size_t i = 0; i < CHUNK; i++) {
        fractions[i] = cell->fraction - 0.5F;
        weights[i] = weight * levels[i];
    }
    add_run(self, cell->age, fractions, weights, 0, self->count, out);
}

WJ_REALTIME static void add_voice(const chunk *self, const wj_wfs_voice *voice, uint32_t first,
                                  const wj_block *block)
{
    const wj_wfs_field *field = self->field;
    float levels[CHUNK];
    for (uint32_t i = 0; i < CHUNK; i++)
        levels[i] = wj_ramp_level(voice->gain, field->ramp_frames, first + i + 1);
    for (size_t s = 0; s < field->speaker_count; s++) {
        const wj_wfs_speaker *speaker = &field->speakers[s];
        const wj_wfs_cell cell = wj_wfs_cell_at(field, voice, speaker, first);
        float *out = block->out + s * block->frames + first;
        if (!wj_wfs_plays(field, &cell, speaker, self->count))
            continue;
        if (cell.moving == 0)
            add_still(self, &cell, speaker, levels, out);
        else if (cell.side < 0)
            add_moving(self, &cell, speaker, levels, true, out);
        else
            add_moving(self, &cell, speaker, levels, false, out);
    }
}

WJ_REALTIME void WJ_KERNEL(wj_wfs_sum)(const wj_wfs_field *field, size_t source, const wj_block *block)
{
    wj_wfs_source *state = &field->sources[source];
    const uint32_t frames = block->frames;
    wj_wfs_begin(field, state, (const wj_wfs_aim *)block->coefficients + source, frames);
    for (uint32_t first = 0; first < frames; first += CHUNK) {
        const chunk part = {field, wj_wfs_lines(field, source), (uint32_t)(*block->clock * frames) + first,
                            (int32_t)(frames - first < CHUNK ? frames - first : CHUNK),
                            (int32_t)(state->filled + first)};
        write_lines(&part, state, block->in + source * frames + first);
        for (const wj_wfs_voice *voice = state->voices; voice < state->voices + 2; voice++)
            if (wj_wfs_is_heard(voice))
                add_voice(&part, voice, first, block);
    }
}
