// The processor as the CPU halves use it: which build of a kernel runs, and on how many threads.
#pragma once

#include <warpjack/status.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WJ_MAX_THREADS = 64 };

typedef struct wj_cpu {
    bool has_avx2;    // and FMA
    uint32_t threads; // that can run at once
} wj_cpu;

// [loader] What this process's affinity and CPU quota allow, unless WARPJACK_KERNELS or WARPJACK_THREADS says
// otherwise.
wj_status wj_cpu_find(wj_cpu *cpu, wj_error *error);

// A kernel's file is compiled once for each instruction set. It defines WJ_KERNEL(name), its header declares
// all builds with WJ_DECLARE_KERNEL, and its caller picks one.
#ifdef WJ_FOR_AVX2
#define WJ_KERNEL(name) name##_avx2
#else
#define WJ_KERNEL(name) name##_portable
#endif
#define WJ_DECLARE_KERNEL(type, name) type name##_portable, name##_avx2
#ifdef __x86_64__
#define WJ_PICK_KERNEL(cpu, name) ((cpu).has_avx2 ? name##_avx2 : name##_portable)
#else
#define WJ_PICK_KERNEL(cpu, name) ((void)(cpu), name##_portable)
#endif
