// The address patterns of OSC 1.0, in bounded time.
#pragma once

#include "preset/target.h"

#include <string.h>

static inline bool wj_is_pattern(const char *address)
{
    return strpbrk(address, "*?[{");
}

// Calls `visit` with each address of a node that matches: keys, their parts, messages and resets. It fails
// for a pattern that is malformed, or that would take too long.
typedef wj_status wj_address_visitor(void *context, const char *address);
wj_status wj_pattern_expand(const wj_preset *preset, const char *pattern, size_t *budget,
                            wj_address_visitor *visit, void *context, wj_error *error);

// Tries a name against one part of a pattern, of `length` characters, and pays for that from the budget.
wj_status wj_pattern_try(const char *pattern, size_t length, const char *name, size_t *budget, bool *is_match,
                         wj_error *error);

// What all the patterns of one packet may spend, in pairs of characters compared.
enum { WJ_PATTERN_BUDGET = 1 << 22 };
