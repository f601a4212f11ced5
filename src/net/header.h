// The headers that front ends put on their packets.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum wj_header {
    WJ_HEADER_NONE,
    WJ_HEADER_SEQUENCE, // GNU Radio's: a u64 that counts packets of one size from 1
    WJ_HEADER_DCA1000,  // a u32 that counts packets from 1, and a u48 that counts the bytes before this one
} wj_header;

// Some bytes of a stream.
typedef struct wj_piece {
    uint64_t offset;
    const char *data;
    size_t bytes;
    size_t stride; // the size of every piece of the stream, if `offset` rests on that; else 0
} wj_piece;

// Reads a packet that has one of the two headers. Returns false if it is malformed.
bool wj_header_parse(wj_header header, const char *packet, size_t size, wj_piece *piece);

// With 'Pass Tags' on, each of GNU Radio's ZeroMQ messages starts with so many bytes, and then has its tags.
enum { WJ_TAG_HEADER_BYTES = 19 };
// Returns false if the message does not start so.
bool wj_header_count_tags(const char *message, size_t size, uint64_t *tags);
