// The `nodes` of a preset: names, plugins, limits and values.
#include "preset/reader.h"

#include "base/message.h"
#include "faust/program.h"
#include "preset/copies.h"
#include "preset/faust.h"
#include "preset/lasting_limits.h"
#include "preset/library.h"
#include "preset/lists.h"
#include "preset/params.h"
#include "preset/vetting.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#define NAME_START "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

wj_status wj_catalogue_find(wj_catalogue catalogue, const char *name, const wj_plugin **plugin,
                            wj_error *error)
{
    wj_guess guess = {.word = name};
    *plugin = NULL;
    for (; *catalogue; catalogue++) {
        const bool is_exact = strcmp((*catalogue)->name, name) == 0;
        if (is_exact || (!*plugin && strcasecmp((*catalogue)->name, name) == 0))
            *plugin = *catalogue;
        if (is_exact)
            break;
        wj_guess_offer(&guess, (*catalogue)->name);
    }
    if (*plugin)
        return WJ_OK;
    return wj_fail(
        error, WJ_BAD_INPUT, "there is no plugin '%s'%s%s", name, wj_say_guess(&guess).text,
        guess.best
            ? ""
            : " (warpjack plugins lists them; for one of your own, name its folder in WARPJACK_PLUGIN_PATH)");
}

// The built-in plugin of a name, even if an outside one has taken that name, as a catalogue that starts
// there.
static wj_catalogue from_built_in(wj_catalogue catalogue, const char *name)
{
    while (*catalogue && ((*catalogue)->flags & WJ_IS_OUTSIDE || strcmp((*catalogue)->name, name) != 0))
        catalogue++;
    return catalogue;
}

const yaml_node_t *wj_yaml_find_node_key(wj_reader *reader, const yaml_node_t *body, const wj_plugin *plugin,
                                         const char *key)
{
    for (const wj_param *param = plugin->params; param->name; param++)
        if (strcmp(param->name, key) == 0)
            return NULL;
    return wj_yaml_find(reader, body, key);
}

static wj_status read_name(wj_reader *reader, const yaml_node_t *key, wj_node_spec *spec)
{
    const char *name = wj_yaml_text(key);
    if (strspn(name, NAME_START) == 0 || name[strspn(name, NAME_START "0123456789-")])
        return wj_reader_fail(reader, key,
                              "'%s' cannot name a node: start with a letter or '_', and go on with "
                              "letters, digits, '_' or '-'",
                              name);
    if (strlen(name) > WJ_MAX_NAME_LENGTH)
        return wj_reader_fail(reader, key, "a node's name has at most %d characters", WJ_MAX_NAME_LENGTH);
    if (strcmp(name, "in") == 0 || strcmp(name, "host") == 0 || strcmp(name, "norm") == 0)
        return wj_reader_fail(reader, key, "'%s' is reserved, and cannot name a node", name);
    spec->name = wj_arena_print(&reader->preset->arena, "%s", name);
    return spec->name ? wj_reader_origin(reader, key, &spec->origin) : wj_out_of_memory(reader->error);
}

// A table that the node may change, with `spare` rows of zeros before its last.
static wj_param *copy_table(wj_reader *reader, const wj_param *table, size_t spare)
{
    const size_t rows = wj_table_rows(table);
    wj_param *copy = wj_arena_allocate(&reader->preset->arena, rows + spare + 1, sizeof *copy);
    return copy ? memcpy(copy, table, rows * sizeof *copy) : NULL;
}

static wj_status find_member(wj_reader *reader, const yaml_node_t *body, wj_node_spec *spec)
{
    const wj_param *key = spec->plugin->params;
    const yaml_node_t *name = wj_yaml_find(reader, body, key->name);
    if (!name || !wj_yaml_text(name))
        return wj_reader_fail(reader, body, "the key '%s' is missing: %s", key->name, key->help);
    if (wj_find_member(spec->plugin, wj_yaml_text(name), &spec->plugin, reader->error) != WJ_OK)
        return wj_reader_blame(reader, name);
    return WJ_OK;
}

static wj_status read_plugin(wj_reader *reader, const yaml_node_t *body, wj_node_spec *spec)
{
    WJ_TRY(wj_yaml_expect_mapping(reader, body, spec->name));
    const yaml_node_t *name = wj_yaml_find(reader, body, "plugin");
    if (!name || !wj_yaml_word(name))
        return wj_reader_fail(reader, body, "%s needs 'plugin: NAME'; 'warpjack plugins' lists them",
                              spec->name);
    if (wj_catalogue_find(reader->catalogue, wj_yaml_text(name), &spec->plugin, reader->error) != WJ_OK ||
        wj_describe_plugin(spec->plugin, reader->error) != WJ_OK)
        return wj_reader_blame(reader, name);
    return WJ_OK;
}

