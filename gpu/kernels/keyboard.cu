#include "keyboard.cuh"
#include "launch.cuh"
#include "lowest.cuh"

namespace
{

// One block, with a thread for each voice. The messages lie across the bus, so they are fetched together.
__global__ void __launch_bounds__(WJ_MAX_NOTES)
    play_notes(wj_keyboard keyboard, float *samples, wj_block block)
{
    __shared__ wj_midi_event events[WJ_MAX_MIDI_EVENTS];
    const wj_bank *bank = &keyboard.bank;
    const uint32_t v = threadIdx.x, voices = bank->notes.count, count = block.midi_in->count;
    const wj_voice_rule rule = *static_cast<const wj_voice_rule *>(block.coefficients);
    wj_controls controls = *keyboard.controls;
    wj_note note = v < voices ? keyboard.notes[v] : wj_note{};
    for (uint32_t i = v; i < count; i += blockDim.x)
        events[i] = block.midi_in->events[i];
    __syncthreads();

    for (uint32_t i = 0, played = 0;; i++) {
        const uint32_t until = i < count ? events[i].frame : block.frames;
        wj_note_play(bank, v, rule, &controls, &note, played, until, samples + v, voices);
        played = until;
        if (i == count)
            break;
        if ((events[i].bytes[0] & 0xF0) != WJ_NOTE_ON) {
            wj_controls_follow(&controls, events[i]);
            wj_note_follow(bank, &controls, &note, events[i]);
        } else if (find_lowest(v < voices ? wj_note_rank(&note, v, events[i]) : UINT64_MAX) % WJ_MAX_NOTES ==
                   v) {
            wj_note_start(bank, &note, events[i]);
        }
    }
    if (v < voices)
        keyboard.notes[v] = note;
    if (v == 0)
        *keyboard.controls = controls;
}

// A warp for each frame.
__global__ void sum_notes(wj_bank bank, float *samples, wj_block block)
{
    const size_t frame = global_thread() / warp_size;
    const unsigned lane = threadIdx.x % warp_size;
    if (frame >= block.frames)
        return;
    float sum = 0, *row = samples + frame * bank.notes.count;
    for (uint32_t v = lane; v < bank.notes.count; v += warp_size) {
        sum += row[v];
        row[v] = 0;
    }
    for (unsigned offset = warp_size / 2; offset > 0; offset /= 2)
        sum += __shfl_xor_sync(~0U, sum, offset);
    for (size_t channel = lane; channel < bank.channels; channel += warp_size)
        block.out[channel * block.frames + frame] = sum;
}

const kernel_list kernels(play_notes, sum_notes);

} // namespace

wj_status launch_keyboard(wj_node *node, const wj_keyboard &keyboard, float *samples, const wj_block &block)
{
    const unsigned threads = blocks_for(keyboard.bank.notes.count, warp_size) * warp_size;
    play_notes<<<1, threads, 0, stream_of(node)>>>(keyboard, samples, block);
    sum_notes<<<blocks_for(block.frames, max_threads / warp_size), max_threads, 0, stream_of(node)>>>(
        keyboard.bank, samples, block);
    return wj_launched(node->error);
}
