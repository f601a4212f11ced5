// The keys of `convolve`, and which filter joins which channels. Each file calls only those indented under
// it:
//
//   convolve.c
//     library.c        finds the files
//       responses.c    reads one
//     cuts.c           makes filters of them
//     layout.c         lists the work of each level
//     cpu.c            the CPU half
//       tail.c         runs a level on a worker, through level.c
//       level.c        one level's transforms
//         products.c   its products
#include "base/message.h"
#include "dsp/units.h"
#include "formats/array.h"
#include "plugins/audio/convolve/cpu.h"
#include "plugins/audio/convolve/cuts.h"
#include "plugins/audio/convolve/layout.h"
#include "plugins/audio/convolve/library.h"
#include "plugins/audio/convolve/temporary.h"
#include "plugins/builtin.h"

enum { IR, OUTPUTS, GAIN_DB, LATENCY_FRAMES, NOISE, ROUTES, OFFSET, LENGTH, FORMAT };
enum { SECONDS, SEED };
enum { IN, OUT, ROUTE_IR, CHANNEL, ROUTE_GAIN_DB, INVERT, DELAY_MS, ROUTE_OFFSET, ROUTE_LENGTH };
enum { MAX_ROUTES = 1 << 24 };

static const wj_param noise_fields[] = {
    [SECONDS] = {"seconds", WJ_NUMBER, WJ_REQUIRED, "s", 0.001, 600,
                 .help = "the length, over which it falls by 60 dB"},
    [SEED] = {"seed", WJ_INTEGER, 0, NULL, 0, UINT32_MAX, 0, .help = "the same seed gives the same filters"},
    {0},
};

static const wj_param route_fields[] = {
    [IN] = {"in", WJ_INTEGER, WJ_REQUIRED, NULL, 1, WJ_MAX_CHANNELS, .help = "the input that it filters"},
    [OUT] = {"out", WJ_INTEGER, WJ_REQUIRED, NULL, 1, WJ_MAX_CHANNELS, .help = "the output that it adds to"},
    [ROUTE_IR] = {"ir", WJ_FILE_IN, WJ_LIST | WJ_PATTERN, .help = "in place of the node's ir"},
    [CHANNEL] = {"channel", WJ_INTEGER, 0, NULL, 1, MAX_ROUTES, 1, .help = "of the file"},
    [ROUTE_GAIN_DB] = {"gain_db", WJ_NUMBER, 0, "dB", WJ_MIN_GAIN_DB, WJ_MAX_GAIN_DB,
                       .help = "the level of this route"},
    [INVERT] = {"invert", WJ_SWITCH, .help = "turns the polarity over"},
    [DELAY_MS] = {"delay_ms", WJ_NUMBER, 0, "ms", 0, 60000,
                  .help = "silence before the response, to the nearest frame"},
    [ROUTE_OFFSET] = {"offset_frames", WJ_INTEGER, WJ_OPTIONAL, "frames", 0, WJ_MAX_TAPS,
                      .help = "in place of the node's offset_frames"},
    [ROUTE_LENGTH] = {"length_frames", WJ_INTEGER, WJ_OPTIONAL, "frames", 0, WJ_MAX_TAPS,
                      .help = "in place of the node's length_frames"},
    {0},
};

static const wj_param params[] = {
    [IR] = {"ir", WJ_FILE_IN, WJ_LIST | WJ_PATTERN,
            .help = "the impulse responses; of a list, the file nearest to the rate", .instead_of = "noise"},
    [OUTPUTS] = {"outputs", WJ_INTEGER, WJ_OPTIONAL, NULL, 1, WJ_MAX_CHANNELS,
                 .help = "makes a matrix, with a filter from each input to each of this many outputs"},
    [GAIN_DB] = {"gain_db", WJ_NUMBER, WJ_LIVE | WJ_PER_CHANNEL, "dB", WJ_MIN_GAIN_DB, WJ_MAX_GAIN_DB,
                 .help = "the level of each output"},
    [LATENCY_FRAMES] = {"latency_frames", WJ_INTEGER, 0, "frames", 0, 1 << 24,
                        .help = "the delay of a linear-phase file, at the file's rate"},
    [NOISE] = {"noise", WJ_RECORD, .fields = noise_fields,
               .help = "in place of ir: a matrix of decaying noise", .instead_of = "ir routes"},
    [ROUTES] = {"routes", WJ_RECORD, WJ_LIST, .fields = route_fields,
                .help = "the filters of a sparse matrix, one by one", .instead_of = "noise"},
    [OFFSET] = {"offset_frames", WJ_INTEGER, 0, "frames", 0, WJ_MAX_TAPS,
                .help = "skips the start of each file"},
    [LENGTH] = {"length_frames", WJ_INTEGER, 0, "frames", 0, WJ_MAX_TAPS,
                .help = "the most to take from each file; 0 takes all"},
    WJ_HEADERLESS_PARAMS(FORMAT),
    {0},
};

