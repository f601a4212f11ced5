// The start of the text that is compiled at run time, by NVRTC or by a C compiler. The build quotes job.h and
// this file into the program, and translate.c writes the rest. No source includes it.
#pragma once

typedef struct shared shared;

#ifdef __CUDACC__

// A warp's instances lie side by side, so that it reads a word of their state in one access.
#define LANES 32
#define FUNCTION static __device__ __forceinline__
#define TABLE static __device__ const
#define UNROLL _Pragma("unroll")
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#define isnanf isnan
#define isinff isinf
#define PREFETCH(address) asm volatile("prefetch.global.L2 [%0];" : : "l"(__cvta_generic_to_global(address)))
// Outside the loop over frames there is time for float64. Its rounded result is nearly always that of the C
// library, and a filter would magnify any difference in its coefficients.
#define EXACT1(function, x) ((float)function((double)(x)))
#define EXACT2(function, x, y) ((float)function((double)(x), (double)(y)))
#define PUBLISH(place, value) (*(place) = (value))

FUNCTION int bits_of_float(float number)
{
    return __float_as_int(number);
}

FUNCTION float float_of_bits(int bits)
{
    return __int_as_float(bits);
}

#else

#include <math.h>
#include <stdlib.h>

#ifndef LANES // which a test changes
#define LANES 1
#endif
#define FUNCTION static inline
#define TABLE static const
#define UNROLL
#define PREFETCH(address)
#define EXACT1(function, x) function##f(x)
#define EXACT2(function, x, y) function##f(x, y)
#define PUBLISH(place, value) __atomic_store(place, &(double){value}, __ATOMIC_RELAXED)

FUNCTION int bits_of_float(float number)
{
    int bits;
    __builtin_memcpy(&bits, &number, sizeof bits);
    return bits;
}

FUNCTION float float_of_bits(int bits)
{
    float number;
    __builtin_memcpy(&number, &bits, sizeof number);
    return number;
}

FUNCTION int min(int a, int b)
{
    return a < b ? a : b;
}

FUNCTION int max(int a, int b)
{
    return a > b ? a : b;
}

// The C library's would be calls.
FUNCTION float lesser(float a, float b)
{
    return a < b || b != b ? a : b;
}

FUNCTION float greater(float a, float b)
{
    return a > b || b != b ? a : b;
}

#define fminf lesser
#define fmaxf greater

#endif

#define bits_of_int(number) ((int)(number))
#define int_of_bits(bits) (bits)

// Faust trusts a control to stay within its range, and a signal to be finite. We hold every index within its
// array, since one stray access would end all work on a GPU.
FUNCTION unsigned at(unsigned index, unsigned size)
{
    return (size & (size - 1)) == 0 ? index & (size - 1) : index < size ? index : size - 1;
}

// A Bessel function takes a step for each order, and that may be any signal.
#define BESSEL(function, order, x) ((unsigned)(int)(order) + 1000 <= 2000 ? function((int)(order), x) : NAN)

// A delay line's next samples lie behind the one that is read now.
FUNCTION unsigned tap(const int *line, unsigned index, unsigned size)
{
    PREFETCH(line + at(index + 16, size) * LANES);
    return at(index, size) * LANES;
}

// A reset fills the state with zeros. So it holds the bits in which a word differs from its first value.
#define LOAD(type, word, first) type##_of_bits((word) ^ bits_of_##type(first))
#define STORE(type, word, first, value) ((word) = bits_of_##type(value) ^ bits_of_##type(first))

#define DEFINE_TABLE_ACCESS(type)                                                                            \
    FUNCTION type get_##type(const int *words, const type *first, unsigned index)                            \
    {                                                                                                        \
        return LOAD(type, words[index * LANES], first[index]);                                               \
    }                                                                                                        \
    FUNCTION void put_##type(int *words, const type *first, unsigned index, type value)                      \
    {                                                                                                        \
        STORE(type, words[index * LANES], first[index], value);                                              \
    }
DEFINE_TABLE_ACCESS(int)
DEFINE_TABLE_ACCESS(float)

FUNCTION void publish(double *readout, float value)
{
    if (isfinite(value))
        PUBLISH(readout, value);
}

FUNCTION void prepare(shared *s, int sample_rate);
FUNCTION void play(const wj_faust_job *job, unsigned instance);

#ifdef __CUDACC__

extern "C" __global__ void wj_prepare(shared *s, int sample_rate)
{
    prepare(s, sample_rate);
}

extern "C" __global__ void __launch_bounds__(LANES) wj_play(const wj_faust_job job)
{
    const unsigned instance = blockIdx.x * LANES + threadIdx.x;
    if (instance < job.instances)
        play(&job, instance);
}

#else

const unsigned wj_lanes = LANES;

void wj_prepare(shared *s, int sample_rate)
{
    prepare(s, sample_rate);
}

void wj_play(const wj_faust_job *job, unsigned instance)
{
    play(job, instance);
}

#endif
