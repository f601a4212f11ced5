// Values are binned in float64, as the definition demands. Even a slow GPU does that faster than they arrive.
#include "launch.cuh"
#include "plugins/measure/histogram.h"

namespace
{

using counter = unsigned long long; // what atomicAdd takes

constexpr unsigned shared_slots = 8192;
constexpr unsigned values_per_block = 32 * max_threads;

struct tally {
    wj_binning binning;
    const wj_run *runs;
    size_t run_count;
    size_t frame_values, covered_values; // in a frame, and in its runs
    counter *slots;
};

__global__ void clear(counter *slots, size_t count)
{
    if (global_thread() < count)
        slots[global_thread()] = 0;
}

// The run that holds the covered value number `place` of a frame.
__device__ wj_run find_run(const tally &self, size_t place)
{
    size_t low = 0;
    for (size_t high = self.run_count; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        if (self.runs[middle].before <= place)
            low = middle;
        else
            high = middle;
    }
    return self.runs[low];
}

// A block counts its share of the covered values in shared memory, as far as the slots fit there. Those
// counters have 32 bits, and carry straight into the totals.
__global__ void count_values(tally self, const float *frames, size_t values, size_t filled)
{
    __shared__ unsigned partial[shared_slots];
    const unsigned used = min(shared_slots, WJ_SLOT_FIRST_BIN + self.binning.bins);
    for (unsigned slot = threadIdx.x; slot < used; slot += blockDim.x)
        partial[slot] = 0;
    __syncthreads();

    const size_t first = static_cast<size_t>(blockIdx.x) * values_per_block;
    for (size_t i = first + threadIdx.x; i < first + values_per_block && i < values; i += blockDim.x) {
        const size_t frame = i / self.covered_values, place = i % self.covered_values;
        const wj_run run = find_run(self, place);
        const size_t at = run.offset + (place - run.before);
        if (at >= filled)
            continue;
        const uint32_t slot = wj_slot_of(self.binning, frames[frame * self.frame_values + at]);
        if (slot >= used)
            atomicAdd(&self.slots[slot], static_cast<counter>(run.weight));
        else if (atomicAdd(&partial[slot], run.weight) > UINT32_MAX - run.weight)
            atomicAdd(&self.slots[slot], counter{1} << 32);
    }
    __syncthreads();

    for (unsigned slot = threadIdx.x; slot < used; slot += blockDim.x)
        if (partial[slot] > 0)
            atomicAdd(&self.slots[slot], static_cast<counter>(partial[slot]));
}

wj_status create(wj_node *node, const wj_value *)
{
    wj_histogram &plan = *static_cast<wj_histogram *>(node->setup);
    auto *self = allocate<tally>(node, WJ_MEMORY_HOST, 1);
    auto *runs = allocate<wj_run>(node, WJ_MEMORY_LOCAL, plan.run_count);
    plan.slots = allocate<uint64_t>(node, WJ_MEMORY_LOCAL, wj_slot_count(&plan));
    WJ_TRY(node->error->status);
    node->state = self;
    const wj_run last = plan.run_count > 0 ? plan.runs[plan.run_count - 1] : wj_run{};
    *self = {.binning = plan.binning,
             .runs = runs,
             .run_count = plan.run_count,
             .frame_values = wj_shape_elements(node->in_shape),
             .covered_values = last.before + last.length,
             .slots = reinterpret_cast<counter *>(plan.slots)};
    return node->host->upload(node, runs, plan.runs, plan.run_count * sizeof *runs);
}

wj_status count_frames(wj_node *node, const float *frames, size_t count, size_t filled, bool are_first)
{
    const tally &self = *static_cast<tally *>(node->state);
    const size_t slots = wj_slot_count(static_cast<wj_histogram *>(node->setup));
    const size_t values = count * self.covered_values;
    if (are_first)
        clear<<<blocks_for(slots, max_threads), max_threads, 0, stream_of(node)>>>(self.slots, slots);
    if (values > 0)
        count_values<<<blocks_for(values, values_per_block), max_threads, 0, stream_of(node)>>>(
            self, frames, values, filled);
    return wj_launched(node->error);
}

wj_status consume(wj_node *node, const wj_batch *batch)
{
    return wj_histogram_consume(node, batch, count_frames);
}

const kernel_list kernels(clear, count_values);

} // namespace

const wj_half wj_histogram_cuda = {.size = sizeof(wj_half),
                                   .name = "histogram",
                                   .create = create,
                                   .consume = consume,
                                   .flush = wj_histogram_flush};
