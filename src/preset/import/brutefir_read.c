#include "preset/import/brutefir.h"

#include "formats/file.h"
#include "formats/text.h"
#include "preset/import/brutefir_syntax.h"
#include "preset/import/peers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LENGTH = 1 << 28, MAX_SUBDELAY = 99, MAX_NAME_BYTES = 256 };
enum { INPUT = WJ_SIDE_IN, OUTPUT = WJ_SIDE_OUT, COEFF, FILTER, GENERAL, KIND_COUNT };

// Each kind of structure, and its keys with spaces around them. Those that are never looked up change only
// how BruteFIR works, and not the sound.
static const struct {
    const char *name, *keys;
} kinds[KIND_COUNT] = {
    [INPUT] = {"input", " device sample channels delay subdelay maxdelay individual_maxdelay mute mapping "},
    [OUTPUT] =
        {"output",
         " device sample channels delay subdelay maxdelay individual_maxdelay mute mapping dither merge "},
    [COEFF] = {"coeff", " filename format attenuation blocks skip shared_mem "},
    [FILTER] =
        {"filter",
         " from_inputs inputs from_filters to_outputs outputs to_filters process coeff delay crossfade "},
    [GENERAL] =
        {"general",
         " float_bits sampling_rate filter_length config_file overflow_warnings show_progress "
         "max_dither_table_size allow_poll_mode modules_path logic powersave monitor_rate lock_memory "
         "sdf_length convolver_config benchmark safety_limit debug "},
};

typedef struct reader {
    wj_draft *draft;
    wj_bf_rig *rig;
    const wj_bf_token *defaults[KIND_COUNT];
    const wj_bf_token *body, *fallback; // of the structure that is being read
    size_t block, blocks;
    bool has_subdelays;
    const char *names[GENERAL][WJ_BF_MOST];
    size_t counts[GENERAL];
} reader;

static int kind_of(const wj_bf_token *statement)
{
    int kind = 0;
    while (kind < GENERAL && strcmp(statement->text, kinds[kind].name) != 0)
        kind++;
    return statement->kind == WJ_BF_KEY ? GENERAL : strcmp(statement->text, "route") == 0 ? FILTER : kind;
}

static wj_status enter(reader *r, int kind, const wj_bf_token *body)
{
    r->body = body;
    r->fallback = r->defaults[kind];
    for (const wj_bf_token *at = body; wj_bf_is_statement(at); at = wj_bf_next(at)) {
        const bool is_known =
            at->kind == WJ_BF_KEY
                ? strstr(kinds[kind].keys, wj_draft_text(r->draft, " %s ", at->text)) != NULL
                : kind == GENERAL && kind_of(at) != GENERAL && wj_bf_body(at);
        if (!is_known || (at->kind == WJ_BF_KEY && wj_bf_find(body, at->text) != at + 1))
            return wj_fail(r->draft->error, WJ_BAD_INPUT, "%s:%u: '%s' %s", r->draft->import->path, at->line,
                           at->text, is_known ? "is written twice" : "has no equal here");
    }
    return WJ_OK;
}

static const wj_bf_token *find(const reader *r, const char *key)
{
    const wj_bf_token *value = wj_bf_find(r->body, key);
    return value ? value : wj_bf_find(r->fallback, key);
}

static bool is_whole(const wj_bf_token *token, double least, double most)
{
    return token->kind == WJ_BF_NUMBER && token->number >= least && token->number <= most &&
           token->number == floor(token->number);
}

// Reads up to `room` numbers, or switches as 0 and 1, and leaves the rest as they are. `at` may be NULL.
static wj_status read_list(reader *r, const char *key, const wj_bf_token *at, double least, double most,
                           size_t room, double *numbers, size_t *count)
{
    for (*count = 0; at; at = at[1].kind == ',' ? at + 2 : NULL) {
        const bool is_true = strcmp(at->text, "true") == 0;
        const bool is_switch =
            at->kind == WJ_BF_WORD && least <= 0 && (is_true || strcmp(at->text, "false") == 0);
        if (!(is_switch || is_whole(at, least, most)) || (at[1].kind != ',' && at[1].kind != ';') ||
            *count == room)
            return wj_draft_fail(r->draft, "%s takes at most %s from %.0f to %.0f", key,
                                 wj_say_count(room, "whole number").text, least, most);
        numbers[(*count)++] = is_switch ? is_true : at->number;
    }
    return WJ_OK;
}

