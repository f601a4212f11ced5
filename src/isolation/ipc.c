#include "isolation/ipc.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum { SLICE_MS = 20, PIECE_BYTES = 1 << 20 };

static bool make_room(wj_ipc *ipc, size_t bytes)
{
    if (!ipc->has_failed && bytes > ipc->room - ipc->size) {
        const size_t room = 2 * ipc->room + bytes;
        char *larger = realloc(ipc->bytes, room);
        ipc->has_failed = !larger;
        ipc->bytes = larger ? larger : ipc->bytes;
        ipc->room = larger ? room : ipc->room;
    }
    return !ipc->has_failed;
}

// Fails a received message that has less left than this.
static bool holds(wj_ipc *ipc, size_t bytes)
{
    ipc->has_failed |= bytes > ipc->size - ipc->taken;
    return !ipc->has_failed;
}

void wj_ipc_carry(wj_ipc *ipc, void *data, size_t bytes)
{
    if (bytes == 0)
        return;
    if (ipc->is_received && holds(ipc, bytes)) {
        memcpy(data, ipc->bytes + ipc->taken, bytes);
        ipc->taken += bytes;
    } else if (ipc->is_received) {
        memset(data, 0, bytes);
    } else if (make_room(ipc, bytes)) {
        memcpy(ipc->bytes + ipc->size, data, bytes);
        ipc->size += bytes;
    }
}

uint64_t wj_ipc_number(wj_ipc *ipc, uint64_t number)
{
    WJ_IPC_CARRY(ipc, number);
    return number;
}

// Each item takes at least a byte of the message, which bounds what a false count can make us allocate.
void *wj_ipc_room(wj_ipc *ipc, const void *items, size_t count, size_t size)
{
    if (!wj_ipc_number(ipc, items != NULL))
        return NULL;
    if (!ipc->is_received)
        return (void *)items;
    void *room = holds(ipc, count) ? wj_arena_allocate(ipc->arena, count + 1, size) : NULL;
    ipc->has_failed |= !room;
    return room;
}

const char *wj_ipc_text(wj_ipc *ipc, const char *text)
{
    const size_t length = wj_ipc_number(ipc, text ? strlen(text) : 0);
    char *carried = wj_ipc_room(ipc, text, length, 1);
    if (carried)
        wj_ipc_carry(ipc, carried, length);
    return carried;
}

void wj_ipc_carry_error(wj_ipc *ipc, wj_error *error)
{
    const uint64_t status = wj_ipc_number(ipc, error->status);
    if (status == WJ_OK)
        return;
    WJ_IPC_CARRY(ipc, error->message);
    error->message[sizeof error->message - 1] = '\0';
    error->status = status <= WJ_NOT_YET ? (wj_status)status : WJ_FAILED;
}

typedef struct transfer {
    int socket;
    short direction; // POLLIN or POLLOUT
    wj_ipc_patience *is_patient;
    void *context;
    double waited_s; // counted and not read from the clock, so that a suspended machine runs out of none
} transfer;

static bool move(transfer *self, void *data, size_t bytes)
{
    for (char *at = data, *end = at + bytes; at < end;) {
        const size_t left = (size_t)(end - at);
        const ssize_t moved = self->direction == POLLIN
                                  ? recv(self->socket, at, left, MSG_DONTWAIT)
                                  : send(self->socket, at, left, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (moved == 0 || (moved < 0 && errno != EAGAIN))
            return false;
        at += moved > 0 ? moved : 0;
        if (moved > 0 ||
            poll(&(struct pollfd){self->socket, self->direction}, 1, self->is_patient ? SLICE_MS : -1) != 0)
            continue;
        self->waited_s += SLICE_MS / 1000.0;
        if (self->is_patient && !self->is_patient(self->context, self->waited_s))
            return false;
    }
    return true;
}

bool wj_ipc_send(wj_ipc *ipc, int socket, wj_ipc_patience *is_patient, void *context)
{
    transfer out = {socket, POLLOUT, is_patient, context};
    const bool is_sent =
        !ipc->has_failed && move(&out, &ipc->size, sizeof ipc->size) && move(&out, ipc->bytes, ipc->size);
    wj_ipc_clear(ipc);
    return is_sent;
}

// Room is made as the bytes come, and not on the sender's word.
bool wj_ipc_receive(wj_ipc *ipc, int socket, wj_ipc_patience *is_patient, void *context)
{
    transfer in = {socket, POLLIN, is_patient, context};
    size_t size = 0;
    wj_ipc_clear(ipc);
    ipc->is_received = true;
    ipc->has_failed = !move(&in, &size, sizeof size);
    while (!ipc->has_failed && ipc->size < size) {
        const size_t piece = size - ipc->size < PIECE_BYTES ? size - ipc->size : PIECE_BYTES;
        ipc->has_failed = !make_room(ipc, piece) || !move(&in, ipc->bytes + ipc->size, piece);
        ipc->size += piece;
    }
    return !ipc->has_failed;
}

void wj_ipc_clear(wj_ipc *ipc)
{
    free(ipc->bytes);
    *ipc = (wj_ipc){.arena = ipc->arena};
}
