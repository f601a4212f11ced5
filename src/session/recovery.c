#include "session/recovery.h"

#include "base/clock.h"
#include "preset/changes.h"

#include <stdlib.h>
#include <string.h>

// A node is restarted this often after its own crashes, and after those of other nodes in its child. A quiet
// time clears both counts.
enum { MAX_CRASHES = 3, MAX_CRASHES_OF_OTHERS = 30 };
static const double quiet_s = 600, put_back_s = 2, look_every_s = 0.05;

// A node's values are its entry among the changes (see changes.h), or JSON's null for the preset's own.
typedef struct wj_node_history {
    struct wj_node_history *next;
    char name[WJ_MAX_NAME_LENGTH + 1];
    // Each is a time, the values from then on, and a time before which they were not set. The first has held
    // for long.
    json_t *steps;
    json_t *doubts; // the steps of the 2 s before the last crash that was no relapse
    json_t *put;    // the values that it was last put back to
    json_t *spared; // the values that the preset's own replaced, until it shows whether those help
    unsigned crashes, crashes_of_others;
    unsigned restarts_in_run;
    int64_t failed_ns;
} history;

static json_t *entry_of(const json_t *changes, const char *name)
{
    json_t *entry = json_object_get(changes, name);
    return entry ? entry : json_null();
}

static json_t *values_at(const json_t *steps, size_t step)
{
    return json_array_get(json_array_get(steps, step), 1);
}

static void forget_until(history *self, int64_t time_ns)
{
    while (json_array_size(self->steps) > 1 &&
           json_integer_value(json_array_get(json_array_get(self->steps, 1), 0)) <= time_ns)
        json_array_remove(self->steps, 0);
}

// Without the memory for a step, the values only go further back.
static void add_step(history *self, json_t *values, int64_t not_before_ns)
{
    if (!json_equal(values, values_at(self->steps, json_array_size(self->steps) - 1)))
        json_array_append_new(
            self->steps, json_pack("[I, O, I]", (json_int_t)wj_now_ns(), values, (json_int_t)not_before_ns));
}

// The last values that may have been set by that time.
static json_t *values_by(const history *self, int64_t time_ns)
{
    size_t step = json_array_size(self->steps) - 1;
    while (step > 0 && json_integer_value(json_array_get(json_array_get(self->steps, step), 2)) > time_ns)
        step--;
    return values_at(self->steps, step);
}

static history *find_history(wj_recovery *self, const char *name)
{
    history *found = self->histories;
    while (found && strcmp(found->name, name) != 0)
        found = found->next;
    if (!found && (found = malloc(sizeof *found))) {
        *found = (history){.next = self->histories, .steps = json_array()};
        snprintf(found->name, sizeof found->name, "%s", name);
        self->histories = found;
    }
    return found;
}

// A hang shows only some seconds after it began, so the history reaches that much further.
static history *note_values(wj_recovery *self, const wj_graph *graph, size_t node, json_t *changes)
{
    static const int64_t kept_ns = 15 * WJ_NS_PER_S;
    const char *name = graph->preset->nodes[node].name;
    history *found = find_history(self, name);
    if (!found || wj_changes_record_node(changes, graph->preset, node, &(wj_error){0}) != WJ_OK)
        return NULL;
    add_step(found, entry_of(changes, name), self->noted_until_ns);
    forget_until(found, wj_now_ns() - kept_ns);
    return json_array_size(found->steps) > 0 ? found : NULL;
}

typedef struct verdict {
    json_t *values; // to go on with, which the receiver releases; NULL if they stay
    const char *words;
    bool restarts;
    wj_sparing sparing;
} verdict;

// A node that has crashed, and the values that it has.
typedef struct suspect {
    const wj_graph *graph;
    size_t node;
    json_t *now;
    json_t *at_fault;  // those that it had as it failed. What was set later cannot be the cause, and stays.
    bool has_relapsed; // it crashed again as soon as it was restarted
} suspect;

static verdict take_values(const suspect *self, const json_t *values, verdict result)
{
    const wj_preset *preset = self->graph->preset;
    json_t *later = wj_changes_add_later(values, self->at_fault, preset, self->node);
    result.values = later ? wj_changes_spare(later, preset, self->node, result.sparing) : NULL;
    json_decref(later);
    if (result.values && !json_equal(result.values, self->now))
        return result;
    json_decref(result.values);
    return (verdict){NULL, "", result.restarts};
}