static wj_status read_wholes(reader *r, const char *key, double least, double most, size_t room,
                             double *numbers)
{
    return read_list(r, key, find(r, key), least, most, room, numbers, &(size_t){0});
}

static wj_status read_one(reader *r, const char *key, char kind, wj_bf_token *value)
{
    const wj_bf_token *at = find(r, key);
    if (at && (at->kind != kind || at[1].kind != ';'))
        return wj_draft_fail(r->draft, "%s takes one %s", key,
                             kind == WJ_BF_STRING ? "text in quotes" : "number");
    *value = at ? *at : *value;
    return WJ_OK;
}

static wj_status read_logic(reader *r)
{
    for (const wj_bf_token *at = find(r, "logic"); at;) {
        if (at->kind != WJ_BF_STRING || at[1].kind != '{')
            return wj_draft_fail(r->draft, "logic takes modules, as in \"cli\" { port: 3000; }");
        if (strcmp(at->text, "cli") != 0 || wj_bf_find(at + 2, "script"))
            return wj_draft_fail(r->draft, "the logic module '%s'%s has no equal here", at->text,
                                 strcmp(at->text, "cli") == 0 ? " with a script" : "");
        wj_draft_note(r->draft, "OSC takes the place of the logic module 'cli'");
        at = wj_bf_skip_braces(at + 1);
        at = at->kind == ',' ? at + 1 : NULL;
    }
    return WJ_OK;
}

static wj_status read_general(reader *r, const wj_bf_token *statements)
{
    double rate_hz = 44100, length[2] = {65536, 1};
    wj_bf_token limit = {0};
    WJ_TRY(enter(r, GENERAL, statements));
    WJ_TRY(read_wholes(r, "sampling_rate", 1000, 1536000, 1, &rate_hz));
    WJ_TRY(read_wholes(r, "filter_length", 1, MAX_LENGTH, 2, length));
    WJ_TRY(read_one(r, "safety_limit", WJ_BF_NUMBER, &limit));
    if (length[0] * length[1] > MAX_LENGTH)
        return wj_draft_fail(r->draft, "filter_length passes the limit of %d taps", MAX_LENGTH);
    if (!wj_bf_find(statements, "sampling_rate"))
        wj_draft_note(r->draft, "the file has no sampling_rate, so the default of %.0f Hz is taken", rate_hz);
    const wj_bf_token *powersave = find(r, "powersave"), *sdf_length = find(r, "sdf_length");
    if (powersave && powersave->kind == WJ_BF_NUMBER)
        wj_draft_note(r->draft, "input below the level of powersave is played too");
    r->has_subdelays = sdf_length && sdf_length->number > 0;
    r->draft->import->rate_hz = rate_hz;
    r->draft->period = r->block = (size_t)length[0];
    r->blocks = (size_t)length[1];
    r->rig->length = r->block * r->blocks;
    r->rig->safety_limit_db = limit.number;
    return read_logic(r);
}

// Filters may name structures that come later, so all are named first.
static wj_status read_names(reader *r, const wj_bf_token *structure, int kind)
{
    for (const wj_bf_token *at = structure + 1;; at += 2) {
        const size_t number = r->counts[kind];
        if (number == WJ_BF_MOST)
            return wj_draft_fail(r->draft, "there are more than the limit of %d", WJ_BF_MOST);
        if (at->kind != WJ_BF_STRING && !is_whole(at, (double)number, (double)number))
            return wj_draft_fail(r->draft, "this needs a name in quotes, or the number %zu", number);
        if (strlen(at->text) > MAX_NAME_BYTES)
            return wj_draft_fail(r->draft, "a name is longer than the limit of %d bytes", MAX_NAME_BYTES);
        r->names[kind][r->counts[kind]++] =
            at->kind == WJ_BF_STRING ? at->text : wj_draft_text(r->draft, "%s %zu", kinds[kind].name, number);
        if (at[1].kind == '{')
            return wj_bf_skip_braces(at + 1)->kind == ';'
                       ? WJ_OK
                       : wj_draft_fail(r->draft, "its last semicolon is missing");
        if (at[1].kind != ',' || kind >= COEFF)
            return wj_draft_fail(r->draft, "a brace should follow the name");
    }
}

