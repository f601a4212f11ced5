// From an LV2 plugin's ports to our description of them, and to the fields of `controls`.
#include "plugins/lv2/model.h"

#include "base/message.h"

#include <lv2/atom/atom.h>
#include <lv2/midi/midi.h>
#include <lv2/patch/patch.h>
#include <lv2/port-groups/port-groups.h>
#include <lv2/port-props/port-props.h>
#include <lv2/resize-port/resize-port.h>
#include <lv2/time/time.h>
#include <lv2/units/units.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEAST_ATOM_BYTES = 1 << 16,
    LEAST_MIDI_BYTES = 1 << 17, // a period's messages, as many missed ones, and a note-off for every key
    MOST_ATOM_BYTES = 1 << 30,
    LOWEST_RATE_HZ = 8000,
    HIGHEST_RATE_HZ = 192000
};
static const float no_bound = 1e9F;

typedef struct subject {
    wj_lv2_model *model;
    const LilvPort *port;
} subject;

static bool is_a(subject self, const char *class)
{
    return lilv_port_is_a(self.model->lilv, self.port, wj_lv2_term(class));
}

static bool has(subject self, const char *property)
{
    return lilv_port_has_property(self.model->lilv, self.port, wj_lv2_term(property));
}

// The caller frees it.
static LilvNode *get(subject self, const char *predicate)
{
    return lilv_port_get(self.model->lilv, self.port, wj_lv2_term(predicate));
}

static float get_number(subject self, const char *predicate, float fallback)
{
    LilvNode *node = get(self, predicate);
    const float number = lilv_node_is_float(node) || lilv_node_is_int(node) ? lilv_node_as_float(node) : NAN;
    lilv_node_free(node);
    return isfinite(number) ? number : fallback;
}

static bool is_designated(subject self, const char *role)
{
    LilvNode *node = get(self, LV2_CORE__designation);
    const bool matches = lilv_node_equals(node, wj_lv2_term(role));
    lilv_node_free(node);
    return matches;
}

static bool is_side_chain(subject self)
{
    LilvNode *group = get(self, LV2_PORT_GROUPS__group);
    const bool by_group =
        group && lilv_world_ask(wj_lv2_world(), group, wj_lv2_term(LV2_PORT_GROUPS__sideChainOf), NULL);
    lilv_node_free(group);
    return by_group || has(self, LV2_CORE_PREFIX "isSideChain");
}

static bool supports(subject self, const char *event)
{
    return lilv_port_supports_event(self.model->lilv, self.port, wj_lv2_term(event));
}

// One of LV2's own units, or else the symbol of one that the plugin defines.
static const char *find_unit(subject self)
{
    static const char *const units[][2] = {
        {LV2_UNITS__db, "dB"},        {LV2_UNITS__hz, "Hz"},
        {LV2_UNITS__khz, "kHz"},      {LV2_UNITS__ms, "ms"},
        {LV2_UNITS__s, "s"},          {LV2_UNITS__pc, "%"},
        {LV2_UNITS__frame, "frames"}, {LV2_UNITS__bpm, "BPM"},
        {LV2_UNITS__cent, "cents"},   {LV2_UNITS__degree, "deg"},
        {LV2_UNITS__m, "m"},          {LV2_UNITS__cm, "cm"},
        {LV2_UNITS__oct, "octaves"},  {LV2_UNITS__semitone12TET, "semitones"},
        {LV2_UNITS__mhz, "MHz"},      {LV2_UNITS__min, "min"},
        {LV2_UNITS__mm, "mm"},        {LV2_UNITS__km, "km"},
        {LV2_UNITS__inch, "in"},      {LV2_UNITS__mile, "mi"},
        {LV2_UNITS__bar, "bars"},     {LV2_UNITS__beat, "beats"},
        {LV2_UNITS__midiNote, "note"}};
    LilvNode *node = get(self, LV2_UNITS__unit);
    const char *unit = NULL;
    for (size_t i = 0; lilv_node_is_uri(node) && i < sizeof units / sizeof *units; i++)
        unit = strcmp(lilv_node_as_uri(node), units[i][0]) == 0 ? units[i][1] : unit;
    LilvNode *symbol = !unit && (lilv_node_is_uri(node) || lilv_node_is_blank(node))
                           ? lilv_world_get(wj_lv2_world(), node, wj_lv2_term(LV2_UNITS__symbol), NULL)
                           : NULL;
    unit = symbol ? wj_lv2_keep_label(self.model, symbol) : unit;
    lilv_node_free(symbol);
    lilv_node_free(node);
    return unit && *unit ? unit : NULL;
}

