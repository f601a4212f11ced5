// The keys of `convolve`, and which filter joins which channels.
#include "plugins/audio/convolve/convolve.h"

#include "dsp/units.h"
#include "plugins/builtin.h"

enum { IR, OUTPUTS, GAIN_DB, LATENCY_FRAMES, NOISE };
enum { SECONDS, SEED };
enum { MAX_ROUTES = 1 << 24 };

static const wj_param noise_fields[] = {
    [SECONDS] = {"seconds", WJ_NUMBER, WJ_REQUIRED, "s", 0.001, 600,
                 .help = "the length, over which it falls by 60 dB"},
    [SEED] = {"seed", WJ_INTEGER, 0, NULL, 0, UINT32_MAX, 0, .help = "the same seed gives the same filters"},
    {0},
};

static const wj_param params[] = {
    [IR] = {"ir", WJ_FILE_IN, .help = "the impulse responses: a sound file or .npy"},
    [OUTPUTS] = {"outputs", WJ_INTEGER, WJ_OPTIONAL, NULL, 1, WJ_MAX_CHANNELS,
                 .help = "makes a matrix, with a filter from each input to each of this many outputs"},
    [GAIN_DB] = {"gain_db", WJ_NUMBER, WJ_LIVE | WJ_PER_CHANNEL, "dB", WJ_MIN_GAIN_DB, WJ_MAX_GAIN_DB,
                 .help = "the level of each output"},
    [LATENCY_FRAMES] = {"latency_frames", WJ_INTEGER, 0, "frames", 0, 1 << 24,
                        .help = "the delay of a linear-phase file, at the file's rate"},
    [NOISE] = {"noise", WJ_RECORD, .fields = noise_fields,
               .help = "in place of ir: a matrix of decaying noise"},
    {0},
};

static wj_status make_routes(wj_node *node, wj_convolution *setup, bool is_matrix)
{
    const uint32_t inputs = node->in_channels, outputs = node->out_channels;
    const size_t count = (size_t)outputs * (is_matrix ? inputs : 1);
    if (count > MAX_ROUTES)
        return wj_fail(node->error, WJ_BAD_INPUT, "%u x %u filters are more than the limit of %d", inputs,
                       outputs, MAX_ROUTES);
    setup->routes = wj_allocate(node, WJ_MEMORY_HOST, count, sizeof *setup->routes);
    setup->first_route = wj_allocate(node, WJ_MEMORY_HOST, outputs + 1, sizeof *setup->first_route);
    WJ_TRY(node->error->status);

    wj_route *route = setup->routes;
    for (uint32_t out = 0; out < outputs; out++) {
        for (uint32_t in = 0; is_matrix && in < inputs; in++)
            *route++ = (wj_route){in, in * outputs + out};
        if (!is_matrix)
            *route++ = (wj_route){out % inputs, out % setup->filters};
        setup->first_route[out + 1] = (uint32_t)(route - setup->routes);
    }
    return WJ_OK;
}

static wj_status use_noise(wj_node *node, const wj_value *values, wj_convolution *setup)
{
    const wj_value *noise = values[NOISE].fields;
    const double taps = fmax(1, round(wj_number(&noise[SECONDS]) * node->rate_hz));
    if (taps > WJ_MAX_TAPS)
        return wj_refuse(node, &noise[SECONDS], "%.0f taps are more than the limit of %d", taps, WJ_MAX_TAPS);
    setup->taps = (uint32_t)taps;
    setup->filters = node->in_channels * node->out_channels; // make_routes refuses what would overflow
    setup->noise = wj_noise_make(wj_count(&noise[SEED]), setup->taps, node->in_channels);
    node->latency_frames = wj_count(&values[LATENCY_FRAMES]);
    return make_routes(node, setup, true);
}

static wj_status use_file(wj_node *node, const wj_value *values, wj_convolution *setup)
{
    const wj_value *ir = &values[IR];
    const uint32_t inputs = node->in_channels;
    wj_response_file file;
    WJ_TRY(wj_blame(node, ir, wj_read_responses(node, ir->text, setup, &file)));
    node->latency_frames =
        (uint32_t)fmin(round(wj_number(&values[LATENCY_FRAMES]) * file.stretch), UINT32_MAX);

    if (file.matrix_inputs) {
        if (!values[OUTPUTS].given)
            node->out_channels = (uint32_t)file.matrix_outputs;
        if (file.matrix_inputs != inputs || file.matrix_outputs != node->out_channels)
            return wj_refuse(node, ir, "%s is a matrix of %zu x %zu, but the node has %u in and %u out",
                             ir->text, file.matrix_inputs, file.matrix_outputs, inputs, node->out_channels);
    } else if (values[OUTPUTS].given) {
        if (setup->filters != (size_t)inputs * node->out_channels)
            return wj_refuse(node, ir, "a matrix of %u in and %u out needs %zu channels, but %s has %u",
                             inputs, node->out_channels, (size_t)inputs * node->out_channels, ir->text,
                             setup->filters);
    } else if (inputs == 1) {
        node->out_channels = setup->filters;
    } else if (setup->filters != 1 && setup->filters != inputs) {
        return wj_refuse(
            node, ir, "%s has %u channels and the input has %u; it needs 1 or %u, or 'outputs' for a matrix",
            ir->text, setup->filters, inputs, inputs);
    }
    return make_routes(node, setup, file.matrix_inputs || values[OUTPUTS].given);
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    if (values[IR].given == values[NOISE].given)
        return wj_fail(node->error, WJ_BAD_INPUT, "give either 'ir' or 'noise'");
    wj_convolution *setup = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *setup);
    WJ_TRY(node->error->status);
    if (values[OUTPUTS].given)
        node->out_channels = wj_count(&values[OUTPUTS]);
    WJ_TRY((values[IR].given ? use_file : use_noise)(node, values, setup));
    if (node->latency_frames >= setup->taps)
        return wj_refuse(node, &values[LATENCY_FRAMES], "latency_frames lies past the end of the response");

    setup->plan = wj_partition((wj_partition_job){.period = node->period,
                                                  .taps = setup->taps,
                                                  .routes = setup->first_route[node->out_channels],
                                                  .transforms = node->in_channels + node->out_channels,
                                                  .on_device = node->on_device});
    node->tail_frames = setup->taps;
    node->coefficient_bytes = node->out_channels * sizeof(float);
    return WJ_OK;
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    float *factors = coefficients;
    for (uint32_t c = 0; c < node->out_channels; c++)
        factors[c] = (float)wj_db_to_gain(values[GAIN_DB].numbers[c]);
}

const wj_plugin wj_convolve_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "convolve",
    .summary = "Long FIR filters and matrices of them, with no added latency",
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &wj_convolve_cpu,
    .configure = configure,
    .derive = derive,
};
