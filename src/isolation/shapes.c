#include "isolation/shapes.h"

#include "base/batch.h"

#include <string.h>

typedef struct column_list {
    struct column_list *next;
    size_t count;
    const char *names[];
} column_list;

static const char *const *keep_columns(const char *const *names, size_t count)
{
    static wj_arena arena;
    static column_list *lists;
    for (const column_list *list = lists; list; list = list->next) {
        size_t same = 0;
        while (list->count == count && same < count && strcmp(list->names[same], names[same]) == 0)
            same++;
        if (same == count)
            return list->names;
    }
    column_list *list = wj_arena_allocate(&arena, 1, sizeof *list + count * sizeof *names);
    for (size_t i = 0; list && i < count; i++)
        if (!(list->names[i] = wj_arena_print(&arena, "%s", names[i])))
            list = NULL;
    if (!list)
        return NULL;
    list->next = lists;
    list->count = count;
    return (lists = list)->names;
}

static void carry_columns(wj_ipc *ipc, wj_shape *shape)
{
    const size_t count = shape->axes[1].count;
    const char **names = wj_ipc_room(ipc, shape->columns, count, sizeof *names);
    ipc->has_failed |= names && ipc->is_received && (shape->rank != 2 || count == 0);
    for (size_t i = 0; names && !ipc->has_failed && i < count; i++) {
        const char *name = wj_ipc_text(ipc, names[i]);
        ipc->has_failed |= !name;
        if (ipc->is_received)
            names[i] = name;
    }
    if (ipc->is_received && names && !ipc->has_failed)
        ipc->has_failed = !(shape->columns = keep_columns(names, count));
    else if (ipc->is_received)
        shape->columns = NULL;
}

static void carry_axes(wj_ipc *ipc, wj_axis *axes, size_t count)
{
    wj_ipc_carry(ipc, axes, count * sizeof *axes);
    for (wj_axis *axis = axes; ipc->is_received && axis < axes + count; axis++)
        axis->name[sizeof axis->name - 1] = axis->unit[sizeof axis->unit - 1] = '\0';
}

void wj_ipc_carry_shape(wj_ipc *ipc, wj_shape *shape)
{
    if (ipc->is_received)
        *shape = (wj_shape){0};
    const uint64_t element = wj_ipc_number(ipc, shape->element);
    ipc->has_failed |= element > WJ_INT64;
    shape->element = element <= WJ_INT64 ? (wj_element)element : WJ_FLOAT32;
    WJ_IPC_CARRY(ipc, shape->rank);
    carry_axes(ipc, shape->axes, WJ_MAX_AXES);
    WJ_IPC_CARRY(ipc, shape->max_batch);
    shape->has_sync = wj_ipc_number(ipc, shape->has_sync);
    shape->is_power = wj_ipc_number(ipc, shape->is_power);
    shape->has_own_clock = wj_ipc_number(ipc, shape->has_own_clock);
    carry_columns(ipc, shape);

    wj_scan_notes *scan = &shape->scan;
    double *numbers[] = {&shape->carrier_hz,       &shape->wave_speed,  &shape->interval_s,
                         &shape->center_offset_hz, &scan->first_number, &scan->last_number,
                         &shape->recorded_hz};
    const char **texts[] = {&scan->darks, &scan->flats, &scan->angles, &scan->gap};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        WJ_IPC_CARRY(ipc, *numbers[i]);
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        *texts[i] = wj_ipc_text(ipc, *texts[i]);
    WJ_IPC_CARRY(ipc, scan->views);
}

static void *carry_items(wj_ipc *ipc, const void *items, size_t count, size_t size)
{
    void *carried = wj_ipc_room(ipc, items, count, size);
    if (carried)
        wj_ipc_carry(ipc, carried, count * size);
    return carried;
}

void wj_ipc_carry_batch(wj_ipc *ipc, const wj_shape *shape, wj_batch *batch)
{
    batch->count = wj_ipc_number(ipc, batch->count);
    batch->stamps = carry_items(ipc, batch->stamps, batch->count, sizeof *batch->stamps);
    batch->details = carry_items(ipc, batch->details, batch->count, sizeof *batch->details);
    wj_axis *axes = wj_ipc_room(ipc, batch->axes, shape->rank, sizeof *axes);
    if (axes)
        carry_axes(ipc, axes, shape->rank);
    for (size_t i = 0; ipc->is_received && axes && i < shape->rank; i++)
        axes[i].count = shape->axes[i].count;
    batch->axes = axes;
    ipc->has_failed |=
        batch->count == 0 || !batch->stamps || wj_batch_check(shape, batch, &(wj_error){0}) != WJ_OK;
}
