#include "cli/child/child.h"

#include "base/batch.h"
#include "isolation/shapes.h"
#include "preset/params.h"

#include <string.h>

// The one whose call the frame socket's thread is in.
static wj_guest *called;

static wj_status ask_host(wj_ipc *ipc)
{
    wj_give_readouts(called);
    wj_ask_host(ipc, WJ_FRAME_SOCKET);
    const wj_status status = (wj_status)wj_ipc_number(ipc, 0);
    wj_ipc_clear(ipc);
    return status;
}

static wj_status emit(wj_node *node, const wj_batch *batch)
{
    WJ_TRY(wj_batch_check(node->out_shape, batch, node->error));
    if (batch->count == 0)
        return WJ_OK;
    wj_ipc ipc = {0};
    wj_batch copy = *batch;
    wj_ipc_number(&ipc, WJ_EMIT);
    wj_ipc_carry_batch(&ipc, node->out_shape, &copy);
    memcpy(called->region.out, batch->data, wj_batch_bytes(node->out_shape, batch));
    return ask_host(&ipc);
}

static void announce(wj_node *node, size_t row, const double *numbers)
{
    (void)node;
    const wj_param *fields = called->spec.plugin->params[row].fields;
    double all[WJ_MAX_MESSAGE_FIELDS] = {0};
    wj_ipc ipc = {0};
    for (size_t i = 0; fields && fields[i].name; i++)
        all[i] = numbers[i];
    wj_ipc_number(&ipc, WJ_ANNOUNCE);
    wj_ipc_number(&ipc, row);
    WJ_IPC_CARRY(&ipc, all);
    (void)ask_host(&ipc); // which always succeeds, as does the next
}

static void remind(wj_node *node, double seconds)
{
    (void)node;
    wj_ipc ipc = {0};
    wj_ipc_number(&ipc, WJ_REMIND);
    WJ_IPC_CARRY(&ipc, seconds);
    (void)ask_host(&ipc);
}

void wj_add_frame_services(wj_host *services)
{
    services->emit = emit;
    services->announce = announce;
    services->remind = remind;
}

static wj_status consume(wj_guest *guest, wj_ipc *in)
{
    wj_node *node = &guest->instance->node;
    wj_batch batch = {0};
    wj_ipc_carry_batch(in, node->in_shape, &batch);
    if (in->has_failed)
        return wj_out_of_memory(node->error);
    batch.data = memcpy(guest->input, guest->region.in, wj_batch_bytes(node->in_shape, &batch));
    return guest->instance->half->consume(node, &batch);
}

static wj_status call(wj_guest *guest, wj_request_to_child request, wj_ipc *in)
{
    const wj_half *half = guest->instance->half;
    wj_node *node = &guest->instance->node;
    if (request == WJ_CONSUME)
        return consume(guest, in);
    if (request == WJ_RECEIVE) {
        const size_t row = wj_ipc_number(in, 0);
        double numbers[WJ_MAX_MESSAGE_FIELDS];
        WJ_IPC_CARRY(in, numbers);
        return half->receive(node, row, numbers);
    }
    wj_status (*plain)(wj_node *) = request == WJ_PRODUCE ? half->produce
                                    : request == WJ_FLUSH ? half->flush
                                                          : half->refresh;
    return plain ? plain(node) : WJ_OK;
}

void wj_answer_frame_call(wj_guest *guest, wj_request_to_child request, wj_ipc *in, wj_ipc *out)
{
    called = guest;
    memcpy(guest->instance->coefficients, guest->region.coefficients, guest->size.coefficient_bytes);
    wj_write_result(out, guest, call(guest, request, in));
    wj_give_readouts(guest);
    wj_ipc_number(out, guest->instance->is_outdated && !guest->has_told_of_outdating);
    guest->has_told_of_outdating = guest->instance->is_outdated;
}
