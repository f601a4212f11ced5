// The atoms that pass between the host and a plugin: MIDI, the transport, and the paths of files.
#pragma once

#include "plugins/lv2/unit.h"

#include <lv2/atom/forge.h>

// The numbers of the URIs in them, which only the loader may look up.
typedef struct wj_lv2_words {
    LV2_Atom_Forge forge;
    LV2_URID midi;
    LV2_URID position, frame, speed, bar, bar_beat, beat_unit, beats_per_bar, beats_per_minute;
    LV2_URID set, get, property, value;
} wj_lv2_words;

typedef struct wj_lv2_report {
    LV2_URID parameter;
    bool has_come;
    char path[PATH_MAX];
} wj_lv2_report;

void wj_lv2_words_init(wj_lv2_words *words);

// [process] These add an event to a unit's next run, in the order of their frames.
void wj_lv2_send_midi(wj_lv2_unit *unit, const wj_lv2_words *words, wj_midi_event event);
void wj_lv2_send_position(wj_lv2_unit *unit, const wj_lv2_words *words, const wj_transport *transport);
// [process] Whether a plugin could not foresee `now` from the period before, which had `frames`.
bool wj_lv2_has_transport_changed(const wj_transport *before, const wj_transport *now, uint32_t frames,
                                  double rate_hz);
// [process] Merges the MIDI of the unit's last run, which began at the period's frame `first`, into `midi`.
void wj_lv2_collect_midi(const wj_lv2_unit *unit, const wj_lv2_words *words, uint32_t first, uint32_t frames,
                         wj_midi *midi);

// [loader] Sets a file parameter in the unit's next run, or with NULL asks for its path.
void wj_lv2_send_path(wj_lv2_unit *unit, const wj_lv2_words *words, LV2_URID parameter, const char *path);
// [loader] Updates `report` if the unit's last run has told the path of its parameter.
void wj_lv2_read_report(const wj_lv2_unit *unit, const wj_lv2_words *words, wj_lv2_report *report);
