#include "faust/controls.h"

#include "base/message.h"
#include "formats/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

// A name must leave room in an OSC address for the node's, and for the number of an instance.
enum { MAX_CONTROLS = 4096, MAX_GROUPS = 64, MAX_NAME_BYTES = 120, MAX_POINTS = 256 };

// What Faust declares about the next widget.
typedef struct metadata {
    const char *unit, *scale, *style, *tooltip;
} metadata;

typedef struct reader {
    wj_faust_outline *outline;
    bool has_voices;
    wj_arena *arena;
    wj_faust_controls *controls;
    uint32_t field_count;
    const char **paths;                 // of each field: its groups and its label, parted by slashes
    const char *groups[MAX_GROUPS + 1]; // the same for the open groups, each with a slash at its end
    size_t depth;
    metadata next;
    bool lacks_memory;
    wj_error *error;
} reader;

static char *keep(reader *self, const char *text, size_t length)
{
    static char nothing[1];
    char *copy = wj_arena_print(self->arena, "%.*s", (int)length, text);
    self->lacks_memory |= !copy;
    if (copy)
        wj_fold_to_ascii(copy); // as a preset's words are
    return copy ? wj_trim(copy, " ", " ") : nothing;
}

static const char *keep_label(reader *self, const wj_token *label)
{
    const char *text = keep(self, label->text, (size_t)label->length);
    return strcmp(text, "0x00") == 0 ? "" : text; // which is how Faust writes an empty one
}

static const char *join(reader *self, const char *first, const char *second, const char *third)
{
    const char *text = wj_arena_print(self->arena, "%s%s%s", first, second, third);
    self->lacks_memory |= !text;
    return text ? text : "";
}

// The arguments of a call, after the first.
typedef struct arguments {
    const wj_token *strings[2], *zone;
    double numbers[4];
} arguments;

static arguments read_arguments(const wj_token *open)
{
    arguments found = {0};
    size_t strings = 0, numbers = 0;
    for (const wj_token *token = open + 1; token < open->closer; token++) {
        const bool is_number = token->kind == WJ_TOKEN_NUMBER || wj_token_is(token, "INFINITY");
        if (token->kind == WJ_TOKEN_STRING && strings < 2)
            found.strings[strings++] = token;
        else if (wj_token_is(token, "&"))
            found.zone = token + 3; // &dsp->NAME
        else if (is_number && numbers < 4)
            found.numbers[numbers++] =
                fmin(strtod(token->text, NULL), 1e38) * (wj_token_is(token - 1, "-") ? -1 : 1);
    }
    return found;
}

static void declare(reader *self, const arguments *given)
{
    const char *key = keep_label(self, given->strings[0]), *value = keep_label(self, given->strings[1]);
    const char **place = strcmp(key, "unit") == 0      ? &self->next.unit
                         : strcmp(key, "scale") == 0   ? &self->next.scale
                         : strcmp(key, "style") == 0   ? &self->next.style
                         : strcmp(key, "tooltip") == 0 ? &self->next.tooltip
                                                       : NULL;
    if (place && given->zone && *value)
        *place = value;
}

// Reads "menu{'Low':0;'High':1}" or "radio{...}".
static void read_points(reader *self, wj_param *field, const char *style)
{
    if (!style || (strncmp(style, "menu", 4) != 0 && strncmp(style, "radio", 5) != 0))
        return;
    wj_scale_point points[MAX_POINTS];
    size_t count = 0;
    for (const char *start = NULL, *end = NULL;
         count < MAX_POINTS && (start = strchr(style, '\'')) && (end = strchr(start + 1, '\''));
         style = end + 1) {
        wj_scale_point *point = &points[count];
        point->label = keep(self, start + 1, (size_t)(end - start) - 1);
        count += *point->label && wj_parse_number_prefix(end + 1 + strspn(end + 1, " :"), &point->number) &&
                 point->number >= field->min && point->number <= field->max;
    }
    wj_scale_point *kept = count ? wj_arena_allocate(self->arena, count + 1, sizeof *kept) : NULL;
    self->lacks_memory |= count && !kept;
    field->points = kept ? memcpy(kept, points, count * sizeof *kept) : NULL;
    field->flags |= kept ? WJ_ENUMERATED : 0;
}

