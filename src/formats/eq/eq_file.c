// Sorts the lines of a file into commands that we follow, prose that we skip, and the rest, which is refused.
#include "formats/eq/eq_file.h"

#include "base/message.h"
#include "formats/eq/line.h"
#include "formats/file.h"
#include "formats/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// These count a file together with all that it includes.
enum { MAX_BYTES = 1 << 20, MAX_FILTERS = 4096, MAX_CURVES = 16, MAX_INCLUDES = 256, MAX_DEPTH = 16 };

typedef enum place {
    IN_TITLE, // before the first command
    IN_NOTES, // from REW's title to the name of its measurement, where people write anything
    AT_NAME,
    IN_BODY,
} place;

typedef struct job {
    const wj_eq_source *source;
    wj_eq_file *file;
    size_t room; // for filters
    size_t bytes, curves, includes;
    uint32_t exports; // of REW, since the last `Channel:`
    bool has_settings;
    bool names_line; // the error does already
} job;

// Of one file. Its lines are strings that lie back to back.
typedef struct reader {
    job *job;
    const struct reader *outer; // that of the file that includes it
    uint32_t depth;
    char real_path[PATH_MAX];
    const char *end;
    unsigned marks;    // the decimal marks of the whole file
    uint64_t selected; // as in wj_eq_filter
    place place;
    const char *notes_end; // how far the last notes were searched for their end
    bool notes_are_closed; // it was found: the line that names the equaliser, or a table
    const char *header;    // of the table that is being read, or NULL
} reader;

static const char *const equaliser_labels[] = {"Equaliser :", "Equalizer :", NULL};

static wj_status read_file(reader *self, const char *path, wj_error *error);

static wj_eq_line line_at(const char *text, wj_error *error)
{
    return (wj_eq_line){text + strspn(text, " \t"), .error = error};
}

static const char *next_line(const char *text)
{
    return text + strlen(text) + 1;
}

static bool take_any(wj_eq_line *line, const char *const *choices)
{
    while (*choices && !wj_eq_take(line, *choices))
        choices++;
    return *choices;
}

// "Filter:" or "Filter 12:"
static bool take_filter_label(wj_eq_line *line)
{
    wj_eq_line ahead = *line;
    if (!wj_eq_take(&ahead, "Filter"))
        return false;
    ahead.at += strspn(ahead.at, "0123456789 \t");
    if (!wj_eq_take(&ahead, ":"))
        return false;
    *line = ahead;
    return true;
}

static wj_status add_band(reader *self, wj_band band, wj_error *error)
{
    wj_eq_file *file = self->job->file;
    if (file->count == MAX_FILTERS)
        return wj_fail(error, WJ_BAD_INPUT, "more than the limit of %d filters", MAX_FILTERS);
    if (file->count == self->job->room) {
        self->job->room = 2 * file->count + 16;
        wj_eq_filter *more = reallocarray(file->filters, self->job->room, sizeof *more);
        if (!more)
            return wj_out_of_memory(error);
        file->filters = more;
    }
    file->filters[file->count++] = (wj_eq_filter){band, self->selected};
    return WJ_OK;
}

static wj_status add_gain(reader *self, double gain_db, wj_error *error)
{
    const wj_eq_filter scope = {.channels = self->selected};
    for (uint32_t c = 0; c <= WJ_EQ_NAMED_CHANNELS; c++) {
        double *sum_db = &self->job->file->preamp_db[c];
        *sum_db += wj_eq_filter_applies(&scope, c) ? gain_db : 0;
        if (fabs(*sum_db) > WJ_EQ_MAX_GAIN_DB)
            return wj_fail(error, WJ_BAD_INPUT, "the preamp comes to %g dB, and the limit is %d either way",
                           *sum_db, WJ_EQ_MAX_GAIN_DB);
    }
    return WJ_OK;
}

