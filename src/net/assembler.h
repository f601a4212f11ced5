// Cuts a stream of bytes into frames. Each byte comes with its place in the stream, so a gap shifts nothing:
// it leaves zeros, and a frame of which nothing came is passed over.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A stream that skips more than this is taken for another stream.
#define WJ_MAX_GAP_BYTES (UINT64_C(1) << 32)

// The start of a frame that one reader of a stream has left to the next. `data` is from malloc.
typedef struct wj_leftover {
    char *data;
    size_t bytes;
    uint64_t end; // in the stream
} wj_leftover;

// The owner sets the first six fields, and zeroes the rest.
typedef struct wj_assembler {
    size_t frame_bytes;
    uint64_t
        most_frames; // it is done after so many, with those that were passed over or dropped; 0 for no limit
    void *context;
    char *(*claim)(void *context); // room for a frame, or NULL to drop it
    void (*commit)(void *context, int64_t index);
    wj_leftover *leftover; // or NULL; a stream that begins at its end begins with it

    uint64_t position;   // of the next byte that it takes
    uint64_t index_base; // what a frame's number in the stream has more than its index
    bool has_begun, is_in_frame;
    char *frame;
    uint64_t frames, dropped; // so far
} wj_assembler;

// Starts a stream with the first whole frame from `offset` on. A frame that was half filled is given up.
void wj_assembler_begin(wj_assembler *self, uint64_t offset);
// Replaces the leftover by the frame that is half filled. Without memory for that, the frame is given up.
void wj_assembler_leave(const wj_assembler *self);
// Takes bytes, at offsets that only rise.
void wj_assembler_put(wj_assembler *self, uint64_t offset, const char *data, size_t bytes);

static inline bool wj_assembler_is_done(const wj_assembler *self)
{
    return self->most_frames > 0 && self->frames >= self->most_frames;
}

// The bytes of the frame that is half filled.
static inline size_t wj_assembler_rest(const wj_assembler *self)
{
    return self->is_in_frame ? self->position % self->frame_bytes : 0;
}

// The bytes that it needs to be done, if it has a limit and has not reached it.
static inline double wj_assembler_missing(const wj_assembler *self)
{
    return (double)(self->most_frames - self->frames) * (double)self->frame_bytes -
           (double)wj_assembler_rest(self);
}