double wj_lv2_as_written(float number)
{
    char digits[32] = "";
    for (int precision = 6; precision <= 9 && (!*digits || strtof(digits, NULL) != number); precision++)
        snprintf(digits, sizeof digits, "%.*g", precision, number);
    return strtod(digits, NULL);
}

static int compare_points(const void *first, const void *second)
{
    const wj_scale_point *a = first, *b = second;
    return a->number != b->number ? (a->number > b->number) - (a->number < b->number)
                                  : strcmp(a->label, b->label);
}

// The scale points, from the lowest up. Returns false if there is no memory.
static bool read_points(subject self, wj_param *field)
{
    LilvScalePoints *theirs = lilv_port_get_scale_points(self.model->lilv, self.port);
    wj_scale_point *points =
        wj_arena_allocate(&self.model->arena, lilv_scale_points_size(theirs) + 1, sizeof *points);
    size_t count = 0;
    LILV_FOREACH (scale_points, each, theirs) {
        const LilvScalePoint *point = lilv_scale_points_get(theirs, each);
        const float number = lilv_node_as_float(lilv_scale_point_get_value(point));
        const char *label = wj_lv2_keep_label(self.model, lilv_scale_point_get_label(point));
        points = label ? points : NULL;
        if (points && *label && isfinite(number))
            points[count++] = (wj_scale_point){label, wj_lv2_as_written(number)};
    }
    lilv_scale_points_free(theirs);
    if (points && count > 0) {
        qsort(points, count, sizeof *points, compare_points);
        field->points = points;
        field->flags |= has(self, LV2_CORE__enumeration) ? WJ_ENUMERATED : 0;
    }
    return points;
}

// Gives a field the port's name, and says what its special values mean. Returns false if there is no memory.
static bool add_words(subject self, const wj_lv2_port *port, wj_param *field)
{
    wj_arena *arena = &self.model->arena;
    LilvNode *name = lilv_port_get_name(self.model->lilv, self.port);
    const char *help = wj_lv2_keep_label(self.model, name);
    const char **labels = wj_arena_allocate(arena, 2, sizeof *labels);
    lilv_node_free(name);
    if (!help || !labels || (!port->follows_rate && !read_points(self, field)))
        return false;
    labels[0] = help;
    field->labels = *help ? labels : NULL;
    if (port->follows_rate)
        help = wj_arena_print(arena, "%s; from %g to %g of the sample rate", help, port->min, port->max);
    for (const wj_scale_point *point = field->points; help && point && point->label; point++)
        help = wj_arena_print(arena, "%s; %g: %s", help, point->number, point->label);
    field->help = help;
    return help;
}

static wj_param make_field(subject self, const wj_lv2_port *port)
{
    wj_param field = {lilv_node_as_string(lilv_port_get_symbol(self.model->lilv, self.port)),
                      WJ_NUMBER,
                      port->is_input ? WJ_LIVE : WJ_READOUT | WJ_PER_INSTANCE,
                      find_unit(self),
                      wj_lv2_as_written(port->min),
                      wj_lv2_as_written(port->max),
                      wj_lv2_as_written(port->initial)};
    if (!port->is_input)
        return field;
    if (has(self, LV2_PORT_PROPS__logarithmic))
        field.flags |= WJ_LOGARITHMIC;
    if (port->follows_rate) {
        // A table knows no rate, so the true bounds and the default wait for the node.
        return (wj_param){field.name,
                          WJ_NUMBER,
                          field.flags | WJ_OPTIONAL,
                          "Hz",
                          field.min * (field.min < 0 ? HIGHEST_RATE_HZ : LOWEST_RATE_HZ),
                          round(field.max * HIGHEST_RATE_HZ)};
    }
    if (port->is_trigger)
        field.flags |= WJ_TRIGGER;
    if (has(self, LV2_CORE__toggled)) {
        field.type = WJ_SWITCH;
        field.initial = field.initial > 0;
    } else if (has(self, LV2_CORE__integer) && field.initial == round(field.initial)) {
        field.type = WJ_INTEGER;
        field.min = ceil(field.min);
        field.max = floor(field.max);
    }
    // Some plugins have a default outside their own bounds.
    field.min = fmin(field.min, field.initial);
    field.max = fmax(field.max, field.initial);
    return field;
}

