// Limits bind only the preset that has them. So that none goes unnoticed, a scene is compared with the first.
#pragma once

#include "preset/preset.h"

// Warns of each key that `first` limits, and that `scene` limits less or not at all.
void wj_warn_of_lost_limits(const wj_preset *first, const wj_preset *scene);
