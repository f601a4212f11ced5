// Sorts the lines of a file into commands that we follow, prose that we skip, and the rest, which is refused.
#include "formats/eq/eq_file.h"

#include "base/message.h"
#include "formats/eq/line.h"
#include "formats/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BYTES = 1 << 20, MAX_FILTERS = 4096 };

typedef enum place {
    IN_TITLE, // before the first command
    IN_NOTES, // from REW's title to the name of its measurement, where people write anything
    AT_NAME,
    IN_BODY,
} place;

typedef struct reader {
    wj_eq_file *file;
    double rate_hz;
    uint32_t channels;
    unsigned marks;    // the decimal marks of the whole file
    uint64_t selected; // as in wj_eq_filter
    place place;
    bool has_settings;
    uint32_t exports; // of REW, since the last `Channel:`
} reader;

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

static wj_status read_filter(reader *self, wj_eq_line *line)
{
    self->has_settings = true;
    if (wj_eq_take(line, "OFF") || wj_eq_take(line, "None") || wj_eq_take(line, "ON None"))
        return WJ_OK;
    if (!wj_eq_take(line, "ON"))
        return wj_eq_expected(line, "ON or OFF");
    wj_eq_settings settings;
    wj_eq_filter filter = {.channels = self->selected};
    WJ_TRY(wj_eq_read_settings(line, &settings));
    WJ_TRY(wj_eq_interpret(&settings, line->marks ? line->marks : self->marks, self->rate_hz, &filter.band,
                           line->error));
    if (self->file->count == MAX_FILTERS)
        return wj_fail(line->error, WJ_BAD_INPUT, "more than the limit of %d filters", MAX_FILTERS);
    self->file->filters[self->file->count++] = filter;
    return WJ_OK;
}

static wj_status read_preamp(reader *self, wj_eq_line *line)
{
    self->has_settings = true;
    double gain_db = 0;
    wj_eq_line ahead = *line;
    if (!wj_eq_take_number(&ahead, &gain_db) || (*ahead.at && !wj_eq_take(&ahead, "dB")) || *ahead.at)
        return wj_eq_expected(line, "a gain in dB");
    const wj_eq_filter scope = {.channels = self->selected};
    for (uint32_t c = 0; c <= WJ_EQ_NAMED_CHANNELS; c++) {
        double *sum_db = &self->file->preamp_db[c];
        *sum_db += wj_eq_filter_applies(&scope, c) ? gain_db : 0;
        if (fabs(*sum_db) > WJ_EQ_MAX_GAIN_DB)
            return wj_fail(line->error, WJ_BAD_INPUT,
                           "the preamp comes to %g dB, and the limit is %d either way", *sum_db,
                           WJ_EQ_MAX_GAIN_DB);
    }
    return WJ_OK;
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
    self->selected = 0;
    if (wj_eq_take(line, "all"))
        return *line->at ? wj_eq_expected(line, "nothing after 'all'") : WJ_OK;
    do {
        const wj_eq_line start = *line;
        const uint32_t number = take_channel(line, self->channels);
        if (number == 0 || number > self->channels) {
            wj_eq_expected(&start, "a channel's name or number");
            return wj_within(line->error, "with %s, of which %d at most can be named",
                             wj_say_count(self->channels, "channel").text, WJ_EQ_NAMED_CHANNELS);
        }
        self->selected |= (uint64_t)1 << (number - 1);
        if (number > self->file->last_named_channel)
            self->file->last_named_channel = number;
        line->at += strspn(line->at, ", \t");
    } while (*line->at);
    return WJ_OK;
}

static void note_equaliser(reader *self, wj_eq_line line)
{
    static const char *const exact[] = {"Generic", "Equalizer APO", "CamillaDSP", NULL};
    if (!take_any(&line, exact))
        snprintf(self->file->other_equaliser, sizeof self->file->other_equaliser, "%s", line.at);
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

    char word[16];
    snprintf(word, sizeof word, "%.*s", (int)strcspn(line.at, " \t:"), line.at);
    wj_guess guess = {.word = word};
    wj_guess_offer(&guess, "Preamp");
    wj_guess_offer(&guess, "Channel");
    wj_guess_offer(&guess, "Include");
    const char *colon = strchr(line.at, ':');
    double number = 0;
    line.at = colon ? colon + 1 : "";
    return guess.distance <= 1 || (wj_eq_take_number(&line, &number) && wj_eq_take(&line, "dB") && !*line.at);
}