static wj_status read_filter(reader *self, wj_eq_line *line)
{
    const wj_eq_source *source = self->job->source;
    self->job->has_settings = true;
    if (wj_eq_take(line, "OFF") || wj_eq_take(line, "None") || wj_eq_take(line, "ON None"))
        return WJ_OK;
    if (!wj_eq_take(line, "ON"))
        return wj_eq_expected(line, "ON or OFF");
    wj_eq_settings settings;
    WJ_TRY(wj_eq_read_settings(line, &settings));
    const wj_eq_reading reading = {source->rate_hz, line->marks ? line->marks : self->marks,
                                   source->shelves_by_corner};
    wj_band band;
    wj_eq_outcome outcome = WJ_EQ_BLANK;
    WJ_TRY(wj_eq_interpret(settings, reading, &band, &outcome, line->error));
    self->job->file->shelves_with_q += outcome == WJ_EQ_SHELF_WITH_Q;
    self->job->file->widths_of_0 += outcome == WJ_EQ_WIDTH_OF_0;
    return outcome < WJ_EQ_BLANK ? add_band(self, band, line->error) : WJ_OK;
}

static wj_status read_row(reader *self, wj_eq_line *line)
{
    char text[WJ_EQ_ROW_BYTES];
    WJ_TRY(wj_eq_spell_row(self->header, line, text));
    return read_filter(self, &(wj_eq_line){text, .error = line->error});
}

static wj_status read_curve(reader *self, wj_eq_line *line)
{
    self->job->has_settings = true;
    if (++self->job->curves > MAX_CURVES)
        return wj_fail(line->error, WJ_BAD_INPUT, "more than the limit of %d GraphicEQ lines", MAX_CURVES);
    wj_curve_fit fit;
    WJ_TRY(wj_eq_read_curve(line, self->job->source->rate_hz, &fit));
    for (size_t i = 0; i < fit.count; i++)
        WJ_TRY(add_band(self, fit.bands[i], line->error));
    return add_gain(self, fit.gain_db, line->error);
}

static bool is_gain(wj_eq_line line, double *gain_db)
{
    return wj_eq_take_number(&line, gain_db) && (!*line.at || wj_eq_take(&line, "dB")) && !*line.at;
}

static wj_status read_preamp(reader *self, wj_eq_line *line)
{
    self->job->has_settings = true;
    double gain_db = 0;
    return is_gain(*line, &gain_db) ? add_gain(self, gain_db, line->error)
                                    : wj_eq_expected(line, "a gain in dB");
}

// As in Equalizer APO, the file starts with the channels that are selected here, and its own choice ends with
// it.
static wj_status read_include(reader *self, wj_eq_line *line)
{
    char path[PATH_MAX];
    const wj_eq_source *source = self->job->source;
    if (self->depth == MAX_DEPTH)
        return wj_fail(line->error, WJ_BAD_INPUT, "includes are nested past the limit of %d", MAX_DEPTH);
    if (++self->job->includes > MAX_INCLUDES)
        return wj_fail(line->error, WJ_BAD_INPUT, "more than the limit of %d includes", MAX_INCLUDES);
    WJ_TRY(wj_eq_read_include(line, self->real_path, path));
    WJ_TRY(source->admit(source, path, line->error));
    for (const reader *open = self; open; open = open->outer)
        if (wj_file_stamp(open->real_path) == wj_file_stamp(path))
            return wj_fail(line->error, WJ_BAD_INPUT, "'%s' would include itself, in a cycle", line->at);
    return read_file(&(reader){self->job, self, self->depth + 1, .selected = self->selected}, path,
                     line->error);
}

