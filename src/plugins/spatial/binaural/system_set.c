#include "plugins/spatial/binaural/system_set.h"

#include "base/machine.h"
#include "plugins/spatial/bank/setup.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SYSTEM_SET "share/libmysofa/default.sofa"

// After it come the arrivals, and then the taps.
typedef struct copy {
    uint64_t stamp;
    double rate_hz;
    uint32_t count, length, taps, latency_frames;
    wj_sofa_set sets[];
} copy;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static copy *kept;

// A bundle has its own.
wj_status wj_system_set_find(wj_node *node, char path[PATH_MAX])
{
    if (!wj_find_own_file("../" SYSTEM_SET, path))
        snprintf(path, PATH_MAX, "/usr/" SYSTEM_SET);
    if (access(path, F_OK) != 0)
        return wj_fail(node->error, WJ_BAD_INPUT, "there is no %s; install libmysofa1, or give 'sofa'", path);
    return node->host->declare_input(node, path);
}

static wj_status use_copy(wj_node *node, const copy *from, wj_free_field *field)
{
    wj_bank *bank = node->setup;
    const size_t responses = (size_t)from->count * WJ_EARS, bytes = responses * sizeof(float);
    const float *arrivals = (const float *)(from->sets + from->count);
    bank->shape = (wj_bank_shape){node->in_channels, WJ_EARS, from->count, from->taps, .blends = true};
    bank->blend = (wj_blend_source){wj_allocate(node, WJ_MEMORY_HOST, from->length, bytes),
                                    wj_allocate(node, WJ_MEMORY_HOST, 1, bytes), from->length};
    WJ_TRY(node->error->status);
    memcpy(bank->blend.arrivals, arrivals, bytes);
    memcpy(bank->blend.taps, arrivals + responses, from->length * bytes);
    node->latency_frames = from->latency_frames;
    node->tail_frames = from->taps;
    return wj_free_field_make(node, from->sets, from->count, field);
}

wj_status wj_system_set_recall(wj_node *node, const char *path, wj_free_field *field)
{
    pthread_mutex_lock(&lock);
    const bool fits = kept && kept->stamp == wj_file_stamp(path) && kept->rate_hz == node->rate_hz;
    const wj_status status = fits ? use_copy(node, kept, field) : WJ_OK;
    pthread_mutex_unlock(&lock);
    return status;
}

void wj_system_set_keep(const wj_node *node, const char *path, const wj_sofa_set *sets)
{
    const wj_bank *bank = node->setup;
    const uint32_t count = bank->shape.sets, length = bank->blend.length;
    const size_t responses = (size_t)count * WJ_EARS, bytes = responses * sizeof(float);
    copy *made = malloc(sizeof *made + count * sizeof *sets + (1 + (size_t)length) * bytes);
    if (!made)
        return;
    *made = (copy){wj_file_stamp(path), node->rate_hz, count, length, bank->shape.taps, node->latency_frames};
    float *arrivals = mempcpy(made->sets, sets, count * sizeof *sets);
    memcpy(arrivals, bank->blend.arrivals, bytes);
    memcpy(arrivals + responses, bank->blend.taps, length * bytes);
    pthread_mutex_lock(&lock);
    free(kept);
    kept = made;
    pthread_mutex_unlock(&lock);
}
