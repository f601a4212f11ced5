// The keys of `lv2`, and how many instances a node's channels need.
#include "plugins/builtin.h"
#include "plugins/lv2/rack.h"

#include <math.h>

enum { MAX_UNITS = 1024, MAX_LATENCY_FRAMES = 1 << 24, MEASURING_PERIODS = 4 };

static const wj_param params[] = {
    [WJ_LV2_URI] = {"uri", WJ_TEXT, WJ_REQUIRED | WJ_PRESET_ONLY,
                    .help = "which plugin; lv2ls lists them, and 'warpjack plugins URI' describes one"},
    [WJ_LV2_PRESET] = {"preset", WJ_TEXT, .help = "one of the plugin's own presets, by name or URI",
                       .instead_of = "state"},
    [WJ_LV2_CONTROLS] = {"controls", WJ_RECORD, WJ_LIVE, .fields = (const wj_param[]){{0}},
                         .help = "its control ports, by symbol or name"},
    [WJ_LV2_FILES] = {"files", WJ_RECORD, WJ_PRESET_ONLY, .fields = (const wj_param[]){{0}},
                      .help = "its file parameters, such as a response or a model, by label or URI"},
    [WJ_LV2_STATE] = {"state", WJ_FILE_IN,
                      .help = "a state that an LV2 host has saved: a bundle's folder, or a .ttl",
                      .instead_of = "preset"},
    {0},
};

static wj_status find_member(const char *uri, const wj_plugin **member, wj_error *error)
{
    const wj_lv2_model *model = NULL;
    WJ_TRY(wj_lv2_find_model(uri, &model, error));
    *member = &model->plugin;
    return WJ_OK;
}

static float control_value(const wj_lv2_port *port, const wj_value *value, double rate_hz)
{
    if (!port->follows_rate)
        return (float)wj_number(value);
    // Authors differ on whether the default is a share of the rate too.
    const double initial = port->initial <= port->max ? port->initial * rate_hz : port->initial;
    return (float)fmin(fmax(value->given ? wj_number(value) : initial, port->min * rate_hz),
                       port->max * rate_hz);
}

static void derive(const wj_node *node, const wj_value *values, void *coefficients)
{
    const wj_lv2_model *model = ((const wj_lv2_rack *)node->setup)->model;
    float *controls = coefficients;
    wj_lv2_press *press = (wj_lv2_press *)(controls + model->port_count);
    for (uint32_t i = 0; i < model->port_count; i++) {
        const wj_lv2_port *port = &model->ports[i];
        if (port->kind != WJ_LV2_CONTROL || !port->is_input)
            continue;
        const wj_value *value = &values[WJ_LV2_CONTROLS].fields[port->field];
        controls[i] = port->is_trigger ? (float)model->params[WJ_LV2_CONTROLS].fields[port->field].initial
                                       : control_value(port, value, node->rate_hz);
        if (port->is_trigger)
            *press++ = (wj_lv2_press){(float)value->numbers[0], (uint32_t)value->numbers[1]};
    }
}

// A trigger that the preset itself presses fires once, as the node starts. Earlier presses do not.
static void prepare_triggers(wj_lv2_rack *rack)
{
    const wj_lv2_model *model = rack->model;
    const wj_lv2_press *presses = (const wj_lv2_press *)(rack->first_controls + model->port_count);
    for (uint32_t i = 0, count = 0; i < model->port_count; i++) {
        if (!model->ports[i].is_trigger)
            continue;
        const wj_lv2_press press = presses[count];
        rack->triggers[count++] =
            (wj_lv2_trigger){i, press, .is_due = press.serial == 0 && press.value != rack->first_controls[i]};
    }
}

static void warn_of_bounds(wj_node *node, const wj_value *values)
{
    const wj_lv2_rack *rack = node->setup;
    const wj_lv2_model *model = rack->model;
    for (uint32_t i = 0; i < model->port_count; i++) {
        const wj_lv2_port *port = &model->ports[i];
        const wj_value *value = port->follows_rate && port->kind == WJ_LV2_CONTROL
                                    ? &values[WJ_LV2_CONTROLS].fields[port->field]
                                    : NULL;
        if (value && value->given && (float)wj_number(value) != rack->first_controls[i])
            node->host->warn(node, "%s is held to %g, its bound at this sample rate",
                             model->params[WJ_LV2_CONTROLS].fields[port->field].name,
                             rack->first_controls[i]);
    }
}

