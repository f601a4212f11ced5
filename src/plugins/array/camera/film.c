#include "plugins/array/camera/film.h"

// Gives a table of the setup in local memory.
static void *bring(wj_node *node, void *table, size_t bytes)
{
    if (!node->on_device)
        return table;
    void *local = wj_allocate(node, WJ_MEMORY_LOCAL, 1, bytes);
    if (local && node->host->upload(node, local, table, bytes) == WJ_OK)
        node->host->release(node, table);
    return local;
}

static wj_status create_mean(wj_node *node, wj_film *self)
{
    const wj_camera *camera = node->setup;
    const wj_camera_plan plan = camera->plan;
    wj_camera_work *work = &self->work;
    if (camera->depth == WJ_AVERAGE_ALL) {
        const size_t sums = plan.bins * wj_camera_pairs(plan.mics);
        work->cross_sums = wj_allocate(node, WJ_MEMORY_LOCAL, sums, sizeof *work->cross_sums);
        work->cross = wj_allocate(node, WJ_MEMORY_LOCAL, sums, sizeof *work->cross);
        return node->error->status;
    }
    const wj_average_plan mean = {WJ_AVERAGES_VALUES, !plan.keeps_bins, camera->depth, 1,
                                  (size_t)plan.padded_pixels * (plan.keeps_bins ? plan.bins : 1)};
    if (plan.keeps_bins)
        work->powers = wj_allocate(node, WJ_MEMORY_LOCAL, mean.values, sizeof *work->powers);
    return wj_averager_create(node, &self->averager, self->arithmetic->average, mean, 1);
}

wj_status wj_film_create(wj_node *node, const wj_camera_arithmetic *arithmetic, void *scratch)
{
    const wj_camera *camera = node->setup;
    const wj_camera_plan plan = camera->plan;
    wj_film *self = node->state = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    *self = (wj_film){arithmetic, scratch, {plan}};
    wj_camera_work *work = &self->work;
    work->inputs = bring(node, camera->inputs, plan.mics * sizeof *work->inputs);
    work->weights = bring(node, camera->weights, plan.samples * sizeof *work->weights);
    work->phases = bring(node, camera->phases, (size_t)plan.mics * plan.padded_pixels * sizeof *work->phases);
    work->weighted = wj_allocate(node, WJ_MEMORY_LOCAL, plan.mics, plan.samples * sizeof(wj_complex));
    work->spectra = wj_allocate(node, WJ_MEMORY_LOCAL, plan.mics, plan.samples * sizeof(wj_complex));
    work->band = wj_allocate(node, WJ_MEMORY_LOCAL, plan.mics, plan.runs * sizeof(wj_complex[WJ_CAMERA_RUN]));
    work->map = wj_allocate(node, WJ_MEMORY_LOCAL, plan.padded_pixels, sizeof *work->map);
    self->host_map = wj_allocate(node, WJ_MEMORY_HOST, plan.pixels, sizeof *self->host_map);
    self->fft = node->host->plan_fft(node, WJ_FFT_FORWARD, plan.samples, plan.mics);
    WJ_TRY(node->error->status);
    if (camera->depth != 1)
        WJ_TRY(create_mean(node, self));
    // This loads cuFFT's kernels now.
    return node->on_device ? node->host->run_fft(node, self->fft, work->weighted, work->spectra) : WJ_OK;
}

// Silence has no peak, so the last place stays.
static void publish_peak(wj_node *node, const float *map)
{
    const wj_camera *camera = node->setup;
    const wj_axis *axes = node->out_shape->axes;
    size_t peak = 0;
    for (size_t i = 1; i < camera->plan.pixels; i++)
        peak = map[i] > map[peak] ? i : peak;
    const size_t place[2] = {peak / axes[1].count, peak % axes[1].count};
    for (int i = 0; i < 2 && map[peak] > 0; i++)
        wj_publish(node->host->readout(node, camera->peak_rows[i]),
                   axes[i].start + axes[i].step * (double)place[i]);
    wj_publish(node->host->readout(node, camera->level_row),
               fmin(fmax(10 * log10((double)map[peak]), WJ_CAMERA_FLOOR_DB), -WJ_CAMERA_FLOOR_DB));
}

wj_status wj_film_flush(wj_node *node)
{
    const wj_camera *camera = node->setup;
    wj_film *self = node->state;
    const float *map = self->work.map, *mean = self->averager.run.out;
    if (!self->is_due)
        return WJ_OK;
    self->is_due = false;
    if (camera->depth == WJ_AVERAGE_ALL)
        WJ_TRY(self->arithmetic->map_of_cross(node, self, 1 / (double)self->taken));
    else if (camera->plan.keeps_bins)
        WJ_TRY(self->arithmetic->map_of_powers(node, self, mean));
    else if (camera->depth > 1)
        map = mean;
    WJ_TRY(node->host->download(node, self->host_map, map, camera->plan.pixels * sizeof *map));
    publish_peak(node, self->host_map);
    const wj_stamp stamp = {camera->emit_every == 1 ? self->stamp.index : self->emitted++,
                            self->stamp.time_s};
    return node->host->emit(node, &(wj_batch){1, map, &stamp});
}

static void forget(wj_film *self)
{
    self->taken = self->averager.seen[0] = 0;
    self->is_due = false;
}

static wj_status take_frame(wj_node *node, const wj_batch *frame)
{
    const wj_camera *camera = node->setup;
    wj_film *self = node->state;
    const wj_camera_arithmetic *arithmetic = self->arithmetic;
    if (frame->stamps->index <= self->stamp.index) { // its source was replaced
        WJ_TRY(wj_film_flush(node));
        forget(self);
    }
    WJ_TRY(arithmetic->weighted(node, self, frame->data));
    WJ_TRY(node->host->run_fft(node, self->fft, self->work.weighted, self->work.spectra));
    WJ_TRY(arithmetic->band(node, self));
    WJ_TRY(camera->depth == WJ_AVERAGE_ALL ? arithmetic->cross_sums(node, self, self->taken == 0)
                                           : arithmetic->map_of_band(node, self));
    if (camera->depth > 1) {
        wj_averager_queue(&self->averager, 0, 0);
        WJ_TRY(wj_averager_run(node, &self->averager,
                               camera->plan.keeps_bins ? self->work.powers : self->work.map));
    }
    self->stamp = *frame->stamps;
    self->is_due = true;
    self->taken++;
    return camera->emit_every && self->taken % camera->emit_every == 0 ? wj_film_flush(node) : WJ_OK;
}

wj_status wj_film_consume(wj_node *node, const wj_batch *batch)
{
    return wj_in_pieces(node, batch, take_frame);
}

wj_status wj_film_receive(wj_node *node, size_t row, const double *numbers)
{
    (void)numbers;
    const wj_camera *camera = node->setup;
    wj_film *self = node->state;
    if (row == camera->reset_row)
        forget(self);
    self->is_due = self->taken > 0 && camera->emit_every != 1;
    return wj_film_flush(node);
}