// Gives the channel's number, or 0. The names are those of Windows' quad, 5.1 and 7.1 layouts.
static uint32_t take_channel(wj_eq_line *line, uint32_t channels)
{
    static const struct {
        const char *name;
        uint32_t of_4, of_6, of_8, of_others;
    } names[] = {{"L", 1, 1, 1, 1}, {"R", 2, 2, 2, 2}, {"C", 0, 3, 3},  {"LFE", 0, 4, 4}, {"SUB", 0, 4, 4},
                 {"RL", 3, 5, 5},   {"RR", 4, 6, 6},   {"SL", 3, 5, 7}, {"SR", 4, 6, 8}};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (wj_eq_take(line, names[i].name))
            return channels == 4   ? names[i].of_4
                   : channels == 6 ? names[i].of_6
                   : channels == 8 ? names[i].of_8
                                   : names[i].of_others;
    const size_t length = strspn(line->at, "0123456789");
    size_t number = 0;
    line->at += length;
    return wj_parse_count(line->at - length, length, WJ_EQ_NAMED_CHANNELS, &number) ? (uint32_t)number : 0;
}

static wj_status read_channels(reader *self, wj_eq_line *line)
{
    const uint32_t channels = self->job->source->channels;
    wj_eq_file *file = self->job->file;
    self->selected = 0;
    self->job->exports = 0;
    if (wj_eq_take(line, "all"))
        return *line->at ? wj_eq_expected(line, "nothing after 'all'") : WJ_OK;
    do {
        const wj_eq_line start = *line;
        const uint32_t number = take_channel(line, channels);
        if (number == 0 || number > channels) {
            wj_eq_expected(&start, "a channel's name or number");
            return wj_within(line->error, "with %s, of which %d at most can be named",
                             wj_say_count(channels, "channel").text, WJ_EQ_NAMED_CHANNELS);
        }
        self->selected |= (uint64_t)1 << (number - 1);
        if (number > file->last_named_channel)
            file->last_named_channel = number;
        line->at += strspn(line->at, ", \t");
    } while (*line->at);
    return WJ_OK;
}

static void note_equaliser(wj_eq_file *file, wj_eq_line line)
{
    static const char *const exact[] = {"Generic", "Extended", "Equalizer APO", "CamillaDSP", NULL};
    if (!take_any(&line, exact))
        snprintf(file->other_equaliser, sizeof file->other_equaliser, "%s", line.at);
}

// REW's notes are known to be that only if the rest of its header follows, before any filter.
static void find_end_of_notes(reader *self, const char *text)
{
    if (self->notes_end && text < self->notes_end)
        return;
    self->notes_are_closed = false;
    for (; text < self->end; text = next_line(text)) {
        wj_eq_line line = line_at(text, NULL);
        self->notes_are_closed = take_any(&line, equaliser_labels) || wj_eq_is_table_header(line.at);
        if (self->notes_are_closed || (take_filter_label(&line) && wj_eq_take(&line, "ON")))
            break;
    }
    self->notes_end = text;
}

static bool is_among_notes(const reader *self, const wj_eq_line *line)
{
    return self->notes_are_closed && line->at < self->notes_end;
}

static void skip_command(reader *self, const char *start)
{
    wj_eq_file *file = self->job->file;
    snprintf(file->skipped_command, sizeof file->skipped_command, "%.*s", (int)strcspn(start, " \t:"), start);
}

// Whether a line is more likely a command with a slip in it than prose.
static bool resembles_command(wj_eq_line line, place where)
{
    wj_eq_line ahead = line;
    if (wj_eq_take(&ahead, "Filter") && strcasestr(ahead.at, "Fc"))
        return true;
    if (where == IN_NOTES || where == AT_NAME)
        return wj_eq_take(&line, "Preamp") && strstr(line.at, "dB");
    for (const char *at = line.at; (at = strcasestr(at, "Fc")); at++)
        if (isdigit((unsigned char)at[2 + strspn(at + 2, " \t=:")]))
            return true;
    if (where == IN_BODY && strpbrk(line.at, "0123456789:"))
        return true;
    wj_eq_line bare = {line.at + strspn(line.at, "*_`>- ")}; // without Markdown's marks
    if (wj_eq_take(&bare, "Pre amp") && strstr(bare.at, "dB"))
        return true;

    char word[16];
    snprintf(word, sizeof word, "%.*s", (int)strcspn(line.at, " \t:"), line.at);
    wj_guess guess = {.word = word};
    wj_guess_offer(&guess, "Preamp");
    wj_guess_offer(&guess, "Channel");
    wj_guess_offer(&guess, "Include");
    wj_guess_offer(&guess, "GraphicEQ");
    const char *colon = strchr(line.at, ':');
    double number = 0;
    line.at = colon ? colon + 1 : "";
    return (guess.best && guess.distance <= 1) ||
           (wj_eq_take_number(&line, &number) && wj_eq_take(&line, "dB") && !*line.at);
}

