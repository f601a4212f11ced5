#include "control/adm.h"

#include "base/message.h"
#include "control/pattern.h"
#include "control/poses.h"
#include "dsp/units.h"
#include "formats/text.h"

#include <string.h>

enum { ANSWER_PORT = 4002, MAX_TEXT_BYTES = 4 * 128, MAX_NUMBERS = 3, MOST_SCALE_M = 500 };
static const double least_scale_m = 1e-3;

// One object, the listener or the environment, while a message is handled for it.
typedef struct subject {
    wj_call *call;
    wj_subject keys;
    char path[32]; // as in /adm/obj/3
} subject;

// Numbers that are read and set together. A parameter is some of them.
typedef struct group {
    const char *name;
    wj_status (*read)(const subject *self, double *numbers);
    // NULL if the numbers are only remembered. Those from `first` up to `end` are new.
    wj_status (*write)(const subject *self, const double *numbers, size_t first, size_t end);
    double initial;
    double low[MAX_NUMBERS], high[MAX_NUMBERS];
} group;

typedef struct parameter {
    const char *owner, *name;
    const group *group; // NULL for a text
    size_t first, count;
} parameter;

// What no key of the node holds is remembered by its address.
static wj_phrase say_address(const subject *self, const char *name)
{
    wj_phrase address;
    snprintf(address.text, sizeof address.text, "%s/%s", self->path, name);
    return address;
}

static json_t *recall(const subject *self, const char *name)
{
    return json_object_get(self->call->osc->adm_memory, say_address(self, name).text);
}

// Takes over `value`.
static wj_status remember(const subject *self, const char *name, json_t *value)
{
    wj_osc *osc = self->call->osc;
    if (self->call->is_dry_run) {
        json_decref(value);
        return WJ_OK;
    }
    osc->adm_memory = osc->adm_memory ? osc->adm_memory : json_object();
    return json_object_set_new(osc->adm_memory, say_address(self, name).text, value) == 0
               ? WJ_OK
               : wj_out_of_memory(&self->call->error);
}

// The metres that ADM's distance of 1 stands for.
static double scale_m(const subject *self)
{
    const json_t *dmax = recall(self, "dmax");
    return fmax(dmax ? json_number_value(dmax) : wj_graph_radius_m(self->call->osc->graph, self->keys.node),
                least_scale_m);
}

// ADM's x is to the right, and its y ahead.
static void place_to_adm(const subject *self, wj_place place, double *numbers)
{
    const double axes[] = {-place.y, place.x, place.z};
    for (size_t i = 0; i < 3; i++)
        numbers[i] = fabs(axes[i]) < 1e-12 * wj_length(place) ? 0 : axes[i] / scale_m(self) + 0;
}

static wj_place place_from_adm(const subject *self, const double *numbers)
{
    return wj_place_scale((wj_place){numbers[1], 0 - numbers[0], numbers[2]}, scale_m(self));
}

static wj_status read_polar(const subject *self, double *numbers)
{
    wj_polar at = {0};
    WJ_TRY(wj_call_read_polar(self->call, self->keys, &at));
    numbers[0] = remainder(at.azimuth_deg, 360);
    numbers[1] = at.elevation_deg;
    numbers[2] = at.distance_m / scale_m(self);
    return WJ_OK;
}

static wj_status write_polar(const subject *self, const double *numbers, size_t first, size_t end)
{
    if (first == 0)
        WJ_TRY(wj_call_set_key(self->call, self->keys, "azimuth_deg", &numbers[0], 1));
    if (first <= 1 && end > 1)
        WJ_TRY(wj_call_set_key(self->call, self->keys, "elevation_deg", &numbers[1], 1));
    return end > 2 ? wj_call_set_key(self->call, self->keys, "distance_m",
                                     &(double){numbers[2] * scale_m(self)}, 1)
                   : WJ_OK;
}

static wj_status read_place(const subject *self, double *numbers)
{
    wj_polar at = {0};
    WJ_TRY(wj_call_read_polar(self->call, self->keys, &at));
    place_to_adm(self, wj_from_polar(at), numbers);
    return WJ_OK;
}

static wj_status write_place(const subject *self, const double *numbers, size_t first, size_t end)
{
    (void)first, (void)end;
    return wj_call_set_place(self->call, self->keys, place_from_adm(self, numbers));
}

