#include "faust/statements.h"

#include "base/message.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>

typedef struct writer {
    const wj_faust_outline *outline;
    const wj_token *owner; // the struct that `dsp` points to, or NULL
    bool is_compute;
    const wj_token *loop_end; // of the last loop outside all others, which is the one over frames
    void *locals;             // the tokens that declare them, as a search tree
    FILE *out;
    wj_error *error;
} writer;

// Words between spaces. The functions may also have an `f` at their end.
static const char keywords[] = " int float for if else return min max abs INFINITY NAN ";
static const char rounded_unary[] =
    " acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp10 exp2 expm1 "
    "lgamma log log10 log1p log2 sin sinh tan tanh tgamma ";
static const char rounded_binary[] = " atan2 hypot pow ";
static const char with_an_order[] = " jn jnf yn ynf ";
static const char other_maths[] =
    " ceil copysign fabs fdim floor fma fmax fmin fmod ilogb isinf isnan j0 j1 ldexp llrint llround "
    "logb lrint lround nearbyint nextafter remainder rint round scalbn sqrt trunc y0 y1 ";

static bool is_among(const char *words, const char *text, int length)
{
    char word[32];
    return snprintf(word, sizeof word, " %.*s ", length, text) < (int)sizeof word && strstr(words, word);
}

static bool is_for_floats(const char *functions, const wj_token *token)
{
    return token->text[token->length - 1] == 'f' && is_among(functions, token->text, token->length - 1);
}

static bool is_in_math_h(const wj_token *token)
{
    for (const char *const *each = (const char *const[]){rounded_unary, rounded_binary, other_maths, NULL};
         *each; each++)
        if (is_for_floats(*each, token) || is_among(*each, token->text, token->length))
            return true;
    return false;
}

// Whether it is `prefix` and a number.
static bool is_numbered(const wj_token *token, const char *prefix)
{
    return wj_token_starts(token, prefix) && isdigit((unsigned char)token->text[strlen(prefix)]);
}

bool wj_faust_is_carried_over(const wj_token *function)
{
    static const char *const starts[] = {
        "instanceInit", "instanceConstants", "instanceClear", "instanceReset",
        "classInit",    "fillmydspSIG",      "mydsp_faust",   NULL};
    const char *const *start = starts;
    while (*start && !wj_token_starts(function, *start))
        start++;
    return *start;
}

static int compare_tokens(const void *first, const void *second)
{
    const wj_token *a = first, *b = second;
    return a->length != b->length ? a->length - b->length : memcmp(a->text, b->text, (size_t)a->length);
}

static bool is_own_function(const writer *self, const wj_token *token)
{
    const wj_faust_function *function = self->outline->functions;
    while (function && compare_tokens(function->name, token) != 0)
        function = function->next;
    return function && wj_faust_is_carried_over(token);
}

static wj_status note_locals(writer *self, const wj_token *token, const wj_token *end)
{
    for (; token < end; token++) {
        const wj_token *name = token + 1 + wj_token_is(token + 1, "*");
        if ((wj_token_is(token, "int") || wj_token_is(token, "float") || wj_token_is(token, "FAUSTFLOAT")) &&
            name->kind == WJ_TOKEN_WORD && !tsearch(name, &self->locals, compare_tokens))
            return wj_out_of_memory(self->error);
    }
    return WJ_OK;
}

static const wj_token *find_semicolon(const wj_token *token)
{
    while (token->kind && !wj_token_is(token, ";"))
        token++;
    return token;
}

static wj_status write_tokens(writer *self, const wj_token *token, const wj_token *end);

// Writes `before`, what is between the brackets, and the array's size as the last argument.
static wj_status write_index(writer *self, const wj_faust_variable *array, const char *before,
                             const wj_token *open)
{
    fputs(before, self->out);
    WJ_TRY(write_tokens(self, open + 1, open->closer));
    fprintf(self->out, ", %u)", array->size);
    return WJ_OK;
}

