#include "faust/translate.h"

#include "base/message.h"
#include "faust/statements.h"

#include <stdlib.h>

// Faust copies the samples of a delay of up to 16, and keeps longer ones in a ring.
enum { MOST_SMALL_WORDS = 17, MAX_WORDS = 1 << 27, MAX_PORTS = 4096 };

static const char *const runtime[] = {
#include "faust/runtime_lines.h"
    NULL};

typedef struct translator {
    wj_faust_outline *outline;
    const wj_faust_controls *controls;
    const wj_faust_function *compute;
    wj_faust_code *code;
    FILE *out;
    wj_error *error;
} translator;

// Reads "{ return NUMBER; }".
static wj_status count_ports(translator *self, const char *getter, uint32_t *count)
{
    const wj_faust_function *function = wj_faust_find_function(self->outline, getter);
    if (!function || wj_faust_body(function)[2].kind != WJ_TOKEN_NUMBER)
        return wj_faust_refuse_token(self->outline->tokens, self->error);
    const unsigned long number = strtoul(wj_faust_body(function)[2].text, NULL, 10);
    if (number > MAX_PORTS)
        return wj_fail(self->error, WJ_BAD_INPUT, "a program has at most %d inputs and outputs, not %lu",
                       MAX_PORTS, number);
    *count = (uint32_t)number;
    return WJ_OK;
}

// The variable that a name stands for, in a function of the program's own struct.
static wj_faust_variable *find_named(const translator *self, const wj_token *name)
{
    return wj_faust_find_variable(self->outline, wj_token_is(name - 1, "->") ? &wj_faust_main_struct : NULL,
                                  name);
}

static void find_uses(const translator *self)
{
    const wj_token *body = wj_faust_body(self->compute);
    for (const wj_token *token = body + 1; token < body->closer; token++) {
        const wj_token *next = wj_token_is(token + 1, "[") ? token[1].closer + 1 : token + 1;
        wj_faust_variable *variable = wj_token_is(next, "=") ? find_named(self, token) : NULL;
        if (variable)
            variable->is_written = true;
    }
    // The table is the last argument.
    for (const wj_token *token = self->outline->tokens; token->kind; token++) {
        wj_faust_variable *table = wj_token_starts(token, "fillmydspSIG") && wj_token_is(token + 1, "(")
                                       ? find_named(self, token[1].closer - 1)
                                       : NULL;
        if (table)
            table->is_filled = true;
    }
}

static wj_faust_home choose_home(const wj_faust_variable *variable)
{
    if (variable->items)
        return WJ_FAUST_WAVEFORM;
    if (variable->home == WJ_FAUST_CONTROL)
        return WJ_FAUST_CONTROL;
    if (!variable->is_written)
        return variable->is_array ? WJ_FAUST_SHARED : WJ_FAUST_CONSTANT;
    return variable->is_filled                 ? WJ_FAUST_TABLE
           : variable->size > MOST_SMALL_WORDS ? WJ_FAUST_LINE
                                               : WJ_FAUST_SMALL;
}

// The small variables come first, so that they share a few pages.
static wj_status lay_out(const translator *self)
{
    wj_faust_code *code = self->code;
    find_uses(self);
    for (wj_faust_variable *variable = self->outline->variables; variable; variable = variable->next) {
        variable->home = choose_home(variable);
        if (!variable->owner && !variable->items && !variable->is_filled)
            return wj_fail(
                self->error, WJ_BAD_INPUT,
                "it fills a table from another, such as that of os.osc, and Faust's C leaves that one empty");
        code->shared_words += variable->items ? 0 : variable->size;
        if (code->shared_words > MAX_WORDS)
            return wj_fail(self->error, WJ_BAD_INPUT, "its delays and tables pass the limit of %d samples",
                           MAX_WORDS);
    }
    for (wj_faust_home home = WJ_FAUST_SMALL; home <= WJ_FAUST_TABLE; home++) {
        for (wj_faust_variable *variable = self->outline->variables; variable; variable = variable->next) {
            if (variable->home == home) {
                variable->word = code->state_words;
                code->state_words += variable->size;
            }
        }
    }
    return WJ_OK;
}

static void declare(const translator *self, const wj_faust_variable *variable)
{
    fprintf(self->out, "%s " WJ_FAUST_NAME, variable->type, WJ_FAUST_NAME_OF(variable));
    if (variable->is_array)
        fprintf(self->out, "[%u]", variable->size);
}

static wj_status write_waveform(const translator *self, const wj_faust_variable *variable)
{
    fputs("TABLE ", self->out);
    declare(self, variable);
    fputs(" = {", self->out);
    for (const wj_token *token = variable->items + 1; token < variable->items->closer; token++) {
        if (token->kind != WJ_TOKEN_NUMBER && !wj_token_is(token, ",") && !wj_token_is(token, "-"))
            return wj_faust_refuse_token(token, self->error);
        fprintf(self->out, "%.*s", WJ_TOKEN_TEXT(token));
    }
    fputs("};\n", self->out);
    return WJ_OK;
}

