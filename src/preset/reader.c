#include "preset/reader.h"

#include "base/message.h"
#include "formats/text.h"
#include "preset/survey.h"
#include "preset/words.h"

#include <string.h>

enum { MAX_KEYS = 4096, MAX_KEY_LENGTH = 1024 };

static wj_status blame_mark(wj_reader *reader, yaml_mark_t mark)
{
    if (!reader->has_lines)
        return wj_within(reader->error, "%s", reader->name);
    return wj_within(reader->error, "%s:%zu:%zu", reader->name, mark.line + 1, mark.column + 1);
}

static wj_status syntax_error(wj_reader *reader, const yaml_parser_t *parser, const char *text)
{
    // The loader leaves the error unset for some of its failed allocations.
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        return wj_out_of_memory(reader->error);

    yaml_mark_t mark = parser->problem_mark;
    for (size_t i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset && text[i]; i++) {
        mark.line += text[i] == '\n';
        mark.column = text[i] == '\n' ? 0 : mark.column + 1;
    }
    const char *line = text;
    for (size_t i = 0; i < mark.line && strchr(line, '\n'); i++)
        line = strchr(line, '\n') + 1;
    if (line[strspn(line, " ")] == '\t')
        (void)wj_fail(reader->error, WJ_BAD_INPUT,
                      "this line is indented with a tab; YAML takes only spaces");
    else
        (void)wj_fail(reader->error, WJ_BAD_INPUT, "not valid YAML: %s%s%s", parser->problem,
                      parser->context ? " " : "", parser->context ? parser->context : "");
    return blame_mark(reader, mark);
}

static wj_status check_limits(wj_reader *reader, yaml_parser_t *parser, const char *text)
{
    yaml_mark_t mark = {0};
    if (wj_survey(parser, text, &mark, reader->error) == WJ_OK)
        return WJ_OK;
    return parser->error ? syntax_error(reader, parser, text) : blame_mark(reader, mark);
}

static wj_status load(wj_reader *reader, yaml_parser_t *parser, const char *text)
{
    if (!yaml_parser_load(parser, &reader->document))
        return syntax_error(reader, parser, text);
    if (yaml_document_get_root_node(&reader->document))
        return WJ_OK;
    yaml_document_delete(&reader->document);
    return wj_fail(reader->error, WJ_BAD_INPUT, "%s is empty", reader->name);
}

static wj_status run_pass(wj_reader *reader, const char *text,
                          wj_status (*pass)(wj_reader *, yaml_parser_t *, const char *))
{
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return wj_out_of_memory(reader->error);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
    const wj_status status = pass(reader, &parser, text);
    yaml_parser_delete(&parser);
    return status;
}

void wj_yaml_comment_out_fences(char *text)
{
    for (char *fence = text; (fence = strstr(fence, "```")); fence++)
        if (fence == text || fence[-1] == '\n')
            *fence = '#';
}

wj_status wj_reader_parse(wj_reader *reader, const char *text)
{
    WJ_TRY(run_pass(reader, text, check_limits));
    return run_pass(reader, text, load);
}

wj_status wj_reader_fail(wj_reader *reader, const yaml_node_t *node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reader->error->message, sizeof reader->error->message, format, arguments);
    va_end(arguments);
    reader->error->status = WJ_BAD_INPUT;
    return wj_reader_blame(reader, node);
}

wj_status wj_reader_blame(wj_reader *reader, const yaml_node_t *node)
{
    return blame_mark(reader, node->start_mark);
}

wj_status wj_reader_origin(wj_reader *reader, const yaml_node_t *node, const char **origin)
{
    // The defaults of a mapping all have its place.
    if (reader->has_lines && (!reader->last_origin || reader->last_index != node->start_mark.index)) {
        reader->last_index = node->start_mark.index;
        reader->last_origin = wj_arena_print(&reader->preset->arena, "%s:%zu:%zu", reader->name,
                                             node->start_mark.line + 1, node->start_mark.column + 1);
    }
    *origin = reader->has_lines ? reader->last_origin : reader->name;
    return *origin ? WJ_OK : wj_out_of_memory(reader->error);
}

