#include "session/requests.h"

#include "base/message.h"
#include "formats/file.h"

#include <string.h>

enum { LONG_QUEUE = 4 };

// Faders on fixed keys outrun the loader, and only the last value of each matters. The search stops at the
// first request, which may be active, and at a load, since values before that are for another preset.
static void drop_earlier_value(wj_requests *self, wj_osc *osc, const wj_request *request)
{
    wj_request *end = self->waiting + self->count;
    for (wj_request *each = end - 1; each > self->waiting && each->kind == WJ_REQUEST_CHANGE; each--) {
        if (strcmp(each->key, request->key) == 0) {
            wj_osc_supersede(osc, each);
            memmove(each, each + 1, (size_t)(end - each - 1) * sizeof *each);
            self->count--;
            return;
        }
    }
}

wj_status wj_requests_add(wj_requests *requests, wj_osc *osc, const wj_request *request, wj_error *error)
{
    if (requests->count >= LONG_QUEUE && request->kind == WJ_REQUEST_CHANGE && !request->continues_bundle)
        drop_earlier_value(requests, osc, request);
    if (requests->count >= (size_t)WJ_MAX_REQUESTS + request->continues_bundle)
        return wj_fail(error, WJ_FAILED, "%d loads are waiting already", WJ_MAX_REQUESTS);
    wj_request *end = requests->waiting + requests->count++,
               *place = request->continues_bundle ? requests->waiting + 1 : end;
    memmove(place + 1, place, (size_t)(end - place) * sizeof *place);
    *place = *request;
    return WJ_OK;
}

void wj_requests_answer(wj_requests *requests, wj_osc *osc, const wj_error *result)
{
    wj_osc_answer(osc, requests->waiting, result);
    memmove(requests->waiting, requests->waiting + 1, --requests->count * sizeof *requests->waiting);
}

wj_status wj_find_scene(const char *root, const char *name, char path[PATH_MAX], wj_error *error)
{
    char full_name[PATH_MAX + 8];
    snprintf(full_name, sizeof full_name, "%s.yaml", name);
    if (wj_file_find_within(root, root, full_name, path, &(wj_error){0}) == WJ_OK)
        return WJ_OK;
    // The network may not have just any file read as a preset.
    if (!wj_has_extension(name, ".yaml") && !wj_has_extension(name, ".yml"))
        name = full_name;
    return wj_file_find_within(root, root, name, path, error);
}

static wj_status find_file(const char *root, const wj_preset *preset, const char *name, char path[PATH_MAX],
                           wj_error *error)
{
    char folder[PATH_MAX];
    wj_path_split(preset->path, folder);
    return wj_file_find_within(root, folder, name, path, error);
}

wj_status wj_write_setting(const char *root, const wj_preset *preset, const wj_change *change,
                           wj_arena *arena, const char **setting, wj_error *error)
{
    char file[PATH_MAX];
    if (change->text_is_file)
        WJ_TRY(find_file(root, preset, change->text, file, error));
    *setting = wj_arena_print(arena, "%s=%s", change->key, change->text_is_file ? file : change->text);
    return *setting ? WJ_OK : wj_out_of_memory(error);
}

wj_status wj_check_request(const char *root, const wj_preset *preset, const wj_request *request,
                           wj_error *error)
{
    char path[PATH_MAX];
    if (request->kind == WJ_REQUEST_LOAD || request->kind == WJ_REQUEST_PREPARE)
        return wj_find_scene(root, request->text, path, error);
    return request->text_is_file ? find_file(root, preset, request->text, path, error) : WJ_OK;
}