// Puts the plugin itself in the place of its stand-in, if the node is to run in this process.
static wj_status read_isolation(wj_reader *reader, const yaml_node_t *body, wj_node_spec *spec)
{
    static const wj_param param = {.name = "isolate", .type = WJ_SWITCH};
    const yaml_node_t *key = wj_yaml_find_node_key(reader, body, spec->plugin, param.name);
    const wj_stand_in *stand_in = wj_stand_in_of(spec->plugin);
    double isolates = 1;
    if (key)
        WJ_TRY(wj_read_number(reader, key, &param, wj_param_range(&param), &isolates));
    const bool is_possible = wj_can_be_isolated(spec->plugin);
    if (key && isolates != 0 && !(is_possible && (stand_in || spec->plugin->flags & WJ_IS_OUTSIDE)))
        return wj_reader_fail(
            reader, key, "a built-in plugin cannot be isolated, nor one that turns a signal into frames");
    const wj_faust_program *program = wj_faust_program_of(spec->plugin);
    if (program && isolates == 0)
        spec->plugin = &program->plugin;
    else if (stand_in && (isolates == 0 || !is_possible) &&
             wj_load_plugin(&stand_in->identity, stand_in->built_in, &spec->plugin, reader->error) != WJ_OK)
        return wj_reader_blame(reader, body);
    return WJ_OK;
}

static wj_status read_backend(wj_reader *reader, const yaml_node_t *body, wj_node_spec *spec)
{
    const yaml_node_t *key = wj_yaml_find_node_key(reader, body, spec->plugin, "backend");
    if (key && (!wj_yaml_word(key) || strcasecmp(wj_yaml_text(key), "cpu") != 0))
        return wj_reader_fail(reader, key,
                              "write 'backend: cpu', or leave it out for the back end of the run");
    spec->stays_on_cpu = key;
    return WJ_OK;
}

static wj_status read_limit(wj_reader *reader, const yaml_node_t *pair, wj_param *param, wj_range *limit)
{
    if (param->type > WJ_SWITCH)
        return wj_reader_fail(reader, pair, "%s is not a number, so it cannot have limits", param->name);
    if (wj_yaml_length(pair) != 2)
        return wj_reader_fail(reader, pair, "the limits of %s are written [lowest, highest]", param->name);
    const wj_range whole = *limit;
    WJ_TRY(wj_read_number(reader, wj_yaml_item(reader, pair, 0), param, whole, &limit->min));
    WJ_TRY(wj_read_number(reader, wj_yaml_item(reader, pair, 1), param, whole, &limit->max));
    if (limit->min > limit->max)
        return wj_reader_fail(reader, pair, "the limits of %s must give the lowest first", param->name);
    param->flags |= WJ_HAS_LIMITS;
    return WJ_OK;
}

// The fields of a record have no limits of their own, so the node gets a table with narrower ranges.
static wj_status narrow_fields(wj_reader *reader, const yaml_node_t *limits, wj_param *record)
{
    WJ_TRY(wj_yaml_expect_keys(reader, limits, record->name, NULL, record->fields));
    wj_param *fields = copy_table(reader, record->fields, 0);
    if (!fields)
        return wj_out_of_memory(reader->error);
    record->fields = fields;
    for (wj_param *field = fields; field->name; field++) {
        const yaml_node_t *pair = wj_yaml_find_row(reader, limits, fields, field);
        wj_range limit = wj_param_range(field);
        if (!pair)
            continue;
        WJ_TRY(read_limit(reader, pair, field, &limit));
        if (field->type == WJ_SWITCH)
            return wj_reader_fail(reader, pair, "a switch within %s cannot have limits", record->name);
        field->min = limit.min;
        field->max = limit.max;
    }
    return WJ_OK;
}

static wj_status read_limits(wj_reader *reader, const yaml_node_t *limits, wj_param *table, wj_range *ranges)
{
    if (limits)
        WJ_TRY(wj_yaml_expect_keys(reader, limits, "limits", NULL, table));
    for (size_t row = 0; table[row].name; row++) {
        const yaml_node_t *pair = limits ? wj_yaml_find(reader, limits, table[row].name) : NULL;
        ranges[row] = wj_param_range(&table[row]);
        if (pair)
            WJ_TRY(table[row].type == WJ_RECORD ? narrow_fields(reader, pair, &table[row])
                                                : read_limit(reader, pair, &table[row], &ranges[row]));
    }
    return WJ_OK;
}

