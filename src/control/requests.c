// A request's way through the OSC server: what waits for it, and its answer.
#include "base/message.h"
#include "control/addresses.h"

#include <string.h>

wj_status wj_osc_request(wj_osc *osc, wj_request *request, wj_error *error)
{
    // One that came alone gets an empty bundle, to note the values that are set while it waits.
    wj_bundle *empty = NULL;
    if (!request->bundle && wj_request_replaces_scene(request) &&
        !(request->bundle = empty = wj_bundle_new(&osc->bundles, &request->sender, 0, NULL)))
        return wj_out_of_memory(error);
    if (osc->host.request(osc->host.context, request, error) != WJ_OK) {
        wj_bundle_free(&osc->bundles, empty);
        request->bundle = empty ? NULL : request->bundle;
        return error->status;
    }
    if (request->kind == WJ_REQUEST_GO)
        request->bundle->has_cue = true;
    return WJ_OK;
}

wj_status wj_osc_try_bundle(wj_osc *osc, const wj_request *request, wj_graph *graph, wj_error *error)
{
    wj_bundle *bundle = request->bundle;
    wj_graph *served = osc->graph;
    if (!bundle)
        return WJ_OK;
    bool is_taken = wj_osc_try_part(osc, bundle, &bundle->for_old_scene);
    osc->graph = graph;
    is_taken = is_taken && wj_osc_try_part(osc, bundle, &bundle->rest);
    osc->graph = served;
    return is_taken ? WJ_OK : wj_fail(error, WJ_BAD_INPUT, "another message of its bundle was refused");
}

// The numbers last until the next call.
static const double *numbers_of(const json_t *list)
{
    static double numbers[WJ_MAX_ARGUMENTS];
    for (size_t i = 0; i < json_array_size(list); i++)
        numbers[i] = json_number_value(json_array_get(list, i));
    return numbers;
}

void wj_osc_restore_later_values(wj_osc *osc, const wj_bundle *bundle, const wj_value *key)
{
    const char *address = NULL;
    json_t *list = NULL;
    json_object_foreach (bundle->later_values, address, list) {
        wj_target target;
        wj_error passed_over;
        if (wj_preset_resolve(osc->graph->preset, address + 1, &target, &passed_over) == WJ_OK &&
            target.value == key)
            wj_graph_set(osc->graph, &target, numbers_of(list), json_array_size(list), WJ_AT_ONCE,
                         &(wj_outcome){0}, &passed_over);
    }
}

void wj_osc_keep_quieter_values(wj_osc *osc, const wj_request *request)
{
    const char *address = NULL;
    json_t *list = NULL;
    if (request->bundle && wj_request_replaces_scene(request))
        json_object_foreach (request->bundle->later_values, address, list)
            wj_graph_quieten(osc->graph, address + 1, numbers_of(list), json_array_size(list), WJ_AT_ONCE);
}

void wj_osc_end_graph(wj_osc *osc, wj_request *request)
{
    if (request && request->bundle)
        wj_osc_take_part(osc, request->bundle, &request->bundle->for_old_scene);
}

void wj_osc_resume(wj_osc *osc, wj_request *request)
{
    if (!request->bundle)
        return;
    request->bundle->has_cue = false;
    wj_osc_take_part(osc, request->bundle, &request->bundle->rest);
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
    }
    wj_bundle_free(&osc->bundles, request->bundle);
}

void wj_osc_supersede(wj_osc *osc, const wj_request *request)
{
    send_answers(osc, request, "a later value took its place");
    wj_bundle_free(&osc->bundles, request->bundle);
}
