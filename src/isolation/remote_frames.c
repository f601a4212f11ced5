#include "isolation/remote_frames.h"

#include "base/batch.h"
#include "isolation/remote.h"
#include "isolation/shapes.h"

#include <math.h>
#include <string.h>

// A frame plugin may block, so only the end of the run sets it a limit.
static const double call_at_stop_s = 5;
static const double ask_again_s = 0.005;

static void take_readouts(wj_node *node, const wj_remote *self)
{
    double *readouts = node->host->readout(node, 0);
    for (size_t i = 0; i < self->size.readouts; i++)
        wj_publish(&readouts[i], self->region.readouts[i]);
}

static wj_status emit(wj_node *node, wj_ipc *ipc)
{
    const wj_remote *self = node->setup;
    wj_batch batch = {0};
    wj_ipc_carry_batch(ipc, node->out_shape, &batch);
    ipc->has_failed |= !self->frames;
    if (ipc->has_failed)
        return WJ_FAILED;
    batch.data = memcpy(self->frames, self->region.out, wj_batch_bytes(node->out_shape, &batch));
    return node->host->emit(node, &batch);
}

static void announce(wj_node *node, wj_ipc *ipc)
{
    const wj_param *param = ((const wj_remote *)node->setup)->stand_in->plugin.params;
    const size_t row = wj_ipc_number(ipc, 0);
    double numbers[WJ_MAX_MESSAGE_FIELDS];
    WJ_IPC_CARRY(ipc, numbers);
    for (size_t i = 0; i < row && param->name; i++)
        param++;
    ipc->has_failed |= param->type != WJ_MESSAGE || !(param->flags & WJ_READOUT);
    if (!ipc->has_failed)
        node->host->announce(node, row, numbers);
}

// Does a service for the plugin, and writes its status as the answer.
static void serve(wj_node *node, wj_ipc *ipc, uint64_t service)
{
    wj_status status = WJ_OK;
    double seconds = 0;
    if (service == WJ_EMIT) {
        status = emit(node, ipc);
    } else if (service == WJ_ANNOUNCE) {
        announce(node, ipc);
    } else {
        WJ_IPC_CARRY(ipc, seconds);
        ipc->has_failed |= service != WJ_REMIND;
        node->host->remind(node, fmin(fmax(seconds, 0), 1e9));
    }
    if (ipc->has_failed)
        return;
    wj_ipc_clear(ipc);
    wj_ipc_number(ipc, status);
}

static wj_exchange begin(wj_node *node, wj_request_to_child request)
{
    wj_remote *self = node->setup;
    wj_exchange exchange = wj_remote_begin(self, request, WJ_FRAME_SOCKET, INFINITY);
    exchange.hurried_s = call_at_stop_s;
    memcpy(self->region.coefficients, node->coefficients, self->size.coefficient_bytes);
    return exchange;
}

static wj_status call(wj_node *node, wj_exchange *exchange)
{
    const wj_remote *self = node->setup;
    wj_error result = {0};
    for (bool is_done = false; !is_done && !exchange->ipc.has_failed && wj_child_ask(exchange);) {
        wj_arena arena = {0};
        exchange->ipc.arena = &arena;
        const uint64_t reply = wj_ipc_number(&exchange->ipc, 0);
        take_readouts(node, self);
        is_done = reply == WJ_DONE;
        if (is_done)
            wj_ipc_carry_error(&exchange->ipc, &result);
        else
            serve(node, &exchange->ipc, reply);
        if (is_done && wj_ipc_number(&exchange->ipc, 0))
            node->host->outdate(node);
        exchange->ipc.arena = NULL;
        wj_arena_free(&arena);
    }
    if (!wj_child_conclude(exchange))
        return wj_fail(node->error, WJ_FAILED, "%s", wj_remote_say_fault(self).text);
    const bool is_fine = result.status == WJ_OK || result.status == WJ_END || result.status == WJ_NOT_YET;
    return is_fine ? result.status : (*node->error = result).status;
}

static wj_status call_plainly(wj_node *node, wj_request_to_child request)
{
    wj_exchange exchange = begin(node, request);
    return call(node, &exchange);
}

// A child speaks only when it is asked, so its `wake` does not reach us. A reminder wakes the lane instead.
static wj_status produce(wj_node *node)
{
    const wj_status status = call_plainly(node, WJ_PRODUCE);
    if (status == WJ_NOT_YET)
        node->host->remind(node, ask_again_s);
    return status;
}

static wj_status flush(wj_node *node)
{
    return call_plainly(node, WJ_FLUSH);
}

static wj_status refresh(wj_node *node)
{
    return call_plainly(node, WJ_REFRESH);
}

static wj_status consume(wj_node *node, const wj_batch *batch)
{
    const wj_remote *self = node->setup;
    wj_exchange exchange = begin(node, WJ_CONSUME);
    wj_batch copy = *batch;
    wj_ipc_carry_batch(&exchange.ipc, node->in_shape, &copy);
    if (!exchange.ipc.has_failed)
        memcpy(self->region.in, batch->data, wj_batch_bytes(node->in_shape, batch));
    return call(node, &exchange);
}

static wj_status receive(wj_node *node, size_t row, const double *numbers)
{
    wj_exchange exchange = begin(node, WJ_RECEIVE);
    wj_ipc_number(&exchange.ipc, row);
    wj_ipc_carry(&exchange.ipc, (void *)numbers, WJ_MAX_MESSAGE_FIELDS * sizeof *numbers);
    return call(node, &exchange);
}

void wj_remote_frames_fill_half(wj_half *half)
{
    half->produce = produce;
    half->consume = consume;
    half->flush = flush;
    half->receive = receive;
    half->refresh = refresh;
}
