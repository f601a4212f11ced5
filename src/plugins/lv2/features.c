#include "plugins/lv2/features.h"

#include <lv2/atom/atom.h>
#include <lv2/buf-size/buf-size.h>
#include <lv2/parameters/parameters.h>
#include <lv2/state/state.h>
#include <string.h>

static LV2_Options_Option make_option(const char *key, const char *type, const void *value)
{
    return (LV2_Options_Option){LV2_OPTIONS_INSTANCE, 0, wj_lv2_urid(key), 4, wj_lv2_urid(type), value};
}

static void fill(wj_lv2_features *self)
{
    const LV2_Options_Option options[] = {
        make_option(LV2_PARAMETERS__sampleRate, LV2_ATOM__Float, &self->rate_hz),
        make_option(LV2_BUF_SIZE__minBlockLength, LV2_ATOM__Int, &self->period),
        make_option(LV2_BUF_SIZE__maxBlockLength, LV2_ATOM__Int, &self->period),
        make_option(LV2_BUF_SIZE__nominalBlockLength, LV2_ATOM__Int, &self->period),
        make_option(LV2_BUF_SIZE__sequenceSize, LV2_ATOM__Int, &self->sequence_bytes),
        {0}};
    const LV2_Feature features[] = {
        {LV2_URID__map, &wj_lv2_map},
        {LV2_URID__unmap, &wj_lv2_unmap},
        {LV2_OPTIONS__options, self->options},
        {LV2_WORKER__schedule, &self->schedule},
        {LV2_STATE__loadDefaultState, NULL},
        {LV2_BUF_SIZE__boundedBlockLength, NULL},
        {LV2_BUF_SIZE__fixedBlockLength, NULL},
        {self->period & (self->period - 1) ? NULL : LV2_BUF_SIZE__powerOf2BlockLength, NULL}};
    _Static_assert(sizeof options == sizeof self->options && sizeof features <= sizeof self->features,
                   "they fit");
    memcpy(self->options, options, sizeof options);
    memcpy(self->features, features, sizeof features);
    for (size_t i = 0; self->features[i].URI; i++)
        self->list[i] = &self->features[i];
}

static bool has_feature(const wj_lv2_features *self, const char *uri)
{
    // These hold without being passed: ports never share a buffer, and lilv maps paths when it restores a
    // state.
    static const char *const implied[] = {LV2_CORE__isLive,
                                          LV2_CORE__hardRTCapable,
                                          LV2_CORE__inPlaceBroken,
                                          LV2_STATE__mapPath,
                                          LV2_STATE_PREFIX "freePath",
                                          LV2_STATE__threadSafeRestore,
                                          NULL};
    bool found = false;
    for (const char *const *each = implied; *each; each++)
        found |= strcmp(*each, uri) == 0;
    for (const LV2_Feature *const *each = self->list; *each; each++)
        found |= strcmp((*each)->URI, uri) == 0;
    return found;
}

static bool has_option(const wj_lv2_features *self, const char *uri)
{
    const LV2_Options_Option *option = self->options;
    while (option->key && option->key != wj_lv2_urid(uri))
        option++;
    return option->key;
}

static void require(const wj_lv2_features *self, const wj_lv2_model *model, const char *predicate,
                    bool (*is_offered)(const wj_lv2_features *, const char *), wj_error *error)
{
    LilvNodes *required = lilv_plugin_get_value(model->lilv, wj_lv2_term(predicate));
    LILV_FOREACH (nodes, each, required) {
        const char *uri = lilv_node_as_string(lilv_nodes_get(required, each));
        if (!is_offered(self, uri))
            (void)wj_fail(error, WJ_BAD_INPUT, "%s needs %s, which warpjack %s", model->plugin.name, uri,
                          strcmp(uri, LV2_BUF_SIZE__powerOf2BlockLength) == 0 ? "has only at such a period"
                                                                              : "does not have");
    }
    lilv_nodes_free(required);
}

wj_status wj_lv2_offer_features(wj_lv2_features *features, const wj_lv2_model *model, wj_node *node,
                                LV2_Worker_Schedule schedule)
{
    *features = (wj_lv2_features){
        .schedule = schedule, .rate_hz = (float)node->rate_hz, .period = (int32_t)wj_lv2_run_frames(node)};
    for (const wj_lv2_port *port = model->ports; port < model->ports + model->port_count; port++)
        if (port->bytes && (!features->sequence_bytes || (int32_t)port->bytes < features->sequence_bytes))
            features->sequence_bytes = (int32_t)port->bytes;
    fill(features);
    require(features, model, LV2_OPTIONS__requiredOption, has_option, node->error);
    require(features, model, LV2_CORE__requiredFeature, has_feature, node->error);
    return node->error->status;
}
