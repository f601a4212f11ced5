#include "preset/import/draft.h"

#include "preset/import/yaml_text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BODY_BYTES = 8 * 1000 * 1000, MAX_NOTE_BYTES = 1 << 16, MAX_PERIOD = 4096 };

wj_status wj_draft_open(wj_draft *draft, wj_import *import, const char *peer, wj_error *error)
{
    draft->import = import;
    draft->error = error;
    draft->peer = peer;
    draft->place = import->path;
    draft->body = open_memstream(&draft->body_text, &draft->body_bytes);
    draft->notes = open_memstream(&import->notes, &draft->note_bytes);
    return draft->body && draft->notes ? WJ_OK : wj_out_of_memory(error);
}

const char *wj_draft_keep(wj_draft *draft, const char *text)
{
    draft->lacks_memory |= !text;
    return text ? text : "";
}

wj_status wj_draft_fail(wj_draft *draft, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(draft->error->message, sizeof draft->error->message, format, arguments);
    va_end(arguments);
    draft->error->status = WJ_BAD_INPUT;
    (void)wj_within(draft->error, "%s", draft->place);
    return WJ_BAD_INPUT;
}

void wj_draft_note(wj_draft *draft, const char *format, ...)
{
    char note[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    if (fflush(draft->notes) != 0 || draft->note_bytes > MAX_NOTE_BYTES || strstr(draft->import->notes, note))
        return;
    wj_write_comment(draft->notes, note);
    fputs(ftell(draft->notes) > MAX_NOTE_BYTES ? "\nthere is no room for further notes\n" : "\n",
          draft->notes);
}

void wj_draft_write(wj_draft *draft, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(draft->body, format, arguments);
    va_end(arguments);
}

void wj_draft_quote(wj_draft *draft, const char *text)
{
    wj_write_quoted(draft->body, text);
}

void wj_draft_end_line(wj_draft *draft, const char *comment)
{
    if (comment && *comment) {
        fputs("  # ", draft->body);
        wj_write_comment(draft->body, comment);
    }
    fputc('\n', draft->body);
}

static size_t count_lines(const char *text, size_t bytes)
{
    size_t lines = 0;
    for (size_t i = 0; i < bytes; i++)
        lines += text[i] == '\n';
    return lines;
}

void wj_draft_mark(wj_draft *draft)
{
    wj_import_mark *mark = wj_arena_allocate(&draft->import->arena, 1, sizeof *mark);
    draft->lacks_memory |= !mark || fflush(draft->body) != 0;
    if (!mark || draft->lacks_memory)
        return;
    draft->lines +=
        count_lines(draft->body_text + draft->counted_bytes, draft->body_bytes - draft->counted_bytes);
    draft->counted_bytes = draft->body_bytes;
    *mark = (wj_import_mark){draft->lines + 1, draft->place, draft->import->last_mark};
    draft->import->last_mark = mark;
}

static size_t run_length(const wj_lead *leads, size_t count)
{
    size_t length = 1;
    while (length < count && leads[length].node == leads->node &&
           leads[length].channel == leads->channel + length)
        length++;
    return length;
}

static void write_wiring(wj_draft *draft, const wj_lead *leads, size_t count)
{
    const bool is_list = run_length(leads, count) < count;
    for (size_t at = 0, length = 0; at < count; at += length) {
        length = run_length(leads + at, count - at);
        wj_draft_write(draft, "%s%s", at > 0 ? ", " : is_list ? "[" : "", draft->nodes[leads[at].node].name);
        if (length == draft->nodes[leads[at].node].channels)
            continue;
        wj_draft_write(draft, ".%u", leads[at].channel + 1);
        if (length > 1)
            wj_draft_write(draft, "-%zu", leads[at].channel + length);
    }
    wj_draft_write(draft, "%s\n", is_list ? "]" : "");
}

static bool is_taken(const wj_draft *draft, const char *name)
{
    static const char *const reserved[] = {"in", "host", "norm", "none"};
    for (size_t i = 0; i < sizeof reserved / sizeof *reserved; i++)
        if (strcmp(name, reserved[i]) == 0)
            return true;
    for (size_t i = 0; i < draft->node_count; i++)
        if (strcmp(name, draft->nodes[i].name) == 0)
            return true;
    return false;
}

static const char *choose_name(wj_draft *draft, wj_node_head head)
{
    char stem[WJ_NODE_NAME_ROOM + 1];
    wj_make_node_name(head.name, stem);
    wj_phrase name;
    snprintf(name.text, sizeof name.text, "%s", *stem ? stem : head.plugin);
    for (size_t number = 2; is_taken(draft, name.text);
         number = number < 9 ? number + 1 : number + draft->node_count)
        snprintf(name.text, sizeof name.text, "%s_%zu", *stem ? stem : head.plugin, number);
    return wj_draft_text(draft, "%s", name.text);
}

static void add_node(wj_draft *draft, const char *name, size_t channels, wj_lead *leads)
{
    for (uint32_t channel = 0; channel < channels; channel++)
        leads[channel] = (wj_lead){(uint32_t)draft->node_count, channel};
    draft->nodes[draft->node_count].name = name;
    draft->nodes[draft->node_count++].channels = channels;
}

wj_status wj_draft_check_room(wj_draft *draft)
{
    if (ftell(draft->body) > MAX_BODY_BYTES)
        return wj_draft_fail(draft, "the preset would pass the limit of %s",
                             wj_say_bytes(MAX_BODY_BYTES).text);
    return WJ_OK;
}

wj_status wj_draft_node(wj_draft *draft, wj_node_head head, wj_lead *leads)
{
    WJ_TRY(wj_draft_check_room(draft));
    if (draft->node_count == WJ_DRAFT_NODES)
        return wj_draft_fail(draft, "the preset would pass the limit of %d nodes", WJ_DRAFT_NODES);
    const char *name = choose_name(draft, head);
    const bool is_renamed = strncmp(name, head.name, strlen(head.name)) != 0;
    wj_draft_mark(draft);
    wj_draft_write(draft, "  %s:", name);
    wj_draft_end_line(draft, !is_renamed    ? head.comment
                             : head.comment ? wj_draft_text(draft, "%s: %s", head.name, head.comment)
                                            : head.name);
    wj_draft_write(draft, "    plugin: %s\n    from: ", head.plugin);
    write_wiring(draft, head.from, head.inputs);
    if (!head.is_unlocked)
        wj_draft_write(draft, "    locked: true\n");
    add_node(draft, name, head.outputs, leads);
    return WJ_OK;
}

const char *wj_draft_shared_name(wj_draft *draft, const char *so_far, const char *name, const char *otherwise)
{
    enum { SHORTEST = 3 };
    if (!so_far || strcmp(so_far, name) == 0)
        return name;
    size_t length = 0;
    while (so_far[length] && so_far[length] == name[length])
        length++;
    if (!so_far[length])
        return so_far;
    // Half a word would mislead.
    while (length > 0 && isalpha((unsigned char)name[length - 1]) && islower((unsigned char)name[length]))
        length--;
    while (length > 0 && !isalpha((unsigned char)name[length - 1]))
        length--;
    return length >= SHORTEST ? wj_draft_text(draft, "%.*s", (int)length, name) : otherwise;
}

wj_status wj_draft_start(wj_draft *draft, size_t inputs, double highest_db, wj_lead *leads)
{
    highest_db = fmin(highest_db, 0);
    if (inputs < 1 || inputs > WJ_DRAFT_CHANNELS)
        return wj_draft_fail(draft, "there must be 1 to %d inputs, not %zu", WJ_DRAFT_CHANNELS, inputs);
    if (highest_db <= WJ_LOWEST_IMPORTED_VOLUME_DB)
        return wj_draft_fail(draft, "the volume's limit must be above %d dB", WJ_LOWEST_IMPORTED_VOLUME_DB);
    draft->inputs = inputs;
    draft->import->highest_volume_db = highest_db;
    wj_draft_write(draft,
                   "version: 1\ninputs: %zu\nnodes:\n"
                   "  volume: {plugin: gain, gain_db: %.10g, limits: {gain_db: [%d, %.10g]}}\n",
                   inputs, fmin(draft->import->volume_db, highest_db), WJ_LOWEST_IMPORTED_VOLUME_DB,
                   highest_db);
    add_node(draft, "volume", inputs, leads);
    return WJ_OK;
}

static bool has_connection(const wj_draft_port *port)
{
    return port->connection && *port->connection;
}

// A guess at the card's channel must not lead two ports to one loudspeaker. So there is none beside ports
// that the configuration names, and none for a second card.
static void write_connections(wj_draft *draft, int side, size_t count)
{
    bool names_some = false;
    for (size_t i = 0; i < count; i++)
        names_some |= has_connection(&draft->ports[side][i]);
    wj_draft_write(draft, "#  %s:\n", side == WJ_SIDE_IN ? "in" : "out");
    for (size_t i = 0; i < count; i++) {
        const wj_draft_port *port = &draft->ports[side][i];
        wj_draft_write(draft, "#    - ");
        if (has_connection(port)) {
            wj_draft_quote(draft, port->connection);
        } else if (names_some || port->is_on_other_card) {
            wj_draft_write(draft, "CLIENT:PORT");
            wj_draft_note(draft,
                          "the configuration does not tell the ports that 'connect' has as CLIENT:PORT");
        } else {
            wj_draft_write(draft, "system:%s_%zu", side == WJ_SIDE_IN ? "capture" : "playback",
                           port->on_card ? port->on_card : i + 1);
        }
        wj_draft_end_line(draft, port->label);
    }
}

wj_status wj_draft_finish(wj_draft *draft, wj_lead *leads, size_t count)
{
    WJ_TRY(wj_draft_node(draft, (wj_node_head){"levels", "meter", leads, count, count, .is_unlocked = true},
                         leads));
    wj_draft_write(draft, "output: ");
    write_wiring(draft, leads, count);
    wj_draft_write(
        draft,
        "\n# Check that each port leads to the right loudspeaker, and then take the # off these lines.\n"
        "#connect:\n");
    write_connections(draft, WJ_SIDE_IN, draft->inputs);
    write_connections(draft, WJ_SIDE_OUT, count);
    return WJ_OK;
}

// The user may paste this line into a shell, so a card's name is left out unless it is harmless there.
static void write_card(FILE *to, const char *option, const char *card)
{
    bool is_plain = card && (strncmp(card, "hw:", 3) == 0 || strncmp(card, "plughw:", 7) == 0);
    for (const char *at = card; is_plain && *at; at++)
        is_plain = isalnum((unsigned char)*at) || strchr(":,=_-.", *at);
    fprintf(to, " %s %s", option, is_plain ? card : "hw:CARD");
}

static void write_jack_command(const wj_draft *draft, FILE *to)
{
    fputs("# Start JACK as in\n#   jackd -d alsa", to);
    write_card(to, "-C", draft->cards[WJ_SIDE_IN]);
    write_card(to, "-P", draft->cards[WJ_SIDE_OUT]);
    if (draft->import->rate_hz > 0)
        fprintf(to, " -r %.0f", draft->import->rate_hz);
    size_t period = 16;
    while (2 * period <= draft->period && period < MAX_PERIOD)
        period *= 2;
    fprintf(to, " -p %zu%s\n", period, draft->dithers ? " -z shaped" : "");
}

static void write_header(const wj_draft *draft, FILE *to)
{
    const char *slash = strrchr(draft->import->path, '/');
    if (draft->title) {
        fputs("# ", to);
        wj_write_comment(to, draft->title);
        fputc('\n', to);
    }
    fprintf(to, "# Imported from %s's ", draft->peer);
    wj_write_comment(to, slash ? slash + 1 : draft->import->path);
    fputs(". Only nodes that are not locked can be changed while it plays:\n"
          "#   oscsend localhost 9000 /volume/gain_db f -30\n",
          to);
    write_jack_command(draft, to);
    for (const char *note = draft->import->notes; *note; note = strchr(note, '\n') + 1)
        fprintf(to, "# Note: %.*s\n", (int)strcspn(note, "\n"), note);
}

static bool close_stream(FILE *stream)
{
    const bool is_whole = stream && !ferror(stream);
    return stream && fclose(stream) == 0 && is_whole;
}

static bool join(wj_draft *draft)
{
    wj_import *import = draft->import;
    size_t bytes = 0;
    FILE *whole = open_memstream(&import->text, &bytes);
    if (!whole)
        return false;
    write_header(draft, whole);
    const size_t lines = fflush(whole) == 0 ? count_lines(import->text, bytes) : 0;
    for (wj_import_mark *mark = import->last_mark; mark; mark = mark->previous)
        mark->line += lines;
    fputs(draft->body_text, whole);
    return close_stream(whole);
}

wj_status wj_draft_close(wj_draft *draft, wj_status status)
{
    const bool has_body = close_stream(draft->body), has_notes = close_stream(draft->notes);
    if (draft->lacks_memory || !has_body || !has_notes || (status == WJ_OK && !join(draft)))
        status = wj_out_of_memory(draft->error);
    free(draft->body_text);
    return status;
}
