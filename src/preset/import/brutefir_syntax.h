// BruteFIR's syntax: settings such as `delay: 0, 12;`, and structures of them such as `filter "left" { ...
// };`.
#pragma once

#include "preset/import/draft.h"

// A sign, such as a comma, is its own kind.
enum { WJ_BF_END, WJ_BF_WORD = 'w', WJ_BF_KEY = 'k', WJ_BF_STRING = 's', WJ_BF_NUMBER = 'n' };

typedef struct wj_bf_token {
    char kind;
    uint32_t line;
    const char *text;
    double number;
} wj_bf_token;

// A file is a list of statements, and so is what stands between two braces. A statement begins with a key or
// a word, and ends with a semicolon.

// `text` must outlive the tokens, whose braces are known to match. They end with WJ_BF_END.
wj_status wj_bf_read(wj_draft *draft, const char *path, char *text, const wj_bf_token **tokens);
// The statement after this one. Past the last, that is a closing brace or the end.
const wj_bf_token *wj_bf_next(const wj_bf_token *statement);
bool wj_bf_is_statement(const wj_bf_token *token);
// What follows the braces that open here.
const wj_bf_token *wj_bf_skip_braces(const wj_bf_token *brace);
// The first statement inside the next braces of this statement, or NULL.
const wj_bf_token *wj_bf_body(const wj_bf_token *token);
// The value of a key among these statements, or NULL. `statements` may be NULL.
const wj_bf_token *wj_bf_find(const wj_bf_token *statements, const char *key);