// An element of a table that each instance writes. Like the others, it moves `*at` behind what it has taken.
static wj_status write_table_access(writer *self, const wj_faust_variable *table, const wj_token **at)
{
    const wj_token *open = *at, *next = open->closer + 1;
    const bool is_written = wj_token_is(next, "=");
    fprintf(self->out, "%s_%s(" WJ_FAUST_NAME ", s->" WJ_FAUST_NAME, is_written ? "put" : "get", table->type,
            WJ_FAUST_NAME_OF(table), WJ_FAUST_NAME_OF(table));
    WJ_TRY(write_index(self, table, ", at(", open));
    *at = is_written ? find_semicolon(next) : next;
    if (is_written) {
        fputs(", ", self->out);
        WJ_TRY(write_tokens(self, next + 1, *at));
    }
    fputs(") ", self->out);
    return WJ_OK;
}

// `*at` follows the name.
static wj_status write_variable(writer *self, const wj_faust_variable *variable, const wj_token **at)
{
    const wj_token *open = *at;
    const wj_faust_home home = self->is_compute || variable->items ? variable->home : WJ_FAUST_SHARED;
    const bool is_indexed = variable->is_array && wj_token_is(open, "[");
    if (variable->is_array && !is_indexed && self->is_compute)
        return wj_faust_refuse_token(open - 1, self->error);
    if (home == WJ_FAUST_TABLE)
        return write_table_access(self, variable, at);
    if (home == WJ_FAUST_LINE)
        fprintf(self->out, "((%s *)" WJ_FAUST_NAME ")", variable->type, WJ_FAUST_NAME_OF(variable));
    else
        fprintf(self->out, "%s" WJ_FAUST_NAME " ", home == WJ_FAUST_SHARED ? "s->" : "",
                WJ_FAUST_NAME_OF(variable));
    if (!is_indexed)
        return WJ_OK;
    *at = open->closer + 1;
    const bool is_tap = home == WJ_FAUST_LINE && !wj_token_is(*at, "=");
    if (is_tap)
        fprintf(self->out, "[tap(" WJ_FAUST_NAME ", ", WJ_FAUST_NAME_OF(variable));
    WJ_TRY(write_index(self, variable, is_tap ? "" : "[at(", open));
    fputs(home == WJ_FAUST_LINE && !is_tap ? " * LANES] " : "] ", self->out);
    return WJ_OK;
}

// "input0[i0]" or "output0[i0]".
static wj_status write_sample(writer *self, const wj_token **at)
{
    const wj_token *name = *at, *open = name + 1;
    const char *side = name->text[0] == 'i' ? "in" : "out";
    if (!wj_token_is(open, "["))
        return wj_faust_refuse_token(name, self->error);
    fprintf(self->out, "%s[%lu * job->%s_strides.channel + job->%s_strides.frame * (", side,
            strtoul(name->text + strlen(side) + strlen("put"), NULL, 10), side, side);
    WJ_TRY(write_tokens(self, open + 1, open->closer));
    fputs(")] ", self->out);
    *at = open->closer + 1;
    return WJ_OK;
}

static wj_status write_call(writer *self, const wj_token *name)
{
    const bool is_once = !self->is_compute || name > self->loop_end;
    const int exact_arguments = !is_once                              ? 0
                                : is_for_floats(rounded_unary, name)  ? 1
                                : is_for_floats(rounded_binary, name) ? 2
                                                                      : 0;
    if (exact_arguments)
        fprintf(self->out, "EXACT%d(%.*s, ", exact_arguments, name->length - 1, name->text);
    else if (is_among(with_an_order, name->text, name->length))
        fprintf(self->out, "BESSEL(%.*s, ", WJ_TOKEN_TEXT(name));
    else if (wj_token_starts(name, "classInit"))
        fprintf(self->out, "%.*s(s, ", WJ_TOKEN_TEXT(name));
    else if (is_in_math_h(name) || is_own_function(self, name))
        fprintf(self->out, "%.*s(", WJ_TOKEN_TEXT(name));
    else
        return wj_fail(self->error, WJ_BAD_INPUT,
                       "the foreign function '%.*s' cannot be used, since it is not one of math.h",
                       WJ_TOKEN_TEXT(name));
    return WJ_OK;
}

