// `--set NODE/KEY=VALUE`. The value is YAML, as it would be in the preset.
#include "preset/reader.h"

#include "base/message.h"
#include "formats/file.h"
#include "preset/alternatives.h"
#include "preset/copies.h"
#include "preset/lists.h"
#include "preset/params.h"

#include <string.h>

typedef struct pinning {
    wj_reader *reader;
    wj_pin **end;
} pinning;

static pinning start_pinning(wj_reader *reader, const wj_target *target)
{
    wj_pin **end = &reader->preset->nodes[target->node].pins;
    while (*end)
        end = &(*end)->next;
    return (pinning){reader, end};
}

static wj_status pin(pinning *self, const wj_target *target, size_t part, double number)
{
    wj_pin *added = *self->end = wj_arena_allocate(&self->reader->preset->arena, 1, sizeof *added);
    if (!added)
        return wj_out_of_memory(self->reader->error);
    *added = (wj_pin){NULL, target->row, target->value, part, number, self->reader->name};
    self->end = &added->next;
    return WJ_OK;
}

static wj_status pin_leaf(void *context, const wj_target *leaf, const char *address)
{
    (void)address;
    const bool is_for_all = wj_param_spreads(leaf->param) && leaf->value->count == 1;
    for (size_t i = 0; leaf->param->flags & WJ_LIVE && leaf->value->given && i < leaf->value->count; i++)
        WJ_TRY(pin(context, leaf, is_for_all ? WJ_ALL_PARTS : i, leaf->value->numbers[i]));
    return WJ_OK;
}

static wj_status set_part(wj_reader *reader, const yaml_node_t *node, const wj_target *target)
{
    double number = 0;
    WJ_TRY(wj_read_key_number(reader, node, target->param, target->range, &number));
    if (!wj_param_spreads(target->param)) {
        if (target->part >= target->value->count)
            return wj_reader_fail(reader, node, "%s has only %s", target->param->name,
                                  wj_say_count(target->value->count, "part").text);
        target->value->numbers[target->part] = number;
    }
    pinning pins = start_pinning(reader, target);
    return pin(&pins, target, target->part, number);
}

static bool is_row(const wj_preset *preset, const wj_target *target)
{
    return !target->is_part && target->value == &preset->nodes[target->node].values[target->row];
}

static wj_status read_whole(wj_reader *reader, const yaml_node_t *node, const wj_target *target)
{
    const bool is_shared = reader->shares_lists;
    const wj_status status = (target->is_item ? wj_read_item : wj_read_value)(reader, node, target->param,
                                                                              target->range, target->value);
    wj_reader_forget_lists(reader);
    return status == WJ_OK && is_shared
               ? wj_copy_value(reader->preset, target->param, target->value, reader->error)
               : status;
}

static wj_status set_whole(wj_reader *reader, const yaml_node_t *node, const wj_target *target)
{
    for (wj_pin **link = &reader->preset->nodes[target->node].pins; *link;) {
        if ((*link)->value == target->value)
            *link = (*link)->next;
        else
            link = &(*link)->next;
    }
    WJ_TRY(read_whole(reader, node, target));
    if (wj_spec_check_limited_fields(&reader->preset->nodes[target->node], reader->error) != WJ_OK)
        return wj_reader_blame(reader, node);
    pinning pins = start_pinning(reader, target);
    return is_row(reader->preset, target) ? WJ_OK : wj_target_visit(target, "", pin_leaf, &pins);
}

// YAML would cut a path at " #" and misread ": ", so only a list of paths is parsed.
static bool is_taken_as_typed(const wj_target *target, const char *text)
{
    if (target->param->type <= WJ_CHOICE || target->param->type == WJ_RECORD ||
        wj_param_reads_as_number(target->param, text))
        return false;
    return !wj_target_is_list(target) || text[0] != '[' || wj_file_stamp(text) != 0;
}

static wj_status set_as_typed(wj_reader *reader, const char *text, const wj_target *target)
{
    wj_arena *arena = &reader->preset->arena;
    wj_value *value = target->value;
    if (wj_target_is_list(target)) {
        *value =
            (wj_value){true, 1, .origin = reader->name, .items = wj_arena_allocate(arena, 1, sizeof *value)};
        value = value->items;
    }
    if (!value)
        return wj_out_of_memory(reader->error);
    *value = (wj_value){true, .origin = reader->name};
    return wj_keep_text(reader, target->param, text, value);
}

wj_status wj_apply_text(wj_reader *reader, const wj_target *target, const char *text)
{
    reader->folder = "";
    if (is_taken_as_typed(target, text))
        return set_as_typed(reader, text, target);
    WJ_TRY(wj_reader_parse(reader, text));
    reader->shares_lists = strchr(text, '*'); // it may have aliases
    const yaml_node_t *node = yaml_document_get_root_node(&reader->document);
    const wj_status status = (target->is_part ? set_part : set_whole)(reader, node, target);
    yaml_document_delete(&reader->document);
    return status;
}

wj_status wj_apply_setting(wj_preset *preset, const char *setting, wj_error *error)
{
    const size_t length = strcspn(setting, "=");
    const char *address = wj_arena_print(&preset->arena, "%.*s", (int)length, setting);
    const char *origin =
        address ? wj_arena_print(&preset->arena, "%s%s", address[0] == '/' ? "" : "--set ", address) : NULL;
    if (!origin)
        return wj_out_of_memory(error);
    if (!setting[length] || !setting[length + 1])
        return wj_fail(error, WJ_BAD_INPUT, "%s has no value; write NODE/KEY=VALUE", origin);

    wj_target target = {0};
    if (wj_preset_resolve(preset, address + (address[0] == '/'), &target, error) != WJ_OK ||
        wj_target_check_writable(preset, &target, error) != WJ_OK)
        return wj_within(error, "%s", origin);
    if (target.param->type == WJ_MESSAGE)
        return wj_fail(error, WJ_BAD_INPUT, "%s: %s is an OSC message, and has no value", origin,
                       target.param->name);
    WJ_TRY(wj_make_way(preset, &target, error));
    WJ_TRY(wj_preset_resolve(preset, address + (address[0] == '/'), &target, error));
    preset->nodes[target.node].is_set[target.row] |= is_row(preset, &target);
    return wj_apply_text(&(wj_reader){preset, error, origin}, &target, setting + length + 1);
}