// A slider's numbers are its default, its bounds and its step. A bargraph has only bounds, and a button none.
static wj_param make_field(reader *self, const wj_token *widget, bool is_readout, const double *numbers)
{
    wj_param field = {.flags = WJ_PER_INSTANCE | (is_readout ? WJ_READOUT : WJ_LIVE),
                      .unit = self->next.unit};
    if (wj_token_is(widget, "addButton") || wj_token_is(widget, "addCheckButton")) {
        field.type = WJ_SWITCH;
        field.max = 1;
        return field;
    }
    const double *bounds = is_readout ? numbers : numbers + 1;
    field.initial = numbers[0];
    field.min = fmin(fmin(bounds[0], bounds[1]), field.initial);
    field.max = fmax(fmax(bounds[0], bounds[1]), field.initial);
    if (self->next.scale && strcmp(self->next.scale, "log") == 0)
        field.flags |= WJ_LOGARITHMIC;
    if (!is_readout)
        read_points(self, &field, self->next.style);
    return field;
}

// Faust's standard labels for what a note sets.
static const struct {
    const char *label;
    wj_faust_role role;
} played[] = {{"freq", WJ_FAUST_FREQ},    {"key", WJ_FAUST_KEY_NUMBER},    {"gain", WJ_FAUST_GAIN},
              {"vel", WJ_FAUST_VELOCITY}, {"velocity", WJ_FAUST_VELOCITY}, {"gate", WJ_FAUST_GATE}};

static wj_faust_role find_role(const reader *self, const char *label)
{
    if (strcmp(label, "instance") == 0)
        return WJ_FAUST_INSTANCE;
    for (size_t i = 0; self->has_voices && i < sizeof played / sizeof *played; i++)
        if (strcmp(label, played[i].label) == 0)
            return played[i].role;
    return WJ_FAUST_KEY;
}

static wj_status add_widget(reader *self, const wj_token *widget, const arguments *given)
{
    wj_faust_controls *controls = self->controls;
    wj_faust_variable *variable = wj_faust_find_variable(self->outline, &wj_faust_main_struct, given->zone);
    if (!variable || variable->is_array)
        return wj_faust_refuse_token(widget, self->error);
    const char *label = keep_label(self, given->strings[0]);
    const bool is_readout =
        wj_token_is(widget, "addHorizontalBargraph") || wj_token_is(widget, "addVerticalBargraph");
    const wj_faust_role role = is_readout ? WJ_FAUST_READOUT : find_role(self, label);
    controls->all[controls->count++] =
        (wj_faust_control){variable, role, self->field_count, controls->key_count};
    controls->key_count += role == WJ_FAUST_KEY;
    variable->home = is_readout ? WJ_FAUST_SHARED : WJ_FAUST_CONTROL;
    if (role <= WJ_FAUST_READOUT) {
        wj_param *field = &controls->fields[self->field_count];
        *field = make_field(self, widget, is_readout, given->numbers);
        field->name = *label ? label : "control";
        self->paths[self->field_count++] = join(self, self->groups[self->depth], field->name, "");
        field->help = self->next.tooltip ? self->next.tooltip : field->name;
    }
    self->next = (metadata){0};
    return WJ_OK;
}

// `method` is followed by its arguments.
static wj_status read_call(reader *self, const wj_token *method)
{
    const arguments given = read_arguments(method + 1);
    if (wj_token_is(method, "closeBox") && self->depth > 0) {
        self->depth--;
    } else if (wj_token_starts(method, "open") && given.strings[0]) {
        if (self->depth == MAX_GROUPS)
            return wj_fail(self->error, WJ_BAD_INPUT, "its groups are nested more than %d deep", MAX_GROUPS);
        // The outermost group holds everything, and so tells nothing apart.
        const char *label = self->depth > 0 ? keep_label(self, given.strings[0]) : "";
        self->groups[self->depth + 1] = join(self, self->groups[self->depth], label, *label ? "/" : "");
        self->depth++;
    } else if (wj_token_is(method, "declare") && given.strings[1]) {
        declare(self, &given);
    } else if (wj_token_starts(method, "add") && given.strings[0] && given.zone) {
        return add_widget(self, method, &given);
    } else {
        return wj_faust_refuse_token(method, self->error);
    }
    return WJ_OK;
}

