#include "plugins/tomography/tomo/scan.h"

#include "plugins/tomography/tomo/axis.h"
#include "plugins/tomography/tomo/losses.h"
#include "plugins/tomography/tomo/slabs.h"

#include <string.h>

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

// Lays the views out for an axis at `center`. The group must be empty.
static void place_axis(const wj_tomo_setup *setup, wj_scan *self, double center)
{
    wj_tomo_geometry *g = &self->geometry;
    *g = setup->geometry;
    const uint32_t margin = setup->may_be_offset ? wj_tomo_margin(g->measured, center) : 0;
    if (margin > 0 && fmin(center, g->measured - 1 - center) < WJ_TOMO_NARROW_OVERLAP) {
        g->shift = (float)(round(2 * center) / 2 - center);
        center = round(2 * center) / 2;
    }
    const double left = center + 0.5, right = g->measured - left;
    if (margin > 0) {
        g->first_measured = left < right ? margin : 0;
        g->overlap = (float)(left < right ? left : -right);
        g->seam = (float)fmin(2 * fmin(left, right), fabs(right - left));
    }
    g->center = g->first_measured + center;
    g->columns = g->measured + margin;
    g->pitch = (g->columns + 2 + 7) / 8 * 8; // whole sectors of a GPU's cache
    self->filter = margin > 0 ? &self->wide_filter : &self->plain_filter;
    self->view_floats = (size_t)g->lines * g->pitch * (g->beam == WJ_BEAM_CONE ? 1 : WJ_FLAT_SLICES);
}

// Fewer views make a group if a live `center` has made them wider than the room was meant for.
static size_t group_size(const wj_scan *self)
{
    return least(self->full_group, self->arranged_floats / self->view_floats);
}

static wj_status create_filters(wj_node *node, wj_scan *self)
{
    const wj_tomo_setup *setup = node->setup;
    const wj_row_arithmetic *rows = self->arithmetic->rows;
    const size_t columns = setup->geometry.measured;
    if (setup->filters)
        WJ_TRY(wj_row_filter_create(node, rows, self->most_at_once, columns, &self->plain_filter));
    if (setup->may_be_offset)
        WJ_TRY(wj_row_filter_create(node, rows, self->most_at_once, 2 * columns, &self->wide_filter));
    return WJ_OK;
}

wj_status wj_scan_create(wj_node *node, const wj_tomo_arithmetic *arithmetic)
{
    const wj_tomo_setup *setup = node->setup;
    const wj_tomo_geometry *g = &setup->geometry;
    const bool is_cone = g->beam == WJ_BEAM_CONE;
    const size_t full_group = least(is_cone ? WJ_CONE_GROUP : WJ_FLAT_GROUP, setup->view_count);
    wj_scan *self = node->state = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    *self = (wj_scan){.arithmetic = arithmetic,
                      .full_group = full_group,
                      .most_at_once = least(wj_shape_batch(node->in_shape), full_group),
                      .slices = {0, g->nz},
                      .is_blank = true,
                      .found_center = setup->first_center,
                      .places = (setup->view_count - 1) / setup->views_per_kept + 1};
    place_axis(setup, self, setup->first_center);
    // A margin at most doubles a view.
    self->arranged_floats = self->view_floats * (full_group == 1 && setup->may_be_offset ? 2 : full_group);
    if (setup->slab_slices > 0) {
        WJ_TRY(wj_slabs_create(node, self));
    } else {
        self->volume = wj_allocate(node, WJ_MEMORY_LOCAL, 1, wj_shape_bytes(node->out_shape));
        self->arranged = wj_allocate(node, WJ_MEMORY_LOCAL, self->arranged_floats, sizeof(float));
    }
    if (setup->views_per_kept > 1)
        self->spare = wj_allocate(node, WJ_MEMORY_LOCAL, self->most_at_once, wj_shape_bytes(node->in_shape));
    self->history = wj_allocate(node, WJ_MEMORY_LOCAL, self->places, wj_shape_bytes(node->in_shape));
    self->kept = wj_allocate(node, WJ_MEMORY_HOST, self->places, sizeof *self->kept);
    self->sampled_rows = wj_allocate(node, WJ_MEMORY_HOST, g->measured, sizeof(float[2]));
    WJ_TRY(wj_gaps_create(node, setup->filled_row, &self->gaps));
    if (!is_cone) {
        const size_t bytes = (size_t)g->lines * WJ_FLAT_SLICES * sizeof *self->blends;
        self->blends = wj_allocate(node, WJ_MEMORY_LOCAL, 1, bytes);
        WJ_TRY(node->error->status);
        WJ_TRY(node->host->upload(node, self->blends, setup->blends, bytes));
    }
    return create_filters(node, self);
}

