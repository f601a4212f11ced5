#include "control/deferred.h"

#include "base/message.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

enum { HEADER_BYTES = 16, SIZE_BYTES = 4 };

wj_deferred_bundle *wj_deferred_new(wj_deferred_bundle **list, const wj_peer *sender, size_t changes,
                                    const wj_deferred_bundle *parent)
{
    wj_deferred_bundle *self = malloc(sizeof *self);
    if (!self)
        return NULL;
    *self = (wj_deferred_bundle){.next = *list,
                                 .sender = *sender,
                                 .later_values = parent ? json_copy(parent->later_values) : json_object()};
    *list = self;
    self->changes = wj_arena_allocate(&self->arena, changes, sizeof *self->changes);
    self->for_old_scene.bytes = wj_arena_allocate(&self->arena, 1, WJ_MAX_PACKET_BYTES);
    self->rest.bytes = wj_arena_allocate(&self->arena, 1, WJ_MAX_PACKET_BYTES);
    if (self->later_values && self->changes && self->for_old_scene.bytes && self->rest.bytes)
        return self;
    wj_deferred_free(list, self);
    return NULL;
}

void wj_deferred_free(wj_deferred_bundle **list, wj_deferred_bundle *bundle)
{
    if (!bundle)
        return;
    while (*list != bundle)
        list = &(*list)->next;
    *list = bundle->next;
    json_decref(bundle->later_values);
    wj_arena_free(&bundle->arena);
    free(bundle);
}

wj_status wj_deferred_add_change(wj_deferred_bundle *bundle, const wj_request *request, wj_error *error)
{
    wj_arena *arena = &bundle->arena;
    wj_change *change = &bundle->changes[bundle->change_count++];
    *change =
        (wj_change){wj_arena_print(arena, "%s", request->address), wj_arena_print(arena, "%s", request->key),
                    wj_arena_print(arena, "%s", request->text), request->text_is_file};
    return change->address && change->key && change->text ? WJ_OK : wj_out_of_memory(error);
}

static void put(wj_deferred_part *part, const void *bytes, size_t size)
{
    memcpy(part->bytes + part->size, bytes, size);
    part->size += size;
}

static void put_header(wj_deferred_part *part, uint64_t time_tag)
{
    put(part, "#bundle", sizeof "#bundle");
    put(part, &(uint64_t){htobe64(time_tag)}, sizeof time_tag);
}

static void put_size(wj_deferred_part *part, size_t size)
{
    put(part, &(uint32_t){htobe32((uint32_t)size)}, SIZE_BYTES);
}

wj_status wj_deferred_add_message(wj_deferred_part *part, const wj_message *message, bool keeps_time,
                                  wj_error *error)
{
    if (part->size == 0)
        put_header(part, 1);
    const size_t framed = SIZE_BYTES + message->size;
    if (part->size + framed + (keeps_time ? SIZE_BYTES + HEADER_BYTES : 0) > WJ_MAX_PACKET_BYTES)
        return wj_fail(error, WJ_BAD_INPUT, "too many messages with later times wait for a new graph");
    if (keeps_time) {
        put_size(part, HEADER_BYTES + framed);
        put_header(part, message->time_tag);
    }
    put_size(part, message->size);
    put(part, message->bytes, message->size);
    return WJ_OK;
}

bool wj_deferred_has_cue(const wj_deferred_bundle *list, const wj_peer *sender)
{
    while (list && !(list->has_cue && (!sender || wj_peer_equals(sender, &list->sender))))
        list = list->next;
    return list;
}

bool wj_deferred_has_later_value(const wj_deferred_bundle *bundle, const char *address)
{
    return bundle && json_object_get(bundle->later_values, address);
}

static wj_status record(wj_deferred_bundle *list, const char *address, const double *numbers, size_t count,
                        bool only_updates, wj_error *error)
{
    if (!list)
        return WJ_OK;
    json_t *value = json_array();
    int faults = 0;
    for (size_t i = 0; i < count; i++)
        faults |= json_array_append_new(value, json_real(numbers[i]));
    for (wj_deferred_bundle *each = list; each && !faults; each = each->next) {
        if (only_updates && !wj_deferred_has_later_value(each, address))
            continue;
        json_object_del(each->later_values, address); // so that the newest value is the last
        faults |= json_object_set_nocheck(each->later_values, address, value);
    }
    json_decref(value);
    return faults ? wj_out_of_memory(error) : WJ_OK;
}

wj_status wj_deferred_record_value(wj_deferred_bundle *list, const char *address, const double *numbers,
                                   size_t count, wj_error *error)
{
    return record(list, address, numbers, count, false, error);
}

wj_status wj_deferred_update_value(wj_deferred_bundle *list, const char *address, const double *numbers,
                                   size_t count, wj_error *error)
{
    return record(list, address, numbers, count, true, error);
}

const double *wj_deferred_numbers(const json_t *list)
{
    static double numbers[WJ_MAX_ARGUMENTS];
    for (size_t i = 0; i < json_array_size(list); i++)
        numbers[i] = json_number_value(json_array_get(list, i));
    return numbers;
}