static void write_loop(writer *self, const wj_token *keyword)
{
    const wj_token *body = wj_token_is(keyword + 1, "(") ? keyword[1].closer + 1 : keyword;
    if (keyword > self->loop_end && body->closer)
        self->loop_end = body->closer;
    else if (self->is_compute) // it shifts a short line, which is to stay in registers
        fputs("UNROLL ", self->out);
    fputs("for ", self->out);
}

// The generators of tables need no memory of their own, and the samples no pointers.
static bool is_needless(const wj_token *statement)
{
    return (wj_token_starts(statement, "mydspSIG") && wj_token_is(statement + 1, "*")) ||
           wj_token_starts(statement, "deletemydspSIG") ||
           (wj_token_is(statement, "FAUSTFLOAT") && wj_token_is(statement + 1, "*"));
}

static wj_status write_word(writer *self, const wj_token **at)
{
    const wj_token *word = (*at)++;
    const bool is_field = wj_token_is(word, "dsp") && wj_token_is(word + 1, "->");
    const wj_faust_variable *variable =
        wj_faust_find_variable(self->outline, is_field ? self->owner : NULL, is_field ? word + 2 : word);
    if (variable) {
        *at += is_field ? 2 : 0;
        return write_variable(self, variable, at);
    }
    if (is_needless(word) &&
        (wj_token_is(word - 1, ";") || wj_token_is(word - 1, "{") || wj_token_is(word - 1, "}"))) {
        *at = find_semicolon(word) + 1;
    } else if (self->is_compute && (is_numbered(word, "input") || is_numbered(word, "output"))) {
        *at = word;
        return write_sample(self, at);
    } else if (wj_token_is(word, "FAUSTFLOAT")) {
        fputs("float ", self->out);
    } else if (wj_token_is(word, "for")) {
        write_loop(self, word);
    } else if (is_among(keywords, word->text, word->length) ||
               (!wj_token_is(word + 1, "(") && tfind(word, &self->locals, compare_tokens))) {
        fprintf(self->out, "%.*s ", WJ_TOKEN_TEXT(word));
    } else if (wj_token_is(word + 1, "(")) {
        ++*at;
        return write_call(self, word);
    } else if (!self->is_compute && wj_token_is(word - 1, "(") && is_own_function(self, word - 2)) {
        fputs("s ", self->out); // for `dsp`, or for a generator
    } else {
        return wj_fail(
            self->error, WJ_BAD_INPUT,
            "the foreign constant or variable '%.*s' cannot be used; there are only ma.SR and ma.BS",
            WJ_TOKEN_TEXT(word));
    }
    return WJ_OK;
}

static wj_status write_tokens(writer *self, const wj_token *token, const wj_token *end)
{
    while (token < end) {
        if (token->kind == WJ_TOKEN_WORD) {
            WJ_TRY(write_word(self, &token));
            continue;
        }
        const bool is_sign = token->kind == WJ_TOKEN_SIGN && strchr("+-*/%<>=!&|^~?:,;()[]{}", *token->text);
        if (token->kind != WJ_TOKEN_NUMBER && (!is_sign || wj_token_is(token, "->")))
            return wj_faust_refuse_token(token, self->error);
        fprintf(self->out, "%.*s%c", WJ_TOKEN_TEXT(token), strchr(";{}", *token->text) ? '\n' : ' ');
        token++;
    }
    return WJ_OK;
}

wj_status wj_faust_write_body(const wj_faust_outline *outline, const wj_faust_function *function, FILE *out,
                              wj_error *error)
{
    const wj_token *parameters = function->name + 1, *body = wj_faust_body(function);
    writer self = {.outline = outline,
                   .owner = wj_token_is(parameters + 3, "dsp") ? parameters + 1 : NULL,
                   .is_compute = wj_token_is(function->name, "computemydsp"),
                   .loop_end = body,
                   .out = out,
                   .error = error};
    wj_status status = note_locals(&self, parameters, body->closer);
    if (status == WJ_OK)
        status = write_tokens(&self, body, body->closer + 1);
    wj_arena_tree_free(self.locals);
    return status;
}
