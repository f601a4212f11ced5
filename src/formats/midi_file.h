// Standard MIDI Files of type 0 and 1, with their tempo map.
#pragma once

#include <warpjack/plugin.h>

enum { WJ_MAX_MIDI_FILE_BYTES = 16 * 1000 * 1000, WJ_MAX_MIDI_FILE_HOURS = 24 };

typedef struct wj_midi_entry {
    enum { WJ_ENTRY_MESSAGE, WJ_ENTRY_TEMPO, WJ_ENTRY_METER, WJ_ENTRY_END } kind;
    uint32_t order; // within the file, which decides between entries of one tick
    uint64_t tick;
    double time_s;
    union {
        wj_midi_event message; // without a frame
        double quarter_s;      // how long a quarter note lasts
        struct {
            uint32_t beats, unit;
        } meter;
    };
} wj_midi_entry;

typedef struct wj_midi_file {
    wj_midi_entry *entries; // of all tracks, by time. The last is the end of the longest track.
    size_t count;
} wj_midi_file;

#define WJ_DEFAULT_QUARTER_S 0.5

// Whatever the result, the caller frees `file->entries`.
wj_status wj_midi_file_load(const char *path, wj_midi_file *file, wj_error *error);
