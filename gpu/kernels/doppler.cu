#include "launch.cuh"
#include "plugins/radar/doppler/mapper.h"

namespace
{

// The ring and the map run along the cells, and a transform along the pulses. So a block turns a square of
// both through shared memory, and every warp reads and writes neighbours.
constexpr unsigned side = warp_size, tile_rows = 8;

template <typename Read, typename Write>
__device__ void turn_tile(wj_doppler_plan plan, bool reads_along_cells, Read read, Write write)
{
    __shared__ wj_complex tile[side][side + 1];
    const size_t first_cell = static_cast<size_t>(blockIdx.x) * side;
    const auto visit = [&](bool along_cells, auto action) {
        for (unsigned row = threadIdx.y; row < side; row += tile_rows) {
            const unsigned x = along_cells ? threadIdx.x : row, y = along_cells ? row : threadIdx.x;
            if (first_cell + x < plan.cells && blockIdx.y * side + y < plan.fft_size)
                action(tile[y][x], first_cell + x, blockIdx.y * side + y);
        }
    };
    visit(reads_along_cells, [&](wj_complex &value, size_t cell, uint32_t i) { value = read(cell, i); });
    __syncthreads();
    visit(!reads_along_cells, [&](wj_complex &value, size_t cell, uint32_t i) { write(cell, i, value); });
}

__global__ void pad(wj_doppler_plan plan, wj_complex *padded, const wj_complex *ring, const float *weights,
                    uint32_t first_slot)
{
    turn_tile(
        plan, true,
        [&](size_t cell, uint32_t i) { return wj_doppler_point(plan, ring, weights, first_slot, cell, i); },
        [&](size_t cell, uint32_t i, wj_complex value) { padded[cell * plan.fft_size + i] = value; });
}

__global__ void place(wj_doppler_plan plan, wj_complex *map, const wj_complex *transformed)
{
    turn_tile(
        plan, false, [&](size_t cell, uint32_t i) { return transformed[cell * plan.fft_size + i]; },
        [&](size_t cell, uint32_t i, wj_complex value) { map[wj_doppler_place(plan, cell, i)] = value; });
}

wj_status store(wj_node *node, uint32_t slot, const wj_complex *pulses, size_t count)
{
    const wj_mapper &self = *static_cast<wj_mapper *>(node->setup);
    const size_t cells = self.plan.cells;
    return wj_cuda(cudaMemcpyAsync(self.ring + slot * cells, pulses, count * cells * sizeof *pulses,
                                   cudaMemcpyDeviceToDevice, stream_of(node)),
                   "keep pulses", node->error);
}

wj_status transform(wj_node *node, uint32_t first_slot)
{
    const wj_mapper &self = *static_cast<wj_mapper *>(node->setup);
    auto *weights = static_cast<float *>(node->state);
    const dim3 blocks(blocks_for(self.plan.cells, side), blocks_for(self.plan.fft_size, side)),
        threads(side, tile_rows);
    if (self.has_new_weights)
        WJ_TRY(node->host->upload(node, weights, self.weights, self.plan.pulses * sizeof(float)));
    pad<<<blocks, threads, 0, stream_of(node)>>>(self.plan, self.padded, self.ring, weights, first_slot);
    WJ_TRY(wj_launched(node->error));
    WJ_TRY(node->host->run_fft(node, self.fft, self.padded, self.transformed));
    place<<<blocks, threads, 0, stream_of(node)>>>(self.plan, self.map, self.transformed);
    return wj_launched(node->error);
}

wj_status create(wj_node *node, const wj_value *)
{
    wj_mapper &self = *static_cast<wj_mapper *>(node->setup);
    self.store = store;
    self.transform = transform;
    node->state = allocate<float>(node, WJ_MEMORY_LOCAL, self.plan.pulses);
    WJ_TRY(wj_mapper_create(node, self.plan.cells));
    return node->host->run_fft(node, self.fft, self.padded, self.transformed); // loads cuFFT's kernels now
}

const kernel_list kernels(pad, place);

} // namespace

const wj_half wj_doppler_cuda = {.size = sizeof(wj_half),
                                 .name = "doppler",
                                 .create = create,
                                 .consume = wj_mapper_consume,
                                 .flush = wj_mapper_flush};
