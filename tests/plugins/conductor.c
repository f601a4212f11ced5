// Gives the transport as a signal: a channel for each of its fields, which holds for the whole period.
#include <warpjack/plugin.h>

enum { FIELDS = 7 };

static wj_status configure(wj_node *node, const wj_value *values)
{
    (void)values;
    node->out_channels = FIELDS;
    return WJ_OK;
}

static wj_status process(wj_node *node, const wj_block *block)
{
    (void)node;
    const wj_transport *at = block->transport;
    const double fields[FIELDS] = {at->is_rolling,    (double)at->frame, at->beats_per_minute,
                                   at->beats_per_bar, at->beat_unit,     (double)at->bar,
                                   at->beat};
    for (size_t i = 0; i < (size_t)FIELDS * block->frames; i++)
        block->out[i] = (float)fields[i / block->frames];
    return WJ_OK;
}

const wj_plugin wj_plugin_entry = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "conductor",
    .summary = "Gives the transport as a signal",
    .output = WJ_PORT_SIGNAL,
    .params = (const wj_param[]){{0}},
    .cpu = &(const wj_half){.size = sizeof(wj_half), .name = "conductor", .process = process},
    .configure = configure,
};
