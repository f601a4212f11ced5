#include "dsp/farrow.h"

#include "dsp/sinc.h"

enum { TERMS = WJ_FARROW_TERMS };
static const double kaiser_beta = 11.5;

// Turns the values at `at` into the terms of the polynomial through them, by way of Newton's form.
static void fit(const double at[TERMS], double values[TERMS])
{
    for (int order = 1; order < TERMS; order++)
        for (int k = TERMS - 1; k >= order; k--)
            values[k] = (values[k] - values[k - 1]) / (at[k] - at[k - order]);
    for (int order = TERMS - 2; order >= 0; order--)
        for (int k = order; k < TERMS - 1; k++)
            values[k] -= at[order] * values[k + 1];
}

// The fit is at Chebyshev's points, which include both ends. So a whole delay is exact but for rounding.
void wj_farrow_design(wj_farrow *self)
{
    double at[TERMS], values[TERMS];
    for (int k = 0; k < TERMS; k++)
        at[k] = cos(M_PI * k / (TERMS - 1)) / 2;
    for (int tap = 0; tap < WJ_FARROW_TAPS; tap++) {
        for (int k = 0; k < TERMS; k++)
            values[k] =
                wj_kaiser_sinc(WJ_FARROW_DELAY + 0.5 - tap - at[k], 1, WJ_FARROW_TAPS / 2.0, kaiser_beta);
        fit(at, values);
        for (int k = 0; k < TERMS; k++)
            self->terms[k][tap] = (float)values[k];
    }
}
