#include "preset/params.h"

#include "base/machine.h"
#include "base/message.h"
#include "faust/program.h"
#include "formats/text.h"

#include <assert.h>
#include <math.h>
#include <string.h>
#include <strings.h>

const char *const wj_node_keys[] = {"plugin",       "from",    "locked",  "limits", "midi_from",
                                    "midi_channel", "isolate", "backend", NULL};

const wj_param wj_bypass_param = {"bypass", WJ_SWITCH, WJ_LIVE,
                                  .help = "passes the input on instead, with the same latency"};

static wj_phrase cut(const char *text, size_t length)
{
    wj_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*s", (int)length, text);
    return phrase;
}

size_t wj_table_rows(const wj_param *table)
{
    size_t rows = 0;
    while (table[rows].name)
        rows++;
    return rows;
}

wj_status wj_table_find(const wj_param *table, const char *owner, const char *name, size_t length,
                        size_t *row, wj_error *error)
{
    const wj_phrase word = cut(name, length);
    for (*row = 0; table[*row].name; ++*row)
        if (strcmp(table[*row].name, word.text) == 0)
            return WJ_OK;
    wj_guess guess = {.word = word.text};
    for (const wj_param *param = table; param->name; param++)
        wj_guess_offer(&guess, param->name);
    return wj_fail(error, WJ_BAD_INPUT, "%s has no key '%s'%s", owner, word.text, wj_say_guess(&guess).text);
}

wj_status wj_preset_find_node(const wj_preset *preset, const char *name, size_t length, size_t *index,
                              wj_error *error)
{
    const wj_phrase word = cut(name, length);
    for (*index = 0; *index < preset->node_count; ++*index)
        if (strcmp(preset->nodes[*index].name, word.text) == 0)
            return WJ_OK;
    wj_guess guess = {.word = word.text};
    for (size_t i = 0; i < preset->node_count; i++)
        wj_guess_offer(&guess, preset->nodes[i].name);
    return wj_fail(error, WJ_BAD_INPUT, "there is no node '%s'%s", word.text, wj_say_guess(&guess).text);
}

bool wj_param_has_default(const wj_param *param)
{
    return param->type <= WJ_CHOICE && !param->follows &&
           !(param->flags & (WJ_REQUIRED | WJ_OPTIONAL | WJ_READOUT | WJ_LIST));
}

bool wj_numbers_agree(const double *numbers, size_t count)
{
    size_t alike = 1;
    while (alike < count && numbers[alike] == numbers[0])
        alike++;
    return alike == count;
}

size_t wj_param_count_shown(const wj_param *param, const double *numbers, size_t count)
{
    return wj_param_spreads(param) && !(param->flags & WJ_READOUT) && wj_numbers_agree(numbers, count)
               ? 1
               : count;
}

bool wj_param_is_file_or_number(const wj_param *param)
{
    return param->type == WJ_FILE_IN && param->min < param->max;
}

bool wj_param_reads_as_number(const wj_param *param, const char *text)
{
    return wj_param_is_file_or_number(param) && text && wj_parse_number(text, &(double){0});
}

wj_range wj_param_range(const wj_param *param)
{
    if (param->type == WJ_SWITCH)
        return (wj_range){0, 1};
    if (param->type != WJ_CHOICE)
        return (wj_range){param->min, param->max};
    size_t last = 0;
    while (param->choices[last + 1])
        last++;
    return (wj_range){0, (double)last};
}

wj_status wj_param_check_number(const wj_param *param, wj_range range, double number, wj_error *error)
{
    if (param->type == WJ_SWITCH && range.min == range.max && number == 1 - range.min)
        return wj_fail(error, WJ_BAD_INPUT,
                       "the node's limits hold %s at %.0f; '%s: [0, 1]' among them frees it", param->name,
                       range.min, param->name);
    if (!(number >= range.min && number <= range.max))
        return wj_fail(error, WJ_BAD_INPUT, "%s is %.12g, but must be from %.12g to %.12g", param->name,
                       number, range.min, range.max);
    if (param->type != WJ_NUMBER && param->type != WJ_FILE_IN && number != floor(number))
        return wj_fail(error, WJ_BAD_INPUT, "%s must be a whole number, not %.12g", param->name, number);
    return WJ_OK;
}

wj_status wj_param_find_choice(const wj_param *param, const char *word, double *number, wj_error *error)
{
    char list[sizeof error->message] = "";
    wj_guess guess = {.word = word};
    for (size_t i = 0; param->choices[i]; i++) {
        if (strcasecmp(param->choices[i], word) == 0) {
            *number = (double)i;
            return WJ_OK;
        }
        wj_guess_offer(&guess, param->choices[i]);
        const size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", i ? ", " : "", param->choices[i]);
    }
    return wj_fail(error, WJ_BAD_INPUT, "%s cannot be '%s'; it takes: %s%s%s", param->name, word, list,
                   param->type == WJ_INTEGER ? ", or a number" : "", wj_say_guess(&guess).text);
}

