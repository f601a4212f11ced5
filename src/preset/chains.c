#include "preset/chains.h"

#include "isolation/stand_in.h"

#include <string.h>

static void count_uses(const wj_wiring *wiring, size_t *uses)
{
    for (size_t t = 0; t < wiring->count; t++)
        if (wiring->taps[t].node != WJ_INPUT_NODE)
            uses[wiring->taps[t].node]++;
}

// A crash silences the whole child. So two nodes share one only if the first feeds nothing but the second,
// and that hears nothing else: then no other path goes through either.
static void link_nodes(wj_preset *preset)
{
    size_t uses[WJ_MAX_NODES] = {0};
    wj_node_spec *end = preset->nodes + preset->node_count;
    count_uses(&preset->output, uses);
    if (preset->midi_out.origin)
        uses[preset->midi_out.from]++;
    for (const wj_node_spec *spec = preset->nodes; spec < end; spec++) {
        count_uses(&spec->from, uses);
        if (spec->midi.from != WJ_INPUT_NODE)
            uses[spec->midi.from]++;
    }
    for (wj_node_spec *spec = preset->nodes; spec < end; spec++) {
        const int source =
            spec->from.count == 1 && spec->midi.from == WJ_INPUT_NODE ? spec->from.taps->node : WJ_INPUT_NODE;
        if (source == WJ_INPUT_NODE || uses[source] > 1 || wj_has_frames(spec->plugin) ||
            !wj_stand_in_of(spec->plugin) || !wj_stand_in_of(preset->nodes[source].plugin))
            continue;
        spec->previous_in_chain = &preset->nodes[source];
        preset->nodes[source].next_in_chain = spec;
    }
}

// A chain goes where its last node was. By then all that its nodes take from has run, and nothing else takes
// from the others.
void wj_preset_link_chains(wj_preset *preset)
{
    size_t order[WJ_MAX_NODES], placed = 0;
    link_nodes(preset);
    for (size_t n = 0; n < preset->node_count; n++) {
        const wj_node_spec *spec = &preset->nodes[preset->order[n]];
        if (spec->next_in_chain)
            continue;
        while (spec->previous_in_chain)
            spec = spec->previous_in_chain;
        for (; spec; spec = spec->next_in_chain)
            order[placed++] = (size_t)(spec - preset->nodes);
    }
    if (placed > 0)
        memcpy(preset->order, order, placed * sizeof *order);
}
