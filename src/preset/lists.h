// Through aliases, a short text can stand for any amount. So lists are counted, and a long one is read once.
#pragma once

#include "preset/reader.h"

enum { WJ_MAX_CELLS = 1 << 24 };

typedef wj_status wj_list_reader(wj_reader *reader, const yaml_node_t *node, const wj_param *param,
                                 wj_range range, wj_value *value);

// Adds numbers to the reader's count, and fails past the limit.
wj_status wj_count_cells(wj_reader *reader, const yaml_node_t *node, size_t cells);
// Calls `read`, unless the reader `shares_lists` and has met this list, or its file, for the same kind of
// key.
wj_status wj_read_once(wj_list_reader *read, wj_reader *reader, const yaml_node_t *node,
                       const wj_param *param, wj_range range, wj_value *value);
// Ends the sharing, and frees what it holds outside the arena.
void wj_reader_forget_lists(wj_reader *reader);
