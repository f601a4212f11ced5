// The types of a `Filter:` line, and what each means as a band of the Cookbook.
#include "formats/eq/line.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

static const double lowest_hz = 0.1, lowest_q = 0.001, highest_q = 1000;
static const double highest_audible_hz = 24000;
static const double usual_shelf_slope = 0.9; // the Cookbook's S, where a shelf is given no width

enum kind_flags {
    FIRST_ORDER = 1 << 0,
    BY_CORNER = 1 << 1, // given a slope, this shelf's Fc is its corner; given a Q, programs differ
};

typedef struct wj_eq_kind {
    const char *name;
    wj_band_type type;
    unsigned flags;
    double usual_q; // or 0
} wj_eq_kind;

// A name comes before any other that it starts with.
static const wj_eq_kind kinds[] = {
    {"PK", WJ_PEAK},
    {"PEQ", WJ_PEAK},
    {"Modal", WJ_PEAK},
    {"LP1", WJ_LOWPASS, FIRST_ORDER, WJ_BUTTERWORTH_Q},
    {"HP1", WJ_HIGHPASS, FIRST_ORDER, WJ_BUTTERWORTH_Q},
    {"LP Q", WJ_LOWPASS, .usual_q = WJ_BUTTERWORTH_Q},
    {"HP Q", WJ_HIGHPASS, .usual_q = WJ_BUTTERWORTH_Q},
    {"LP", WJ_LOWPASS, .usual_q = WJ_BUTTERWORTH_Q},
    {"HP", WJ_HIGHPASS, .usual_q = WJ_BUTTERWORTH_Q},
    {"BP", WJ_BANDPASS, .usual_q = WJ_BUTTERWORTH_Q},
    {"LSC", WJ_LOWSHELF},
    {"HSC", WJ_HIGHSHELF},
    {"LS Q", WJ_LOWSHELF},
    {"HS Q", WJ_HIGHSHELF},
    {"LS", WJ_LOWSHELF, BY_CORNER},
    {"HS", WJ_HIGHSHELF, BY_CORNER},
    {"NO", WJ_NOTCH, .usual_q = 30},
    {"Notch Q", WJ_NOTCH},
    {"Notch", WJ_NOTCH, .usual_q = 30},
    {"AP2", WJ_ALLPASS},
    {"AP", WJ_ALLPASS},
    {"All pass", WJ_ALLPASS},
    {0},
};

static bool is_shelf(const wj_eq_kind *kind)
{
    return kind->type == WJ_LOWSHELF || kind->type == WJ_HIGHSHELF;
}

// In "LP Q 2 Fc 90 Hz" the Q is a setting, and not part of the name.
static const wj_eq_kind *take_kind(wj_eq_line *line)
{
    for (const wj_eq_kind *kind = kinds; kind->name; kind++) {
        wj_eq_line ahead = *line;
        if (!wj_eq_take(&ahead, kind->name))
            continue;
        wj_eq_line further = ahead;
        double number = 0;
        if (wj_eq_take_number(&further, &number) && !(is_shelf(kind) && wj_eq_take(&further, "dB")))
            continue;
        *line = ahead;
        return kind;
    }
    return NULL;
}

bool wj_eq_has_gain(const char *type)
{
    const wj_eq_kind *kind = take_kind(&(wj_eq_line){type});
    return kind && wj_band_has_gain(kind->type);
}

static wj_status read_number(wj_eq_line *line, const char *name, const char *unit, double *number)
{
    if (!isnan(*number))
        return wj_fail(line->error, WJ_BAD_INPUT, "%s is given twice", name);
    if (*line->at == '(')
        return wj_fail(line->error, WJ_BAD_INPUT,
                       "%s in brackets could be negative, as accountants write it, or positive; remove them",
                       name);
    if (!wj_eq_take_number(line, number))
        return wj_eq_expected(line, "a number");
    return !unit || wj_eq_take(line, unit) ? WJ_OK : wj_eq_expected(line, unit);
}

static bool is_whole(const wj_eq_settings *settings)
{
    return !isnan(settings->frequency.hz + settings->gain_db + fmin(settings->q, settings->octaves));
}