static wj_status look_up(reader *r, int kind, const wj_bf_token *at, size_t *number)
{
    for (*number = 0; *number < r->counts[kind]; ++*number)
        if (at->kind == WJ_BF_STRING ? strcmp(at->text, r->names[kind][*number]) == 0
                                     : is_whole(at, (double)*number, (double)*number))
            return WJ_OK;
    return wj_draft_fail(r->draft, "there is no %s '%s'", kinds[kind].name,
                         at->kind == WJ_BF_NUMBER ? wj_say_number(at->number).text : at->text);
}

// Each is NAME, NAME/ATTENUATION, NAME/ATTENUATION/FACTOR or NAME//FACTOR.
static wj_status read_links(reader *r, const char *key, const char *old_key, int kind, wj_bf_links *links)
{
    const wj_bf_token *at = wj_bf_find(r->body, key);
    for (at = at ? at : wj_bf_find(r->body, old_key); at; at = at->kind == ',' ? at + 1 : NULL) {
        double gain = 1;
        if (links->count == WJ_BF_MOST)
            return wj_draft_fail(r->draft, "%s has more than the limit of %d names", key, WJ_BF_MOST);
        WJ_TRY(look_up(r, kind, at++, &links->at[links->count].number));
        if (at->kind == '/' && (++at)->kind == WJ_BF_NUMBER)
            gain = pow(10, -at++->number / 20);
        if (at->kind == '/' && at[1].kind == WJ_BF_NUMBER) {
            gain *= at[1].number;
            at += 2;
        }
        if (at->kind != ',' && at->kind != ';')
            return wj_draft_fail(r->draft, "%s takes a list of NAME/ATTENUATION/FACTOR", key);
        links->at[links->count++].gain = gain;
    }
    return WJ_OK;
}

static wj_status read_filter(reader *r)
{
    wj_bf_filter *filter = &r->rig->filters[r->rig->filter_count];
    filter->name = r->names[FILTER][r->rig->filter_count++];
    filter->place = r->draft->place;
    WJ_TRY(read_links(r, "from_inputs", "inputs", INPUT, &filter->inputs));
    WJ_TRY(read_links(r, "from_filters", "from_filters", FILTER, &filter->sources));
    WJ_TRY(read_links(r, "to_outputs", "outputs", OUTPUT, &filter->outputs));
    const wj_bf_token *coeff = find(r, "coeff");
    if (!coeff || filter->inputs.count + filter->sources.count == 0)
        return wj_draft_fail(r->draft, "it needs a coeff, and from_inputs or from_filters");
    if (!is_whole(coeff, -1, -1)) {
        size_t number = 0;
        WJ_TRY(look_up(r, COEFF, coeff, &number));
        filter->coeff = &r->rig->coeffs[number];
    }
    double delay = 0;
    WJ_TRY(read_wholes(r, "delay", -1, (double)r->blocks - 1, 1, &delay));
    filter->delay = (size_t)fmax(delay, 0) * r->block;
    return WJ_OK;
}

