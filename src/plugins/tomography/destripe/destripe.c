// The keys of `destripe`, and its CPU half. Threads share the pixels.
#include "base/pool.h"
#include "plugins/builtin.h"
#include "plugins/tomography/destripe/hold.h"
#include "plugins/tomography/gantry.h"

#include <string.h>

enum { PIXELS_PER_TASK = 1024, UPDATES_PER_MEDIAN = 100 };

static const wj_param params[] = {
    [WJ_DESTRIPE_VIEWS] = {"views", WJ_INTEGER, WJ_OPTIONAL, NULL, 1, WJ_MAX_VIEWS,
                           .help = "in a scan; the source's count if left out"},
    [WJ_DESTRIPE_WIDTH] = {"width", WJ_INTEGER, 0, "columns", 1, WJ_WIDEST_STRIPE, 2,
                           .help = "of the widest stripe"},
    [WJ_DESTRIPE_RESET] = {"reset", WJ_MESSAGE,
                           .help = "forgets the views that are held, and takes a scan from the next one on"},
    {0},
};

typedef struct cpu_arithmetic {
    wj_destripe_arithmetic functions;
    wj_cpu cpu;
} cpu_arithmetic;

static wj_status configure(wj_node *node, const wj_value *values)
{
    const wj_shape *in = node->in_shape;
    const wj_value *views = &values[WJ_DESTRIPE_VIEWS];
    if (in->element != WJ_FLOAT32 || in->columns || in->rank < 1 || in->rank > 2 ||
        in->axes[in->rank - 1].count > WJ_MAX_COLUMNS)
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "it takes real views [row][column] or [column], of up to %d columns", WJ_MAX_COLUMNS);
    if (!views->given && in->scan.views == 0)
        return wj_refuse(node, views,
                         "the key 'views' is missing, and the input does not say how many a scan has");
    wj_destripe_setup *setup = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *setup);
    WJ_TRY(node->error->status);
    *setup = (wj_destripe_setup){views->given ? wj_count(views) : in->scan.views,
                                 wj_count(&values[WJ_DESTRIPE_WIDTH])};
    node->out_shape->max_batch = wj_shape_batch(in);
    node->out_shape->scan = in->scan;
    node->out_shape->scan.views = in->scan.views ? in->scan.views : setup->views;
    return WJ_OK;
}

static wj_status copy(wj_node *node, float *to, const float *from, size_t count)
{
    (void)node;
    memcpy(to, from, count * sizeof *to);
    return WJ_OK;
}

static void treat_some(const void *context, size_t task, uint32_t thread)
{
    (void)thread;
    const wj_stripe_job *job = context;
    for (size_t pixel = task * PIXELS_PER_TASK; pixel < (task + 1) * PIXELS_PER_TASK && pixel < job->pixels;
         pixel++)
        wj_stripes_treat(job, pixel);
}

static wj_status treat(wj_node *node, const wj_destripe_arithmetic *self, const wj_stripe_job *job)
{
    const size_t updates = job->count > 0 ? job->count : (size_t)job->sectors * UPDATES_PER_MEDIAN;
    const uint32_t threads =
        wj_frame_threads(((const cpu_arithmetic *)self)->cpu, node->offline, (double)(job->pixels * updates));
    wj_share_out(WJ_QUEUE_FRAMES, threads, (job->pixels - 1) / PIXELS_PER_TASK + 1, treat_some, job);
    return WJ_OK;
}

static wj_status create(wj_node *node, const wj_value *values)
{
    (void)values;
    cpu_arithmetic *arithmetic = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *arithmetic);
    WJ_TRY(node->error->status);
    arithmetic->functions = (wj_destripe_arithmetic){copy, treat};
    WJ_TRY(wj_cpu_find(&arithmetic->cpu, node->error));
    WJ_TRY(
        wj_pool_prepare(WJ_QUEUE_FRAMES, wj_most_frame_threads(arithmetic->cpu, node->offline), node->error));
    return wj_destripe_create(node, &arithmetic->functions);
}

static const wj_half cpu = {.size = sizeof(wj_half),
                            .name = "destripe",
                            .create = create,
                            .consume = wj_destripe_consume,
                            .flush = wj_destripe_flush,
                            .receive = wj_destripe_receive};

const wj_plugin wj_destripe_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "destripe",
    .summary = "Takes the stripes that become rings out of a scan's views",
    .input = WJ_PORT_FRAMES,
    .output = WJ_PORT_FRAMES,
    .params = params,
    .cpu = &cpu,
    .configure = configure,
    .example = "views: {plugin: read, file: example.npy}\n"
               "clean: {plugin: destripe}",
};
