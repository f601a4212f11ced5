// From YAML to the value of one row of a parameter table.
#include "preset/reader.h"

#include "base/machine.h"
#include "base/message.h"
#include "formats/array.h"
#include "formats/spelling.h"
#include "formats/text.h"
#include "preset/lists.h"
#include "preset/params.h"
#include "preset/sample_counts.h"
#include "preset/words.h"

#include <math.h>
#include <string.h>
#include <strings.h>

// An item of a list takes about as much memory as CELLS_PER_ITEM numbers.
enum { MAX_ITEMS = 1 << 16, CELLS_PER_ITEM = 64 };

static wj_status parse_switch(const wj_param *param, const char *text, double *number, wj_error *error)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    if (wj_parse_number(text, number) && (*number == 0 || *number == 1))
        return WJ_OK; // kept values have "0.0" and "1.0"
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *number = (double)(i % 2);
            return WJ_OK;
        }
    }
    return wj_fail(error, WJ_BAD_INPUT, "%s must be true or false, not '%s'", param->name, text);
}

static wj_status parse_quantity(const wj_param *param, const char *text, double *number, wj_error *error)
{
    if (wj_parse_quantity(param, text, number))
        return WJ_OK;
    if (param->flags & WJ_IS_SIGNED_FACTOR)
        return wj_fail(error, WJ_BAD_INPUT,
                       "%s must be a number, as in 0.5, -7 dB or -7 dB inverted, not '%s'", param->name,
                       text);
    const char *rest = wj_parse_number_prefix(text, number);
    return wj_fail(error, WJ_BAD_INPUT, "%s must be a number%s%s, not '%s'%s", param->name,
                   param->unit ? " of " : "", param->unit ? param->unit : "", text,
                   rest && *rest == ','
                       ? "; a number has no comma, as in 2.5 or 2400, and a list goes in [brackets]"
                       : "");
}

// What reads as a number is one, unless it is a label and none of the key's labels could be taken for another
// of its numbers. So among "512" and "1024", for 0 and 1, both ways work.
static wj_status parse_point(const wj_param *param, const char *text, double *number, wj_error *error)
{
    wj_error no_label;
    const bool is_number = param->type == WJ_SWITCH ? parse_switch(param, text, number, &no_label) == WJ_OK
                                                    : wj_parse_quantity(param, text, number);
    if (!is_number)
        return wj_param_find_point(param, text, number, error);
    if (param->type != WJ_SWITCH && !wj_param_has_misleading_label(param))
        (void)wj_param_find_point(param, text, number, &no_label);
    return WJ_OK;
}

wj_status wj_parse_as(const wj_param *param, const char *text, double *number, wj_error *error)
{
    if (param->points)
        return parse_point(param, text, number, error);
    const bool is_word =
        param->type == WJ_CHOICE || (param->choices && !wj_parse_number_prefix(text, number));
    return param->type == WJ_SWITCH ? parse_switch(param, text, number, error)
           : is_word                ? wj_param_find_choice(param, text, number, error)
                                    : parse_quantity(param, text, number, error);
}

wj_status wj_read_number(wj_reader *reader, const yaml_node_t *node, const wj_param *param, wj_range range,
                         double *number)
{
    const char *text = wj_yaml_word(node);
    if (!text)
        return wj_reader_fail(reader, node, "%s takes a single value here", param->name);
    if (!*text)
        return wj_reader_fail(reader, node, "%s has no value", param->name);
    const wj_status status = wj_parse_as(param, text, number, reader->error);
    if (reader->clamps)
        *number = fmin(fmax(*number, range.min), range.max);
    if (status != WJ_OK || wj_param_check_number(param, range, *number, reader->error) != WJ_OK)
        return wj_reader_blame(reader, node);
    return WJ_OK;
}

wj_status wj_read_key_number(wj_reader *reader, const yaml_node_t *node, const wj_param *param,
                             wj_range range, double *number)
{
    return wj_parse_sample_count(param, wj_yaml_word(node), number)
               ? WJ_OK
               : wj_read_number(reader, node, param, range, number);
}

static wj_status take_numbers(wj_reader *reader, size_t count, wj_value *value)
{
    value->count = count;
    value->numbers = wj_arena_allocate(&reader->preset->arena, count, sizeof *value->numbers);
    return value->numbers ? WJ_OK : wj_out_of_memory(reader->error);
}

static wj_status take_items(wj_reader *reader, size_t count, wj_value *value)
{
    value->count = count;
    value->items = wj_arena_allocate(&reader->preset->arena, count, sizeof *value->items);
    return value->items ? WJ_OK : wj_out_of_memory(reader->error);
}

