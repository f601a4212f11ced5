#include "preset/surface.h"

#include "base/message.h"
#include "preset/reader.h"

#include <stdlib.h>
#include <string.h>

static wj_status read_control(wj_reader *reader, const yaml_node_t *key, const yaml_node_t *body,
                              wj_surface_control *control)
{
    wj_arena *arena = &reader->preset->arena;
    const char *address = wj_yaml_text(key);
    const size_t count = wj_yaml_length(body);
    if (address[0] != '/' || strpbrk(address, " #*,?[]{}") || strlen(address) > WJ_MAX_ADDRESS_LENGTH)
        return wj_reader_fail(reader, key, "'%s' is not a plain OSC address, such as /1/fader3", address);
    if (strncmp(address, "/host/", 6) == 0 || strncmp(address, "/norm/", 6) == 0)
        return wj_reader_fail(reader, key, "addresses under %.5s are warpjack's own", address);
    if (count == 0 || count > WJ_MAX_MAPPED_ARGUMENTS)
        return wj_reader_fail(reader, body, "a list has 1 to %d mappings, one for each argument",
                              WJ_MAX_MAPPED_ARGUMENTS);
    *control = (wj_surface_control){wj_arena_print(arena, "%s", address),
                                    wj_arena_allocate(arena, count, sizeof *control->mappings), count};
    if (!control->address || !control->mappings)
        return wj_out_of_memory(reader->error);
    for (size_t i = 0; i < count; i++)
        WJ_TRY(wj_read_mapping(reader, wj_yaml_item(reader, body, i), address, NULL, (wj_range){0, 1},
                               &control->mappings[i]));
    return WJ_OK;
}

static int compare(const void *a, const void *b)
{
    return strcmp(((const wj_surface_control *)a)->address, ((const wj_surface_control *)b)->address);
}

wj_status wj_read_surface(wj_reader *reader, const yaml_node_t *map)
{
    wj_preset *preset = reader->preset;
    WJ_TRY(wj_yaml_expect_mapping(reader, map, "map"));
    const size_t count = wj_yaml_pair_count(map);
    preset->surface = wj_arena_allocate(&preset->arena, count, sizeof *preset->surface);
    if (!preset->surface)
        return wj_out_of_memory(reader->error);
    for (size_t i = 0; i < count; i++)
        WJ_TRY(read_control(reader, wj_yaml_key(reader, map, i), wj_yaml_value(reader, map, i),
                            &preset->surface[i]));
    preset->surface_count = count;
    qsort(preset->surface, count, sizeof *preset->surface, compare);
    return WJ_OK;
}

// The arguments of one message take effect together, which a fixed key or a command could not.
static wj_status resolve(const wj_preset *preset, const wj_surface_control *control, wj_mapping *mapping,
                         wj_error *error)
{
    WJ_TRY(wj_mapping_resolve(preset, mapping, control->address, error));
    if (control->count > 1 && (!mapping->has_fader || wj_mapping_sets_fixed_key(mapping)))
        return wj_fail(error, WJ_BAD_INPUT, "a list takes only faders on live keys, and %s is not one",
                       mapping->to);
    return WJ_OK;
}

wj_status wj_surface_resolve(wj_preset *preset, wj_error *error)
{
    for (size_t c = 0; c < preset->surface_count; c++) {
        const wj_surface_control *control = &preset->surface[c];
        for (size_t i = 0; i < control->count; i++)
            if (resolve(preset, control, &control->mappings[i], error) != WJ_OK)
                return wj_within(error, "%s", control->mappings[i].origin);
    }
    return WJ_OK;
}

const wj_surface_control *wj_surface_find(const wj_preset *preset, const char *address)
{
    if (preset->surface_count == 0)
        return NULL;
    return bsearch(&(wj_surface_control){address}, preset->surface, preset->surface_count,
                   sizeof(wj_surface_control), compare);
}
