// What the machine can give us.
#pragma once

#include <stddef.h>

// Bytes of memory that can be taken without swapping, within this process's control groups.
size_t wj_available_memory(void);

// Tells the processor that this thread is spinning.
static inline void wj_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}
