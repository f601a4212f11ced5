#include "base/cpu.h"

#include "base/machine.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool has_avx2(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
    return false;
#endif
}

static uint32_t count_cores(void)
{
    cpu_set_t allowed;
    // This fails only where there are more cores than the set holds.
    if (sched_getaffinity(getpid(), sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) > WJ_MAX_THREADS)
        return WJ_MAX_THREADS;
    return (uint32_t)CPU_COUNT(&allowed);
}

wj_status wj_cpu_find(wj_cpu *cpu, wj_error *error)
{
    // A quota is rounded down: once it is spent, Linux stops every thread of the process.
    *cpu = (wj_cpu){has_avx2(), (uint32_t)fmax(1, fmin(count_cores(), wj_cpu_quota()))};
    const char *kernels = getenv("WARPJACK_KERNELS"), *threads = getenv("WARPJACK_THREADS");
    if (kernels && *kernels) {
        if (strcmp(kernels, "portable") != 0)
            return wj_fail(error, WJ_BAD_INPUT, "WARPJACK_KERNELS is '%s', but can only be 'portable'",
                           kernels);
        cpu->has_avx2 = false;
    }
    if (threads && *threads) {
        char *end = NULL;
        const long count = strtol(threads, &end, 10);
        if (*end || count < 1 || count > WJ_MAX_THREADS)
            return wj_fail(error, WJ_BAD_INPUT, "WARPJACK_THREADS is '%s', but must be from 1 to %d", threads,
                           WJ_MAX_THREADS);
        cpu->threads = (uint32_t)count;
    }
    return WJ_OK;
}