static wj_status share_channels(wj_node *node, wj_lv2_rack *rack)
{
    const wj_lv2_model *model = rack->model;
    const uint32_t channels = node->in_channels, main_inputs = model->inputs - model->side_chains;
    if (channels == model->inputs || channels == 1)
        rack->width = channels;
    else if (main_inputs > 0 && channels % main_inputs == 0)
        rack->width = main_inputs;
    else if (channels % model->inputs == 0)
        rack->width = model->inputs;
    else
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "%s has %u inputs and is given %u channels; it takes 1, or a multiple of %u",
                       model->plugin.name, model->inputs, channels,
                       main_inputs ? main_inputs : model->inputs);
    const uint32_t count = rack->width ? channels / rack->width : 1;
    if (count > MAX_UNITS)
        return wj_fail(node->error, WJ_BAD_INPUT, "%u instances are more than the limit of %d", count,
                       MAX_UNITS);
    rack->units = wj_allocate(node, WJ_MEMORY_HOST, count, sizeof *rack->units);
    node->instances = rack->unit_count = rack->units ? count : 0;
    node->out_channels = model->outputs ? count * model->outputs : channels;
    return node->error->status;
}

static wj_status open_units(wj_node *node, wj_lv2_rack *rack, const wj_value *values)
{
    wj_lv2_state state;
    wj_status status = wj_lv2_state_read(&state, rack->model, values, node->error);
    if (status == WJ_OK)
        status = wj_lv2_state_declare(&state, rack->model, node);
    status = wj_blame(node, state.key, status);
    for (uint32_t i = 0; i < rack->unit_count && status == WJ_OK; i++)
        status = wj_lv2_open_loaded(node, &rack->units[i], &state);
    if (status == WJ_OK && state.is_incomplete)
        node->host->warn(node, "the plugin did not find all that it needs in %s", state.key->text);
    if (status == WJ_OK)
        status = wj_lv2_warn_if_silent(node, &state);
    lilv_state_free(state.lilv);
    return status;
}

WJ_REALTIME uint32_t wj_lv2_latency(const wj_lv2_rack *rack)
{
    const wj_lv2_model *model = rack->model;
    if (!model->latency || model->outputs == 0)
        return 0;
    return (uint32_t)fminf(fmaxf(roundf(rack->units->controls[model->latency - model->ports]), 0),
                           MAX_LATENCY_FRAMES);
}

// A plugin reports its latency only as it runs. Every unit does, on silence, so that they stay alike.
static void measure_latency(wj_node *node, wj_lv2_rack *rack)
{
    for (wj_lv2_unit *unit = rack->units; rack->model->latency && unit < rack->units + rack->unit_count;
         unit++) {
        for (int i = 0; i < MEASURING_PERIODS; i++)
            wj_lv2_unit_run_alone(unit, rack->first_controls, rack->run_frames, node->offline);
        rack->own_latency = unit == rack->units ? wj_lv2_latency(rack) : rack->own_latency;
        wj_lv2_unit_restart(unit);
    }
    const wj_lv2_rack *outdated = node->outdated_setup;
    const uint32_t inherited = outdated ? outdated->latency_to_inherit : 0;
    node->latency_frames = inherited > rack->own_latency ? inherited : rack->own_latency;
}

static wj_status configure(wj_node *node, const wj_value *values)
{
    wj_lv2_rack *rack = node->setup = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *rack);
    WJ_TRY(node->error->status);
    rack->run_frames = wj_lv2_run_frames(node);
    WJ_TRY(wj_lv2_find_model(values[WJ_LV2_URI].text, &rack->model, node->error));
    const wj_lv2_model *model = rack->model;
    node->takes_midi = model->midi_in;
    node->makes_midi = model->midi_out;
    node->coefficient_bytes = model->port_count * sizeof(float) + model->trigger_count * sizeof(wj_lv2_press);
    rack->triggers = wj_allocate(node, WJ_MEMORY_HOST, model->trigger_count + 1, sizeof *rack->triggers);
    rack->first_controls = wj_allocate(node, WJ_MEMORY_HOST, 1, node->coefficient_bytes);
    WJ_TRY(node->error->status);
    derive(node, values, rack->first_controls);
    prepare_triggers(rack);
    wj_lv2_words_init(&rack->words);
    WJ_TRY(share_channels(node, rack));
    WJ_TRY(open_units(node, rack, values));
    warn_of_bounds(node, values);
    measure_latency(node, rack);
    return WJ_OK;
}

static void destroy(wj_node *node)
{
    wj_lv2_rack *rack = node->setup;
    if (!rack)
        return;
    wj_worker_stop(&rack->worker);
    for (uint32_t i = 0; i < rack->unit_count; i++)
        wj_lv2_unit_close(&rack->units[i]);
}

const wj_plugin wj_lv2_plugin = {
    .api_version = WJ_API_VERSION,
    .size = sizeof(wj_plugin),
    .name = "lv2",
    .summary = "Runs an installed LV2 plugin, on the CPU",
    .input = WJ_PORT_SIGNAL,
    .output = WJ_PORT_SIGNAL,
    .params = params,
    .cpu = &wj_lv2_cpu,
    .configure = configure,
    .derive = derive,
    .destroy = destroy,
    .example = "room: {plugin: lv2, uri: \"http://drobilla.net/plugins/mda/Ambience\", controls: {mix: 0.3}}",
    .find_member = find_member,
    .set_defaults = wj_lv2_set_defaults,
};