static wj_status read_gain(const subject *self, double *numbers)
{
    WJ_TRY(wj_call_read_key(self->call, self->keys, "gain_db", numbers, 1));
    *numbers = *numbers > WJ_MIN_GAIN_DB ? wj_db_to_gain(*numbers) : 0;
    return WJ_OK;
}

static wj_status write_gain(const subject *self, const double *numbers, size_t first, size_t end)
{
    (void)first, (void)end;
    const double gain_db = *numbers > 0 ? 20 * log10(*numbers) : WJ_MIN_GAIN_DB;
    return wj_call_set_key(self->call, self->keys, "gain_db", &gain_db, 1);
}

static wj_status read_mute(const subject *self, double *numbers)
{
    return wj_call_read_key(self->call, self->keys, "mute", numbers, 1);
}

static wj_status write_mute(const subject *self, const double *numbers, size_t first, size_t end)
{
    return wj_call_set_key(self->call, self->keys, "mute", numbers, end - first);
}

static wj_status read_dmax(const subject *self, double *numbers)
{
    const json_t *dmax = recall(self, "dmax");
    *numbers = dmax ? json_number_value(dmax) : scale_m(self);
    return WJ_OK;
}

// The object keeps its place in ADM's units, and so moves in metres. One beyond ADM's range has no such
// place: it was put there in metres, by the preset or the state file, and stays.
static wj_status write_dmax(const subject *self, const double *numbers, size_t first, size_t end)
{
    (void)first, (void)end;
    double polar[3] = {0}, at[3] = {0};
    WJ_TRY(read_polar(self, polar));
    WJ_TRY(read_place(self, at));
    const bool is_beyond = fmax(fmax(fabs(at[0]), fabs(at[1])), fabs(at[2])) > 1 + 1e-6;
    const double distance_m = polar[2] * scale_m(self);
    WJ_TRY(remember(self, "dmax", json_real(*numbers)));
    polar[2] = is_beyond ? distance_m / scale_m(self) : polar[2];
    return write_polar(self, polar, 2, 3);
}

static wj_status read_head_place(const subject *self, double *numbers)
{
    double at[3] = {0};
    WJ_TRY(wj_call_read_key(self->call, self->keys, "head_m", at, 3));
    place_to_adm(self, (wj_place){at[0], at[1], at[2]}, numbers);
    return WJ_OK;
}

static wj_status write_head_place(const subject *self, const double *numbers, size_t first, size_t end)
{
    (void)first, (void)end;
    const wj_place at = place_from_adm(self, numbers);
    return wj_call_set_key(self->call, self->keys, "head_m", (double[]){at.x, at.y, at.z}, 3);
}

static wj_status read_ypr(const subject *self, double *numbers)
{
    WJ_TRY(wj_call_read_ypr(self->call, self->keys.node, numbers));
    for (size_t axis = 0; axis < 3; axis++)
        numbers[axis] = remainder(numbers[axis], 360);
    return WJ_OK;
}

static wj_status write_ypr(const subject *self, const double *numbers, size_t first, size_t end)
{
    for (size_t axis = first; axis < end; axis++)
        WJ_TRY(wj_call_set_key(self->call, self->keys, wj_head_angles[axis], &numbers[axis], 1));
    return WJ_OK;
}

static const group polar = {"aed", read_polar, write_polar, 0, {-180, -90, 0}, {180, 90, 1}},
                   place = {"xyz", read_place, write_place, 0, {-1, -1, -1}, {1, 1, 1}},
                   gain = {"gain", read_gain, write_gain, 1, {0}, {INFINITY}},
                   mute = {"mute", read_mute, write_mute, 0, {0}, {1}},
                   dmax = {"dmax", read_dmax, write_dmax, 0, {0}, {MOST_SCALE_M}},
                   width = {"w", NULL, NULL, 0, {0}, {1}}, dref = {"dref", NULL, NULL, 1, {0}, {1}},
                   head_place = {"xyz", read_head_place, write_head_place, 0, {-1, -1, -1}, {1, 1, 1}},
                   ypr = {"ypr", read_ypr, write_ypr, 0, {-180, -180, -180}, {180, 180, 180}};

