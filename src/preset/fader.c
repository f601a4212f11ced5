#include "preset/fader.h"

#include <math.h>
#include <string.h>

// A range from 0 has no ratio of its own, and gets that of the audio band.
static const double wide_ratio = 50, ratio_from_zero = 1000;

static bool has_unit(const wj_param *param, const char *unit)
{
    return param->unit && strcmp(param->unit, unit) == 0;
}

wj_range wj_fader_range(const wj_param *param, wj_range allowed)
{
    if (param->type == WJ_CHOICE && param->max > allowed.min)
        allowed.max = fmin(allowed.max, param->max);
    return allowed;
}

wj_fader wj_fader_make(const wj_param *param, wj_range range, wj_curve curve)
{
    const double low = fmin(range.min, range.max), high = fmax(range.min, range.max);
    const bool is_felt_as_ratio = has_unit(param, "Hz") || has_unit(param, "ms") || has_unit(param, "s");
    const bool is_index = param->type == WJ_INTEGER && param->flags & WJ_PER_INPUT; // as a bank's `select`
    const bool is_wide = low > 0 && high / low >= wide_ratio && !has_unit(param, "dB") && !is_index;
    const bool suits_log = param->flags & WJ_LOGARITHMIC || is_felt_as_ratio || is_wide;
    const bool bends =
        curve == WJ_CURVE_FITTING ? param->type <= WJ_INTEGER && suits_log : curve == WJ_CURVE_LOG;
    const double ratio = !bends || low < 0 || low == high ? 1 : low > 0 ? high / low : ratio_from_zero;
    return (wj_fader){{0, 1}, range, range.min < range.max ? ratio : 1 / ratio};
}

static double share_of(wj_range range, double number)
{
    return range.min == range.max ? 0 : fmin(fmax((number - range.min) / (range.max - range.min), 0), 1);
}

// Exact at both ends.
static double between(wj_range range, double share)
{
    return range.min * (1 - share) + range.max * share;
}

double wj_fader_to_value(const wj_fader *fader, double position)
{
    const double share = share_of(fader->travel, position), ratio = fader->ratio;
    return between(fader->range, ratio == 1 ? share : (pow(ratio, share) - 1) / (ratio - 1));
}

double wj_fader_to_position(const wj_fader *fader, double value)
{
    const double share = share_of(fader->range, value), ratio = fader->ratio;
    return between(fader->travel, ratio == 1 ? share : log1p(share * (ratio - 1)) / log(ratio));
}
