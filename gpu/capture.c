// Turns what is enqueued on a stream into a graph that one call launches.
#include "base/message.h"
#include "module.h"

#include <stdlib.h>

wj_status wj_cuda_begin_capture(const wj_backend *self, wj_stream *stream, wj_error *error)
{
    (void)self;
    return wj_cuda(cudaStreamBeginCapture((cudaStream_t)stream, cudaStreamCaptureModeThreadLocal),
                   "begin a capture", error);
}

// The gate can launch only kernels and plain copies. The engine asks which graphs have more, and tells the
// user.
static wj_status instantiate(const wj_backend *self, cudaGraph_t graph, wj_captured_graph *captured,
                             wj_error *error)
{
    if (wj_cuda_of(self)->launcher.gate_graph) {
        const cudaError_t code =
            cudaGraphInstantiateWithFlags(&captured->executable, graph, cudaGraphInstantiateFlagDeviceLaunch);
        captured->is_for_gate = code == cudaSuccess;
        captured->refusal = code;
        if (code == cudaSuccess || code == cudaErrorMemoryAllocation)
            return wj_cuda(code, "instantiate a graph", error);
        (void)cudaGetLastError(); // or the next launch would be blamed for it
    }
    return wj_cuda(cudaGraphInstantiateWithFlags(&captured->executable, graph, 0), "instantiate a graph",
                   error);
}

wj_status wj_cuda_end_capture(const wj_backend *self, wj_stream *stream, wj_captured_graph **captured,
                              wj_error *error)
{
    cudaGraph_t graph = NULL;
    WJ_TRY(wj_cuda(cudaStreamEndCapture((cudaStream_t)stream, &graph), "capture a graph", error));
    wj_captured_graph *made = calloc(1, sizeof *made);
    const wj_status status = made ? instantiate(self, graph, made, error) : wj_out_of_memory(error);
    wj_cuda_complain(self, cudaGraphDestroy(graph), "free a graph");
    if (!made || status != WJ_OK) {
        free(made);
        return status;
    }
    *captured = made;
    return wj_cuda(cudaGraphUpload(made->executable, (cudaStream_t)stream), "upload a graph", error);
}

void wj_cuda_free_captured(const wj_backend *self, wj_captured_graph *captured)
{
    if (captured)
        wj_cuda_complain(self, cudaGraphExecDestroy(captured->executable), "free a graph");
    free(captured);
}
