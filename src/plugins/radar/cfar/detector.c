#include "plugins/radar/cfar/detector.h"

#include "plugins/radar/channels.h"
#include "plugins/radar/negative_range.h"

#include <stdlib.h>

enum { REMEMBERED_PAIRS = 1 << 17 };

wj_status wj_detector_create(wj_node *node)
{
    wj_detector *self = node->setup;
    self->hits = wj_allocate(node, WJ_MEMORY_HOST, wj_cfar_most_hits(self->plan), sizeof *self->hits);
    self->powers = wj_allocate(node, WJ_MEMORY_LOCAL, wj_cfar_cells(self->plan), sizeof *self->powers);
    self->rows = wj_allocate(node, WJ_MEMORY_HOST, 1, wj_shape_bytes(node->out_shape));
    self->loudness = wj_allocate(node, WJ_MEMORY_HOST, (size_t)self->plan.channels, sizeof *self->loudness);
    self->octaves = wj_allocate(node, WJ_MEMORY_HOST, (size_t)self->plan.channels, sizeof *self->octaves);
    return node->error->status;
}

static void warn_if_too_small(wj_node *node)
{
    wj_detector *self = node->setup;
    const wj_cfar_plan plan = self->plan;
    for (int axis = 0; axis < 2; axis++)
        if (self->has_warned_of_size || 2 * (plan.guard + 1) * plan.stride[axis] <= plan.size[axis])
            return;
    node->host->warn(node,
                     "independent cells are %d bins apart, so some bins have no training cells and are not "
                     "tested; lower 'guard' or keep more bins",
                     plan.stride[1]);
    self->has_warned_of_size = true;
}

// Takes in a frame's loudness, and returns what the channels are worth.
static double weigh_channels(wj_detector *self)
{
    const double cells = (double)wj_cfar_cells(self->plan);
    self->cells = fmin(self->cells, REMEMBERED_PAIRS) + cells;
    for (int i = 0; i < self->plan.channels; i++)
        self->octaves[i] +=
            ((double)self->loudness[i] / WJ_CFAR_OCTAVE - cells * self->octaves[i]) / self->cells;
    return wj_cfar_worth(self->octaves, self->plan.channels);
}

// Takes in a frame's survey, and returns whether that, or the rate asked for, has changed the levels.
static bool tune(wj_node *node, const wj_cfar_survey *survey)
{
    wj_detector *self = node->setup;
    const double false_alarm = *(const double *)node->coefficients;
    const double worth = weigh_channels(self);
    bool is_stale = false_alarm != self->tuned_false_alarm || fabs(worth - self->tuned_worth) > 0.005 * worth;
    double contrast[2], decay[2];
    for (int axis = 0; axis < 2; axis++) {
        const double kept = REMEMBERED_PAIRS / fmax(self->pairs[axis], REMEMBERED_PAIRS);
        self->pairs[axis] = self->pairs[axis] * kept + (double)survey->pairs[axis];
        self->contrast[axis] =
            self->contrast[axis] * kept + (double)survey->contrast[axis] / WJ_CFAR_FULL_CONTRAST;
        contrast[axis] = self->pairs[axis] > 0 ? self->contrast[axis] / self->pairs[axis] : 0.5;
        is_stale |= fabs(contrast[axis] - self->tuned_contrast[axis]) > 0.005 * contrast[axis];
    }
    if (!is_stale)
        return false;
    for (int axis = 0; axis < 2; axis++) {
        self->tuned_contrast[axis] = contrast[axis];
        decay[axis] = wj_cfar_decay(contrast[axis]);
        self->plan.stride[axis] = wj_cfar_stride(decay[axis], self->plan.size[axis]);
    }
    self->tuned_false_alarm = false_alarm;
    self->tuned_worth = worth;
    wj_cfar_set_levels(self->plan, self->models, worth, decay, false_alarm, self->levels);
    warn_if_too_small(node);
    return true;
}

