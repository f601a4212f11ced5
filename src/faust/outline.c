#include "faust/outline.h"

#include "base/message.h"
#include "formats/text.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>

// A few ends follow the last token, so that a reader may look ahead.
enum { ENDS = 16, MAX_DEPTH = 4096, MAX_WORDS = 1 << 26 };

const wj_token wj_faust_main_struct = {"mydsp", 5, WJ_TOKEN_WORD};

wj_status wj_faust_refuse_token(const wj_token *token, wj_error *error)
{
    return wj_fail(error, WJ_FAILED, "this version of Faust writes C that warpjack cannot read, at '%.*s'",
                   (int)strcspn(token->text, "\n") % 60, token->text);
}

// Faust quotes the user's texts in its comments as they are, so a comment does not end within quotes.
static const char *skip_comment(const char *text)
{
    for (text += 2; *text && strncmp(text, "*/", 2) != 0; text++)
        if (*text == '"' && strchr(text + 1, '"'))
            text = strchr(text + 1, '"');
    return *text ? text + 2 : text;
}

// Its directives go too: the includes are the user's, and the rest is the same for every program.
static const char *skip_blanks(const char *text)
{
    for (;;) {
        text += strspn(text, " \t\r\n");
        if (*text == '#' || strncmp(text, "//", 2) == 0)
            text += strcspn(text, "\n");
        else if (strncmp(text, "/*", 2) == 0)
            text = skip_comment(text);
        else
            return text;
    }
}

// Returns what follows the token.
static const char *cut_token(const char *text, wj_token *token)
{
    static const char *const pairs[] = {"->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", NULL};
    const char *end = NULL;
    *token = (wj_token){text, 1, WJ_TOKEN_SIGN};
    if (*text == '"' && (end = strchr(text + 1, '"'))) {
        *token = (wj_token){text + 1, (int)(end - text) - 1, WJ_TOKEN_STRING};
        return end + 1;
    }
    end = text + 1;
    if (isalnum((unsigned char)*text) || *text == '_') {
        const bool is_number = isdigit((unsigned char)*text);
        token->kind = is_number ? WJ_TOKEN_NUMBER : WJ_TOKEN_WORD;
        while (isalnum((unsigned char)*end) || *end == '_' ||
               (is_number && (*end == '.' || ((*end == '+' || *end == '-') && end[-1] == 'e'))))
            end++;
    }
    for (const char *const *pair = pairs; *pair; pair++)
        end += strncmp(text, *pair, 2) == 0;
    token->length = (int)(end - text);
    return end;
}

static wj_status match_brackets(wj_token *tokens, wj_error *error)
{
    static const char openers[] = "([{", closers[] = ")]}";
    wj_token *open[MAX_DEPTH];
    size_t depth = 0;
    for (wj_token *token = tokens; token->kind; token++) {
        const char *closer = token->kind == WJ_TOKEN_SIGN ? strchr(closers, *token->text) : NULL;
        if (token->kind == WJ_TOKEN_SIGN && strchr(openers, *token->text)) {
            if (depth == MAX_DEPTH)
                return wj_fail(error, WJ_BAD_INPUT, "an expression is nested more than %d deep", MAX_DEPTH);
            open[depth++] = token;
        } else if (closer) {
            if (depth == 0 || *open[depth - 1]->text != openers[closer - closers])
                return wj_faust_refuse_token(token, error);
            open[--depth]->closer = token;
        }
    }
    return depth ? wj_faust_refuse_token(open[depth - 1], error) : WJ_OK;
}

static wj_status cut_tokens(wj_faust_outline *self, const char *c, wj_error *error)
{
    size_t count = 0;
    for (const char *text = c; *(text = skip_blanks(text)); count++)
        text = cut_token(text, &(wj_token){0});
    if (!(self->tokens = calloc(count + ENDS, sizeof *self->tokens)))
        return wj_out_of_memory(error);
    for (size_t i = 0; i < count + ENDS; i++) {
        c = skip_blanks(c);
        self->tokens[i].text = c;
        if (i < count)
            c = cut_token(c, &self->tokens[i]);
    }
    return match_brackets(self->tokens, error);
}

static int compare_tokens(const wj_token *a, const wj_token *b)
{
    if (!a || !b)
        return (a != NULL) - (b != NULL);
    return a->length != b->length ? a->length - b->length : memcmp(a->text, b->text, (size_t)a->length);
}

static int compare_variables(const void *first, const void *second)
{
    const wj_faust_variable *a = first, *b = second;
    const int order = compare_tokens(a->name, b->name);
    return order ? order : compare_tokens(a->owner, b->owner);
}

