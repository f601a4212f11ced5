// The commands of TI's DCA1000 capture card: its set-up, its start and its stop. Only the stop waits.
#pragma once

#include "net/socket.h"

#include <stddef.h>

enum { WJ_BOARD_PORT = 4096 };

// The owner sets the first three fields, and zeroes the rest.
typedef struct wj_board {
    wj_peer card;
    bool has_four_lanes;
    double gap_us; // between its packets

    bool is_open, is_recording;
    int fd;
    size_t step;      // of the set-up
    unsigned unheard; // times in a row that the step's command has been sent
    int64_t due_ns;   // when to send it, or 0 after the last
    uint16_t report;  // the status of the last report that the card sent by itself, or 0
} wj_board;

typedef struct wj_board_reply {
    uint16_t code, status;
} wj_board_reply;

// Returns false if the packet is no reply.
bool wj_board_parse_reply(const char *packet, size_t size, wj_board_reply *reply);

// Opens our socket for commands, on the host of `local`.
wj_status wj_board_open(wj_board *self, wj_peer local, wj_error *error);
// Call it when `fd` is readable, and at `due_ns`. It fails if the card refuses a command.
wj_status wj_board_advance(wj_board *self, wj_error *error);
// Returns false if the card may still be recording. Harmless on a board that is not open.
bool wj_board_close(wj_board *self);