// "Right" between filters that apply to every channel.
static bool heads_a_channel(const reader *self, wj_eq_line line)
{
    static const char *const sides[] = {"Left channel", "Right channel", "Left", "Right", "L", "R", NULL};
    return self->place == IN_BODY && !self->selected && self->job->source->channels > 1 &&
           take_any(&line, sides) && !*line.at;
}

// The line above a table names its equaliser, or says that more of the same one's filters follow.
static bool take_table_title(reader *self, wj_eq_line *line)
{
    const char *next = next_line(line->at);
    if (next >= self->end || !wj_eq_is_table_header(line_at(next, NULL).at) || strchr(line->at, ':'))
        return false;
    if (!wj_eq_take(line, "Compound")) {
        note_equaliser(self->job->file, *line);
        self->job->file->stacks_exports |= ++self->job->exports > 1;
    }
    return true;
}

static wj_status read_other(reader *self, wj_eq_line *line)
{
    static const char *const unsupported[] = {"Convolution :",
                                              "Copy :",
                                              "Delay :",
                                              "Device :",
                                              "Stage :",
                                              "Eval :",
                                              "If :",
                                              "ElseIf :",
                                              "Else :",
                                              "EndIf :",
                                              "VSTPlugin :",
                                              "LoudnessCorrection :",
                                              NULL};
    static const char *const remarks[] = {"Dated :", "Room EQ V", "Device : all", NULL};
    const char *start = line->at;
    const bool is_note = is_among_notes(self, line);
    if (!*start || take_any(line, remarks) || (is_note && wj_eq_take(line, "Device :")))
        return WJ_OK;
    if (take_any(line, unsupported)) {
        if (!is_note)
            return wj_fail(line->error, WJ_BAD_INPUT,
                           "'%.*s' is not supported; only Filter, GraphicEQ, Preamp, Channel and Include are",
                           (int)strcspn(start, " \t:"), start);
        skip_command(self, start);
    } else if (wj_eq_is_table_header(start)) {
        self->header = start;
    } else if (wj_eq_take(line, "Notes :")) {
        self->header = NULL;
        find_end_of_notes(self, start);
    } else if (wj_eq_take(line, "Filter Settings file")) {
        self->place = IN_NOTES;
        self->header = NULL;
        self->job->file->stacks_exports |= ++self->job->exports > 1;
        find_end_of_notes(self, start);
    } else if (take_any(line, equaliser_labels)) {
        note_equaliser(self->job->file, *line);
        self->place = AT_NAME;
    } else if (heads_a_channel(self, *line)) {
        return wj_fail(line->error, WJ_BAD_INPUT,
                       "this could be a note, or choose a channel; put # before it, or write 'Channel: L' "
                       "and 'Channel: R'");
    } else if (resembles_command(*line, is_note ? IN_NOTES : self->place)) {
        // A table's title may have digits, but is one word.
        if (*line_at(start + strcspn(start, " \t"), NULL).at || !take_table_title(self, line))
            return wj_eq_expected(line, "'Filter:', another command or a comment after #");
    } else if (!take_table_title(self, line) && self->place == AT_NAME) {
        self->place = IN_TITLE;
    }
    return WJ_OK;
}

typedef wj_status command(reader *self, wj_eq_line *line);

static command *take_command(const reader *self, wj_eq_line *line)
{
    return take_filter_label(line)                      ? read_filter
           : wj_eq_take(line, "Preamp :")               ? read_preamp
           : wj_eq_take(line, "Channel :")              ? read_channels
           : wj_eq_take(line, "GraphicEQ :")            ? read_curve
           : wj_eq_take(line, "Include :")              ? read_include
           : wj_eq_is_table_row(self->header, line->at) ? read_row
                                                        : NULL;
}

