#include "engine/store.h"

#include "base/machine.h"
#include "base/memory_lock.h"
#include "base/message.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct wj_allocation {
    struct wj_allocation *next;
    const wj_backend *backend;
    unsigned flags;
    size_t bytes;
    void *memory;
    wj_fft *fft; // instead of memory
    bool is_untouched;
    wj_locked_block locked;
} wj_allocation;

enum { MOST_PINNED_BYTES = 1 << 30 }; // in one buffer for transfers

static size_t most_bytes = PTRDIFF_MAX;

// The kernel's figure leaves out pages that are not touched, so while reserving, we count the free memory
// ourselves.
static _Thread_local struct {
    bool is_on;
    size_t room;
} reserving;

void wj_store_set_limit(size_t bytes)
{
    most_bytes = bytes;
}

void wj_store_begin_reserving(void)
{
    reserving.is_on = true;
    reserving.room = wj_usable_memory();
}

void wj_store_end_reserving(void)
{
    reserving.is_on = false;
}

static bool is_on_host(const wj_allocation *allocation)
{
    return !allocation->backend->is_device || allocation->flags & WJ_STORE_SHARED;
}

// Faults in each page. A node's worker may be writing there already, so this is an atomic OR with 0, which
// changes nothing.
__attribute__((no_sanitize("thread"))) static void touch(wj_allocation *allocation)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    volatile char *memory = allocation->memory;
    for (size_t at = 0; at < allocation->bytes; at += page)
        __atomic_fetch_or(&memory[at], 0, __ATOMIC_RELAXED);
    allocation->is_untouched = false;
}

void wj_store_touch(wj_store *store)
{
    for (wj_allocation *allocation = store->allocations; allocation; allocation = allocation->next) {
        if (allocation->is_untouched)
            touch(allocation);
        // A device pins what it shares with the host.
        if (allocation->memory && !allocation->backend->is_device && !store->may_swap)
            wj_lock_block(&allocation->locked, allocation->memory, allocation->bytes);
    }
}

static wj_status allocate(wj_allocation *allocation, wj_error *error)
{
    const size_t reserved = reserving.is_on && is_on_host(allocation) ? allocation->bytes : 0;
    if (reserved > reserving.room)
        return wj_refuse_memory(reserved, reserving.room, error);
    WJ_TRY(allocation->backend->allocate(allocation->backend, allocation->flags & WJ_STORE_SHARED,
                                         allocation->bytes, &allocation->memory, error));
    reserving.room -= reserved;
    allocation->is_untouched = !allocation->backend->is_device;
    if (allocation->is_untouched && !reserving.is_on)
        touch(allocation);
    return WJ_OK;
}

static wj_allocation *new_allocation(const wj_store *store, const wj_backend *backend, wj_error *error)
{
    if (error->status != WJ_OK)
        return NULL;
    wj_allocation *allocation = malloc(sizeof *allocation);
    if (allocation)
        *allocation = (wj_allocation){.next = store->allocations, .backend = backend};
    else
        (void)wj_out_of_memory(error);
    return allocation;
}

void *wj_store_allocate(wj_store *store, const wj_backend *backend, unsigned flags, size_t count, size_t size,
                        wj_error *error)
{
    wj_allocation *allocation = new_allocation(store, backend, error);
    if (!allocation)
        return NULL;
    allocation->flags = flags;
    if (__builtin_mul_overflow(count ? count : 1, size ? size : 1, &allocation->bytes) ||
        allocation->bytes > most_bytes)
        (void)wj_fail(error, WJ_NO_MEMORY, "not enough memory: %s more is needed",
                      wj_say_bytes((double)count * (double)size).text);
    else if (allocate(allocation, error) == WJ_OK)
        return (store->allocations = allocation)->memory;
    free(allocation);
    return NULL;
}

void *wj_store_allocate_for_transfer(wj_store *store, const wj_backend *backend, bool offline, size_t count,
                                     size_t size, wj_error *error)
{
    const bool pins = backend->is_device && offline && (double)count * (double)size <= MOST_PINNED_BYTES;
    return wj_store_allocate(store, pins ? backend : &wj_cpu_backend, pins ? WJ_STORE_SHARED : 0, count, size,
                             error);
}

wj_fft *wj_store_plan_fft(wj_store *store, const wj_backend *backend, wj_fft_kind kind, size_t size,
                          size_t batch, wj_error *error)
{
    wj_allocation *allocation = new_allocation(store, backend, error);
    if (allocation && backend->plan_fft(backend, kind, size, batch, &allocation->fft, error) == WJ_OK)
        return (store->allocations = allocation)->fft;
    free(allocation);
    return NULL;
}

static void drop(wj_allocation **link)
{
    wj_allocation *allocation = *link;
    *link = allocation->next;
    reserving.room += reserving.is_on && is_on_host(allocation) ? allocation->bytes : 0;
    wj_unlock_block(&allocation->locked);
    if (allocation->fft)
        allocation->backend->free_fft(allocation->backend, allocation->fft);
    else
        allocation->backend->release(allocation->backend, allocation->flags & WJ_STORE_SHARED,
                                     allocation->memory);
    free(allocation);
}

void wj_store_release(wj_store *store, void *memory)
{
    for (wj_allocation **link = &store->allocations; memory && *link; link = &(*link)->next) {
        if ((*link)->memory == memory) {
            drop(link);
            return;
        }
    }
}

void wj_store_free(wj_store *store)
{
    while (store->allocations)
        drop(&store->allocations);
}

void wj_store_measure(const wj_store *store, wj_footprint *total)
{
    for (const wj_allocation *allocation = store->allocations; allocation; allocation = allocation->next)
        *(is_on_host(allocation) ? &total->host_bytes : &total->device_bytes) += allocation->bytes;
}

WJ_REALTIME wj_status wj_store_reset(const wj_store *store, wj_stream *stream, wj_error *error)
{
    for (const wj_allocation *allocation = store->allocations; allocation; allocation = allocation->next)
        if (allocation->flags & WJ_STORE_STATE)
            WJ_TRY(allocation->backend->zero(allocation->backend, stream, allocation->memory,
                                             allocation->bytes, error));
    return WJ_OK;
}