const char *wj_param_word(const wj_param *param, double number)
{
    for (size_t i = 0; param->choices && param->choices[i]; i++)
        if (number == (double)i)
            return param->choices[i];
    return NULL;
}

wj_status wj_spec_check_limited_fields(const wj_node_spec *spec, wj_error *error)
{
    for (size_t row = 0; row < spec->rows; row++) {
        const wj_value *values = spec->values[row].fields;
        const wj_param *fields = spec->params[row].fields,
                       *whole = values ? spec->plugin->params[row].fields : NULL;
        for (size_t i = 0; whole && whole[i].name; i++)
            if (fields[i].flags & WJ_OPTIONAL && !values[i].given &&
                (fields[i].min != whole[i].min || fields[i].max != whole[i].max))
                return wj_fail(error, WJ_BAD_INPUT, "%s has limits but no default, so give it a value",
                               fields[i].name);
    }
    return WJ_OK;
}

static wj_status check_count(const wj_node_spec *spec, size_t row, size_t count, wj_error *error)
{
    const wj_value *value = &spec->values[row];
    if (value->count == count || value->count == 1)
        return WJ_OK;
    return wj_fail(error, WJ_BAD_INPUT, "%s: %s has %zu values, but %s has %s", value->origin,
                   spec->params[row].name, value->count, spec->name,
                   wj_say_count(count, wj_param_part_noun(&spec->params[row])).text);
}

// Whether a row has `count` numbers of its own.
static bool is_spread(const wj_node_spec *spec, size_t row, size_t count)
{
    const wj_value *value = &spec->values[row];
    return value->count == count && (value->items || value->numbers != spec->written[row].numbers);
}

static wj_status spread_row(wj_preset *preset, wj_node_spec *spec, size_t row, size_t count, wj_error *error)
{
    wj_value *value = &spec->values[row];
    if (is_spread(spec, row, count))
        return WJ_OK;
    WJ_TRY(check_count(spec, row, count, error));
    WJ_TRY(wj_check_memory(count * sizeof(double), error));
    double *numbers = wj_arena_allocate(&preset->arena, count, sizeof *numbers);
    if (!numbers)
        return wj_out_of_memory(error);
    for (size_t i = 0; i < count; i++)
        numbers[i] = value->numbers[value->count == 1 ? 0 : i];
    value->numbers = numbers;
    value->count = count;
    return WJ_OK;
}

wj_status wj_spec_settle(wj_node_spec *spec, size_t row, wj_error *error)
{
    wj_spec_follow(spec, row);
    for (const wj_pin *pin = spec->pins; pin; pin = pin->next) {
        if (pin->row != row)
            continue;
        const bool is_whole = pin->part == WJ_ALL_PARTS;
        if (!is_whole && pin->part >= pin->value->count)
            return wj_fail(error, WJ_BAD_INPUT, "%s: %s has only %s", pin->origin, spec->name,
                           wj_say_count(pin->value->count, wj_param_part_noun(&spec->params[row])).text);
        for (size_t i = is_whole ? 0 : pin->part; i < (is_whole ? pin->value->count : pin->part + 1); i++)
            pin->value->numbers[i] = pin->number;
        pin->value->given = true;
    }
    return WJ_OK;
}

bool wj_spec_has_foreign_controls(const wj_node_spec *spec)
{
    return strcmp(spec->params->name, "uri") == 0 || wj_faust_program_of(spec->plugin);
}

bool wj_spec_is_built_in(const wj_node_spec *spec, const char *name)
{
    return !(spec->plugin->flags & WJ_IS_OUTSIDE) && strcmp(spec->plugin->name, name) == 0;
}

size_t wj_spec_built_in_row(const wj_node_spec *spec, const char *key)
{
    size_t row = 0;
    while (row < spec->rows && strcmp(spec->params[row].name, key) != 0)
        row++;
    assert(row < spec->rows);
    return row;
}

// Only a built-in plugin can have a message as well as a signal.
static bool has_signal_message(const wj_node_spec *spec, const char *name)
{
    for (size_t row = 0; spec->plugin->output == WJ_PORT_SIGNAL && row < spec->rows; row++)
        if (spec->params[row].type == WJ_MESSAGE && strcmp(spec->params[row].name, name) == 0)
            return true;
    return false;
}

bool wj_spec_has_sources(const wj_node_spec *spec)
{
    return has_signal_message(spec, "xyz");
}

bool wj_spec_has_head(const wj_node_spec *spec)
{
    return has_signal_message(spec, "ypr");
}

size_t wj_spec_count_voices(const wj_node_spec *spec)
{
    size_t voices = 1;
    for (size_t row = 0; row < spec->rows; row++)
        if (spec->params[row].flags & WJ_PER_VOICE && spec->values[row].count > voices)
            voices = spec->values[row].count;
    return voices;
}

