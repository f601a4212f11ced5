// Loads a file, and hands it to the commands a line at a time.
#include "formats/eq/reader.h"

#include "base/message.h"
#include "formats/text.h"

#include <stdlib.h>

enum { MAX_BYTES = 1 << 20 }; // of a file together with all that it includes

// Makes each line a string of its old length, and blanks its comment. An included file's name stays as it is.
static void split_lines(char *text)
{
    for (char *line = NULL; (line = strsep(&text, "\n"));) {
        const size_t length = strlen(line);
        wj_eq_line start = wj_eq_line_at(line, NULL);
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
    for (; text < end; text = wj_eq_next_line(text)) {
        wj_error ignored;
        wj_eq_settings settings;
        wj_eq_line line = wj_eq_line_at(text, &ignored);
        if (wj_eq_take_filter_label(&line) && wj_eq_take(&line, "ON") &&
            wj_eq_read_settings(&line, &settings) == WJ_OK)
            marks |= line.marks;
    }
    return marks;
}

static wj_status read_lines(wj_eq_reader *self, const char *path, const char *text, wj_error *error)
{
    self->marks = find_decimal_marks(text, self->end);
    for (size_t number = 1; text < self->end; text = wj_eq_next_line(text), number++) {
        wj_eq_line line = wj_eq_line_at(text, error);
        if (wj_eq_read_line(self, &line) == WJ_OK)
            continue;
        if (!self->job->names_line)
            wj_within(error, "%s:%zu", path, number);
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
