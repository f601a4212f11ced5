#include "response/probe.h"

#include "base/message.h"
#include "engine/step.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PERIOD = 1024 };
// A node that states no tail, as `pan`, has ended once it has been heard and then silent for this long. An
// input that is not heard within the second time is taken as silent.
static const double ending_s = 0.25, longest_wait_s = 4;
static const float silence = 1e-12F;

typedef struct probe {
    wj_engine engine;
    wj_instance *instance;
    float *in;    // [in_channels][PERIOD]
    float *heard; // [period][out_channels][PERIOD]
    float *taps;  // of one output
    size_t periods, room;
} probe;

// Such a node takes an impulse on all its inputs at once.
static bool keeps_channels(const wj_plugin *plugin)
{
    return plugin->flags & WJ_KEEPS_CHANNELS;
}

wj_node_cost wj_probe_find_cost(const wj_vertex *vertex)
{
    const wj_node *node = &vertex->instance->node;
    const double runs = keeps_channels(vertex->spec->plugin) ? 1 : node->in_channels;
    const double terms = runs * node->out_channels;
    const double frames = PERIOD + (node->tail_frames ? (double)node->tail_frames : ending_s * node->rate_hz);
    return (wj_node_cost){.terms = terms, .transforms = terms, .taps = runs * terms * frames};
}

static wj_status make_room(probe *self, wj_error *error)
{
    if (self->periods < self->room)
        return WJ_OK;
    self->room = 2 * self->room + 4;
    float *heard =
        reallocarray(self->heard, self->room * self->instance->node.out_channels, sizeof(float[PERIOD]));
    self->heard = heard ? heard : self->heard;
    free(self->taps);
    self->taps = calloc(self->room, sizeof(float[PERIOD]));
    return heard && self->taps ? WJ_OK : wj_out_of_memory(error);
}

static wj_status play_period(probe *self, bool *is_silent, wj_error *error)
{
    const size_t samples = (size_t)self->instance->node.out_channels * PERIOD;
    wj_step steps[2];
    WJ_TRY(make_room(self, error));
    wj_steps_of_call(WJ_STEP_PROCESS, self->instance, self->in, 0, steps);
    WJ_TRY(wj_step_run(steps, NULL, error));
    float *kept =
        memcpy(self->heard + self->periods++ * samples, self->instance->output, samples * sizeof *kept);
    if (wj_steps_of_call(WJ_STEP_AFTER, self->instance, self->in, 0, steps) > 0)
        WJ_TRY(wj_step_run(steps, NULL, error));
    self->engine.host_clock++;
    *is_silent = true;
    for (size_t i = 0; *is_silent && i < samples; i++)
        *is_silent = fabsf(kept[i]) < silence;
    return WJ_OK;
}

static wj_status play_impulse(probe *self, uint32_t first, uint32_t count, wj_error *error)
{
    const wj_node *node = &self->instance->node;
    const double stated = (double)node->tail_frames + node->latency_frames;
    const double longest = node->tail_frames ? stated : longest_wait_s * node->rate_hz;
    WJ_TRY(wj_store_reset(&self->instance->store, NULL, error));
    self->periods = 0;
    for (double end = longest; (double)(self->periods * PERIOD) < end;) {
        bool is_silent = false;
        for (size_t c = first; c < first + count; c++)
            self->in[c * PERIOD] = self->periods == 0;
        WJ_TRY(play_period(self, &is_silent, error));
        if (!node->tail_frames && !is_silent)
            end = fmin((double)(self->periods * PERIOD) + ending_s * node->rate_hz, 2 * longest);
    }
    for (size_t c = first; c < first + count; c++)
        self->in[c * PERIOD] = 0;
    return WJ_OK;
}

static wj_status give_term(probe *self, wj_term_taker taker, uint32_t in, uint32_t out, wj_error *error)
{
    const wj_node *node = &self->instance->node;
    size_t first = 0, end = self->periods * PERIOD;
    for (size_t p = 0; p < self->periods; p++)
        memcpy(self->taps + p * PERIOD, self->heard + (p * node->out_channels + out) * PERIOD,
               sizeof(float[PERIOD]));
    while (first < end && self->taps[first] == 0)
        first++;
    while (first < end && self->taps[end - 1] == 0)
        end--;
    if (first == end)
        return WJ_OK;
    const wj_taps taps = {self->taps + first, end - first, (int64_t)first - node->latency_frames, 1};
    WJ_TRY(wj_grid_set_taps(taker.grid, taps, error));
    return taker.take(taker.context, in, out, error);
}

static wj_status run(probe *self, const wj_graph *graph, const wj_vertex *vertex, wj_term_taker taker,
                     wj_error *error)
{
    const uint32_t inputs = vertex->feed.channels;
    const bool at_once = keeps_channels(vertex->spec->plugin);
    WJ_TRY(wj_instance_configure(&self->engine, (wj_format){graph->format.rate_hz, PERIOD, true},
                                 graph->preset, vertex->spec, inputs, NULL, (wj_predecessor){0},
                                 &(wj_placement){0}, &self->instance, error));
    WJ_TRY(wj_instance_create(self->instance, vertex->spec, error));
    if (!(self->in = calloc(inputs, sizeof(float[PERIOD]))))
        return wj_out_of_memory(error);
    for (uint32_t in = 0; in < (at_once ? 1 : inputs); in++) {
        WJ_TRY(play_impulse(self, in, at_once ? inputs : 1, error));
        for (uint32_t out = 0; out < self->instance->node.out_channels; out++)
            WJ_TRY(give_term(self, taker, at_once ? out : in, out, error));
    }
    return WJ_OK;
}

wj_status wj_probe(const wj_graph *graph, const wj_vertex *vertex, wj_term_taker taker, wj_error *error)
{
    // The CPU needs no opening, and closing an engine would end FFTW's plans for the whole process.
    probe self = {
        .engine = {.backend = &wj_cpu_backend, .is_open = true, .is_quiet = true, .lossless = true}};
    const wj_status status = run(&self, graph, vertex, taker, error);
    wj_instance_release(self.instance);
    free(self.in);
    free(self.heard);
    free(self.taps);
    return status;
}