static wj_status make_room(wj_node *node, size_t routes)
{
    wj_convolution *setup = node->setup;
    if (routes > MAX_ROUTES)
        return wj_fail(node->error, WJ_BAD_INPUT, "%u x %u filters are more than the limit of %d",
                       node->in_channels, node->out_channels, MAX_ROUTES);
    setup->filters = wj_allocate_temporary(node, routes * sizeof *setup->filters);
    setup->routes = wj_allocate_temporary(node, routes * sizeof *setup->routes);
    return node->error->status;
}

static wj_status use_noise(wj_node *node, const wj_value *values)
{
    wj_convolution *setup = node->setup;
    const wj_value *noise = values[NOISE].fields;
    const double taps = fmax(1, round(wj_number(&noise[SECONDS]) * node->rate_hz));
    if (taps > WJ_MAX_TAPS)
        return wj_refuse(node, &noise[SECONDS], "%.0f taps are more than the limit of %d", taps, WJ_MAX_TAPS);
    if (wj_count(&values[OFFSET]) || wj_count(&values[LENGTH]))
        return wj_refuse(node, &values[NOISE], "offset_frames and length_frames cut files, and not noise");
    WJ_TRY(make_room(node, (size_t)node->in_channels * node->out_channels));
    setup->taps = (uint32_t)taps;
    setup->is_noise = true;
    setup->noise = wj_noise_make(wj_count(&noise[SEED]), setup->taps, node->in_channels);
    setup->filter_count = setup->route_count = node->in_channels * node->out_channels;
    for (uint32_t i = 0; i < setup->route_count; i++) {
        setup->filters[i] = (wj_fir){.end = setup->taps, .gain = 1};
        setup->routes[i] = (wj_route){i / node->out_channels, i % node->out_channels, i};
    }
    node->latency_frames = wj_count(&values[LATENCY_FRAMES]);
    return WJ_OK;
}

static wj_status use_route(wj_library *library, wj_cutter *cutter, const wj_value *values,
                           const wj_value *route)
{
    wj_node *node = library->node;
    const wj_value *keys = route->fields, *ir = keys[ROUTE_IR].given ? &keys[ROUTE_IR] : &values[IR],
                   *item = NULL;
    const uint32_t in = wj_count(&keys[IN]) - 1, out = wj_count(&keys[OUT]) - 1;
    if (in >= node->in_channels)
        return wj_refuse(node, &keys[IN], "the route is from input %u, but the node has %s", in + 1,
                         wj_say_count(node->in_channels, "input").text);
    if (out >= node->out_channels)
        return wj_refuse(node, &keys[OUT], "the route is to output %u, but the node has %s", out + 1,
                         wj_say_count(node->out_channels, "output").text);
    if (!ir->given)
        return wj_refuse(node, route, "give 'ir' in the route or on the node");
    wj_cut cut = {
        .channel = wj_count(&keys[CHANNEL]) - 1,
        .offset = wj_count(keys[ROUTE_OFFSET].given ? &keys[ROUTE_OFFSET] : &values[OFFSET]),
        .length = wj_count(keys[ROUTE_LENGTH].given ? &keys[ROUTE_LENGTH] : &values[LENGTH]),
        .delay = (uint32_t)fmin(round(wj_number(&keys[DELAY_MS]) * node->rate_hz / 1000), WJ_MAX_TAPS),
        .gain = (float)((wj_is_on(&keys[INVERT]) ? -1 : 1) * wj_db_to_gain(wj_number(&keys[ROUTE_GAIN_DB])))};
    WJ_TRY(wj_library_choose(library, ir, in, out, &item));
    WJ_TRY(wj_library_open(library, item, in, out, &cut.response));
    if (cut.channel >= cut.response->channels)
        return wj_refuse(node, &keys[CHANNEL], "the route takes channel %u, but %s has %s", cut.channel + 1,
                         cut.response->path, wj_say_count(cut.response->channels, "channel").text);
    return wj_blame(node, route, wj_cutter_add_route(cutter, in, out, cut));
}

