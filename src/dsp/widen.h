// From the frames' complex numbers to C's own, for the host.
#pragma once

#include <warpjack/plugin.h>

#include <complex.h>

static inline double complex wj_widen(wj_complex value)
{
    return value.re + I * (double)value.im;
}