static wj_status write_variables(const translator *self)
{
    fputs("struct shared {\n", self->out);
    for (const wj_faust_variable *variable = self->outline->variables; variable; variable = variable->next) {
        if (!variable->items) {
            declare(self, variable);
            fputs(";\n", self->out);
        }
    }
    fputs("};\n", self->out);
    for (const wj_faust_variable *variable = self->outline->variables; variable; variable = variable->next)
        if (variable->items)
            WJ_TRY(write_waveform(self, variable));
    return WJ_OK;
}

// Each gets the shared struct in place of its own, but for the powers, which need none.
static wj_status write_function(const translator *self, const wj_faust_function *function)
{
    const wj_token *name = function->name, *parameter = name + 2, *end = name[1].closer;
    fprintf(self->out, "FUNCTION %.*s %.*s(", WJ_TOKEN_TEXT(name - 1), WJ_TOKEN_TEXT(name));
    if (wj_token_is(parameter + 2, "dsp")) {
        fputs("shared *s", self->out);
        parameter += 3;
    } else if (wj_token_starts(name, "classInit")) {
        fputs("shared *s, ", self->out);
    }
    for (; parameter < end; parameter++) {
        if (parameter->kind != WJ_TOKEN_WORD && !wj_token_is(parameter, ",") && !wj_token_is(parameter, "*"))
            return wj_faust_refuse_token(parameter, self->error);
        fprintf(self->out, " %.*s", WJ_TOKEN_TEXT(parameter));
    }
    fputs(")\n", self->out);
    return wj_faust_write_body(self->outline, function, self->out, self->error);
}

// Faust's C forgets to tell the generators of tables the sample rate.
static void write_prepare(const translator *self)
{
    fputs("FUNCTION void prepare(shared *s, int sample_rate)\n{\n", self->out);
    for (const wj_faust_variable *variable = self->outline->variables; variable; variable = variable->next)
        if (wj_token_is(variable->name, "fSampleRate"))
            fprintf(self->out, "s->" WJ_FAUST_NAME " = sample_rate;\n", WJ_FAUST_NAME_OF(variable));
    fputs("classInitmydsp(s, sample_rate);\ninstanceInitmydsp(s, sample_rate);\n}\n", self->out);
}

// Between the state and the registers.
static void move_small_variable(const translator *self, const wj_faust_variable *variable, bool is_loaded)
{
    for (uint32_t i = 0; i < variable->size; i++) {
        wj_phrase element;
        snprintf(element.text, sizeof element.text, variable->is_array ? WJ_FAUST_NAME "[%u]" : WJ_FAUST_NAME,
                 WJ_FAUST_NAME_OF(variable), i);
        if (is_loaded)
            fprintf(self->out, "%s = LOAD(%s, state[%u * LANES], s->%s);\n", element.text, variable->type,
                    variable->word + i, element.text);
        else
            fprintf(self->out, "STORE(%s, state[%u * LANES], s->%s, %s);\n", variable->type,
                    variable->word + i, element.text, element.text);
    }
}

static void write_loads(const translator *self)
{
    for (const wj_faust_variable *variable = self->outline->variables; variable; variable = variable->next) {
        if (variable->home >= WJ_FAUST_LINE)
            fprintf(self->out, "int *__restrict__ " WJ_FAUST_NAME " = state + %uUL * LANES;\n",
                    WJ_FAUST_NAME_OF(variable), variable->word);
        if (variable->home == WJ_FAUST_CONSTANT)
            fprintf(self->out, "const %s " WJ_FAUST_NAME " = s->" WJ_FAUST_NAME ";\n", variable->type,
                    WJ_FAUST_NAME_OF(variable), WJ_FAUST_NAME_OF(variable));
        if (variable->home != WJ_FAUST_SMALL)
            continue;
        declare(self, variable);
        fputs(";\n", self->out);
        move_small_variable(self, variable, true);
    }
}

// A key's number is rounded to a 1024th, so that it is whole unless the wheel bends it.
static const char *const from_note[] = {
    [WJ_FAUST_FREQ] = "notes->changes[part].freq",
    [WJ_FAUST_KEY_NUMBER] = "69 + rintf(12 * 1024 * log2f(notes->changes[part].freq / 440)) / 1024",
    [WJ_FAUST_GAIN] = "notes->changes[part].gain",
    [WJ_FAUST_VELOCITY] = "rintf(127 * notes->changes[part].gain)",
};

