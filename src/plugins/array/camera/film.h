// Which frames go into a map, and when it is emitted. Both halves of `camera` are built with this, and supply
// only the arithmetic.
#pragma once

#include "plugins/array/camera/camera.h"
#include "plugins/measure/average/averager.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { WJ_CAMERA_FLOOR_DB = -200 };

// The node's `setup`.
typedef struct wj_camera {
    wj_camera_plan plan;
    wj_camera_input *inputs; // host, like the next two; see wj_camera_work
    float *weights;
    uint64_t *phases;
    uint32_t depth;      // frames in the mean, or WJ_AVERAGE_ALL
    uint64_t emit_every; // 0 for only at the end
    size_t peak_rows[2]; // the readouts for the map's axes
    size_t level_row, reset_row;
} wj_camera;

typedef struct wj_film wj_film;

// Each fills the part of the film's `work` that it names.
typedef struct wj_camera_arithmetic {
    wj_status (*weighted)(wj_node *node, const wj_film *film, const float *frame);
    wj_status (*band)(wj_node *node, const wj_film *film);
    wj_status (*map_of_band)(wj_node *node, const wj_film *film);
    wj_status (*map_of_powers)(wj_node *node, const wj_film *film, const float *powers);
    wj_status (*cross_sums)(wj_node *node, const wj_film *film, bool is_first);
    wj_status (*map_of_cross)(wj_node *node, const wj_film *film, double share);
    wj_average_runner *average;
} wj_camera_arithmetic;

// The node's `state`.
struct wj_film {
    const wj_camera_arithmetic *arithmetic;
    void *scratch; // the half's own
    wj_camera_work work;
    wj_fft *fft;
    wj_averager averager;
    float *host_map;
    uint64_t taken; // since the last reset
    bool is_due;    // a frame has come since the last map
    wj_stamp stamp; // of the latest frame
    int64_t emitted;
};

wj_status wj_film_create(wj_node *node, const wj_camera_arithmetic *arithmetic, void *scratch);
wj_status wj_film_consume(wj_node *node, const wj_batch *batch);
wj_status wj_film_flush(wj_node *node);
wj_status wj_film_receive(wj_node *node, size_t row, const double *numbers);

extern const wj_half wj_camera_cpu;

#ifdef __cplusplus
}
#endif
