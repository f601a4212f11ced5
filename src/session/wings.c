#include "session/wings.h"

#include "base/message.h"
#include "engine/values.h"

bool wj_wings_are_clear(const wj_wings *wings)
{
    return wings->framing == wings->current && wings->retired_count < WJ_MAX_RETIRED && !wings->unwanted;
}

bool wj_wings_prime(wj_wings *wings, wj_stage *stage, bool is_urgent)
{
    wj_handover *handover = &wings->live->handover;
    if (stage->bridge.priming_frames == 0)
        return true;
    handover->is_urgent = is_urgent;
    handover->upcoming = stage;
    return handover->primed == stage;
}

void wj_wings_discard(wj_wings *wings, wj_stage *stage)
{
    if (wings->live->handover.upcoming == stage)
        wings->live->handover.upcoming = NULL;
    stage->next_unwanted = wings->unwanted;
    wings->unwanted = stage;
}

void wj_wings_offer(wj_wings *wings, wj_stage *stage)
{
    stage->holds_silence = stage->graph->is_held;
    wj_graph_post_all(stage->graph);
    if (wings->current)
        wings->retired[wings->retired_count++] = wings->current;
    wings->current = stage;
    wings->live->handover.offered = stage;
    wings->live->handover.upcoming = NULL;
}

static wj_status move_frame_lane(wj_wings *self, wj_error *error)
{
    if (self->stopping) {
        wj_frame_lane *lane = &self->stopping->frames;
        wj_error failure = {0}; // a node's has been logged, and the new graph is its new chance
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

static wj_status tidy(void *argument, wj_error *error)
{
    wj_wings *self = argument;
    wj_engine *engine = self->live->engine;
    WJ_TRY(wj_engine_attach_loader(engine, error));
    if (self->starting)
        WJ_TRY(move_frame_lane(self, error));
    self->is_moving_lane = false;
    if (self->freeing_count > 0 && engine->backend->is_device)
        WJ_TRY(engine->backend->wait_for_signals(error));
    for (size_t i = 0; i < self->freeing_count; i++) {
        if (self->framing)
            wj_frame_lane_publish_signals(&self->framing->frames, self->freeing[i]->graph, false);
        wj_stage_free(self->freeing[i]);
    }
    return WJ_OK;
}

// How many of the retired stages are in use by neither lane.
static size_t count_finished(const wj_wings *self)
{
    const wj_stage *settled = self->live->handover.settled;
    size_t count = 0;
    while (settled && count < self->retired_count && self->retired[count] != settled &&
           self->retired[count] != self->framing)
        count++;
    return count;
}

bool wj_wings_start_job(wj_wings *wings, wj_job *loader)
{
    const bool has_switched =
        wings->framing != wings->current && wings->live->handover.current == wings->current;
    wings->is_moving_lane = has_switched;
    wings->stopping = has_switched ? wings->framing : NULL;
    wings->starting = has_switched ? wings->current : NULL;
    if (has_switched)
        wings->framing = wings->current;

    const size_t finished = wings->freeing_count = count_finished(wings);
    for (size_t i = 0; i < wings->retired_count; i++)
        *(i < finished ? &wings->freeing[i] : &wings->retired[i - finished]) = wings->retired[i];
    wings->retired_count -= finished;
    if (finished > 0 && wings->retired_count == 0)
        wings->current->graph->outgoing = NULL;
    if (wings->unwanted && wings->unwanted != wings->live->handover.primed) {
        wings->freeing[wings->freeing_count++] = wings->unwanted;
        wings->unwanted = wings->unwanted->next_unwanted;
    }

    if (has_switched || wings->freeing_count > 0)
        wj_job_start(loader, tidy, wings);
    return loader->is_running;
}

wj_status wj_wings_finish(wj_wings *wings, wj_error *error)
{
    // The frames of a stage that had only just begun are still in its rings.
    if (wings->framing != wings->current && wings->live->handover.current == wings->current &&
        !wings->lane_was_stuck) {
        wings->stopping = wings->framing;
        wings->starting = wings->framing = wings->current;
        move_frame_lane(wings, error);
    }
    if (!wings->framing)
        return error->status;
    wj_frame_lane *lane = &wings->framing->frames;
    for (size_t i = 0; i < wings->retired_count; i++)
        wj_frame_lane_publish_signals(lane, wings->retired[i]->graph, true);
    wj_frame_lane_publish_signals(lane, wings->current->graph, true);
    WJ_TRY(error->status);
    WJ_TRY(wj_frame_lane_stop(lane, WJ_LANE_FINISH, error));
    if (wings->lane_was_stuck)
        return wj_fail(error, WJ_FAILED, WJ_LANE_IS_STUCK);
    return lane->has_lost_data ? wj_fail(error, WJ_FAILED, "data was lost; the warnings above say which")
                               : WJ_OK;
}

void wj_wings_free(wj_wings *wings)
{
    wj_engine *engine = wings->live->engine;
    wj_error error = {0};
    if (wings->current && engine->backend->is_device &&
        (wj_engine_attach_loader(engine, &error) != WJ_OK ||
         engine->backend->wait_for_signals(&error) != WJ_OK))
        wj_log("warning: %s", error.message);
    for (size_t i = 0; i < wings->retired_count; i++)
        wj_stage_free(wings->retired[i]);
    for (wj_stage *stage = NULL; (stage = wings->unwanted); wj_stage_free(stage))
        wings->unwanted = stage->next_unwanted;
    wj_stage_free(wings->current);
}
