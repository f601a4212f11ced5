// cuFFT plans, with their work areas taken from our pool.
#include "base/message.h"
#include "module.h"

#include <cufft.h>
#include <stdlib.h>

struct wj_fft {
    wj_fft_kind kind;
    cufftHandle handle;
    void *work_area;
};

static wj_status checked(cufftResult code, const char *doing, wj_error *error)
{
    if (code == CUFFT_SUCCESS)
        return WJ_OK;
    if (code == CUFFT_ALLOC_FAILED)
        return wj_fail(error, WJ_NO_MEMORY, "not enough memory on the GPU to %s", doing);
    return wj_fail(error, WJ_FAILED, "cuFFT failed to %s (error %d)", doing, (int)code);
}

static wj_status make_plan(const wj_backend *self, wj_fft *fft, int size, int batch, wj_error *error)
{
    const cufftType type = fft->kind == WJ_FFT_REAL_FORWARD   ? CUFFT_R2C
                           : fft->kind == WJ_FFT_REAL_INVERSE ? CUFFT_C2R
                                                              : CUFFT_C2C;
    size_t work_bytes = 0;
    WJ_TRY(checked(cufftSetAutoAllocation(fft->handle, 0), "plan a transform", error));
    WJ_TRY(checked(cufftMakePlan1d(fft->handle, size, type, batch, &work_bytes), "plan a transform", error));
    // Planning uploads cuFFT's tables on the default stream, and may return before they have arrived. Our
    // streams do not wait for that one.
    WJ_TRY(wj_cuda(cudaStreamSynchronize(cudaStreamLegacy), "plan a transform", error));
    if (work_bytes == 0)
        return WJ_OK;
    WJ_TRY(wj_cuda_allocate(self, false, work_bytes, &fft->work_area, error));
    return checked(cufftSetWorkArea(fft->handle, fft->work_area), "plan a transform", error);
}

wj_status wj_cuda_plan_fft(const wj_backend *self, wj_fft_kind kind, size_t size, size_t batch, wj_fft **fft,
                           wj_error *error)
{
    cufftHandle handle = 0;
    *fft = malloc(sizeof **fft);
    if (!*fft)
        return wj_out_of_memory(error);
    if (checked(cufftCreate(&handle), "plan a transform", error) != WJ_OK) {
        free(*fft);
        return error->status;
    }
    **fft = (wj_fft){.kind = kind, .handle = handle};
    const wj_status status = make_plan(self, *fft, (int)size, (int)batch, error);
    if (status != WJ_OK)
        wj_cuda_free_fft(self, *fft);
    return status;
}

void wj_cuda_free_fft(const wj_backend *self, wj_fft *fft)
{
    if (cufftDestroy(fft->handle) != CUFFT_SUCCESS)
        wj_cuda_complain(self, cudaGetLastError(), "free a transform");
    if (fft->work_area)
        wj_cuda_release(self, false, fft->work_area);
    free(fft);
}

wj_status wj_cuda_run_fft(wj_stream *stream, wj_fft *fft, void *in, void *out, wj_error *error)
{
    // Set every time: a plan left on another stream is captured as nothing, without an error.
    WJ_TRY(checked(cufftSetStream(fft->handle, (cudaStream_t)stream), "run a transform", error));
    if (fft->kind == WJ_FFT_REAL_FORWARD)
        return checked(cufftExecR2C(fft->handle, in, out), "run a transform", error);
    if (fft->kind == WJ_FFT_REAL_INVERSE)
        return checked(cufftExecC2R(fft->handle, in, out), "run a transform", error);
    return checked(
        cufftExecC2C(fft->handle, in, out, fft->kind == WJ_FFT_FORWARD ? CUFFT_FORWARD : CUFFT_INVERSE),
        "run a transform", error);
}
