// The points of a `GraphicEQ:` line, as in "20 -3; 200 1.5", and the bands that follow them.
#include "formats/eq/line.h"

#include "base/message.h"
#include "formats/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double most_miss_db = 1;

// As to Equalizer APO, a comma is a decimal mark unless the line has a point.
static bool take_number(wj_eq_line *line, bool has_points, const char *unit, double *number)
{
    const char *rest = has_points ? wj_parse_number_prefix(line->at, number) : NULL;
    if (has_points ? !rest : !wj_eq_take_number(line, number))
        return false;
    line->at = has_points ? rest : line->at;
    wj_eq_take(line, unit);
    wj_eq_take(line, ",");
    return true;
}

static bool may_have_thousands(const char *number)
{
    const char *mark = number + strspn(number, "0123456789");
    return (*mark == '.' || *mark == ',') && strspn(mark + 1, "0123456789") == 3;
}

static wj_status read_points(wj_eq_line *line, wj_curve_point *points, size_t *count)
{
    const bool has_points = strchr(line->at, '.'), has_semicolons = strchr(line->at, ';');
    for (double last_hz = 0; *line->at; line->at += strspn(line->at, "; \t")) {
        const wj_eq_line start = *line;
        wj_curve_point point;
        if (!take_number(line, has_points, "Hz", &point.hz) || point.hz < 0 ||
            !take_number(line, has_points, "dB", &point.gain_db) ||
            (has_semicolons && *line->at && *line->at != ';'))
            return wj_eq_expected(&start, "a frequency and a gain, as in 100 -2.5;");
        if (point.hz < last_hz && may_have_thousands(start.at))
            return wj_fail(line->error, WJ_BAD_INPUT, "a frequency is ambiguous: write %g or %.4f",
                           round(point.hz * 1000), point.hz);
        if (point.hz > 0) // on a logarithmic axis, 0 Hz is too far off to tilt the curve
            points[(*count)++] = point;
        last_hz = point.hz;
    }
    return WJ_OK;
}

static int compare_frequencies(const void *first, const void *second)
{
    const wj_curve_point *a = first, *b = second;
    return (a->hz > b->hz) - (a->hz < b->hz);
}

static wj_status follow(wj_curve_point *points, size_t count, double rate_hz, wj_curve_fit *fit,
                        wj_error *error)
{
    double low_db = 0, high_db = 0;
    for (size_t i = 0; i < count; i++) {
        low_db = fmin(low_db, points[i].gain_db);
        high_db = fmax(high_db, points[i].gain_db);
    }
    if (high_db - low_db > WJ_EQ_MAX_GAIN_DB)
        return wj_fail(error, WJ_BAD_INPUT, "the curve spans %g to %g dB, and the limit is %d in all", low_db,
                       high_db, WJ_EQ_MAX_GAIN_DB);
    qsort(points, count, sizeof *points, compare_frequencies);
    wj_fit_curve(points, count, rate_hz, fit);
    if (fit->miss_db > most_miss_db)
        return wj_fail(
            error, WJ_BAD_INPUT,
            "the curve is too jagged to follow: it would be %.1f dB off near %.0f Hz, and the limit "
            "is %g; smooth it, or write a narrow peak as a Filter line",
            fit->miss_db, fit->miss_hz, most_miss_db);
    return WJ_OK;
}

wj_status wj_eq_read_curve(wj_eq_line *line, double rate_hz, wj_curve_fit *fit)
{
    *fit = (wj_curve_fit){0};
    wj_curve_point *points = calloc(strlen(line->at) / 2 + 1, sizeof *points);
    if (!points)
        return wj_out_of_memory(line->error);
    size_t count = 0;
    wj_status status = read_points(line, points, &count);
    if (status == WJ_OK && count > 0)
        status = follow(points, count, rate_hz, fit, line->error);
    free(points);
    return status;
}