// A restart makes nothing louder. Nobody knows which way that is for a key such as an attenuation, so levels
// stay as they are. Only if the node relapses, with nothing else left to put back, does one go down: if the
// node then plays, it could not have with the value that it had.
static verdict go_back_to(const suspect *self, const json_t *values, const char *words, bool restarts)
{
    const verdict result = take_values(self, values, (verdict){NULL, words, restarts, WJ_SPARE_LEVELS});
    return result.values || !self->has_relapsed || !restarts
               ? result
               : take_values(self, values, (verdict){NULL, words, restarts, WJ_LOWER_ONE_LEVEL});
}

static void keep(json_t **place, json_t *values)
{
    json_incref(values);
    json_decref(*place);
    *place = values;
}

// Of several levels that changed, a relapse blames the one that did so last.
static verdict undo_last_changes(history *self, const suspect *node, bool restarts)
{
    if (!node->has_relapsed || !self->doubts) {
        json_decref(self->doubts);
        self->doubts = json_copy(self->steps);
    }
    verdict result = {NULL};
    for (size_t step = 0; !result.values && step < json_array_size(self->doubts); step++) {
        result = go_back_to(node, values_at(self->doubts, step),
                            ", with the values that changed in its last 2 s put back", restarts);
        if (!node->has_relapsed)
            break;
    }
    while (result.values && json_array_size(self->doubts) > 1) // or a relapse could bring those back
        json_array_remove(self->doubts, 1);
    return result;
}

// A first crash puts back what changed just before it. If the node relapses, or crashes a third time, with
// nothing changed, it gets the preset's own values, which cures a bad one from the state file. If they crash
// it too, the others were not at fault, and return.
static verdict judge(history *self, suspect node, const json_t *own)
{
    wj_instance *instance = node.graph->vertices[node.node].instance;
    const wj_remote *remote = instance->remote;
    const int64_t failed_ns = remote->child->failed_ns;
    if ((double)(failed_ns - self->failed_ns) > quiet_s * WJ_NS_PER_S) {
        self->crashes = self->crashes_of_others = 0;
        keep(&self->spared, NULL);
    }
    self->failed_ns = failed_ns;
    if (!wj_remote_is_suspect(remote))
        return (verdict){NULL, "", ++self->crashes_of_others <= MAX_CRASHES_OF_OTHERS};

    node.at_fault = values_by(self, failed_ns);
    forget_until(self, failed_ns - (int64_t)(put_back_s * WJ_NS_PER_S));
    // Each such try would hold up all loads for as long again.
    const bool is_slow = remote->child->fault == WJ_CHILD_HUNG_LOADING;
    const bool restarts = ++self->crashes <= MAX_CRASHES;
    const bool is_again = self->crashes > 1 && !wj_child_was_killed(remote->child);
    const double played_s =
        (double)remote->child->hops * node.graph->format.period / node.graph->format.rate_hz;
    node.has_relapsed = is_again && played_s < put_back_s;
    instance->midi_recall.is_doubted = node.has_relapsed;
    // The MIDI that it was told again may be the cause, so it first tries without that, and keeps its values.
    if (node.has_relapsed && instance->midi_recall.was_told && self->crashes < MAX_CRASHES)
        return (verdict){NULL, ", without its MIDI programs and controllers", true};
    verdict result = undo_last_changes(self, &node, restarts);
    if (result.values)
        return result;
    const bool tries_own =
        restarts && (node.has_relapsed || is_slow || (is_again && self->crashes == MAX_CRASHES));
    result = go_back_to(&node, own, ", with the preset's own values", restarts);
    if (result.values && tries_own) {
        if (!self->spared || !node.has_relapsed)
            keep(&self->spared, node.now);
        keep(&self->doubts, NULL);
        return result;
    }
    json_decref(result.values);
    if (restarts && !is_slow)
        return (verdict){NULL, "", true};
    return self->spared && json_equal(self->put, node.now)
               ? take_values(&node, self->spared, (verdict){NULL, "", false, WJ_SPARE_ONLY_BYPASS})
               : (verdict){NULL, ""};
}

