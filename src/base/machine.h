// What the machine can give us.
#pragma once

#include <warpjack/status.h>

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

// For the files of /proc and /sys: copies the rest of the first line of FOLDER/NAME that starts with `key`.
bool wj_read_field(const char *folder, const char *name, const char *key, char value[PATH_MAX]);

// Gives this thread a real-time priority, or an ordinary one for 0. Returns whether that was allowed.
bool wj_set_priority(int priority);

// The cores' worth of CPU time that this process's control groups allow. INFINITY if they set no limit.
double wj_cpu_quota(void);

// Bytes of memory that can be taken without swapping, within this process's control groups.
size_t wj_available_memory(void);
// The part of that which we allow ourselves.
size_t wj_usable_memory(void);
// Linux grants any request and kills the process later, so this refuses a large one that will not fit.
wj_status wj_check_memory(size_t bytes, wj_error *error);
wj_status wj_refuse_memory(size_t bytes, size_t free_bytes, wj_error *error);

// From now on, large blocks go back to the system when they are freed. glibc would otherwise learn to keep
// them, in the arena of each thread that ever loaded a graph: hundreds of megabytes after some reloads.
void wj_return_freed_memory(void);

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