static wj_status project(wj_node *node, wj_scan *self)
{
    if (self->group.count > 0 || self->is_blank)
        WJ_TRY(self->slabs.whole ? wj_slabs_add_group(node, self) : self->arithmetic->project(node, self));
    self->group.count = 0;
    self->is_blank &= self->slabs.waiting > 0;
    return WJ_OK;
}

static void clear_volume(wj_scan *self)
{
    self->group.count = 0;
    self->is_blank = true;
    self->overhang = (wj_overhang){0};
    if (self->slabs.whole)
        wj_slabs_forget(self);
}

wj_status wj_scan_add(wj_node *node, wj_scan *self, const float *frames, const wj_tomo_view *views,
                      size_t count)
{
    const wj_tomo_setup *setup = node->setup;
    const wj_tomo_tuning *tuning = &self->tuning;
    const wj_tomo_arithmetic *arithmetic = self->arithmetic;
    if (self->group.count == 0)
        place_axis(setup, self, tuning->center);
    WJ_TRY(wj_overhang_add(node, &self->overhang, frames, count, tuning->center, self->sampled_rows));
    for (size_t done = 0; done < count;) {
        const size_t room = least(group_size(self) - self->group.count, count - done);
        const uint32_t part = (uint32_t)(setup->filters ? least(room, self->filter->frames) : room);
        const float *in = frames + done * wj_shape_elements(node->in_shape);
        memcpy(self->group.views + self->group.count, views + done, part * sizeof *views);
        if (setup->filters) {
            WJ_TRY(arithmetic->weigh(node, self, in, part));
            WJ_TRY(wj_row_filter_run(node, self->filter, tuning->window));
            WJ_TRY(arithmetic->arrange(node, self, self->filter->padded, self->filter->size, part));
        } else {
            WJ_TRY(arithmetic->arrange(node, self, in, self->geometry.columns, part));
        }
        done += part;
        self->group.count += part;
        if (self->group.count == group_size(self))
            WJ_TRY(project(node, self));
    }
    return WJ_OK;
}

// Keeps those of the views from `first` on that the history has a place for.
static wj_status keep_some(wj_node *node, wj_scan *self, const float *frames, size_t first, size_t count)
{
    const wj_tomo_setup *setup = node->setup;
    const size_t floats = wj_shape_elements(node->in_shape);
    for (size_t i = 0; i < count; i++) {
        const size_t place = (first + i) / setup->views_per_kept;
        if (self->kept[place].weight > 0) {
            self->kept[place].weight += setup->views[first + i].weight;
            continue;
        }
        self->kept[place] = setup->views[first + i];
        WJ_TRY(self->arithmetic->copy(node, self->history + place * floats, frames + i * floats, floats));
    }
    return WJ_OK;
}

// Fills, keeps and adds frames that are the views from `first` on. Where the history takes each one, they are
// filled on their way into it.
static wj_status take(wj_node *node, wj_scan *self, const float *frames, size_t first, size_t count)
{
    const wj_tomo_setup *setup = node->setup;
    const size_t floats = wj_shape_elements(node->in_shape);
    for (size_t view = first, end = first + count; view < end;) {
        const size_t part = self->spare ? least(end - view, self->most_at_once) : count;
        float *filled = self->spare ? self->spare : self->history + view * floats;
        WJ_TRY(self->arithmetic->rows->fill(node, &self->gaps, frames + (view - first) * floats,
                                            part * self->gaps.rows, filled, self->gaps.columns));
        if (self->spare)
            WJ_TRY(keep_some(node, self, filled, view, part));
        else
            memcpy(self->kept + view, setup->views + view, part * sizeof *self->kept);
        if (!self->tuning.finds_center || setup->emit_every ||
            !setup->redraws) // else that waits for the centre
            WJ_TRY(wj_scan_add(node, self, filled, setup->views + view, part));
        view += part;
    }
    return WJ_OK;
}

