// The threads that help the CPU halves with large jobs. They start when a node first needs them, and last as
// long as the process.
//
// The pool has a queue for each priority of caller, and every queue has threads of its own. So no job ever
// waits for a task of a less urgent one, and the scheduler alone decides who gets a core.
#pragma once

#include "base/cpu.h"

// A signal worker whose priority is N below the process thread's uses WJ_QUEUE_SIGNAL + N.
typedef enum wj_queue { WJ_QUEUE_FRAMES, WJ_QUEUE_SIGNAL, WJ_QUEUE_COUNT = WJ_QUEUE_SIGNAL + 5 } wj_queue;

// [any but the process thread] Sees to it that `threads` can work on a queue at once. One of them is the
// caller of `wj_share_out`.
wj_status wj_pool_prepare(wj_queue queue, uint32_t threads, wj_error *error);

// One of several that may run in any order, and at once. `thread` tells whose scratch memory to use.
typedef void wj_task(const void *context, size_t index, uint32_t thread);

// [any but the process thread] Runs `count` tasks on the calling thread and up to `threads` - 1 of the
// queue's, which take on its priority. With more than one thread, the queue must have been prepared.
void wj_share_out(wj_queue queue, uint32_t threads, size_t count, wj_task *task, const void *context);

// [any but the process thread] Does what memcpy does, with the help of the threads that WJ_QUEUE_FRAMES has
// so far. One thread cannot copy as fast as a GPU's bus.
void *wj_share_copy(void *to, const void *from, size_t bytes);

// The most threads for a frame plugin. Live, it leaves a core to the sound.
uint32_t wj_most_frame_threads(wj_cpu cpu, bool offline);
// How many of those are worth waking for a loop of so many updates.
uint32_t wj_frame_threads(wj_cpu cpu, bool offline, double updates);