static wj_status use_routes(wj_library *library, wj_cutter *cutter, const wj_value *values)
{
    wj_node *node = library->node;
    const wj_value *routes = &values[ROUTES];
    if (routes->count == 0)
        return wj_refuse(node, routes, "routes is an empty list");
    for (size_t i = 0; !values[OUTPUTS].given && i < routes->count; i++) {
        const uint32_t out = wj_count(&routes->items[i].fields[OUT]);
        node->out_channels = i == 0 || out > node->out_channels ? out : node->out_channels;
    }
    WJ_TRY(make_room(node, routes->count));
    for (size_t i = 0; i < routes->count; i++)
        WJ_TRY(use_route(library, cutter, values, &routes->items[i]));
    return WJ_OK;
}

// How the channels of the files meet those of the node.
typedef struct wiring {
    bool is_matrix;
    bool file_per_in, file_per_out;
    uint32_t channels; // in each file
} wiring;

static const char *hint_at_axes(const wj_response *file)
{
    return wj_names_array(file->path) && file->channels > file->frames
               ? ". If it is [sample][channel], transpose it"
               : "";
}

static wj_status wire_one_file(wj_node *node, const wj_response *file, wiring *rule)
{
    const uint32_t inputs = node->in_channels;
    rule->channels = file->channels;
    if (file->matrix_inputs) {
        if (!rule->is_matrix)
            node->out_channels = (uint32_t)file->matrix_outputs;
        rule->is_matrix = true;
        if (file->matrix_inputs != inputs || file->matrix_outputs != node->out_channels)
            return wj_fail(node->error, WJ_BAD_INPUT,
                           "%s is a matrix of %zu x %zu, but the node has %u in and %u out", file->path,
                           file->matrix_inputs, file->matrix_outputs, inputs, node->out_channels);
    } else if (rule->is_matrix) {
        if (file->channels != (size_t)inputs * node->out_channels)
            return wj_fail(node->error, WJ_BAD_INPUT,
                           "a matrix of %u in and %u out needs %zu channels, but %s has %u%s", inputs,
                           node->out_channels, (size_t)inputs * node->out_channels, file->path,
                           file->channels, hint_at_axes(file));
    } else if (inputs == 1) {
        node->out_channels = file->channels;
    } else if (file->channels != 1 && file->channels != inputs) {
        return wj_fail(
            node->error, WJ_BAD_INPUT,
            "%s has %u channels and the input has %u; it needs 1 or %u, or 'outputs' for a matrix%s",
            file->path, file->channels, inputs, inputs, hint_at_axes(file));
    }
    return WJ_OK;
}

static wj_status wire_many_files(wj_node *node, wiring *rule)
{
    if (!rule->is_matrix && rule->file_per_in && rule->file_per_out)
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "a path with {in} and {out} makes a matrix, so give 'outputs'");
    rule->channels = !rule->is_matrix      ? 1
                     : !rule->file_per_in  ? node->in_channels
                     : !rule->file_per_out ? node->out_channels
                                           : 1;
    return WJ_OK;
}