wj_status wj_keep_text(wj_reader *reader, const wj_param *param, const char *text, wj_value *value)
{
    char path[PATH_MAX];
    const bool is_input = param->type != WJ_FILE_OUT && param->type != WJ_TEXT && !value->numbers &&
                          !wj_param_names_standard_input(param, text);
    const char *folder = is_input && text[0] != '/' ? reader->folder : "";
    if (is_input && snprintf(path, sizeof path, "%s%s", folder, text) < PATH_MAX) {
        WJ_TRY(wj_path_respell(path, param->flags & WJ_PATTERN, reader->error));
        folder = "";
        text = path;
    }
    value->text = wj_arena_print(&reader->preset->arena, "%s%s", folder, text);
    return value->text ? WJ_OK : wj_out_of_memory(reader->error);
}

static wj_status read_text(wj_reader *reader, const yaml_node_t *node, const wj_param *param, wj_value *value)
{
    const char *text = wj_yaml_text(node);
    if (!text || !*text)
        return wj_reader_fail(reader, node, "%s must %s", param->name,
                              param->type == WJ_TEXT ? "be a text" : "name a file");
    return wj_keep_text(reader, param, text, value);
}

static wj_status copy_array(wj_reader *reader, const wj_array *array, const wj_param *param, wj_range range,
                            wj_value *value)
{
    const bool is_matrix = param->flags & WJ_LIST;
    if (is_matrix && (array->is_complex || array->rank != 2 || array->count > WJ_MAX_CELLS))
        return wj_fail(reader->error, WJ_BAD_INPUT, "%s must hold a real matrix of at most %d cells",
                       array->path, WJ_MAX_CELLS);
    if (!is_matrix && (array->is_complex || !array->is_vector || array->count > WJ_MAX_CHANNELS))
        return wj_fail(reader->error, WJ_BAD_INPUT, "%s must hold one real number for each %s", array->path,
                       wj_param_part_noun(param));
    WJ_TRY(wj_check_memory(array->count * sizeof(double) + (is_matrix ? array->dims[0] * sizeof *value : 0),
                           reader->error));
    WJ_TRY(take_numbers(reader, array->count, value));
    WJ_TRY(wj_array_read_doubles(array, 0, array->count, value->numbers, reader->error));
    for (size_t i = 0; i < value->count; i++)
        if (wj_param_check_number(param, range, value->numbers[i], reader->error) != WJ_OK)
            return wj_within(reader->error, "value %zu of %s", i + 1, array->path);
    if (is_matrix)
        WJ_TRY(take_items(reader, array->dims[0], value));
    for (size_t row = 0; is_matrix && row < value->count; row++)
        value->items[row] =
            (wj_value){true, array->dims[1], value->numbers + row * array->dims[1], .origin = value->origin};
    return WJ_OK;
}

static wj_status read_array(wj_reader *reader, const yaml_node_t *node, const wj_param *param, wj_range range,
                            wj_value *value)
{
    wj_array array;
    WJ_TRY(read_text(reader, node, param, value));
    wj_preset_gate_links(reader->preset);
    wj_status status = wj_array_open(&array, value->text, reader->error);
    wj_preset_gate_links(NULL);
    if (status == WJ_OK)
        status = copy_array(reader, &array, param, range, value);
    wj_array_close(&array);
    return status == WJ_OK ? WJ_OK : wj_reader_blame(reader, node);
}

static wj_status read_numbers(wj_reader *reader, const yaml_node_t *node, const wj_param *param,
                              wj_range range, wj_value *value)
{
    const bool has_any_length = wj_param_spreads(param) || param->flags & WJ_LIST;
    const size_t count = wj_yaml_length(node), wanted = param->length ? param->length : 1;
    const bool may_be_fewer = param->flags & WJ_UP_TO_LENGTH;
    if (has_any_length ? count == 0 : may_be_fewer ? count == 0 || count > wanted : count != wanted)
        return wj_reader_fail(reader, node, "%s takes %s%s%s, not %zu", param->name,
                              may_be_fewer ? "1 to " : "", wj_say_count(wanted, "value").text,
                              has_any_length ? " or more" : "", count);
    WJ_TRY(wj_count_cells(reader, node, count));
    WJ_TRY(take_numbers(reader, count + wj_param_is_trigger(param), value));
    for (size_t i = 0; i < count; i++)
        WJ_TRY(wj_read_key_number(reader, wj_yaml_item(reader, node, i), param, range, &value->numbers[i]));
    return WJ_OK;
}

