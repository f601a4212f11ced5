#include "engine/command_queue.h"

#include <warpjack/plugin.h>

#include <string.h>

WJ_REALTIME static wj_command *command_at(const wj_command_queue *queue, uint64_t position)
{
    return (wj_command *)(queue->memory + position % queue->capacity);
}

bool wj_command_queue_add(wj_command_queue *queue, const wj_command *command, const void *data)
{
    const size_t size = wj_command_size(command->bytes);
    const size_t to_end = queue->capacity - queue->added % queue->capacity,
                 padding = size > to_end ? to_end : 0;
    if (queue->added + padding + size - queue->released > queue->capacity)
        return false;
    if (padding > 0)
        *command_at(queue, queue->added) =
            (wj_command){.bytes = padding - sizeof(wj_command), .is_taken = true};
    wj_command *place = command_at(queue, queue->added + padding);
    *place = *command;
    if (command->bytes > 0)
        memcpy(place->data, data, command->bytes);
    queue->added += padding + size;
    return true;
}

void wj_command_queue_commit(wj_command_queue *queue)
{
    queue->committed = queue->added;
}

void wj_command_queue_roll_back(wj_command_queue *queue)
{
    queue->added = queue->committed;
}

WJ_REALTIME wj_command_pass wj_command_pass_start(const wj_command_queue *queue, int64_t begin_ns)
{
    return (wj_command_pass){queue, queue->released, queue->committed, begin_ns};
}

WJ_REALTIME wj_command *wj_command_pass_next(wj_command_pass *pass)
{
    while (pass->at < pass->end) {
        wj_command *command = command_at(pass->queue, pass->at);
        pass->at += wj_command_size(command->bytes);
        if (!command->is_taken && command->due_ns <= pass->begin_ns)
            return command;
    }
    return NULL;
}

WJ_REALTIME void wj_command_queue_release(wj_command_queue *queue)
{
    uint64_t at = queue->released;
    for (const uint64_t end = queue->committed; at < end && command_at(queue, at)->is_taken;)
        at += wj_command_size(command_at(queue, at)->bytes);
    queue->released = at;
}
