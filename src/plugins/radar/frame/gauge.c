#include "plugins/radar/frame/gauge.h"

enum { MARGIN = 4 }; // a phase of the sync is this many times as long as a spike

WJ_REALTIME static float clip(float sample, wj_span span)
{
    return sample < span.low ? span.low : sample > span.high ? span.high : sample;
}

WJ_REALTIME static wj_span join(wj_span a, wj_span b)
{
    return (wj_span){a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
}

WJ_REALTIME static float median(const float samples[3])
{
    return clip(samples[0], join((wj_span){samples[1], samples[1]}, (wj_span){samples[2], samples[2]}));
}

WJ_REALTIME void wj_gauge_feed(wj_gauge *gauge, const float samples[3], uint32_t spike, uint64_t spacing)
{
    const uint64_t now = gauge->raw.samples;
    const wj_span sample = {samples[0], samples[0]};
    wj_probe_feed(&gauge->raw, samples[0], spacing);
    if (now >= 4 * (uint64_t)spike)
        wj_probe_feed(&gauge->lasting, median(samples), spacing);

    // A spike may straddle two blocks, so the last one does not count yet.
    if (now % spacing == 0) {
        gauge->reached = now > 2 * spacing ? join(gauge->reached, gauge->last_block) : gauge->last_block;
        gauge->last_block = gauge->block;
        gauge->block = sample;
    }
    gauge->block = join(gauge->block, sample);
    if (now >= 2 * spacing)
        wj_probe_feed(&gauge->recurring, clip(samples[0], gauge->reached), spacing);
}

WJ_REALTIME static bool is_square(const wj_gauge *gauge, uint32_t spike, bool named)
{
    const wj_probe *lasting = &gauge->lasting, *recurring = &gauge->recurring;
    const uint64_t *longest = lasting->tally.longest;
    // Of a sync that droops within a spike's width, only faint tails last.
    const bool is_tail = recurring->top - recurring->bottom > 2 * (lasting->top - lasting->bottom) &&
                         2 * recurring->tally.edges >= lasting->tally.edges &&
                         wj_probe_is_sync(recurring, false);
    return wj_probe_is_sync(lasting, named) && longest[0] > 2 * (uint64_t)spike &&
           longest[1] > 2 * (uint64_t)spike && !is_tail;
}

WJ_REALTIME wj_reading wj_gauge_read(const wj_gauge *gauge, uint32_t spike, bool named)
{
    if (is_square(gauge, spike, named))
        return (wj_reading){&gauge->lasting, spike};
    if (wj_probe_is_sync(&gauge->recurring, named)) {
        const struct wj_tally *tally = &gauge->recurring.tally;
        const uint64_t narrower = tally->edges > 2 ? tally->briefest / MARGIN : 0;
        return (wj_reading){&gauge->recurring, narrower < spike ? (uint32_t)narrower : spike};
    }
    return (wj_reading){wj_probe_is_sync(&gauge->raw, named) ? &gauge->raw : NULL};
}
