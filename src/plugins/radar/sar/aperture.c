#include "plugins/radar/sar/aperture.h"

#include "plugins/radar/sar/autofocus.h"

#include <inttypes.h>

wj_status wj_aperture_create(wj_node *node, wj_aperture *self, const wj_sar_arithmetic *arithmetic)
{
    const wj_sar_setup *setup = node->setup;
    const wj_sar_grid grid = setup->grid;
    const size_t pixels = wj_shape_elements(node->out_shape);
    self->arithmetic = arithmetic;
    self->grid = grid;
    self->wanted = self->next = (wj_sar_plane){grid.x_start, grid.x_step, grid.y_start, grid.y_step, grid.z};
    self->sum = wj_allocate(node, WJ_MEMORY_LOCAL, 2 * pixels, sizeof *self->sum);
    self->bins = wj_allocate(node, WJ_MEMORY_LOCAL, WJ_SAR_GROUP, grid.bins * sizeof *self->bins);
    self->profiles = wj_allocate(node, WJ_MEMORY_LOCAL, setup->history, grid.bins * sizeof *self->profiles);
    self->echoes = wj_allocate(node, WJ_MEMORY_HOST, setup->history, sizeof *self->echoes);
    WJ_TRY(node->error->status);
    self->image = self->sum + pixels;
    return setup->autofocuses ? wj_autofocus_create(node, self) : WJ_OK;
}

wj_status wj_aperture_settle(wj_node *node, wj_aperture *self)
{
    const wj_sar_run run = self->run;
    self->run.count = 0;
    return run.count > 0 ? self->arithmetic->prepare(node, run, self->grid.bins) : WJ_OK;
}

// Neighbours join one run, and so share a launch.
static wj_status queue(wj_node *node, wj_aperture *self, wj_sar_run one)
{
    const wj_sar_run *run = &self->run;
    const size_t at = run->count * self->grid.bins;
    if (run->count > 0 && run->count < WJ_SAR_GROUP && one.profiles == run->profiles + at &&
        one.bins == (run->bins ? run->bins + at : NULL) &&
        one.copies == (run->copies ? run->copies + at : NULL)) {
        self->run.count++;
        return WJ_OK;
    }
    WJ_TRY(wj_aperture_settle(node, self));
    self->run = one;
    return WJ_OK;
}

wj_status wj_aperture_copy(wj_node *node, wj_aperture *self, const wj_complex *profile, wj_complex *copy)
{
    return queue(node, self, (wj_sar_run){profile, 1, NULL, copy});
}

static wj_status project(wj_node *node, wj_aperture *self)
{
    WJ_TRY(wj_aperture_settle(node, self));
    if (self->grouped > 0)
        WJ_TRY(self->arithmetic->project(node, self, self->drawn == self->grouped));
    self->grouped = 0;
    return WJ_OK;
}

static wj_status draw(wj_node *node, wj_aperture *self, const wj_complex *profile, const wj_sar_echo *echo,
                      wj_complex *copy)
{
    wj_sar_grid *grid = &self->grid;
    if (echo->range_start_m != grid->range_start_m || echo->bins_per_m != grid->bins_per_m) {
        WJ_TRY(project(node, self)); // a group has one range axis
        grid->range_start_m = echo->range_start_m;
        grid->bins_per_m = echo->bins_per_m;
    }
    WJ_TRY(
        queue(node, self, (wj_sar_run){profile, 1, self->bins + (size_t)self->grouped * grid->bins, copy}));
    self->group[self->grouped++] = echo->pulse;
    if (self->drawn++ == 0)
        wj_coverage_start(&self->coverage, grid);
    wj_coverage_add(&self->coverage, grid, echo->pulse);
    return self->grouped == WJ_SAR_GROUP ? project(node, self) : WJ_OK;
}

static uint64_t kept(const wj_sar_setup *setup, const wj_aperture *self)
{
    return self->taken < setup->history ? self->taken : setup->history;
}

static void publish_pulses(wj_node *node, const wj_aperture *self)
{
    const wj_sar_setup *setup = node->setup;
    wj_publish(node->host->readout(node, WJ_SAR_PULSES),
               (double)(setup->slides ? kept(setup, self) : self->drawn));
}

