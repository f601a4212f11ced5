#include "preset/lost_limits.h"

#include "base/message.h"
#include "preset/params.h"

#include <string.h>

typedef struct comparison {
    const wj_preset *first, *scene;
    const char *node;
    bool has_warned; // of this node
} comparison;

static const wj_param *find_param(const wj_param *table, const char *name)
{
    for (; table && table->name; table++)
        if (strcmp(table->name, name) == 0)
            return table;
    return NULL;
}

// `now` is NULL if the scene lacks the key, and `field` unless the key is a record.
static void compare(comparison *self, const char *key, const char *field, wj_range before,
                    const wj_range *now)
{
    if (now ? now->min >= before.min && now->max <= before.max : self->first->allows_any_scene)
        return;
    wj_log("warning: %s does not keep %s/%s%s%s within [%g, %g], as %s did at the start; "
           "a scene brings its own limits",
           self->scene->path, self->node, key, field ? "/" : "", field ? field : "", before.min, before.max,
           self->first->path);
    self->has_warned = true;
}

static void compare_row(comparison *self, const wj_node_spec *before, size_t row, const wj_node_spec *now)
{
    const wj_param *param = &before->params[row], *same = now ? find_param(now->params, param->name) : NULL;
    // Any limits hold the bypass off, which is news only if the others are kept.
    const bool holds_bypass = strcmp(param->name, wj_bypass_param.name) == 0 && before->limits[row].max == 0;
    if (param->flags & WJ_HAS_LIMITS || (holds_bypass && !self->has_warned))
        compare(self, param->name, NULL, before->limits[row], same ? &now->limits[same - now->params] : NULL);
    for (const wj_param *field = param->fields; field && field->name; field++) {
        if (!(field->flags & WJ_HAS_LIMITS))
            continue;
        const wj_param *twin = same ? find_param(same->fields, field->name) : NULL;
        const wj_range range = wj_param_range(twin ? twin : field);
        compare(self, param->name, field->name, wj_param_range(field), twin ? &range : NULL);
    }
}

void wj_warn_of_lost_limits(const wj_preset *first, const wj_preset *scene)
{
    for (const wj_node_spec *before = first->nodes; before < first->nodes + first->node_count; before++) {
        const wj_node_spec *now = NULL;
        for (size_t i = 0; i < scene->node_count; i++)
            now = strcmp(scene->nodes[i].name, before->name) == 0 ? &scene->nodes[i] : now;
        comparison self = {first, scene, before->name};
        for (size_t row = 0; !before->is_implied && row < before->rows; row++)
            compare_row(&self, before, row, now);
    }
}
