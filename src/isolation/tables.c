#include "isolation/tables.h"

#include "base/digest.h"

enum { MAX_DEPTH = 32 };

static size_t count_rows(const wj_param *table)
{
    size_t rows = 0;
    while (table && table[rows].name)
        rows++;
    return rows;
}

static const char *const *carry_words(wj_ipc *ipc, const char *const *words)
{
    size_t count = 0;
    while (words && words[count])
        count++;
    count = wj_ipc_number(ipc, count);
    const char **carried = wj_ipc_room(ipc, words, count, sizeof *words);
    for (size_t i = 0; carried && i < count; i++) {
        const char *word = wj_ipc_text(ipc, carried[i]);
        if (ipc->is_received)
            carried[i] = word;
    }
    return carried;
}

static const wj_scale_point *carry_points(wj_ipc *ipc, const wj_scale_point *points)
{
    size_t count = 0;
    while (points && points[count].label)
        count++;
    count = wj_ipc_number(ipc, count);
    wj_scale_point *carried = wj_ipc_room(ipc, points, count, sizeof *points);
    for (size_t i = 0; carried && i < count; i++) {
        const char *label = wj_ipc_text(ipc, carried[i].label);
        WJ_IPC_CARRY(ipc, carried[i].number);
        if (ipc->is_received)
            carried[i].label = label;
    }
    return carried;
}

static const wj_param *carry_table(wj_ipc *ipc, const wj_param *table, int depth);

_Static_assert(sizeof((wj_param){0}.reserved) == sizeof(void *), "carry_row must carry the new member");

static wj_param carry_row(wj_ipc *ipc, wj_param row, int depth)
{
    const char **texts[] = {&row.name, &row.unit, &row.help, &row.follows, &row.instead_of};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        *texts[i] = wj_ipc_text(ipc, *texts[i]);
    const uint64_t type = wj_ipc_number(ipc, row.type);
    row.type = type <= WJ_MESSAGE ? (wj_type)type : WJ_NUMBER;
    WJ_IPC_CARRY(ipc, row.flags);
    WJ_IPC_CARRY(ipc, row.min);
    WJ_IPC_CARRY(ipc, row.max);
    WJ_IPC_CARRY(ipc, row.initial);
    WJ_IPC_CARRY(ipc, row.length);
    row.choices = carry_words(ipc, row.choices);
    row.labels = carry_words(ipc, row.labels);
    row.points = carry_points(ipc, row.points);
    ipc->has_failed |= (row.labels && !row.labels[0]) || (row.flags & WJ_ENUMERATED && !row.points);
    row.fields = carry_table(ipc, row.fields, depth + 1);
    ipc->has_failed |= !row.name || type > WJ_MESSAGE || (type == WJ_RECORD && !row.fields) ||
                       (type == WJ_MESSAGE && count_rows(row.fields) > WJ_MAX_MESSAGE_FIELDS) ||
                       (type == WJ_CHOICE && !(row.choices && row.choices[0]));
    return row;
}

static const wj_param *carry_table(wj_ipc *ipc, const wj_param *table, int depth)
{
    ipc->has_failed |= depth > MAX_DEPTH;
    const size_t rows = wj_ipc_number(ipc, count_rows(table));
    wj_param *carried = wj_ipc_room(ipc, table, rows, sizeof *table);
    for (size_t i = 0; carried && !ipc->has_failed && i < rows; i++) {
        const wj_param row = carry_row(ipc, carried[i], depth);
        if (ipc->is_received)
            carried[i] = row;
    }
    return carried;
}

unsigned wj_abilities_of(const wj_plugin *plugin)
{
    return (plugin->derive ? WJ_HAS_DERIVE : 0) | (plugin->find_member ? WJ_HAS_MEMBERS : 0) |
           (plugin->set_defaults ? WJ_HAS_DEFAULTS : 0) |
           (plugin->cpu && plugin->cpu->publish ? WJ_HAS_PUBLISH : 0);
}

unsigned wj_ipc_carry_plugin(wj_ipc *ipc, wj_plugin *plugin)
{
    plugin->name = wj_ipc_text(ipc, plugin->name);
    plugin->summary = wj_ipc_text(ipc, plugin->summary);
    plugin->example = wj_ipc_text(ipc, plugin->example);
    WJ_IPC_CARRY(ipc, plugin->flags);
    WJ_IPC_CARRY(ipc, plugin->input);
    WJ_IPC_CARRY(ipc, plugin->output);
    plugin->params = carry_table(ipc, plugin->params, 0);
    const unsigned abilities = (unsigned)wj_ipc_number(ipc, wj_abilities_of(plugin));
    ipc->has_failed |=
        !plugin->name || !plugin->summary || !plugin->params || (unsigned)plugin->input > WJ_PORT_FRAMES ||
        (unsigned)plugin->output > WJ_PORT_FRAMES || (abilities & WJ_HAS_MEMBERS && !plugin->params->name);
    return abilities;
}

static void carry_value(wj_ipc *ipc, const wj_param *param, wj_value *place)
{
    wj_value value = *place;
    value.given = wj_ipc_number(ipc, value.given);
    value.count = wj_ipc_number(ipc, value.count);
    value.text = wj_ipc_text(ipc, value.text);
    value.origin = wj_ipc_text(ipc, value.origin);
    value.items = wj_ipc_room(ipc, value.items, value.count, sizeof value);
    for (size_t i = 0; value.items && i < value.count; i++)
        carry_value(ipc, param, &value.items[i]);
    value.numbers = wj_ipc_room(ipc, value.items ? NULL : value.numbers, value.count, sizeof(double));
    if (value.numbers)
        wj_ipc_carry(ipc, value.numbers, value.count * sizeof(double));
    value.fields = wj_ipc_values(ipc, param->fields, value.fields);
    if (ipc->is_received)
        *place = value;
}

wj_value *wj_ipc_values(wj_ipc *ipc, const wj_param *table, const wj_value *values)
{
    const size_t rows = count_rows(table);
    wj_value *carried = wj_ipc_room(ipc, values, rows, sizeof *values);
    for (size_t i = 0; carried && i < rows; i++)
        carry_value(ipc, &table[i], &carried[i]);
    return carried;
}

static void carry_numbers_of(wj_ipc *ipc, const wj_param *param, wj_value *value)
{
    for (size_t i = 0; value->items && i < value->count; i++)
        carry_numbers_of(ipc, param, &value->items[i]);
    if (value->fields)
        wj_ipc_carry_numbers(ipc, param->fields, value->fields);
    if (value->numbers && !value->items && param->type <= WJ_CHOICE) {
        value->given = wj_ipc_number(ipc, value->given);
        wj_ipc_carry(ipc, value->numbers, value->count * sizeof(double));
    }
}

void wj_ipc_carry_numbers(wj_ipc *ipc, const wj_param *table, wj_value *values)
{
    for (size_t i = 0; table[i].name; i++)
        carry_numbers_of(ipc, &table[i], &values[i]);
}

static uint64_t digest_table(uint64_t digest, const wj_param *table)
{
    for (const wj_param *row = table; row && row->name; row++) {
        digest = wj_digest(wj_digest(wj_digest_text(digest, row->name), row->type), row->flags);
        digest = digest_table(wj_digest(digest, row->length), row->fields);
    }
    return digest;
}

uint64_t wj_plugin_layout(const wj_plugin *plugin)
{
    const uint64_t ports = wj_digest(wj_digest(plugin->input, plugin->output), plugin->derive != NULL);
    return digest_table(wj_digest_text(ports, plugin->name), plugin->params);
}
