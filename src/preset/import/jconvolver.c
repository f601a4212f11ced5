// jconvolver: a command a line, which add impulses to the cells of one matrix.
#include "preset/import/peers.h"

#include "formats/file.h"
#include "formats/text.h"
#include "preset/import/linear.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PORTS = 128, MAX_IMPULSES = 1 << 14, MAX_LENGTH = 1 << 24 };

typedef struct cell {
    size_t impulses;
    const struct cell *original; // if it is a copy
} cell;

typedef struct matrix {
    wj_draft *draft;
    char *rest; // of the line
    const char *folders[2], *client;
    size_t ports[2], longest;
    wj_lead inputs[MAX_PORTS];
    cell cells[MAX_PORTS][MAX_PORTS];
    wj_draft_route impulses[MAX_IMPULSES]; // one without a path is a single tap
    size_t count;
} matrix;

// Words may be quoted, or have a backslash before a space. NULL at the end of the line.
static const char *next_word(matrix *m)
{
    char *at = m->rest + strspn(m->rest, " \t"), *word = at, *end = at;
    if (!*at || *at == '#')
        return NULL;
    const char quote = (char)(*at == '"' || *at == '\'' ? *at++ : 0);
    for (; *at && (quote ? *at != quote : *at != ' ' && *at != '\t'); at++) {
        at += *at == '\\' && quote != '\'' && at[1];
        *end++ = *at;
    }
    m->rest = at + (*at != '\0');
    *end = '\0';
    return word;
}

static wj_status read_text(matrix *m, const char *what, const char **text)
{
    *text = next_word(m);
    return *text ? WJ_OK : wj_draft_fail(m->draft, "the %s is missing", what);
}

static wj_status read_count(matrix *m, const char *what, size_t least, size_t most, size_t *count)
{
    const char *word = NULL;
    WJ_TRY(read_text(m, what, &word));
    if (!wj_parse_count(word, strlen(word), most, count) || *count < least)
        return wj_draft_fail(m->draft, "the %s must be a whole number from %zu to %zu, not '%s'", what, least,
                             most, word);
    return WJ_OK;
}

static wj_status read_port(matrix *m, int side, size_t *port)
{
    if (m->longest == 0)
        return wj_draft_fail(m->draft, "/convolver/new must come first");
    WJ_TRY(read_count(m, side == WJ_SIDE_IN ? "input" : "output", 1, m->ports[side], port));
    --*port;
    return WJ_OK;
}

// What every impulse begins with.
static wj_status read_term(matrix *m, wj_term *term)
{
    size_t in = 0;
    const char *gain = NULL;
    WJ_TRY(read_port(m, WJ_SIDE_IN, &in));
    WJ_TRY(read_port(m, WJ_SIDE_OUT, &term->out));
    term->from = m->inputs[in];
    WJ_TRY(read_text(m, "gain", &gain));
    if (!wj_parse_number(gain, &term->gain))
        return wj_draft_fail(m->draft, "the gain must be a number, not '%s'", gain);
    return read_count(m, "delay", 0, MAX_LENGTH, &term->delay);
}

static cell *cell_of(matrix *m, const wj_term *term)
{
    return &m->cells[term->from.channel][term->out];
}

static wj_status append(matrix *m, wj_draft_route impulse)
{
    if (m->count == MAX_IMPULSES)
        return wj_draft_fail(m->draft, "there are more than the limit of %d impulses", MAX_IMPULSES);
    m->impulses[m->count++] = impulse;
    return WJ_OK;
}

static wj_status add_impulse(matrix *m, wj_draft_route impulse)
{
    cell *own = cell_of(m, &impulse.term);
    if (own->original)
        return wj_draft_fail(m->draft, "this adds to a copy, which jconvolver ignores; take the line out");
    if (impulse.term.delay >= m->longest)
        return wj_draft_fail(m->draft, "the delay is past the length that /convolver/new gives");
    own->impulses++;
    impulse.place = m->draft->place;
    return append(m, impulse);
}

static wj_status read_new(matrix *m)
{
    if (m->longest > 0)
        return wj_draft_fail(m->draft, "this is the second /convolver/new");
    WJ_TRY(read_count(m, "number of inputs", 1, MAX_PORTS, &m->ports[WJ_SIDE_IN]));
    WJ_TRY(read_count(m, "number of outputs", 1, MAX_PORTS, &m->ports[WJ_SIDE_OUT]));
    WJ_TRY(read_count(m, "partition size", 1, MAX_LENGTH, &m->draft->period));
    WJ_TRY(read_count(m, "maximum length", 1, MAX_LENGTH, &m->longest));
    return wj_draft_start(m->draft, m->ports[WJ_SIDE_IN], 0, m->inputs);
}

