// `--set NODE/KEY=VALUE`. The value is YAML, as it would be in the preset.
#include "preset/reader.h"

#include "base/message.h"
#include "preset/params.h"

#include <string.h>

static wj_status set_part(wj_reader *reader, const yaml_node_t *node, const wj_target *target)
{
    double number = 0;
    WJ_TRY(wj_read_number(reader, node, target->param, target->range, &number));
    if (!(target->param->flags & WJ_PER_CHANNEL)) {
        if (target->part >= target->value->count)
            return wj_reader_fail(reader, node, "%s has only %zu parts", target->param->name,
                                  target->value->count);
        target->value->numbers[target->part] = number;
        return WJ_OK;
    }

    wj_channel_setting **end = &reader->preset->nodes[target->node].channel_settings;
    while (*end)
        end = &(*end)->next;
    *end = wj_arena_take(&reader->preset->arena, 1, sizeof **end);
    if (!*end)
        return wj_out_of_memory(reader->error);
    **end = (wj_channel_setting){
        .row = target->row, .channel = target->part, .number = number, .origin = reader->name};
    return WJ_OK;
}

static wj_status set_whole(wj_reader *reader, const yaml_node_t *node, const wj_target *target)
{
    for (wj_channel_setting **link = &reader->preset->nodes[target->node].channel_settings; *link;) {
        if ((*link)->row == target->row)
            *link = (*link)->next;
        else
            link = &(*link)->next;
    }
    return wj_read_value(reader, node, target->param, target->range, target->value);
}

wj_status wj_apply_text(wj_preset *preset, const wj_target *target, const char *text, const char *origin,
                        wj_error *error)
{
    wj_reader reader = {.preset = preset, .error = error, .name = origin, .folder = ""};
    if (target->param->type == WJ_FILE_IN || target->param->type == WJ_FILE_OUT) {
        // A path is taken as typed: YAML would cut it at " #" and misread ": ".
        *target->value =
            (wj_value){.given = true, .origin = origin, .text = wj_arena_print(&preset->arena, "%s", text)};
        return target->value->text ? WJ_OK : wj_out_of_memory(error);
    }
    WJ_TRY(wj_reader_parse(&reader, text));
    const yaml_node_t *node = yaml_document_get_root_node(&reader.document);
    const wj_status status = (target->is_part ? set_part : set_whole)(&reader, node, target);
    yaml_document_delete(&reader.document);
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
    preset->nodes[target.node].is_set[target.row] |= !target.is_part;
    return wj_apply_text(preset, &target, setting + length + 1, origin, error);
}
