// A plugin that has only MIDI. It moves notes by `semitones`.
#include <warpjack/plugin.h>

#include <stdlib.h>

enum { SEMITONES, FORGETS, FAILS, LAST_PROGRAM, ROWS };

static const wj_param params[] = {
    [SEMITONES] = {"semitones", WJ_INTEGER, 0, NULL, -24, 24, .help = "how far"},
    [FORGETS] = {"forgets", WJ_SWITCH, .help = "drops every note-off"},
    [FAILS] = {"fails", WJ_SWITCH, WJ_LIVE, .help = "has 'process' fail"},
    [LAST_PROGRAM] = {"last_program", WJ_INTEGER, WJ_LIVE, NULL, 0, 127, 127, .help = "a higher one aborts"},
    {0},
};

static wj_status configure(wj_node *node, const wj_value *values)
{
    (void)values;
    node->takes_midi = node->makes_midi = true;
    node->coefficient_bytes = ROWS * sizeof(int);
    return WJ_OK;
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    (void)node;
    for (size_t row = SEMITONES; row < ROWS; row++)
        ((int *)coefficients)[row] = (int)wj_number(&values[row]);
}

static wj_status process(wj_node *node, const wj_block *block)
{
    const int *numbers = block->coefficients;
    for (uint32_t i = 0; i < block->midi_in->count; i++) {
        wj_midi_event event = block->midi_in->events[i];
        if (event.bytes[0] == WJ_PROGRAM && event.bytes[1] > numbers[LAST_PROGRAM])
            abort();
        if (event.bytes[0] < WJ_KEY_PRESSURE)
            event.bytes[1] = (uint8_t)(event.bytes[1] + numbers[SEMITONES]); // which may leave the keyboard
        if (!numbers[FORGETS] || event.bytes[0] >= WJ_NOTE_ON)
            wj_midi_add(block->midi_out, event);
    }
    return numbers[FAILS] ? wj_fail(node->error, WJ_FAILED, "it was told to fail") : WJ_OK;
}

const wj_plugin wj_plugin_entry = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "transpose",
    .summary = "Moves notes",
    .flags = WJ_MIDI_ONLY,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &(const wj_half){.size = sizeof(wj_half), .name = "transpose", .process = process},
    .configure = configure,
    .derive = derive,
};
