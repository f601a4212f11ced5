// Uses the services that have to cross to the host from a child process. Its output is its input a period
// late, by way of `after` and two transforms, times the number in the file that `list` names. At the end it
// writes how many periods it has heard.
#include <warpjack/plugin.h>

#include <stdlib.h>
#include <string.h>

enum { LIST, TALLY, GENERATION };

static const wj_param params[] = {
    [LIST] = {"list", WJ_FILE_IN, WJ_REQUIRED, .help = "holds the path of a file with a number"},
    [TALLY] = {"tally", WJ_TEXT, WJ_REQUIRED, .help = "the file that it writes"},
    [GENERATION] = {"generation", WJ_INTEGER, WJ_READOUT, .help = "how many periods or rates came before"},
    {0},
};

typedef struct thorough {
    float factor;
    unsigned generation, periods;
    char tally[256];
    wj_fft *forward, *inverse;
    float *samples, *held;
    wj_complex *bins;
} thorough;

static wj_status read_word(wj_node *node, const char *path, char word[256])
{
    FILE *file = fopen(path, "re");
    const bool is_read = file && fscanf(file, "%255s", word) == 1;
    if (file)
        fclose(file);
    return is_read ? WJ_OK : wj_fail(node->error, WJ_BAD_INPUT, "cannot read %s", path);
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    thorough *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    const thorough *former = node->former_setup;
    char path[256], number[256];
    WJ_TRY(node->error->status);
    WJ_TRY(read_word(node, values[LIST].text, path));
    WJ_TRY(wj_blame(node, &values[LIST], node->host->declare_inner_input(node, values[LIST].text, path)));
    WJ_TRY(read_word(node, path, number));
    self->factor = strtof(number, NULL) * (float)(node->host->first_rate(node, 1) / node->rate_hz);
    self->generation = former ? former->generation + 1 : 0;
    snprintf(self->tally, sizeof self->tally, "%s", values[TALLY].text);
    if (self->factor < 0)
        node->host->warn(node, "it inverts");
    node->out_channels = 1;
    node->latency_frames = node->period;
    return node->host->declare_output(node, self->tally);
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    thorough *self = node->setup;
    self->forward = node->host->plan_fft(node, WJ_FFT_REAL_FORWARD, node->period, 1);
    self->inverse = node->host->plan_fft(node, WJ_FFT_REAL_INVERSE, node->period, 1);
    self->samples = wj_allocate(node, WJ_MEMORY_LOCAL, node->period, sizeof(float));
    self->held = wj_allocate(node, WJ_MEMORY_STATE, node->period, sizeof(float));
    self->bins = wj_allocate(node, WJ_MEMORY_LOCAL, node->period / 2 + 1, sizeof(wj_complex));
    wj_publish(node->host->readout(node, GENERATION), self->generation);
    return node->error->status;
}

static wj_status process(wj_node *node, const wj_block *block)
{
    const thorough *self = node->setup;
    for (uint32_t i = 0; i < block->frames; i++)
        block->out[i] = self->held[i] * self->factor / (float)block->frames;
    return WJ_OK;
}

static wj_status after(wj_node *node, const wj_block *block)
{
    thorough *self = node->setup;
    self->periods++;
    memcpy(self->samples, block->in, block->frames * sizeof(float));
    WJ_TRY(node->host->run_fft(node, self->forward, self->samples, self->bins));
    return node->host->run_fft(node, self->inverse, self->bins, self->held);
}

static wj_status publish(wj_node *node)
{
    const thorough *self = node->setup;
    FILE *file = fopen(self->tally, "we");
    if (file)
        fprintf(file, "%u", self->periods);
    return file && fclose(file) == 0 ? WJ_OK
                                     : wj_fail(node->error, WJ_FAILED, "cannot write %s", self->tally);
}

const wj_plugin wj_plugin_entry = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "thorough",
    .summary = "Uses the host's services",
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &(const wj_half){sizeof(wj_half), "thorough", create, process, after, .publish = publish},
    .configure = configure,
};
