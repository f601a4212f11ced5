// Numbers as binary files hold them.
#pragma once

#include <warpjack/plugin.h>

#include <math.h>

typedef struct wj_scalar {
    char kind; // NumPy's letter: f, i, u or b
    size_t bytes;
    bool swapped; // in the other byte order
} wj_scalar;

static inline bool wj_scalar_is_known(wj_scalar type)
{
    const bool is_whole = type.kind == 'i' || type.kind == 'u' || type.kind == 'b';
    const bool is_wide = type.bytes == 2 || type.bytes == 4 || type.bytes == 8;
    return is_whole ? is_wide || type.bytes == 1 : is_wide && type.kind == 'f';
}

WJ_INLINE double wj_decode_float16(uint64_t bits)
{
    const uint64_t exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double sign = bits >> 15 ? -1 : 1;
    if (exponent == 31)
        return fraction ? NAN : sign * INFINITY;
    return sign * 0x1p-24 * (double)(exponent ? (1024 + fraction) << (exponent - 1) : fraction);
}

WJ_INLINE double wj_scalar_decode(wj_scalar type, const unsigned char *raw)
{
    union {
        uint64_t bits;
        float single;
        double full;
    } value = {0};
    const size_t spare_bits = 64 - 8 * type.bytes;
    for (size_t i = 0; i < type.bytes; i++)
        value.bits = value.bits << 8 | raw[type.swapped ? i : type.bytes - 1 - i];
    if (type.kind == 'i')
        return (double)((int64_t)(value.bits << spare_bits) >> spare_bits);
    if (type.kind != 'f')
        return (double)value.bits;
    return type.bytes == 2 ? wj_decode_float16(value.bits) : type.bytes == 4 ? value.single : value.full;
}
