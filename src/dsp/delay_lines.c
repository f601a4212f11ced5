#include "dsp/delay_lines.h"

#include "dsp/sinc.h"

#include <string.h>

static const double kaiser_beta = 11.5;
static const double whole_enough = 2e-6; // frames: an error of -105 dB at the top of the band

// As many taps lie after the wanted instant as before it, so a short delay has room for fewer.
wj_delay_filter wj_delay_design(double frames)
{
    if (fabs(frames - round(frames)) < whole_enough)
        return (wj_delay_filter){round(frames), (uint32_t)round(frames), 1, {1}};
    const uint32_t half = (uint32_t)fmin(ceil(frames), WJ_DELAY_TAPS / 2.0);
    wj_delay_filter filter = {frames, (uint32_t)frames + half, 2 * half};
    const double position = filter.oldest - frames;
    for (uint32_t k = 0; k < filter.count; k++)
        filter.taps[k] = (float)wj_kaiser_sinc(k - position, 1, half, kaiser_beta);
    return filter;
}

// A channel's line, in the current period.
typedef struct line {
    float *samples, *span;
    uint32_t length;
    uint32_t now;    // where the period starts
    uint32_t filled; // frames before that which came after the last reset
} line;

WJ_REALTIME static void write_line(const line *to, const float *in, uint32_t frames)
{
    const uint32_t before_end = frames < to->length - to->now ? frames : to->length - to->now;
    memcpy(to->samples + to->now, in, before_end * sizeof *in);
    memcpy(to->samples, in + before_end, (frames - before_end) * sizeof *in);
}

// Copies `count` samples to the span from `first` on. The first is `oldest` frames before the period's frame
// `first`.
WJ_REALTIME static void fill_span(const line *from, uint32_t first, uint32_t oldest, uint32_t count)
{
    float *span = from->span + first;
    const uint32_t start = (from->now + first - oldest) & (from->length - 1);
    const uint32_t before_end = count < from->length - start ? count : from->length - start;
    memcpy(span, from->samples + start, before_end * sizeof *span);
    memcpy(span + before_end, from->samples, (count - before_end) * sizeof *span);
    const uint32_t stale = oldest > first + from->filled ? oldest - first - from->filled : 0;
    memset(span, 0, (stale < count ? stale : count) * sizeof *span);
}

// Gives the period's frames from `first` up to `end`.
WJ_REALTIME static void read_line(const line *from, const wj_delay_filter *filter, uint32_t first,
                                  uint32_t end, float *restrict out)
{
    if (first == end)
        return;
    const float *span = from->span;
    fill_span(from, first, filter->oldest, end - first + filter->count - 1);
    for (size_t i = first; i < end; i++)
        out[i] = filter->taps[0] * span[i];
    for (size_t k = 1; k < filter->count; k++)
        for (size_t i = first; i < end; i++)
            out[i] += filter->taps[k] * span[i + k];
}

WJ_REALTIME static float read_gliding(const line *from, const wj_farrow *farrow, wj_glide_tap tap, uint32_t i)
{
    float products[WJ_FARROW_TAPS];
    fill_span(from, i, tap.oldest, WJ_FARROW_TAPS);
    for (size_t k = 0; k < WJ_FARROW_TAPS; k++)
        products[k] = from->span[i + k] * wj_farrow_sum(&farrow->terms[0][k], WJ_FARROW_TAPS, tap.u);
    for (size_t half = WJ_FARROW_TAPS / 2; half > 0; half /= 2)
        for (size_t k = 0; k < half; k++)
            products[k] += products[k + half];
    return products[0];
}

WJ_REALTIME void wj_delay_lines_run(const wj_delay_lines *self, const wj_block *block)
{
    const uint32_t length = self->length;
    const uint32_t frames = block->frames, fade_frames = self->fade_frames;
    const uint32_t now = (uint32_t)(*block->clock * frames) & (length - 1);
    for (size_t c = 0; c < self->count; c++) {
        wj_delay_channel *channel = &self->channels[c];
        const wj_delay_filter *target =
            wj_delay_begin(channel, (const wj_delay_filter *)block->coefficients + c, fade_frames);
        const uint32_t glided = channel->gliding < frames ? channel->gliding : frames;
        const line past = {self->samples + c * length, self->span, length, now, *self->filled};
        const bool waits = wj_delay_waits(channel, target);
        const uint32_t turn = channel->left < frames ? channel->left : frames, faded = waits ? frames : turn;
        float *out = block->out + c * frames;

        write_line(&past, block->in + c * frames, frames);
        read_line(&past, &channel->from, 0, turn, self->old_samples);
        read_line(&past, &channel->to, 0, turn, out);
        read_line(&past, &channel->to, turn, faded, self->old_samples);
        read_line(&past, target, turn + glided, frames, out); // one of the two is 0
        for (uint32_t i = 0; i < glided; i++)
            out[i] = read_gliding(&past, self->farrow, wj_delay_glide_at(channel, i), i);
        for (uint32_t i = 0; i < faded; i++)
            out[i] =
                wj_fade_blend(wj_fade_at(channel->left, fade_frames, waits, i), self->old_samples[i], out[i]);
        wj_delay_advance(channel, target, fade_frames, frames);
    }
    *self->filled = frames < length - *self->filled ? *self->filled + frames : length;
}
