// Holds a scan's views until it is whole, and then passes them on without their stripes. Both halves of
// `destripe` are built with this.
#pragma once

#include "plugins/tomography/destripe/stripes.h"

#ifdef __cplusplus
extern "C" {
#endif

// The rows of the parameter table.
enum { WJ_DESTRIPE_VIEWS, WJ_DESTRIPE_WIDTH, WJ_DESTRIPE_RESET };

// The node's `setup`.
typedef struct wj_destripe_setup {
    size_t views;
    uint32_t width;
} wj_destripe_setup;

typedef struct wj_destripe_arithmetic {
    wj_status (*copy)(wj_node *node, float *to, const float *from, size_t count);
    // Does wj_stripes_treat for every pixel.
    wj_status (*treat)(wj_node *node, const struct wj_destripe_arithmetic *self, const wj_stripe_job *job);
} wj_destripe_arithmetic;

wj_status wj_destripe_create(wj_node *node, const wj_destripe_arithmetic *arithmetic);
wj_status wj_destripe_consume(wj_node *node, const wj_batch *batch);
wj_status wj_destripe_flush(wj_node *node);
wj_status wj_destripe_receive(wj_node *node, size_t row, const double *numbers);

#ifdef __cplusplus
}
#endif