// What may be part of an OSC address: each run of other characters becomes one underscore.
static const char *make_name(reader *self, const char *text)
{
    char name[MAX_NAME_BYTES];
    size_t length = 0;
    for (; *text && length < sizeof name; text++) {
        if (isalnum((unsigned char)*text) || (unsigned char)*text >= 0x80 || strchr("_-.", *text))
            name[length++] = *text;
        else if (length > 0 && name[length - 1] != '_' && text[1])
            name[length++] = '_';
    }
    while (*text && length > 0 && (unsigned char)name[length - 1] >= 0x80) // no half of a character
        length--;
    return length ? keep(self, name, length) : "control";
}

static bool is_taken(const wj_param *fields, size_t count, const wj_param *except, const char *name)
{
    for (const wj_param *field = fields; field < fields + count; field++)
        if (field != except && strcmp(field->name, name) == 0)
            return true;
    return false;
}

// A field is named after its label. If that is another's too, its groups come first, and then a number
// follows.
static void name_fields(reader *self)
{
    wj_param *fields = self->controls->fields;
    const size_t count = self->field_count;
    bool is_shared[MAX_CONTROLS];
    for (size_t i = 0; i < count && !self->lacks_memory; i++) {
        const char **labels = wj_arena_allocate(self->arena, 3, sizeof *labels);
        self->lacks_memory |= !labels;
        if (labels) {
            labels[0] = fields[i].name;
            labels[1] = strcmp(labels[0], self->paths[i]) != 0 ? self->paths[i] : NULL;
        }
        fields[i].labels = labels;
        fields[i].name = make_name(self, fields[i].name);
    }
    for (size_t i = 0; i < count; i++)
        is_shared[i] = is_taken(fields, count, &fields[i], fields[i].name);
    for (size_t i = 0; i < count && !self->lacks_memory; i++) {
        const char *stem = is_shared[i] ? make_name(self, self->paths[i]) : fields[i].name;
        if (is_shared[i] && fields[i].labels[1])
            fields[i].labels++; // so that the page tells them apart
        fields[i].name = stem;
        for (size_t number = 2; !self->lacks_memory && is_taken(fields, i, NULL, fields[i].name); number++)
            fields[i].name = join(self, stem, "_", wj_say_number((double)number).text);
    }
}

wj_status wj_faust_read_controls(wj_faust_outline *outline, bool has_voices, wj_arena *arena,
                                 wj_faust_controls *controls, wj_error *error)
{
    const wj_faust_function *function = wj_faust_find_function(outline, "buildUserInterfacemydsp");
    if (!function)
        return wj_faust_refuse_token(outline->tokens, error);
    const wj_token *body = wj_faust_body(function);
    size_t count = 0;
    for (const wj_token *token = body; token < body->closer; token++)
        count += wj_token_starts(token, "add");
    if (count > MAX_CONTROLS)
        return wj_fail(error, WJ_BAD_INPUT, "%zu controls are more than the limit of %d", count,
                       MAX_CONTROLS);
    *controls =
        (wj_faust_controls){.all = wj_arena_allocate(&outline->arena, count + 1, sizeof *controls->all),
                            .fields = wj_arena_allocate(arena, count + 1, sizeof *controls->fields)};
    reader self = {outline, has_voices, arena, controls, .groups = {""}, .error = error};
    self.paths = wj_arena_allocate(&outline->arena, count + 1, sizeof *self.paths);
    if (!controls->all || !controls->fields || !self.paths)
        return wj_out_of_memory(error);
    // Each statement is "ui_interface->METHOD(...);".
    for (const wj_token *token = body + 1; token < body->closer; token = token[3].closer + 2) {
        if (!wj_token_is(token + 3, "("))
            return wj_faust_refuse_token(token, error);
        WJ_TRY(read_call(&self, token + 2));
    }
    name_fields(&self);
    return self.lacks_memory ? wj_out_of_memory(error) : WJ_OK;
}
