// Commands from the control thread to the process thread, each for the first period that begins at or after
// its time. One whose time lies ahead holds up none of those behind it. The owner supplies the memory.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Times are those of wj_now_ns. This one lies before every period.
#define WJ_AT_ONCE INT64_C(0)

enum { WJ_COMMAND_ALIGNMENT = 64 };

typedef enum wj_command_kind {
    WJ_COMMAND_COEFFICIENTS, // the data replaces the instance's coefficients from `offset` on
    WJ_COMMAND_RESET,        // zeroes the instance's state
    WJ_COMMAND_MISSED_RESET, // the same, unless the reset with this serial came through the graph before
    WJ_COMMAND_NUMBER,       // the data is a double; see timed_number.h
} wj_command_kind;

typedef struct wj_command {
    wj_command_kind kind;
    int64_t due_ns;
    struct wj_instance *instance;
    bool is_for_priming; // the instance runs already before its own graph does
    uint64_t serial;     // later coefficients have higher numbers, and so have later resets
    size_t offset, bytes;
    bool is_taken;
    _Alignas(WJ_COMMAND_ALIGNMENT) char data[];
} wj_command;

// Positions count the bytes that have ever passed through.
typedef struct wj_command_queue {
    char *memory;
    size_t capacity; // both are multiples of WJ_COMMAND_ALIGNMENT
    uint64_t added;  // the control thread's own
    _Atomic uint64_t committed, released;
} wj_command_queue;

// The room that a command with so much data takes.
static inline size_t wj_command_size(size_t bytes)
{
    return sizeof(wj_command) +
           (bytes + WJ_COMMAND_ALIGNMENT - 1) / WJ_COMMAND_ALIGNMENT * WJ_COMMAND_ALIGNMENT;
}

// [control] Adds a command with `command.bytes` of data. Returns false if there is no room. A command never
// wraps around the end of the memory, so up to twice its size may be needed.
bool wj_command_queue_add(wj_command_queue *queue, const wj_command *command, const void *data);
// [control] The process thread sees all that were added together, or none of them.
void wj_command_queue_commit(wj_command_queue *queue);
void wj_command_queue_roll_back(wj_command_queue *queue);

// One pass of the process thread over a queue. It does not see what is committed meanwhile.
typedef struct wj_command_pass {
    const wj_command_queue *queue;
    uint64_t at, end;
    int64_t begin_ns;
} wj_command_pass;

// [process] Starts a pass for the period that begins at this time.
wj_command_pass wj_command_pass_start(const wj_command_queue *queue, int64_t begin_ns);
// [process] The next command that is due, or NULL. It comes again in later passes until it is marked
// `is_taken`.
wj_command *wj_command_pass_next(wj_command_pass *pass);
// [process] Once nothing reads their data any more: gives back the room of the commands that were taken.
void wj_command_queue_release(wj_command_queue *queue);
