#include "base/clock.h"
#include "base/message.h"
#include "net/endpoint.h"
#include "plugins/builtin.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { URL, WAIT_S, SENT };
enum { QUEUE_BYTES = 128 << 20, SHORTEST_QUEUE = 2, LONGEST_QUEUE = 1 << 16, MOST_QUEUE_EXCESS = 4 };
static const double reconnect_s = 0.25; // ZeroMQ's subscribers try to connect every 0.1 to 0.2 s

static const wj_param params[] = {
    [URL] = {"url", WJ_TEXT, WJ_REQUIRED | WJ_OWNER_ONLY, .help = "zmq://HOST:PORT, to publish on"},
    [WAIT_S] = {"wait_s", WJ_NUMBER, WJ_OWNER_ONLY, "s", 0, 3600, 0.5,
                .help = "how long the start waits for a first subscriber"},
    [SENT] = {"sent", WJ_INTEGER, WJ_READOUT, "frames", .help = "published so far"},
    {0},
};

typedef struct sender {
    wj_url url;
    wj_endpoint *endpoint;
    wj_publishing publishing;
    uint64_t sent;
} sender;

static wj_status configure(wj_node *node, const wj_value *values)
{
    sender *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    if (strncmp(values[URL].text, "zmq://", strlen("zmq://")) != 0)
        return wj_refuse(node, &values[URL], "url must be zmq://HOST:PORT, such as zmq://:5556");
    WJ_TRY(wj_blame(node, &values[URL], wj_zeromq_check(node->error)));
    return wj_blame(node, &values[URL], wj_url_parse(values[URL].text, &self->url, node->error));
}

// A subscriber misses what is published before it has connected. Those that were started before us get time
// for that.
static void await_subscribers(const sender *self, double wait_s)
{
    const int64_t start_ns = wj_now_ns();
    (void)wj_zeromq_has_had_subscriber(self->endpoint->zeromq, wait_s);
    wj_sleep_us((long)(1e6 * fmax(0, fmin(wait_s, reconnect_s) - wj_seconds_since(start_ns))));
}

// Whether the publisher was made for frames so much smaller that its queue of ours would take too much
// memory.
static bool has_long_queue(const sender *self)
{
    return self->endpoint->queue > MOST_QUEUE_EXCESS * self->publishing.queue;
}

static wj_status create(wj_node *node, const wj_value *values)
{
    sender *self = node->setup;
    const size_t frames = QUEUE_BYTES / wj_shape_bytes(node->in_shape);
    self->publishing = (wj_publishing){frames < SHORTEST_QUEUE  ? SHORTEST_QUEUE
                                       : frames < LONGEST_QUEUE ? (int)frames
                                                                : LONGEST_QUEUE,
                                       node->offline};
    if (node->is_only_checked)
        return WJ_OK;
    WJ_TRY(wj_blame(node, &values[URL],
                    wj_endpoint_open(&self->url, &self->publishing, &self->endpoint, node->error)));
    if (self->endpoint->references == 1)
        node->host->inform(node, "publishing on %s", self->endpoint->url.text);
    else if (node->offline && has_long_queue(self)) // live, the frame thread may be sending
        WJ_TRY(wj_endpoint_publish_anew(self->endpoint, self->publishing, node->error));
    else
        return WJ_OK;
    await_subscribers(self, wj_number(&values[WAIT_S]));
    return WJ_OK;
}

// The caller frees it. NULL without memory.
static char *describe(const wj_shape *shape, const wj_batch *batch, size_t frame)
{
    static const char *const types[] = {
        [WJ_FLOAT32] = "float32", [WJ_COMPLEX64] = "complex64", [WJ_INT64] = "int64"};
    json_t *dims = json_array(), *names = json_array();
    int failed = 0;
    for (uint32_t i = 0; i < shape->rank; i++) {
        const wj_axis *axis = &batch->axes[i];
        const size_t count = shape->columns && i == 0 ? batch->details[frame].rows : shape->axes[i].count;
        failed |= json_array_append_new(dims, json_integer((json_int_t)count));
        if (!shape->columns)
            failed |=
                json_array_append_new(names, json_pack("{s:s, s:s, s:f, s:f}", "name", axis->name, "unit",
                                                       axis->unit, "start", axis->start, "step", axis->step));
    }
    for (size_t i = 0; shape->columns && i < shape->axes[1].count; i++)
        failed |= json_array_append_new(names, json_string(shape->columns[i]));
    json_t *root =
        json_pack("{s:s, s:o, s:I, s:f, s:o, s:o*}", "dtype", types[shape->element], "shape", dims, "index",
                  (json_int_t)batch->stamps[frame].index, "time_s", batch->stamps[frame].time_s,
                  shape->columns ? "columns" : "axes", names, "power", shape->is_power ? json_true() : NULL);
    char *text = root && !failed ? json_dumps(root, JSON_COMPACT) : NULL;
    json_decref(root);
    return text;
}

static wj_status send_frame(wj_node *node, const wj_batch *batch, size_t frame)
{
    const sender *self = node->setup;
    const wj_shape *shape = node->in_shape;
    const size_t whole = wj_shape_bytes(shape);
    char *text = describe(shape, batch, frame);
    if (!text)
        return wj_out_of_memory(node->error);
    const wj_status status = wj_zeromq_send(
        self->endpoint->zeromq, text, (const char *)batch->data + frame * whole,
        shape->columns ? whole / shape->axes[0].count * batch->details[frame].rows : whole, node->error);
    free(text);
    return status;
}

// Only the frame thread sends, so nodes that share a publisher need not take turns.
static wj_status consume(wj_node *node, const wj_batch *batch)
{
    sender *self = node->setup;
    if (has_long_queue(self)) {
        node->host->inform(node, "the frames have grown, so the subscribers of %s must connect again",
                           self->endpoint->url.text);
        WJ_TRY(wj_endpoint_publish_anew(self->endpoint, self->publishing, node->error));
    }
    for (size_t frame = 0; frame < batch->count; frame++, self->sent++)
        WJ_TRY(send_frame(node, batch, frame));
    wj_publish(node->host->readout(node, SENT), (double)self->sent);
    return WJ_OK;
}

static wj_status flush(wj_node *node)
{
    const sender *self = node->setup;
    if (node->offline && !wj_zeromq_has_had_subscriber(self->endpoint->zeromq, 0))
        node->host->warn(node, "nobody subscribed to %s; start the subscriber first, or raise 'wait_s'",
                         self->endpoint->url.text);
    return WJ_OK;
}

static void destroy(wj_node *node)
{
    const sender *self = node->setup;
    if (self)
        wj_endpoint_close(self->endpoint);
}

static const wj_half cpu = {
    .size = sizeof(wj_half), .name = "send", .create = create, .consume = consume, .flush = flush};

const wj_plugin wj_send_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "send",
    .summary = "Publishes frames over ZeroMQ",
    .input = WJ_PORT_FRAMES,
    .output = WJ_PORT_NONE,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .destroy = destroy,
    .example = "pulses: {plugin: frame, length: 64}\n"
               "share: {plugin: send, url: \"zmq://:5556\"}",
};
