#include "control/pattern.h"

#include "base/message.h"
#include "preset/params.h"

// MATCH_COST is what handling one match takes from the budget, in pairs of characters compared.
enum { MAX_NAME_LENGTH = 255, MATCH_COST = 512 };

// `set` is what lies between [ and ].
static bool is_in_set(const char *set, size_t length, char character)
{
    const bool negated = length > 0 && set[0] == '!';
    bool found = false;
    for (size_t i = negated; i < length; i++) {
        const bool is_range = i + 2 < length && set[i + 1] == '-';
        found |= is_range ? character >= set[i] && character <= set[i + 2] : character == set[i];
        i += is_range ? 2 : 0;
    }
    return found != negated;
}

// Marks where each of the words between { and } would end if it began at `name + at`.
static void follow_words(const char *words, size_t length, const char *name, size_t at, bool *ends)
{
    for (size_t start = 0, word = 0; start <= length; start += word + 1) {
        const char *comma = memchr(words + start, ',', length - start);
        word = comma ? (size_t)(comma - words) - start : length - start;
        if (strncmp(name + at, words + start, word) == 0)
            ends[at + word] = true;
    }
}

// `pattern` is one part, of `length` characters. Following every way of matching at once bounds the time by
// the product of the two lengths: `reached[i]` says that the pattern so far can match i characters.
static bool matches(const char *pattern, size_t length, const char *name)
{
    const size_t size = strnlen(name, MAX_NAME_LENGTH);
    bool reached[MAX_NAME_LENGTH + 1], next[MAX_NAME_LENGTH + 1];
    memset(reached, 0, size + 1);
    reached[0] = true;
    for (const char *step = pattern, *end = pattern + length; step < end;) {
        const char *last = *step == '[' || *step == '{'
                               ? memchr(step, *step == '[' ? ']' : '}', (size_t)(end - step))
                               : step;
        if (!last)
            return false;
        memset(next, 0, size + 1);
        for (size_t at = 0; at <= size; at++) {
            if (*step == '*')
                next[at] = reached[at] || (at > 0 && next[at - 1]);
            else if (reached[at] && *step == '{')
                follow_words(step + 1, (size_t)(last - step - 1), name, at, next);
            else if (reached[at] && at < size)
                next[at + 1] = *step == '[' ? is_in_set(step + 1, (size_t)(last - step - 1), name[at])
                                            : *step == '?' || *step == name[at];
        }
        memcpy(reached, next, size + 1);
        step = last + 1;
    }
    return reached[size];
}

typedef struct search {
    const wj_preset *preset;
    size_t *budget;
    wj_address_visitor *visit;
    void *context;
    wj_error *error;
} search;

static wj_status spend(const search *self, size_t cost)
{
    *self->budget -= cost < *self->budget ? cost : *self->budget;
    return *self->budget > 0 ? WJ_OK
                             : wj_fail(self->error, WJ_BAD_INPUT, "the pattern reaches too many addresses");
}

wj_status wj_pattern_try(const char *pattern, size_t length, const char *name, size_t *budget, bool *is_match,
                         wj_error *error)
{
    *is_match = matches(pattern, length, name);
    return spend(&(search){.budget = budget, .error = error},
                 (length + 1) * (strlen(name) + 8) + (*is_match ? MATCH_COST : 0));
}

static wj_status search_below(const search *self, const wj_target *target, const char *pattern,
                              const char *address);

// Tries one name against the next part of `pattern`, which starts with its slash. `target` is NULL where the
// name has nothing below it.
static wj_status try_name(const search *self, const wj_target *target, const char *pattern,
                          const char *address, const char *name)
{
    const size_t length = strcspn(++pattern, "/");
    WJ_TRY(spend(self, (length + 1) * (strlen(name) + 8)));
    if (!matches(pattern, length, name))
        return WJ_OK;
    wj_phrase longer;
    snprintf(longer.text, sizeof longer.text, "%s/%s", address, name);
    if (pattern[length])
        return target ? search_below(self, target, pattern + length, longer.text) : WJ_OK;
    if (target && !target->param)
        return WJ_OK; // a node itself takes no message
    WJ_TRY(spend(self, MATCH_COST));
    return self->visit(self->context, longer.text);
}

static wj_status search_node(const search *self, size_t node, const char *pattern, const char *address)
{
    const wj_node_spec *spec = &self->preset->nodes[node];
    for (size_t row = 0; row < spec->rows; row++) {
        const wj_target key = wj_preset_target(self->preset, node, row);
        WJ_TRY(try_name(self, &key, pattern, address, key.param->name));
    }
    // A reset must be spelled out, or /level/* would reset the node as well as set its keys.
    return spec->plugin->output == WJ_PORT_SIGNAL && strcmp(pattern, "/reset") == 0
               ? try_name(self, NULL, pattern, address, "reset")
               : WJ_OK;
}

static wj_status search_below(const search *self, const wj_target *target, const char *pattern,
                              const char *address)
{
    if (!target->param)
        return search_node(self, target->node, pattern, address);
    const size_t children = wj_target_children(target);
    const size_t parts =
        wj_target_has_numbers(target) && wj_param_has_parts(target->param) ? target->value->count : 0;
    for (size_t i = 0; i < children + parts; i++) {
        const wj_target child = children ? wj_target_child(target, i) : *target;
        char number[24];
        snprintf(number, sizeof number, "%zu", i + 1);
        WJ_TRY(try_name(self, children ? &child : NULL, pattern, address,
                        children && !child.is_item ? child.param->name : number));
    }
    return WJ_OK;
}

wj_status wj_pattern_expand(const wj_preset *preset, const char *pattern, size_t *budget,
                            wj_address_visitor *visit, void *context, wj_error *error)
{
    for (const char *open = strpbrk(pattern, "[{"); open; open = strpbrk(open, "[{")) {
        const char bracket = *open;
        open += strcspn(open, bracket == '[' ? "]/" : "}/");
        if (*open == '/' || !*open)
            return wj_fail(error, WJ_BAD_INPUT, "the pattern has a '%c' that is not closed", bracket);
    }
    const search self = {preset, budget, visit, context, error};
    for (size_t node = 0; node < preset->node_count; node++)
        if (!preset->nodes[node].is_implied)
            WJ_TRY(try_name(&self, &(wj_target){.node = node}, pattern, "", preset->nodes[node].name));
    return WJ_OK;
}
