#include "session/swap.h"

#include "base/message.h"
#include "engine/post.h"

bool wj_swap_is_idle(const wj_swap *swap)
{
    return swap->frame_stage == swap->current && swap->retired_count < WJ_MAX_RETIRED && !swap->discarded;
}

bool wj_swap_prime(wj_swap *swap, wj_stage *stage, bool is_urgent)
{
    wj_handover *handover = &swap->live->handover;
    if (stage->bridge.priming_frames == 0)
        return true;
    handover->is_urgent = is_urgent;
    handover->upcoming = stage;
    return handover->primed == stage;
}

void wj_swap_discard(wj_swap *swap, wj_stage *stage)
{
    if (swap->live->handover.upcoming == stage)
        swap->live->handover.upcoming = NULL;
    stage->next_discarded = swap->discarded;
    swap->discarded = stage;
}

void wj_swap_offer(wj_swap *swap, wj_stage *stage)
{
    stage->holds_silence = stage->graph->is_held;
    wj_graph_post_all(stage->graph);
    if (swap->current)
        swap->retired[swap->retired_count++] = swap->current;
    swap->current = stage;
    swap->live->handover.offered = stage;
    swap->live->handover.upcoming = NULL;
}

static wj_status move_frame_lane(wj_swap *self, wj_error *error)
{
    if (self->stopping) {
        wj_frame_lane *lane = &self->stopping->frames;
        wj_error failure = {0}; // a node's failure has been logged, and the new graph tries it again
        lane->successor = self->starting->graph;
        if (wj_frame_lane_stop(lane, WJ_LANE_FINISH, &failure) != WJ_OK &&
            (lane->failed || lane->is_running)) {
            self->lane_was_stuck = lane->is_running;
            return (*error = failure).status;
        }
        self->starting->frames.has_lost_data = lane->has_lost_data;
    }
    return wj_frame_lane_start(&self->starting->frames, self->starting->graph, error);
}

static wj_status clean_up(void *argument, wj_error *error)
{
    wj_swap *self = argument;
    wj_engine *engine = self->live->engine;
    WJ_TRY(wj_engine_attach_loader(engine, error));
    if (self->starting)
        WJ_TRY(move_frame_lane(self, error));
    self->is_moving_lane = false;
    if (self->freeing_count > 0 && engine->backend->is_device)
        WJ_TRY(engine->backend->device->wait_for_signals(engine->backend, error));
    for (size_t i = 0; i < self->freeing_count; i++) {
        if (self->frame_stage)
            wj_frame_lane_publish_signals(&self->frame_stage->frames, self->freeing[i]->graph, false);
        wj_stage_free(self->freeing[i]);
    }
    return WJ_OK;
}

// How many of the retired stages are in use by neither lane.
static size_t count_finished(const wj_swap *self)
{
    const wj_stage *settled = self->live->handover.settled;
    size_t count = 0;
    while (settled && count < self->retired_count && self->retired[count] != settled &&
           self->retired[count] != self->frame_stage)
        count++;
    return count;
}

bool wj_swap_start_job(wj_swap *swap, wj_job *loader)
{
    const bool has_switched =
        swap->frame_stage != swap->current && swap->live->handover.current == swap->current;
    swap->is_moving_lane = has_switched;
    swap->stopping = has_switched ? swap->frame_stage : NULL;
    swap->starting = has_switched ? swap->current : NULL;
    if (has_switched)
        swap->frame_stage = swap->current;

    const size_t finished = swap->freeing_count = count_finished(swap);
    for (size_t i = 0; i < swap->retired_count; i++)
        *(i < finished ? &swap->freeing[i] : &swap->retired[i - finished]) = swap->retired[i];
    swap->retired_count -= finished;
    if (finished > 0 && swap->retired_count == 0)
        swap->current->graph->outgoing = NULL;
    if (swap->discarded && swap->discarded != swap->live->handover.primed) {
        swap->freeing[swap->freeing_count++] = swap->discarded;
        swap->discarded = swap->discarded->next_discarded;
    }

    if (has_switched || swap->freeing_count > 0)
        wj_job_start(loader, clean_up, swap);
    return loader->is_running;
}

wj_status wj_swap_finish(wj_swap *swap, wj_error *error)
{
    // The frames of a stage that had only just begun are still in its rings.
    if (swap->frame_stage != swap->current && swap->live->handover.current == swap->current &&
        !swap->lane_was_stuck) {
        swap->stopping = swap->frame_stage;
        swap->starting = swap->frame_stage = swap->current;
        (void)move_frame_lane(swap, error);
    }
    if (!swap->frame_stage)
        return error->status;
    wj_frame_lane *lane = &swap->frame_stage->frames;
    for (size_t i = 0; i < swap->retired_count; i++)
        wj_frame_lane_publish_signals(lane, swap->retired[i]->graph, true);
    wj_frame_lane_publish_signals(lane, swap->current->graph, true);
    WJ_TRY(error->status);
    WJ_TRY(wj_frame_lane_stop(lane, WJ_LANE_FINISH, error));
    if (swap->lane_was_stuck)
        return wj_fail(error, WJ_FAILED, WJ_LANE_IS_STUCK);
    return lane->has_lost_data ? wj_fail(error, WJ_FAILED, "data was lost; the warnings above say which")
                               : WJ_OK;
}

void wj_swap_free(wj_swap *swap)
{
    wj_engine *engine = swap->live->engine;
    wj_error error = {0};
    if (swap->current && engine->backend->is_device &&
        (wj_engine_attach_loader(engine, &error) != WJ_OK ||
         engine->backend->device->wait_for_signals(engine->backend, &error) != WJ_OK))
        wj_log("warning: %s", error.message);
    for (size_t i = 0; i < swap->retired_count; i++)
        wj_stage_free(swap->retired[i]);
    for (wj_stage *stage = NULL; (stage = swap->discarded); wj_stage_free(stage))
        swap->discarded = stage->next_discarded;
    wj_stage_free(swap->current);
}