wj_status wj_spec_spread_voices(wj_preset *preset, wj_node_spec *spec, wj_error *error)
{
    const size_t voices = wj_spec_count_voices(spec);
    for (size_t row = 0; row < spec->rows; row++) {
        if (spec->params[row].flags & WJ_PER_VOICE) {
            WJ_TRY(spread_row(preset, spec, row, voices, error));
            WJ_TRY(wj_spec_settle(spec, row, error));
        }
    }
    return WJ_OK;
}

// How many values a key gets, or 0 if it is neither per channel nor per input.
static size_t count_channels(const wj_param *param, const wj_node *node)
{
    const size_t channels = param->flags & WJ_PER_INPUT ? node->in_channels : node->out_channels;
    return !(param->flags & (WJ_PER_CHANNEL | WJ_PER_INPUT)) ? 0 : channels ? channels : 1;
}

wj_status wj_spec_check_channels(const wj_node_spec *spec, const wj_node *node, wj_error *error)
{
    for (size_t row = 0; row < spec->rows; row++) {
        const size_t count = count_channels(&spec->params[row], node);
        if (count > 0)
            WJ_TRY(check_count(spec, row, count, error));
    }
    return WJ_OK;
}

size_t wj_spec_bytes_to_spread(const wj_node_spec *spec, const wj_node *node)
{
    size_t numbers = 0;
    for (size_t row = 0; row < spec->rows; row++) {
        const size_t count = count_channels(&spec->params[row], node);
        numbers += count > 0 && !is_spread(spec, row, count) ? count : 0;
    }
    return numbers * sizeof(double);
}

// It counts as written in the preset, so that it is never kept as a change.
static void take_found_default(wj_node_spec *spec, size_t row, double number)
{
    wj_value *const values[] = {&spec->values[row], &spec->written[row]};
    for (size_t v = 0; v < 2 && !isnan(number); v++) {
        for (size_t i = 0; !values[v]->given && i < values[v]->count; i++)
            values[v]->numbers[i] = fmin(fmax(number, spec->limits[row].min), spec->limits[row].max);
        values[v]->given = true;
    }
}

wj_status wj_spec_spread(wj_preset *preset, wj_node_spec *spec, const wj_node *node, wj_error *error)
{
    for (size_t row = 0; node->found_defaults && spec->plugin->params[row].name; row++)
        take_found_default(spec, row, node->found_defaults[row]);
    for (size_t row = 0; row < spec->rows; row++) {
        const size_t count = count_channels(&spec->params[row], node);
        if (count > 0)
            WJ_TRY(spread_row(preset, spec, row, count, error));
        WJ_TRY(wj_spec_settle(spec, row, error));
    }
    return WJ_OK;
}

static wj_status spread_field(wj_preset *preset, const wj_node_spec *spec, const wj_param *field,
                              wj_value *value, size_t count, wj_error *error)
{
    const bool is_readout = field->flags & WJ_READOUT;
    if (value->count == count)
        return WJ_OK;
    if (value->count != 1 && !is_readout)
        return wj_fail(error, WJ_BAD_INPUT, "%s: %s has %zu values, but %s has %s", value->origin,
                       field->name, value->count, spec->name, wj_say_count(count, "instance").text);
    double *numbers = wj_arena_allocate(&preset->arena, count, sizeof *numbers);
    if (!numbers)
        return wj_out_of_memory(error);
    for (size_t i = 0; !is_readout && i < count; i++)
        numbers[i] = value->numbers[0];
    value->numbers = numbers;
    value->count = count;
    return WJ_OK;
}

wj_status wj_spec_spread_instances(wj_preset *preset, wj_node_spec *spec, size_t instances, wj_error *error)
{
    for (size_t row = 0; instances > 0 && row < spec->rows; row++) {
        const wj_param *fields = spec->params[row].fields;
        wj_value *values = spec->values[row].fields;
        if (values && wj_param_has_keys_per_instance(&spec->params[row]))
            WJ_TRY(wj_check_memory(wj_table_rows(fields) * instances * sizeof(double), error));
        for (size_t i = 0; values && fields[i].name; i++)
            if (fields[i].flags & WJ_PER_INSTANCE)
                WJ_TRY(spread_field(preset, spec, &fields[i], &values[i], instances, error));
    }
    return WJ_OK;
}

void wj_spec_follow(wj_node_spec *spec, size_t row)
{
    const char *leader = spec->params[row].follows;
    wj_value *value = &spec->values[row];
    for (size_t i = 0; leader && !value->given && i < row; i++) {
        const wj_value *lead = &spec->values[i];
        for (size_t c = 0; strcmp(spec->params[i].name, leader) == 0 && c < value->count; c++)
            value->numbers[c] = fmin(fmax(lead->numbers[c < lead->count ? c : 0], spec->limits[row].min),
                                     spec->limits[row].max);
    }
}

bool wj_param_names_standard_input(const wj_param *param, const char *text)
{
    return param->type == WJ_FILE_IN && param->flags & WJ_PATTERN && text && strcmp(text, "-") == 0;
}
