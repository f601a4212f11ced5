// CamillaDSP's recursive filters as bands of an `eq`.
#include "preset/import/camilla.h"

#include <math.h>
#include <string.h>

enum { SECTION_TERMS = 3 };

typedef struct band {
    const char *type;
    double hz, gain_db, q; // a `q` of 0 is left out
    size_t order;          // and so is an order of 0
    bool has_gain;
} band;

static double number(wj_camilla *c, const wj_camilla_part *filter, const char *key)
{
    return wj_camilla_number(c, filter->parameters, key, NAN);
}

static double positive(wj_camilla *c, const wj_camilla_part *filter, const char *key)
{
    const double value = number(c, filter, key);
    if (value <= 0 && c->draft->error->status == WJ_OK)
        (void)wj_draft_fail(c->draft, "'%s' must be above 0", key);
    return value;
}

static void end_band(wj_camilla *c, const wj_camilla_part *filter)
{
    wj_draft_write(c->draft, "}");
    wj_draft_end_line(c->draft, filter->description
                                    ? wj_draft_text(c->draft, "%s: %s", filter->name, filter->description)
                                    : filter->name);
}

static void write_band(wj_camilla *c, const wj_camilla_part *filter, band b)
{
    wj_draft_write(c->draft, "      - {type: %s, hz: %.10g", b.type, b.hz);
    if (b.has_gain)
        wj_draft_write(c->draft, ", gain_db: %.10g", b.gain_db);
    if (b.q != 0)
        wj_draft_write(c->draft, ", q: %.10g", b.q);
    if (b.order != 0)
        wj_draft_write(c->draft, ", order: %zu", b.order);
    end_band(c, filter);
}

static void write_coefficients(wj_camilla *c, const wj_camilla_part *filter, const double *b, size_t b_count,
                               const double *a, size_t a_count)
{
    wj_draft_write(c->draft, "      - {type: biquad, b: [%s", b_count > 0 ? wj_say_number(b[0]).text : "1");
    for (size_t i = 1; i < b_count; i++)
        wj_draft_write(c->draft, ", %s", wj_say_number(b[i]).text);
    wj_draft_write(c->draft, "], a: [1");
    for (size_t i = 1; i < a_count; i++)
        wj_draft_write(c->draft, ", %s", wj_say_number(a[i]).text);
    wj_draft_write(c->draft, "]");
    end_band(c, filter);
    c->has_biquads = true;
}

// The Audio EQ Cookbook's Q for a width in octaves.
static double q_of_octaves(const wj_camilla *c, double hz, double octaves)
{
    const double angle = 2 * M_PI * hz / c->draft->import->rate_hz;
    return 0.5 / sinh(M_LN2 / 2 * octaves * angle / sin(angle));
}

static double read_q(wj_camilla *c, const wj_camilla_part *filter, const band *b, const char *other)
{
    if (wj_camilla_find(c, filter->parameters, "q") || !wj_camilla_find(c, filter->parameters, other))
        return positive(c, filter, "q");
    const double width = positive(c, filter, other), amplitude = pow(10, b->gain_db / 40);
    const double q = strcmp(other, "bandwidth") == 0
                         ? q_of_octaves(c, b->hz, width)
                         : 1 / sqrt((amplitude + 1 / amplitude) * (12 / width - 1) + 2);
    return q != 0 ? q : NAN;
}

static void write_general_notch(wj_camilla *c, const wj_camilla_part *filter)
{
    const double per_hz = M_PI / c->draft->import->rate_hz;
    const double zero = pow(tan(per_hz * positive(c, filter, "freq_z")), 2),
                 pole = pow(tan(per_hz * positive(c, filter, "freq_p")), 2);
    const double damping = sqrt(pole) / positive(c, filter, "q_p"), first = 1 + damping + pole;
    const double scale =
        (wj_camilla_is_on(c, filter->parameters, "normalize_at_dc") ? pole / zero : 1) / first;
    write_coefficients(c, filter, (double[]){scale * (zero + 1), 2 * scale * (zero - 1), scale * (zero + 1)},
                       SECTION_TERMS, (double[]){1, 2 * (pole - 1) / first, (1 - damping + pole) / first},
                       SECTION_TERMS);
}

