// A child process that runs plugins, as the host sees it. It is this program, started anew.
#pragma once

#include "base/memory_lock.h"
#include "base/message.h"
#include "isolation/ipc.h"
#include "isolation/protocol.h"

#include <pthread.h>
#include <sys/types.h>

typedef enum wj_child_fault {
    WJ_CHILD_IS_WELL,
    WJ_CHILD_ENDED,
    WJ_CHILD_GARBLED, // it answered nonsense
    WJ_CHILD_HUNG_PLAYING,
    WJ_CHILD_HUNG_DERIVING,
    WJ_CHILD_HUNG_LOADING,
    WJ_CHILD_HUNG_CLOSING,
    WJ_CHILD_INTERRUPTED,
} wj_child_fault;

typedef struct wj_child {
    pid_t pid; // and its process group. It is reaped only when it is released, so this never names another.
    int channels[WJ_CHANNEL_COUNT];
    unsigned references; // loader
    wj_child_notes *notes;
    wj_locked_block locked; // those
    size_t shared_bytes;
    pthread_mutex_t control_lock; // held for a request on the control socket

    // Of its first failure. `fault` is set last.
    _Atomic wj_child_fault fault;
    _Atomic uint64_t hung_node;
    _Atomic int64_t failed_ns; // for a hang, when the call began

    // The process thread's.
    _Atomic uint64_t hops;
    bool is_busy; // the last hop has not been answered
    bool is_slow; // it has missed a deadline, but by less than a period
    _Atomic int64_t posted_ns;
    double waited_s; // for that answer
} wj_child;

// A request, and then its reply.
typedef struct wj_exchange {
    wj_child *child;
    wj_channel socket;
    wj_child_fault if_hung;
    double patience_s;
    double hurried_s; // if not 0, the patience once the run is ending
    uint64_t node;    // the serial of the one that it is about, or 0
    wj_ipc ipc;
} wj_exchange;

// [loader] It comes with one reference.
wj_status wj_child_start(wj_child **child, wj_error *error);
// [loader] The last reference kills it. NULL is harmless.
void wj_child_release(wj_child *child);
// [loader] Adds zeroed memory to what the two share. `*offset` is where the child finds it.
void *wj_child_share(wj_child *child, size_t bytes, size_t *offset, wj_error *error);
void wj_child_unshare(wj_child *child, void *memory, size_t bytes, size_t offset);

// [loader, control] Sends the message and replaces it with the reply. If none comes, the child has failed.
bool wj_child_ask(wj_exchange *exchange);
// Once the reply has been read: frees it, and returns whether the child has made sense and is well.
bool wj_child_conclude(wj_exchange *exchange);

// [any] Kills it, and notes why unless it has failed already.
void wj_child_fail(wj_child *child, wj_child_fault fault, uint64_t hung_node, int64_t since_ns);
// [control] As the run ends: fails the child unless it soon finishes the period that it is playing.
void wj_child_expect_answer(wj_child *child);
// [any] Also notices a child that has ended while nobody waited for it.
bool wj_child_has_failed(wj_child *child);
// Of a child that has failed: the serial of the node that caused it, or 0 if that is not known.
uint64_t wj_child_culprit(const wj_child *child);
// [loader, control] The same child's fate, as "crashed (Segmentation fault)".
wj_phrase wj_child_say_fault(const wj_child *child);
// [loader, control] Whether another process has killed it, so that no plugin is at fault.
bool wj_child_was_killed(const wj_child *child);
// A fate from the code and status that waitid gives.
wj_phrase wj_say_ending(int code, int status);

// Any thread or signal handler may set this when the run is ending. A wait that has no deadline then gets a
// short one, which is usually WJ_HURRIED_S.
extern atomic_bool wj_children_are_hurried;
#define WJ_HURRIED_S 0.5