const char *wj_yaml_text(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

const char *wj_yaml_word(const yaml_node_t *node)
{
    if (node->type == YAML_SCALAR_NODE)
        wj_fold_to_ascii((char *)node->data.scalar.value);
    return wj_yaml_text(node);
}

size_t wj_yaml_length(const yaml_node_t *list)
{
    if (list->type != YAML_SEQUENCE_NODE)
        return 1;
    return (size_t)(list->data.sequence.items.top - list->data.sequence.items.start);
}

const yaml_node_t *wj_yaml_item(wj_reader *reader, const yaml_node_t *list, size_t index)
{
    if (list->type != YAML_SEQUENCE_NODE)
        return list;
    return yaml_document_get_node(&reader->document, list->data.sequence.items.start[index]);
}

size_t wj_yaml_pair_count(const yaml_node_t *mapping)
{
    return (size_t)(mapping->data.mapping.pairs.top - mapping->data.mapping.pairs.start);
}

const yaml_node_t *wj_yaml_key(wj_reader *reader, const yaml_node_t *mapping, size_t index)
{
    return yaml_document_get_node(&reader->document, mapping->data.mapping.pairs.start[index].key);
}

const yaml_node_t *wj_yaml_value(wj_reader *reader, const yaml_node_t *mapping, size_t index)
{
    return yaml_document_get_node(&reader->document, mapping->data.mapping.pairs.start[index].value);
}

const yaml_node_t *wj_yaml_find(wj_reader *reader, const yaml_node_t *mapping, const char *key)
{
    for (size_t i = 0; i < wj_yaml_pair_count(mapping); i++)
        if (strcmp(wj_yaml_text(wj_yaml_key(reader, mapping, i)), key) == 0)
            return wj_yaml_value(reader, mapping, i);
    return NULL;
}

wj_status wj_yaml_expect_mapping(wj_reader *reader, const yaml_node_t *node, const char *what)
{
    if (node->type != YAML_MAPPING_NODE)
        return wj_reader_fail(reader, node, "%s must be a mapping of 'key: value'", what);
    if (wj_yaml_pair_count(node) > MAX_KEYS)
        return wj_reader_fail(reader, node, "%s has more than the limit of %d keys", what, MAX_KEYS);
    for (size_t i = 0; i < wj_yaml_pair_count(node); i++) {
        const yaml_node_t *key = wj_yaml_key(reader, node, i);
        if (!wj_yaml_text(key))
            return wj_reader_fail(reader, key, "a key must be a name");
        if (*wj_yaml_text(key) != '/') // a control surface's address stays as it is
            wj_yaml_word(key);
        if (key->data.scalar.length > MAX_KEY_LENGTH)
            return wj_reader_fail(reader, key, "this key is longer than the limit of %d characters",
                                  MAX_KEY_LENGTH);
        if (strcmp(wj_yaml_text(key), "<<") == 0)
            return wj_reader_fail(reader, key, "YAML's merge key '<<' is not supported; write the keys out");
        for (size_t j = 0; j < i; j++) {
            const yaml_node_t *earlier = wj_yaml_key(reader, node, j);
            if (strcmp(wj_yaml_text(earlier), wj_yaml_text(key)) == 0)
                return wj_reader_fail(reader, key, "'%s' is written twice, first on line %zu",
                                      wj_yaml_text(key), earlier->start_mark.line + 1);
        }
    }
    return WJ_OK;
}

static bool is_written(const wj_param *param)
{
    return !(param->flags & WJ_READOUT) && param->type != WJ_MESSAGE;
}

static bool is_known(const char *key, const char *const *words, const wj_param *table)
{
    const wj_param *param = wj_table_match(table, key);
    while (words && *words && strcmp(*words, key) != 0)
        words++;
    return (param && is_written(param)) || (words && *words);
}

const yaml_node_t *wj_yaml_find_row(wj_reader *reader, const yaml_node_t *mapping, const wj_param *table,
                                    const wj_param *param)
{
    for (size_t i = 0; param->labels && i < wj_yaml_pair_count(mapping); i++) {
        const char *key = wj_yaml_text(wj_yaml_key(reader, mapping, i));
        if (wj_param_has_label(param, key) && wj_table_match(table, key) == param)
            return wj_yaml_value(reader, mapping, i);
    }
    return wj_yaml_find(reader, mapping, param->name);
}

// Lists the rows that share the label `key`; or if none has it, and the table is of files, all of them.
static wj_phrase say_candidates(const wj_param *table, const char *key)
{
    wj_phrase sharing = {""}, files = {""};
    for (const wj_param *param = table; param && param->name; param++) {
        const size_t used = strlen(sharing.text), used_by_files = strlen(files.text);
        if (is_written(param) && wj_param_has_label(param, key))
            snprintf(sharing.text + used, sizeof sharing.text - used, "%s%s",
                     used ? ", " : "; several have that label, so write one of: ", param->name);
        if (param->type == WJ_FILE_IN && param->labels)
            snprintf(files.text + used_by_files, sizeof files.text - used_by_files, "%s%s",
                     used_by_files ? ", " : "; it has: ", param->labels[0]);
    }
    return *sharing.text ? sharing : table && !table->name ? (wj_phrase){"; this plugin has none"} : files;
}

static wj_status refuse_key(wj_reader *reader, const yaml_node_t *key, const char *what,
                            const char *const *words, const wj_param *table)
{
    wj_guess guess = {.word = (const char *)key->data.scalar.value};
    for (const wj_param *param = table; param && param->name; param++)
        if (is_written(param))
            wj_guess_offer(&guess, param->name);
    for (const char *const *word = words; word && *word; word++)
        wj_guess_offer(&guess, *word);
    for (const wj_param *param = table; param && param->name; param++)
        for (const char *const *label = param->labels; is_written(param) && label && *label; label++)
            if (wj_table_match(table, *label) == param)
                wj_guess_offer(&guess, *label);
    // In {gain_db: -6,5} the 5 is a key of its own.
    const bool is_fraction = *guess.word >= '0' && *guess.word <= '9';
    return wj_reader_fail(reader, key, "%s has no key '%s'%s%s", what, guess.word,
                          words ? "" : say_candidates(table, guess.word).text,
                          is_fraction ? "; a number has no comma, as in 2.5 or 2400"
                                      : wj_say_guess(&guess).text);
}

wj_status wj_yaml_expect_keys(wj_reader *reader, const yaml_node_t *node, const char *what,
                              const char *const *words, const wj_param *table)
{
    WJ_TRY(wj_yaml_expect_mapping(reader, node, what));
    for (size_t i = 0; i < wj_yaml_pair_count(node); i++) {
        const yaml_node_t *key = wj_yaml_key(reader, node, i);
        const char *text = wj_yaml_text(key);
        if (!is_known(text, words, table))
            return refuse_key(reader, key, what, words, table);
        const wj_param *param = wj_table_match(table, text);
        for (size_t j = 0; param && strcmp(param->name, text) != 0 && j < wj_yaml_pair_count(node); j++) {
            const char *other = wj_yaml_text(wj_yaml_key(reader, node, j));
            if (j != i && (strcmp(other, param->name) == 0 ||
                           (wj_param_has_label(param, other) && wj_table_match(table, other) == param)))
                return wj_reader_fail(reader, key, "'%s' is written twice, also as '%s'", text, other);
        }
    }
    return WJ_OK;
}
