#include "rig.h"

#include "base/clock.h"
#include "engine/values.h"
#include "plugins/builtin.h"

#include <string.h>

test_rig rig;

int64_t time_of(double period)
{
    return rig.origin_ns + (int64_t)(period * (double)WJ_NS_PER_MS);
}

void tick(void)
{
    for (int i = 0; i < PERIOD; i++)
        rig.in[i] = (float)(rig.periods * PERIOD + i + 1);
    rig.periods++;
    wj_live_process(&rig.live, &(wj_ports){(const float *[]){rig.in}, (float *[]){rig.out[0], rig.out[1]}, 1,
                                           2, PERIOD, .begin_ns = time_of(rig.periods - 1)});
    wj_live_after(&rig.live);
}

wj_stage *build_stage(const char *text, const wj_stage *previous)
{
    const wj_graph *old = previous ? previous->graph : NULL;
    wj_preset *preset = NULL;
    wj_graph *graph = NULL;
    wj_stage *stage = NULL;
    assert_ok(wj_preset_load(&(wj_preset_source){"test", text, wj_builtin_plugins}, &preset, &rig.error));
    assert_ok(wj_graph_plan(&rig.engine, preset, (wj_format){48000, PERIOD}, old, &graph, &rig.error));
    assert_ok(wj_stage_build(graph, old, false, rig.live.options.pipeline, &stage, &rig.error));
    stage->fade_ms = WJ_DEFAULT_FADE_MS;
    return stage;
}

void start_engine(uint32_t pipeline)
{
    memset(&rig, 0, sizeof rig);
    rig.origin_ns = wj_now_ns() + 3600 * WJ_NS_PER_S;
    assert_ok(wj_engine_init(&rig.engine, fake_device_backend(), &rig.error));
    rig.engine.launches_ahead = true;
    wj_live_init(&rig.live, &rig.engine, (wj_live_options){.deadline_ms = 0.01, .pipeline = pipeline});
    wj_live_attach(&rig.live);
    assert_ok(wj_engine_attach_loader(&rig.engine, &rig.error));
}

void start(const char *text, uint32_t pipeline)
{
    start_engine(pipeline);
    rig.live.handover.offered = rig.stage = build_stage(text, NULL);
}

void set(wj_graph *graph, const char *address, double number, int64_t due_ns)
{
    wj_target target;
    assert_ok(wj_preset_resolve(graph->preset, address, &target, &rig.error));
    assert_ok(wj_graph_set(graph, &target, &number, 1, due_ns, &(wj_outcome){0}, &rig.error));
}

int stop(void **state)
{
    (void)state;
    wj_stage_free(rig.stage);
    wj_engine_close(&rig.engine);
    return 0;
}

void resume(void)
{
    fake.is_stalled = false;
    fake_device_catch_up();
}

void assert_counts_from(const float *samples, int first)
{
    for (int i = 0; i < PERIOD; i++)
        assert_true(samples[i] == (float)(first + i < 1 ? 0 : first + i));
}
