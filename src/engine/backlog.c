#include "engine/backlog.h"

#include <math.h>
#include <string.h>

static const double backlog_s = 0.25; // how far the device may fall behind before its input is given up
enum { MIN_PERIODS = 4 };

wj_status wj_backlog_init(wj_backlog *backlog, const wj_plan *plan, uint32_t pipeline, wj_error *error)
{
    const wj_format format = plan->format;
    *backlog = (wj_backlog){
        .inputs = plan->inputs,
        .outputs = plan->outputs,
        .period = format.period,
        .pipeline = pipeline,
        .capacity = pipeline + (uint32_t)fmax(MIN_PERIODS, backlog_s * format.rate_hz / format.period)};
    const size_t bytes = format.period * sizeof(float);
    wj_store *store = &backlog->store;
    backlog->in =
        wj_store_allocate(store, &wj_cpu_backend, 0, backlog->capacity, backlog->inputs * bytes, error);
    backlog->moments =
        wj_store_allocate(store, &wj_cpu_backend, 0, backlog->capacity, sizeof(wj_moment), error);
    backlog->out =
        wj_store_allocate(store, &wj_cpu_backend, 0, pipeline + 1, backlog->outputs * bytes, error);
    backlog->concealment = wj_concealment_make(
        wj_store_allocate(store, &wj_cpu_backend, 0, backlog->outputs, sizeof(float), error), format.rate_hz);
    return error->status;
}

WJ_REALTIME static float *input_slot(const wj_backlog *backlog, uint64_t number)
{
    return backlog->in + (number - backlog->origin) % backlog->capacity * backlog->inputs * backlog->period;
}

WJ_REALTIME static wj_moment *moment_slot(const wj_backlog *backlog, uint64_t number)
{
    return backlog->moments + (number - backlog->origin) % backlog->capacity;
}

WJ_REALTIME static float *output_slot(const wj_backlog *backlog, uint64_t number)
{
    return backlog->out + number % (backlog->pipeline + 1) * backlog->outputs * backlog->period;
}

WJ_REALTIME void wj_backlog_push_input(wj_backlog *backlog, const float *const *ports,
                                       const wj_moment *moment)
{
    // An empty backlog starts again at the first slot, so that the few slots in use stay in the cache.
    if (backlog->done == backlog->queued)
        backlog->origin = backlog->queued;
    *moment_slot(backlog, backlog->queued) = *moment;
    backlog->queued++;
    backlog->passing_in = ports;
    for (size_t c = 0; c < backlog->inputs; c++)
        wj_prefetch_port(ports[c], backlog->period);
}

WJ_REALTIME static void copy_passing_input(wj_backlog *backlog, float *samples)
{
    for (size_t c = 0; c < backlog->inputs; c++)
        memcpy(samples + c * backlog->period, backlog->passing_in[c], backlog->period * sizeof *samples);
    backlog->passing_in = NULL;
}

WJ_REALTIME void wj_backlog_keep_input(wj_backlog *backlog)
{
    if (backlog->passing_in)
        copy_passing_input(backlog, input_slot(backlog, backlog->queued - 1));
}

WJ_REALTIME void wj_backlog_inherit(wj_backlog *backlog, const wj_backlog *previous)
{
    const size_t inputs = backlog->inputs < previous->inputs ? backlog->inputs : previous->inputs;
    for (uint64_t n = previous->done; n + 1 < previous->queued && backlog->queued + 1 < backlog->capacity;
         n++) {
        *moment_slot(backlog, backlog->queued) = *moment_slot(previous, n);
        memcpy(input_slot(backlog, backlog->queued++), input_slot(previous, n),
               sizeof(float) * inputs * backlog->period);
    }
}

WJ_REALTIME const wj_moment *wj_backlog_peek_moment(const wj_backlog *backlog)
{
    return moment_slot(backlog, backlog->done);
}

WJ_REALTIME void wj_backlog_use_input(wj_backlog *backlog, float *samples)
{
    if (backlog->passing_in && backlog->done + 1 == backlog->queued)
        copy_passing_input(backlog, samples);
    else
        memcpy(samples, input_slot(backlog, backlog->done),
               sizeof *samples * backlog->inputs * backlog->period);
}

WJ_REALTIME void wj_backlog_push_output(wj_backlog *backlog, const float *samples)
{
    float *slot = output_slot(backlog, backlog->done++);
    if (backlog->pipeline == 0)
        backlog->passing_out = samples;
    else if (backlog->outputs > 0)
        memcpy(slot, samples, sizeof *samples * backlog->outputs * backlog->period);
}

WJ_REALTIME void wj_backlog_clear(wj_backlog *backlog)
{
    if (backlog->queued > 0)
        memset(backlog->out, 0, sizeof(float) * (backlog->pipeline + 1) * backlog->outputs * backlog->period);
    backlog->queued = backlog->done = backlog->resumed = 0;
    backlog->passing_in = NULL;
}

WJ_REALTIME uint64_t wj_backlog_skip_ahead(wj_backlog *backlog)
{
    const uint64_t periods = backlog->queued - 1 - backlog->done;
    backlog->done = backlog->resumed = backlog->queued - 1;
    return periods * backlog->period;
}

WJ_REALTIME bool wj_backlog_deliver(wj_backlog *backlog, float *const *ports)
{
    // While the pipeline fills, the slots that are due have not been written yet, and hold silence.
    const bool on_time = wj_backlog_has_due_output(backlog) &&
                         (backlog->resumed == 0 || backlog->queued > backlog->resumed + backlog->pipeline);
    const float *samples =
        backlog->pipeline == 0 ? backlog->passing_out : output_slot(backlog, backlog->queued);
    for (size_t c = 0; on_time && c < backlog->outputs; c++)
        memcpy(ports[c], samples + c * backlog->period, backlog->period * sizeof *samples);
    for (size_t c = 0; c < backlog->outputs; c++) {
        if (on_time)
            wj_make_finite(ports[c], backlog->period); // the sum of two tails may overflow
        wj_conceal(&backlog->concealment, c, ports[c], backlog->period, !on_time);
    }
    backlog->concealment.is_active = !on_time;
    return on_time;
}
