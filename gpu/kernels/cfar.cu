#include "launch.cuh"
#include "plugins/radar/cfar/detector.h"

namespace
{

struct tally {
    wj_cfar_survey survey;
    uint32_t hits;
};

// All that most frames give the host, in one download. On the device, the rest of the hits follow it.
struct findings {
    tally counts;
    wj_cfar_hit first_hits[256];
};

struct searcher {
    tally *counts;
    wj_cfar_level *levels;
    wj_cfar_hit *hits;
    unsigned long long *loudness;
    findings *found; // on the host
    bool has_levels;
};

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
    __shared__ wj_cfar_survey of_block; // or all the warps of a frame would queue up at the totals
    wj_cfar_survey own = {};
    if (threadIdx.x == 0)
        of_block = {};
    __syncthreads();
    if (global_thread() < wj_cfar_cells(plan))
        powers[cell] = wj_cfar_survey_cell(plan, frame, cell / plan.size[1], cell % plan.size[1], &own);
    for (int axis = 0; axis < 2; axis++) {
        add_warp(&of_block.contrast[axis], own.contrast[axis]);
        add_warp(&of_block.pairs[axis], own.pairs[axis]);
    }
    __syncthreads();
    if (const unsigned axis = threadIdx.x; axis < 2) {
        atomicAdd(&counts->survey.contrast[axis], of_block.contrast[axis]);
        atomicAdd(&counts->survey.pairs[axis], of_block.pairs[axis]);
    }
}

// A row of blocks for each channel.
__global__ void weigh_channels(wj_cfar_plan plan, const float *frame, unsigned long long *loudness)
{
    const size_t cells = wj_cfar_cells(plan);
    unsigned long long own = 0;
    for (size_t cell = global_thread(); cell < cells; cell += gridDim.x * blockDim.x)
        own += wj_cfar_loudness(plan, frame, blockIdx.y * cells + cell);
    add_warp(&loudness[blockIdx.y], own);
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

wj_status clear(wj_node *node, void *memory, size_t bytes)
{
    return wj_cuda(cudaMemsetAsync(memory, 0, bytes, stream_of(node)), "clear memory", node->error);
}

wj_status test_and_fetch(wj_node *node)
{
    const wj_detector &detector = *static_cast<wj_detector *>(node->setup);
    const searcher &self = *static_cast<searcher *>(node->state);
    if (self.has_levels) {
        test_cells<<<blocks_for(wj_cfar_cells(detector.plan), max_threads), max_threads, 0,
                     stream_of(node)>>>(detector.plan, detector.powers, self);
        WJ_TRY(wj_launched(node->error));
    }
    return node->host->download(node, self.found, self.counts, sizeof *self.found);
}

// A survey seldom changes the levels. So the search is made at once with those that there are, and most
// frames wait for the device only once.
wj_status survey(wj_node *node, const float *frame, wj_cfar_survey *sums)
{
    constexpr unsigned cells_per_thread = 16;
    const wj_detector &detector = *static_cast<wj_detector *>(node->setup);
    const wj_cfar_plan &plan = detector.plan;
    const searcher &self = *static_cast<searcher *>(node->state);
    const size_t cells = wj_cfar_cells(plan), loudness_bytes = plan.channels * sizeof *self.loudness;
    WJ_TRY(clear(node, self.counts, sizeof *self.counts));
    survey_cells<<<blocks_for(cells, max_threads), max_threads, 0, stream_of(node)>>>(
        plan, frame, detector.powers, self.counts);
    WJ_TRY(wj_launched(node->error));
    if (plan.channels > 1) {
        WJ_TRY(clear(node, self.loudness, loudness_bytes));
        weigh_channels<<<dim3(blocks_for(cells, cells_per_thread * max_threads), plan.channels), max_threads,
                         0, stream_of(node)>>>(plan, frame, self.loudness);
        WJ_TRY(wj_launched(node->error));
    }
    WJ_TRY(test_and_fetch(node));
    *sums = self.found->counts.survey;
    return plan.channels > 1 ? node->host->download(node, detector.loudness, self.loudness, loudness_bytes)
                             : WJ_OK;
}

wj_status search(wj_node *node, bool has_new_levels, uint32_t *count)
{
    const wj_detector &detector = *static_cast<wj_detector *>(node->setup);
    searcher &self = *static_cast<searcher *>(node->state);
    if (has_new_levels) {
        self.has_levels = true;
        WJ_TRY(node->host->upload(node, self.levels, detector.levels, sizeof detector.levels));
        WJ_TRY(clear(node, self.counts, sizeof *self.counts));
        WJ_TRY(test_and_fetch(node));
    }
    *count = self.found->counts.hits;
    const size_t bytes = *count * sizeof(wj_cfar_hit);
    if (bytes > sizeof self.found->first_hits)
        return node->host->download(node, detector.hits, self.hits, bytes);
    memcpy(detector.hits, self.found->first_hits, bytes);
    return WJ_OK;
}

wj_status create(wj_node *node, const wj_value *)
{
    wj_detector &detector = *static_cast<wj_detector *>(node->setup);
    auto *self = allocate<searcher>(node, WJ_MEMORY_HOST, 1);
    WJ_TRY(node->error->status);
    node->state = self;
    const size_t bytes = sizeof(findings) + wj_cfar_most_hits(detector.plan) * sizeof(wj_cfar_hit);
    auto *on_device = reinterpret_cast<findings *>(allocate<char>(node, WJ_MEMORY_LOCAL, bytes));
    WJ_TRY(node->error->status);
    self->counts = &on_device->counts;
    self->hits = on_device->first_hits;
    self->found = allocate<findings>(node, WJ_MEMORY_HOST, 1);
    self->levels = allocate<wj_cfar_level>(node, WJ_MEMORY_LOCAL, WJ_CFAR_MAX_CELLS + 1);
    self->loudness = allocate<unsigned long long>(node, WJ_MEMORY_LOCAL, detector.plan.channels);
    detector.survey = survey;
    detector.search = search;
    if (detector.locator)
        WJ_TRY(wj_locator_use_device(node, detector.locator));
    return wj_detector_create(node);
}

const kernel_list kernels(survey_cells, weigh_channels, test_cells);

} // namespace

const wj_half wj_cfar_cuda = {
    .size = sizeof(wj_half), .name = "cfar", .create = create, .consume = wj_detector_consume};
