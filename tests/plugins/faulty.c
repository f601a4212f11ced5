#include "faulty.h"

#include <math.h>
#include <unistd.h>

enum { COUNT, FAULT, STALL_MS };

static const wj_param params[] = {
    [COUNT] = {"count", WJ_INTEGER, WJ_LIVE, NULL, 0, 1000, .help = "each new value causes one fault"},
    [FAULT] = {"fault", WJ_CHOICE, WJ_LIVE, .choices = (const char *const[]){"nan", "stall", "trap", NULL},
               .help = "what goes wrong; only a GPU can trap"},
    [STALL_MS] = {"stall_ms", WJ_NUMBER, WJ_LIVE, "ms", 0, 1e6, .help = "how long a stall takes"},
    {0},
};

static wj_status configure(wj_node *node, const wj_value *values)
{
    (void)values;
    node->coefficient_bytes = sizeof(order);
    return WJ_OK;
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    (void)node;
    *(order *)coefficients =
        (order){wj_count(&values[COUNT]), wj_count(&values[FAULT]), (float)wj_number(&values[STALL_MS])};
}

static wj_status process(wj_node *node, const wj_block *block)
{
    const faulty *self = node->state;
    const order *wanted = block->coefficients;
    if (*self->served != wanted->count && wanted->fault == FAULT_NAN)
        *self->offset = NAN;
    if (*self->served != wanted->count && wanted->fault == FAULT_STALL)
        usleep((useconds_t)(wanted->stall_ms * 1000));
    *self->served = wanted->count;
    for (size_t i = 0; i < (size_t)node->out_channels * block->frames; i++)
        block->out[i] = block->in[i] + *self->offset;
    return WJ_OK;
}

static const wj_half cpu = {
    .size = sizeof(wj_half), .name = "faulty", .create = faulty_create, .process = process};

const wj_plugin wj_plugin_entry = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "faulty",
    .summary = "Goes wrong on request",
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .derive = derive,
};