// The next graph takes its values from the changes, and tells the subscribers.
static void put_back(history *self, wj_node_spec *spec, json_t *changes, const verdict *result)
{
    keep(&spec->disowned, entry_of(changes, spec->name));
    keep(&spec->put_back, result->values);
    (void)wj_changes_put(changes, spec->name, result->values, &(wj_error){0}); // the next record tries again
    spec->sparing = result->sparing;
    keep(&self->put, result->values);
    json_array_clear(self->steps);
    add_step(self, result->values, 0);
}

// The keys in which two of a node's entries differ, as " (gain, mode)".
static wj_phrase say_differences(const wj_node_spec *spec, const json_t *one, const json_t *other)
{
    wj_phrase names = {""};
    for (const wj_param *param = spec->params; other && param->name; param++) {
        const json_t *a = json_object_get(json_object_get(one, "keys"), param->name);
        const json_t *b = json_object_get(json_object_get(other, "keys"), param->name);
        const size_t length = strlen(names.text), end = length > 0 ? length - 1 : 0;
        if (a != b && !json_equal(a, b))
            snprintf(names.text + end, sizeof names.text - end, "%s%s)", length > 0 ? ", " : " (",
                     param->name);
    }
    return names;
}

static void recover(wj_recovery *self, wj_graph *graph, size_t node, wj_state *state, bool is_stopping)
{
    wj_node_spec *spec = &graph->preset->nodes[node];
    wj_instance *instance = graph->vertices[node].instance;
    wj_remote *remote = instance->remote;
    history *found = note_values(self, graph, node, state->changes);
    const suspect failed = {graph, node, entry_of(state->changes, spec->name)};
    const verdict result =
        found ? judge(found, failed, entry_of(state->given, spec->name)) : (verdict){NULL, ""};
    const bool has_other_values = result.values;
    const wj_phrase keys = say_differences(spec, failed.now, result.values);
    if (has_other_values)
        put_back(found, spec, state->changes, &result);
    json_decref(result.values);
    if (found && result.restarts && !is_stopping)
        found->restarts_in_run++;
    self->put_backs += has_other_values;

    const wj_phrase fault = wj_remote_say_fault(remote);
    instance->is_silenced = instance->silence_was_logged = remote->failure_was_seen = true;
    remote->is_given_up = !result.restarts;
    instance->wants_successor = result.restarts || has_other_values;
    wj_log("warning: %s: %s; it %s%s%s", instance->name, fault.text,
           result.restarts && !is_stopping ? "is restarted"
           : instance->output              ? "stays silent until the next load"
                                           : "is out of action until the next load",
           result.words, keys.text);
}

void wj_recovery_poll(wj_recovery *recovery, wj_graph *graph, wj_state *state, uint64_t change_count,
                      bool is_stopping)
{
    const bool looks = graph != recovery->graph || (change_count != recovery->change_count &&
                                                    wj_seconds_since(recovery->looked_ns) > look_every_s);
    if (looks) {
        recovery->graph = graph;
        recovery->change_count = change_count;
        recovery->looked_ns = wj_now_ns();
    }
    for (size_t node = 0; node < graph->preset->node_count; node++) {
        const wj_remote *remote = graph->vertices[node].instance->remote;
        if (!remote)
            continue;
        if (is_stopping) // or the value that has just hung it would be saved
            wj_child_expect_answer(remote->child);
        if (!remote->failure_was_seen && wj_child_has_failed(remote->child))
            recover(recovery, graph, node, state, is_stopping);
        else if (looks)
            note_values(recovery, graph, node, state->changes);
        if (remote->child->notes->lacks_priority && !recovery->has_warned_of_priority) {
            recovery->has_warned_of_priority = true;
            wj_log(
                "warning: the plugins' processes may not run at a real-time priority, so they can be late; "
                "raise `ulimit -r`");
        }
    }
    if (change_count == recovery->change_count)
        recovery->noted_until_ns = wj_now_ns();
}

json_t *wj_recovery_count_restarts(const wj_recovery *recovery)
{
    json_t *counts = json_object();
    for (const history *each = recovery->histories; each; each = each->next)
        if (each->restarts_in_run > 0)
            json_object_set_new(counts, each->name, json_integer(each->restarts_in_run));
    return counts;
}

void wj_recovery_free(wj_recovery *recovery)
{
    for (history *each = NULL; (each = recovery->histories); free(each)) {
        recovery->histories = each->next;
        json_decref(each->steps);
        json_decref(each->doubts);
        json_decref(each->put);
        json_decref(each->spared);
    }
}
