#include "engine/backend.h"

#include "base/machine.h"
#include "base/message.h"
#include "engine/cpu_ops.h"
#include "engine/step.h"

#include <fftw3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ALIGNMENT = 64, LARGE_BYTES = 1 << 17, HUGE_PAGE_BYTES = 2 << 20 };

struct wj_fft {
    wj_fft_kind kind;
    fftwf_plan plan;
};

static wj_status open_backend(const wj_backend *self, wj_error *error)
{
    (void)self, (void)error;
    fftwf_make_planner_thread_safe();
    fftw_make_planner_thread_safe(); // the float64 one, with which filters are designed
    return WJ_OK;
}

static wj_status attach(const wj_backend *self, wj_role role, wj_stream **stream, wj_error *error)
{
    (void)self, (void)role, (void)error;
    *stream = NULL;
    return WJ_OK;
}

static void destroy(const wj_backend *self)
{
    (void)self;
    fftwf_cleanup();
    fftw_cleanup();
}

static const wj_half *find_half(const wj_backend *self, const wj_plugin *plugin)
{
    (void)self;
    return plugin->cpu;
}

// Faulting in small pages takes longer than reading a file into them. A kernel is free to refuse.
static void ask_for_huge_pages(char *memory, size_t bytes)
{
    const size_t before = -(uintptr_t)memory % HUGE_PAGE_BYTES;
    if (bytes >= before + HUGE_PAGE_BYTES)
        madvise(memory + before, (bytes - before) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
}

// A large block's whole pages are handed back, and so read as zeros and cost nothing until they are touched.
// Locked pages cannot be handed back, and are zeroed with memset.
static void clear(char *memory, size_t bytes)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), before = -(uintptr_t)memory % page;
    const size_t paged = bytes >= LARGE_BYTES + page ? (bytes - before) / page * page : 0;
    if (paged == 0 || madvise(memory + before, paged, MADV_DONTNEED) != 0) {
        memset(memory, 0, bytes);
        return;
    }
    memset(memory, 0, before);
    memset(memory + before + paged, 0, bytes - before - paged);
}

static wj_status allocate(const wj_backend *self, bool shared, size_t bytes, void **memory, wj_error *error)
{
    (void)self, (void)shared;
    WJ_TRY(wj_check_memory(bytes, error));
    if (posix_memalign(memory, ALIGNMENT, bytes) != 0)
        return wj_fail(error, WJ_NO_MEMORY, "not enough memory: %s more is needed",
                       wj_say_bytes((double)bytes).text);
    ask_for_huge_pages(*memory, bytes);
    clear(*memory, bytes);
    return WJ_OK;
}

static void release(const wj_backend *self, bool shared, void *memory)
{
    (void)self, (void)shared;
    free(memory);
}

static fftwf_plan make_plan(wj_fft_kind kind, int size, int batch, void *in, void *out, unsigned flags)
{
    const int bins = size / 2 + 1;
    if (kind == WJ_FFT_REAL_FORWARD)
        return fftwf_plan_many_dft_r2c(1, &size, batch, in, NULL, 1, size, out, NULL, 1, bins, flags);
    if (kind == WJ_FFT_REAL_INVERSE)
        return fftwf_plan_many_dft_c2r(1, &size, batch, in, NULL, 1, bins, out, NULL, 1, size, flags);
    return fftwf_plan_many_dft(1, &size, batch, in, NULL, 1, size, out, NULL, 1, size,
                               kind == WJ_FFT_FORWARD ? FFTW_FORWARD : FFTW_BACKWARD, flags);
}

static wj_status plan_fft(const wj_backend *self, wj_fft_kind kind, size_t size, size_t batch, wj_fft **fft,
                          wj_error *error)
{
    (void)self;
    // FFTW_ESTIMATE looks only at the arrays' alignment, so one element is enough.
    _Alignas(ALIGNMENT) static float in[1], out[1];
    *fft = malloc(sizeof **fft);
    if (!*fft)
        return wj_out_of_memory(error);
    // A measured plan would differ from run to run, and with it the last bits of the output. Buffering plans
    // allocate while they run, but some odd sizes have no other.
    **fft = (wj_fft){kind};
    if (kind <= WJ_FFT_REAL_INVERSE)
        (*fft)->plan = make_plan(kind, (int)size, (int)batch, in, out, FFTW_ESTIMATE | FFTW_NO_BUFFERING);
    if (!(*fft)->plan)
        (*fft)->plan = make_plan(kind, (int)size, (int)batch, in, out, FFTW_ESTIMATE);
    if ((*fft)->plan)
        return WJ_OK;
    free(*fft);
    return wj_fail(error, WJ_FAILED, "FFTW cannot plan a transform of %zu points", size);
}

static void free_fft(const wj_backend *self, wj_fft *fft)
{
    (void)self;
    fftwf_destroy_plan(fft->plan);
    free(fft);
}

WJ_REALTIME static wj_status run_fft(wj_stream *stream, wj_fft *fft, void *in, void *out, wj_error *error)
{
    (void)stream, (void)error;
    if (fft->kind == WJ_FFT_REAL_FORWARD)
        fftwf_execute_dft_r2c(fft->plan, in, out);
    else if (fft->kind == WJ_FFT_REAL_INVERSE)
        fftwf_execute_dft_c2r(fft->plan, in, out);
    else
        fftwf_execute_dft(fft->plan, in, out);
    return WJ_OK;
}

WJ_REALTIME static wj_status copy(const wj_backend *self, wj_stream *stream, void *to, const void *from,
                                  size_t bytes, wj_error *error)
{
    (void)self, (void)stream, (void)error;
    memcpy(to, from, bytes);
    return WJ_OK;
}

WJ_REALTIME static wj_status zero(const wj_backend *self, wj_stream *stream, void *memory, size_t bytes,
                                  wj_error *error)
{
    (void)self, (void)stream, (void)error;
    memset(memory, 0, bytes);
    return WJ_OK;
}

static wj_status wait_for(const wj_backend *self, wj_stream *stream, wj_error *error)
{
    (void)self, (void)stream, (void)error;
    return WJ_OK;
}

WJ_REALTIME static wj_status submit(const wj_backend *self, const wj_segment *segment,
                                    const wj_position *position, wj_error *error)
{
    (void)self;
    for (size_t i = 0; i < segment->count; i++)
        WJ_TRY(wj_step_run_on_host(&segment->steps[i], position, error));
    return WJ_OK;
}

WJ_REALTIME static wj_status poll_segment(const wj_backend *self, bool *is_done, wj_error *error)
{
    (void)self, (void)error;
    *is_done = true;
    return WJ_OK;
}

const wj_backend wj_cpu_backend = {
    .name = "cpu",
    .description = "the CPU",
    .capacity = SIZE_MAX,
    .open = open_backend,
    .attach = attach,
    .destroy = destroy,
    .find_half = find_half,
    .allocate = allocate,
    .release = release,
    .plan_fft = plan_fft,
    .free_fft = free_fft,
    .upload = copy,
    .download = copy,
    .wait = wait_for,
    .copy = copy,
    .zero = zero,
    .run_fft = run_fft,
    .gather = wj_cpu_gather,
    .outlet = wj_cpu_outlet,
    .blend = wj_cpu_blend,
    .submit = submit,
    .poll = poll_segment,
};
