// The greatest common divisor.
#pragma once

#include <stdint.h>

static inline uint32_t wj_greatest_common_divisor(uint32_t a, uint32_t b)
{
    return b ? wj_greatest_common_divisor(b, a % b) : a;
}
