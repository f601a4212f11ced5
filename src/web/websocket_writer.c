#include "web/websocket_writer.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum { BUFFER_BYTES = 8 << 20 }; // holds all the values of a matrix of 1,024 x 1,024

typedef struct header {
    size_t size;
    int opcode;
} header;

struct wj_websocket_writer {
    struct mg_connection *connection;
    int fd;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool is_ending, has_overflowed;
    size_t filling, used; // one buffer fills while the other is written
    char buffers[2][BUFFER_BYTES];
};

static bool write_all(struct mg_connection *connection, const char *at, const char *end)
{
    for (header next; at < end; at += sizeof next + next.size) {
        memcpy(&next, at, sizeof next);
        if (mg_websocket_write(connection, next.opcode, at + sizeof next, next.size) < (int)next.size)
            return false;
    }
    return true;
}

static void *run(void *argument)
{
    wj_websocket_writer *self = argument;
    for (;;) {
        pthread_mutex_lock(&self->lock);
        while (self->used == 0 && !self->is_ending)
            pthread_cond_wait(&self->wake, &self->lock);
        const char *first = self->buffers[self->filling], *end = first + self->used;
        const bool is_ending = self->is_ending, has_overflowed = self->has_overflowed;
        self->filling ^= 1;
        self->used = 0;
        pthread_mutex_unlock(&self->lock);
        if (has_overflowed || !write_all(self->connection, first, end))
            break;
        if (is_ending)
            return NULL;
    }
    shutdown(self->fd, SHUT_RDWR);
    return NULL;
}

wj_websocket_writer *wj_websocket_writer_start(struct mg_connection *connection, int fd)
{
    wj_websocket_writer *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->connection = connection;
    self->fd = fd;
    self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    self->wake = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    if (pthread_create(&self->thread, NULL, run, self) == 0)
        return self;
    free(self);
    return NULL;
}

void wj_websocket_send(wj_websocket_writer *writer, int opcode, const char *bytes, size_t size)
{
    const header next = {size, opcode};
    pthread_mutex_lock(&writer->lock);
    writer->has_overflowed |= writer->used + sizeof next + size > BUFFER_BYTES;
    if (!writer->has_overflowed) {
        memcpy(mempcpy(writer->buffers[writer->filling] + writer->used, &next, sizeof next), bytes, size);
        writer->used += sizeof next + size;
    }
    pthread_cond_signal(&writer->wake);
    pthread_mutex_unlock(&writer->lock);
}

void wj_websocket_writer_end(wj_websocket_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    writer->is_ending = true;
    pthread_cond_signal(&writer->wake);
    pthread_mutex_unlock(&writer->lock);
    pthread_join(writer->thread, NULL);
    free(writer);
}
