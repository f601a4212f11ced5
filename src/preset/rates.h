// The rates at which responses that state none were first played, kept across loads and in the state file:
//
//     {"8f3a61c07d2b94e5": 44100}
//
// A response goes by a digest of its content, so a file that is copied, moved or touched keeps its rate.
#pragma once

#include <warpjack/status.h>

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

// One response of a node.
typedef struct wj_rate_use {
    struct wj_rate_use *next;
    uint64_t digest;
    double rate_hz;
} wj_rate_use;

// `rates` may be NULL.
double wj_rates_find(const json_t *rates, uint64_t digest, double otherwise_hz);
// Adds a list of responses that have begun to play, and counts those that are new in `*added`.
wj_status wj_rates_record(json_t *rates, const wj_rate_use *uses, uint64_t *added, wj_error *error);
// Fails unless `rates` has the form above.
wj_status wj_rates_check(const json_t *rates, wj_error *error);
