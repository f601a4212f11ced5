#include "session/state.h"

#include "base/clock.h"
#include "base/message.h"
#include "formats/file.h"
#include "formats/text.h"
#include "preset/changes.h"
#include "preset/json_text.h"
#include "preset/params.h"
#include "preset/rates.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { FORMAT_VERSION = 1, MAX_STATE_BYTES = 256 * 1000 * 1000 };
static const double save_after_s = 0.25, retry_after_s = 5;

static void restore_scene(wj_state *self, const char *first_in_json, const char *scene_in_json)
{
    char first[PATH_MAX], scene[PATH_MAX];
    wj_error error;
    snprintf(first, sizeof first, "%s", first_in_json);
    snprintf(scene, sizeof scene, "%s", scene_in_json);
    // A run that names another preset means that one.
    if (strcmp(wj_text_from_json(first), self->first) != 0)
        return;
    self->had_scene = true;
    if (wj_file_find_within(self->root, self->root, wj_text_from_json(scene), self->scene, &error) != WJ_OK) {
        wj_log("warning: %s: starting without its scene: %s", self->path, error.message);
        self->scene[0] = '\0';
    }
}

static wj_status restore(wj_state *self, json_t *file, wj_error *error)
{
    const char *first = NULL, *scene = NULL;
    double version = 0;
    int is_muted = 0;
    json_t *changes = NULL, *rates = self->rates, *learnt = NULL;
    json_error_t fault;
    if (json_unpack(file, "{s:F}", "version", &version) == 0 && version != FORMAT_VERSION)
        return wj_fail(error, WJ_BAD_INPUT, "this warpjack reads state of version %d, not %g", FORMAT_VERSION,
                       version);
    if (json_unpack_ex(file, &fault, 0, "{s:F, s:s, s?:s, s:b, s?:F, s:o, s?:o, s?:o}", "version", &version,
                       "preset", &first, "scene", &scene, "mute", &is_muted, "volume_db", &self->volume_db,
                       "nodes", &changes, "rates", &rates, "learnt", &learnt) != 0)
        return wj_fail(error, WJ_BAD_INPUT, "not a state file: %s", fault.text);
    WJ_TRY(wj_param_check_number(&wj_volume_param, wj_param_range(&wj_volume_param), self->volume_db, error));
    WJ_TRY(wj_changes_check(changes, error));
    WJ_TRY(wj_rates_check(rates, error));
    if (learnt)
        WJ_TRY(wj_learnt_from_json(&self->learnt, learnt, error));
    if (scene)
        restore_scene(self, first, scene);
    self->was_muted = is_muted;
    self->was_restored = true;
    if (json_object_update(self->changes, changes) != 0 || json_object_update(self->rates, rates) != 0)
        return wj_out_of_memory(error);
    return WJ_OK;
}

static wj_status read_file(wj_state *self, wj_error *error)
{
    struct stat info;
    if (stat(self->path, &info) == 0 ? S_ISREG(info.st_mode) && info.st_size == 0 : errno == ENOENT)
        return WJ_OK;
    char *text = NULL;
    WJ_TRY(wj_text_load(self->path, MAX_STATE_BYTES, &text, error));
    json_error_t fault;
    // Tools such as jq save 2.0 as 2, which must still equal the preset's number.
    json_t *file = json_loads(text, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &fault);
    free(text);
    if (!file)
        return wj_fail(error, WJ_BAD_INPUT, "%s:%d:%d: not a state file: %s", self->path, fault.line,
                       fault.column, fault.text);
    const wj_status status = restore(self, file, error);
    json_decref(file);
    return status == WJ_OK ? WJ_OK : wj_within(error, "%s", self->path);
}

wj_status wj_state_open(wj_state *state, const wj_session_options *options, const wj_preset *first,
                        wj_error *error)
{
    char folder[PATH_MAX];
    state->path = options->state_path;
    state->first = wj_path_split(options->preset.path, folder);
    if (!realpath(folder, state->root))
        return wj_fail(error, WJ_BAD_INPUT, "cannot find %s: %s", folder, strerror(errno));
    state->changes = json_object();
    state->rates = json_object();
    state->given = json_object();
    if (!state->changes || !state->rates || !state->given)
        return wj_out_of_memory(error);
    WJ_TRY(wj_changes_record(state->given, first, error));
    return state->path ? read_file(state, error) : WJ_OK;
}