wj_faust_variable *wj_faust_find_variable(const wj_faust_outline *outline, const wj_token *owner,
                                          const wj_token *name)
{
    wj_faust_variable **found =
        tfind(&(wj_faust_variable){.name = name, .owner = owner}, &outline->index, compare_variables);
    return found ? *found : NULL;
}

const wj_faust_function *wj_faust_find_function(const wj_faust_outline *outline, const char *name)
{
    const wj_faust_function *function = outline->functions;
    while (function && !wj_token_is(function->name, name))
        function = function->next;
    return function;
}

// Reads "float fRec0[2];" or "int iWave0[2] = {1, 2};", and moves `*at` behind it.
static wj_status read_variable(wj_faust_outline *self, const wj_token *owner, const wj_token **at,
                               wj_error *error)
{
    const wj_token *type = *at, *name = type + 1, *next = name + 1;
    const bool is_array = wj_token_is(next, "["), is_int = wj_token_is(type, "int");
    size_t size = 1;
    if (wj_token_is(type, "Soundfile"))
        return wj_fail(error, WJ_BAD_INPUT, "'soundfile' cannot be used; feed the node from a 'play'");
    if (name->kind != WJ_TOKEN_WORD ||
        !(is_int || wj_token_is(type, "float") || wj_token_is(type, "FAUSTFLOAT")))
        return wj_faust_refuse_token(type, error);
    if (is_array && (!wj_parse_count(next[1].text, (size_t)next[1].length, MAX_WORDS, &size) || size == 0))
        return wj_fail(error, WJ_BAD_INPUT, "a delay or a table must have 1 to %d samples", MAX_WORDS);
    next = is_array ? next->closer + 1 : next;
    const wj_token *items = !owner && wj_token_is(next, "=") && wj_token_is(next + 1, "{") ? next + 1 : NULL;
    next = items ? items->closer + 1 : next;
    if (!wj_token_is(next, ";"))
        return wj_faust_refuse_token(next, error);
    wj_faust_variable *variable = wj_arena_allocate(&self->arena, 1, sizeof *variable);
    if (!variable)
        return wj_out_of_memory(error);
    *variable = (wj_faust_variable){
        self->variables, name,           owner, is_int ? "int" : "float",
        is_array,        (uint32_t)size, items, self->variables ? self->variables->number + 1 : 0};
    self->variables = variable;
    *at = next + 1;
    return tsearch(variable, &self->index, compare_variables) ? WJ_OK : wj_out_of_memory(error);
}

// Reads "typedef struct {...} NAME;".
static wj_status read_struct(wj_faust_outline *self, const wj_token **at, wj_error *error)
{
    const wj_token *end = (*at)[2].closer;
    if (!wj_token_is(*at + 2, "{") || !wj_token_is(end + 2, ";"))
        return wj_faust_refuse_token(*at, error);
    for (const wj_token *field = *at + 3; field < end;)
        WJ_TRY(read_variable(self, end + 1, &field, error));
    *at = end + 3;
    return WJ_OK;
}

wj_status wj_faust_outline_read(wj_faust_outline *outline, const char *c, wj_error *error)
{
    *outline = (wj_faust_outline){0};
    WJ_TRY(cut_tokens(outline, c, error));
    wj_faust_function **last = &outline->functions;
    for (const wj_token *at = outline->tokens; at->kind;) {
        const wj_token *name = at + 1 + wj_token_is(at + 1, "*");
        if (wj_token_is(at, "static") || wj_token_is(at, "const") || wj_token_is(at, "}")) {
            at++;
        } else if (wj_token_is(at, "extern")) {
            at += 3; // "C" {
        } else if (wj_token_is(at, "typedef")) {
            WJ_TRY(read_struct(outline, &at, error));
        } else if (wj_token_is(name + 1, "(") && wj_token_is(name[1].closer + 1, "{")) {
            if (!(*last = wj_arena_allocate(&outline->arena, 1, sizeof **last)))
                return wj_out_of_memory(error);
            (*last)->name = name;
            at = wj_faust_body(*last)->closer + 1;
            last = &(*last)->next;
        } else {
            WJ_TRY(read_variable(outline, NULL, &at, error));
        }
    }
    return WJ_OK;
}

void wj_faust_outline_free(wj_faust_outline *outline)
{
    wj_arena_tree_free(outline->index);
    wj_arena_free(&outline->arena);
    free(outline->tokens);
}
