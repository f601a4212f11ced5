#include "control/midi_claims.h"

#include "base/digest.h"
#include "control/learn.h"

enum { USED = 1 << 0, PASSED_ON = 1 << 1 };

typedef uint8_t claims[WJ_CONTROL_KINDS][WJ_MIDI_CHANNELS][WJ_MIDI_NUMBERS + 1];

static void claim(claims all, wj_midi_control control, uint8_t how)
{
    const bool is_pair = control.kind == WJ_CONTROL_CC14;
    for (int channel = 1; channel <= WJ_MIDI_CHANNELS; channel++) {
        if (control.channel && control.channel != channel)
            continue;
        uint8_t *numbers = all[is_pair ? WJ_CONTROL_CC : control.kind][channel - 1];
        numbers[control.number] |= how;
        if (is_pair)
            numbers[control.number + WJ_MIDI_PAIRS] |= how;
    }
}

// A fader that reached a synthesiser until it was learnt would leave that at some value for good. A note
// leaves nothing behind.
static void claim_candidates(claims all, wj_midi_role role)
{
    for (int number = 0; number < WJ_MIDI_NUMBERS; number++) {
        const wj_midi_control controller = {WJ_CONTROL_CC, number},
                              program = {WJ_CONTROL_PROGRAM, number + 1};
        claim(all, controller, wj_learn_suits(role, controller, WJ_MIDI_LOWEST_ON) ? USED : 0);
        claim(all, program, wj_learn_suits(role, program, 0) ? USED : 0);
    }
}

void wj_midi_claim(const wj_osc *osc, wj_midi_filter *filter)
{
    const wj_learnt *learnt = osc->host.learnt;
    const bool is_learning = osc->learning.to[0];
    const uint64_t stamp = wj_digest(wj_digest(wj_digest(1, osc->loads), learnt ? learnt->changes : 0),
                                     is_learning ? osc->learning.role + 1 : 0);
    if (!osc->graph || stamp == filter->stamp)
        return;
    filter->stamp = stamp;

    const wj_preset *preset = osc->graph->preset;
    claims all = {0};
    for (size_t i = 0; i < preset->midi_map_count; i++)
        claim(all, preset->midi_map[i].control, preset->midi_map[i].passes_on ? PASSED_ON : USED);
    for (size_t i = 0; learnt && i < learnt->count; i++)
        claim(all, learnt->controls[i].control, learnt->controls[i].is_idle ? 0 : USED);
    if (is_learning)
        claim_candidates(all, osc->learning.role);
    for (size_t kind = 0; kind < WJ_CONTROL_KINDS; kind++)
        for (size_t channel = 0; channel < WJ_MIDI_CHANNELS; channel++)
            for (size_t number = 0; number <= WJ_MIDI_NUMBERS; number++)
                filter->is_used_up[kind][channel][number] = all[kind][channel][number] == USED;
}
