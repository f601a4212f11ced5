// The keys of `faust`, and how many instances a node has.
#include "base/message.h"
#include "faust/compile.h"
#include "faust/program.h"
#include "plugins/builtin.h"
#include "plugins/faust/rack.h"

enum { MAX_INSTANCES = 1 << 16, MAX_LIBRARY_RATE_HZ = 192000 };

// How Faust's C says `ma.SR`. The libraries also size their delays for that limit, so it cannot be lifted
// here.
static const char limited_rate[] = "fminf(1.92e+05f, fmaxf(1.0f, (float)(dsp->fSampleRate)))";

static const wj_param params[] = {
    [WJ_FAUST_CODE] = {"code", WJ_TEXT, WJ_PRESET_ONLY,
                       .help = "the program, which has the standard library"},
    [WJ_FAUST_FILE] = {"file", WJ_FILE_IN, WJ_PRESET_ONLY, .help = "a .dsp file, in place of code"},
    [WJ_FAUST_CONTROLS] = {"controls", WJ_RECORD, WJ_LIVE, .fields = (const wj_param[]){{0}},
                           .help = "its sliders, buttons and bargraphs, by label"},
    [WJ_FAUST_INSTANCES] = {"instances", WJ_INTEGER, 0, NULL, 1, MAX_INSTANCES, 1,
                            "of a program without inputs, which are averaged; with voices, for each voice"},
    [WJ_FAUST_VOICES] = {"voices", WJ_INTEGER, WJ_OPTIONAL, NULL, 1, WJ_FAUST_MAX_VOICES,
                         .help = "MIDI plays up to this many notes, through freq, gain and gate"},
    {0},
};

// For a child process, which releases the program with its node.
static wj_status find_member(const char *name, const wj_plugin **member, wj_error *error)
{
    wj_faust_program *program = NULL;
    WJ_TRY(wj_faust_program_from_name(&wj_faust_plugin, name, &program, error));
    *member = &program->plugin;
    return WJ_OK;
}

static wj_status compile_for_gpu(const wj_faust_rack *rack, int architecture, char **cubin, wj_error *error)
{
    wj_blob blob = {0};
    WJ_TRY(wj_faust_compile_for_gpu(rack->program->code.text, architecture, &blob, error));
    *cubin = blob.data;
    return WJ_OK;
}

static wj_status share_channels(wj_node *node, const wj_faust_rack *rack, const wj_value *instances)
{
    const uint32_t channels = node->in_channels;
    if (instances->given)
        return wj_refuse(
            node, instances,
            "'instances' is for a program without inputs; this one gets as many as its channels need");
    if (channels > 1 && channels % rack->inputs != 0)
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "the program has %u inputs and is given %u channels; it takes 1, or a multiple of %u",
                       rack->inputs, channels, rack->inputs);
    node->instances = channels > 1 ? channels / rack->inputs : 1;
    node->out_channels = node->instances * rack->outputs;
    return WJ_OK;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    const wj_faust_program *program = node->setup; // see wj_instance_configure
    const wj_value *voices = &values[WJ_FAUST_VOICES], *instances = &values[WJ_FAUST_INSTANCES];
    wj_faust_rack *rack = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *rack);
    WJ_TRY(node->error->status);
    if (voices->given != program->has_voices)
        return wj_refuse(node, voices,
                         "only the preset can give the node voices, since they take its controls");
    if (node->rate_hz > MAX_LIBRARY_RATE_HZ && strstr(program->name, limited_rate))
        return wj_fail(
            node->error, WJ_BAD_INPUT,
            "Faust's ma.SR ends at %d Hz, so at %g Hz the program's pitches and times would be wrong",
            MAX_LIBRARY_RATE_HZ, node->rate_hz);
    *rack = (wj_faust_rack){.program = program,
                            .inputs = program->code.inputs,
                            .outputs = program->code.outputs,
                            .shared_words = program->code.shared_words,
                            .state_words = program->code.state_words,
                            .voices = voices->given ? wj_count(voices) : 0,
                            .readout_row = WJ_FAUST_CONTROLS,
                            .compile_for_gpu = compile_for_gpu};
    if (rack->inputs > 0) {
        WJ_TRY(share_channels(node, rack, instances));
    } else {
        node->instances = wj_count(instances) * (rack->voices ? rack->voices : 1);
        node->out_channels = rack->outputs;
        rack->scale = node->instances > 1 ? 1 / (float)wj_count(instances) : 0;
    }
    if (node->instances > MAX_INSTANCES)
        return wj_fail(node->error, WJ_BAD_INPUT, "%u instances are more than the limit of %d",
                       node->instances, MAX_INSTANCES);
    node->takes_midi = rack->voices > 0;
    node->coefficient_bytes =
        (program->key_count ? (size_t)program->key_count * node->instances : 1) * sizeof(float);
    return WJ_OK;
}

// One value may stand for all instances.
static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    const wj_faust_rack *rack = node->setup;
    const wj_value *value = values[WJ_FAUST_CONTROLS].fields;
    float *control = coefficients;
    for (const wj_param *field = rack->program->params[WJ_FAUST_CONTROLS].fields; field->name;
         field++, value++)
        for (size_t i = 0; field->flags & WJ_LIVE && i < node->instances; i++)
            *control++ = (float)value->numbers[i < value->count ? i : 0];
}

static void destroy(wj_node *node)
{
    const wj_faust_rack *rack = node->setup;
    if (rack && rack->unload)
        rack->unload(node);
}

const wj_plugin wj_faust_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "faust",
    .summary = "Runs a Faust program, on every channel or as many voices",
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &wj_faust_cpu,
    .configure = configure,
    .derive = derive,
    .destroy = destroy,
    .example = "drive: {plugin: faust, code: 'process = *(hslider(\"drive\", 1, 1, 20, 0.1)) : ma.tanh;'}",
    .find_member = find_member,
};