// Why the views so far would give a wrong volume, or NULL.
static const char *find_fault(const wj_tomo_setup *setup, const wj_scan *self)
{
    if (!setup->may_be_offset && wj_overhang_is_found(&self->overhang))
        return "the object reaches past the detector's nearer edge, so rays are missing; check "
               "'center', scan a whole turn, or give 'truncated: true' to accept a rim that is too dense";
    if (setup->may_be_offset && setup->spans_detector && self->tuning.finds_center &&
        wj_overhang_is_beyond_width(&self->overhang))
        return "it is an offset scan, and the object is wider than the volume, which was sized before the "
               "centre "
               "was found; give that 'center', or a 'size'";
    return NULL;
}

// Live, the node goes on, since another `center` or the next scan may do.
static wj_status refuse_volume(wj_node *node, wj_scan *self, const char *cause)
{
    self->emitted = self->taken;
    if (node->offline)
        return wj_fail(node->error, WJ_BAD_INPUT, "%s", cause);
    if (!self->told_of_overhang)
        node->host->warn(node, "no volume is emitted: %s", cause);
    self->told_of_overhang = true;
    return WJ_OK;
}

static wj_status emit(wj_node *node, wj_scan *self)
{
    const wj_tomo_setup *setup = node->setup;
    const char *fault = find_fault(setup, self);
    if (fault)
        return refuse_volume(node, self, fault);
    if (!self->told_of_region && wj_overhang_is_region(&self->overhang)) {
        node->host->warn(node, "the object covers both edges of the detector, so its densities are not "
                               "absolute; 'truncated: true' accepts that");
        self->told_of_region = true;
    }
    self->told_of_overhang = false;
    WJ_TRY(project(node, self));
    WJ_TRY(wj_slabs_pass(node, self));
    self->emitted = self->taken;
    if (!node->offline)
        WJ_TRY(wj_gaps_report(node, &self->gaps)); // a render waits for the total
    WJ_TRY(node->host->emit(
        node, &(wj_batch){1, self->slabs.whole ? self->slabs.whole : self->volume, &self->stamp}));
    wj_publish(node->host->readout(node, setup->volumes_row), (double)++self->stamp.index);
    return WJ_OK;
}

static void take_tuning(const wj_node *node, wj_scan *self)
{
    self->tuning = *(const wj_tomo_tuning *)node->coefficients;
    if (self->tuning.finds_center)
        self->tuning.center = self->found_center;
}

bool wj_scan_seeks_center(const wj_node *node, const wj_scan *self)
{
    return self->tuning.finds_center && ((const wj_tomo_setup *)node->setup)->redraws &&
           self->searched < self->taken;
}

// Emits the volume of the views that are kept.
static wj_status redraw(wj_node *node, wj_scan *self, bool is_finished)
{
    if (wj_scan_seeks_center(node, self)) {
        self->searched = self->taken;
        WJ_TRY(wj_axis_find(node, self, is_finished, &self->found_center));
        self->tuning.center = self->found_center;
    }
    clear_volume(self);
    for (size_t first = 0, end = 0; first < self->places; first = ++end) {
        while (end < self->places && self->kept[end].weight > 0)
            end++;
        WJ_TRY(wj_scan_add(node, self, self->history + first * wj_shape_elements(node->in_shape),
                           self->kept + first, end - first));
    }
    return emit(node, self);
}

// No more views will come for this volume.
static wj_status finish(wj_node *node, wj_scan *self)
{
    const wj_tomo_setup *setup = node->setup;
    bool is_left_out = false;
    if (self->taken > 0 && self->taken < setup->view_count)
        WJ_TRY(wj_losses_handle(node, self, &is_left_out));
    if (is_left_out)
        return WJ_OK;
    self->has_been_whole |= wj_losses_are_slight(setup, self);
    if (wj_scan_seeks_center(node, self))
        return redraw(node, self, true);
    return self->taken == self->emitted ? WJ_OK : emit(node, self);
}

static void start_scan(wj_node *node, wj_scan *self, int64_t first_index)
{
    const wj_tomo_setup *setup = node->setup;
    memset(self->kept, 0, self->places * sizeof *self->kept);
    self->first_index = first_index;
    self->taken = self->emitted = self->searched = self->made_up = 0;
    clear_volume(self);
    wj_publish(node->host->readout(node, setup->taken_row), 0);
}

