#include "preset/import/camilla.h"

#include "formats/file.h"
#include "formats/text.h"

#include <math.h>
#include <string.h>

static void refuse(wj_camilla *c, const char *key, const char *why)
{
    if (c->draft->error->status == WJ_OK)
        (void)wj_draft_fail(c->draft, "'%s' %s", key, why);
}

const yaml_node_t *wj_camilla_find(wj_camilla *c, const yaml_node_t *mapping, const char *key)
{
    const yaml_node_t *node = mapping ? wj_yaml_find(c->reader, mapping, key) : NULL;
    if (node)
        c->is_read[node - c->reader->document.nodes.start] = true;
    const char *text = node ? wj_yaml_text(node) : NULL;
    const bool is_null = text && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                         (!*text || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0);
    return is_null ? NULL : node;
}

const yaml_node_t *wj_camilla_mapping(wj_camilla *c, const yaml_node_t *node, const char *what,
                                      const char *const *keys)
{
    if (!node)
        refuse(c, what, "is missing");
    if (!node || c->draft->error->status != WJ_OK)
        return NULL;
    const wj_status status = keys ? wj_yaml_expect_keys(c->reader, node, what, keys, NULL)
                                  : wj_yaml_expect_mapping(c->reader, node, what);
    return status == WJ_OK ? node : NULL;
}

const char *wj_camilla_text(wj_camilla *c, const yaml_node_t *mapping, const char *key, const char *otherwise)
{
    const yaml_node_t *node = wj_camilla_find(c, mapping, key);
    const char *text = node ? wj_yaml_text(node) : otherwise;
    if (!text)
        refuse(c, key, node ? "takes a text" : "is missing");
    return text ? text : "";
}

static double number_of(wj_camilla *c, const yaml_node_t *node, const char *key)
{
    double number = 0;
    if (wj_yaml_text(node) && wj_parse_number(wj_yaml_text(node), &number))
        return number;
    refuse(c, key, "takes numbers");
    return 0;
}

double wj_camilla_number(wj_camilla *c, const yaml_node_t *mapping, const char *key, double otherwise)
{
    const yaml_node_t *node = wj_camilla_find(c, mapping, key);
    if (!node && isnan(otherwise))
        refuse(c, key, "is missing");
    return node ? number_of(c, node, key) : isnan(otherwise) ? 0 : otherwise;
}

static size_t as_count(wj_camilla *c, const char *key, double number, size_t most)
{
    if (number >= 0 && number <= (double)most && number == floor(number))
        return (size_t)number;
    refuse(c, key, wj_draft_text(c->draft, "must be a whole number from 0 to %zu, not %.10g", most, number));
    return 0;
}

size_t wj_camilla_count(wj_camilla *c, const yaml_node_t *mapping, const char *key, size_t most,
                        double otherwise)
{
    return as_count(c, key, wj_camilla_number(c, mapping, key, otherwise), most);
}

bool wj_camilla_is_on(wj_camilla *c, const yaml_node_t *mapping, const char *key)
{
    const char *text = wj_camilla_text(c, mapping, key, "false");
    if (strcasecmp(text, "true") != 0 && strcasecmp(text, "false") != 0)
        refuse(c, key, "takes true or false");
    return strcasecmp(text, "true") == 0;
}

double wj_camilla_gain(wj_camilla *c, const yaml_node_t *mapping, double otherwise)
{
    const char *scale = wj_camilla_text(c, mapping, "scale", "dB");
    const bool is_linear = strcmp(scale, "linear") == 0;
    if (!is_linear && strcmp(scale, "dB") != 0)
        refuse(c, "scale", "takes dB or linear");
    const double gain = wj_camilla_number(c, mapping, "gain", otherwise);
    return (is_linear ? gain : pow(10, gain / 20)) * (wj_camilla_is_on(c, mapping, "inverted") ? -1 : 1);
}

const double *wj_camilla_numbers(wj_camilla *c, const yaml_node_t *mapping, const char *key, size_t *count)
{
    const yaml_node_t *list = wj_camilla_find(c, mapping, key);
    *count = list ? wj_yaml_length(list) : 0;
    double *numbers = wj_arena_allocate(&c->draft->import->arena, *count + 1, sizeof *numbers);
    if (!numbers) {
        *count = 0;
        (void)wj_out_of_memory(c->draft->error);
    }
    for (size_t i = 0; i < *count; i++)
        numbers[i] = number_of(c, wj_yaml_item(c->reader, list, i), key);
    return numbers;
}

size_t wj_camilla_channels(wj_camilla *c, const yaml_node_t *mapping, const char *key, bool *is_on)
{
    size_t count = 0;
    const double *numbers = wj_camilla_numbers(c, mapping, key, &count);
    for (size_t i = 0; i < count; i++) {
        const size_t channel = as_count(c, key, numbers[i], c->channels - 1);
        if (is_on[channel])
            refuse(c, key, "has a channel twice");
        is_on[channel] = true;
    }
    return count;
}

void wj_camilla_note_unread_keys(wj_camilla *c, const wj_camilla_part *part)
{
    for (size_t i = 0; i < wj_yaml_pair_count(part->parameters); i++) {
        const yaml_node_t *value = wj_yaml_value(c->reader, part->parameters, i);
        const char *key = wj_yaml_text(wj_yaml_key(c->reader, part->parameters, i));
        if (!c->is_read[value - c->reader->document.nodes.start] && wj_camilla_find(c, part->parameters, key))
            wj_draft_note(c->draft, "'%s' has no effect on the filter '%s'", key, part->name);
    }
}

static const char *replace(wj_draft *draft, const char *text, const char *token, const char *value)
{
    for (const char *at = NULL; strlen(text) < PATH_MAX && (at = strstr(text, token));)
        text = wj_draft_text(draft, "%.*s%s%s", (int)(at - text), text, value, at + strlen(token));
    return text;
}

const char *wj_camilla_fill_in(wj_camilla *c, const char *text, const char *rate)
{
    return replace(c->draft, replace(c->draft, text, "$samplerate$", rate), "$channels$",
                   wj_say_number((double)c->draft->inputs).text);
}