static const parameter parameters[] = {
    {"obj", "azim", &polar, 0, 1},     {"obj", "elev", &polar, 1, 1},   {"obj", "dist", &polar, 2, 1},
    {"obj", "aed", &polar, 0, 3},      {"obj", "x", &place, 0, 1},      {"obj", "y", &place, 1, 1},
    {"obj", "z", &place, 2, 1},        {"obj", "xy", &place, 0, 2},     {"obj", "xyz", &place, 0, 3},
    {"obj", "gain", &gain, 0, 1},      {"obj", "mute", &mute, 0, 1},    {"obj", "dmax", &dmax, 0, 1},
    {"obj", "w", &width, 0, 1},        {"obj", "dref", &dref, 0, 1},    {"obj", "name"},
    {"lis", "x", &head_place, 0, 1},   {"lis", "y", &head_place, 1, 1}, {"lis", "z", &head_place, 2, 1},
    {"lis", "xyz", &head_place, 0, 3}, {"lis", "yaw", &ypr, 0, 1},      {"lis", "pitch", &ypr, 1, 1},
    {"lis", "roll", &ypr, 2, 1},       {"lis", "ypr", &ypr, 0, 3},      {"env", "change"},
};

// Loudspeakers have no head, so there the listener's numbers are only remembered.
static bool is_only_remembered(const subject *self, const group *numbers)
{
    const wj_node_spec *spec = &self->call->osc->graph->preset->nodes[self->keys.node];
    return !numbers->write || (self->keys.source == 0 && !wj_spec_has_head(spec));
}

static wj_status read_group(const subject *self, const group *which, double *numbers)
{
    if (!is_only_remembered(self, which))
        return which->read(self, numbers);
    const json_t *list = recall(self, which->name);
    for (size_t i = 0; i < MAX_NUMBERS; i++)
        numbers[i] = list ? json_number_value(json_array_get(list, i)) : which->initial;
    return WJ_OK;
}

static double clamp(const group *which, size_t index, double number)
{
    return fmin(fmax(number, which->low[index]), which->high[index]);
}

static wj_status set_numbers(const subject *self, const parameter *named)
{
    const group *which = named->group;
    double numbers[MAX_NUMBERS] = {0};
    WJ_TRY(wj_call_check_numbers(self->call, named->count));
    WJ_TRY(read_group(self, which, numbers));
    for (size_t i = 0; i < named->count; i++)
        numbers[named->first + i] = clamp(which, named->first + i, self->call->message->numbers[i]);
    return is_only_remembered(self, which)
               ? remember(self, which->name, json_pack("[f, f, f]", numbers[0], numbers[1], numbers[2]))
               : which->write(self, numbers, named->first, named->first + named->count);
}

static wj_status set_text(const subject *self, const parameter *named)
{
    const wj_message *message = self->call->message;
    if (!message->text || message->count != 1 || strlen(message->text) > MAX_TEXT_BYTES)
        return wj_fail(&self->call->error, WJ_BAD_INPUT, "it takes a text of up to %d bytes", MAX_TEXT_BYTES);
    return remember(self, named->name, json_string_nocheck(message->text));
}

static wj_status add_value(const subject *self, const parameter *named, lo_message answer)
{
    const char *text = json_string_value(recall(self, named->name));
    double numbers[MAX_NUMBERS] = {0};
    int code = named->group ? 0 : lo_message_add_string(answer, text ? text : "");
    if (named->group)
        WJ_TRY(read_group(self, named->group, numbers));
    for (size_t i = named->first; code == 0 && named->group && i < named->first + named->count; i++)
        code = named->group == &mute
                   ? lo_message_add_int32(answer, numbers[i] != 0)
                   : lo_message_add_float(answer, (float)clamp(named->group, i, numbers[i]));
    return code == 0 ? WJ_OK : wj_out_of_memory(&self->call->error);
}