// The preset's path within the root, or NULL if it is the one that the run was started with.
static const char *scene_of(const wj_state *self, const wj_preset *preset)
{
    const size_t length = self->root[1] ? strlen(self->root) : 0;
    if (strncmp(preset->path, self->root, length) != 0 || preset->path[length] != '/')
        return NULL;
    return strcmp(preset->path + length + 1, self->first) == 0 ? NULL : preset->path + length + 1;
}

wj_status wj_state_hold_down(wj_state *state, const wj_preset *preset, wj_error *error)
{
    const bool stands_in = state->had_scene && !scene_of(state, preset);
    state->had_scene = false;
    return stands_in ? wj_changes_keep_lower_gains(state->changes, preset, error) : WJ_OK;
}

static wj_status write_text(wj_state *self, wj_snapshot now, wj_error *error)
{
    WJ_TRY(wj_changes_record(self->changes, now.preset, error));
    const char *scene = scene_of(self, now.preset);
    json_t *learnt = self->learnt.count > 0 ? wj_learnt_to_json(&self->learnt) : NULL;
    if (self->learnt.count > 0 && !learnt)
        return wj_out_of_memory(error);
    // clang-format off
    json_t *file = json_pack("{s:i, s:o, s:o*, s:b, s:o*, s:o, s:O*, s:o*}",
                             "version", FORMAT_VERSION,
                             "preset", wj_text_to_json(self->first),
                             "scene", scene ? wj_text_to_json(scene) : NULL,
                             "mute", now.is_muted,
                             "volume_db", now.volume_db != 0 ? json_real(now.volume_db) : NULL,
                             "nodes", wj_changes_copy_lasting(self->changes),
                             "rates", json_object_size(self->rates) > 0 ? self->rates : NULL,
                             "learnt", learnt);
    // clang-format on
    free(self->text);
    self->text = json_dumps(file, JSON_INDENT(2));
    json_decref(file);
    return self->text ? WJ_OK : wj_out_of_memory(error);
}

static wj_status save_text(void *argument, wj_error *error)
{
    const wj_state *self = argument;
    return wj_output_save_text(self->path, self->text, error);
}

wj_status wj_state_request_save(wj_state *state, const wj_request *request, wj_error *error)
{
    if (!state->path)
        return wj_fail(error, WJ_BAD_INPUT, "there is no state file; start warpjack with --state FILE");
    if (state->request_count == WJ_MAX_SAVE_REQUESTS)
        return wj_fail(error, WJ_FAILED, "too many saves are waiting");
    state->requests[state->request_count++] = *request;
    return WJ_OK;
}

static void conclude(wj_state *self, const wj_error *result, wj_osc *osc)
{
    const bool has_failed = result->status != WJ_OK;
    if (has_failed && !self->is_failing && self->covered_count == 0)
        wj_log("warning: %s; the state file stays as it was", result->message);
    self->is_failing = has_failed;
    if (has_failed)
        self->changed_ns = wj_now_ns();
    for (size_t i = 0; i < self->covered_count; i++)
        wj_osc_answer(osc, &self->requests[i], result);
    self->request_count -= self->covered_count;
    memmove(self->requests, self->requests + self->covered_count,
            self->request_count * sizeof *self->requests);
}

void wj_state_poll(wj_state *state, wj_snapshot now, wj_osc *osc)
{
    if (wj_job_collect(&state->saver, false))
        conclude(state, &state->saver.error, osc);
    if (!state->path || !now.preset || state->saver.is_running)
        return;
    if (now.change_count != state->saved && !state->changed_ns)
        state->changed_ns = wj_now_ns();
    const double wait_s = state->is_failing ? retry_after_s : save_after_s;
    if (state->request_count == 0 && (!state->changed_ns || wj_seconds_since(state->changed_ns) < wait_s))
        return;

    state->saved = now.change_count;
    state->changed_ns = 0;
    state->covered_count = state->request_count;
    wj_error error = {0};
    if (write_text(state, now, &error) == WJ_OK)
        wj_job_start(&state->saver, save_text, state);
    else
        conclude(state, &error, osc);
}

wj_status wj_state_save(wj_state *state, wj_snapshot now, wj_error *error)
{
    wj_job_collect(&state->saver, true);
    // An untouched file may still hold a scene or a key that could not be restored this time.
    if (!state->path || !now.preset || (state->was_restored && now.change_count == 0))
        return WJ_OK;
    WJ_TRY(write_text(state, now, error));
    return save_text(state, error);
}

void wj_state_close(wj_state *state)
{
    json_decref(state->changes);
    json_decref(state->given);
    json_decref(state->rates);
    free(state->text);
}
