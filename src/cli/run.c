#include "cli/commands.h"

#include "base/memory_lock.h"

#include <stdlib.h>
#include <unistd.h>

static wj_status save_stats(const char *path, json_t *stats, wj_error *error)
{
    wj_error second = {0};
    if (!path || !stats)
        json_decref(stats);
    else if (wj_save_json(path, stats, error->status == WJ_OK ? error : &second) != WJ_OK &&
             second.status != WJ_OK)
        wj_log("%s", second.message);
    return error->status;
}

wj_status wj_command_run(const wj_options *options, wj_error *error)
{
    wj_engine engine;
    wj_preset_source preset;
    wj_session_block_signals();
    wj_log_never_wait();
    wj_enable_memory_locks();
    WJ_TRY(wj_find_preset(options, &preset, error));
    WJ_TRY(wj_choose_engine(options, &engine, error));
    const wj_phrase choice = wj_say_engine(options, &engine);
    const wj_session_options session = {
        .preset = preset,
        .name = options->name,
        .server = options->server,
        .osc = options->osc,
        .http = options->http,
        .access = options->access,
        .state_path = options->state,
        .stats_path = options->stats,
        .wait_s = options->wait_s,
        .early_context = options->context == WJ_CONTEXT_EARLY,
        .uses_mdns = options->announce,
        .watch = options->watch,
        .live = {isinf(options->deadline_ms) ? WJ_DEADLINE_NONE : options->deadline_ms,
                 (uint32_t)options->pipeline, options->duration_s},
        .announcement = choice.text,
    };

    json_t *stats = NULL;
    (void)wj_session_play(&session, &engine, &stats, error);
    const wj_status status = save_stats(options->stats, stats, error);
    if (engine.is_lost)
        _exit(EXIT_FAILURE); // the driver's exit handlers would wait for the GPU
    if (engine.has_stuck_thread) {
        if (status != WJ_OK && error->message[0])
            wj_log("%s", error->message);
        _exit(status == WJ_OK ? EXIT_SUCCESS
                              : EXIT_FAILURE); // exit handlers would pull libraries from under it
    }
    wj_engine_close(&engine);
    return status;
}
