// The units that a table may give its numbers, and the words of the names and titles that give them.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum wj_quantity { WJ_PLAIN_NUMBER, WJ_METRES, WJ_DEGREES, WJ_SECONDS } wj_quantity;

typedef struct wj_unit {
    wj_quantity quantity;
    double size;       // in metres, degrees or seconds
    const char *name;  // for messages
    const char *words; // that stand for it
} wj_unit;

// The unit that this word stands for, in either case, or NULL.
const wj_unit *wj_unit_find(const char *word);
// "metres", "degrees" or "seconds"
const char *wj_quantity_name(wj_quantity quantity);

// Whether `word` is one of those in `list`, which spaces part. Case is ignored.
bool wj_is_among(const char *word, const char *list);

enum { WJ_MAX_WORDS = 48, WJ_WORD_BYTES = 24 };

// "StageAngle_2 (°)" has the words stage, angle, 2 and °.
typedef struct wj_words {
    struct {
        char text[WJ_WORD_BYTES]; // in lower case
        char before, after;       // the characters that touch it, or 0
        bool starts_clause; // a comma, a semicolon, a full stop or a bracket has come since the last word
    } at[WJ_MAX_WORDS];
    size_t count;
} wj_words;

void wj_words_split(wj_words *words, const char *text);
// The unit that a column's name ends with, as in "x_mm", "x [mm]" and "x in mm", or NULL.
const wj_unit *wj_unit_of_name(const wj_words *name);

// How surely a title or a comment gives the unit of the whole table.
typedef enum wj_sureness {
    WJ_UNIT_ABSENT,    // "60 mm across"
    WJ_UNIT_MENTIONED, // "the mm version"
    WJ_UNIT_IMPLIED,   // "positions in mm", "positions (mm)"
    WJ_UNIT_DECLARED,  // "units: mm"
} wj_sureness;

// The same for one word of it, which must stand for a unit.
wj_sureness wj_unit_sureness(const wj_words *title, size_t word);
