#include "preset/words.h"

#include "base/message.h"
#include "dsp/units.h"
#include "formats/text.h"
#include "preset/params.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool wj_param_has_label(const wj_param *param, const char *label)
{
    const char *const *each = param->labels;
    while (each && *each && strcasecmp(*each, label) != 0)
        each++;
    return each && *each;
}

const wj_param *wj_table_match(const wj_param *table, const char *key)
{
    const wj_param *labelled = NULL;
    size_t count = 0;
    for (const wj_param *param = table; param && param->name; param++) {
        if (strcmp(param->name, key) == 0)
            return param;
        if (wj_param_has_label(param, key)) {
            labelled = param;
            count++;
        }
    }
    return count == 1 ? labelled : NULL;
}

wj_status wj_param_find_point(const wj_param *param, const char *label, double *number, wj_error *error)
{
    const wj_scale_point *found = NULL;
    for (const wj_scale_point *point = param->points; point->label; point++)
        if (strcmp(point->label, label) == 0 || (!found && strcasecmp(point->label, label) == 0))
            found = point;
    if (found) {
        *number = found->number;
        return WJ_OK;
    }
    char list[600] = "";
    wj_guess guess = {.word = label};
    for (const wj_scale_point *point = param->points; point->label; point++) {
        const size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s, ", point->label);
        wj_guess_offer(&guess, point->label);
    }
    return wj_fail(error, WJ_BAD_INPUT, "%s cannot be '%s'; it takes: %s%sor a number%s", param->name, label,
                   list, strlen(list) + 1 == sizeof list ? "... " : "", wj_say_guess(&guess).text);
}

bool wj_param_has_misleading_label(const wj_param *param)
{
    for (const wj_scale_point *point = param->points; point->label; point++) {
        double number = 0;
        if (wj_parse_quantity(param, point->label, &number) && number != point->number &&
            number >= param->min && number <= param->max)
            return true;
    }
    return false;
}

// Units with the same `base` convert to each other.
typedef struct unit {
    const char *name, *base;
    double size;
} unit;

static const unit *find_unit(const char *name)
{
    static const unit units[] = {{"Hz", "Hz", 1},        {"kHz", "Hz", 1e3},
                                 {"MHz", "Hz", 1e6},     {"GHz", "Hz", 1e9},
                                 {"ms", "s", 1e-3},      {"s", "s", 1},
                                 {"min", "s", 60},       {"mm", "m", 1e-3},
                                 {"cm", "m", 1e-2},      {"m", "m", 1},
                                 {"km", "m", 1e3},       {"cents", "cents", 1},
                                 {"ct", "cents", 1},     {"semitones", "cents", 100},
                                 {"semi", "cents", 100}, {"octaves", "cents", 1200},
                                 {"oct", "cents", 1200}};
    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        if (strcmp(units[i].name, name) == 0) // mHz is not MHz
            return &units[i];
    return NULL;
}

bool wj_parse_quantity(const wj_param *param, const char *text, double *number)
{
    const char *rest = wj_parse_number_prefix(text, number);
    if (rest && *rest && param->flags & WJ_IS_SIGNED_FACTOR) {
        const bool is_inverted = strcasecmp(rest, "dB inverted") == 0;
        *number = (is_inverted ? -1 : 1) * wj_db_to_gain(*number);
        return is_inverted || strcasecmp(rest, "dB") == 0;
    }
    if (!rest || !*rest || !param->unit)
        return rest && !*rest;
    if (strcasecmp(rest, param->unit) == 0)
        return true;
    if (wj_param_is_factor(param) && strcasecmp(rest, "dB") == 0) {
        *number = pow(10, *number / 20);
        return true;
    }
    static const unit sound_ms = {"ms", "m", WJ_SOUND_SPEED / 1000.0};
    const unit *from = find_unit(rest), *to = find_unit(param->unit);
    if (from && wj_param_is_delay(param) && strcmp(from->base, sound_ms.base) == 0)
        to = &sound_ms;
    if (!from || !to || strcmp(from->base, to->base) != 0)
        return false;
    char digits[32]; // so that 1.1 kHz is exactly 1100
    snprintf(digits, sizeof digits, "%.15g", *number * from->size / to->size);
    *number = strtod(digits, NULL);
    return isfinite(*number);
}
