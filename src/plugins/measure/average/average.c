// The keys of `average`, and its CPU half.
#include "plugins/measure/average/average.h"

#include "plugins/builtin.h"

static const wj_param params[] = {
    [WJ_AVERAGE_FRAMES] = {"frames", WJ_INTEGER, WJ_REQUIRED, NULL, WJ_AVERAGE_ALL, WJ_MOST_AVERAGED,
                           .choices = (const char *const[]){"all", NULL},
                           .help = "the mean is over this many of the newest, or over all"},
    [WJ_AVERAGE_POWER] = {"power", WJ_SWITCH, .help = "averages the squared magnitudes"},
    [WJ_AVERAGE_EMIT_EVERY] = {"emit_every", WJ_INTEGER, WJ_OPTIONAL, "frames", 1, INT32_MAX,
                               .help = "if left out, 1; or with 'frames: all', only at the end"},
    [WJ_AVERAGE_RESET] = {"reset", WJ_MESSAGE, .help = "forgets the frames so far"},
    [WJ_AVERAGE_SAVE] = {"save", WJ_MESSAGE, .help = "emits the mean as it is now"},
    {0},
};

static wj_status configure(wj_node *node, const wj_value *values)
{
    const wj_shape *in = node->in_shape;
    if (in->element == WJ_INT64 || in->columns)
        return wj_fail(node->error, WJ_BAD_INPUT, "it takes real or complex frames, not counts or tables");
    wj_average_setup *setup = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *setup);
    WJ_TRY(node->error->status);
    const bool squares = wj_is_on(&values[WJ_AVERAGE_POWER]) && !in->is_power;
    setup->emit_every = wj_average_pace(&values[WJ_AVERAGE_FRAMES], &values[WJ_AVERAGE_EMIT_EVERY]);

    wj_shape *out = node->out_shape;
    out->element = squares ? WJ_FLOAT32 : in->element;
    out->is_power |= squares;
    out->interval_s *= (double)setup->emit_every;
    out->max_batch = setup->emit_every != 1           ? 1
                     : in->max_batch < WJ_AVERAGE_RUN ? in->max_batch
                                                      : WJ_AVERAGE_RUN;
    setup->plan = (wj_average_plan){.what = !squares                    ? WJ_AVERAGES_VALUES
                                            : in->element == WJ_FLOAT32 ? WJ_AVERAGES_SQUARES
                                                                        : WJ_AVERAGES_COMPLEX_SQUARES,
                                    .is_power = squares,
                                    .depth = wj_count(&values[WJ_AVERAGE_FRAMES]),
                                    .kinds = in->has_sync && !out->is_power ? 2 : 1,
                                    .values = wj_shape_bytes(out) / sizeof(float)};
    return WJ_OK;
}

wj_status wj_average_on_cpu(wj_node *node, const wj_average_run *run)
{
    (void)node;
    const wj_average_run own = *run; // which no store can change
    for (size_t n = 0; n < own.count; n++)
        for (size_t i = 0; i < own.plan.values; i++)
            wj_average_apply(&own, n, i);
    return WJ_OK;
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    return wj_average_create(node, wj_average_on_cpu);
}

static const wj_half cpu = {.size = sizeof(wj_half),
                            .name = "average",
                            .create = create,
                            .consume = wj_average_consume,
                            .flush = wj_average_flush,
                            .receive = wj_average_receive};

const wj_plugin wj_average_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "average",
    .summary = "Gives the mean of the newest frames, or of all",
    .input = WJ_PORT_FRAMES,
    .output = WJ_PORT_FRAMES,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .example = "blocks: {plugin: frame, length: 100}\n"
               "mean: {plugin: average, frames: 8, power: true}",
};
