// What the machine can give us.
#pragma once

#include <stddef.h>

// Bytes of memory that can be taken without swapping, within this process's control groups.
size_t wj_available_memory(void);

// Has this thread treat subnormal floats as 0. They can cost a hundred times more than others.
static inline void wj_flush_subnormals(void)
{
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040); // flush to zero, and denormals are zero
#elif defined(__aarch64__)
    unsigned long control = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    __asm__ volatile("msr fpcr, %0" : : "r"(control | 1UL << 24));
#endif
}

// Tells the processor that this thread is spinning.
static inline void wj_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}
