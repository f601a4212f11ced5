// Folds values into 64 bits, to tell later whether they are the same. It is no defence against a forger, and
// may change with any release, so it is never stored.
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint64_t wj_digest(uint64_t digest, uint64_t value)
{
    digest = (digest ^ value) * 0x9e3779b97f4a7c15U + 1;
    return digest ^ digest >> 32;
}

static inline uint64_t wj_digest_number(uint64_t digest, double number)
{
    uint64_t bits = 0;
    number += 0; // -0 is 0
    memcpy(&bits, &number, sizeof bits);
    return wj_digest(digest, bits);
}

static inline uint64_t wj_digest_text(uint64_t digest, const char *text)
{
    do
        digest = wj_digest(digest, (unsigned char)*text);
    while (*text++);
    return digest;
}
