#include "plugins/tomography/tomo/slabs.h"

// The rest goes to the views that wait. Thicker slabs would save nothing, but more views save passes.
static const double share_for_slab = 0.25;

static size_t slice_floats(const wj_tomo_geometry *g)
{
    return (size_t)g->nx * g->ny;
}

void wj_slabs_plan(wj_node *node, wj_tomo_setup *setup, double memory_bytes)
{
    const double slice_bytes = (double)(slice_floats(&setup->geometry) * sizeof(float));
    if (slice_bytes * setup->geometry.nz <= memory_bytes)
        return;
    const double tiles = fmax(floor(share_for_slab * memory_bytes / slice_bytes / WJ_CONE_SLICES), 1);
    setup->slab_slices = (uint32_t)fmin(tiles * WJ_CONE_SLICES, setup->geometry.nz);
    setup->waiting_bytes = memory_bytes - slice_bytes * setup->slab_slices;
    node->out_shape->is_on_host = true;
    node->host->inform(node, "the volume lies on the host, and is made %u slices at a time",
                       setup->slab_slices);
}

wj_status wj_slabs_create(wj_node *node, wj_scan *scan)
{
    const wj_tomo_setup *setup = node->setup;
    const size_t group_bytes = scan->arranged_floats * sizeof(float);
    const size_t groups = (setup->view_count + scan->full_group - 1) / scan->full_group;
    wj_slabs *self = &scan->slabs;
    self->most_waiting =
        (size_t)fmin(fmax(floor(setup->waiting_bytes / (double)group_bytes), 1), (double)groups);
    self->whole = wj_allocate(node, WJ_MEMORY_HOST, 1, wj_shape_bytes(node->out_shape));
    self->groups = wj_allocate(node, WJ_MEMORY_HOST, self->most_waiting, sizeof *self->groups);
    scan->arranged = self->arranged = wj_allocate(node, WJ_MEMORY_LOCAL, self->most_waiting, group_bytes);
    scan->volume = wj_allocate(node, WJ_MEMORY_LOCAL, setup->slab_slices,
                               slice_floats(&setup->geometry) * sizeof(float));
    return node->error->status;
}

wj_status wj_slabs_add_group(wj_node *node, wj_scan *scan)
{
    wj_slabs *self = &scan->slabs;
    self->groups[self->waiting++] = scan->group;
    scan->arranged += scan->arranged_floats;
    return self->waiting == self->most_waiting ? wj_slabs_pass(node, scan) : WJ_OK;
}

static wj_status add_to_slab(wj_node *node, const wj_scan *scan, wj_tomo_span slices)
{
    const wj_slabs *self = &scan->slabs;
    const size_t floats = slice_floats(&scan->geometry), bytes = slices.count * floats * sizeof(float);
    float *on_host = self->whole + slices.first * floats;
    if (!scan->is_blank)
        WJ_TRY(node->host->upload(node, scan->volume, on_host, bytes));
    wj_scan part = *scan;
    part.slices = slices;
    for (size_t i = 0; i < self->waiting; i++, part.is_blank = false) {
        part.group = self->groups[i];
        part.arranged = self->arranged + i * scan->arranged_floats;
        WJ_TRY(scan->arithmetic->project(node, &part));
    }
    return node->host->download(node, on_host, scan->volume, bytes);
}

wj_status wj_slabs_pass(wj_node *node, wj_scan *scan)
{
    const uint32_t thickness = ((const wj_tomo_setup *)node->setup)->slab_slices, slices = scan->geometry.nz;
    if (scan->slabs.waiting == 0)
        return WJ_OK;
    for (uint32_t slab = 0; slab * thickness < slices; slab++)
        WJ_TRY(add_to_slab(node, scan, wj_tomo_span_of(slab, thickness, slices)));
    scan->is_blank = false;
    wj_slabs_forget(scan);
    return WJ_OK;
}

void wj_slabs_forget(wj_scan *scan)
{
    scan->slabs.waiting = 0;
    scan->arranged = scan->slabs.arranged;
}