// The answer goes to the sender's own port, as all of ours do, and to the one that ADM-OSC names.
static wj_status answer_query(const subject *self, const parameter *named)
{
    wj_call *call = self->call;
    WJ_TRY(wj_call_check_question(call));
    lo_message answer = lo_message_new();
    const wj_status status = answer ? add_value(self, named, answer) : wj_out_of_memory(&call->error);
    if (status == WJ_OK && !call->is_dry_run) {
        wj_peer usual = call->sender;
        wj_peer_set_port(&usual, ANSWER_PORT);
        wj_send(wj_call_sender(call), say_address(self, named->name).text, answer);
        if (call->sender.length > 0 && !call->sender.connection_id &&
            !wj_peer_equals(&usual, &call->sender) && !wj_osc_is_own_port(call->osc, &usual))
            wj_send((wj_recipients){&call->osc->outbox, &usual}, say_address(self, named->name).text, answer);
    }
    if (answer)
        lo_message_free(answer);
    return status;
}

// `object` is 0 for the listener and the environment.
static wj_status handle(wj_call *call, const parameter *named, size_t object)
{
    const wj_message *message = call->message;
    subject self = {call, {call->osc->graph->preset->adm_node, object}};
    snprintf(self.path, sizeof self.path, object ? "/adm/%s/%zu" : "/adm/%s", named->owner, object);
    if (message->count == 0)
        return answer_query(&self, named);
    if (!named->group)
        return set_text(&self, named);
    // Some consoles say when a finger lands on a control, and when it leaves.
    if (message->text && (strcmp(message->text, "touch") == 0 || strcmp(message->text, "release") == 0))
        return WJ_OK;
    return set_numbers(&self, named);
}

static wj_status handle_objects(wj_call *call, const parameter *named, const char *number, size_t length)
{
    const wj_graph *graph = call->osc->graph;
    const wj_vertex *vertex = &graph->vertices[graph->preset->adm_node];
    const size_t objects = vertex->instance->node.in_channels;
    size_t object = 0, matched = 0;
    if (wj_parse_count(number, length, objects, &object) && object > 0)
        return handle(call, named, object);
    for (object = 1; wj_is_pattern(number) && object <= objects; object++) {
        char name[24];
        bool is_match = false;
        snprintf(name, sizeof name, "%zu", object);
        WJ_TRY(wj_pattern_try(number, length, name, &call->pattern_budget, &is_match, &call->error));
        if (is_match)
            WJ_TRY(handle(call, named, object));
        matched += is_match;
    }
    return matched > 0
               ? WJ_OK
               : wj_fail(&call->error, WJ_BAD_INPUT, "there is no object '%.*s'; %s has %s", (int)length,
                         number, vertex->spec->name, wj_say_count(objects, "input").text);
}

static bool has_known_owner(const char *address)
{
    const char *owner = address + strlen("/adm/");
    return strncmp(owner, "obj/", 4) == 0 || strncmp(owner, "lis/", 4) == 0 || strncmp(owner, "env/", 4) == 0;
}

// A node may be named adm too.
bool wj_is_adm_address(const wj_preset *preset, const char *address)
{
    return strncmp(address, "/adm/", 5) == 0 &&
           wj_preset_resolve(preset, address + 1, &(wj_target){0}, &(wj_error){0}) != WJ_OK &&
           (has_known_owner(address) ||
            wj_preset_find_node(preset, "adm", 3, &(size_t){0}, &(wj_error){0}) != WJ_OK);
}

// Some senders number the listener and the environment too. There is one of each.
wj_status wj_call_adm(wj_call *call)
{
    if (!has_known_owner(call->message->address))
        return wj_fail(&call->error, WJ_BAD_INPUT,
                       "ADM-OSC 1.0 has no such address; it has /adm/obj, /adm/lis and /adm/env");
    const char *owner = call->message->address + strlen("/adm/"), *number = owner + strlen("obj/");
    const char *name = strrchr(owner, '/') + 1;
    const size_t length = name > number ? (size_t)(name - number) - 1 : 0;
    if (!call->osc->graph->preset->answers_adm)
        return wj_fail(&call->error, WJ_BAD_INPUT, "for ADM-OSC, the preset needs 'osc: {adm: NODE}'");
    for (const parameter *named = parameters; named < parameters + sizeof parameters / sizeof *named; named++)
        if (strncmp(named->owner, owner, 3) == 0 && strcmp(named->name, name) == 0 &&
            !memchr(number, '/', length))
            return *owner == 'o' ? handle_objects(call, named, number, length) : handle(call, named, 0);
    return wj_fail(&call->error, WJ_BAD_INPUT, "ADM-OSC 1.0 has no such address");
}
