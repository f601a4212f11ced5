// A delay may be written in samples, but the rate is known only when a graph is planned. Until then, its
// number is the negative of that count.
#pragma once

#include "preset/preset.h"

// Whether a text such as "12 samples" is such a count for this key.
bool wj_parse_sample_count(const wj_param *param, const char *text, double *number);
// Once the node has its values: notes the counts in its `counts_digest`.
void wj_spec_digest_sample_counts(wj_node_spec *spec);
// Turns the counts into milliseconds, and checks them against the node's limits.
wj_status wj_spec_convert_sample_counts(wj_node_spec *spec, double rate_hz, wj_error *error);
