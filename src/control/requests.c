// A request's way through the OSC server: what waits for it, and its answer.
#include "base/message.h"
#include "control/addresses.h"

#include <string.h>

wj_status wj_osc_request(wj_osc *osc, wj_request *request, wj_error *error)
{
    request->holds_sender = request->kind == WJ_REQUEST_GO;
    WJ_TRY(osc->host.request(osc->host.context, request, error));
    if (request->holds_sender) {
        osc->cue_sender = request->sender;
        osc->pending_cues++;
    }
    return WJ_OK;
}

// What came before a scene command is for the graph before it. Fixed keys leave the preset the same.
static bool changes_scene(const wj_request *request)
{
    return request->kind != WJ_REQUEST_CHANGE;
}

wj_status wj_osc_try_bundle(wj_osc *osc, const wj_request *request, wj_graph *graph, wj_error *error)
{
    wj_bundle *bundle = request->bundle;
    wj_graph *served = osc->graph;
    if (!bundle)
        return WJ_OK;
    osc->graph = changes_scene(request) ? served : graph;
    bool is_taken = wj_osc_try_part(osc, bundle, &bundle->before);
    osc->graph = graph;
    is_taken = is_taken && wj_osc_try_part(osc, bundle, &bundle->behind);
    osc->graph = served;
    return is_taken ? WJ_OK : wj_fail(error, WJ_BAD_INPUT, "another message of its bundle was refused");
}

// A bundle's value for a whole key may have covered a later one for a part of it, or the other way round.
static void restore_later_values(wj_osc *osc, const wj_bundle *bundle)
{
    static double numbers[WJ_MAX_ARGUMENTS];
    const char *address = NULL;
    json_t *value = NULL;
    json_object_foreach (bundle->later_values, address, value) {
        wj_target target;
        wj_outcome outcome;
        wj_error passed_over;
        for (size_t i = 0; i < json_array_size(value); i++)
            numbers[i] = json_number_value(json_array_get(value, i));
        if (wj_preset_resolve(osc->graph->preset, address + 1, &target, &passed_over) == WJ_OK &&
            target.param->flags & WJ_LIVE && wj_target_has_numbers(&target) &&
            wj_target_check_writable(osc->graph->preset, &target, &passed_over) == WJ_OK &&
            wj_graph_set(osc->graph, &target, numbers, json_array_size(value), &outcome, &passed_over) ==
                WJ_OK &&
            outcome.changed)
            wj_feedback_announce(wj_osc_feedback(osc, NULL), address, &target);
    }
}

static void take_part(wj_osc *osc, wj_bundle *bundle, wj_bundle_part *part)
{
    if (part->size == 0)
        return;
    wj_osc_take_part(osc, bundle, part);
    restore_later_values(osc, bundle);
}

void wj_osc_end_graph(wj_osc *osc, wj_request *request)
{
    if (request && request->bundle && changes_scene(request))
        take_part(osc, request->bundle, &request->bundle->before);
}

static void release_sender(wj_osc *osc, wj_request *request)
{
    osc->pending_cues -= request->holds_sender;
    request->holds_sender = false;
}

void wj_osc_resume(wj_osc *osc, wj_request *request)
{
    release_sender(osc, request);
    if (request->bundle) {
        take_part(osc, request->bundle, &request->bundle->before);
        take_part(osc, request->bundle, &request->bundle->behind);
    }
}

// Each fixed key of a bundle has its own answer. `reason` is NULL for success.
static void send_answers(wj_osc *osc, const wj_request *request, const char *reason)
{
    const size_t changes = request->bundle ? request->bundle->change_count : 0;
    for (size_t i = 0; request->sender.length && (i == 0 || i < changes); i++)
        wj_send_text(wj_osc_feedback(osc, &request->sender).to, reason ? "/host/error" : "/host/done",
                     changes ? request->bundle->changes[i].address : request->address, reason);
}

// The network may name any file in the preset's folder, and must not learn what it holds. Messages put such
// words in quotes, so all from the first quote to the last goes, but for a suggestion of a valid name.
static wj_error without_quotes(const wj_error *cause)
{
    const char *text = cause->message, *first = strstr(text, " '"), *suggestion = wj_find_guess(text);
    wj_error told = *cause;
    if (!first || first > suggestion)
        return told;
    const char *last = memrchr(first + 2, '\'', (size_t)(suggestion - first - 2));
    const bool is_cut_short = !last || strlen(text) + 1 == sizeof cause->message;
    wj_fail(&told, cause->status, "%.*s '...%s (the log has the words)", (int)(first - text), text,
            is_cut_short ? "'" : last);
    return told;
}

void wj_osc_answer(wj_osc *osc, wj_request *request, const wj_error *result)
{
    if (result->status == WJ_OK) {
        send_answers(osc, request, NULL);
        wj_osc_resume(osc, request);
    } else {
        const wj_error told = request->may_quote_file ? without_quotes(result) : *result;
        send_answers(osc, request, told.message);
        wj_log("warning: %s failed, and changed nothing: %s", request->address, result->message);
        release_sender(osc, request);
    }
    wj_bundle_free(&osc->bundles, request->bundle);
}

void wj_osc_supersede(wj_osc *osc, const wj_request *request)
{
    send_answers(osc, request, "a later value took its place");
    wj_bundle_free(&osc->bundles, request->bundle);
}
