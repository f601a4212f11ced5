// Farrow's interpolator, for a delay that changes with every sample. Each tap of a windowed sinc is a
// polynomial in the fraction of the delay.
#pragma once

#include <warpjack/plugin.h>

enum { WJ_FARROW_TAPS = 32, WJ_FARROW_TERMS = 8 };
// Whole frames of delay that the taps always have.
enum { WJ_FARROW_DELAY = WJ_FARROW_TAPS / 2 - 1 };

// For a delay of WJ_FARROW_DELAY + 0.5 + u frames, with u from -0.5 to 0.5, a tap is the sum of
// terms[k][tap] * u^k. The first tap lies on the oldest sample.
typedef struct wj_farrow {
    float terms[WJ_FARROW_TERMS][WJ_FARROW_TAPS];
} wj_farrow;

void wj_farrow_design(wj_farrow *self);

// The polynomial whose terms lie `stride` apart.
WJ_INLINE float wj_farrow_sum(const float *terms, size_t stride, float u)
{
    float sum = terms[(WJ_FARROW_TERMS - 1) * stride];
    for (size_t k = WJ_FARROW_TERMS - 1; k-- > 0;)
        sum = sum * u + terms[k * stride];
    return sum;
}
