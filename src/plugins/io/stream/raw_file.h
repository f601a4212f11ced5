// `read` for files of bare samples: raw ones, and SigMF's.
#pragma once

#include <warpjack/plugin.h>

// [a source's thread] How many threads to read a file with.
wj_status wj_prepare_reading_threads(const wj_node *node, uint32_t *threads, wj_error *error);

// [configure] Each makes the node's setup, which starts with an intake. `keys` are those of sample_keys.h.
wj_status wj_configure_raw_file(wj_node *node, const wj_value *file, const wj_value *keys);
wj_status wj_configure_sigmf(wj_node *node, const wj_value *file, const wj_value *keys);