static wj_lv2_port read_port(subject self)
{
    const float min = get_number(self, LV2_CORE__minimum, -no_bound),
                max = get_number(self, LV2_CORE__maximum, no_bound);
    wj_lv2_port port = {.is_input = is_a(self, LV2_CORE__InputPort),
                        .follows_rate = has(self, LV2_CORE__sampleRate),
                        .min = fminf(min, max),
                        .max = fmaxf(min, max),
                        .initial = get_number(self, LV2_CORE__default, fminf(fmaxf(0, min), max))};
    if (is_a(self, LV2_CORE__AudioPort)) {
        port.kind = WJ_LV2_AUDIO;
        port.is_side_chain = port.is_input && is_side_chain(self);
    } else if (is_a(self, LV2_CORE__ControlPort)) {
        port.kind =
            port.is_input && is_designated(self, LV2_CORE__freeWheeling) ? WJ_LV2_FREEWHEEL : WJ_LV2_CONTROL;
        port.is_trigger = port.kind == WJ_LV2_CONTROL && port.is_input && !port.follows_rate &&
                          has(self, LV2_PORT_PROPS__trigger);
    } else if (is_a(self, LV2_CORE__CVPort)) {
        port.kind = WJ_LV2_CV;
    } else if (is_a(self, LV2_ATOM__AtomPort)) {
        port.kind = WJ_LV2_ATOM;
        port.takes_position = port.is_input && supports(self, LV2_TIME__Position);
        const bool has_midi = supports(self, LV2_MIDI__MidiEvent);
        port.bytes = (uint32_t)fminf(fmaxf(get_number(self, LV2_RESIZE_PORT__minimumSize, 0),
                                           has_midi ? LEAST_MIDI_BYTES : LEAST_ATOM_BYTES),
                                     MOST_ATOM_BYTES);
    }
    return port;
}

// Of several ports for one job, it is the first, unless another is the plugin's main one.
static void choose(subject self, const wj_lv2_port *port, const char *event, const wj_lv2_port **chosen)
{
    if (supports(self, event) && (!*chosen || is_designated(self, LV2_CORE__control)))
        *chosen = port;
}

wj_status wj_lv2_read_ports(wj_lv2_model *model, wj_error *error)
{
    model->port_count = lilv_plugin_get_num_ports(model->lilv);
    model->ports = wj_arena_allocate(&model->arena, model->port_count + 1, sizeof *model->ports);
    wj_param *fields = wj_arena_allocate(&model->arena, model->port_count + 1, sizeof *fields);
    if (!model->ports || !fields)
        return wj_out_of_memory(error);
    model->params[WJ_LV2_CONTROLS].fields = fields;
    const wj_lv2_port *first_atom_input = NULL;
    for (uint32_t i = 0, field_count = 0; i < model->port_count; i++) {
        const subject self = {model, lilv_plugin_get_port_by_index(model->lilv, i)};
        wj_lv2_port *port = &model->ports[i];
        *port = read_port(self);
        if (port->kind == WJ_LV2_UNUSED && !has(self, LV2_CORE__connectionOptional))
            return wj_fail(error, WJ_BAD_INPUT, "its port '%s' is not audio, control, CV or atom",
                           lilv_node_as_string(lilv_port_get_symbol(model->lilv, self.port)));
        model->inputs += port->kind == WJ_LV2_AUDIO && port->is_input;
        model->outputs += port->kind == WJ_LV2_AUDIO && !port->is_input;
        model->side_chains += port->is_side_chain;
        model->trigger_count += port->is_trigger;
        if (port->kind == WJ_LV2_ATOM)
            choose(self, port, LV2_MIDI__MidiEvent, port->is_input ? &model->midi_in : &model->midi_out);
        if (port->kind == WJ_LV2_ATOM && port->is_input) {
            choose(self, port, LV2_PATCH__Message, &model->patch_in);
            first_atom_input = first_atom_input ? first_atom_input : port;
        }
        if (port->kind != WJ_LV2_CONTROL)
            continue;
        port->field = field_count++;
        fields[port->field] = make_field(self, port);
        if (!add_words(self, port, &fields[port->field]))
            return wj_out_of_memory(error);
        port->is_load_status =
            !port->is_input && port->initial > 0 && strcasestr(fields[port->field].help, "load status");
        if (!port->is_input &&
            (has(self, LV2_CORE__reportsLatency) || is_designated(self, LV2_CORE__latency)))
            model->latency = port;
    }
    model->patch_in = model->patch_in ? model->patch_in : first_atom_input;
    return WJ_OK;
}
