// What the two halves of `points` share: all but the compaction itself.
#pragma once

#include <warpjack/plugin.h>

typedef struct wj_cloud_point {
    float x, y, z, value;
} wj_cloud_point;

// What a half computes with. The pointers are to local memory.
typedef struct wj_cloud {
    size_t size[3]; // x, y, z
    size_t voxels, capacity;
    float *volume; // the newest, kept for when the threshold moves
    float *places; // of every x, then of every y and z
    wj_cloud_point *points;
} wj_cloud;

// The node's `setup`.
typedef struct wj_points {
    wj_cloud cloud;
    bool has_origin, has_step;
    double origin[3], step[3];
    float *places;  // host memory
    size_t readout; // its row
    wj_stamp stamp; // of the volume
    bool has_volume, has_warned;
} wj_points;

// Fills `points` from `volume` as far as they go, and gives the number of all that pass. Unless `fresh` is
// NULL, it first replaces `volume`.
typedef wj_status wj_compact(wj_node *node, const float *fresh, float threshold, size_t *found);

WJ_INLINE wj_cloud_point wj_point_at(const wj_cloud *cloud, size_t voxel)
{
    const size_t nx = cloud->size[0], ny = cloud->size[1], row = voxel / nx;
    const wj_cloud_point point = {cloud->places[voxel % nx], cloud->places[nx + row % ny],
                                  cloud->places[nx + ny + row / ny], cloud->volume[voxel]};
    return point;
}

static inline size_t wj_place_count(const wj_cloud *cloud)
{
    return cloud->size[0] + cloud->size[1] + cloud->size[2];
}

static inline wj_status wj_points_create(wj_node *node, const wj_value *values)
{
    (void)values;
    wj_points *self = (wj_points *)node->setup;
    wj_cloud *cloud = &self->cloud;
    self->places = (float *)wj_allocate(node, WJ_MEMORY_HOST, wj_place_count(cloud), sizeof(float));
    cloud->places = (float *)wj_allocate(node, WJ_MEMORY_LOCAL, wj_place_count(cloud), sizeof(float));
    cloud->volume = (float *)wj_allocate(node, WJ_MEMORY_LOCAL, cloud->voxels, sizeof(float));
    cloud->points =
        (wj_cloud_point *)wj_allocate(node, WJ_MEMORY_LOCAL, cloud->capacity, sizeof(wj_cloud_point));
    return node->error->status;
}

// Places are found here in float64, so each is rounded once and both halves give the same bits. An image is
// the slice whose z index is its frame's.
static inline wj_status wj_points_place(wj_node *node, wj_points *self, const wj_axis *axes)
{
    const size_t rank = node->in_shape->rank;
    float *place = self->places;
    for (size_t i = 0; i < 3; i++) {
        const double origin = self->has_origin ? self->origin[i] : i < rank ? axes[rank - 1 - i].start : 0;
        const double step = self->has_step ? self->step[i] : i < rank ? axes[rank - 1 - i].step : 1;
        const double first = i < rank ? 0 : (double)self->stamp.index;
        for (size_t n = 0; n < self->cloud.size[i]; n++)
            *place++ = (float)(origin + (first + (double)n) * step);
    }
    return node->host->upload(node, self->cloud.places, self->places,
                              wj_place_count(&self->cloud) * sizeof *place);
}

static inline wj_status wj_points_emit(wj_node *node, const float *fresh, wj_compact *compact)
{
    wj_points *self = (wj_points *)node->setup;
    self->has_volume |= fresh != NULL;
    if (!self->has_volume)
        return WJ_OK;
    size_t found = 0;
    WJ_TRY(compact(node, fresh, *(const float *)node->coefficients, &found));
    wj_publish(node->host->readout(node, self->readout), (double)found);
    const bool overflows = found > self->cloud.capacity;
    if (overflows && !self->has_warned)
        node->host->warn(node, "%zu voxels pass the threshold, and max_points keeps only the first %zu",
                         found, self->cloud.capacity);
    self->has_warned |= overflows;
    const wj_details details = {overflows ? self->cloud.capacity : found};
    const wj_batch table = {1, self->cloud.points, &self->stamp, &details};
    return node->host->emit(node, &table);
}

static inline wj_status wj_points_consume(wj_node *node, const wj_batch *batch, wj_compact *compact)
{
    wj_points *self = (wj_points *)node->setup;
    for (size_t i = 0; i < batch->count; i++) {
        self->stamp = batch->stamps[i];
        WJ_TRY(wj_points_place(node, self, batch->axes));
        WJ_TRY(wj_points_emit(node, (const float *)batch->data + i * self->cloud.voxels, compact));
    }
    return WJ_OK;
}