static wj_status read_coeff(reader *r)
{
    wj_bf_coeff *coeff = &r->rig->coeffs[r->rig->coeff_count];
    wj_bf_token name = {.text = ""}, format = {.text = "text"}, attenuation = {0};
    double blocks = -1, skip = 0;
    const wj_bf_token *source = find(r, "filename");
    if (!source || source->kind == WJ_BF_NUMBER)
        return wj_draft_fail(r->draft, "it needs a filename; shared memory has no equal here");
    WJ_TRY(read_one(r, "filename", WJ_BF_STRING, &name));
    WJ_TRY(read_one(r, "format", WJ_BF_STRING, &format));
    WJ_TRY(read_one(r, "attenuation", WJ_BF_NUMBER, &attenuation));
    WJ_TRY(read_wholes(r, "blocks", -1, (double)r->blocks, 1, &blocks));
    WJ_TRY(read_wholes(r, "skip", 0, INT32_MAX, 1, &skip));
    *coeff = (wj_bf_coeff){r->names[COEFF][r->rig->coeff_count++], r->draft->place,
                           .gain = pow(10, -attenuation.number / 20)};
    if (strcmp(name.text, "dirac pulse") != 0)
        coeff->request =
            (wj_file_request){name.text,
                              {".", wj_draft_own_folder(r->draft)},
                              .format = format.text,
                              .skip_bytes = (size_t)skip,
                              .most_taps = blocks > 0 ? (size_t)blocks * r->block : r->rig->length};
    return WJ_OK;
}

// `on_card` has the device's channel for each of the ports.
static void read_device(reader *r, int side, wj_draft_port *ports, const double *on_card, size_t count)
{
    const wj_bf_token *device = find(r, "device"), *settings = device ? wj_bf_body(device) : NULL;
    const wj_bf_token *card = wj_bf_find(settings, "device"), *dither = find(r, "dither");
    card = card ? card : wj_bf_find(settings, "param");
    if (card && !r->draft->cards[side])
        r->draft->cards[side] = card->text;
    r->draft->dithers |= dither && strcmp(dither->text, "true") == 0;
    for (size_t i = 0; i < count; i++)
        ports[i] = (wj_draft_port){.on_card = (size_t)on_card[i] + 1,
                                   .is_on_other_card = r->rig->sides[side].count > 0};
    const wj_bf_token *at = wj_bf_find(settings, "ports");
    for (size_t channel = 0; at && at->kind == WJ_BF_STRING; channel++) {
        for (size_t i = 0; i < count; i++)
            if (ports[i].on_card == channel + 1)
                ports[i].connection = at->text;
        at += at[1].kind == '/' ? 3 : 1;
        at = at[-1].kind == WJ_BF_STRING && at->kind == ',' ? at + 1 : NULL;
    }
}

// "8/5,4" is two channels of eight.
static wj_status read_used_channels(reader *r, double *on_card, size_t *count)
{
    const wj_bf_token *at = find(r, "channels");
    if (at && !is_whole(at, 1, WJ_BF_MOST))
        return wj_draft_fail(r->draft, "channels must be from 1 to %d", WJ_BF_MOST);
    if (at && at[1].kind != ';')
        return read_list(r, "channels", at + 1 + (at[1].kind == '/'), 0, at->number - 1, WJ_BF_MOST, on_card,
                         count);
    *count = at ? (size_t)at->number : 2;
    for (size_t i = 0; i < *count; i++)
        on_card[i] = (double)i;
    return WJ_OK;
}