// People add commands at the top of an export, but a note may also begin like one: "Preamp: the old one".
static bool is_meant(command *read, wj_eq_line rest)
{
    if (read == read_filter)
        return strcasestr(rest.at, "Fc");
    if (read == read_include)
        return strcasestr(rest.at, ".txt");
    if (read == read_channels)
        return wj_eq_take(&rest, "all") || take_channel(&rest, 8);
    return wj_eq_take_number(&rest, &(double){0}) || strstr(rest.at, "dB");
}

static wj_status read_line(reader *self, wj_eq_line *line)
{
    const char *start = line->at;
    command *read = take_command(self, line);
    if (read && read != read_row)
        self->header = NULL;
    if (!read)
        return read_other(self, line);
    if (is_among_notes(self, line) && !is_meant(read, *line)) {
        skip_command(self, start);
        return WJ_OK;
    }
    self->place = IN_BODY;
    return read(self, line);
}

// Makes each line a string of its old length, and blanks its comment. An included file's name stays as it is.
static void split_lines(char *text)
{
    for (char *line = NULL; (line = strsep(&text, "\n"));) {
        const size_t length = strlen(line);
        wj_eq_line start = line_at(line, NULL);
        const bool is_include = wj_eq_take(&start, "Include :");
        if (!is_include)
            wj_fold_to_ascii(line);
        char *end = strchrnul(is_include ? strchrnul(line, '.') : line, '#');
        memset(end, ' ', length - (size_t)(end - line));
    }
}

// Mistakes are left for the reading proper to find.
static unsigned find_decimal_marks(const char *text, const char *end)
{
    unsigned marks = 0;
    for (; text < end; text = next_line(text)) {
        wj_error ignored;
        wj_eq_settings settings;
        wj_eq_line line = line_at(text, &ignored);
        if (take_filter_label(&line) && wj_eq_take(&line, "ON") &&
            wj_eq_read_settings(&line, &settings) == WJ_OK)
            marks |= line.marks;
    }
    return marks;
}

static wj_status read_lines(reader *self, const char *path, const char *text, wj_error *error)
{
    self->marks = find_decimal_marks(text, self->end);
    for (size_t number = 1; text < self->end; text = next_line(text), number++) {
        wj_eq_line line = line_at(text, error);
        if (read_line(self, &line) == WJ_OK)
            continue;
        if (!self->job->names_line)
            wj_within(error, "%s:%zu", path, number);
        self->job->names_line = true;
        return error->status;
    }
    return WJ_OK;
}

static wj_status read_file(reader *self, const char *path, wj_error *error)
{
    char *text = NULL;
    WJ_TRY(wj_text_load(path, MAX_BYTES, &text, error));
    if (!realpath(path, self->real_path))
        snprintf(self->real_path, sizeof self->real_path, "%s", path);
    self->end = text + strlen(text);
    self->job->bytes += strlen(text);
    split_lines(text);
    const wj_status status = self->outer && self->job->bytes > MAX_BYTES
                                 ? wj_fail(error, WJ_BAD_INPUT, "the files together are past the limit of %s",
                                           wj_say_bytes(MAX_BYTES).text)
                                 : read_lines(self, path, text, error);
    free(text);
    return status;
}

wj_status wj_eq_file_load(const wj_eq_source *source, wj_eq_file *file, wj_error *error)
{
    *file = (wj_eq_file){0};
    job whole = {source, file};
    WJ_TRY(read_file(&(reader){&whole}, source->path, error));
    if (!whole.has_settings)
        return wj_fail(error, WJ_BAD_INPUT, "%s has no 'Filter:', 'GraphicEQ:' or 'Preamp:' line",
                       source->path);
    return WJ_OK;
}

void wj_eq_file_free(wj_eq_file *file)
{
    free(file->filters);
    *file = (wj_eq_file){0};
}