static wj_status read_file(matrix *m)
{
    wj_draft_route impulse = {0};
    wj_filter_file *file = &impulse.file;
    wj_file_request request = {.folders = {m->folders[0], m->folders[1]}};
    size_t offset = 0, length = 0;
    WJ_TRY(read_term(m, &impulse.term));
    WJ_TRY(read_count(m, "offset", 0, INT32_MAX, &offset));
    WJ_TRY(read_count(m, "length", 0, INT32_MAX, &length));
    WJ_TRY(read_count(m, "channel", 1, INT32_MAX, &impulse.channel));
    WJ_TRY(read_text(m, "file", &request.name));
    WJ_TRY(wj_draft_find_file(m->draft, request, file));
    if (impulse.channel-- > file->channels || offset >= file->frames || file->rate_hz == 0)
        return wj_draft_fail(
            m->draft, "%s has only %s of %s%s", request.name, wj_say_count(file->channels, "channel").text,
            wj_say_count(file->frames, "frame").text, file->rate_hz == 0 ? ", and no rate" : "");
    const size_t rest = file->frames - offset, room = m->longest - impulse.term.delay;
    file->offset = offset;
    file->frames = length > 0 && length < rest ? length : rest;
    if (file->frames > room) {
        file->frames = room;
        wj_draft_note(m->draft, "%s is cut short by length_frames, as /convolver/new cuts it", file->path);
    }
    file->has_more = file->frames < rest;
    return add_impulse(m, impulse);
}

static wj_status read_dirac(matrix *m)
{
    wj_draft_route impulse = {0};
    WJ_TRY(read_term(m, &impulse.term));
    return add_impulse(m, impulse);
}

// The delay goes into the file, since there may be no rate to turn it into a time.
static wj_status read_hilbert(matrix *m)
{
    wj_draft_route impulse = {.comment = "a Hilbert transform"};
    size_t length = 0;
    WJ_TRY(read_term(m, &impulse.term));
    WJ_TRY(read_count(m, "length", 64, 65536, &length));
    const size_t half = length / 2, middle = impulse.term.delay;
    if (middle < half || middle + half > m->longest)
        return wj_draft_fail(
            m->draft, "half the length must fit before the delay, and within the maximum length behind it");
    double *taps = calloc(middle + half, sizeof *taps);
    if (!taps)
        return wj_out_of_memory(m->draft->error);
    for (size_t distance = 1; distance < half; distance += 2) {
        const double window = 0.43 + 0.57 * cos(M_PI * (double)distance / (double)half);
        taps[middle - distance] = 2 * window / (M_PI * (double)distance);
        taps[middle + distance] = -taps[middle - distance];
    }
    const wj_status status = wj_draft_make_file(m->draft, "hilbert", taps, middle + half, &impulse.file);
    free(taps);
    impulse.term.delay = 0;
    return status == WJ_OK ? add_impulse(m, impulse) : status;
}

static wj_status read_copy(matrix *m)
{
    size_t ports[4] = {0};
    for (int i = 0; i < 4; i++)
        WJ_TRY(read_port(m, i % 2, &ports[i]));
    cell *copy = &m->cells[ports[0]][ports[1]];
    const cell *original = &m->cells[ports[2]][ports[3]];
    if (original->impulses == 0 || copy->impulses > 0 || copy->original)
        return wj_draft_fail(m->draft,
                             "a copy must lead from a pair with impulses of its own to one that is empty");
    copy->original = original;
    return WJ_OK;
}

static wj_status read_port_name(matrix *m, int side)
{
    size_t number = 0;
    WJ_TRY(read_port(m, side, &number));
    WJ_TRY(read_text(m, "name", &m->draft->ports[side][number].label));
    m->draft->ports[side][number].connection = next_word(m);
    return WJ_OK;
}

static wj_status read_input_name(matrix *m)
{
    return read_port_name(m, WJ_SIDE_IN);
}

static wj_status read_output_name(matrix *m)
{
    return read_port_name(m, WJ_SIDE_OUT);
}

// jconvolver takes a relative folder from its working directory, and never from the folder before.
static wj_status read_folder(matrix *m)
{
    const char *folder = NULL;
    WJ_TRY(read_text(m, "folder", &folder));
    if (strlen(folder) >= PATH_MAX / 2)
        return wj_draft_fail(m->draft, "the folder's path is too long");
    m->folders[0] = folder;
    m->folders[1] =
        *folder == '/' ? folder : wj_draft_text(m->draft, "%s/%s", wj_draft_own_folder(m->draft), folder);
    return WJ_OK;
}

static wj_status read_client(matrix *m)
{
    WJ_TRY(read_text(m, "name", &m->client));
    wj_draft_note(m->draft, "to keep the JACK client's name, give 'run' the option --name: %s", m->client);
    return WJ_OK;
}

static wj_status read_server(matrix *m)
{
    const char *name = NULL;
    WJ_TRY(read_text(m, "name", &name));
    wj_draft_note(m->draft, "to join the same JACK server, give 'run' the option --server: %s", name);
    return WJ_OK;
}

