// A source of frames that hold their own index. It waits to be reminded before it gives the first, and aborts
// while `crashes` is on.
#include <warpjack/plugin.h>

#include <stdlib.h>
#include <unistd.h>

enum { FRAMES, CRASHES };

static const wj_param params[] = {
    [FRAMES] = {"frames", WJ_INTEGER, 0, NULL, 1, 1e9, 1e9, .help = "how many"},
    [CRASHES] = {"crashes", WJ_SWITCH, WJ_LIVE, .help = "has 'produce' abort"},
    {0},
};

typedef struct counter {
    int64_t next, end;
    bool has_asked, is_reminded;
} counter;

static wj_status configure(wj_node *node, const wj_value *values)
{
    counter *self = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    WJ_TRY(node->error->status);
    self->end = wj_count(&values[FRAMES]);
    *node->out_shape = (wj_shape){WJ_INT64, 1, {{"place", "", 0, 1, 1}}, 1};
    node->coefficient_bytes = sizeof(bool);
    return WJ_OK;
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    (void)node;
    *(bool *)coefficients = wj_is_on(&values[CRASHES]);
}

static wj_status produce(wj_node *node)
{
    counter *self = node->setup;
    if (*(const bool *)node->coefficients)
        abort();
    if (!self->has_asked)
        node->host->remind(node, 0.001);
    self->has_asked = true;
    usleep(1000);
    if (!self->is_reminded || self->next == self->end)
        return self->is_reminded ? WJ_END : WJ_OK;
    const wj_stamp stamp = {self->next++};
    return node->host->emit(node, &(wj_batch){1, &stamp.index, &stamp});
}

static wj_status refresh(wj_node *node)
{
    ((counter *)node->setup)->is_reminded = true;
    return WJ_OK;
}

const wj_plugin wj_plugin_entry = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "counting",
    .summary = "Counts its frames",
    .output = WJ_PORT_FRAMES,
    .params = params,
    .cpu = &(const wj_half){sizeof(wj_half), "counting", .produce = produce, .refresh = refresh},
    .configure = configure,
    .derive = derive,
};
