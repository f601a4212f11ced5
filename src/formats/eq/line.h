// The words and numbers of one line of an equaliser's file.
#pragma once

#include "dsp/curve.h"

#include <limits.h>

#define WJ_EQ_MAX_GAIN_DB 120

enum { WJ_DECIMAL_POINT = 1, WJ_DECIMAL_COMMA = 2 };

typedef struct wj_eq_line {
    const char *at;
    unsigned marks; // the decimal marks that its numbers have had so far
    wj_error *error;
} wj_eq_line;

// A frequency as written. "1,250 Hz" gives 1.25 and a doubtful mark: it may also be 1250.
typedef struct wj_eq_frequency {
    double hz;
    unsigned doubtful_mark;
} wj_eq_frequency;

// Each of these moves past what it names and the spaces after it, or returns false and stays.
// Words match in either case, and a space in them matches any number of spaces.
bool wj_eq_take(wj_eq_line *line, const char *words);
bool wj_eq_take_filter_label(wj_eq_line *line); // "Filter:" or "Filter 12:"
bool wj_eq_take_number(wj_eq_line *line, double *number);
bool wj_eq_take_frequency(wj_eq_line *line, wj_eq_frequency *frequency);

// Fails with a message that quotes the rest of the line.
wj_status wj_eq_expected(const wj_eq_line *line, const char *what);

// What a `Filter:` line says, from its type on. What it does not say is NaN.
typedef struct wj_eq_settings {
    const struct wj_eq_kind *kind;
    wj_eq_frequency frequency;
    double gain_db, q, octaves, slope_db;
} wj_eq_settings;

wj_status wj_eq_read_settings(wj_eq_line *line, wj_eq_settings *settings);
// Whether this type of filter is a peak or a shelf.
bool wj_eq_has_gain(const char *type);

// How settings are to be understood.
typedef struct wj_eq_reading {
    double rate_hz;
    unsigned marks;         // the decimal marks in use around them, which may settle a doubtful frequency
    bool shelves_by_corner; // the Fc of `LS` and `HS` with a Q
} wj_eq_reading;

typedef enum wj_eq_outcome {
    WJ_EQ_BAND,
    WJ_EQ_SHELF_WITH_Q, // a band that depends on `shelves_by_corner`
    WJ_EQ_BLANK,        // no band: a slot that was never filled in
    WJ_EQ_WIDTH_OF_0,   // no band, though it was meant to do something
} wj_eq_outcome;

wj_status wj_eq_interpret(wj_eq_settings settings, wj_eq_reading reading, wj_band *band,
                          wj_eq_outcome *outcome, wj_error *error);

// These read what follows `GraphicEQ:` and `Include:`. `including` is the real path of the line's own file.
wj_status wj_eq_read_curve(wj_eq_line *line, double rate_hz, wj_curve_fit *fit);
wj_status wj_eq_read_include(const wj_eq_line *line, const char *including, char path[PATH_MAX]);

enum { WJ_EQ_ROW_BYTES = 1024 };

bool wj_eq_is_table_header(const char *text);
// In these, `header` is NULL if there has been none.
bool wj_eq_is_table_row(const char *header, const char *text);
// Writes what would follow `Filter:` for the same filter.
wj_status wj_eq_spell_row(const char *header, const wj_eq_line *line, char text[WJ_EQ_ROW_BYTES]);
