#include "base/memory_lock.h"

#include "base/message.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { STACK_BYTES = 128 << 10 }; // JACK's thread has 512 KiB

static bool is_enabled;

// Linux locks whole pages and keeps no count, so a page may be unlocked only with the last block on it. This
// tree of the locked blocks tells which one that is.
static void *blocks;
static pthread_mutex_t blocks_mutex = PTHREAD_MUTEX_INITIALIZER;

void wj_enable_memory_locks(void)
{
    is_enabled = true;
}

static bool lock_or_warn(const void *start, size_t bytes)
{
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    if (mlock(start, bytes) == 0)
        return true;
    if (atomic_flag_test_and_set(&has_warned))
        return false;
    const char *reason = strerror(errno);
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        wj_log("warning: cannot lock all of the sound's memory, so swapping may make periods late; "
               "RLIMIT_MEMLOCK is %s: raise it with `ulimit -l`, or LimitMEMLOCK= under systemd",
               wj_say_bytes((double)limit.rlim_cur).text);
    else
        wj_log("warning: cannot lock all of the sound's memory, though RLIMIT_MEMLOCK allows it: %s", reason);
    return false;
}

// Blocks that overlap count as equal. Those in the tree never do.
static int compare_blocks(const void *left, const void *right)
{
    const wj_locked_block *a = left, *b = right;
    return ((uintptr_t)a->start >= (uintptr_t)b->start + b->bytes) -
           ((uintptr_t)b->start >= (uintptr_t)a->start + a->bytes);
}

void wj_lock_block(wj_locked_block *block, const void *start, size_t bytes)
{
    if (!is_enabled || block->start)
        return;
    pthread_mutex_lock(&blocks_mutex);
    *block = (wj_locked_block){start, bytes};
    if (!tsearch(block, &blocks, compare_blocks) || !lock_or_warn(start, bytes)) {
        tdelete(block, &blocks, compare_blocks);
        *block = (wj_locked_block){0};
    }
    pthread_mutex_unlock(&blocks_mutex);
}

static bool has_locked_block(const char *page, size_t page_bytes)
{
    return tfind(&(wj_locked_block){page, page_bytes}, &blocks, compare_blocks);
}

void wj_unlock_block(wj_locked_block *block)
{
    if (!block->start)
        return;
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const char *first = block->start - (uintptr_t)block->start % page, *end = block->start + block->bytes;
    end += -(uintptr_t)end % page;
    pthread_mutex_lock(&blocks_mutex);
    tdelete(block, &blocks, compare_blocks);
    first += has_locked_block(first, page) ? page : 0;
    end -= has_locked_block(end - page, page) ? page : 0;
    if (first < end)
        munlock(first, (size_t)(end - first));
    pthread_mutex_unlock(&blocks_mutex);
    *block = (wj_locked_block){0};
}

// It stays locked until the C library unmaps the stack, some time after the thread has ended.
void wj_lock_stack(void)
{
    pthread_attr_t attributes;
    if (!is_enabled || pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    void *bottom = NULL;
    size_t bytes = 0;
    pthread_attr_getstack(&attributes, &bottom, &bytes);
    pthread_attr_destroy(&attributes);
    const size_t unused = (size_t)((char *)__builtin_frame_address(0) - (char *)bottom);
    const size_t skipped = unused > STACK_BYTES ? unused - STACK_BYTES : 0;
    lock_or_warn((char *)bottom + skipped, bytes - skipped);
}
