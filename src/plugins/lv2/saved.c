// Finds a state in the files that other hosts save. lilv reads it, but must be told its subject, and would
// print a syntax error and carry on with half a state. So each file is first looked through with serd.
#include "plugins/lv2/state.h"

#include "base/message.h"
#include "formats/file.h"

#include <serd/serd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { URI_BYTES = 3 * PATH_MAX, MAX_DEPTH = 64 };

typedef struct survey {
    const char *plugin;
    const char *wanted; // the subject to take, if the file has it; or ""
    SerdEnv *prefixes;
    bool is_broken;
    unsigned broken_line;
    unsigned depth;  // of the brackets that are open
    bool is_tangled; // see keeps_to_a_tree
    bool has_several;
    char subject[URI_BYTES];  // of a state for the plugin
    char see_also[URI_BYTES]; // of `wanted`
    wj_phrase other_plugin;
} survey;

static SerdStatus take_base(void *context, const SerdNode *uri)
{
    return serd_env_set_base_uri(((survey *)context)->prefixes, uri);
}

static SerdStatus take_prefix(void *context, const SerdNode *name, const SerdNode *uri)
{
    return serd_env_set_prefix(((survey *)context)->prefixes, name, uri);
}

static SerdStatus take_error(void *context, const SerdError *error)
{
    survey *self = context;
    self->broken_line = self->is_broken ? self->broken_line : error->line;
    self->is_broken = true;
    return SERD_SUCCESS;
}

static void note(survey *self, const char *subject, const char *predicate, const char *object)
{
    if (strcmp(predicate, LILV_NS_RDFS "seeAlso") == 0 && strcmp(subject, self->wanted) == 0)
        snprintf(self->see_also, sizeof self->see_also, "%s", object);
    if (strcmp(predicate, LV2_CORE__appliesTo) != 0)
        return;
    if (strcmp(object, self->plugin) != 0) {
        snprintf(self->other_plugin.text, sizeof self->other_plugin.text, "%s", object);
    } else if (!*self->subject || strcmp(self->subject, self->wanted) != 0) {
        self->has_several |= *self->subject && strcmp(self->subject, subject) != 0;
        self->has_several &= strcmp(subject, self->wanted) != 0;
        snprintf(self->subject, sizeof self->subject, "%s", subject);
    }
}

static SerdStatus take_end(void *context, const SerdNode *node)
{
    (void)node;
    survey *self = context;
    self->depth -= self->depth > 0;
    return SERD_SUCCESS;
}

// serd and lilv follow nested values by recursion, until the stack overflows. So there may be neither too
// many brackets, nor a value that is named by a label, which could be its own part.
static bool keeps_to_a_tree(survey *self, SerdStatementFlags flags, const SerdNode *predicate,
                            const SerdNode *object)
{
    const bool goes_on =
        flags & SERD_LIST_CONT && strcmp((const char *)predicate->buf, LILV_NS_RDF "rest") == 0;
    const bool opens = flags & (SERD_ANON_O_BEGIN | SERD_LIST_O_BEGIN);
    self->depth += opens + !!(flags & (SERD_ANON_S_BEGIN | SERD_LIST_S_BEGIN));
    if (goes_on && object->type != SERD_BLANK)
        take_end(self, object);
    return self->depth <= MAX_DEPTH &&
           (object->type != SERD_BLANK || opens || goes_on || flags & SERD_EMPTY_O);
}

static SerdStatus take_statement(void *context, SerdStatementFlags flags, const SerdNode *graph,
                                 const SerdNode *subject, const SerdNode *predicate, const SerdNode *object,
                                 const SerdNode *datatype, const SerdNode *language)
{
    (void)graph, (void)language;
    survey *self = context;
    self->is_tangled |= !keeps_to_a_tree(self, flags, predicate, object);
    if (self->is_tangled)
        return SERD_ERR_BAD_SYNTAX;
    const SerdNode *written[] = {subject, predicate, object, datatype};
    SerdNode uris[4] = {0};
    for (size_t i = 0; i < 4 && written[i]; i++) {
        uris[i] = serd_env_expand_node(self->prefixes, written[i]);
        self->is_broken |= written[i]->type == SERD_CURIE && !uris[i].buf;
    }
    if (uris[0].buf && uris[1].buf && uris[2].buf)
        note(self, (const char *)uris[0].buf, (const char *)uris[1].buf, (const char *)uris[2].buf);
    for (size_t i = 0; i < 4; i++)
        serd_node_free(&uris[i]);
    return SERD_SUCCESS;
}

