#include "delay_lines.cuh"
#include "plugins/audio/delay.h"

namespace
{

wj_status process(wj_node *node, const wj_block *block)
{
    return run_delay_lines(node, static_cast<wj_delay_setup *>(node->setup)->lines, *block);
}

const kernel_list kernels(delay_channels);

} // namespace

const wj_half wj_delay_cuda = {
    .size = sizeof(wj_half), .name = "delay", .create = wj_delay_create, .process = process};
