#include "preset/sample_counts.h"

#include "base/digest.h"
#include "base/message.h"
#include "formats/text.h"
#include "preset/params.h"

#include <strings.h>

bool wj_parse_sample_count(const wj_param *param, const char *text, double *number)
{
    double count = 0;
    const char *rest = text && wj_param_is_delay(param) ? wj_parse_number_prefix(text, &count) : NULL;
    if (!rest || !(count >= 0) || (strcasecmp(rest, "samples") != 0 && strcasecmp(rest, "sample") != 0))
        return false;
    *number = count > 0 ? -count : 0;
    return true;
}

// Returns `spec->rows` if there is none.
static size_t find_delay(const wj_node_spec *spec)
{
    size_t row = 0;
    while (row < spec->rows && !wj_param_is_delay(&spec->params[row]))
        row++;
    return row;
}

void wj_spec_digest_sample_counts(wj_node_spec *spec)
{
    const size_t row = find_delay(spec);
    uint64_t digest = 0;
    for (size_t i = 0; row < spec->rows && i < spec->values[row].count; i++) {
        digest = wj_digest_number(digest, spec->values[row].numbers[i]);
        spec->has_sample_counts |= spec->values[row].numbers[i] < 0;
    }
    spec->counts_digest = digest;
}

static wj_status convert(const wj_node_spec *spec, size_t row, double rate_hz, const char *origin,
                         double *number, wj_error *error)
{
    if (*number >= 0)
        return WJ_OK;
    const double count = -*number;
    *number = count * 1000 / rate_hz;
    if (wj_param_check_number(&spec->params[row], spec->limits[row], *number, error) != WJ_OK)
        return wj_within(error, "%s: %.12g samples at %g Hz", origin, count, rate_hz);
    return WJ_OK;
}

wj_status wj_spec_convert_sample_counts(wj_node_spec *spec, double rate_hz, wj_error *error)
{
    const size_t row = find_delay(spec);
    if (row == spec->rows)
        return WJ_OK;
    const wj_value *const values[] = {&spec->written[row], &spec->values[row]};
    for (size_t v = 0; v < 2; v++)
        for (size_t i = 0; i < values[v]->count; i++)
            WJ_TRY(convert(spec, row, rate_hz, values[v]->origin, &values[v]->numbers[i], error));
    for (wj_pin *pin = spec->pins; pin; pin = pin->next)
        if (pin->row == row)
            WJ_TRY(convert(spec, row, rate_hz, pin->origin, &pin->number, error));
    return WJ_OK;
}
