// A Fourier transform in float64, for designing filters. The host's transforms will not do: they are float32,
// and may run on a device.
#pragma once

#include <complex.h>
#include <math.h>
#include <stddef.h>

// C's own product looks for infinities, which keeps it from being vectorised.
static inline double complex wj_times(double complex a, double complex b)
{
    return __builtin_complex(creal(a) * creal(b) - cimag(a) * cimag(b),
                             creal(a) * cimag(b) + cimag(a) * creal(b));
}

// Fills `size` factors, which serve every power of two up to that. Each pass finds its own side by side.
static inline void wj_fft64_prepare(double complex *twiddles, size_t size)
{
    for (size_t half = 1; half < size; half *= 2)
        for (size_t k = 0; k < half; k++)
            twiddles[half + k] = cexp(-M_PI * (double)k / (double)half * (double complex)I);
}

// Forward and in place.
static inline void wj_fft64(const double complex *twiddles, double complex *x, size_t size)
{
    for (size_t i = 1, reversed = 0; i < size; i++) {
        reversed ^= size - (size >> (__builtin_ctzl(i) + 1));
        if (i < reversed) {
            const double complex kept = x[i];
            x[i] = x[reversed];
            x[reversed] = kept;
        }
    }
    for (size_t half = 1; half < size; half *= 2) {
        for (size_t start = 0; start < size; start += 2 * half) {
            for (size_t k = 0; k < half; k++) {
                const double complex even = x[start + k],
                                     odd = wj_times(x[start + half + k], twiddles[half + k]);
                x[start + k] = even + odd;
                x[start + half + k] = even - odd;
            }
        }
    }
}
