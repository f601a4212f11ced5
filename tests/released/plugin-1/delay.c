// Built against the header of the first release, which lies beside it and never changes. It passes frames on.
// Its name has become a built-in's since, its key has no help, and rubbish follows the batch that it emits.
#include <warpjack/plugin.h>

#include <string.h>

static wj_status configure(wj_node *node, const wj_value *values)
{
    (void)node, (void)values;
    return WJ_OK;
}

static wj_status consume(wj_node *node, const wj_batch *batch)
{
    wj_batch batches[2] = {*batch};
    memset(&batches[1], 0xff, sizeof *batches);
    return node->host->emit(node, batches);
}

const wj_plugin wj_plugin_entry = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "delay",
    .summary = "From the first release",
    .input = WJ_PORT_FRAMES,
    .output = WJ_PORT_FRAMES,
    .params = (const wj_param[]){{"unused", WJ_SWITCH}, {0}},
    .cpu = &(const wj_half){.size = sizeof(wj_half), .name = "delay", .consume = consume},
    .configure = configure,
};