static void write_linkwitz(wj_camilla *c, const wj_camilla_part *filter)
{
    wj_draft_write(c->draft, "      - {type: linkwitz, hz: %.10g, q: %.10g, to_hz: %.10g, to_q: %.10g",
                   number(c, filter, "freq_act"), number(c, filter, "q_act"),
                   number(c, filter, "freq_target"), number(c, filter, "q_target"));
    end_band(c, filter);
}

static bool write_biquad(wj_camilla *c, const wj_camilla_part *filter)
{
    static const struct {
        const char *name, *type;
        bool has_gain;
        const char *width; // what may stand in place of q; NULL for first order
    } plain[] = {
        {"Highpass", "highpass", false, "q"},
        {"Lowpass", "lowpass", false, "q"},
        {"Peaking", "peak", true, "bandwidth"},
        {"Notch", "notch", false, "bandwidth"},
        {"Bandpass", "bandpass", false, "bandwidth"},
        {"Allpass", "allpass", false, "bandwidth"},
        {"Highshelf", "highshelf", true, "slope"},
        {"Lowshelf", "lowshelf", true, "slope"},
        {"HighpassFO", "highpass"},
        {"LowpassFO", "lowpass"},
        {"HighshelfFO", "highshelf", true},
        {"LowshelfFO", "lowshelf", true},
        {"AllpassFO", "allpass"},
    };
    for (size_t i = 0; i < sizeof plain / sizeof *plain; i++) {
        if (strcmp(filter->subtype, plain[i].name) != 0)
            continue;
        band b = {plain[i].type, number(c, filter, "freq"), .order = !plain[i].width,
                  .has_gain = plain[i].has_gain};
        b.gain_db = b.has_gain ? number(c, filter, "gain") : 0;
        b.q = plain[i].width ? read_q(c, filter, &b, plain[i].width) : 0;
        write_band(c, filter, b);
        return true;
    }
    if (strcmp(filter->subtype, "Free") == 0)
        write_coefficients(
            c, filter, (double[]){number(c, filter, "b0"), number(c, filter, "b1"), number(c, filter, "b2")},
            SECTION_TERMS, (double[]){1, number(c, filter, "a1"), number(c, filter, "a2")}, SECTION_TERMS);
    else if (strcmp(filter->subtype, "GeneralNotch") == 0)
        write_general_notch(c, filter);
    else if (strcmp(filter->subtype, "LinkwitzTransform") == 0)
        write_linkwitz(c, filter);
    else
        return false;
    return true;
}

static void write_tilt(wj_camilla *c, const wj_camilla_part *filter)
{
    const double half_db = number(c, filter, "gain") / 2;
    write_band(c, filter, (band){"lowshelf", 110, 0 - half_db, 0.35, .has_gain = true});
    write_band(c, filter, (band){"highshelf", 3500, half_db, 0.35, .has_gain = true});
}

static void write_five_points(wj_camilla *c, const wj_camilla_part *filter)
{
    static const char *const points[][4] = {{"lowshelf", "fls", "gls", "qls"},
                                            {"peak", "fp1", "gp1", "qp1"},
                                            {"peak", "fp2", "gp2", "qp2"},
                                            {"peak", "fp3", "gp3", "qp3"},
                                            {"highshelf", "fhs", "ghs", "qhs"}};
    for (size_t i = 0; i < sizeof points / sizeof *points; i++)
        write_band(c, filter,
                   (band){points[i][0], number(c, filter, points[i][1]), number(c, filter, points[i][2]),
                          positive(c, filter, points[i][3]), .has_gain = true});
}

// Peaks of equal widths in octaves, side by side.
static void write_graphic(wj_camilla *c, const wj_camilla_part *filter)
{
    size_t count = 0;
    const double *gains_db = wj_camilla_numbers(c, filter->parameters, "gains", &count);
    const double lowest_hz = wj_camilla_number(c, filter->parameters, "freq_min", 20);
    const double octaves =
        log2(wj_camilla_number(c, filter->parameters, "freq_max", 20000) / lowest_hz) / (double)count;
    if (c->draft->error->status == WJ_OK && (count == 0 || count > WJ_DRAFT_CHANNELS || !(octaves > 0)))
        (void)wj_draft_fail(c->draft, "it needs 1 to %d gains, and freq_min below freq_max",
                            WJ_DRAFT_CHANNELS);
    for (size_t i = 0; i < count && c->draft->error->status == WJ_OK; i++) {
        const double hz = lowest_hz * exp2(((double)i + 0.5) * octaves);
        write_band(c, filter,
                   (band){"peak", hz, gains_db[i], q_of_octaves(c, hz, octaves), .has_gain = true});
    }
}

