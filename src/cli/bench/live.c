#include "cli/bench/live.h"

#include "cli/bench/noise_client.h"
#include "jack/notifier.h"
#include "plugins/builtin.h"

#include <stdlib.h>

wj_status wj_bench_play(wj_player *player, wj_error *error)
{
    const wj_plan *plan = player->plan;
    const size_t period = plan->format.period;
    WJ_TRY(wj_player_launch_ahead(player, error)); // so that the check takes the way that is timed
    for (uint32_t c = 0; c < plan->inputs; c++)
        for (size_t i = 0; i < period; i++)
            plan->input[c * period + i] = wj_bench_input(c, player->position.frames_played + i);
    return wj_player_play(player, error);
}

static wj_status measure(const wj_live_job *job, wj_graph *graph, json_t *report, wj_error *error)
{
    wj_accuracy accuracy = {0};
    wj_player player = wj_player_of(&graph->plan);
    WJ_TRY(wj_engine_attach(graph->engine, WJ_ROLE_SIGNAL, &player.stream, error));
    WJ_TRY(job->measure ? job->measure(job->context, &player, &accuracy, error)
                        : job->measure_moving(job->context, graph, &player, &accuracy, error));
    WJ_TRY(graph->engine->backend->wait(graph->engine->backend, player.stream, error));
    return wj_bench_judge(accuracy, job->least_db, "error_db", report, error);
}

static wj_status check(const wj_live_job *job, const wj_preset_source *source, wj_engine *engine,
                       jack_client_t *jack, json_t *report, wj_error *error)
{
    const wj_format format = {.rate_hz = jack_get_sample_rate(jack), .period = jack_get_buffer_size(jack)};
    WJ_TRY(wj_jack_check_format(format, error));
    if (format.rate_hz != WJ_BENCH_RATE_HZ)
        return wj_fail(error, WJ_FAILED, "this workload needs JACK at %d Hz, not %.0f", WJ_BENCH_RATE_HZ,
                       format.rate_hz);
    WJ_TRY(wj_bench_note(report, "period", format.period, error));
    wj_preset *preset = NULL;
    wj_graph *graph = NULL;
    WJ_TRY(wj_preset_load(source, &preset, error));
    wj_status status = wj_build_here(engine, preset, format, &graph, error);
    if (status == WJ_OK)
        status = measure(job, graph, report, error);
    wj_graph_free(graph);
    return status;
}

static wj_status play(const wj_preset_source *source, wj_mover mover, const wj_options *options,
                      wj_engine *engine, json_t *report, wj_error *error)
{
    const wj_phrase choice = wj_say_engine(options, engine);
    const wj_session_options session = {.preset = *source,
                                        .name = "warpjack-bench",
                                        .server = options->server,
                                        .osc = "off",
                                        .live.duration_s = options->duration_s > 0 ? options->duration_s
                                                                                   : WJ_BENCH_DURATION_S,
                                        .announcement = choice.text,
                                        .mover = mover};
    json_t *stats = NULL;
    if (wj_session_play(&session, engine, &stats, error) == WJ_OK && json_object_update(report, stats) != 0)
        (void)wj_fail(error, WJ_FAILED, "stopped before the workload began");
    json_decref(stats);
    return error->status;
}

wj_status wj_run_live_job(const wj_live_job *job, const wj_options *options, wj_engine *engine,
                          json_t *report, wj_error *error)
{
    char ports[128] = "", text[2048];
    if (job->inputs > 0)
        snprintf(ports, sizeof ports, "inputs: %u, connect: {in: '" WJ_NOISE_CLIENT ":out_1-%u'},",
                 job->inputs, job->inputs);
    snprintf(text, sizeof text, "{version: 1, %s nodes: {%s}}", ports, job->nodes);
    const wj_preset_source source = {"the workload", text,
                                     job->catalogue ? job->catalogue : wj_builtin_plugins};

    wj_noise_client *noise = calloc(1, sizeof *noise);
    if (!noise)
        return wj_out_of_memory(error);
    if (wj_jack_join(WJ_NOISE_CLIENT, options->server, &noise->jack, error) == WJ_OK) {
        if (check(job, &source, engine, noise->jack, report, error) == WJ_OK &&
            wj_noise_client_start(noise, job->inputs, error) == WJ_OK)
            (void)play(&source, job->mover, options, engine, report, error);
        wj_jack_give_up_ports(noise->jack, noise->ports, noise->channels);
        wj_jack_close(noise->jack);
    }
    free(noise);
    return error->status;
}
