#include "plugins/audio/oscillator/keyboard.h"

#include <string.h>

WJ_REALTIME static void play_notes(const wj_keyboard *keyboard, const wj_block *block, uint32_t first,
                                   uint32_t end)
{
    const wj_voice_rule *rule = block->coefficients;
    for (uint32_t v = 0; first < end && v < keyboard->bank.notes.count; v++)
        wj_note_play(&keyboard->bank, v, *rule, keyboard->controls, &keyboard->notes[v], first, end,
                     block->out, 1);
}

WJ_REALTIME static void take_message(const wj_keyboard *keyboard, wj_midi_event event)
{
    const wj_bank *bank = &keyboard->bank;
    if ((event.bytes[0] & 0xF0) == WJ_NOTE_ON) {
        uint64_t lowest = UINT64_MAX;
        for (uint32_t v = 0; v < bank->notes.count; v++) {
            const uint64_t rank = wj_note_rank(&keyboard->notes[v], v, event);
            lowest = rank < lowest ? rank : lowest;
        }
        wj_note_start(bank, &keyboard->notes[lowest % WJ_MAX_NOTES], event);
        return;
    }
    wj_controls_follow(keyboard->controls, event);
    for (uint32_t v = 0; v < bank->notes.count; v++)
        wj_note_follow(bank, keyboard->controls, &keyboard->notes[v], event);
}

WJ_REALTIME wj_status wj_keyboard_process(const wj_keyboard *keyboard, const wj_block *block)
{
    const wj_midi *midi = block->midi_in;
    const size_t bytes = block->frames * sizeof *block->out;
    uint32_t played = 0;
    memset(block->out, 0, bytes);
    for (const wj_midi_event *event = midi->events; event < midi->events + midi->count; event++) {
        play_notes(keyboard, block, played, event->frame);
        played = event->frame;
        take_message(keyboard, *event);
    }
    play_notes(keyboard, block, played, block->frames);
    for (size_t c = 1; c < keyboard->bank.channels; c++)
        memcpy(block->out + c * block->frames, block->out, bytes);
    return WJ_OK;
}
