#include "web/curves.h"

#include "base/log.h"
#include "base/machine.h"
#include "base/message.h"
#include "web/reply.h"

#include <string.h>
#include <time.h>

enum { MOST_CURVES = 32, LONGEST_WAIT_S = 1 };

// The arguments and the results of `take_model` and `draw`.
typedef struct drawing {
    wj_web *web;
    char name[WJ_MAX_NAME_LENGTH + 1]; // empty for the outputs
    bool is_found;
    wj_model model;
    json_t *json;
    wj_error error;
} drawing;

// [control]
static void take_model(void *argument)
{
    drawing *self = argument;
    const wj_osc *osc = self->web->host.osc;
    size_t node = WJ_WHOLE_GRAPH;
    if (!osc->graph)
        (void)wj_fail(&self->error, WJ_BAD_INPUT, "nothing is playing yet");
    else if (*self->name)
        (void)wj_preset_find_node(osc->graph->preset, self->name, strlen(self->name), &node, &self->error);
    self->is_found = self->error.status == WJ_OK;
    if (self->is_found)
        (void)wj_model_take(&self->model, osc->graph, osc->loads, node, &self->error);
}

static void append_rounded(json_t *numbers, double number)
{
    json_array_append_new(numbers, wj_json_number(round(number * 1000) / 1000));
}

static json_t *describe_curve(const wj_analysis *analysis, const wj_path *path)
{
    json_t *gains = json_array(), *phases = json_array(), *delays = json_array();
    for (size_t i = 0; i < analysis->grid.count; i++) {
        const wj_curve_point point = wj_path_at(analysis, path, i);
        append_rounded(gains, point.gain_db);
        append_rounded(phases, point.phase_deg);
        append_rounded(delays, point.delay_ms);
    }
    return json_pack("{s:[], s:o, s:o, s:o}", "paths", "gain_db", gains, "phase_deg", phases, "delay_ms",
                     delays);
}

// Paths that are the same share a curve. Returns how many found no room.
static size_t add_curves(json_t *curves, const wj_analysis *analysis, uint32_t outputs)
{
    const wj_path *shown[MOST_CURVES];
    const size_t bytes = analysis->grid.count * sizeof(double complex);
    size_t count = 0, omitted = 0;
    for (uint32_t out = 0; out < outputs; out++) {
        for (const wj_path *path = analysis->outputs[out]; path; path = path->next) {
            size_t at = 0;
            while (at < count && memcmp(shown[at]->response.values, path->response.values, bytes) != 0)
                at++;
            if (at == count && count < MOST_CURVES)
                json_array_append_new(curves, describe_curve(analysis, shown[count++] = path));
            omitted += at == MOST_CURVES;
            json_array_append_new(json_object_get(json_array_get(curves, at), "paths"),
                                  json_pack("[i, i]", (int)path->input + 1, (int)out + 1));
        }
    }
    return omitted;
}

static json_t *describe(const wj_model *model, const wj_analysis *analysis)
{
    json_t *hz = json_array(), *curves = json_array(), *left_out = json_array();
    for (size_t i = 0; i < analysis->grid.count; i++)
        append_rounded(hz, wj_grid_hz(&analysis->grid, i));
    for (size_t n = 0; n < model->preset.node_count; n++) {
        const size_t at = model->preset.order[n];
        if (analysis->is_left_out[at])
            json_array_append_new(left_out, json_pack("{s:s, s:o}", "name", model->preset.nodes[at].name,
                                                      "plugin", wj_json_text(model->nodes[at].plugin)));
    }
    const size_t omitted = add_curves(curves, analysis, model->graph.output.channels);
    return json_pack("{s:o, s:o, s:I, s:o}", "hz", hz, "curves", curves, "omitted", (json_int_t)omitted,
                     "left_out", left_out);
}

// It has a thread of its own, since CivetWeb's have too little stack for the plugins' file readers.
static void *draw(void *argument)
{
    drawing *self = argument;
    wj_analysis analysis;
    wj_flush_subnormals();
    wj_log_silence_thread();
    if (wj_model_analyse(&self->model, &self->web->models, &analysis, &self->error) == WJ_OK)
        self->json = describe(&self->model, &analysis);
    wj_analysis_free(&analysis);
    return NULL;
}

static void take_and_draw(drawing *self)
{
    pthread_t thread;
    if (!wj_work_queue_submit_and_wait(&self->web->queue, take_model, self) || self->error.status != WJ_OK)
        return;
    const int failure = pthread_create(&thread, NULL, draw, self);
    if (failure)
        (void)wj_fail(&self->error, WJ_FAILED, "cannot start a thread: %s", strerror(failure));
    else
        pthread_join(thread, NULL);
}

int wj_reply_curves(wj_web *web, struct mg_connection *connection, const char *query)
{
    drawing wanted = {web};
    if (*query && mg_get_var(query, strlen(query), "node", wanted.name, sizeof wanted.name) <= 0)
        return wj_reply_text(connection, 400, "it takes nothing, or ?node=NAME");
    // One at a time, and no long queue, which would use up the server's threads.
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += LONGEST_WAIT_S;
    if (pthread_mutex_timedlock(&web->models_lock, &until) != 0)
        return wj_reply_text(connection, 503, "another response is being worked out; ask again");
    take_and_draw(&wanted);
    pthread_mutex_unlock(&web->models_lock);
    wj_model_free(&wanted.model);
    if (wanted.error.status == WJ_OK)
        return wj_reply_json(connection, wanted.json);
    const int status = !wanted.is_found ? 404 : wanted.error.status == WJ_BAD_INPUT ? 422 : 500;
    return wj_reply_text(connection, status, wanted.error.message);
}
