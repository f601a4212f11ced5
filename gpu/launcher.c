// Gets each period onto the signal stream: through a gate that is waiting there, or else by the driver.
//
// There is one gate at a time, and it alone decides whether it launches. If it gives up just as the host
// opens it, the host sees that while it polls, and launches the period itself.
#include "kernels/lane.h"
#include "module.h"

#include <string.h>

static wj_launcher *launcher_of(const wj_backend *self)
{
    return &wj_cuda_of(self)->launcher;
}

static cudaStream_t signal_stream(const wj_backend *self)
{
    return wj_cuda_of(self)->streams[WJ_ROLE_SIGNAL];
}

WJ_REALTIME static wj_status launch(const wj_backend *self, const wj_captured_graph *captured,
                                    wj_error *error)
{
    return wj_cuda(cudaGraphLaunch(captured->executable, signal_stream(self)), "run the graph", error);
}

WJ_REALTIME static wj_status enqueue_write(cudaStream_t stream, wj_gate_write write, wj_error *error)
{
    if (!write.from)
        return wj_cuda(cudaMemsetAsync(write.to, 0, write.bytes, stream), "clear memory", error);
    return wj_cuda(cudaMemcpyAsync(write.to, write.from, write.bytes, cudaMemcpyDefault, stream), "copy",
                   error);
}

WJ_REALTIME static void give_order(wj_gate *gate, enum wj_gate_order order, uint64_t value)
{
    __atomic_store_n(&gate->orders[order], value, __ATOMIC_RELEASE);
}

WJ_REALTIME static bool has_given_up(const wj_gate *gate)
{
    return __atomic_load_n(&gate->has_given_up, __ATOMIC_ACQUIRE);
}

// The writes that were meant for the gate go to the driver.
WJ_REALTIME wj_status wj_cuda_cancel_launch(const wj_backend *self, wj_error *error)
{
    wj_launcher *launcher = launcher_of(self);
    const size_t count = launcher->write_count;
    if (launcher->gate_state == WJ_GATE_ABSENT)
        return WJ_OK;
    give_order(launcher->gate, WJ_ORDER_CANCEL, 1);
    launcher->gate_state = WJ_GATE_CANCELLED;
    launcher->write_count = 0;
    for (size_t i = 0; i < count; i++)
        WJ_TRY(enqueue_write(signal_stream(self), launcher->gate->writes[i], error));
    return WJ_OK;
}

// Returns false if the gate cannot take it.
WJ_REALTIME static bool give_write_to_gate(wj_launcher *launcher, wj_gate_write write)
{
    if (launcher->gate_state != WJ_GATE_WAITING ||
        write.bytes > (WJ_GATE_WRITES - launcher->write_count) * WJ_GATE_WRITE_BYTES ||
        ((uintptr_t)write.to | (uintptr_t)write.from | write.bytes) % sizeof(uint32_t) != 0)
        return false;
    for (size_t at = 0; at < write.bytes; at += WJ_GATE_WRITE_BYTES)
        launcher->gate->writes[launcher->write_count++] =
            (wj_gate_write){(char *)write.to + at, write.from ? (const char *)write.from + at : NULL,
                            write.bytes - at < WJ_GATE_WRITE_BYTES ? write.bytes - at : WJ_GATE_WRITE_BYTES};
    return true;
}

WJ_REALTIME static wj_status make_write(const wj_backend *self, cudaStream_t stream, wj_gate_write write,
                                        wj_error *error)
{
    if (stream != signal_stream(self))
        return enqueue_write(stream, write, error);
    if (give_write_to_gate(launcher_of(self), write))
        return WJ_OK;
    WJ_TRY(wj_cuda_cancel_launch(self, error));
    return enqueue_write(stream, write, error);
}

WJ_REALTIME wj_status wj_cuda_copy(const wj_backend *self, wj_stream *stream, void *to, const void *from,
                                   size_t bytes, wj_error *error)
{
    return make_write(self, (cudaStream_t)stream, (wj_gate_write){to, from, bytes}, error);
}

WJ_REALTIME wj_status wj_cuda_zero(const wj_backend *self, wj_stream *stream, void *memory, size_t bytes,
                                   wj_error *error)
{
    return make_write(self, (cudaStream_t)stream, (wj_gate_write){memory, NULL, bytes}, error);
}

WJ_REALTIME static wj_status launch_in_period(const wj_backend *self, const wj_segment *segment,
                                              wj_error *error)
{
    WJ_TRY(wj_cuda_cancel_launch(self, error));
    WJ_TRY(launch(self, segment->captured, error));
    return segment->after ? launch(self, segment->after, error) : WJ_OK;
}

WJ_REALTIME wj_status wj_cuda_submit(const wj_backend *self, const wj_segment *segment,
                                     const wj_position *position, wj_error *error)
{
    (void)position;
    wj_launcher *launcher = launcher_of(self);
    const wj_captured_graph *after = segment->after;
    launcher->submitted = segment;
    if (launcher->gate_state != WJ_GATE_WAITING || !segment->captured->is_for_gate ||
        (after && !after->is_for_gate))
        return launch_in_period(self, segment, error);
    give_order(launcher->gate, WJ_ORDER_WRITE_COUNT, launcher->write_count + 1);
    give_order(launcher->gate, WJ_ORDER_AFTER, after ? (uintptr_t)after->executable : WJ_NO_GRAPH);
    give_order(launcher->gate, WJ_ORDER_GRAPH, (uintptr_t)segment->captured->executable);
    launcher->gate_state = WJ_GATE_OPENED;
    return WJ_OK;
}