static bool write_combination(wj_camilla *c, const wj_camilla_part *filter)
{
    static const char *const crossovers[][2] = {{"ButterworthHighpass", "highpass"},
                                                {"ButterworthLowpass", "lowpass"},
                                                {"LinkwitzRileyHighpass", "lr-highpass"},
                                                {"LinkwitzRileyLowpass", "lr-lowpass"}};
    for (size_t i = 0; i < sizeof crossovers / sizeof *crossovers; i++)
        if (strcmp(filter->subtype, crossovers[i][0]) == 0) {
            (void)positive(c, filter, "order");
            write_band(c, filter,
                       (band){crossovers[i][1], number(c, filter, "freq"),
                              .order = wj_camilla_count(c, filter->parameters, "order", 16, NAN)});
            return true;
        }
    if (strcmp(filter->subtype, "Tilt") == 0)
        write_tilt(c, filter);
    else if (strcmp(filter->subtype, "FivePointPeq") == 0)
        write_five_points(c, filter);
    else if (strcmp(filter->subtype, "GraphicEqualizer") == 0)
        write_graphic(c, filter);
    else
        return false;
    return true;
}

static size_t length_of(wj_camilla *c, const wj_camilla_part *filter, const char *key)
{
    const yaml_node_t *list = wj_camilla_find(c, filter->parameters, key);
    return list ? wj_yaml_length(list) : 0;
}

bool wj_camilla_has_bands(wj_camilla *c, const wj_camilla_part *filter)
{
    if (strcmp(filter->type, "DiffEq") == 0)
        return length_of(c, filter, "a") <= SECTION_TERMS && length_of(c, filter, "b") <= SECTION_TERMS;
    return strcmp(filter->type, "Biquad") == 0 || strcmp(filter->type, "BiquadCombo") == 0;
}

wj_status wj_camilla_write_bands(wj_camilla *c, const wj_camilla_part *filter)
{
    static const char *const keys[] = {
        "type",     "freq",  "gain",        "q",        "bandwidth", "slope",
        "order",    "a",     "b",           "a1",       "a2",        "b0",
        "b1",       "b2",    "freq_z",      "freq_p",   "q_p",       "normalize_at_dc",
        "freq_act", "q_act", "freq_target", "q_target", "freq_min",  "freq_max",
        "gains",    "fls",   "gls",         "qls",      "fp1",       "gp1",
        "qp1",      "fp2",   "gp2",         "qp2",      "fp3",       "gp3",
        "qp3",      "fhs",   "ghs",         "qhs",      NULL};
    wj_draft *draft = c->draft;
    draft->place = filter->place;
    WJ_TRY(wj_draft_check_room(draft));
    wj_draft_mark(draft);
    if (!wj_camilla_mapping(c, filter->parameters, filter->type, keys))
        return draft->error->status;
    if (strcmp(filter->type, "DiffEq") == 0) {
        size_t a_count = 0, b_count = 0;
        const double *a = wj_camilla_numbers(c, filter->parameters, "a", &a_count);
        const double *b = wj_camilla_numbers(c, filter->parameters, "b", &b_count);
        if (a_count > 0 && a[0] != 1)
            return wj_draft_fail(draft, "a DiffEq's 'a' must begin with 1");
        write_coefficients(c, filter, b, b_count, a, a_count);
    } else if (!(strcmp(filter->type, "Biquad") == 0 ? write_biquad(c, filter)
                                                     : write_combination(c, filter))) {
        return wj_draft_fail(draft, "the %s type '%s' has no equal here", filter->type, filter->subtype);
    }
    wj_camilla_note_unread_keys(c, filter);
    return draft->error->status;
}
