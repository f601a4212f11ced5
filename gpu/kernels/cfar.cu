#include "launch.cuh"
#include "plugins/radar/cfar/detector.h"

namespace
{

struct tally {
    wj_cfar_survey survey;
    uint32_t hits;
};

struct searcher {
    tally *counts;
    wj_cfar_level *levels;
    wj_cfar_hit *hits;
    unsigned long long *loudness;
};

__global__ void clear(tally *counts)
{
    *counts = {};
}

// Every thread of a whole warp must come here.
__device__ void add_warp(unsigned long long *total, unsigned long long value)
{
    for (unsigned step = warp_size / 2; step > 0; step /= 2)
        value += __shfl_down_sync(~0U, value, step);
    if (threadIdx.x % warp_size == 0 && value > 0)
        atomicAdd(total, value);
}

__global__ void survey_cells(wj_cfar_plan plan, const float *frame, float *powers, tally *counts)
{
    const int cell = static_cast<int>(global_thread());
    wj_cfar_survey own = {};
    if (global_thread() < wj_cfar_cells(plan))
        powers[cell] = wj_cfar_survey_cell(plan, frame, cell / plan.size[1], cell % plan.size[1], &own);
    for (int axis = 0; axis < 2; axis++) {
        add_warp(&counts->survey.contrast[axis], own.contrast[axis]);
        add_warp(&counts->survey.pairs[axis], own.pairs[axis]);
    }
}

// A block for each channel, which clears its own sum.
__global__ void weigh_channels(wj_cfar_plan plan, const float *frame, unsigned long long *loudness)
{
    const size_t cells = wj_cfar_cells(plan);
    if (threadIdx.x == 0)
        loudness[blockIdx.x] = 0;
    __syncthreads();
    unsigned long long own = 0;
    for (size_t cell = threadIdx.x; cell < cells; cell += blockDim.x)
        own += wj_cfar_loudness(plan, frame, blockIdx.x * cells + cell);
    add_warp(&loudness[blockIdx.x], own);
}

__global__ void test_cells(wj_cfar_plan plan, const float *powers, searcher self)
{
    if (global_thread() >= wj_cfar_cells(plan))
        return;
    const int cell = static_cast<int>(global_thread());
    const float snr = wj_cfar_test(plan, self.levels, powers, cell / plan.size[1], cell % plan.size[1]);
    if (snr > 0)
        self.hits[atomicAdd(&self.counts->hits, 1U)] = {static_cast<uint32_t>(cell), snr};
}

wj_status survey(wj_node *node, const float *frame, wj_cfar_survey *sums)
{
    const wj_detector &detector = *static_cast<wj_detector *>(node->setup);
    const wj_cfar_plan &plan = detector.plan;
    const searcher &self = *static_cast<searcher *>(node->state);
    clear<<<1, 1, 0, stream_of(node)>>>(self.counts);
    WJ_TRY(wj_launched(node->error));
    survey_cells<<<blocks_for(wj_cfar_cells(plan), max_threads), max_threads, 0, stream_of(node)>>>(
        plan, frame, detector.powers, self.counts);
    WJ_TRY(wj_launched(node->error));
    if (plan.channels > 1) {
        weigh_channels<<<plan.channels, max_threads, 0, stream_of(node)>>>(plan, frame, self.loudness);
        WJ_TRY(wj_launched(node->error));
        WJ_TRY(node->host->download(node, detector.loudness, self.loudness,
                                    plan.channels * sizeof *self.loudness));
    }
    return node->host->download(node, sums, &self.counts->survey, sizeof *sums);
}

wj_status search(wj_node *node, bool has_new_levels, uint32_t *count)
{
    const wj_detector &detector = *static_cast<wj_detector *>(node->setup);
    const searcher &self = *static_cast<searcher *>(node->state);
    if (has_new_levels)
        WJ_TRY(node->host->upload(node, self.levels, detector.levels, sizeof detector.levels));
    test_cells<<<blocks_for(wj_cfar_cells(detector.plan), max_threads), max_threads, 0, stream_of(node)>>>(
        detector.plan, detector.powers, self);
    WJ_TRY(wj_launched(node->error));
    WJ_TRY(node->host->download(node, count, &self.counts->hits, sizeof *count));
    return *count ? node->host->download(node, detector.hits, self.hits, *count * sizeof(wj_cfar_hit))
                  : WJ_OK;
}

wj_status create(wj_node *node, const wj_value *)
{
    wj_detector &detector = *static_cast<wj_detector *>(node->setup);
    auto *self = allocate<searcher>(node, WJ_MEMORY_HOST, 1);
    WJ_TRY(node->error->status);
    node->state = self;
    self->counts = allocate<tally>(node, WJ_MEMORY_LOCAL, 1);
    self->levels = allocate<wj_cfar_level>(node, WJ_MEMORY_LOCAL, WJ_CFAR_MAX_CELLS + 1);
    self->hits = allocate<wj_cfar_hit>(node, WJ_MEMORY_LOCAL, wj_cfar_most_hits(detector.plan));
    self->loudness = allocate<unsigned long long>(node, WJ_MEMORY_LOCAL, detector.plan.channels);
    detector.survey = survey;
    detector.search = search;
    if (detector.locator)
        WJ_TRY(wj_locator_use_device(node, detector.locator));
    return wj_detector_create(node);
}

const kernel_list kernels(clear, survey_cells, weigh_channels, test_cells);

} // namespace

const wj_half wj_cfar_cuda = {
    .size = sizeof(wj_half), .name = "cfar", .create = create, .consume = wj_detector_consume};
