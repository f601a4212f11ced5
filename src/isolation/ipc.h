// A message between the host and a child. Both ends are the same program, so numbers go as they lie in
// memory.
//
// A `carry` function writes what it is given into a new message, and fills it in from one that was received.
// So one function describes both directions. After a failure the rest reads as zeros, and `has_failed` stays.
#pragma once

#include "base/arena.h"

#include <warpjack/status.h>

#include <stdbool.h>
#include <stdint.h>

// All zeros is an empty message, to be written.
typedef struct wj_ipc {
    char *bytes;
    size_t size, room, taken;
    bool is_received, has_failed;
    wj_arena *arena; // for the texts and arrays that are read
} wj_ipc;

void wj_ipc_carry(wj_ipc *ipc, void *data, size_t bytes);
#define WJ_IPC_CARRY(ipc, variable) wj_ipc_carry(ipc, (void *)&(variable), sizeof(variable))
// These return what was carried: `number`, `text` or `items` when writing. A text may be NULL.
uint64_t wj_ipc_number(wj_ipc *ipc, uint64_t number);
const char *wj_ipc_text(wj_ipc *ipc, const char *text);
// Carries only whether there are items. When reading, it gives zeroed room for them, or NULL.
void *wj_ipc_room(wj_ipc *ipc, const void *items, size_t count, size_t size);
void wj_ipc_carry_error(wj_ipc *ipc, wj_error *error);

// Returns whether to go on waiting, after `waited_s` without an answer.
typedef bool wj_ipc_patience(void *context, double waited_s);

// These return false if the other end has gone, or `is_patient` says so. Without that, they wait for ever.
// Sending empties the message, and receiving replaces it.
bool wj_ipc_send(wj_ipc *ipc, int socket, wj_ipc_patience *is_patient, void *context);
bool wj_ipc_receive(wj_ipc *ipc, int socket, wj_ipc_patience *is_patient, void *context);
// Makes it an empty message again, with the same arena.
void wj_ipc_clear(wj_ipc *ipc);
