// Faust's C, cut into tokens, with the variables and functions that it defines. Loader thread.
#pragma once

#include "base/arena.h"

#include <warpjack/status.h>

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef enum wj_token_kind {
    WJ_TOKEN_END,
    WJ_TOKEN_WORD,
    WJ_TOKEN_NUMBER,
    WJ_TOKEN_STRING,
    WJ_TOKEN_SIGN
} wj_token_kind;

typedef struct wj_token {
    const char *text; // within the C; a string's is without its quotes
    int length;
    wj_token_kind kind;
    const struct wj_token *closer; // of an opening bracket
} wj_token;

// For printf's "%.*s".
#define WJ_TOKEN_TEXT(token) (token)->length, (token)->text

static inline bool wj_token_is(const wj_token *token, const char *text)
{
    return token->kind != WJ_TOKEN_STRING && (size_t)token->length == strlen(text) &&
           memcmp(token->text, text, (size_t)token->length) == 0;
}

static inline bool wj_token_starts(const wj_token *token, const char *text)
{
    return token->kind == WJ_TOKEN_WORD && strncmp(token->text, text, strlen(text)) == 0;
}

// Where a variable is while an instance plays.
typedef enum wj_faust_home {
    WJ_FAUST_SHARED,   // it does not change, so all instances read one copy
    WJ_FAUST_WAVEFORM, // the same, in the code
    WJ_FAUST_CONSTANT, // in registers, from that copy
    WJ_FAUST_CONTROL,  // in registers, from the coefficients or the notes
    WJ_FAUST_SMALL,    // in registers, from the state and back
    WJ_FAUST_LINE,     // a delay line, in the state
    WJ_FAUST_TABLE,    // a table that is written, in the state
} wj_faust_home;

typedef struct wj_faust_variable {
    struct wj_faust_variable *next;
    const wj_token *name;
    const wj_token *owner; // the name of its struct, or NULL
    const char *type;      // "int" or "float"
    bool is_array;
    uint32_t size;         // 1 unless it is an array
    const wj_token *items; // the opening brace of a waveform's
    unsigned number;       // which sets it apart from its namesakes in other structs

    // Set by the translation, but for a control's home.
    wj_faust_home home;
    bool is_written, is_filled;
    uint32_t word; // its place in the state
} wj_faust_variable;

typedef struct wj_faust_function {
    struct wj_faust_function *next;
    const wj_token *name; // its parameters follow, and then its body
} wj_faust_function;

typedef struct wj_faust_outline {
    wj_arena arena;
    wj_token *tokens;
    wj_faust_variable *variables;
    wj_faust_function *functions; // in the order of the text
    void *index;                  // the variables, as a search tree
} wj_faust_outline;

// `c` must outlast the outline. Whatever the result, free that.
wj_status wj_faust_outline_read(wj_faust_outline *outline, const char *c, wj_error *error);
void wj_faust_outline_free(wj_faust_outline *outline);

// These give NULL if there is none. `owner` is NULL for a variable outside the structs.
wj_faust_variable *wj_faust_find_variable(const wj_faust_outline *outline, const wj_token *owner,
                                          const wj_token *name);
const wj_faust_function *wj_faust_find_function(const wj_faust_outline *outline, const char *name);

// The struct of the program itself. The others are those of the generators of tables.
extern const wj_token wj_faust_main_struct;

static inline const wj_token *wj_faust_body(const wj_faust_function *function)
{
    return function->name[1].closer + 1;
}

// Fails because this version of Faust writes C that we do not know.
wj_status wj_faust_refuse_token(const wj_token *token, wj_error *error);
