// Stands for a radar behind an overloaded lane: it drops frames by rule, and marks the rest as ramps.
#include <poll.h>
#include <unistd.h>
#include <warpjack/plugin.h>

enum { EVERY, TRIANGLE, STALL, END };

static const wj_param params[] = {
    [EVERY] = {"every", WJ_INTEGER, 0, NULL, 2, 1e6, 1e6, .help = "the last of so many frames is dropped"},
    [TRIANGLE] = {"triangle", WJ_SWITCH, .help = "frames with an odd index are falling ramps"},
    [STALL] = {"stall", WJ_SWITCH, .help = "holds up the lane while there is a file named stall"},
    [END] = {"end", WJ_SWITCH, .help = "returns WJ_END, as only a source may"},
    {0},
};

typedef struct rule {
    int64_t every;
    bool is_triangle, stalls, ends;
} rule;

static wj_status configure(wj_node *node, const wj_value *values)
{
    rule *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    *self = (rule){wj_count(&values[EVERY]), wj_is_on(&values[TRIANGLE]), wj_is_on(&values[STALL]),
                   wj_is_on(&values[END])};
    node->out_shape->has_sync = true;
    return WJ_OK;
}

static wj_status consume(wj_node *node, const wj_batch *batch)
{
    const rule *self = node->setup;
    while (self->stalls && access("stall", F_OK) == 0)
        poll(NULL, 0, 1);
    for (size_t i = 0; i < batch->count; i++) {
        const int64_t index = batch->stamps[i].index;
        const wj_details details = {.edge = self->is_triangle && index % 2 ? -1 : 1};
        wj_batch one = wj_batch_part(batch, node->in_shape, i, 1);
        one.details = &details;
        if ((index + 1) % self->every != 0)
            WJ_TRY(node->host->emit(node, &one));
    }
    return self->ends ? WJ_END : WJ_OK;
}

const wj_plugin wj_plugin_entry = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "lossy",
    .summary = "Drops frames",
    .input = WJ_PORT_FRAMES,
    .output = WJ_PORT_FRAMES,
    .params = params,
    .cpu = &(const wj_half){.size = sizeof(wj_half), .name = "lossy", .consume = consume},
    .configure = configure,
};