static wj_status read_channels(reader *r, int kind, size_t count)
{
    wj_bf_side *side = &r->rig->sides[kind];
    double on_card[WJ_BF_MOST] = {0}, mapping[WJ_BF_MOST] = {0}, delays[WJ_BF_MOST] = {0},
           mutes[WJ_BF_MOST] = {0}, subdelays[WJ_BF_MOST] = {0};
    size_t used = 0, mapped = 0;
    WJ_TRY(read_used_channels(r, on_card, &used));
    WJ_TRY(read_list(r, "mapping", find(r, "mapping"), 0, (double)used - 1, count, mapping, &mapped));
    WJ_TRY(read_wholes(r, "delay", 0, MAX_LENGTH, WJ_BF_MOST, delays));
    WJ_TRY(read_wholes(r, "mute", 0, 1, WJ_BF_MOST, mutes));
    WJ_TRY(read_wholes(r, "subdelay", -MAX_LENGTH, MAX_SUBDELAY, WJ_BF_MOST, subdelays));
    if (used > count || (mapped > 0 ? mapped : used) != count)
        return wj_draft_fail(r->draft, "it has %s for %s, and no mapping that fits",
                             wj_say_count(count, "name").text, wj_say_count(used, "channel").text);
    wj_draft_port *ports = &r->draft->ports[kind][side->port_count];
    read_device(r, kind, ports, on_card, used);
    for (size_t i = 0; i < count; i++, side->count++) {
        const size_t port = mapped > 0 ? (size_t)mapping[i] : i;
        const char *name = side->names[side->count] = r->names[kind][side->count];
        if (r->has_subdelays && subdelays[i] != 0 && subdelays[i] >= -MAX_SUBDELAY)
            return wj_draft_fail(r->draft,
                                 "subdelay has no exact equal here; take it out, and add the fraction to a "
                                 "'delay' node of the preset");
        ports[port].label =
            ports[port].label ? wj_draft_text(r->draft, "%s, %s", ports[port].label, name) : name;
        side->ports[side->count] = side->port_count + port;
        side->delays[side->count] = (size_t)delays[i];
        side->mutes[side->count] = mutes[i] != 0;
    }
    side->port_count += used;
    return WJ_OK;
}

static wj_status read_structure(reader *r, const wj_bf_token *structure, int kind)
{
    const wj_bf_token *body = wj_bf_body(structure);
    WJ_TRY(enter(r, kind, body));
    return kind == COEFF    ? read_coeff(r)
           : kind == FILTER ? read_filter(r)
                            : read_channels(r, kind, (size_t)(body - structure) / 2);
}

static wj_status visit_structures(reader *r, const wj_bf_token *statements,
                                  wj_status (*visit)(reader *, const wj_bf_token *, int kind))
{
    for (const wj_bf_token *at = statements; wj_bf_is_statement(at); at = wj_bf_next(at)) {
        if (kind_of(at) == GENERAL)
            continue;
        r->draft->place =
            wj_draft_text(r->draft, "%s:%u: %s '%.100s'", r->draft->import->path, at->line, at->text,
                          at[1].kind == WJ_BF_NUMBER ? wj_say_number(at[1].number).text : at[1].text);
        WJ_TRY(visit(r, at, kind_of(at)));
    }
    r->draft->place = r->draft->import->path;
    return WJ_OK;
}

// BruteFIR takes what a configuration leaves out from a file in the user's home.
static wj_status read_defaults(reader *r)
{
    wj_import *import = r->draft->import;
    char *text = NULL;
    if (!import->brutefir_defaults || !wj_file_stamp(import->brutefir_defaults))
        return WJ_OK;
    WJ_TRY(wj_text_load(import->brutefir_defaults, WJ_MAX_PEER_BYTES, &text, r->draft->error));
    char *kept = wj_arena_print(&import->arena, "%s", text);
    free(text);
    if (!kept)
        return wj_out_of_memory(r->draft->error);
    WJ_TRY(wj_bf_read(r->draft, import->brutefir_defaults, kept, &r->defaults[GENERAL]));
    for (const wj_bf_token *at = r->defaults[GENERAL]; wj_bf_is_statement(at); at = wj_bf_next(at))
        if (kind_of(at) != GENERAL)
            r->defaults[kind_of(at)] = wj_bf_body(at);
    return WJ_OK;
}

wj_status wj_bf_read_rig(wj_draft *draft, char *text, wj_bf_rig *rig)
{
    reader r = {draft, rig};
    const wj_bf_token *statements = NULL;
    WJ_TRY(wj_bf_read(draft, draft->import->path, text, &statements));
    WJ_TRY(read_defaults(&r));
    WJ_TRY(read_general(&r, statements));
    WJ_TRY(visit_structures(&r, statements, read_names));
    WJ_TRY(visit_structures(&r, statements, read_structure));
    if (r.counts[INPUT] == 0 || r.counts[OUTPUT] == 0 || r.counts[FILTER] == 0)
        return wj_draft_fail(draft, "there must be an input, an output and a filter");
    return WJ_OK;
}
