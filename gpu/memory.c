// Device and pinned memory, taken so that a running period is not held up. cudaMalloc and cudaHostAlloc stall
// every thread of a context for milliseconds. So device memory comes from the stream-ordered pool, and host
// memory is pinned in large slabs that are kept and parcelled out.
#include "base/machine.h"
#include "base/message.h"
#include "module.h"

#include <stdlib.h>
#include <string.h>

enum { SLAB_BYTES = 16 << 20, ALIGNMENT = 256 };

// The parcels of all slabs, each slab's in order of address.
typedef struct wj_parcel {
    struct wj_parcel *next;
    char *start;
    size_t bytes;
    bool is_used, starts_slab;
} parcel;

static wj_status pin_slab(wj_cuda_state *cuda, size_t bytes, wj_error *error)
{
    WJ_TRY(wj_check_memory(bytes, error));
    void *start = NULL;
    parcel *slab = malloc(sizeof *slab);
    if (!slab)
        return wj_out_of_memory(error);
    const wj_status status =
        wj_cuda(cudaHostAlloc(&start, bytes, cudaHostAllocMapped), "pin host memory", error);
    if (status != WJ_OK) {
        free(slab);
        return status;
    }
    *slab = (parcel){.next = cuda->parcels, .start = start, .bytes = bytes, .starts_slab = true};
    cuda->parcels = slab;
    return WJ_OK;
}

static wj_status allocate_pinned(wj_cuda_state *cuda, size_t bytes, void **memory, wj_error *error)
{
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    parcel *found = cuda->parcels;
    while (found && (found->is_used || found->bytes < bytes))
        found = found->next;
    if (!found) {
        WJ_TRY(pin_slab(cuda, bytes > SLAB_BYTES ? bytes : SLAB_BYTES, error));
        found = cuda->parcels;
    }
    if (found->bytes > bytes) {
        parcel *rest = malloc(sizeof *rest);
        if (!rest)
            return wj_out_of_memory(error);
        *rest = (parcel){.next = found->next, .start = found->start + bytes, .bytes = found->bytes - bytes};
        found->next = rest;
        found->bytes = bytes;
    }
    found->is_used = true;
    *memory = memset(found->start, 0, bytes);
    return WJ_OK;
}

static void release_pinned(wj_cuda_state *cuda, const void *memory)
{
    for (parcel *each = cuda->parcels; each; each = each->next)
        each->is_used &= each->start != memory;
    for (parcel *each = cuda->parcels; each; each = each->next) {
        while (!each->is_used && each->next && !each->next->is_used && !each->next->starts_slab) {
            parcel *merged = each->next;
            each->bytes += merged->bytes;
            each->next = merged->next;
            free(merged);
        }
    }
}

static wj_status allocate_device(wj_cuda_state *cuda, size_t bytes, void **memory, wj_error *error)
{
    cudaStream_t stream = cuda->streams[WJ_ROLE_LOADER];
    size_t free_bytes = 0, total_bytes = 0;
    const wj_status status =
        wj_cuda(cudaMallocFromPoolAsync(memory, bytes, cuda->pool, stream), "allocate", error);
    if (status == WJ_NO_MEMORY && cudaMemGetInfo(&free_bytes, &total_bytes) == cudaSuccess)
        return wj_fail(error, WJ_NO_MEMORY, "not enough memory on the GPU: %s more is needed, and %s is free",
                       wj_say_bytes((double)bytes).text, wj_say_bytes((double)free_bytes).text);
    WJ_TRY(status);
    return wj_cuda(cudaMemsetAsync(*memory, 0, bytes, stream), "clear memory", error);
}

wj_status wj_cuda_allocate(const wj_backend *self, bool shared, size_t bytes, void **memory, wj_error *error)
{
    return (shared ? allocate_pinned : allocate_device)(wj_cuda_of(self), bytes, memory, error);
}

void wj_cuda_release(const wj_backend *self, bool shared, void *memory)
{
    wj_cuda_state *cuda = wj_cuda_of(self);
    if (shared)
        release_pinned(cuda, memory);
    else
        wj_cuda_complain(self, cudaFreeAsync(memory, cuda->streams[WJ_ROLE_LOADER]), "free memory");
}

wj_status wj_cuda_memory_open(const wj_backend *self, wj_error *error)
{
    wj_cuda_state *cuda = wj_cuda_of(self);
    // The pool keeps what it has, since giving memory back to the driver stalls too.
    const struct cudaMemPoolProps properties = {.allocType = cudaMemAllocationTypePinned,
                                                .location = {cudaMemLocationTypeDevice, cuda->device}};
    uint64_t kept_bytes = UINT64_MAX;
    WJ_TRY(wj_cuda(cudaMemPoolCreate(&cuda->pool, &properties), "make a memory pool", error));
    WJ_TRY(wj_cuda(cudaMemPoolSetAttribute(cuda->pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes),
                   "set up the memory pool", error));
    return pin_slab(cuda, SLAB_BYTES, error);
}

void wj_cuda_memory_close(const wj_backend *self)
{
    wj_cuda_state *cuda = wj_cuda_of(self);
    wj_cuda_complain(self, cudaStreamSynchronize(cuda->streams[WJ_ROLE_LOADER]), "free memory");
    wj_cuda_complain(self, cudaMemPoolDestroy(cuda->pool), "free the memory pool");
    while (cuda->parcels) {
        parcel *first = cuda->parcels;
        cuda->parcels = first->next;
        if (first->starts_slab)
            wj_cuda_complain(self, cudaFreeHost(first->start), "unpin memory");
        free(first);
    }
}