static int by_cell(const void *left, const void *right)
{
    const wj_cfar_hit *a = left, *b = right;
    return (a->cell > b->cell) - (a->cell < b->cell);
}

static int strongest_first(const void *left, const void *right)
{
    const wj_cfar_hit *a = left, *b = right;
    return a->snr == b->snr ? by_cell(a, b) : a->snr < b->snr ? 1 : -1;
}

// Puts the hits in order, and returns how many of them are kept.
static size_t choose(wj_node *node, size_t count)
{
    wj_detector *self = node->setup;
    const size_t most = node->out_shape->axes[0].count;
    if (count > most) {
        if (self->left_out == 0)
            node->host->warn(node, "a frame has %zu detections, and 'max_detections' keeps the strongest %zu",
                             count, most);
        self->left_out += count - most;
        wj_publish(node->host->readout(node, WJ_CFAR_LEFT_OUT), (double)self->left_out);
        qsort(self->hits, count, sizeof *self->hits, strongest_first);
        count = most;
    }
    qsort(self->hits, count, sizeof *self->hits, by_cell);
    return count;
}

static double position(const wj_axis *axis, size_t index)
{
    return axis->start + axis->step * (double)index;
}

static wj_status report(wj_node *node, const wj_batch *frame, size_t count)
{
    wj_detector *self = node->setup;
    const wj_stamp *stamp = frame->stamps;
    const wj_axis *last = &frame->axes[node->in_shape->rank - 1];
    const size_t columns = (size_t)self->plan.size[1], width = node->out_shape->axes[1].count;
    node->host->announce(node, WJ_CFAR_COUNT, &(double){(double)count});
    for (size_t i = 0; i < count; i++) {
        const wj_cfar_hit hit = self->hits[i];
        double row[WJ_CFAR_COLUMNS + WJ_LOCATOR_COLUMNS] = {
            [WJ_CFAR_FRAME] = (double)stamp->index,
            [WJ_CFAR_SPEED] = self->is_map ? position(last - 1, hit.cell / columns) : 0,
            [WJ_CFAR_SNR] = 10 * log10((double)hit.snr),
            [WJ_CFAR_TIME] = stamp->time_s};
        row[self->is_spectrum ? WJ_CFAR_SPEED : WJ_CFAR_RANGE] = position(last, hit.cell % columns);
        if (wj_axis_is(last, "range"))
            wj_warn_of_negative_range(node, last, row[WJ_CFAR_RANGE], &self->has_warned_of_range);
        double wraps = 0;
        if (self->locator)
            WJ_TRY(wj_locate(node, self->locator, frame->data, self->hits, count, i, row[WJ_CFAR_RANGE],
                             row + WJ_CFAR_COLUMNS, &wraps));
        if (wraps != 0)
            row[WJ_CFAR_SPEED] += wraps * last[-1].step * (double)last[-1].count;
        node->host->announce(node, WJ_CFAR_DETECTION, row);
        if (self->locator)
            node->host->announce(node, WJ_CFAR_PLACE, row + WJ_CFAR_COLUMNS);
        for (size_t c = 0; c < width; c++)
            self->rows[i * width + c] = (float)row[c];
    }
    return node->host->emit(node, &(wj_batch){1, self->rows, stamp, &(wj_details){.rows = count}});
}

wj_status wj_detector_consume(wj_node *node, const wj_batch *batch)
{
    const wj_detector *self = node->setup;
    for (size_t i = 0; i < batch->count; i++) {
        const wj_batch frame = wj_batch_part(batch, node->in_shape, i, 1);
        wj_cfar_survey survey = {0};
        uint32_t count = 0;
        WJ_TRY(self->survey(node, frame.data, &survey));
        WJ_TRY(self->search(node, tune(node, &survey), &count));
        WJ_TRY(report(node, &frame, choose(node, count)));
    }
    return WJ_OK;
}
