// This process's limits, and the processor.
#include "base/cpu.h"
#include "base/machine.h"
#include "cli/doctor/finding.h"
#include "jack/pipewire.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { JACK_PRIORITY = 10, JACK_LOCKED_BYTES = 128 << 20 }; // what jack2 takes by default, rounded up

#define LIMIT_REMEDY(line, setting)                                                                          \
    "put '@audio - " line                                                                                    \
    "' in /etc/security/limits.d/audio.conf, join 'audio' and log in again; in a systemd unit, set " setting

static rlim_t limit_of(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : 0;
}

// A control group can refuse what the limit allows, and a capability can allow what it refuses, so this
// tries.
wj_finding wj_examine_realtime(const wj_options *options)
{
    const rlim_t limit = limit_of(RLIMIT_RTPRIO);
    if (wj_set_priority(JACK_PRIORITY) && wj_set_priority(0))
        return wj_found(NULL, "real-time priority is allowed");
    if (wj_pipewire_gives_priority(options))
        return wj_found(NULL, "PipeWire gets us real-time priority from rtkit");
    if (limit >= JACK_PRIORITY)
        return wj_found("give this control group or container real-time CPU time (cpu.rt_runtime_us)",
                        "real-time priority is refused, although the limit allows it");
    return wj_found(LIMIT_REMEDY("rtprio 95", "LimitRTPRIO=95"),
                    "real-time priority is limited to %d, and JACK asks for %d", (int)limit, JACK_PRIORITY);
}

// Root is not held to the limit. A mapping without access counts against it, yet takes no memory.
static bool can_lock(size_t bytes)
{
    void *block = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    return block != MAP_FAILED && munmap(block, bytes) == 0;
}

wj_finding wj_examine_memory_lock(const wj_options *options)
{
    (void)options;
    const rlim_t limit = limit_of(RLIMIT_MEMLOCK);
    if (limit == RLIM_INFINITY || (limit < JACK_LOCKED_BYTES && can_lock(JACK_LOCKED_BYTES)))
        return wj_found(NULL, "any amount of memory may be locked");
    if (limit >= JACK_LOCKED_BYTES || wj_jack_is_pipewire()) // which locks only its small buffers
        return wj_found(NULL, "%s may be locked", wj_say_bytes((double)limit).text);
    return wj_found(LIMIT_REMEDY("memlock unlimited", "LimitMEMLOCK=infinity"),
                    "only %s may be locked, too little for JACK's shared memory",
                    wj_say_bytes((double)limit).text);
}

wj_finding wj_examine_processor(const wj_options *options)
{
    (void)options;
    wj_cpu cpu;
    wj_error error = {0};
    if (wj_cpu_find(&cpu, &error) != WJ_OK)
        return wj_found("correct or unset that variable", "%s", error.message);
    const char *chosen = getenv("WARPJACK_THREADS");
    const char *remedy =
        chosen && *chosen
            ? "raise or unset WARPJACK_THREADS"
            : "allow two cores or more, so that loads and frames do not share one with the sound";
    return wj_found(cpu.threads > 1 ? NULL : remedy, "%s, %s kernels, %s of memory free",
                    wj_say_count(cpu.threads, "thread").text, cpu.has_avx2 ? "AVX2" : "portable",
                    wj_say_bytes((double)wj_available_memory()).text);
}

wj_finding wj_examine_governor(const wj_options *options)
{
    (void)options;
    glob_t policies;
    if (glob("/sys/devices/system/cpu/cpufreq/policy*", 0, NULL, &policies) != 0)
        return wj_found(NULL, "this system does not scale the clock");
    wj_finding finding = wj_found(NULL, "no core saves power by its clock");
    for (size_t i = 0; i < policies.gl_pathc && !finding.remedy; i++) {
        char name[PATH_MAX];
        if (wj_read_field(policies.gl_pathv[i], "scaling_governor", "", name) &&
            strcmp(name, "performance") != 0)
            finding = wj_found("run 'cpupower frequency-set -g performance' as root",
                               "the governor '%s' slows the cores between callbacks", name);
    }
    globfree(&policies);
    return finding;
}
