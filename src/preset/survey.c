#include "preset/survey.h"

#include "base/arena.h"
#include "base/message.h"

#include <ctype.h>
#include <string.h>

// libyaml's time is quadratic in each of these.
enum { MAX_DEPTH = 32, MAX_ANCHORS = 1024, MAX_TAG_LINES = 32 };
// The reader counts values, and so bounds the work on short texts. What texts have beyond that length is
// counted here, again for each alias. A file without aliases or tags cannot reach the limit.
enum { SHORT_TEXT_BYTES = 64, MAX_TEXT_BYTES = 50 * 1000 * 1000 };

// An anchor on long texts.
typedef struct anchor {
    struct anchor *next;
    const char *name;
    size_t text_bytes;
} anchor;

// A list or mapping that has not ended yet.
typedef struct level {
    const char *anchor; // or NULL
    size_t text_bytes_before;
    bool is_list;
    size_t items;
} level;

typedef struct survey {
    wj_error *error;
    wj_arena arena;
    anchor *anchors;
    level levels[MAX_DEPTH + 1]; // the first is the document
    int depth, anchor_count, documents;
    size_t text_bytes;
} survey;

// The parser takes all directives in one step, so they are counted before it starts.
static wj_status count_tag_lines(const char *text, yaml_mark_t *mark, wj_error *error)
{
    int count = 0;
    for (const char *at = strstr(text, "%TAG"); at; at = strstr(at + 1, "%TAG")) {
        if ((at > text && isprint((unsigned char)at[-1])) || ++count <= MAX_TAG_LINES)
            continue;
        for (*mark = (yaml_mark_t){0}; text < at; text++)
            mark->line += *text == '\n';
        return wj_fail(error, WJ_BAD_INPUT, "more than the limit of %d %%TAG lines", MAX_TAG_LINES);
    }
    return WJ_OK;
}

static size_t long_part(const yaml_char_t *text)
{
    const size_t length = text ? strlen((const char *)text) : 0;
    return length > SHORT_TEXT_BYTES ? length - SHORT_TEXT_BYTES : 0;
}

static wj_status count_item(survey *self, size_t text_bytes)
{
    level *around = &self->levels[self->depth];
    self->text_bytes += text_bytes;
    if (around->is_list && ++around->items > WJ_MAX_CHANNELS)
        return wj_fail(self->error, WJ_BAD_INPUT, "this list is longer than the limit of %d",
                       WJ_MAX_CHANNELS);
    if (self->text_bytes > MAX_TEXT_BYTES)
        return wj_fail(self->error, WJ_BAD_INPUT,
                       "with aliases and tags written out, the texts pass the limit of %s",
                       wj_say_bytes(MAX_TEXT_BYTES).text);
    return WJ_OK;
}

static wj_status take_alias(survey *self, const char *name)
{
    const anchor *found = self->anchors;
    while (found && strcmp(found->name, name) != 0)
        found = found->next;
    return count_item(self, found ? found->text_bytes : 0);
}

static wj_status begin_node(survey *self, const yaml_char_t *name, size_t text_bytes, level *node)
{
    *node = (level){.text_bytes_before = self->text_bytes};
    if (name && ++self->anchor_count > MAX_ANCHORS)
        return wj_fail(self->error, WJ_BAD_INPUT, "more than the limit of %d anchors", MAX_ANCHORS);
    if (name && !(node->anchor = wj_arena_print(&self->arena, "%s", (const char *)name)))
        return wj_out_of_memory(self->error);
    return count_item(self, text_bytes);
}

static wj_status end_node(survey *self, const level *node)
{
    if (!node->anchor || self->text_bytes == node->text_bytes_before)
        return WJ_OK;
    anchor *added = wj_arena_allocate(&self->arena, 1, sizeof *added);
    if (!added)
        return wj_out_of_memory(self->error);
    *added = (anchor){self->anchors, node->anchor, self->text_bytes - node->text_bytes_before};
    self->anchors = added;
    return WJ_OK;
}

static wj_status take_scalar(survey *self, const yaml_event_t *event)
{
    level node;
    if (self->documents > 1 && event->data.scalar.length > 0)
        return wj_fail(self->error, WJ_BAD_INPUT, "a second YAML document; a preset has only one");
    WJ_TRY(begin_node(self, event->data.scalar.anchor,
                      long_part(event->data.scalar.value) + long_part(event->data.scalar.tag), &node));
    return end_node(self, &node);
}

static wj_status descend(survey *self, const yaml_char_t *name, const yaml_char_t *tag, bool is_list)
{
    if (self->depth == MAX_DEPTH)
        return wj_fail(self->error, WJ_BAD_INPUT, "nested deeper than the limit of %d levels", MAX_DEPTH);
    WJ_TRY(begin_node(self, name, long_part(tag), &self->levels[self->depth + 1]));
    self->levels[++self->depth].is_list = is_list;
    return WJ_OK;
}

static wj_status take_event(survey *self, const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_DOCUMENT_START_EVENT:
        self->documents++;
        return WJ_OK;
    case YAML_ALIAS_EVENT:
        return take_alias(self, (const char *)event->data.alias.anchor);
    case YAML_SCALAR_EVENT:
        return take_scalar(self, event);
    case YAML_SEQUENCE_START_EVENT:
        return descend(self, event->data.sequence_start.anchor, event->data.sequence_start.tag, true);
    case YAML_MAPPING_START_EVENT:
        return descend(self, event->data.mapping_start.anchor, event->data.mapping_start.tag, false);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        return end_node(self, &self->levels[self->depth--]);
    default:
        return WJ_OK;
    }
}

wj_status wj_survey(yaml_parser_t *parser, const char *text, yaml_mark_t *mark, wj_error *error)
{
    survey self = {error};
    wj_status status = count_tag_lines(text, mark, error);
    for (bool has_ended = false; status == WJ_OK && !has_ended;) {
        yaml_event_t event;
        status = yaml_parser_parse(parser, &event) ? take_event(&self, &event) : WJ_BAD_INPUT;
        has_ended = event.type == YAML_STREAM_END_EVENT;
        *mark = event.start_mark;
        yaml_event_delete(&event);
    }
    wj_arena_free(&self.arena);
    return status;
}