static wj_status read_line(matrix *m, size_t number)
{
    static const struct {
        const char *name;
        wj_status (*read)(matrix *m);
    } commands[] = {
        {"/convolver/new", read_new},       {"/impulse/read", read_file},
        {"/impulse/dirac", read_dirac},     {"/impulse/hilbert", read_hilbert},
        {"/impulse/copy", read_copy},       {"/input/name", read_input_name},
        {"/output/name", read_output_name}, {"/jack/client", read_client},
        {"/jack/server", read_server},      {"/cd", read_folder},
    };
    wj_guess guess = {.word = next_word(m)};
    if (!guess.word)
        return WJ_OK;
    m->draft->place = wj_draft_text(m->draft, "%s:%zu", m->draft->import->path, number);
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        if (strcmp(guess.word, commands[i].name) == 0)
            return commands[i].read(m);
        wj_guess_offer(&guess, commands[i].name);
    }
    return wj_draft_fail(m->draft, "the command '%s' has no equal here%s", guess.word,
                         wj_say_guess(&guess).text);
}

// A copy also has what its original got later.
static wj_status spell_out_copies(matrix *m)
{
    const size_t originals = m->count;
    for (size_t in = 0; in < m->ports[WJ_SIDE_IN]; in++)
        for (size_t out = 0; out < m->ports[WJ_SIDE_OUT]; out++)
            for (size_t i = 0; m->cells[in][out].original && i < originals; i++) {
                wj_draft_route copy = m->impulses[i];
                if (cell_of(m, &copy.term) != m->cells[in][out].original)
                    continue;
                copy.term.from = m->inputs[in];
                copy.term.out = out;
                WJ_TRY(append(m, copy));
            }
    return WJ_OK;
}

// Without a rate, a delay is a count. It would not stay in step with a Hilbert transform that is resampled
// when JACK's rate changes, and so it goes into a file too.
static wj_status make_files_of_diracs(matrix *m)
{
    for (wj_draft_route *impulse = m->impulses; impulse < m->impulses + m->count; impulse++) {
        const size_t delay = impulse->term.delay;
        if (impulse->file.path || delay == 0)
            continue;
        double *taps = calloc(delay + 1, sizeof *taps);
        if (!taps)
            return wj_out_of_memory(m->draft->error);
        taps[delay] = 1;
        impulse->term.delay = 0;
        m->draft->place = impulse->place;
        const wj_status status = wj_draft_make_file(m->draft, "dirac", taps, delay + 1, &impulse->file);
        free(taps);
        WJ_TRY(status);
    }
    return WJ_OK;
}

static wj_status write_nodes(matrix *m)
{
    wj_draft *draft = m->draft;
    const size_t outputs = m->ports[WJ_SIDE_OUT];
    wj_term *terms = wj_arena_allocate(&draft->import->arena, m->count + outputs, sizeof *terms);
    if (!terms)
        return wj_out_of_memory(draft->error);
    size_t routes = 0, term_count = 0;
    for (size_t i = 0; i < m->count; i++)
        if (m->impulses[i].file.path)
            m->impulses[routes++] = m->impulses[i];
        else
            terms[term_count++] = m->impulses[i].term;
    wj_lead leads[MAX_PORTS];
    const char *labels[MAX_PORTS];
    if (routes > 0)
        WJ_TRY(wj_draft_convolve(draft, (wj_node_head){m->client, .outputs = outputs}, m->impulses, routes,
                                 leads));
    for (size_t out = 0; out < outputs; out++) {
        labels[out] = draft->ports[WJ_SIDE_OUT][out].label;
        if (routes > 0)
            terms[term_count++] = (wj_term){leads[out], out, 1};
    }
    draft->place = draft->import->path;
    WJ_TRY(wj_draft_sum(draft, "outputs", terms, term_count, outputs, labels, leads));
    return wj_draft_finish(draft, leads, outputs);
}

wj_status wj_import_jconvolver(wj_draft *draft, char *text)
{
    matrix *m = wj_arena_allocate(&draft->import->arena, 1, sizeof *m);
    if (!m)
        return wj_out_of_memory(draft->error);
    m->draft = draft;
    m->client = "filters";
    m->folders[0] = wj_draft_own_folder(draft);
    m->folders[1] = ".";
    for (size_t number = 1; (m->rest = strsep(&text, "\n")); number++)
        WJ_TRY(read_line(m, number));
    draft->place = draft->import->path;
    if (m->longest == 0)
        return wj_draft_fail(draft, "there is no /convolver/new");
    if (draft->import->rate_hz == 0 && draft->import->side_files)
        WJ_TRY(make_files_of_diracs(m));
    WJ_TRY(spell_out_copies(m));
    return write_nodes(m);
}
