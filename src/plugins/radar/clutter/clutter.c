// The keys of `clutter`, and its CPU half.
#include "plugins/radar/clutter/clutter.h"

#include "plugins/builtin.h"

enum { TWO_PULSE, MEAN };
enum { ALL, MAX_FRAMES = 1 << 24 }; // float32 still counts that many exactly

static const wj_param params[] = {
    [WJ_CLUTTER_METHOD] = {"method", WJ_CHOICE, .choices = (const char *const[]){"two-pulse", "mean", NULL},
                           .help = "takes off the frame before, or the mean of many"},
    [WJ_CLUTTER_FRAMES] =
        {"frames", WJ_INTEGER, WJ_OPTIONAL, NULL, ALL, MAX_FRAMES,
         .choices = (const char *const[]){"all", NULL},
         .help = "the mean is over this many of the newest; all holds the frames until the end"},
    [WJ_CLUTTER_HOLD_MB] = {"hold_mb", WJ_NUMBER, 0, "MB", 0.001, 1e6, 64,
                            .help = "the memory that 'frames: all' sets aside"},
    [WJ_CLUTTER_RESET] = {"reset", WJ_MESSAGE, .help = "forgets the frames so far"},
    [WJ_CLUTTER_SAVE] = {"save", WJ_MESSAGE, .help = "with 'frames: all', emits the frames so far"},
    {0},
};

static wj_status read_method(wj_node *node, const wj_value *values, wj_clutter_setup *setup)
{
    const wj_value *method = &values[WJ_CLUTTER_METHOD], *frames = &values[WJ_CLUTTER_FRAMES],
                   *hold = &values[WJ_CLUTTER_HOLD_MB];
    if (wj_count(method) == TWO_PULSE) {
        setup->action = WJ_CLUTTER_DIFFERENCE;
        setup->depth = 1;
        return frames->given ? wj_refuse(node, frames, "'frames' goes with 'method: mean'") : WJ_OK;
    }
    if (!frames->given)
        return wj_refuse(node, method, "a mean needs 'frames': a number, or all");
    if (wj_count(frames) == 1)
        return wj_refuse(node, frames, "the mean of one frame would leave nothing");
    if (wj_count(frames) != ALL) {
        setup->action = WJ_CLUTTER_SLIDE;
        setup->depth = wj_count(frames);
        return WJ_OK;
    }
    const size_t bytes = wj_shape_bytes(node->in_shape) + sizeof(wj_stamp) + sizeof(wj_details);
    setup->action = WJ_CLUTTER_HOLD;
    setup->depth = (uint32_t)fmin(MAX_FRAMES, wj_number(hold) * 1e6 / (double)bytes);
    return setup->depth >= 2
               ? WJ_OK
               : wj_refuse(node, hold, "hold_mb has no room for two frames of %g MB", (double)bytes / 1e6);
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    const wj_shape *in = node->in_shape;
    if (in->element == WJ_INT64 || in->columns)
        return wj_fail(node->error, WJ_BAD_INPUT, "it takes real or complex frames, not counts or tables");
    wj_clutter_setup *setup = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *setup);
    WJ_TRY(node->error->status);
    setup->kinds = in->has_sync ? 2 : 1;
    setup->values = wj_shape_bytes(in) / sizeof(float);
    const size_t run = node->offline ? WJ_CLUTTER_RUN : WJ_CLUTTER_LIVE_RUN;
    if (in->max_batch > run)
        node->out_shape->max_batch = run;
    return read_method(node, values, setup);
}

static wj_status apply(wj_node *node, const wj_clutter_run *run)
{
    (void)node;
    for (size_t n = 0; n < run->count; n++)
        for (size_t i = 0; i < run->values; i++)
            wj_clutter_apply(run, n, i, wj_clutter_value(run, n, i));
    return WJ_OK;
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    return wj_clutter_create(node, apply);
}

static const wj_half cpu = {.size = sizeof(wj_half),
                            .name = "clutter",
                            .create = create,
                            .consume = wj_clutter_consume,
                            .flush = wj_clutter_flush,
                            .receive = wj_clutter_receive};

const wj_plugin wj_clutter_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "clutter",
    .summary = "Removes the echoes of what stands still",
    .input = WJ_PORT_FRAMES,
    .output = WJ_PORT_FRAMES,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .example = "pulses: {plugin: frame, length: 100}\n"
               "moving: {plugin: clutter, method: mean, frames: 8}",
};
