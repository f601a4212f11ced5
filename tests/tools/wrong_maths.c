// Preloaded, this makes every inverse real FFT and every complex FFT of FFTW slightly wrong, and also cexp.
#include <complex.h>
#include <dlfcn.h>
#include <fftw3.h>

// The function of this name that the library has.
#define REAL(name) (__extension__(__typeof__(&(name))) dlsym(RTLD_NEXT, #name))

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the libraries' own are short or reserved
void fftwf_execute_dft_c2r(fftwf_plan plan, fftwf_complex *in, float *out)
{
    in[0] += 0.01F;
    REAL(fftwf_execute_dft_c2r)(plan, in, out);
}

void fftwf_execute_dft(fftwf_plan plan, fftwf_complex *in, fftwf_complex *out)
{
    REAL(fftwf_execute_dft)(plan, in, out);
    out[0] += 0.01F;
}

double complex cexp(double complex exponent)
{
    return 1.01 * REAL(cexp)(exponent);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