wj_status wj_read_item(wj_reader *reader, const yaml_node_t *node, const wj_param *param, wj_range range,
                       wj_value *value)
{
    *value = (wj_value){.given = true};
    WJ_TRY(wj_reader_origin(reader, node, &value->origin));
    if (param->type <= WJ_CHOICE)
        return wj_read_once(read_numbers, reader, node, param, range, value);
    if (wj_param_reads_as_number(param, wj_yaml_text(node)))
        WJ_TRY(read_numbers(reader, node, param, range, value));
    if (param->type != WJ_RECORD)
        return read_text(reader, node, param, value);
    WJ_TRY(wj_yaml_expect_keys(reader, node, param->name, NULL, param->fields));
    return wj_read_values(reader, node, param->fields, NULL, &value->fields);
}

static wj_status read_list(wj_reader *reader, const yaml_node_t *node, const wj_param *param, wj_range range,
                           wj_value *value)
{
    const size_t count = wj_yaml_length(node);
    if (count > MAX_ITEMS)
        return wj_reader_fail(reader, node, "%s has more than the limit of %d items", param->name, MAX_ITEMS);
    if (count == 0 && param->type != WJ_RECORD && param->type != WJ_TEXT && param->length != 1)
        return wj_reader_fail(reader, node, "%s is an empty list", param->name);
    WJ_TRY(wj_count_cells(reader, node, count * CELLS_PER_ITEM));
    WJ_TRY(take_items(reader, count, value));
    for (size_t i = 0; i < count; i++) {
        const yaml_node_t *item = wj_yaml_item(reader, node, i);
        if (param->type <= WJ_CHOICE && param->length != 1 && item->type != YAML_SEQUENCE_NODE)
            return wj_reader_fail(reader, item, "%s is a list of rows, as in [[1, 0], [0, 1]]", param->name);
        WJ_TRY(wj_read_item(reader, item, param, range, &value->items[i]));
    }
    return WJ_OK;
}

wj_status wj_read_value(wj_reader *reader, const yaml_node_t *node, const wj_param *param, wj_range range,
                        wj_value *value)
{
    const bool is_array = param->type <= WJ_CHOICE && (wj_param_spreads(param) || param->flags & WJ_LIST) &&
                          wj_yaml_text(node) && wj_names_array(wj_yaml_text(node));
    if (!is_array && !(param->flags & WJ_LIST))
        return wj_read_item(reader, node, param, range, value);
    *value = (wj_value){.given = true};
    WJ_TRY(wj_reader_origin(reader, node, &value->origin));
    return wj_read_once(is_array ? read_array : read_list, reader, node, param, range, value);
}

static wj_status use_default(wj_reader *reader, const yaml_node_t *mapping, const wj_param *param,
                             wj_range range, wj_value *value)
{
    if (param->flags & WJ_REQUIRED)
        return wj_reader_fail(reader, mapping, "the key '%s' is missing: %s", param->name,
                              param->help ? param->help : "it has no default");
    if (wj_param_has_default(param) &&
        wj_param_check_number(param, range, param->initial, reader->error) != WJ_OK) {
        (void)wj_within(reader->error, "the default lies outside the limits, so give the key a value");
        return wj_reader_blame(reader, mapping);
    }
    WJ_TRY(wj_reader_origin(reader, mapping, &value->origin));
    if (param->flags & WJ_LIST)
        return WJ_OK;
    const size_t count = param->length ? param->length : 1;
    WJ_TRY(take_numbers(reader, count + wj_param_is_trigger(param), value));
    for (size_t i = 0; i < count; i++)
        value->numbers[i] = param->initial;
    // The fields of a live record must be there to be set.
    if (param->type != WJ_RECORD || !(param->flags & WJ_LIVE))
        return WJ_OK;
    const yaml_node_t empty = {.type = YAML_MAPPING_NODE, .start_mark = mapping->start_mark};
    value->given = true;
    return wj_read_values(reader, &empty, param->fields, NULL, &value->fields);
}

wj_status wj_read_values(wj_reader *reader, const yaml_node_t *mapping, const wj_param *table,
                         const wj_range *limits, wj_value **values)
{
    *values = wj_arena_allocate(&reader->preset->arena, wj_table_rows(table), sizeof **values);
    if (!*values)
        return wj_out_of_memory(reader->error);
    for (size_t row = 0; table[row].name; row++) {
        const yaml_node_t *node = wj_yaml_find_row(reader, mapping, table, &table[row]);
        const wj_range range = limits ? limits[row] : wj_param_range(&table[row]);
        WJ_TRY(node ? wj_read_value(reader, node, &table[row], range, &(*values)[row])
                    : use_default(reader, mapping, &table[row], range, &(*values)[row]));
    }
    return WJ_OK;
}