// `path` is absolute.
static wj_status look_through(survey *self, const char *path, wj_error *error)
{
    int fd = -1;
    WJ_TRY(wj_input_open(path, &fd, &(uint64_t){0}, error));
    close(fd);
    SerdNode uri = serd_node_new_file_uri((const uint8_t *)path, NULL, NULL, true);
    self->prefixes = serd_env_new(&uri);
    SerdReader *reader =
        serd_reader_new(SERD_TURTLE, self, NULL, take_base, take_prefix, take_statement, take_end);
    const bool has_memory = uri.buf && self->prefixes && reader;
    if (has_memory) {
        serd_reader_set_strict(reader, true);
        serd_reader_set_error_sink(reader, take_error, self);
        const SerdStatus status = serd_reader_read_file(reader, uri.buf);
        self->is_broken |= status > SERD_FAILURE;
    }
    serd_reader_free(reader);
    serd_env_free(self->prefixes);
    serd_node_free(&uri);
    if (!has_memory)
        return wj_out_of_memory(error);
    if (self->is_tangled)
        return wj_fail(error, WJ_BAD_INPUT,
                       "%s must nest its values in brackets, at most %d deep, and name none as _:label", path,
                       MAX_DEPTH);
    if (self->is_broken && self->broken_line)
        return wj_fail(error, WJ_BAD_INPUT, "%s is not an LV2 state: line %u is not Turtle", path,
                       self->broken_line);
    if (self->is_broken)
        return wj_fail(error, WJ_BAD_INPUT, "%s is not an LV2 state: it is not valid Turtle", path);
    if (!*self->subject && *self->other_plugin.text)
        return wj_fail(error, WJ_BAD_INPUT, "%s is a state of '%s', not of %s", path, self->other_plugin.text,
                       self->plugin);
    if (!*self->subject)
        return wj_fail(error, WJ_BAD_INPUT, "%s holds no LV2 state", path);
    if (self->has_several)
        return wj_fail(error, WJ_BAD_INPUT,
                       "%s holds several states; name one's own file, or put the bundle on LV2_PATH and use "
                       "preset",
                       path);
    return WJ_OK;
}

// Finds the file that a manifest points to, which must lie in its bundle.
static wj_status follow(wj_lv2_state *state, const char *uri, wj_error *error)
{
    char folder[PATH_MAX], bundle[PATH_MAX];
    char *path = lilv_file_uri_parse(uri, NULL);
    wj_path_split(state->index, folder);
    const bool is_found = path && realpath(folder, bundle) &&
                          wj_file_find_within(bundle, bundle, path, state->path, &(wj_error){0}) == WJ_OK;
    lilv_free(path);
    return is_found ? WJ_OK
                    : wj_fail(error, WJ_BAD_INPUT, "%s points to '%s', which is not a file in its folder",
                              state->index, uri);
}

wj_status wj_lv2_read_saved(wj_lv2_state *state, const wj_lv2_model *model, const char *name, wj_error *error)
{
    char index[PATH_MAX + sizeof "/manifest.ttl"];
    snprintf(index, sizeof index, "%s%s", name, wj_is_folder(name) ? "/manifest.ttl" : "");
    WJ_TRY(wj_lv2_absolute_path(index, state->index, error));
    if (!realpath(state->index, state->path)) // then reading it says why
        memcpy(state->path, state->index, sizeof state->path);

    survey first = {model->plugin.name, ""}, second = {model->plugin.name, first.subject}, third = second;
    const char *subject = first.subject;
    WJ_TRY(look_through(&first, state->path, error));
    const char *file_name = wj_path_split(state->index, (char[PATH_MAX]){0});
    if (strcmp(file_name, "manifest.ttl") == 0)
        WJ_TRY(look_through(&second, state->path, error));
    if (*second.see_also) {
        WJ_TRY(follow(state, second.see_also, error));
        WJ_TRY(look_through(&third, state->path, error));
        subject = third.subject;
    }
    LilvNode *node = lilv_new_uri(wj_lv2_world(), subject);
    state->lilv = node ? lilv_state_new_from_file(wj_lv2_world(), &wj_lv2_map, node, state->path) : NULL;
    lilv_node_free(node);
    return state->lilv ? WJ_OK : wj_fail(error, WJ_BAD_INPUT, "cannot read the state in %s", state->path);
}
