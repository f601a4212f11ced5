#include "cli/commands.h"

#include "base/message.h"
#include "cli/session.h"

wj_status wj_command_run(const wj_options *options, wj_error *error)
{
    wj_preset *preset = NULL;
    wj_engine engine;
    wj_session_block_signals();
    WJ_TRY(wj_load_preset(options, &preset, error));
    if (wj_choose_engine(options, &engine, error) != WJ_OK) {
        wj_preset_free(preset);
        return error->status;
    }

    json_t *stats = NULL;
    const wj_status status = wj_session_play(options, &engine, preset, &stats, error);
    wj_engine_close(&engine);
    if (!stats || !options->stats) {
        json_decref(stats);
        return status;
    }
    if (status == WJ_OK)
        return wj_save_json(options->stats, stats, error);
    wj_error second = {0};
    if (wj_save_json(options->stats, stats, &second) != WJ_OK)
        wj_log("%s", second.message);
    return status;
}
