#include "cli/response/files.h"

#include "base/message.h"
#include "formats/figure.h"

#include <stdio.h>
#include <string.h>

enum { ROW_BYTES = 160, MOST_CURVES = 256 };
enum { GAIN, PHASE, DELAY, PANELS };
// Below its own peak by more than this, a curve is not drawn: phase and delay mean little there.
static const double range_db = 60;

static wj_status write_path(wj_output *output, const wj_analysis *curves, const wj_path *path, uint32_t out,
                            char *rows, wj_error *error)
{
    size_t bytes = 0;
    for (size_t i = 0; i < curves->grid.count; i++) {
        const wj_curve_point point = wj_path_at(curves, path, i);
        bytes += (size_t)snprintf(rows + bytes, ROW_BYTES, "%u,%u,%.12g,%.4f,%.3f,%.7g\n", path->input + 1,
                                  out + 1, point.hz, point.gain_db, point.phase_deg, point.delay_ms);
    }
    return wj_output_append(output, rows, bytes, error);
}

wj_status wj_write_response_table(wj_output *output, const wj_graph *graph, const wj_analysis *curves,
                                  wj_error *error)
{
    static const char header[] = "in,out,hz,gain_db,phase_deg,delay_ms\n";
    wj_arena arena = {0};
    char *rows = wj_arena_allocate(&arena, curves->grid.count, ROW_BYTES);
    wj_status status =
        rows ? wj_output_append(output, header, strlen(header), error) : wj_out_of_memory(error);
    for (uint32_t out = 0; out < graph->output.channels; out++)
        for (const wj_path *path = curves->outputs[out]; status == WJ_OK && path; path = path->next)
            status = write_path(output, curves, path, out, rows, error);
    wj_arena_free(&arena);
    return status;
}

typedef struct drawing {
    const wj_analysis *analysis;
    wj_arena arena;
    const wj_path *paths[MOST_CURVES];
    wj_figure_curve curves[PANELS][MOST_CURVES];
    size_t count;
} drawing;

// A label that is full ends in dots.
static void add_to_label(char *label, size_t size, uint32_t in, uint32_t out)
{
    char name[32];
    const size_t used = strlen(label);
    snprintf(name, sizeof name, "%s%u\u2192%u", used ? ", " : "", in + 1, out + 1);
    if (!strchr(label, '.'))
        snprintf(label + used, size - used, "%s", used == 0 || used + strlen(name) + 8 < size ? name : "...");
}

static wj_status trace(drawing *self, const wj_path *path, wj_error *error)
{
    const size_t count = self->analysis->grid.count;
    wj_figure_point *points = wj_arena_allocate(&self->arena, PANELS * count, sizeof *points);
    if (!points)
        return wj_out_of_memory(error);
    double floor_db = -HUGE_VAL;
    for (size_t i = 0; i < count; i++)
        floor_db = fmax(floor_db, wj_path_at(self->analysis, path, i).gain_db - range_db);
    size_t drawn = 0;
    for (size_t i = 0; i < count; i++) {
        const wj_curve_point at = wj_path_at(self->analysis, path, i);
        const double values[] = {[GAIN] = at.gain_db, [PHASE] = at.phase_deg, [DELAY] = at.delay_ms};
        for (size_t p = 0; p < PANELS; p++) // rounded, so that a flat curve's axis does not show float32
            points[p * count + drawn] = (wj_figure_point){at.hz, round(values[p] * 1000) / 1000};
        drawn += at.gain_db >= floor_db;
    }
    for (size_t p = 0; p < PANELS; p++)
        self->curves[p][self->count] = (wj_figure_curve){points + p * count, drawn};
    self->paths[self->count++] = path;
    return WJ_OK;
}

// Paths that are the same share a curve.
static wj_status add_path(drawing *self, const wj_path *path, uint32_t out, wj_error *error)
{
    const size_t bytes = self->analysis->grid.count * sizeof *path->response.values;
    size_t n = 0;
    while (n < self->count &&
           memcmp((const void *)self->paths[n]->response.values, path->response.values, bytes) != 0)
        n++;
    if (n == MOST_CURVES)
        return wj_fail(error, WJ_BAD_INPUT,
                       "a figure can have %d different curves, and this has more; write a .csv", MOST_CURVES);
    if (n == self->count)
        WJ_TRY(trace(self, path, error));
    add_to_label(self->curves[GAIN][n].label, sizeof self->curves[GAIN][n].label, path->input, out);
    return WJ_OK;
}

wj_status wj_write_response_figure(wj_output *output, const wj_graph *graph, const wj_analysis *curves,
                                   wj_error *error)
{
    static const wj_figure_axis axes[] = {
        [GAIN] = {"gain", "dB"}, [PHASE] = {"phase", "degrees"}, [DELAY] = {"group delay", "ms"}};
    drawing self = {curves};
    wj_status status = WJ_OK;
    for (uint32_t out = 0; out < graph->output.channels; out++)
        for (const wj_path *path = curves->outputs[out]; status == WJ_OK && path; path = path->next)
            status = add_path(&self, path, out, error);
    wj_figure panels[PANELS];
    for (size_t p = 0; p < PANELS; p++)
        panels[p] = (wj_figure){
            .title = p == GAIN ? wj_path_split(graph->preset->path, (char[PATH_MAX]){0}) : NULL,
            .x = {"frequency", "Hz", wj_grid_hz(&curves->grid, 0), curves->grid.rate_hz / 2, true},
            .y = axes[p],
            .legend = p == GAIN ? "in\u2192out" : NULL,
            .curves = self.curves[p],
            .curve_count = self.count};
    if (status == WJ_OK)
        status = wj_figure_write_stack(output, panels, PANELS, error);
    wj_arena_free(&self.arena);
    return status;
}