// Taking old pulses out of the sum would leave their rounding errors in it for ever.
static wj_status redraw(wj_node *node, wj_aperture *self)
{
    const wj_sar_setup *setup = node->setup;
    self->drawn = self->grouped = 0;
    for (uint64_t n = self->taken - kept(setup, self); n < self->taken; n++) {
        const size_t slot = n % setup->history;
        WJ_TRY(draw(node, self, self->profiles + slot * self->grid.bins, &self->echoes[slot], NULL));
    }
    publish_pulses(node, self);
    return WJ_OK;
}

wj_status wj_aperture_redraw(wj_node *node, wj_aperture *self)
{
    WJ_TRY(redraw(node, self));
    return project(node, self);
}

wj_status wj_aperture_add(wj_node *node, wj_aperture *self, const wj_complex *profile, wj_sar_echo echo)
{
    const wj_sar_setup *setup = node->setup;
    const size_t slot = self->taken++ % setup->history;
    wj_complex *copy = self->profiles + slot * self->grid.bins;
    self->echoes[slot] = echo;
    self->stamp.time_s = echo.time_s;
    self->has_changed = true;
    WJ_TRY(setup->slides ? wj_aperture_copy(node, self, profile, copy)
                         : draw(node, self, profile, &echo, copy));
    publish_pulses(node, self);
    return setup->emit_every && self->taken % setup->emit_every == 0 ? wj_aperture_emit(node, self) : WJ_OK;
}

wj_status wj_aperture_emit(wj_node *node, wj_aperture *self)
{
    const wj_sar_setup *setup = node->setup;
    if (!self->has_changed)
        return WJ_OK;
    if (self->autofocus)
        WJ_TRY(wj_autofocus_run(node, self));
    else if (setup->slides)
        WJ_TRY(redraw(node, self));
    WJ_TRY(project(node, self));
    WJ_TRY(self->arithmetic->scale(node, self, 1 / (float)self->drawn));
    wj_coverage_check(node, &self->coverage, setup->length && self->taken >= setup->length);
    self->has_changed = false;
    const wj_sar_grid *grid = &self->grid;
    const wj_axis axes[WJ_MAX_AXES] = {{"y", "m", grid->y_start, grid->y_step, grid->height},
                                       {"x", "m", grid->x_start, grid->x_step, grid->width}};
    WJ_TRY(node->host->emit(node, &(wj_batch){1, self->image, &self->stamp, .axes = axes}));
    wj_publish(node->host->readout(node, WJ_SAR_IMAGES), (double)++self->stamp.index);
    return WJ_OK;
}

static void place_grid(wj_sar_grid *grid, wj_sar_plane plane)
{
    grid->x_start = plane.x_start;
    grid->x_step = plane.x_step;
    grid->y_start = plane.y_start;
    grid->y_step = plane.y_step;
    grid->z = plane.z;
}

wj_status wj_aperture_move(wj_node *node, wj_aperture *self, wj_sar_plane plane)
{
    const wj_sar_setup *setup = node->setup;
    const wj_sar_plane was = self->wanted;
    wj_sar_grid *grid = &self->grid;
    if (plane.x_start == was.x_start && plane.x_step == was.x_step && plane.y_start == was.y_start &&
        plane.y_step == was.y_step && plane.z == was.z)
        return WJ_OK;
    self->wanted = plane;
    if (!wj_sar_steps_fit(grid, plane.x_step, plane.y_step)) {
        node->host->warn(node, "pixels of %g by %g m are far too large, so the grid stays where it was",
                         plane.x_step, plane.y_step);
        return WJ_OK;
    }
    self->next = plane;
    if (self->taken > setup->history && !setup->may_forget) {
        if (!self->has_warned)
            node->host->warn(node,
                             "the grid moves only with the next image, since this one has %" PRIu64
                             " pulses and %" PRIu64 " are kept; raise 'history'",
                             self->taken, setup->history);
        self->has_warned = true;
        return WJ_OK;
    }
    place_grid(grid, plane);
    if (self->drawn > setup->history && !self->has_warned) {
        node->host->warn(node, "the moved image has only the newest %" PRIu64 " pulses; raise 'history'",
                         setup->history);
        self->has_warned = true;
    }
    if (!setup->slides)
        WJ_TRY(redraw(node, self));
    self->has_changed = self->taken > 0;
    return wj_aperture_emit(node, self);
}

wj_status wj_aperture_clear(wj_node *node, wj_aperture *self)
{
    self->taken = self->drawn = self->grouped = 0;
    self->has_changed = self->has_warned = false;
    place_grid(&self->grid, self->next);
    publish_pulses(node, self);
    return wj_aperture_settle(node, self);
}
