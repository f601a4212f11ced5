#include "base/machine.h"

#include "base/message.h"

#include <malloc.h>
#include <math.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGE_BYTES = 1 << 20 };

bool wj_read_field(const char *folder, const char *name, const char *key, char value[PATH_MAX])
{
    char line[PATH_MAX + 64];
    snprintf(line, sizeof line, "%s/%s", folder, name);
    FILE *file = fopen(line, "re");
    if (!file)
        return false;
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = strncmp(line, key, strlen(key)) == 0;
    fclose(file);
    if (found)
        snprintf(value, PATH_MAX, "%.*s", (int)strcspn(line + strlen(key), "\n"), line + strlen(key));
    return found;
}

static size_t read_size(const char *folder, const char *name, const char *key, size_t fallback)
{
    char value[PATH_MAX], *end = NULL;
    if (!wj_read_field(folder, name, key, value))
        return fallback;
    const size_t size = strtoull(value, &end, 10);
    return end == value ? fallback : size;
}

// The least that `limit_of` finds in the folders of this process's control group and of those above it.
static double least_in_groups(double (*limit_of)(const char *folder))
{
    double least = INFINITY;
    char group[PATH_MAX], folder[PATH_MAX + 16];
    if (!wj_read_field("/proc/self", "cgroup", "0::", group))
        return least;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        snprintf(folder, sizeof folder, "/sys/fs/cgroup%s", group);
        least = fmin(least, limit_of(folder));
    }
    return least;
}

// The file holds the time that may be used in each interval, or "max", and then the interval.
static double cores_of_group(const char *folder)
{
    char value[PATH_MAX], *end = NULL;
    if (!wj_read_field(folder, "cpu.max", "", value))
        return INFINITY;
    const double time_us = strtod(value, &end);
    return end == value ? INFINITY : time_us / strtod(end, NULL);
}

double wj_cpu_quota(void)
{
    return least_in_groups(cores_of_group);
}

static double memory_left_in_group(const char *folder)
{
    const size_t limit = read_size(folder, "memory.max", "", SIZE_MAX);
    const size_t used = read_size(folder, "memory.stat", "anon ", 0);
    return limit > used ? (double)(limit - used) : 0;
}

size_t wj_available_memory(void)
{
    const size_t in_machine = read_size("/proc", "meminfo", "MemAvailable:", PTRDIFF_MAX / 1024) * 1024;
    return (size_t)fmin((double)in_machine, least_in_groups(memory_left_in_group));
}

size_t wj_usable_memory(void)
{
    return wj_available_memory() / 10 * 9;
}

wj_status wj_refuse_memory(size_t bytes, size_t free_bytes, wj_error *error)
{
    return wj_fail(error, WJ_NO_MEMORY, "not enough memory: %s more is needed, and %s is free",
                   wj_say_bytes((double)bytes).text, wj_say_bytes((double)free_bytes).text);
}

wj_status wj_check_memory(size_t bytes, wj_error *error)
{
    const size_t usable = bytes < LARGE_BYTES ? bytes : wj_usable_memory();
    return bytes > usable ? wj_refuse_memory(bytes, usable, error) : WJ_OK;
}

bool wj_set_priority(int priority)
{
    const struct sched_param wanted = {.sched_priority = priority};
    return sched_setscheduler(0, priority > 0 ? SCHED_FIFO : SCHED_OTHER, &wanted) == 0;
}

void wj_return_freed_memory(void)
{
#ifdef M_MMAP_THRESHOLD
    mallopt(M_MMAP_THRESHOLD, 128 << 10); // glibc's own first value, which setting it keeps from rising
#endif
}
