#include "formats/angles.h"

#include "base/message.h"
#include "formats/array.h"
#include "formats/table/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { UNFIT, LIKELY, THETA, ANGLE };

static int rate_word(const wj_words *name, size_t i)
{
    const char *word = name->at[i].text;
    if (strstr(word, "angle"))
        return ANGLE;
    if (strstr(word, "theta"))
        return THETA;
    const wj_unit *unit = wj_unit_find(word);
    const bool is_last = i + 1 == name->count;
    if (strstr(word, "deg"))
        return wj_is_among(word, "degc degf") || (!is_last && wj_is_among(name->at[i + 1].text, "c f s"))
                   ? UNFIT
                   : LIKELY;
    if (unit)
        return is_last && unit->quantity == WJ_DEGREES && unit->size < 360 ? LIKELY : UNFIT;
    return name->count == 1 && wj_is_among(word, "rotation rot omega phi") ? LIKELY : UNFIT;
}

// A name is as good as its best word, unless another shows that it is about something else.
static int rate_name(const wj_words *name)
{
    int best = UNFIT, most = ANGLE;
    for (size_t i = 0; i < name->count; i++) {
        if (wj_is_among(name->at[i].text, "index idx id no nr number count temp temperature"))
            return UNFIT;
        if (wj_is_among(name->at[i].text, "step error speed start tilt cone fan"))
            most = LIKELY;
        const int rating = rate_word(name, i);
        best = rating > best ? rating : best;
    }
    return best < most ? best : most;
}

static wj_status load_text(const char *path, size_t views, wj_angles *angles, wj_error *error)
{
    const wj_table_layout layout = {(const char *[]){"angle"}, 1, 1, WJ_DEGREES, rate_name, views};
    wj_table table;
    WJ_TRY(wj_table_load(path, layout, &table, error));
    *angles = (wj_angles){table.cells, table.rows};
    return WJ_OK;
}

static wj_status read_array(const wj_array *array, size_t max_count, wj_angles *angles, wj_error *error)
{
    bool is_vector = array->count == 1;
    for (size_t i = 0; i < array->rank; i++)
        is_vector |= array->dims[i] == array->count;
    if (!is_vector || array->is_complex || array->count > max_count)
        return wj_fail(error, WJ_BAD_INPUT, "%s must be a vector of up to %zu real numbers", array->path,
                       max_count);
    *angles = (wj_angles){calloc(array->count, sizeof(double)), array->count};
    return angles->degrees ? wj_table_read_numbers(array, WJ_DEGREES, angles->degrees, error)
                           : wj_out_of_memory(error);
}

static wj_status load_array(const char *path, size_t max_count, wj_angles *angles, bool *lacks_unit,
                            wj_error *error)
{
    wj_array array = {0};
    wj_status status = wj_array_open(&array, path, error);
    if (status == WJ_OK)
        status = read_array(&array, max_count, angles, error);
    *lacks_unit = array.dataset && !array.notes.unit[0];
    wj_array_close(&array);
    return status;
}

wj_status wj_angles_load(const char *path, size_t max_count, size_t views, wj_angles *angles, wj_error *error)
{
    *angles = (wj_angles){0};
    bool lacks_unit = false;
    WJ_TRY(wj_names_array(path) ? load_array(path, max_count, angles, &lacks_unit, error)
                                : load_text(path, views, angles, error));
    if (angles->count == 0 || angles->count > max_count)
        return wj_fail(error, WJ_BAD_INPUT, "%s has %zu angles, where 1 to %zu are needed", path,
                       angles->count, max_count);
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < angles->count; i++) {
        if (!(fabs(angles->degrees[i]) <= 1e9))
            return wj_fail(error, WJ_BAD_INPUT, "%s: angle %zu is %g", path, i + 1, angles->degrees[i]);
        low = fmin(low, angles->degrees[i]);
        high = fmax(high, angles->degrees[i]);
    }
    const bool is_narrow = angles->count > 1 && high - low < 6.3;
    if (is_narrow && lacks_unit)
        return wj_fail(error, WJ_BAD_INPUT,
                       "the angles in %s span %.3g, and may be degrees or radians; give them a units "
                       "attribute, or list them as text with their unit",
                       path, high - low);
    if (is_narrow)
        wj_log("warning: the angles in %s span only %.3g degrees; are they in radians?", path, high - low);
    return WJ_OK;
}