// Before a voice's first note, its gate is shut and the others have their defaults.
static void write_controls(const translator *self)
{
    const wj_faust_controls *controls = self->controls;
    for (const wj_faust_control *each = controls->all; each < controls->all + controls->count; each++) {
        if (each->role == WJ_FAUST_READOUT)
            continue;
        fprintf(self->out, "const float " WJ_FAUST_NAME " = ", WJ_FAUST_NAME_OF(each->variable));
        if (each->role == WJ_FAUST_KEY)
            fprintf(self->out, "job->controls[%uUL * job->instances + instance];\n", each->slot);
        else if (each->role == WJ_FAUST_INSTANCE)
            fputs("instance + 1;\n", self->out);
        else if (each->role == WJ_FAUST_GATE)
            fputs("part < 0 ? 0 : notes->changes[part].gate;\n", self->out);
        else
            fprintf(self->out, "part < 0 ? s->" WJ_FAUST_NAME " : %s;\n", WJ_FAUST_NAME_OF(each->variable),
                    from_note[each->role]);
    }
}

static void write_stores(const translator *self)
{
    const wj_faust_controls *controls = self->controls;
    for (const wj_faust_variable *variable = self->outline->variables; variable; variable = variable->next)
        if (variable->home == WJ_FAUST_SMALL)
            move_small_variable(self, variable, false);
    for (const wj_faust_control *each = controls->all; each < controls->all + controls->count; each++)
        if (each->role == WJ_FAUST_READOUT)
            fprintf(self->out,
                    "publish(&job->readouts[%uUL * job->instances + instance], " WJ_FAUST_NAME ");\n",
                    each->field, WJ_FAUST_NAME_OF(each->variable));
}

// Faust's `compute` runs once for each part of the period in which the voice's notes stay the same.
static wj_status write_play(const translator *self, bool has_voices)
{
    fprintf(self->out,
            "FUNCTION void play(const wj_faust_job *job, unsigned instance)\n{\n"
            "const shared *__restrict__ s = (const shared *)job->shared;\n"
            "int *state = job->state + instance / LANES * %uUL * LANES + instance %% LANES;\n",
            self->code->state_words);
    write_loads(self);
    fputs(has_voices ? "const wj_faust_notes *notes = job->notes + instance / job->instances_per_voice;\n"
                       "for (int part = -1, first = 0, end; part < notes->count; part++, first = end) {\n"
                       "end = part + 1 < notes->count ? notes->changes[part + 1].frame : job->frames;\n"
                       "end = min(max(end, first), job->frames);\n"
                       "const int count = end - first;\n"
                       "if (count == 0)\ncontinue;\n"
                     : "{\nconst int first = 0, count = job->frames;\n",
          self->out);
    fputs("const float *__restrict__ in = job->in + instance * job->in_strides.instance;\n"
          "float *__restrict__ out =\n"
          "job->out + instance * job->out_strides.instance + first * job->out_strides.frame;\n",
          self->out);
    write_controls(self);
    WJ_TRY(wj_faust_write_body(self->outline, self->compute, self->out, self->error));
    fputs("}\n", self->out);
    write_stores(self);
    fputs("}\n", self->out);
    return WJ_OK;
}

static wj_status write_text(const translator *self)
{
    bool has_voices = false;
    for (uint32_t i = 0; i < self->controls->count; i++)
        has_voices |= self->controls->all[i].role >= WJ_FAUST_FREQ;
    for (const char *const *line = runtime; *line; line++)
        fprintf(self->out, "%s\n", *line);
    WJ_TRY(write_variables(self));
    // The powers come first, since a generator may use one that Faust defines after it.
    for (int pass = 0; pass < 2; pass++)
        for (const wj_faust_function *function = self->outline->functions; function;
             function = function->next)
            if (wj_faust_is_carried_over(function->name) &&
                wj_token_starts(function->name, "mydsp") == (pass == 0))
                WJ_TRY(write_function(self, function));
    write_prepare(self);
    return write_play(self, has_voices);
}

wj_status wj_faust_translate(wj_faust_outline *outline, const wj_faust_controls *controls,
                             wj_faust_code *code, wj_error *error)
{
    translator self = {outline, controls, wj_faust_find_function(outline, "computemydsp"), code, NULL, error};
    size_t bytes = 0;
    *code = (wj_faust_code){0};
    if (!self.compute)
        return wj_faust_refuse_token(outline->tokens, error);
    WJ_TRY(count_ports(&self, "getNumInputsmydsp", &code->inputs));
    WJ_TRY(count_ports(&self, "getNumOutputsmydsp", &code->outputs));
    WJ_TRY(lay_out(&self));
    if (!(self.out = open_memstream(&code->text, &bytes)))
        return wj_out_of_memory(error);
    const wj_status status = write_text(&self);
    const bool is_whole = !ferror(self.out);
    return (fclose(self.out) == 0 && is_whole) || status != WJ_OK ? status : wj_out_of_memory(error);
}
