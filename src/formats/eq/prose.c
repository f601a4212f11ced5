// The lines that are no commands: titles, REW's header and notes, and slips that must not pass for those.
#include "formats/eq/reader.h"

#include "base/message.h"

#include <ctype.h>

static const char *const equaliser_labels[] = {"Equaliser :", "Equalizer :", NULL};

static bool take_any(wj_eq_line *line, const char *const *choices)
{
    while (*choices && !wj_eq_take(line, *choices))
        choices++;
    return *choices;
}

// REW's notes are known to be that only if the rest of its header follows, before any filter.
static void find_end_of_notes(wj_eq_reader *self, const char *text)
{
    if (self->notes_end && text < self->notes_end)
        return;
    self->notes_are_closed = false;
    for (; text < self->end; text = wj_eq_next_line(text)) {
        wj_eq_line line = wj_eq_line_at(text, NULL);
        self->notes_are_closed = take_any(&line, equaliser_labels) || wj_eq_is_table_header(line.at);
        if (self->notes_are_closed || (wj_eq_take_filter_label(&line) && wj_eq_take(&line, "ON")))
            break;
    }
    self->notes_end = text;
}

bool wj_eq_is_among_notes(const wj_eq_reader *self, const wj_eq_line *line)
{
    return self->notes_are_closed && line->at < self->notes_end;
}

void wj_eq_skip_command(wj_eq_reader *self, const char *start)
{
    wj_eq_file *file = self->job->file;
    snprintf(file->skipped_command, sizeof file->skipped_command, "%.*s", (int)strcspn(start, " \t:"), start);
}

// Whether a line is more likely a command with a slip in it than prose.
static bool resembles_command(wj_eq_line line, wj_eq_place where)
{
    wj_eq_line ahead = line;
    if (wj_eq_take(&ahead, "Filter") && strcasestr(ahead.at, "Fc"))
        return true;
    if (where == WJ_EQ_IN_NOTES || where == WJ_EQ_AT_NAME)
        return wj_eq_take(&line, "Preamp") && strstr(line.at, "dB");
    for (const char *at = line.at; (at = strcasestr(at, "Fc")); at++)
        if (isdigit((unsigned char)at[2 + strspn(at + 2, " \t=:")]))
            return true;
    if (where == WJ_EQ_IN_BODY && strpbrk(line.at, "0123456789:"))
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
static bool heads_a_channel(const wj_eq_reader *self, wj_eq_line line)
{
    static const char *const sides[] = {"Left channel", "Right channel", "Left", "Right", "L", "R", NULL};
    return self->place == WJ_EQ_IN_BODY && !self->selected && self->job->source->channels > 1 &&
           take_any(&line, sides) && !*line.at;
}

// The line above a table names its equaliser, or says that more of the same one's filters follow.
static bool take_table_title(wj_eq_reader *self, wj_eq_line *line)
{
    const char *next = wj_eq_next_line(line->at);
    if (next >= self->end || !wj_eq_is_table_header(wj_eq_line_at(next, NULL).at) || strchr(line->at, ':'))
        return false;
    if (!wj_eq_take(line, "Compound")) {
        if (self->place != WJ_EQ_AT_NAME) // there, the header has named it, and this is the measurement
            self->equaliser = line->at;
        self->job->file->stacks_exports |= ++self->job->exports > 1;
    }
    return true;
}

wj_status wj_eq_read_prose(wj_eq_reader *self, wj_eq_line *line)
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
    const bool is_note = wj_eq_is_among_notes(self, line);
    if (!*start || take_any(line, remarks) || (is_note && wj_eq_take(line, "Device :")))
        return WJ_OK;
    if (take_any(line, unsupported)) {
        if (!is_note)
            return wj_fail(line->error, WJ_BAD_INPUT,
                           "'%.*s' is not supported; only Filter, GraphicEQ, Preamp, Channel and Include are",
                           (int)strcspn(start, " \t:"), start);
        wj_eq_skip_command(self, start);
    } else if (wj_eq_is_table_header(start)) {
        self->header = start;
    } else if (wj_eq_take(line, "Notes :")) {
        self->header = NULL;
        find_end_of_notes(self, start);
    } else if (wj_eq_take(line, "Filter Settings file")) {
        self->place = WJ_EQ_IN_NOTES;
        self->header = NULL;
        self->job->file->stacks_exports |= ++self->job->exports > 1;
        find_end_of_notes(self, start);
    } else if (take_any(line, equaliser_labels)) {
        self->equaliser = *line->at ? line->at : NULL;
        self->place = WJ_EQ_AT_NAME;
    } else if (heads_a_channel(self, *line)) {
        return wj_fail(line->error, WJ_BAD_INPUT,
                       "this could be a note, or choose a channel; put # before it, or write 'Channel: L' "
                       "and 'Channel: R'");
    } else if (resembles_command(*line, is_note ? WJ_EQ_IN_NOTES : self->place)) {
        // A table's title may have digits, but is one word.
        if (*wj_eq_line_at(start + strcspn(start, " \t"), NULL).at || !take_table_title(self, line))
            return wj_eq_expected(line, "'Filter:', another command or a comment after #");
    } else if (!take_table_title(self, line) && self->place == WJ_EQ_AT_NAME) {
        self->place = WJ_EQ_IN_TITLE;
    }
    return WJ_OK;
}
