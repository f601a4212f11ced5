// Keeps what real-time threads touch in RAM, so that they never wait for swap.
//
// Only chosen blocks are locked: mlockall would take every library too, and libcufft alone is 287 MB. What
// the system refuses stays unlocked, and the first refusal gives a warning.
#pragma once

#include <stddef.h>

// All zeros is a block that is not locked.
typedef struct wj_locked_block {
    const char *start;
    size_t bytes;
} wj_locked_block;

// [main, before there are other threads] Until this is called, nothing is locked.
void wj_enable_memory_locks(void);

// [loader] Does nothing if `block` is locked already. While it is locked, it must not move.
void wj_lock_block(wj_locked_block *block, const void *start, size_t bytes);
// [loader] Must come before the memory is freed. Harmless on a block that is not locked.
void wj_unlock_block(wj_locked_block *block);

// [a real-time thread, as it starts] Locks the part of its stack that it is likely to use.
void wj_lock_stack(void);
