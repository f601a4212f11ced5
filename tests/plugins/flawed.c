// A plugin with a flaw for each choice, for `plugins --validate` to find. Otherwise it passes its input on.
#include <warpjack/plugin.h>

#include <stdlib.h>
#include <string.h>

enum { FLAW, DIVISOR };
enum { NONE, ALLOCATES, COUNTS_PERIODS, DIFFERS, SKIPS, OVERRUNS };

static const wj_param params[] = {
    [FLAW] = {"flaw", WJ_CHOICE, WJ_LIVE,
              .choices = (const char *const[]){"none", "allocates", "counts-periods", "differs", "skips",
                                               "overruns", NULL},
              .help = "the CUDA half has only differs"},
    [DIVISOR] = {"divisor", WJ_NUMBER, WJ_LIVE, NULL, 0, 2, 1, .help = "is divided by itself"},
    {0},
};

static wj_status configure(wj_node *node, const wj_value *values)
{
    (void)values;
    node->coefficient_bytes = 2 * sizeof(float);
    return WJ_OK;
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    (void)node;
    const float numbers[] = {(float)wj_number(&values[FLAW]), (float)wj_number(&values[DIVISOR])};
    memcpy(coefficients, numbers, sizeof numbers);
    if (numbers[FLAW] == OVERRUNS)
        ((char *)coefficients)[sizeof numbers] = 0;
}

static wj_status process(wj_node *node, const wj_block *block)
{
    const float *numbers = block->coefficients;
    void *volatile memory = numbers[FLAW] == ALLOCATES ? strdup(params->name) : NULL;
    free(memory);
    for (size_t i = 0; i < (size_t)node->out_channels * block->frames - (numbers[FLAW] == SKIPS); i++)
        block->out[i] = block->in[i] * numbers[DIVISOR] / numbers[DIVISOR];
    block->out[0] *= numbers[FLAW] == COUNTS_PERIODS ? 0.99F : 1;
    return WJ_OK;
}

const wj_plugin wj_plugin_entry = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "flawed",
    .summary = "Fails validation",
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &(const wj_half){.size = sizeof(wj_half), .name = "flawed", .process = process},
    .configure = configure,
    .derive = derive,
};