// Equalizer APO passes over words after a filter. So do we, once it lacks nothing, unless they could be more
// of its last number, or another command, or be meant to turn it off.
static bool take_remark(wj_eq_line *line, const wj_eq_settings *settings)
{
    wj_eq_line ahead = *line;
    if (!is_whole(settings) || !isblank((unsigned char)line->at[-1]) || strchr("0123456789.,", *line->at) ||
        strchr(line->at, ':') || strcasestr(line->at, "Fc") || wj_eq_take(&ahead, "OFF"))
        return false;
    line->at += strlen(line->at);
    return true;
}

static wj_status read_setting(wj_eq_line *line, wj_eq_settings *settings)
{
    double decay_ms = NAN; // REW has already worked it into the Q
    if (wj_eq_take(line, "Gain"))
        return read_number(line, "Gain", "dB", &settings->gain_db);
    if (wj_eq_take(line, "Q"))
        return read_number(line, "Q", NULL, &settings->q);
    if (wj_eq_take(line, "BW Oct"))
        return read_number(line, "BW Oct", NULL, &settings->octaves);
    if (wj_eq_take(line, "T60 target"))
        return read_number(line, "T60 target", "ms", &decay_ms);
    if (take_remark(line, settings))
        return WJ_OK;
    if (is_whole(settings) && isdigit((unsigned char)*line->at))
        return wj_fail(line->error, WJ_BAD_INPUT,
                       "the digits after the filter could be more of its last number, or a remark; put # "
                       "before a remark");
    if (!wj_eq_take(line, "Fc"))
        return wj_eq_expected(line, "Fc, Gain, Q or BW Oct");
    if (!isnan(settings->frequency.hz))
        return wj_fail(line->error, WJ_BAD_INPUT, "Fc is given twice");
    return wj_eq_take_frequency(line, &settings->frequency)
               ? WJ_OK
               : wj_eq_expected(line, "a frequency in Hz or kHz");
}

wj_status wj_eq_read_settings(wj_eq_line *line, wj_eq_settings *settings)
{
    *settings = (wj_eq_settings){take_kind(line), {NAN}, NAN, NAN, NAN, NAN};
    if (!settings->kind)
        return wj_eq_expected(line, "a supported type of filter, such as PK, LSC or HP");
    wj_eq_line ahead = *line;
    double slope_db = 0;
    if (wj_eq_take_number(&ahead, &slope_db))
        WJ_TRY(read_number(line, "the slope", "dB", &settings->slope_db));
    while (*line->at)
        WJ_TRY(read_setting(line, settings));
    return WJ_OK;
}

static wj_status check_settings(const wj_eq_settings *settings, wj_error *error)
{
    const wj_eq_kind *kind = settings->kind;
    const int widths = !isnan(settings->q) + !isnan(settings->octaves) + !isnan(settings->slope_db);
    const bool has_gain = wj_band_has_gain(kind->type);
    const char *fault = NULL;
    if (isnan(settings->frequency.hz))
        fault = "needs Fc";
    else if (has_gain && isnan(settings->gain_db))
        fault = "needs a Gain";
    else if (!has_gain && fabs(settings->gain_db) > 0)
        fault = "has no Gain";
    else if (widths > 1)
        fault = "takes only one of Q, BW Oct and a slope";
    else if (widths == 0 && kind->usual_q == 0 && !is_shelf(kind))
        fault = "needs Q or BW Oct";
    else if (widths > 0 && kind->flags & FIRST_ORDER)
        fault = "has no Q";
    else if (is_shelf(kind) && !isnan(settings->octaves))
        fault = "takes Q or a slope, and not BW Oct";
    else if (settings->q <= 0 || settings->octaves <= 0 || settings->slope_db <= 0)
        fault = "needs its Q, BW Oct or slope to be above 0";
    if (fault)
        return wj_fail(error, WJ_BAD_INPUT, "%s %s", kind->name, fault);

    if (fabs(settings->gain_db) > WJ_EQ_MAX_GAIN_DB)
        return wj_fail(error, WJ_BAD_INPUT, "Gain is %g dB, and the limit is %d either way",
                       settings->gain_db, WJ_EQ_MAX_GAIN_DB);
    return WJ_OK;
}