static wj_status make_table(wj_reader *reader, const yaml_node_t *body, wj_node_spec *spec)
{
    const bool has_bypass = spec->plugin->output == WJ_PORT_SIGNAL;
    wj_param *table = copy_table(reader, spec->plugin->params, has_bypass);
    spec->params = table;
    spec->rows = wj_table_rows(spec->plugin->params) + has_bypass;
    spec->is_set = wj_arena_allocate(&reader->preset->arena, spec->rows, sizeof *spec->is_set);
    spec->is_early = wj_arena_allocate(&reader->preset->arena, spec->rows, sizeof *spec->is_early);
    spec->limits = wj_arena_allocate(&reader->preset->arena, spec->rows, sizeof *spec->limits);
    if (!table || !spec->is_set || !spec->is_early || !spec->limits)
        return wj_out_of_memory(reader->error);
    if (has_bypass)
        table[spec->rows - 1] = wj_bypass_param;
    for (wj_param *key = table; has_bypass && key->name; key++)
        if (strcmp(key->name, "delay_ms") == 0 && key->type == WJ_NUMBER && key->flags & WJ_PER_CHANNEL &&
            key->min >= 0)
            key->flags |= WJ_IS_DELAY;
    if (wj_spec_is_built_in(spec, "mix"))
        table[wj_spec_built_in_row(spec, "matrix")].flags |= WJ_IS_SIGNED_FACTOR;
    WJ_TRY(wj_yaml_expect_keys(reader, body, spec->plugin->name, wj_node_keys, table));
    WJ_TRY(read_limits(reader, wj_yaml_find_node_key(reader, body, spec->plugin, "limits"), table,
                       spec->limits));
    if (wj_inherit_limits(reader->preset, spec, table, reader->error) == WJ_OK)
        return WJ_OK;
    return wj_mention_inherited_limits(reader->preset, spec, wj_reader_blame(reader, body), reader->error);
}

static wj_status read_lock(wj_reader *reader, const yaml_node_t *lock, wj_node_spec *spec)
{
    static const wj_param param = {.name = "locked", .type = WJ_SWITCH};
    double locked = 0;
    if (lock)
        WJ_TRY(wj_read_number(reader, lock, &param, wj_param_range(&param), &locked));
    spec->locked = locked != 0;
    spec->protects = spec->plugin->flags & WJ_PROTECTS && spec->plugin->output == WJ_PORT_SIGNAL &&
                     (!lock || spec->locked);
    return WJ_OK;
}

// Bypass would undo any limits, so they hold it off too, unless the preset's text speaks for it.
static wj_status limit_bypass(wj_reader *reader, const yaml_node_t *body, wj_node_spec *spec)
{
    const char *name = wj_bypass_param.name;
    const yaml_node_t *limits = wj_yaml_find_node_key(reader, body, spec->plugin, "limits");
    const bool starts_bypassed = wj_is_on(&spec->values[spec->rows - 1]);
    wj_range *range = &spec->limits[spec->rows - 1];
    if (spec->protects && starts_bypassed)
        return wj_reader_fail(reader, wj_yaml_find(reader, body, name), WJ_NO_BYPASS, spec->name);
    if (limits && wj_yaml_pair_count(limits) > 0 && !wj_yaml_find(reader, limits, name) && !starts_bypassed)
        range->max = 0;
    spec->refuses_bypass = spec->protects || range->max == 0;
    return WJ_OK;
}

// A `filter` is made long enough for the lowest edge that its limits allow.
static wj_status note_lowest_edge(wj_reader *reader, wj_node_spec *spec)
{
    wj_value *min_hz = &spec->written[wj_spec_built_in_row(spec, "min_hz")];
    double lowest = INFINITY;
    for (size_t row = wj_spec_built_in_row(spec, "hz"); row <= wj_spec_built_in_row(spec, "high_hz"); row++)
        if (spec->params[row].flags & WJ_HAS_LIMITS)
            lowest = fmin(lowest, spec->limits[row].min);
    if (min_hz->given || isinf(lowest))
        return WJ_OK;
    double *number = wj_arena_allocate(&reader->preset->arena, 1, sizeof *number);
    if (!number)
        return wj_out_of_memory(reader->error);
    *number = lowest;
    *min_hz = (wj_value){.given = true, .count = 1, .numbers = number, .origin = spec->origin};
    return WJ_OK;
}

