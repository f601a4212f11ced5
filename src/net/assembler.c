#include "net/assembler.h"

#include <stdlib.h>
#include <string.h>

// A frame's index is its number in the sender's stream, so that groups of frames, such as the pulses of one
// map, stay together wherever we join. Only a leap that no file could keep places for is closed up.
void wj_assembler_begin(wj_assembler *self, uint64_t offset)
{
    const wj_leftover *left = self->leftover;
    const size_t carried = left && !self->has_begun && left->end == offset ? left->bytes : 0;
    offset -= carried;
    const uint64_t first = (offset + self->frame_bytes - 1) / self->frame_bytes;
    const uint64_t next_index = self->position / self->frame_bytes - self->index_base;
    const bool leaps = self->has_begun && offset > next_index * self->frame_bytes + WJ_MAX_GAP_BYTES;
    self->index_base = leaps ? first - next_index : 0;
    self->position = first * self->frame_bytes;
    self->has_begun = true;
    self->is_in_frame = false;
    if (carried > 0)
        wj_assembler_put(self, offset, left->data, carried);
}

void wj_assembler_leave(const wj_assembler *self)
{
    if (!self->has_begun)
        return;
    const size_t bytes = self->frame ? wj_assembler_rest(self) : 0;
    char *copy = bytes > 0 ? malloc(bytes) : NULL;
    free(self->leftover->data);
    *self->leftover =
        copy ? (wj_leftover){memcpy(copy, self->frame, bytes), bytes, self->position} : (wj_leftover){0};
}

// Fills the frame as far as so many bytes reach, with zeros if there is no `data`. Returns how many it took.
static size_t fill(wj_assembler *self, const char *data, uint64_t bytes)
{
    const size_t at = self->position % self->frame_bytes, room = self->frame_bytes - at;
    const size_t taken = bytes < room ? bytes : room;
    if (!self->is_in_frame)
        self->frame = self->claim(self->context);
    if (self->frame && data)
        memcpy(self->frame + at, data, taken);
    else if (self->frame)
        memset(self->frame + at, 0, taken);
    self->position += taken;
    self->is_in_frame = taken < room;
    if (self->is_in_frame)
        return taken;
    self->frames++;
    self->dropped += !self->frame;
    if (self->frame)
        self->commit(self->context, (int64_t)(self->position / self->frame_bytes - 1 - self->index_base));
    return taken;
}

static void cross_gap(wj_assembler *self, uint64_t end)
{
    if (self->is_in_frame)
        fill(self, NULL, end - self->position);
    const uint64_t whole = (end - self->position) / self->frame_bytes;
    self->frames += whole;
    self->position += whole * self->frame_bytes;
    if (end > self->position && !wj_assembler_is_done(self))
        fill(self, NULL, end - self->position);
}

void wj_assembler_put(wj_assembler *self, uint64_t offset, const char *data, size_t bytes)
{
    if (offset > self->position && !wj_assembler_is_done(self))
        cross_gap(self, offset);
    while (self->position < offset + bytes && !wj_assembler_is_done(self))
        fill(self, data + (self->position - offset), offset + bytes - self->position);
}
