#include "preset/import/brutefir_syntax.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TOKENS = 1 << 18 };

// These return what follows the token, or NULL if it is malformed.

static char *read_string(char *at, wj_bf_token *token, uint32_t *line)
{
    char *end = ++at;
    token->kind = WJ_BF_STRING;
    token->text = at;
    for (; *at != '"'; at++) {
        const bool is_escaped = *at == '\\';
        at += is_escaped;
        if (!*at)
            return NULL;
        *line += *at == '\n';
        *end++ = (char)(is_escaped && *at == 'n' ? '\n' : is_escaped && *at == 't' ? '\t' : *at);
    }
    *end = '\0';
    return at + 1;
}

static char *read_token(wj_draft *draft, char *at, wj_bf_token *token, uint32_t *line)
{
    char *end = at;
    *token = (wj_bf_token){*at, *line, ""};
    if (*at == '"')
        return read_string(at, token, line);
    if (strchr("{},/;", *at))
        return at + 1;
    if (!isalpha((unsigned char)*at)) {
        token->kind = WJ_BF_NUMBER;
        token->number = strtod(at, &end);
        return end > at && isfinite(token->number) ? end : NULL;
    }
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    token->kind = *end == ':' ? WJ_BF_KEY : WJ_BF_WORD;
    token->text = wj_draft_text(draft, "%.*s", (int)(end - at), at);
    return end + (*end == ':');
}

// What is wrong with a token of this kind after the one before, or NULL.
static const char *find_fault(char before, char kind, int *depth)
{
    const bool begins = before == ';' || before == '{';
    *depth += (kind == '{') - (kind == '}');
    if (*depth < 0)
        return "this brace closes nothing";
    if (kind == WJ_BF_KEY || kind == '}' || kind == WJ_BF_END)
        return !begins                           ? "a semicolon is missing before this"
               : kind == WJ_BF_END && *depth > 0 ? "a brace is still open"
                                                 : NULL;
    return begins && kind != WJ_BF_WORD ? "a setting or a structure should begin here" : NULL;
}

wj_status wj_bf_read(wj_draft *draft, const char *path, char *text, const wj_bf_token **tokens)
{
    const size_t room = strnlen(text, MAX_TOKENS) + 1;
    wj_bf_token *token = wj_arena_allocate(&draft->import->arena, room, sizeof *token);
    if (!(*tokens = token))
        return wj_out_of_memory(draft->error);
    uint32_t line = 1;
    int depth = 0;
    for (char before = ';'; before != WJ_BF_END; before = token++->kind) {
        for (; isspace((unsigned char)*text) || *text == '#'; text += *text == '#' ? strcspn(text, "\n") : 1)
            line += *text == '\n';
        if (token == *tokens + room)
            return wj_fail(draft->error, WJ_BAD_INPUT, "%s has more than the limit of %d words and signs",
                           path, MAX_TOKENS);
        token->line = line;
        token->text = "";
        if (*text)
            text = read_token(draft, text, token, &line);
        const char *fault =
            text ? find_fault(before, token->kind, &depth) : "this is no number, word or closed string";
        if (fault)
            return wj_fail(draft->error, WJ_BAD_INPUT, "%s:%u: %s", path, token->line, fault);
    }
    return WJ_OK;
}

bool wj_bf_is_statement(const wj_bf_token *token)
{
    return token && (token->kind == WJ_BF_KEY || token->kind == WJ_BF_WORD);
}

const wj_bf_token *wj_bf_skip_braces(const wj_bf_token *brace)
{
    int depth = 0;
    do
        depth += (brace->kind == '{') - (brace->kind == '}');
    while (brace++, depth > 0);
    return brace;
}

const wj_bf_token *wj_bf_next(const wj_bf_token *statement)
{
    while (statement->kind != ';')
        statement = wj_bf_skip_braces(statement);
    return statement + 1;
}

const wj_bf_token *wj_bf_body(const wj_bf_token *token)
{
    while (token->kind != ';' && token->kind != '{')
        token++;
    return token->kind == '{' ? token + 1 : NULL;
}

const wj_bf_token *wj_bf_find(const wj_bf_token *statements, const char *key)
{
    for (const wj_bf_token *at = statements; wj_bf_is_statement(at); at = wj_bf_next(at))
        if (at->kind == WJ_BF_KEY && strcmp(at->text, key) == 0)
            return at + 1;
    return NULL;
}
