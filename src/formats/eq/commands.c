// The commands that we follow, and what each adds to the equaliser.
#include "formats/eq/reader.h"

#include "base/message.h"
#include "formats/file.h"
#include "formats/text.h"

#include <math.h>
#include <stdlib.h>

// These count a file together with all that it includes.
enum { MAX_FILTERS = 4096, MAX_CURVES = 16, MAX_INCLUDES = 256, MAX_DEPTH = 16 };

static wj_status add_band(wj_eq_reader *self, wj_band band, wj_error *error)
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

static wj_status add_gain(wj_eq_reader *self, double gain_db, wj_error *error)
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

static wj_status read_filter(wj_eq_reader *self, wj_eq_line *line)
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
    if (self->equaliser && outcome < WJ_EQ_BLANK)
        WJ_TRY(wj_eq_fit_to_equaliser(self->equaliser, &settings, &band, line->error));
    self->job->file->shelves_with_q += outcome == WJ_EQ_SHELF_WITH_Q;
    self->job->file->widths_of_0 += outcome == WJ_EQ_WIDTH_OF_0;
    return outcome < WJ_EQ_BLANK ? add_band(self, band, line->error) : WJ_OK;
}

static wj_status read_row(wj_eq_reader *self, wj_eq_line *line)
{
    char text[WJ_EQ_ROW_BYTES];
    WJ_TRY(wj_eq_spell_row(self->header, line, text));
    return read_filter(self, &(wj_eq_line){text, .error = line->error});
}

static wj_status read_curve(wj_eq_reader *self, wj_eq_line *line)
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

static wj_status read_preamp(wj_eq_reader *self, wj_eq_line *line)
{
    self->job->has_settings = true;
    double gain_db = 0;
    return is_gain(*line, &gain_db) ? add_gain(self, gain_db, line->error)
                                    : wj_eq_expected(line, "a gain in dB");
}

// As in Equalizer APO, the file starts with the channels that are selected here, and its own choice ends with
// it.
static wj_status read_include(wj_eq_reader *self, wj_eq_line *line)
{
    char path[PATH_MAX];
    const wj_eq_source *source = self->job->source;
    if (self->depth == MAX_DEPTH)
        return wj_fail(line->error, WJ_BAD_INPUT, "includes are nested past the limit of %d", MAX_DEPTH);
    if (++self->job->includes > MAX_INCLUDES)
        return wj_fail(line->error, WJ_BAD_INPUT, "more than the limit of %d includes", MAX_INCLUDES);
    WJ_TRY(wj_eq_read_include(line, self->real_path, path));
    WJ_TRY(source->admit(source, path, line->error));
    for (const wj_eq_reader *open = self; open; open = open->outer)
        if (wj_file_stamp(open->real_path) == wj_file_stamp(path))
            return wj_fail(line->error, WJ_BAD_INPUT, "'%s' would include itself, in a cycle", line->at);
    return wj_eq_read_file(&(wj_eq_reader){self->job, self, self->depth + 1, .selected = self->selected},
                           path, line->error);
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

static wj_status read_channels(wj_eq_reader *self, wj_eq_line *line)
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
            (void)wj_eq_expected(&start, "a channel's name or number");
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

typedef wj_status command(wj_eq_reader *self, wj_eq_line *line);

static command *take_command(const wj_eq_reader *self, wj_eq_line *line)
{
    return wj_eq_take_filter_label(line)                ? read_filter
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

wj_status wj_eq_read_line(wj_eq_reader *self, wj_eq_line *line)
{
    const char *start = line->at;
    command *read = take_command(self, line);
    if (read && read != read_row)
        self->header = NULL;
    if (!read)
        return wj_eq_read_prose(self, line);
    if (wj_eq_is_among_notes(self, line) && !is_meant(read, *line)) {
        wj_eq_skip_command(self, start);
        return WJ_OK;
    }
    self->place = WJ_EQ_IN_BODY;
    return read(self, line);
}
