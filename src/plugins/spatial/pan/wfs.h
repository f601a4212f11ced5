// Wave field synthesis: what the loader and the control thread do for it.
#pragma once

#include "plugins/spatial/pan/contour.h"
#include "plugins/spatial/pan/field.h"

typedef struct wj_wfs {
    wj_contour contour;
    bool focuses;
    double reach_m; // a source that is farther from the reference gets quieter, and no later
    wj_farrow farrow;
    wj_wfs_speaker *speakers; // host memory
    wj_wfs_field field;       // without the half's memory
} wj_wfs;

// [configure] `contour` and `focuses` must be set. Gives the node its latency.
wj_status wj_wfs_configure(wj_node *node, const wj_value *prefilter_hz, wj_wfs *self);
// [derive]
wj_wfs_aim wj_wfs_aim_at(const wj_wfs *self, wj_place place, double gain);

// [create] For either half.
static inline wj_status wj_wfs_create(wj_node *node, const wj_wfs *self, wj_wfs_field *field)
{
    *field = self->field;
    void *farrow = wj_allocate(node, WJ_MEMORY_LOCAL, 1, sizeof self->farrow);
    void *speakers = wj_allocate(node, WJ_MEMORY_LOCAL, field->speaker_count, sizeof *self->speakers);
    field->farrow = (const wj_farrow *)farrow;
    field->speakers = (const wj_wfs_speaker *)speakers;
    field->sources =
        (wj_wfs_source *)wj_allocate(node, WJ_MEMORY_STATE, field->source_count, sizeof *field->sources);
    field->lines = (float *)wj_allocate(node, WJ_MEMORY_LOCAL, field->source_count,
                                        WJ_FARROW_TERMS * wj_wfs_stride(field) * sizeof(float));
    WJ_TRY(node->error->status);
    WJ_TRY(node->host->upload(node, farrow, &self->farrow, sizeof self->farrow));
    return node->host->upload(node, speakers, self->speakers, field->speaker_count * sizeof *self->speakers);
}
