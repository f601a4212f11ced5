#include "cli/render/period.h"

#include "plugins/builtin.h"

enum { SHORT_PERIOD = 1024 };
// For one period of all signals. The CPU slows down beyond its caches, while a device gains from every launch
// saved.
enum { CPU_BLOCK_BYTES = 32 << 20, DEVICE_BLOCK_BYTES = 256 << 20 };

// Other people's plugins are seldom tried on long blocks, and some LV2 ones overrun their buffers there.
static bool is_all_built_in(const wj_preset *preset)
{
    for (size_t i = 0; i < preset->node_count; i++) {
        wj_catalogue built_in = wj_builtin_plugins;
        while (*built_in && *built_in != preset->nodes[i].plugin)
            built_in++;
        if (!*built_in)
            return false;
    }
    return true;
}

uint32_t wj_period_for_length(const wj_preset *preset, double frames)
{
    const uint32_t longest = is_all_built_in(preset) ? WJ_MAX_PERIOD : SHORT_PERIOD;
    uint32_t period = SHORT_PERIOD;
    while (period < longest && period < frames)
        period *= 2;
    return period;
}

uint32_t wj_period_for_width(const wj_graph *graph)
{
    size_t channels = graph->preset->inputs + graph->output.channels;
    for (size_t i = 0; i < graph->preset->node_count; i++)
        channels += graph->vertices[i].instance->node.out_channels;
    const size_t most_bytes = graph->engine->backend->is_device ? DEVICE_BLOCK_BYTES : CPU_BLOCK_BYTES;
    uint32_t period = graph->format.period;
    while (period > WJ_MIN_PERIOD && channels * period * sizeof(float) > most_bytes)
        period /= 2;
    return period;
}
