// Passes its input on until `status` is set, and then returns that, with loud samples in its output.
// It hangs while there is a file named stall-load, stall-derive or stall-process, once it has said so.
#include <warpjack/plugin.h>

#include <stdio.h>
#include <unistd.h>

static const wj_param params[] = {
    {"status", WJ_CHOICE, WJ_LIVE, .choices = (const char *const[]){"ok", "end", "failed", NULL},
     .help = "what it returns"},
    {0},
};

static void stall_while(const char *file)
{
    if (access(file, F_OK) == 0)
        fputs("stalling\n", stderr);
    while (access(file, F_OK) == 0)
        usleep(1000);
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    (void)values;
    stall_while("stall-load");
    node->coefficient_bytes = sizeof(wj_status);
    return WJ_OK;
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    (void)node;
    stall_while("stall-derive");
    *(wj_status *)coefficients = (const wj_status[]){WJ_OK, WJ_END, WJ_FAILED}[wj_count(values)];
}

static wj_status process(wj_node *node, const wj_block *block)
{
    const wj_status status = *(const wj_status *)block->coefficients;
    stall_while("stall-process");
    for (size_t i = 0; i < (size_t)node->out_channels * block->frames; i++)
        block->out[i] = status == WJ_OK ? block->in[i] : 9;
    return status == WJ_FAILED ? wj_fail(node->error, WJ_FAILED, "it was told to fail") : status;
}

const wj_plugin wj_plugin_entry = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "failing",
    .summary = "Fails on request",
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &(const wj_half){.size = sizeof(wj_half), .name = "failing", .process = process},
    .configure = configure,
    .derive = derive,
};
