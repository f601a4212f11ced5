#include "web/picture.h"

#include "formats/text.h"
#include "web/reply.h"

#include <stdlib.h>
#include <string.h>

// The arguments and the result of `find_subject`, which runs on the control thread.
typedef struct lookup {
    const wj_osc *osc;
    wj_subject subject;
    size_t slice; // SIZE_MAX for the default slice
    wj_error error;
} lookup;

static json_t *describe_axis(const wj_axis *axis)
{
    return json_pack("{s:o, s:o, s:o, s:o, s:I}", "name", wj_json_text(axis->name), "unit",
                     wj_json_text(axis->unit), "start", wj_json_number(axis->start), "step",
                     wj_json_number(axis->step), "count", (json_int_t)axis->count);
}

json_t *wj_describe_frames(const wj_shape *shape)
{
    static const char *const kinds[] = {"image", "waterfall", "table"};
    json_t *axes = json_array(), *columns = shape->columns ? json_array() : NULL;
    for (size_t i = 0; i < shape->rank; i++)
        json_array_append_new(axes, describe_axis(&shape->axes[i]));
    for (size_t i = 0; shape->columns && i < shape->axes[1].count; i++)
        json_array_append_new(columns, wj_json_text(shape->columns[i]));
    return json_pack("{s:s, s:b, s:b, s:o, s:I, s:o*}", "kind", kinds[wj_view_kind_of(shape)], "complex",
                     shape->element == WJ_COMPLEX64, "power", shape->is_power, "axes", axes, "slice",
                     (json_int_t)wj_view_usual_slice(shape), "columns", columns);
}

static void find_subject(void *argument)
{
    lookup *self = argument;
    const wj_graph *graph = self->osc->graph;
    const char *name = self->subject.name;
    size_t node = 0;
    if (!graph || wj_preset_find_node(graph->preset, name, strlen(name), &node, &self->error) != WJ_OK)
        return;
    const wj_instance *instance = graph->vertices[node].instance;
    const wj_shape *shape = &instance->out_shape;
    self->subject.slice = self->slice == SIZE_MAX ? wj_view_usual_slice(shape) : self->slice;
    if (instance->plugin->output != WJ_PORT_FRAMES)
        (void)wj_fail(&self->error, WJ_BAD_INPUT, "%s gives no frames", name);
    else if (self->subject.slice >= (shape->rank == 3 ? shape->axes[0].count : 1))
        (void)wj_fail(&self->error, WJ_BAD_INPUT, "%s has no slice %zu", name, self->subject.slice);
    else
        self->subject.instance = instance;
}

// Leaves `number` unchanged if the query has no such variable.
static bool read_count(const char *query, const char *name, size_t *number)
{
    char text[24];
    const int length = mg_get_var(query, strlen(query), name, text, sizeof text);
    return length == -1 || (length > 0 && wj_parse_count(text, (size_t)length, (size_t)1 << 53, number));
}

static int send_view(struct mg_connection *connection, const wj_view *view)
{
    json_t *json = json_pack("{s:I, s:I, s:o, s:o, s:o}", "serial", (json_int_t)view->serial, "frame",
                             (json_int_t)view->stamp.index, "time_s", wj_json_number(view->stamp.time_s), "y",
                             describe_axis(&view->y), "x", describe_axis(&view->x));
    char line[1024];
    const size_t length = json_dumpb(json, line, sizeof line - 1, JSON_COMPACT);
    const size_t bytes = view->y.count * view->x.count * sizeof(float);
    json_decref(json);
    if (length == 0 || length >= sizeof line)
        return wj_reply_json(connection, NULL);
    line[length] = '\n';
    if (wj_reply_begin(connection, 200, "application/octet-stream", length + 1 + bytes) &&
        mg_write(connection, line, length + 1) > 0)
        mg_write(connection, view->values, bytes);
    return 200;
}

int wj_reply_picture(wj_web *web, struct mg_connection *connection, const char *query)
{
    lookup wanted = {web->host.osc, .slice = SIZE_MAX, .error.message = "nothing is playing yet"};
    size_t seen = 0, wide = 0;
    if (mg_get_var(query, strlen(query), "node", wanted.subject.name, sizeof wanted.subject.name) <= 0 ||
        !read_count(query, "slice", &wanted.slice) || !read_count(query, "seen", &seen) ||
        !read_count(query, "wide", &wide))
        return wj_reply_text(connection, 400, "it takes ?node=NAME[&slice=INDEX][&seen=SERIAL][&wide=1]");
    wanted.subject.is_wide = wide > 0;
    if (!wj_work_queue_submit_and_wait(&web->queue, find_subject, &wanted))
        return wj_reply_json(connection, NULL);
    if (!wanted.subject.instance)
        return wj_reply_text(connection, 404, wanted.error.message);
    wj_view view;
    if (wj_viewer_look(web->viewer, &wanted.subject, seen, &view, &wanted.error) != WJ_OK)
        return wj_reply_text(connection, 503, wanted.error.message);
    const int status = view.values ? send_view(connection, &view) : wj_reply_text(connection, 204, "");
    free(view.values);
    return status;
}
