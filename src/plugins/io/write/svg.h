// The part of the .svg format that plots tables.
#pragma once

#include "formats/figure.h"
#include "plugins/io/write/writer.h"

wj_status wj_svg_table_configure(wj_node *node, const wj_value *values);
wj_status wj_svg_table_put(wj_node *node, const wj_write_frame *frame, size_t place);
wj_status wj_svg_table_finish(wj_node *node);
