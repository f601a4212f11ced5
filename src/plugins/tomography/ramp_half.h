// What both halves of `ramp_filter` do around their arithmetic. The coefficients are a wj_ramp_window.
#pragma once

#include "plugins/tomography/row_filter.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { WJ_RAMP_WINDOW_KEY, WJ_RAMP_FILLED_KEY };

wj_status wj_ramp_filter_create(wj_node *node, const wj_row_arithmetic *arithmetic);
wj_status wj_ramp_filter_consume(wj_node *node, const wj_batch *batch);
wj_status wj_ramp_filter_flush(wj_node *node);

#ifdef __cplusplus
}
#endif
