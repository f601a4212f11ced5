#include "plugins/tomography/ramp_half.h"

typedef struct ramp_node {
    wj_row_filter filter;
    wj_gaps gaps;
    float *out; // local: a batch
} ramp_node;

wj_status wj_ramp_filter_create(wj_node *node, const wj_row_arithmetic *arithmetic)
{
    const wj_shape *shape = node->out_shape;
    ramp_node *self = node->state = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    self->out = wj_allocate(node, WJ_MEMORY_LOCAL, shape->max_batch, wj_shape_bytes(shape));
    WJ_TRY(wj_gaps_create(node, WJ_RAMP_FILLED_KEY, &self->gaps));
    return wj_row_filter_create(node, arithmetic, shape->max_batch, self->gaps.columns, &self->filter);
}

static wj_status filter_frames(wj_node *node, const wj_batch *batch)
{
    ramp_node *self = node->state;
    wj_row_filter *filter = &self->filter;
    const size_t elements = wj_shape_elements(node->in_shape);
    for (size_t first = 0; first < batch->count; first += filter->frames) {
        const wj_batch part = wj_batch_part(batch, node->in_shape, first, filter->frames);
        const size_t rows = part.count * elements / filter->length;
        WJ_TRY(filter->arithmetic->fill(node, &self->gaps, part.data, rows, filter->padded, filter->size));
        WJ_TRY(wj_row_filter_run(node, filter, *(const wj_ramp_window *)node->coefficients));
        WJ_TRY(filter->arithmetic->crop(node, filter, self->out + first * elements, rows));
    }
    return node->host->emit(node,
                            &(wj_batch){batch->count, self->out, batch->stamps, batch->details, batch->axes});
}

wj_status wj_ramp_filter_consume(wj_node *node, const wj_batch *batch)
{
    WJ_TRY(wj_in_pieces(node, batch, filter_frames));
    return node->offline ? WJ_OK : wj_ramp_filter_flush(node); // a live input may never end
}

wj_status wj_ramp_filter_flush(wj_node *node)
{
    return wj_gaps_report(node, &((ramp_node *)node->state)->gaps);
}
