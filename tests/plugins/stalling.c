// Takes frames, and holds up the frame lane while there is a file named "stall".
#include <warpjack/plugin.h>

#include <stdio.h>
#include <unistd.h>

static wj_status configure(wj_node *node, const wj_value *values)
{
    (void)node, (void)values;
    return WJ_OK;
}

static wj_status consume(wj_node *node, const wj_batch *batch)
{
    (void)node, (void)batch;
    if (access("stall", F_OK) == 0)
        fputs("stalling\n", stderr);
    while (access("stall", F_OK) == 0)
        usleep(1000);
    return WJ_OK;
}

static const wj_half cpu = {.size = sizeof(wj_half), .name = "stalling", .consume = consume};

const wj_plugin wj_plugin_entry = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "stalling",
    .summary = "Hangs on request",
    .input = WJ_PORT_FRAMES,
    .output = WJ_PORT_NONE,
    .params = (const wj_param[]){{0}},
    .cpu = &cpu,
    .configure = configure,
};
