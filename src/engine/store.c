#include "engine/store.h"

#include "base/machine.h"
#include "base/memory_lock.h"
#include "base/message.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct wj_holding {
    struct wj_holding *next;
    const wj_backend *backend;
    unsigned flags;
    size_t bytes;
    void *memory;
    wj_fft *fft; // instead of memory
    bool is_untouched;
    wj_locked_block locked;
} wj_holding;

static size_t most_bytes = PTRDIFF_MAX;

// The kernel's figure leaves out pages that are not touched, so while reserving, we keep our own.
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

static bool is_on_host(const wj_holding *holding)
{
    return !holding->backend->is_device || holding->flags & WJ_STORE_SHARED;
}

// A node's worker may be writing there already. These writes change nothing, whatever it does meanwhile.
__attribute__((no_sanitize("thread"))) static void touch(wj_holding *holding)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    volatile char *memory = holding->memory;
    for (size_t at = 0; at < holding->bytes; at += page)
        __atomic_fetch_or(&memory[at], 0, __ATOMIC_RELAXED);
    holding->is_untouched = false;
}

void wj_store_touch(wj_store *store)
{
    for (wj_holding *holding = store->holdings; holding; holding = holding->next) {
        if (holding->is_untouched)
            touch(holding);
        // A device pins what it shares with the host.
        if (holding->memory && !holding->backend->is_device && !store->may_swap)
            wj_lock_block(&holding->locked, holding->memory, holding->bytes);
    }
}

static wj_status allocate(wj_holding *holding, wj_error *error)
{
    const size_t reserved = reserving.is_on && is_on_host(holding) ? holding->bytes : 0;
    if (reserved > reserving.room)
        return wj_refuse_memory(reserved, reserving.room, error);
    WJ_TRY(holding->backend->allocate(holding->backend, holding->flags & WJ_STORE_SHARED, holding->bytes,
                                      &holding->memory, error));
    reserving.room -= reserved;
    holding->is_untouched = !holding->backend->is_device;
    if (holding->is_untouched && !reserving.is_on)
        touch(holding);
    return WJ_OK;
}

static wj_holding *new_holding(const wj_store *store, const wj_backend *backend, wj_error *error)
{
    if (error->status != WJ_OK)
        return NULL;
    wj_holding *holding = malloc(sizeof *holding);
    if (holding)
        *holding = (wj_holding){.next = store->holdings, .backend = backend};
    else
        wj_out_of_memory(error);
    return holding;
}

void *wj_store_take(wj_store *store, const wj_backend *backend, unsigned flags, size_t count, size_t size,
                    wj_error *error)
{
    wj_holding *holding = new_holding(store, backend, error);
    if (!holding)
        return NULL;
    holding->flags = flags;
    if (__builtin_mul_overflow(count ? count : 1, size ? size : 1, &holding->bytes) ||
        holding->bytes > most_bytes)
        wj_fail(error, WJ_NO_MEMORY, "not enough memory: %s more is needed",
                wj_say_bytes((double)count * (double)size).text);
    else if (allocate(holding, error) == WJ_OK)
        return (store->holdings = holding)->memory;
    free(holding);
    return NULL;
}

wj_fft *wj_store_plan_fft(wj_store *store, const wj_backend *backend, wj_fft_kind kind, size_t size,
                          size_t batch, wj_error *error)
{
    wj_holding *holding = new_holding(store, backend, error);
    if (holding && backend->plan_fft(backend, kind, size, batch, &holding->fft, error) == WJ_OK)
        return (store->holdings = holding)->fft;
    free(holding);
    return NULL;
}

static void drop(wj_holding **link)
{
    wj_holding *holding = *link;
    *link = holding->next;
    reserving.room += reserving.is_on && is_on_host(holding) ? holding->bytes : 0;
    wj_unlock_block(&holding->locked);
    if (holding->fft)
        holding->backend->free_fft(holding->backend, holding->fft);
    else
        holding->backend->release(holding->backend, holding->flags & WJ_STORE_SHARED, holding->memory);
    free(holding);
}

void wj_store_release(wj_store *store, void *memory)
{
    for (wj_holding **link = &store->holdings; memory && *link; link = &(*link)->next) {
        if ((*link)->memory == memory) {
            drop(link);
            return;
        }
    }
}

void wj_store_free(wj_store *store)
{
    while (store->holdings)
        drop(&store->holdings);
}

void wj_store_measure(const wj_store *store, wj_footprint *total)
{
    for (const wj_holding *holding = store->holdings; holding; holding = holding->next)
        *(is_on_host(holding) ? &total->host_bytes : &total->device_bytes) += holding->bytes;
}

WJ_REALTIME wj_status wj_store_reset(const wj_store *store, wj_stream *stream, wj_error *error)
{
    for (const wj_holding *holding = store->holdings; holding; holding = holding->next)
        if (holding->flags & WJ_STORE_STATE)
            WJ_TRY(holding->backend->zero(holding->backend, stream, holding->memory, holding->bytes, error));
    return WJ_OK;
}
