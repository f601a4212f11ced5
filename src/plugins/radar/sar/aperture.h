// Which pulse goes into which image, and when an image is emitted. Both halves of `sar` are built with this,
// and supply only the arithmetic.
#pragma once

#include "plugins/radar/sar/maths.h"

#ifdef __cplusplus
extern "C" {
#endif

// The node's `setup`.
typedef struct wj_sar_setup {
    wj_sar_grid grid;
    wj_sar_pulse *track; // NULL for a rail
    double rail_start[3], rail_step[3];
    uint64_t length; // pulses in an image; 0 for a rail without an end
    uint64_t emit_every;
    bool repeats;
    size_t pulses_row, images_row; // of the readouts
} wj_sar_setup;

typedef struct wj_aperture wj_aperture;

typedef struct wj_sar_arithmetic {
    // Turns `count` profiles into bins.
    wj_status (*prepare)(wj_node *node, const wj_complex *profiles, size_t count, wj_sar_bin *bins);
    // Adds the group's pulses to `sum`, or replaces it if they are an image's first.
    wj_status (*project)(wj_node *node, const wj_aperture *aperture, bool is_first);
    // Sets `image` to `sum` times `factor`.
    wj_status (*scale)(wj_node *node, const wj_aperture *aperture, float factor);
} wj_sar_arithmetic;

// The node's `state`. Pulses wait for a full group, so the result does not depend on how batches fell.
struct wj_aperture {
    const wj_sar_arithmetic *arithmetic;
    wj_sar_pulse group[WJ_SAR_GROUP];
    uint32_t grouped;
    wj_sar_bin *bins;        // local: [WJ_SAR_GROUP][grid.bins]
    wj_complex *sum, *image; // local

    int64_t next_index;
    uint64_t pass;            // along the track
    uint64_t pulses, emitted; // in this image, and in it when it was last emitted
    bool has_warned;
    wj_stamp stamp; // of the next image
};

wj_status wj_aperture_create(wj_node *node, const wj_sar_arithmetic *arithmetic);
wj_status wj_aperture_consume(wj_node *node, const wj_batch *batch);
wj_status wj_aperture_flush(wj_node *node);

extern const wj_half wj_sar_cpu;

#ifdef __cplusplus
}
#endif
