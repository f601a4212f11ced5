#include "plugins/spatial/binaural/load.h"

#include "dsp/sinc.h"
#include "plugins/audio/convolve/cuts.h"
#include "plugins/audio/convolve/temporary.h"
#include "plugins/spatial/bank/setup.h"

#include <string.h>

// The sinc for a fraction of a sample is right to 95 dB up to 0.9 of half the rate.
enum { REACH = 32, KAISER_BETA = 10 };

typedef struct loader {
    const wj_sofa *sofa;
    wj_response all;
    uint32_t lead; // frames before time 0, for ringing and for negative delays
} loader;

static bool is_whole(double delay)
{
    return fabs(delay - round(delay)) < 1e-5;
}

static void take_response(void *context, size_t set, size_t ear, const float *taps)
{
    const loader *self = context;
    const size_t count = self->sofa->taps;
    const double delay = self->lead + self->sofa->sets[set].delays[ear];
    float *row = self->all.samples + (set * WJ_EARS + ear) * self->all.frames;
    if (is_whole(delay)) {
        memcpy(row + lround(delay), taps, count * sizeof *taps);
        return;
    }
    for (long at = (long)delay - REACH + 1; at <= (long)delay + REACH; at++) {
        const float weight = (float)wj_kaiser_sinc((double)at - delay, 1, REACH, KAISER_BETA);
        for (size_t n = 0; n < count; n++)
            row[(size_t)at + n] += weight * taps[n];
    }
}

static wj_status cut_all(wj_cutter *cutter, const wj_response *all)
{
    for (uint32_t c = 0; c < all->channels; c++)
        WJ_TRY(wj_cutter_add_route(cutter, c / WJ_EARS, c % WJ_EARS, (wj_cut){all, c, .gain = 1}));
    return wj_cutter_make_filters(cutter, 0);
}

wj_status wj_load_sofa_responses(wj_node *node, const wj_sofa *sofa, const char *path)
{
    double first = 0, last = 0;
    for (size_t i = 0; i < sofa->count * WJ_EARS; i++) {
        const double delay = sofa->sets[i / WJ_EARS].delays[i % WJ_EARS];
        first = fmin(first, is_whole(delay) ? round(delay) : floor(delay) - REACH + 1);
        last = fmax(last, is_whole(delay) ? round(delay) : floor(delay) + REACH);
    }
    loader self = {sofa,
                   {path, NULL, (uint32_t)sofa->count * WJ_EARS,
                    (uint32_t)sofa->taps + (uint32_t)(last - first), .stated_rate_hz = sofa->rate_hz,
                    .rate_hz = sofa->rate_hz},
                   (uint32_t)-first};
    self.all.samples =
        wj_allocate_temporary(node, (size_t)self.all.channels * self.all.frames * sizeof(float));
    WJ_TRY(wj_bank_make_room(node, sofa->count));
    WJ_TRY(wj_sofa_read(sofa, take_response, &self, node->error));
    self.all.peak = wj_peak_of_taps(self.all.samples, (size_t)self.all.channels * self.all.frames);
    wj_cutter cutter = {node, self.lead};
    const wj_status status = cut_all(&cutter, &self.all);
    wj_cutter_close(&cutter);
    WJ_TRY(status);
    return wj_bank_take_responses(node);
}