static wj_status read_other(reader *self, wj_eq_line *line)
{
    static const char *const unsupported[] = {"Include :",
                                              "GraphicEQ :",
                                              "Convolution :",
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
    static const char *const remarks[] = {"Notes :", "Dated :", "Room EQ V", "Device : all", NULL};
    static const char *const equaliser[] = {"Equaliser :", "Equalizer :", NULL};
    const char *start = line->at;
    if (!*start || take_any(line, remarks))
        return WJ_OK;
    if (take_any(line, unsupported))
        return wj_fail(line->error, WJ_BAD_INPUT,
                       "'%.*s' is not supported; only Filter, Preamp and Channel are",
                       (int)strcspn(start, " \t:"), start);

    if (wj_eq_take(line, "Number Enabled Control"))
        return wj_fail(line->error, WJ_BAD_INPUT,
                       "REW's table of filters is not supported; use its 'Export filter settings as text'");

    if (wj_eq_take(line, "Filter Settings file")) {
        self->place = IN_NOTES;
        self->file->stacks_exports |= ++self->exports > 1;
    } else if (take_any(line, equaliser)) {
        note_equaliser(self, *line);
        self->place = AT_NAME;
    } else if (resembles_command(*line, self->place)) {
        return wj_eq_expected(line, "'Filter:', 'Preamp:', 'Channel:' or a comment after #");
    } else if (self->place == AT_NAME) {
        self->place = IN_TITLE;
    }
    return WJ_OK;
}

static wj_status read_line(reader *self, wj_eq_line *line)
{
    wj_status (*read_command)(reader *, wj_eq_line *) = take_filter_label(line)         ? read_filter
                                                        : wj_eq_take(line, "Preamp :")  ? read_preamp
                                                        : wj_eq_take(line, "Channel :") ? read_channels
                                                                                        : NULL;
    if (!read_command)
        return read_other(self, line);
    self->place = IN_BODY;
    self->exports = read_command == read_channels ? 0 : self->exports;
    return read_command(self, line);
}

// Makes each line a string, and blanks its comment.
static void split_lines(char *text)
{
    bool in_comment = false;
    for (; *text; text++) {
        in_comment = *text != '\n' && (in_comment || *text == '#');
        if (in_comment || *text == '\n')
            *text = in_comment ? ' ' : '\0';
    }
}

static wj_eq_line line_at(const char *text, wj_error *error)
{
    return (wj_eq_line){text + strspn(text, " \t"), .error = error};
}

// Mistakes are left for the reading proper to find.
static unsigned find_decimal_marks(const char *text, const char *end)
{
    unsigned marks = 0;
    for (; text < end; text += strlen(text) + 1) {
        wj_error ignored;
        wj_eq_settings settings;
        wj_eq_line line = line_at(text, &ignored);
        if (take_filter_label(&line) && wj_eq_take(&line, "ON") &&
            wj_eq_read_settings(&line, &settings) == WJ_OK)
            marks |= line.marks;
    }
    return marks;
}

static wj_status read_lines(reader *self, const char *path, char *text, wj_error *error)
{
    const char *end = text + strlen(text);
    split_lines(text);
    self->marks = find_decimal_marks(text, end);
    for (size_t number = 1; text < end; text += strlen(text) + 1, number++) {
        wj_eq_line line = line_at(text, error);
        if (read_line(self, &line) != WJ_OK)
            return wj_within(error, "%s:%zu", path, number);
    }
    return self->has_settings ? WJ_OK
                              : wj_fail(error, WJ_BAD_INPUT, "%s has no 'Filter:' or 'Preamp:' line", path);
}

wj_status wj_eq_file_load(const char *path, double rate_hz, uint32_t channels, wj_eq_file *file,
                          wj_error *error)
{
    *file = (wj_eq_file){0};
    char *text = NULL;
    WJ_TRY(wj_text_load(path, MAX_BYTES, &text, error));
    size_t most = 1; // each filter has a colon
    for (const char *at = text; most < MAX_FILTERS && (at = strchr(at, ':')); at++)
        most++;
    file->filters = calloc(most, sizeof *file->filters);
    reader self = {file, rate_hz, channels};
    const wj_status status = file->filters ? read_lines(&self, path, text, error) : wj_out_of_memory(error);
    free(text);
    return status;
}

void wj_eq_file_free(wj_eq_file *file)
{
    free(file->filters);
    *file = (wj_eq_file){0};
}
