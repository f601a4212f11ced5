// What the parts of the reader of equaliser files share: how far it has come, and what it has found.
#pragma once

#include "formats/eq/eq_file.h"
#include "formats/eq/line.h"

#include <string.h>

typedef enum wj_eq_place {
    WJ_EQ_IN_TITLE, // before the first command
    WJ_EQ_IN_NOTES, // from REW's title to the name of its measurement, where people write anything
    WJ_EQ_AT_NAME,
    WJ_EQ_IN_BODY,
} wj_eq_place;

// Of a file together with all that it includes.
typedef struct wj_eq_job {
    const wj_eq_source *source;
    wj_eq_file *file;
    size_t room; // for filters
    size_t bytes, curves, includes;
    uint32_t exports; // of REW, since the last `Channel:`
    bool has_settings;
    bool names_line; // the error does already
} wj_eq_job;

// Of one file. Its lines are strings that lie back to back.
typedef struct wj_eq_reader {
    wj_eq_job *job;
    const struct wj_eq_reader *outer; // that of the file that includes it
    uint32_t depth;
    char real_path[PATH_MAX];
    const char *end;
    unsigned marks;    // the decimal marks of the whole file
    uint64_t selected; // as in wj_eq_filter
    wj_eq_place place;
    const char *notes_end; // how far the last notes were searched for their end
    bool notes_are_closed; // it was found: the line that names the equaliser, or a table
    const char *equaliser; // the name of the one that REW was set to, or NULL
    const char *header;    // of the table that is being read, or NULL
} wj_eq_reader;

static inline wj_eq_line wj_eq_line_at(const char *text, wj_error *error)
{
    return (wj_eq_line){text + strspn(text, " \t"), .error = error};
}

static inline const char *wj_eq_next_line(const char *text)
{
    return text + strlen(text) + 1;
}

// eq_file.c
wj_status wj_eq_read_file(wj_eq_reader *self, const char *path, wj_error *error);

// commands.c. Follows the line if it is a command, and takes it for prose if not.
wj_status wj_eq_read_line(wj_eq_reader *self, wj_eq_line *line);

// equaliser.c. Makes a band what the named equaliser would make of its settings, or refuses it.
wj_status wj_eq_fit_to_equaliser(const char *name, const wj_eq_settings *settings, wj_band *band,
                                 wj_error *error);

// prose.c. The first passes over a line that is no command, or refuses it if it may be meant for one. The
// last keeps the name of a command that is passed over among REW's notes, for a warning.
wj_status wj_eq_read_prose(wj_eq_reader *self, wj_eq_line *line);
bool wj_eq_is_among_notes(const wj_eq_reader *self, const wj_eq_line *line);
void wj_eq_skip_command(wj_eq_reader *self, const char *start);
