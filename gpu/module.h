// What the files of the CUDA back end share. The functions are those of wj_backend.
#pragma once

#include "check.h"
#include "engine/backend.h"

// The stream that a role uses, once the back end is open.
cudaStream_t wj_cuda_stream(wj_role role);

wj_status wj_cuda_memory_open(int device, wj_error *error);
void wj_cuda_memory_close(void);
wj_status wj_cuda_allocate(bool shared, size_t bytes, void **memory, wj_error *error);
void wj_cuda_release(bool shared, void *memory);

wj_status wj_cuda_transfer_open(wj_error *error);
void wj_cuda_transfer_close(void);
wj_status wj_cuda_upload(wj_stream *stream, void *to, const void *from, size_t bytes, wj_error *error);
wj_status wj_cuda_download(wj_stream *stream, void *to, const void *from, size_t bytes, wj_error *error);
wj_status wj_cuda_wait(wj_stream *stream, wj_error *error);

wj_status wj_cuda_plan_fft(wj_fft_kind kind, size_t size, size_t batch, wj_fft **fft, wj_error *error);
void wj_cuda_free_fft(wj_fft *fft);
wj_status wj_cuda_run_fft(wj_stream *stream, wj_fft *fft, void *in, void *out, wj_error *error);

// For calls made while tearing down, which have nobody to return a failure to.
void wj_cuda_complain(cudaError_t code, const char *doing);