WJ_REALTIME wj_status wj_cuda_poll(const wj_backend *self, bool *is_done, wj_error *error)
{
    wj_launcher *launcher = launcher_of(self);
    *is_done = __atomic_load_n(launcher->done_flag.done, __ATOMIC_ACQUIRE);
    if (*is_done) {
        __atomic_store_n(launcher->done_flag.done, 0, __ATOMIC_RELAXED);
        launcher->gate_state = WJ_GATE_ABSENT;
        launcher->write_count = 0;
    } else if (launcher->gate_state == WJ_GATE_OPENED && has_given_up(launcher->gate)) {
        // Once the server has gone, this is the control thread, which has not chosen a device.
        WJ_TRY(wj_cuda(cudaSetDevice(wj_cuda_of(self)->device), "choose the GPU", error));
        return launch_in_period(self, launcher->submitted, error);
    }
    const uint32_t code =
        launcher->gate ? __atomic_load_n(&launcher->gate->launch_error, __ATOMIC_RELAXED) : cudaSuccess;
    return wj_cuda((cudaError_t)code, "launch a period from the GPU", error);
}

WJ_REALTIME wj_status wj_cuda_check(const wj_backend *self, wj_error *error)
{
    const cudaError_t code = cudaStreamQuery(signal_stream(self));
    return code == cudaErrorNotReady ? WJ_OK : wj_cuda(code, "run the graph", error);
}

// The orders can be cleared only when the last gate has read them, which a period that is done since shows.
WJ_REALTIME wj_status wj_cuda_launch_ahead(const wj_backend *self, double seconds, wj_error *error)
{
    wj_launcher *launcher = launcher_of(self);
    if (launcher->gate_state != WJ_GATE_ABSENT)
        return WJ_OK;
    memset(launcher->gate->orders, 0, sizeof launcher->gate->orders);
    launcher->gate->has_given_up = 0;
    launcher->gate->patience_ns = (uint64_t)(seconds * 1e9);
    launcher->gate_state = WJ_GATE_WAITING;
    return launch(self, launcher->gate_graph, error);
}

wj_status wj_cuda_warm_up(const wj_backend *self, wj_error *error)
{
    WJ_TRY(launch(self, launcher_of(self)->warm_up, error));
    return wj_cuda_check(self, error);
}

wj_status wj_cuda_enable_launch_ahead(const wj_backend *self, wj_error *error)
{
    wj_launcher *launcher = launcher_of(self);
    wj_stream *stream = (wj_stream *)wj_cuda_of(self)->streams[WJ_ROLE_LOADER];
    wj_error consequence = {0};
    WJ_TRY(wj_cuda_allocate(self, true, sizeof *launcher->gate, (void **)&launcher->gate, error));
    WJ_TRY(wj_cuda_begin_capture(self, stream, error));
    const wj_status status = wj_cuda_enqueue_gate(stream, launcher->gate, error);
    const wj_status ending =
        wj_cuda_end_capture(self, stream, &launcher->gate_graph, status == WJ_OK ? error : &consequence);
    WJ_TRY(status == WJ_OK ? ending : status);
    return wj_cuda_wait(self, stream, error);
}

wj_status wj_cuda_launcher_open(const wj_backend *self, wj_error *error)
{
    wj_launcher *launcher = launcher_of(self);
    wj_stream *stream = (wj_stream *)wj_cuda_of(self)->streams[WJ_ROLE_LOADER];
    WJ_TRY(wj_cuda_allocate(self, true, sizeof(uint64_t), (void **)&launcher->done_flag.done, error));
    WJ_TRY(wj_cuda_allocate(self, false, sizeof(uint32_t), (void **)&launcher->done_flag.finished, error));
    WJ_TRY(wj_cuda_allocate(self, false, sizeof(uint64_t), (void **)&launcher->warm_up_count, error));
    WJ_TRY(wj_cuda_begin_capture(self, stream, error));
    WJ_TRY(wj_cuda_count_up(stream, launcher->warm_up_count, error));
    WJ_TRY(wj_cuda_end_capture(self, stream, &launcher->warm_up, error));
    return wj_cuda_wait(self, stream, error);
}

// The pinned memory goes with its slab.
void wj_cuda_launcher_close(const wj_backend *self)
{
    wj_launcher *launcher = launcher_of(self);
    wj_cuda_complain(self, cudaStreamSynchronize(signal_stream(self)), "finish");
    wj_cuda_free_captured(self, launcher->gate_graph);
    wj_cuda_free_captured(self, launcher->warm_up);
    wj_cuda_release(self, false, launcher->warm_up_count);
    wj_cuda_release(self, false, launcher->done_flag.finished);
}