// Equalizer APO reads 1.250 as 1250 even among decimal points, so that agreement alone settles nothing.
static wj_status settle_frequency(wj_eq_frequency frequency, unsigned marks, double *hz, wj_error *error)
{
    const unsigned mark = frequency.doubtful_mark;
    const double grouped_hz = round(frequency.hz * 1000);
    if (!mark || (marks == mark && grouped_hz > highest_audible_hz))
        *hz = frequency.hz;
    else if (marks && !(marks & mark))
        *hz = grouped_hz;
    else
        return wj_fail(error, WJ_BAD_INPUT, "Fc is ambiguous: write %g Hz or %.4f Hz", grouped_hz,
                       frequency.hz);
    return WJ_OK;
}

static void shape_shelf(const wj_eq_settings *settings, bool by_corner, wj_band *band)
{
    const bool has_slope = !isnan(settings->slope_db), has_q = !isnan(settings->q);
    const double a = pow(10, band->gain_db / 40);
    double slope = has_slope ? settings->slope_db / 12 : usual_shelf_slope;
    if (has_q)
        slope = 1 / ((1 / (band->q * band->q) - 2) / (a + 1 / a) + 1);
    else
        band->q = 1 / sqrt((a + 1 / a) * (1 / slope - 1) + 2);
    if (settings->kind->flags & BY_CORNER && (has_slope || (has_q && by_corner))) {
        const double to_middle = pow(10, fabs(band->gain_db) / (80 * slope));
        band->hz *= band->type == WJ_LOWSHELF ? to_middle : 1 / to_middle;
    }
}

// Equalizer APO takes a width of 0 for none. It then leaves out a filter whose type has no usual width.
static wj_eq_outcome classify(wj_eq_settings *settings)
{
    const wj_eq_kind *kind = settings->kind;
    const bool is_flat = wj_band_has_gain(kind->type) && settings->gain_db == 0;
    const bool has_zero = settings->q == 0 || settings->octaves == 0;
    settings->q = settings->q == 0 ? NAN : settings->q;
    settings->octaves = settings->octaves == 0 ? NAN : settings->octaves;
    if (is_flat && (has_zero || settings->frequency.hz == 0))
        return WJ_EQ_BLANK;
    if (has_zero && isnan(settings->q) && isnan(settings->octaves) && kind->usual_q == 0 && !is_shelf(kind))
        return WJ_EQ_WIDTH_OF_0;
    return kind->flags & BY_CORNER && !isnan(settings->q) && !is_flat ? WJ_EQ_SHELF_WITH_Q : WJ_EQ_BAND;
}

static wj_status make_band(const wj_eq_settings *settings, wj_eq_reading reading, wj_band *band,
                           wj_error *error)
{
    const wj_eq_kind *kind = settings->kind;
    const double rate_hz = reading.rate_hz;
    WJ_TRY(check_settings(settings, error));
    *band = (wj_band){.type = kind->type,
                      .order = kind->flags & FIRST_ORDER ? 1 : 2,
                      .gain_db = isnan(settings->gain_db) ? 0 : settings->gain_db,
                      .q = isnan(settings->q) ? kind->usual_q : settings->q};
    WJ_TRY(settle_frequency(settings->frequency, reading.marks, &band->hz, error));
    const double written_hz = band->hz;
    if (is_shelf(kind))
        shape_shelf(settings, reading.shelves_by_corner, band);
    if (!(band->hz >= lowest_hz && band->hz < rate_hz / 2))
        return wj_fail(
            error, WJ_BAD_INPUT, "%s is %g Hz, but must be from %g Hz to below half the rate, %g Hz",
            band->hz == written_hz ? "Fc" : "the middle of the shelf", band->hz, lowest_hz, rate_hz / 2);
    if (!isnan(settings->octaves)) {
        const double w = 2 * M_PI * band->hz / rate_hz;
        band->q = 1 / (2 * sinh(M_LN2 / 2 * settings->octaves * w / sin(w)));
    }
    if (isnan(band->q))
        return wj_fail(error, WJ_BAD_INPUT, "the slope is too steep for a Gain of %g dB", band->gain_db);
    if (band->q < lowest_q || band->q > highest_q)
        return wj_fail(error, WJ_BAD_INPUT, "Q comes to %g, but must be from %g to %g", band->q, lowest_q,
                       highest_q);
    return WJ_OK;
}

wj_status wj_eq_interpret(wj_eq_settings settings, wj_eq_reading reading, wj_band *band,
                          wj_eq_outcome *outcome, wj_error *error)
{
    *outcome = classify(&settings);
    return *outcome >= WJ_EQ_BLANK ? WJ_OK : make_band(&settings, reading, band, error);
}
