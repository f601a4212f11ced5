// What the two halves of `phantom` share. A half only visits the pixels.
#pragma once

#include "dsp/random.h"

#include <math.h>

typedef struct wj_vector {
    float x, y, z;
} wj_vector;

typedef struct wj_turn {
    float cosine, sine;
} wj_turn;

typedef struct wj_ellipsoid {
    wj_vector center;
    wj_vector scale; // 1 / radius, along its own axes
    wj_turn turn;
    float density;
} wj_ellipsoid;

// What a half computes with. The pointers are to local memory.
typedef struct wj_phantom_scene {
    size_t columns, rows;
    float center, center_row;
    float pitch_u, pitch_v;   // from ray to ray, in the plane through the axis that faces the source
    float spread_u, spread_v; // 1 / source_distance in a direction where the rays diverge, else 0
    float flat, dark;
    bool gives_counts, has_noise;
    uint64_t seed;
    size_t ellipsoid_count;
    wj_ellipsoid *ellipsoids;
    wj_turn *views;
    float *out;
} wj_phantom_scene;

// The node's `setup`.
typedef struct wj_phantom {
    wj_phantom_scene scene;
    wj_ellipsoid *ellipsoids; // host memory, like the rest
    wj_turn *views;
    wj_stamp *stamps;
    size_t view_count, next;
} wj_phantom;

// Fills `out` with the values of the scan from `first` on.
typedef wj_status wj_project(wj_node *node, size_t first, size_t count);

WJ_INLINE float wj_squared(float x, float y, float z)
{
    return x * x + y * y + z * z;
}

// Into the space in which the ellipsoid is the unit sphere.
WJ_INLINE wj_vector wj_to_sphere(const wj_ellipsoid *body, float x, float y, float z)
{
    const wj_vector result = {(x * body->turn.cosine + y * body->turn.sine) * body->scale.x,
                              (y * body->turn.cosine - x * body->turn.sine) * body->scale.y,
                              z * body->scale.z};
    return result;
}

// The ray is held by its point beside the axis, not by the distant source, which would cost float32 its
// digits.
WJ_INLINE float wj_line_integral(const wj_phantom_scene *scene, wj_turn view, size_t row, size_t column)
{
    const float u = ((float)column - scene->center) * scene->pitch_u;
    const float v = ((float)row - scene->center_row) * scene->pitch_v;
    const float slope = u * scene->spread_u;
    const wj_vector way = {slope * view.cosine - view.sine, slope * view.sine + view.cosine,
                           v * scene->spread_v};
    float sum = 0;
    for (size_t i = 0; i < scene->ellipsoid_count; i++) {
        const wj_ellipsoid *body = &scene->ellipsoids[i];
        const wj_vector p = wj_to_sphere(body, u * view.cosine - body->center.x,
                                         u * view.sine - body->center.y, v - body->center.z);
        const wj_vector d = wj_to_sphere(body, way.x, way.y, way.z);
        const float speed = wj_squared(d.x, d.y, d.z);
        const float inside =
            speed - wj_squared(p.y * d.z - p.z * d.y, p.z * d.x - p.x * d.z, p.x * d.y - p.y * d.x);
        if (inside > 0)
            sum += 2 * body->density * sqrtf(inside) / speed;
    }
    return sum * sqrtf(wj_squared(way.x, way.y, way.z));
}

WJ_INLINE float wj_normal(uint64_t seed, uint64_t position)
{
    return wj_rayleigh(seed, 2 * position) * cosf(3.14159265F * wj_random(seed, 2 * position + 1));
}

// Value number `at` of the whole scan [view][row][column].
WJ_INLINE float wj_scan_value(const wj_phantom_scene *scene, size_t at)
{
    const size_t line = at / scene->columns;
    const float path =
        wj_line_integral(scene, scene->views[line / scene->rows], line % scene->rows, at % scene->columns);
    if (!scene->gives_counts)
        return path;
    const float photons = (scene->flat - scene->dark) * expf(-path);
    return scene->dark +
           (scene->has_noise ? fmaxf(photons + sqrtf(photons) * wj_normal(scene->seed, at), 0) : photons);
}

static inline wj_status wj_phantom_create(wj_node *node, const wj_value *values)
{
    (void)values;
    wj_phantom *self = (wj_phantom *)node->setup;
    wj_phantom_scene *scene = &self->scene;
    const size_t batch = node->out_shape->max_batch,
                 ellipsoid_bytes = scene->ellipsoid_count * sizeof(wj_ellipsoid);
    self->stamps = (wj_stamp *)wj_allocate(node, WJ_MEMORY_HOST, batch, sizeof(wj_stamp));
    scene->ellipsoids = (wj_ellipsoid *)wj_allocate(node, WJ_MEMORY_LOCAL, 1, ellipsoid_bytes);
    scene->views = (wj_turn *)wj_allocate(node, WJ_MEMORY_LOCAL, self->view_count, sizeof(wj_turn));
    scene->out = (float *)wj_allocate(node, WJ_MEMORY_LOCAL, batch, wj_shape_bytes(node->out_shape));
    WJ_TRY(node->error->status);
    WJ_TRY(node->host->upload(node, scene->ellipsoids, self->ellipsoids, ellipsoid_bytes));
    return node->host->upload(node, scene->views, self->views, self->view_count * sizeof(wj_turn));
}

static inline wj_status wj_phantom_produce(wj_node *node, wj_project *project)
{
    wj_phantom *self = (wj_phantom *)node->setup;
    const size_t left = self->view_count - self->next, pixels = wj_shape_elements(node->out_shape);
    const size_t count = left < node->out_shape->max_batch ? left : node->out_shape->max_batch;
    if (count == 0)
        return WJ_END;
    WJ_TRY(project(node, self->next * pixels, count * pixels));
    for (size_t i = 0; i < count; i++)
        self->stamps[i].index = (int64_t)self->next++;
    const wj_batch views = {count, self->scene.out, self->stamps};
    return node->host->emit(node, &views);
}
