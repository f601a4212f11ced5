#include "jack/task.h"

#include "jack/latency.h"

wj_status wj_jack_task_run(void *task, wj_error *error)
{
    const wj_jack_task *self = task;
    wj_client *client = self->client;
    switch (self->kind) {
    case WJ_JACK_ACTIVATE:
        WJ_TRY(wj_client_grow(client, self->ports, error));
        client->latency_frames = self->latency_frames;
        return wj_client_activate(client, error);
    case WJ_JACK_GROW:
        return wj_client_grow(client, self->ports, error);
    case WJ_JACK_CONNECT:
        wj_latency_set(client, self->latency_frames);
        wj_patchbay_follow(self->patchbay, client, self->preset);
        return WJ_OK;
    case WJ_JACK_UPDATE:
        wj_latency_update(client);
        wj_client_shrink(client, self->ports);
        wj_patchbay_update(self->patchbay, client);
        return WJ_OK;
    default:
        wj_client_close(client);
        return WJ_OK;
    }
}

bool wj_jack_needs_update(const wj_jack_task *task)
{
    const wj_client *client = task->client;
    for (wj_bank_kind kind = 0; kind < WJ_BANK_KINDS; kind++)
        if (client->banks[kind].registered > task->ports.of[kind])
            return true;
    return client->latency_is_stale || wj_patchbay_has_work(task->patchbay, client);
}
