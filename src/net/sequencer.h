// Puts packets in the order of their stream, and hands their bytes to an assembler. It has no socket and no
// clock.
//
// A packet that is *early* waits for those before it, until the window is full or they have been missing for
// a while. One that does not fit the stream is a *stray*. Strays are kept until a packet comes that does fit,
// which shows that they were late, doubled or malformed, or until there are enough of them to show that the
// sender has started again or that many packets were lost.
#pragma once

#include "net/assembler.h"
#include "net/header.h"

enum { WJ_WINDOW_PACKETS = 256, WJ_OPENING_PACKETS = 64, WJ_PACKET_WAIT_MS = 250 };

typedef struct wj_packet_counts {
    uint64_t received, lost, late, malformed, denied, restarts;
} wj_packet_counts;

// Copies, in the order of their offsets.
typedef struct wj_piece_list {
    wj_piece at[WJ_WINDOW_PACKETS];
    size_t count, bytes;
    int64_t due_ns; // when its wait ends, or 0
} wj_piece_list;

// The owner sets the first four fields, and zeroes the rest.
typedef struct wj_sequencer {
    wj_header header;
    wj_assembler *assembler;
    uint64_t next; // the offset that is awaited. It starts at 0, or where another reader has left the stream.
    bool can_lose_end; // the last packets that the assembler needs may never come

    wj_packet_counts counts;
    bool is_in_stream;
    size_t stride, usual_bytes;
    uint64_t taken;                    // packets of this stream
    int64_t last_ns, longest_pause_ns; // when the last packet came, and the longest time between two
    struct {
        uint64_t offset, digest;
    } opening[WJ_OPENING_PACKETS]; // the first of them, to tell a new stream from copies
    wj_piece_list early, strays;
} wj_sequencer;

// Of two times that are 0 if they are not set.
static inline int64_t wj_sooner_ns(int64_t a_ns, int64_t b_ns)
{
    return a_ns && (!b_ns || a_ns < b_ns) ? a_ns : b_ns;
}

void wj_sequencer_put(wj_sequencer *self, const char *packet, size_t size, int64_t now_ns);
// Without a header: so many packets are known to be missing. They are taken to be as large as the last.
void wj_sequencer_skip(wj_sequencer *self, uint64_t packets);
// When `wj_sequencer_tick` is next needed, or 0.
int64_t wj_sequencer_due_ns(const wj_sequencer *self);
// Ends the waits that are due. Call it only when no packet is left to be read.
void wj_sequencer_tick(wj_sequencer *self, int64_t now_ns);
// Ends all waits, and frees the copies.
void wj_sequencer_flush(wj_sequencer *self);
// The same, and the next packet belongs to a new stream.
void wj_sequencer_end_stream(wj_sequencer *self);
