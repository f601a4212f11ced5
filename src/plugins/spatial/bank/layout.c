// Turns the loaded filters into a bank's shape.
#include "dsp/units.h"
#include "plugins/audio/convolve/temporary.h"
#include "plugins/spatial/bank/setup.h"

// Past these, a longer block saves a still input little, and costs a moving one its transforms.
enum { LONGEST_CPU_FFT = 8192, LONGEST_DEVICE_FFT = 2048 };

wj_status wj_bank_make_room(wj_node *node, size_t sets)
{
    wj_bank *bank = node->setup;
    const size_t count = sets * node->out_channels;
    if (count > WJ_MOST_RESPONSES)
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "%zu sets of %u responses are more than the limit of %d in all", sets,
                       node->out_channels, WJ_MOST_RESPONSES);
    bank->shape = (wj_bank_shape){node->in_channels, node->out_channels, (uint32_t)sets};
    bank->loaded.filters = wj_allocate_temporary(node, count * sizeof *bank->loaded.filters);
    bank->loaded.routes = wj_allocate_temporary(node, count * sizeof *bank->loaded.routes);
    return node->error->status;
}

wj_status wj_bank_take_responses(wj_node *node)
{
    wj_bank *bank = node->setup;
    wj_bank_shape *shape = &bank->shape;
    bank->responses =
        wj_allocate_temporary(node, (size_t)shape->sets * shape->outputs * sizeof *bank->responses);
    WJ_TRY(node->error->status);
    shape->taps = 1;
    for (uint32_t i = 0; i < bank->loaded.route_count; i++) {
        const wj_route route = bank->loaded.routes[i];
        const wj_fir filter = bank->loaded.filters[route.filter];
        bank->responses[(size_t)route.input * shape->outputs + route.output] = filter;
        shape->taps = filter.end > shape->taps ? filter.end : shape->taps;
    }
    node->tail_frames = bank->loaded.taps;
    return WJ_OK;
}

// The transform of the next level: 4 to 16 times as long, and with two partitions or more. 0 if there is
// none.
static uint32_t next_size(uint32_t size, uint32_t longest, uint32_t taps)
{
    uint32_t next = 16 * size >= longest ? longest : 8 * size;
    while (next >= 4 * size && 3 * next / 2 > taps)
        next /= 2;
    return next >= 4 * size ? next : 0;
}

// In the block of a transform.
static uint32_t periods_in(uint32_t size, uint32_t period)
{
    const uint32_t periods = size / 2 / period;
    return periods > 1 ? periods : 1;
}

void wj_bank_lay_out(wj_node *node, double fade_ms)
{
    wj_bank_shape *shape = &((wj_bank *)node->setup)->shape;
    const uint32_t period = node->period,
                   fade_frames = (uint32_t)fmax(1, round(fade_ms * node->rate_hz / 1000));
    shape->voicing = wj_voicing_make(period, fade_frames, wj_ramp_frames(node->rate_hz));
    for (uint32_t size = (uint32_t)wj_next_power_of_two(2 * (size_t)period), next = 0; size; size = next) {
        next = next_size(size, node->on_device ? LONGEST_DEVICE_FFT : LONGEST_CPU_FFT, shape->taps);
        const uint32_t periods = periods_in(size, period), block = periods * period,
                       first_tap = block - period;
        const uint32_t end_tap = next ? (periods_in(next, period) - 1) * period : shape->taps;
        const wj_level sizes = {size,      periods, block, (end_tap - first_tap - 1) / block + 1,
                                first_tap, end_tap};
        shape->levels[shape->level_count++] = (wj_bank_level){sizes, shape->bins, shape->sums, shape->frames};
        shape->bins += sizes.partitions * (size / 2);
        shape->sums += size / 2;
        shape->frames += block;
        shape->history = size;
    }
}