static wj_status use_ir(wj_library *library, wj_cutter *cutter, const wj_value *values)
{
    wj_node *node = library->node;
    const wj_value *item = NULL;
    wj_cut cut = {.offset = wj_count(&values[OFFSET]), .length = wj_count(&values[LENGTH]), .gain = 1};
    WJ_TRY(wj_library_choose(library, &values[IR], 0, 0, &item));
    WJ_TRY(wj_library_open(library, item, 0, 0, &cut.response));
    wiring rule = {values[OUTPUTS].given, wj_path_has_field(item, "in"), wj_path_has_field(item, "out")};
    const bool has_many = rule.file_per_in || rule.file_per_out;
    // When a file is set in place of the preset's noise, `outputs` was meant for the noise. So the file need
    // not be a matrix: it may have one filter for all channels, or one for each.
    if (node->written[NOISE].given && !has_many && node->out_channels == node->in_channels &&
        (cut.response->channels == 1 || cut.response->channels == node->in_channels))
        rule.is_matrix = false;
    WJ_TRY(wj_blame(node, item,
                    has_many ? wire_many_files(node, &rule) : wire_one_file(node, cut.response, &rule)));

    const uint32_t outputs = node->out_channels;
    const size_t count = (size_t)outputs * (rule.is_matrix ? node->in_channels : 1);
    WJ_TRY(make_room(node, count));
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t in = rule.is_matrix ? i / outputs : i % node->in_channels, out = i % outputs;
        if (has_many)
            WJ_TRY(wj_library_open(library, item, in, out, &cut.response));
        if (cut.response->channels != rule.channels)
            return wj_refuse(node, item, "%s has %s, but %u in and %u out need %u in each file%s",
                             cut.response->path, wj_say_count(cut.response->channels, "channel").text,
                             node->in_channels, outputs, rule.channels,
                             rule.is_matrix ? "" : ", or 'outputs' for a matrix");
        cut.channel = rule.channels == 1 ? 0 : rule.file_per_out ? in : rule.file_per_in ? out : i;
        WJ_TRY(wj_blame(node, item, wj_cutter_add_route(cutter, in, out, cut)));
    }
    return WJ_OK;
}

static wj_status make_filters(wj_library *library, wj_cutter *cutter, const wj_value *values)
{
    wj_node *node = library->node;
    WJ_TRY((values[ROUTES].given ? use_routes : use_ir)(library, cutter, values));
    if (cutter->latency > 0 && cutter->lowest_rate_hz != cutter->highest_rate_hz)
        return wj_refuse(node, &values[LATENCY_FRAMES],
                         "latency_frames counts a file's frames, but there are files at %.0f and %.0f Hz; "
                         "a file that states no rate needs file_rate_hz",
                         cutter->lowest_rate_hz, cutter->highest_rate_hz);
    return wj_blame(node, &values[values[ROUTES].given ? ROUTES : IR],
                    wj_cutter_make_filters(cutter, library->headerless.rate_hz));
}

static wj_status use_files(wj_node *node, const wj_value *values)
{
    wj_library library = {node, wj_headerless_from(&values[FORMAT]), "in"};
    wj_cutter cutter = {node, wj_count(&values[LATENCY_FRAMES])};
    const wj_status status = make_filters(&library, &cutter, values);
    wj_cutter_close(&cutter);
    wj_library_close(&library);
    return status;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    if ((values[IR].given || values[ROUTES].given) == values[NOISE].given)
        return wj_fail(node->error, WJ_BAD_INPUT, "give either 'ir' or 'noise'; 'routes' may stand for 'ir'");
    const wj_convolution *setup = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *setup);
    WJ_TRY(node->error->status);
    if (values[OUTPUTS].given)
        node->out_channels = wj_count(&values[OUTPUTS]);
    WJ_TRY((values[NOISE].given ? use_noise : use_files)(node, values));
    if (node->latency_frames >= setup->taps)
        return wj_refuse(node, &values[LATENCY_FRAMES], "latency_frames lies past the end of the response");
    node->tail_frames = setup->taps;
    node->coefficient_bytes = node->out_channels * sizeof(float);
    return wj_lay_out_convolution(node);
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    float *factors = coefficients;
    for (uint32_t c = 0; c < node->out_channels; c++)
        factors[c] = (float)wj_db_to_gain(values[GAIN_DB].numbers[c]);
}

static void destroy(wj_node *node)
{
    if (!node->on_device)
        wj_convolve_cpu_stop(node);
}

const wj_plugin wj_convolve_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "convolve",
    .summary = "Long FIR filters and matrices of them, with no added latency at their own rate",
    .flags = WJ_READS_INPUT_ONCE,
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &wj_convolve_cpu,
    .configure = configure,
    .derive = derive,
    .destroy = destroy,
    .example = "room: {plugin: convolve, ir: example.wav, gain_db: -30}",
};
