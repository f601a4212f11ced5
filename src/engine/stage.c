#include "engine/stage.h"

#include "base/message.h"

#include <stdlib.h>

static wj_status build(wj_stage *stage, const wj_graph *previous, bool is_for_cue, uint32_t pipeline,
                       wj_error *error)
{
    WJ_TRY(wj_graph_build(stage->graph, previous, error));
    WJ_TRY(wj_backlog_init(&stage->backlog, stage->plan, pipeline, error));
    if (previous)
        WJ_TRY(wj_bridge_build(&stage->bridge, previous, stage->graph, is_for_cue, error));
    wj_store_touch(&stage->backlog.store);
    wj_store_touch(&stage->bridge.store);
    return WJ_OK;
}

wj_status wj_stage_build(wj_graph *graph, const wj_graph *previous, bool is_for_cue, uint32_t pipeline,
                         wj_stage **stage, wj_error *error)
{
    *stage = calloc(1, sizeof **stage);
    if (!*stage) {
        wj_graph_free(graph);
        return wj_out_of_memory(error);
    }
    (*stage)->graph = graph;
    (*stage)->plan = &graph->plan;
    const wj_status status = build(*stage, previous, is_for_cue, pipeline, error);
    if (status != WJ_OK) {
        wj_stage_free(*stage);
        *stage = NULL;
    }
    return status;
}

void wj_stage_free(wj_stage *stage)
{
    if (!stage)
        return;
    wj_bridge_free(&stage->bridge);
    wj_store_free(&stage->backlog.store);
    wj_graph_free(stage->graph);
    wj_locks_release(stage->locks);
    free(stage);
}
