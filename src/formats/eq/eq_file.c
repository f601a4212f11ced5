// Loads a file, and hands it to the commands a line at a time.
#include "formats/eq/reader.h"

#include "base/message.h"
#include "formats/table/cells.h"
#include "formats/text.h"

#include <stdlib.h>

enum { MAX_BYTES = 1 << 20 }; // of a file together with all that it includes

// In a row of a table, a # may also stand in a quoted cell, or begin a spreadsheet's #DIV/0!
static char *find_comment(char *line)
{
    char *first = strchrnul(line, '#');
    if (!*first)
        return first;
    *first = '\0';
    const bool is_row = wj_eq_is_table_row("", wj_eq_line_at(line, NULL).at);
    *first = '#';
    bool is_quoted = false;
    for (; is_row && *line && (*line != '#' || is_quoted || wj_is_spreadsheet_error(line)); line++)
        is_quoted ^= *line == '"';
    return is_row ? line : first;
}

// Makes each line a string of its old length, and blanks its comment. An included file's name stays as it is.
static void split_lines(char *text)
{
    for (char *line = NULL; (line = strsep(&text, "\n"));) {
        const size_t length = strlen(line);
        wj_eq_line start = wj_eq_line_at(line, NULL);
        const bool is_include = wj_eq_take(&start, "Include :");
        if (!is_include)
            wj_fold_to_ascii(line);
        char *end = is_include ? strchrnul(strchrnul(line, '.'), '#') : find_comment(line);
        memset(end, ' ', length - (size_t)(end - line));
    }
}

// Mistakes are left for the reading proper to find.
static unsigned find_decimal_marks(const char *text, const char *end)
{
    unsigned marks = 0;
    for (const char *header = NULL; text < end; text = wj_eq_next_line(text)) {
        char row[WJ_EQ_ROW_BYTES];
        wj_error ignored;
        wj_eq_settings settings;
        wj_eq_line line = wj_eq_line_at(text, &ignored);
        header = wj_eq_is_table_header(line.at) ? line.at : header;
        const bool is_filter = wj_eq_take_filter_label(&line);
        const bool is_row =
            !is_filter && wj_eq_is_table_row(header, line.at) && wj_eq_spell_row(header, &line, row) == WJ_OK;
        line.at = is_row ? row : line.at;
        if ((is_filter || is_row) && wj_eq_take(&line, "ON") &&
            wj_eq_read_settings(&line, &settings) == WJ_OK)
            marks |= line.marks;
    }
    return marks;
}

static wj_status read_lines(wj_eq_reader *self, const char *path, const char *text, wj_error *error)
{
    self->marks = find_decimal_marks(text, self->end);
    for (size_t number = 1; text < self->end;
         number += wj_count_joined_lines(text), text = wj_eq_next_line(text)) {
        wj_eq_line line = wj_eq_line_at(text, error);
        if (wj_eq_read_line(self, &line) == WJ_OK)
            continue;
        if (!self->job->names_line)
            (void)wj_within(error, "%s:%zu", path, number);
        self->job->names_line = true;
        return error->status;
    }
    return WJ_OK;
}

wj_status wj_eq_read_file(wj_eq_reader *self, const char *path, wj_error *error)
{
    char *text = NULL;
    WJ_TRY(wj_text_load(path, MAX_BYTES, &text, error));
    if (!realpath(path, self->real_path))
        snprintf(self->real_path, sizeof self->real_path, "%s", path);
    self->end = text + strlen(text);
    self->job->bytes += strlen(text);
    wj_join_quoted_lines(text);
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
    wj_eq_job whole = {source, file};
    WJ_TRY(wj_eq_read_file(&(wj_eq_reader){&whole}, source->path, error));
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
