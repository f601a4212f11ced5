// A family of signal plugins, for the header beside it. Its name and its key `backend` are ones that a later
// warpjack may want for itself.
#include <warpjack/plugin.h>

#include <math.h>
#include <string.h>

enum { KIND, BACKEND, THRESHOLD, HEARD };

static const wj_param family_params[] = {{"kind", WJ_TEXT, WJ_REQUIRED | WJ_PRESET_ONLY}, {0}};

static const wj_param hard_params[] = {
    [KIND] = {"kind", WJ_TEXT, WJ_REQUIRED | WJ_PRESET_ONLY},
    [BACKEND] = {"backend", WJ_CHOICE, .choices = (const char *const[]){"studio", "stage", NULL},
                 .help = "on a stage, the threshold is 0.25 unless it is given"},
    [THRESHOLD] = {"threshold", WJ_NUMBER, WJ_LIVE | WJ_PER_CHANNEL, NULL, 0, 1, .help = "less becomes 0"},
    [HEARD] = {"heard", WJ_INTEGER, WJ_READOUT, "frames"},
    {0},
};

static wj_status set_defaults(const wj_value *keys, wj_value *values, wj_error *error)
{
    (void)error;
    if (wj_count(&keys[BACKEND]) == 1 && !values[THRESHOLD].given)
        values[THRESHOLD].numbers[0] = 0.25;
    return WJ_OK;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    (void)values;
    node->coefficient_bytes = node->out_channels * sizeof(float);
    return node->host->size >= sizeof(wj_host) ? WJ_OK
                                               : wj_fail(node->error, WJ_FAILED, "the host is too old");
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    for (uint32_t c = 0; c < node->out_channels; c++)
        ((float *)coefficients)[c] = (float)values[THRESHOLD].numbers[c];
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    node->state = wj_allocate(node, WJ_MEMORY_STATE, 1, sizeof(double));
    return node->error->status;
}

static wj_status process(wj_node *node, const wj_block *block)
{
    const float *thresholds = block->coefficients;
    for (size_t i = 0; i < (size_t)node->out_channels * block->frames; i++) {
        const bool is_open = fabsf(block->in[i]) >= thresholds[i / block->frames];
        block->out[i] = is_open && i % block->frames < block->frames_in_stream ? block->in[i] : 0;
    }
    wj_publish(node->host->readout(node, HEARD), *(double *)node->state += block->frames_in_stream);
    return WJ_OK;
}

static const wj_half cpu = {.size = sizeof(wj_half), .name = "gate", .create = create, .process = process};

static wj_status find_member(const char *name, const wj_plugin **member, wj_error *error)
{
    static wj_plugin hard;
    if (!hard.name) {
        hard = wj_plugin_entry;
        hard.name = "hard gate";
        hard.params = hard_params;
        hard.find_member = NULL;
        hard.set_defaults = set_defaults;
    }
    *member = &hard;
    return strcmp(name, "hard") == 0 ? WJ_OK : wj_fail(error, WJ_BAD_INPUT, "the only kind is 'hard'");
}

const wj_plugin wj_plugin_entry = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "gate",
    .summary = "Silences small samples",
    .flags = WJ_BINDS_SCENES | WJ_READS_INPUT_ONCE,
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = family_params,
    .cpu = &cpu,
    .configure = configure,
    .derive = derive,
    .example = "door: {plugin: gate, kind: hard}",
    .find_member = find_member,
};
