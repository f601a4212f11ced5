// A frame plugin for the header beside it. Each frame becomes a table of one row: its index, and its sum
// times `factor`. Rubbish follows the batch that it emits, where a later header may have more members.
#include <warpjack/plugin.h>

#include <string.h>

enum { FACTOR, ASK, ANSWER };

static const wj_param number[] = {{"number", WJ_NUMBER, 0, NULL, -99, 99}, {0}};

static const wj_param params[] = {
    [FACTOR] = {"factor", WJ_NUMBER, WJ_LIVE, NULL, -9, 9, 1, .help = "for the sum"},
    [ASK] = {"ask", WJ_MESSAGE, .fields = number, .help = "is answered with the number times the factor"},
    [ANSWER] = {"answer", WJ_MESSAGE, WJ_READOUT, .fields = number, .help = "also tells of a new factor"},
    {0},
};

static wj_status configure(wj_node *node, const wj_value *values)
{
    static const char *const columns[] = {"index", "sum"};
    (void)values;
    *node->out_shape = (wj_shape){WJ_FLOAT32,
                                  2,
                                  {{"row", "", 0, 1, 1}, {"column", "", 0, 1, 2}},
                                  1,
                                  .interval_s = node->in_shape->interval_s,
                                  .columns = columns};
    node->coefficient_bytes = sizeof(double);
    return WJ_OK;
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    (void)node;
    *(double *)coefficients = wj_number(&values[FACTOR]);
}

static wj_status tally(wj_node *node, const wj_batch *frame)
{
    double sum = 0;
    for (size_t i = 0; i < wj_shape_elements(node->in_shape); i++)
        sum += ((const float *)frame->data)[i];
    const float row[] = {(float)frame->stamps->index, (float)(sum * *(const double *)node->coefficients)};
    const wj_details details = {.rows = 1};
    wj_batch batches[2] = {{1, row, frame->stamps, &details, node->out_shape->axes}};
    memset(&batches[1], 0xff, sizeof *batches);
    return node->host->emit(node, batches);
}

static wj_status consume(wj_node *node, const wj_batch *batch)
{
    return wj_in_pieces(node, batch, tally);
}

static wj_status receive(wj_node *node, size_t row, const double *numbers)
{
    (void)row;
    node->host->announce(node, ANSWER, &(double){numbers[0] * *(const double *)node->coefficients});
    return WJ_OK;
}

static wj_status refresh(wj_node *node)
{
    return receive(node, ASK, &(double){1});
}

const wj_plugin wj_plugin_entry = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "tally",
    .summary = "Sums each frame",
    .flags = WJ_TAKES_SIGNALS,
    .input = WJ_PORT_FRAMES,
    .output = WJ_PORT_FRAMES,
    .params = params,
    .cpu = &(const wj_half){sizeof(wj_half), "tally", .consume = consume, .receive = receive,
                            .refresh = refresh},
    .configure = configure,
    .derive = derive,
    .example = "sums: {plugin: tally}",
};
