// What the host and a child say to each other, and the memory that they share.
//
// A plugin may write anywhere in its process. So the host reads no size, offset or pointer from the shared
// memory, and checks each count, text and sample that it copies out of it.
#pragma once

#include <warpjack/plugin.h>

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// The first argument of the program when it is started as a child.
#define WJ_CHILD_ARGUMENT "--plugin-child"

// The descriptors that a child starts with, from WJ_FIRST_CHILD_FD on. Each socket has a thread in the child.
typedef enum wj_channel {
    WJ_LOADER_SOCKET,  // requests that may take long
    WJ_CONTROL_SOCKET, // derive and publish
    WJ_FRAME_SOCKET,   // the frame thread's calls
    WJ_LIFELINE,       // carries nothing; the kernel kills the child when the host's end closes
    WJ_SHARED_MEMORY,
    WJ_CHANNEL_COUNT
} wj_channel;

enum { WJ_FIRST_CHILD_FD = 3, WJ_MAX_HOP_NODES = 64 };

// A request starts with one of these. The reply starts with a wj_reply_of_child.
typedef enum wj_request_to_child {
    WJ_DESCRIBE,     // identity -> error, descriptor
    WJ_SET_DEFAULTS, // identity, keys, values -> error, numbers
    WJ_CONFIGURE,    // setting, identity, name, values, written, shape -> error, culprit, facts, shape
    WJ_CREATE,       // handle, wj_region_size, offset, values -> error, culprit, bytes of memory
    WJ_DERIVE,       // handle, values -> error, coefficients
    WJ_PUBLISH,      // handle, hops so far -> error
    WJ_DESTROY,      // handle, hops so far -> error
    // Each of the frame thread's is answered with an error, and whether the node has been outdated.
    WJ_PRODUCE, // handle
    WJ_CONSUME, // handle, batch
    WJ_FLUSH,   // handle
    WJ_RECEIVE, // handle, row, numbers
    WJ_REFRESH, // handle
} wj_request_to_child;

// Before it is done, a call may ask for services.
typedef enum wj_reply_of_child {
    WJ_DONE,
    // In `configure`: two texts and a number -> error, rate
    WJ_DECLARE_INPUT,
    WJ_DECLARE_INNER_INPUT,
    WJ_DECLARE_OUTPUT,
    WJ_FIND_FIRST_RATE,
    // In a call of the frame thread
    WJ_EMIT,     // batch -> status
    WJ_ANNOUNCE, // row, numbers -> status
    WJ_REMIND,   // seconds -> status
} wj_reply_of_child;

// The host knows a node by a serial number, from 1. The child knows it by a handle, which the host only
// hands back.
typedef struct wj_node_setting {
    uint64_t serial;
    uint64_t outdated, former; // handles, or 0
    double rate_hz;
    uint32_t period, in_channels;
    uint32_t is_offline, is_quiet;
} wj_node_setting;

// What `configure` has set.
typedef struct wj_node_facts {
    uint64_t handle;
    uint64_t tail_frames, length_frames, coefficient_bytes;
    uint32_t out_channels, latency_frames;
    uint32_t takes_midi, makes_midi, instances, can_start_again;
} wj_node_facts;

typedef struct wj_hop_call {
    uint64_t handle;
    uint64_t frames_missed;
    uint32_t latency_frames;
    uint32_t first_channel; // where its input starts in the previous call's output; the first has its own
    bool is_reset, ends_notes, has_new_coefficients;
} wj_hop_call;

// One period of some nodes in series; see engine/hop.h.
typedef struct wj_hop {
    uint64_t clock, frames_played, end_frame;
    wj_transport transport;
    int priority; // of the host's process thread
    bool may_wait;
    size_t count;
    wj_hop_call calls[WJ_MAX_HOP_NODES];
} wj_hop;

// The start of the shared memory.
typedef struct wj_child_notes {
    _Atomic uint32_t posted, answered; // the numbers of two hops, from 1; each is a futex
    _Atomic int cpu;                   // on which the child played the last
    _Atomic uint32_t is_late;          // the host has stopped waiting for it
    wj_hop hop;                        // the one that is posted

    // For the host to read once the child has failed.
    _Atomic uint64_t playing;      // the serial of the node that the audio thread is in, or 0
    _Atomic uint64_t crashed;      // that of the node whose call crashed or exited, or 0
    _Atomic uint32_t signal;       // of that crash
    _Atomic uint32_t out_channels; // of the node that is being configured, as far as it has come
    _Atomic uint32_t took_too_much_memory, lacks_priority;
} wj_child_notes;

static inline void wj_futex_set(_Atomic uint32_t *futex, uint32_t value)
{
    *futex = value;
    syscall(SYS_futex, futex, FUTEX_WAKE, 1, NULL, NULL, 0);
}

// Sleeps if it still has that value, until it is set or the monotonic clock reads `until`. That may be NULL.
// It may also return sooner.
static inline void wj_futex_wait(_Atomic uint32_t *futex, uint32_t value, const struct timespec *until)
{
    syscall(SYS_futex, futex, FUTEX_WAIT_BITSET, value, until, NULL, FUTEX_BITSET_MATCH_ANY);
}

// Each node has a region of the shared memory. engine/hop.h says what `head` holds.
typedef struct wj_region_size {
    size_t head_bytes, readouts, in_samples, out_samples, coefficient_bytes;
} wj_region_size;

typedef struct wj_region {
    double *readouts; // at the start
    void *head;
    float *in, *out;
    char *coefficients;
} wj_region;

static inline size_t wj_region_bytes(wj_region_size size)
{
    return size.head_bytes + size.readouts * sizeof(double) +
           (size.in_samples + size.out_samples) * sizeof(float) + size.coefficient_bytes;
}

static inline wj_region wj_region_at(void *memory, wj_region_size size)
{
    wj_region region = {memory};
    region.head = region.readouts + size.readouts;
    region.in = (float *)((char *)region.head + size.head_bytes);
    region.out = region.in + size.in_samples;
    region.coefficients = (char *)(region.out + size.out_samples);
    return region;
}
