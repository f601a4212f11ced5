// Tomography of noise. `rate` and `rate_with_io` are of backprojection alone, and `rate_with_filter` adds the
// weights and the ramp filter.
#include "base/message.h"
#include "cli/bench/feeder.h"
#include "dsp/random.h"

#include <stdlib.h>

enum { LEAST_DB = 80, CHECKED_VOXELS = 256 };

typedef struct scan {
    size_t side, slices, views, columns, rows;
    double pixel, voxel;
    double to_axis, to_detector; // from the source of a cone
    bool filters;
    float *frames, *volume;
} scan;

static double filtered_pixel(const scan *self, const float *view, size_t row, size_t column)
{
    const float *pixels = view + row * self->columns;
    if (!self->filters)
        return pixels[column];
    const double tangent = self->to_axis > 0 ? self->pixel / self->to_detector : 0;
    const double up = ((double)row - 0.5 * (double)(self->rows - 1)) * tangent;
    double sum = 0;
    for (size_t i = 0; i < self->columns; i++) {
        const double n = (double)i - (double)column,
                     across = ((double)i - 0.5 * (double)(self->columns - 1)) * tangent;
        if (i == column || (i + column) % 2)
            sum += (i == column ? 0.25 : -1 / (M_PI * M_PI * n * n)) * pixels[i] /
                   sqrt(1 + across * across + up * up);
    }
    return sum;
}

static double interpolate(const scan *self, const float *view, double row, double column)
{
    const double inside = fmin(column, (double)(self->columns - 1) - column);
    if (fabs(inside) < 1e-4)
        return NAN; // too near the detector's edge for float32 to tell on which side
    if (inside < 0 || row < 0 || row > (double)(self->rows - 1))
        return 0;
    double sum = 0;
    for (size_t j = (size_t)row; j <= (size_t)row + 1 && j < self->rows; j++)
        for (size_t i = (size_t)column; i <= (size_t)column + 1 && i < self->columns; i++)
            sum += (1 - fabs(row - (double)j)) * (1 - fabs(column - (double)i)) *
                   filtered_pixel(self, view, j, i);
    return sum;
}

static double centred(size_t index, size_t count)
{
    return (double)index - 0.5 * (double)(count - 1);
}

static double reconstruct_directly(const scan *self, size_t at)
{
    const bool is_cone = self->to_axis > 0;
    const double x = self->voxel * centred(at % self->side, self->side);
    const double y = self->voxel * centred(at / self->side % self->side, self->side);
    const double z = self->voxel * centred(at / self->side / self->side, self->slices);
    const double pixel = is_cone ? self->pixel * self->to_axis / self->to_detector : self->pixel;
    double sum = 0;
    for (size_t v = 0; v < self->views; v++) {
        const double angle = (is_cone ? 2 : 1) * M_PI * (double)v / (double)self->views;
        const double gain = is_cone ? self->to_axis / (self->to_axis - x * sin(angle) + y * cos(angle)) : 1;
        sum += gain * gain *
               interpolate(self, self->frames + v * self->rows * self->columns,
                           gain * z / pixel - centred(0, self->rows),
                           gain * (x * cos(angle) + y * sin(angle)) / pixel - centred(0, self->columns));
    }
    return sum * M_PI / (double)self->views / pixel;
}

static wj_status measure(const scan *self, wj_engine *engine, const char *key, bool with_io, json_t *report,
                         wj_error *error)
{
    char beam[128] = "parallel", nodes[512];
    if (self->to_axis > 0)
        snprintf(beam, sizeof beam, "cone, source_distance: %g, source_detector_distance: %g", self->to_axis,
                 self->to_detector);
    snprintf(nodes, sizeof nodes,
             "volume: {plugin: tomo, beam: %s, views: %zu, pixel: %g, voxel: %g, size: [%zu, %zu, %zu],"
             " filter: %s, repeat: true},",
             beam, self->views, self->pixel, self->voxel, self->side, self->side, self->slices,
             self->filters ? "true" : "false");
    const wj_shape shape = {.rank = 2,
                            .axes = {{"row", "", 0, 1, self->rows}, {"column", "", 0, 1, self->columns}}};
    const wj_frame_job job = {nodes, shape, self->frames, self->views, self->volume};
    double seconds = 0;
    WJ_TRY(wj_time_frame_job(engine, &job, with_io, &seconds, error));

    const size_t voxels = self->side * self->side * self->slices;
    wj_accuracy accuracy = {0};
    for (size_t i = 0; i < CHECKED_VOXELS; i++) {
        const size_t at = wj_scramble(i) % voxels;
        const double expected = reconstruct_directly(self, at);
        if (!isnan(expected))
            wj_accuracy_add(&accuracy, self->volume[at], expected);
    }
    WJ_TRY(wj_bench_judge(accuracy, LEAST_DB, "error_db", report, error));
    return wj_bench_note(report, key, (double)(voxels * self->views) / seconds, error);
}

static wj_status measure_all(scan *self, wj_engine *engine, json_t *report, wj_error *error)
{
    for (size_t i = 0; i < self->views * self->rows * self->columns; i++)
        self->frames[i] = wj_random(1, i);
    WJ_TRY(measure(self, engine, "rate", false, report, error));
    WJ_TRY(measure(self, engine, "rate_with_io", true, report, error));
    self->filters = true;
    return measure(self, engine, "rate_with_filter", false, report, error);
}

static wj_status run(scan self, wj_engine *engine, json_t *report, wj_error *error)
{
    self.frames = calloc(self.views * self.rows * self.columns, sizeof(float));
    self.volume = calloc(self.side * self.side * self.slices, sizeof(float));
    const wj_status status =
        self.frames && self.volume ? measure_all(&self, engine, report, error) : wj_out_of_memory(error);
    free(self.frames);
    free(self.volume);
    return status;
}

wj_status wj_bench_ct_parallel(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error)
{
    const scan small = {67, 5, 71, 67, 5, 1, 1}, odd = {2037, 15, 1021, 2039, 15, 1, 1},
               full = {2048, 16, 1024, 2048, 16, 1, 1};
    return run(options->small ? small : options->odd ? odd : full, engine, report, error);
}

// Every view sees the whole volume, so no update is counted that was not made.
wj_status wj_bench_ct_cone(const wj_options *options, wj_engine *engine, json_t *report, wj_error *error)
{
    const scan small = {35, 35, 37, 75, 99, 0.4, 0.31, 75, 120},
               odd = {509, 503, 491, 1021, 761, 0.4, 0.31, 750, 1200},
               full = {512, 512, 496, 1024, 768, 0.4, 0.31, 750, 1200};
    return run(options->small ? small : options->odd ? odd : full, engine, report, error);
}
