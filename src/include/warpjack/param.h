// Parameter tables and their values. Include <warpjack/plugin.h>, not this file.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WJ_MAX_MESSAGE_FIELDS 8

typedef enum wj_type {
    WJ_NUMBER,
    WJ_INTEGER,
    WJ_SWITCH,   // 0 or 1
    WJ_CHOICE,   // an index into `choices`
    WJ_FILE_IN,  // a file that the node reads
    WJ_FILE_OUT, // a file that the node writes
    WJ_RECORD,   // a mapping of `fields`
    WJ_TEXT,
    // Not a value but an event of a frame plugin, whose `fields` are up to WJ_MAX_MESSAGE_FIELDS numbers. It
    // comes in through `receive`, or as a WJ_READOUT goes out through `announce`. Without fields, it is a
    // trigger.
    WJ_MESSAGE,
} wj_type;

enum wj_param_flags {
    WJ_LIVE = 1 << 0,        // may change while running; reaches the node through `derive`
    WJ_PER_CHANNEL = 1 << 1, // one value for each output channel
    WJ_REQUIRED = 1 << 2,
    WJ_OPTIONAL = 1 << 3,    // has no default: look at `given`
    WJ_READOUT = 1 << 4,     // written by the node, read by users
    WJ_LIST = 1 << 5,        // any number of `items`: records, files, or the rows of a matrix of numbers
    WJ_PER_VOICE = 1 << 6,   // one value for each voice; a node has as many as the longest of these keys
    WJ_PATTERN = 1 << 7,     // a path with {braces} or * may stand for several files: see `declare_input`
    WJ_PRESET_ONLY = 1 << 8, // only the preset's own text can give it
    WJ_LOGARITHMIC = 1 << 9, // its fader is logarithmic, whatever its unit and range
    // A live number that is a button, and is never kept. Its value has two numbers: the one that was sent
    // last, and a serial that is new for each press and 0 before the first. A press is any number but the
    // default.
    WJ_TRIGGER = 1 << 10,
    WJ_PER_INSTANCE = 1 << 11, // a readout in a record, with a value for each of the node's `instances`
    WJ_ENUMERATED = 1 << 12,   // only its `points` make sense, so the page offers a list of them
    WJ_PER_INPUT = 1 << 13,    // one value for each input channel; not for a readout
    WJ_OWNER_ONLY = 1 << 14,   // the preset and --set can give it, but the network cannot
    WJ_UP_TO_LENGTH = 1 << 15, // a fixed key that may have fewer numbers than its `length`
};

// A number of a key that may be written as a word.
typedef struct wj_scale_point {
    const char *label;
    double number;
} wj_scale_point;

// One row of a plugin's table, which ends with a row of zeros. Preset checks, OSC and the listing of
// plugins all come from this table.
//
// A record or list is marked WJ_LIVE if any number in it is. The length of a list is never live.
typedef struct wj_param {
    const char *name;
    wj_type type;
    uint32_t flags;
    const char *unit; // or NULL
    double min, max;  // of a number or an integer. A choice may have a `max`, where a fader ends.
    double initial;
    const char *help;              // one line
    const char *follows;           // an earlier key, whose value this one has until it is given its own
    const char *const *choices;    // ends with NULL; of an integer, words that stand for 0, 1...
    const struct wj_param *fields; // a table
    size_t length;                 // of a list of fixed length, such as x, y, z; 0 for a single value
    const char *instead_of;        // fixed keys, parted by spaces, that it puts aside if set from outside
    // What people call it; ends with NULL. The first is shown, and a preset may write any for `name`.
    const char *const *labels;
    const wj_scale_point *points; // of a number, an integer or a switch; ends with a row of zeros
    const void *reserved[1];      // rows sit in arrays, so they cannot grow
} wj_param;

// The value of one row, already checked against it. The host owns it.
typedef struct wj_value {
    bool given;   // false while it is the default
    size_t count; // of `numbers`, or of a list's `items`
    double *numbers;
    const char *text;        // of a file: its path, ready to open
    struct wj_value *fields; // of a record, in the order of its table
    const char *origin;      // where the user wrote it, for messages
    struct wj_value *items;  // of a list
    const void *reserved[1];
} wj_value;

static inline double wj_number(const wj_value *value)
{
    return value->numbers[0];
}

static inline uint32_t wj_count(const wj_value *value)
{
    return (uint32_t)value->numbers[0];
}

static inline bool wj_is_on(const wj_value *value)
{
    return value->numbers[0] != 0;
}