// Takes frames from `*next` on, up to a gap or the next point at which something has to be done.
static wj_status take_run(wj_node *node, wj_scan *self, const wj_batch *batch, size_t *next)
{
    const wj_tomo_setup *setup = node->setup;
    const float *frames = (const float *)batch->data + *next * wj_shape_elements(node->in_shape);
    const int64_t index = batch->stamps[*next].index, end = self->first_index + (int64_t)setup->view_count;
    const size_t view = (size_t)index % setup->view_count;
    size_t count = 0;
    bool is_due = false;
    if (self->taken == 0)
        take_tuning(node, self);
    while (!is_due && view + count < setup->view_count && *next < batch->count &&
           batch->stamps[*next].index == index + (int64_t)count) {
        self->stamp.time_s = batch->stamps[(*next)++].time_s;
        self->next_index = index + (int64_t)++count;
        self->taken++;
        is_due = self->next_index == end || (setup->emit_every && self->taken % setup->emit_every == 0);
    }
    WJ_TRY(take(node, self, frames, view, count));
    wj_publish(node->host->readout(node, setup->taken_row), (double)self->taken);
    return self->next_index == end ? finish(node, self) : is_due ? emit(node, self) : WJ_OK;
}

wj_status wj_scan_consume(wj_node *node, const wj_batch *batch)
{
    const wj_tomo_setup *setup = node->setup;
    wj_scan *self = node->state;
    const int64_t length = (int64_t)setup->view_count;
    for (size_t next = 0; next < batch->count;) {
        const int64_t index = batch->stamps[next].index;
        const bool starts_over = index < self->next_index; // its source was replaced
        const bool is_past = index - self->first_index >= length;
        if (starts_over || is_past)
            WJ_TRY(finish(node, self)); // in case its last views were dropped
        if (starts_over)
            start_scan(node, self, index - index % length);
        else if (is_past && (setup->repeats || self->taken == 0))
            start_scan(node, self, index - (index - self->first_index) % length);
        if (index - self->first_index < length) {
            WJ_TRY(take_run(node, self, batch, &next));
            continue;
        }
        if (!self->told_of_surplus)
            node->host->warn(node, "the scan ended after %zu views; later ones are left out",
                             setup->view_count);
        self->told_of_surplus = true;
        self->next_index = batch->stamps[next++].index + 1;
    }
    return WJ_OK;
}

wj_status wj_scan_flush(wj_node *node)
{
    const wj_tomo_setup *setup = node->setup;
    wj_scan *self = node->state;
    WJ_TRY(finish(node, self));
    if (node->offline && self->taken > 0 && !self->has_been_whole && !setup->accepts_missing_views)
        return wj_fail(
            node->error, WJ_BAD_INPUT,
            "no scan had enough views to give right densities; 'truncated: true' draws what there is");
    return wj_gaps_report(node, &self->gaps);
}

wj_status wj_scan_receive(wj_node *node, size_t row, const double *numbers)
{
    (void)numbers;
    const wj_tomo_setup *setup = node->setup;
    wj_scan *self = node->state;
    if (row != setup->reset_row)
        return wj_scan_seeks_center(node, self) ? redraw(node, self, false) : emit(node, self);
    start_scan(node, self, self->next_index);
    return WJ_OK;
}

wj_status wj_scan_refresh(wj_node *node)
{
    const wj_tomo_setup *setup = node->setup;
    wj_scan *self = node->state;
    if (self->taken == 0)
        return WJ_OK;
    if (!setup->redraws) {
        if (!self->told_of_history)
            node->host->warn(node,
                             "the change holds only from the next scan; to redraw this one, give "
                             "'history_mb: %.0f', or less for a preview from fewer views",
                             ceil((double)setup->view_count * (double)wj_shape_bytes(node->in_shape) / 1e6));
        self->told_of_history = true;
        return WJ_OK;
    }
    take_tuning(node, self);
    if (setup->views_per_kept > 1 && !self->told_of_history)
        node->host->warn(node, "redrawing from one view in %zu, which is all that history_mb holds",
                         setup->views_per_kept);
    self->told_of_history = true;
    return redraw(node, self, wj_losses_are_slight(setup, self));
}
