#include "engine/concealment.h"

#include <math.h>

static const double decay_s = 0.002;
static const float inaudible = 1e-9F;

wj_concealment wj_concealment_make(float *last, double rate_hz)
{
    return (wj_concealment){last, (float)exp(-1 / (decay_s * rate_hz))};
}

WJ_REALTIME void wj_conceal(wj_concealment *self, size_t channel, float *samples, uint32_t frames,
                            bool is_late)
{
    float level = self->last[channel], weight = 1;
    for (uint32_t i = 0; is_late && i < frames; i++)
        samples[i] = level = fabsf(level) < inaudible ? 0 : level * self->decay;
    for (uint32_t i = 0; !is_late && self->is_active && i < frames; i++) {
        weight = fmaxf(0, weight - fmaxf(1 - self->decay, 1.0F / (float)frames));
        samples[i] += weight * (level - samples[i]);
    }
    self->last[channel] = samples[frames - 1];
}
