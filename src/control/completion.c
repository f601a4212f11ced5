#include "control/completion.h"

#include "base/message.h"
#include "control/call.h"
#include "control/dispatch.h"

#include <string.h>

wj_status wj_osc_check_deferred(wj_osc *osc, const wj_request *request, wj_graph *graph, wj_error *error)
{
    wj_deferred_bundle *bundle = request->bundle;
    wj_graph *served = osc->graph;
    if (!bundle)
        return WJ_OK;
    bool is_accepted = wj_dispatch_check_part(osc, bundle, &bundle->for_old_scene);
    osc->graph = graph;
    is_accepted = is_accepted && wj_dispatch_check_part(osc, bundle, &bundle->rest);
    osc->graph = served;
    return is_accepted ? WJ_OK : wj_fail(error, WJ_BAD_INPUT, "another message of its bundle was refused");
}

void wj_osc_keep_quieter_values(wj_osc *osc, const wj_request *request)
{
    const char *address = NULL;
    json_t *list = NULL;
    if (request->bundle && wj_request_replaces_scene(request))
        json_object_foreach (request->bundle->later_values, address, list)
            wj_graph_quieten(osc->graph, address + 1, wj_deferred_numbers(list), json_array_size(list),
                             WJ_AT_ONCE);
}

void wj_osc_end_graph(wj_osc *osc, wj_request *request)
{
    if (request && request->bundle)
        wj_dispatch_part(osc, request->bundle, &request->bundle->for_old_scene);
}

void wj_osc_apply_deferred(wj_osc *osc, wj_request *request)
{
    if (!request->bundle)
        return;
    request->bundle->has_cue = false;
    wj_dispatch_part(osc, request->bundle, &request->bundle->rest);
}

// Each fixed key of a bundle has its own answer. `reason` is NULL for success.
static void send_answers(wj_osc *osc, const wj_request *request, const char *reason)
{
    const size_t changes = request->bundle ? request->bundle->change_count : 0;
    for (size_t i = 0; request->sender.length && (i == 0 || i < changes); i++)
        wj_send_text(wj_osc_feedback(osc, &request->sender).to, reason ? "/host/error" : "/host/done",
                     changes ? request->bundle->changes[i].address : request->address, reason);
}

// A sender may name any file in the preset's folder, and must not learn its contents from an error. Errors
// put a file's words in quotes, so this removes all from the first quote to the last. A suggestion of a valid
// name at the end is kept.
static wj_error without_quotes(const wj_error *cause)
{
    const char *text = cause->message, *first = strstr(text, " '"), *suggestion = wj_find_guess(text);
    wj_error redacted = *cause;
    if (!first || first > suggestion)
        return redacted;
    const char *last = memrchr(first + 2, '\'', (size_t)(suggestion - first - 2));
    const bool is_cut_short = !last || strlen(text) + 1 == sizeof cause->message;
    (void)wj_fail(&redacted, cause->status, "%.*s '...%s (the log has the words)", (int)(first - text), text,
                  is_cut_short ? "'" : last);
    return redacted;
}

void wj_osc_answer(wj_osc *osc, wj_request *request, const wj_error *result)
{
    if (result->status == WJ_OK) {
        send_answers(osc, request, NULL);
        wj_osc_apply_deferred(osc, request);
    } else {
        const wj_error redacted = request->may_quote_file ? without_quotes(result) : *result;
        send_answers(osc, request, redacted.message);
        if (request->is_from_midi)
            wj_call_log_refusal(&(wj_call){osc}, request->address, result->message);
        else
            wj_log("warning: %s failed, and changed nothing: %s", request->address, result->message);
    }
    wj_deferred_free(&osc->deferred, request->bundle);
}

void wj_osc_supersede(wj_osc *osc, const wj_request *request)
{
    send_answers(osc, request, "a later value took its place");
    wj_deferred_free(&osc->deferred, request->bundle);
}