static wj_status read_values(wj_reader *reader, const yaml_node_t *body, wj_node_spec *spec)
{
    reader->shares_lists = !wj_plugin_can(spec->plugin, WJ_HAS_DEFAULTS); // which writes into them
    WJ_TRY(wj_read_values(reader, body, spec->params, spec->limits, &spec->written));
    spec->values = spec->written; // until they are copied
    if (wj_spec_is_built_in(spec, "filter"))
        WJ_TRY(note_lowest_edge(reader, spec));
    if (spec->plugin->output == WJ_PORT_SIGNAL)
        WJ_TRY(limit_bypass(reader, body, spec));
    return wj_spec_check_limited_fields(spec, reader->error) == WJ_OK ? WJ_OK : wj_reader_blame(reader, body);
}

static wj_status read_node(wj_reader *reader, const yaml_node_t *body, wj_node_spec *spec)
{
    WJ_TRY(read_plugin(reader, body, spec));
    assert(spec->plugin);
    if (wj_is_faust(spec->plugin))
        WJ_TRY(wj_read_faust(reader, body, spec));
    else if (wj_plugin_can(spec->plugin, WJ_HAS_MEMBERS))
        WJ_TRY(find_member(reader, body, spec));
    WJ_TRY(read_isolation(reader, body, spec));
    WJ_TRY(read_backend(reader, body, spec));
    WJ_TRY(make_table(reader, body, spec));
    WJ_TRY(read_lock(reader, wj_yaml_find_node_key(reader, body, spec->plugin, "locked"), spec));
    return wj_mention_inherited_limits(reader->preset, spec, read_values(reader, body, spec), reader->error);
}

wj_status wj_read_nodes(wj_reader *reader, const yaml_node_t *nodes)
{
    wj_preset *preset = reader->preset;
    WJ_TRY(wj_yaml_expect_mapping(reader, nodes, "nodes"));
    const size_t count = wj_yaml_pair_count(nodes);
    if (count > WJ_MAX_NODES)
        return wj_reader_fail(reader, nodes, "%zu nodes are more than the limit of %d", count, WJ_MAX_NODES);
    preset->nodes =
        wj_arena_allocate(&preset->arena, 2 * count, sizeof *preset->nodes); // each may imply another
    if (!preset->nodes)
        return wj_out_of_memory(reader->error);
    wj_status status = WJ_OK;
    for (size_t i = 0; status == WJ_OK && i < count; i++) {
        status = read_name(reader, wj_yaml_key(reader, nodes, i), &preset->nodes[i]);
        if (status == WJ_OK)
            status = read_node(reader, wj_yaml_value(reader, nodes, i), &preset->nodes[i]);
    }
    wj_reader_forget_lists(reader);
    WJ_TRY(status);
    preset->node_count = count;
    return wj_copy_written(preset, preset->nodes, count, reader->error);
}

wj_status wj_imply_framing(wj_reader *reader, wj_node_spec *taker)
{
    wj_preset *preset = reader->preset;
    if (preset->node_count == WJ_MAX_NODES)
        return wj_fail(reader->error, WJ_BAD_INPUT,
                       "%s: %s counts as two nodes, which passes the limit of %d", taker->origin, taker->name,
                       WJ_MAX_NODES);
    wj_node_spec *spec = &preset->nodes[preset->node_count];
    *spec = (wj_node_spec){.name = wj_arena_print(&preset->arena, "%s.frames", taker->name),
                           .origin = taker->origin,
                           .is_implied = true,
                           .from = taker->from,
                           .midi = {WJ_INPUT_NODE}};
    taker->from = (wj_wiring){wj_arena_allocate(&preset->arena, 1, sizeof(wj_tap)), 1};
    if (!spec->name || !taker->from.taps)
        return wj_out_of_memory(reader->error);
    taker->from.taps[0] = (wj_tap){.node = (int)preset->node_count++, .origin = taker->origin};

    wj_reader own = {preset, reader->error, taker->origin,
                     .catalogue = from_built_in(reader->catalogue, "frame")};
    WJ_TRY(wj_reader_parse(&own, "{plugin: frame, length: 1, locked: true}"));
    const wj_status status = read_node(&own, yaml_document_get_root_node(&own.document), spec);
    wj_reader_forget_lists(&own);
    yaml_document_delete(&own.document);
    return status == WJ_OK ? wj_copy_written(preset, spec, 1, reader->error) : status;
}
