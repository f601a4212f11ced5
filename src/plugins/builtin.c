#include "plugins/builtin.h"

#define ENTRY(name) &wj_##name##_plugin,

const wj_plugin *const wj_builtin_plugins[] = {WJ_PLUGINS_WITH_CUDA(ENTRY) WJ_PLUGINS_CPU_ONLY(ENTRY) NULL};
