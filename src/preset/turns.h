// Angles that go all the way round, such as an azimuth or a yaw.
#pragma once

#include "preset/target.h"

#include <math.h>
#include <string.h>

static inline bool wj_target_turns(const wj_target *target)
{
    const wj_param *param = target->param;
    return param->min == -360 && param->max == 360 && strstr(param->name, "_deg");
}

// Brings such an angle, if it is outside the target's range, within half a turn of the range's middle.
static inline double wj_target_wrap(const wj_target *target, double number)
{
    const double middle = (target->range.min + target->range.max) / 2;
    const bool is_outside = number < target->range.min || number > target->range.max;
    return is_outside && wj_target_turns(target) ? middle + remainder(number - middle, 360) : number;
}
