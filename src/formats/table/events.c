#include "formats/table/events.h"

#include "base/message.h"
#include "formats/table/columns.h"
#include "formats/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// The first words of the columns' names.
static const char time_names[] = "time times t timestamp seconds zeit";
static const char address_names[] = "address addresses addr path osc adresse";
static const char value_names[] = "value values val arg args argument arguments wert";
static const char note_names[] = "note notes comment comments remark remarks label description";
static const char counter_names[] = "cue id index no";

static const wj_table_layout time_layout = {(const char *const[]){"the time"}, 1, 1, WJ_SECONDS,
                                            .has_other_quantities = true};

typedef enum column_use { IGNORED, FOR_VALUES, UNCLEAR } column_use;

typedef struct reader {
    wj_sheet sheet;
    wj_columns time; // of `time_layout`
    size_t address_column;
    column_use *uses; // for each column of the header
    wj_events *events;
} reader;

static bool begins_with(const char *name, const char *words)
{
    wj_words split;
    wj_words_split(&split, name);
    return split.count > 0 && wj_is_among(split.at[0].text, words);
}

// "time_ms" and "t/s" are such names, but not "time_samples", whose numbers would pass for seconds.
static bool names_time(const char *name)
{
    wj_words words;
    wj_words_split(&words, name);
    for (size_t i = 1; i < words.count; i++)
        if (!wj_unit_find(words.at[i].text) && !wj_is_among(words.at[i].text, "stamp"))
            return false;
    return words.count > 0 && *name != '/' && wj_is_among(words.at[0].text, time_names);
}

static bool is_name(const void *context, const char *cell)
{
    (void)context;
    return names_time(cell) || wj_is_among(cell, address_names);
}

// Above the first row that it knows, the sheet takes a row with a mistyped time for a title.
static wj_status check_titles(wj_sheet *sheet)
{
    for (wj_line line = {0}; wj_sheet_step(sheet, &line) && line.number < sheet->first_row.number;) {
        wj_cells_split(&sheet->row, line.text, sheet->separator);
        const char *time = wj_cell(&sheet->row, 0), *address = wj_cell(&sheet->row, 1);
        const bool has_address =
            strchr(address, '/') && (*address == '/' || isalpha((unsigned char)*address));
        if (has_address && !wj_sheet_skips(sheet, line.text) &&
            !(sheet->is_named && line.number == sheet->header_line.number))
            return wj_sheet_refuse(sheet, line.number,
                                   "expected a number for the time, but found '%.40s'; put # before a title",
                                   time);
    }
    return WJ_OK;
}

// A column such as "Fade" or "Page" must not pass for one more value, nor be dropped without a word.
static column_use use_of(const reader *self, size_t column, const char *name)
{
    const size_t address = self->address_column;
    if (column == address || column == self->time.at[0] || begins_with(name, note_names) ||
        begins_with(name, counter_names))
        return IGNORED;
    if (!*name)
        return column > address ? FOR_VALUES : IGNORED;
    const bool is_side = (column == address + 1 && begins_with(name, "left")) ||
                         (column == address + 2 && begins_with(name, "right"));
    return is_side || begins_with(name, value_names) ? FOR_VALUES : UNCLEAR;
}

static wj_status choose_columns(reader *self)
{
    const wj_sheet *sheet = &self->sheet;
    const wj_cells *header = &sheet->header;
    const bool has_header = header->count > 1 && (sheet->is_named || !wj_is_comment(sheet->header_line.text));
    size_t time = has_header ? WJ_NO_COLUMN : 0, address = WJ_NO_COLUMN;
    for (size_t column = header->count; has_header && column-- > 0;) {
        time = names_time(header->at[column]) ? column : time;
        address = begins_with(header->at[column], address_names) ? column : address;
    }
    if (time == WJ_NO_COLUMN)
        return wj_sheet_refuse(sheet, sheet->header_line.number,
                               "'%.40s' names no column time_s or time_ms; put # before a title",
                               sheet->header_line.text);
    self->time = (wj_columns){.at = {time}, .unit_column = WJ_NO_COLUMN};
    self->address_column = address == WJ_NO_COLUMN ? time + 1 : address;
    self->uses = wj_arena_allocate(&self->events->arena, header->count, sizeof *self->uses);
    if (!self->uses)
        return wj_out_of_memory(sheet->error);
    for (size_t column = 0; column < header->count; column++)
        self->uses[column] = use_of(self, column, has_header ? header->at[column] : "");
    return WJ_OK;
}

static bool holds_values(const reader *self, size_t column)
{
    return column < self->sheet.header.count ? self->uses[column] == FOR_VALUES
                                             : column > self->address_column;
}

// Values are taken from left to right, whatever their headings' numbers say.
static wj_status check_order_of_values(const reader *self)
{
    const wj_sheet *sheet = &self->sheet;
    unsigned long last = 0;
    for (size_t column = 0; column < sheet->header.count; column++) {
        const char *name = sheet->header.at[column], *digits = strpbrk(name, "0123456789");
        if (self->uses[column] != FOR_VALUES || !begins_with(name, value_names))
            continue;
        const unsigned long place = digits ? strtoul(digits, NULL, 10) : 1;
        if (place < last)
            return wj_sheet_refuse(sheet, sheet->header_line.number,
                                   "'%.40s' stands behind value %lu; number the values from left to right",
                                   name, last);
        last = place;
    }
    return WJ_OK;
}

static wj_status check_unclear_columns(const reader *self)
{
    const wj_sheet *sheet = &self->sheet;
    for (size_t column = 0; column < sheet->header.count; column++)
        if (self->uses[column] == UNCLEAR && *wj_cell(&sheet->row, column))
            return wj_sheet_refuse(sheet, sheet->line.number,
                                   "'%.40s' under '%.40s' could be a value of the message, or a note; "
                                   "call the column 'value', or 'note'",
                                   sheet->row.at[column], sheet->header.at[column]);
    return WJ_OK;
}

static wj_status read_address(reader *self, wj_event *event)
{
    const wj_sheet *sheet = &self->sheet;
    const char *cell = wj_cell(&sheet->row, self->address_column);
    if (!*cell)
        return wj_sheet_refuse(sheet, event->line, "this row has no address");
    if (sheet->separator == ',' && strchr(cell, '{') && !strchr(cell, '}'))
        return wj_sheet_refuse(sheet, event->line,
                               "'%.40s' is cut short by a comma; put the address in quotes", cell);
    event->address = wj_arena_print(&self->events->arena, "/%s", cell + (*cell == '/'));
    return event->address ? WJ_OK : wj_out_of_memory(sheet->error);
}

// Cuts the letters off a cell such as "-20 dB" or "-7 dB inverted", and gives them. Without any, a heading
// such as "Value (ms)" may have the unit. The "s" of "Value(s)" is none.
static const char *take_unit(reader *self, size_t column, char letters[WJ_WORD_BYTES])
{
    char *cell = self->sheet.row.at[column], *end = strchr(cell, '\0');
    char *last_word = strrchr(cell, ' ');
    if (last_word && wj_is_among(last_word + 1, "inverted"))
        end = last_word;
    while (end > cell && isalpha((unsigned char)end[-1]))
        end--;
    char *gap = end - (end > cell && end[-1] == ' ');
    if (*end && gap > cell && isdigit((unsigned char)gap[-1])) {
        snprintf(letters, WJ_WORD_BYTES, "%s", end);
        *gap = '\0';
        return letters;
    }
    wj_words name;
    wj_words_split(&name, wj_cell(&self->sheet.header, column));
    const wj_unit *unit = wj_unit_of_name(&name);
    return unit && unit->size != 1 ? memcpy(letters, name.at[name.count - 1].text, WJ_WORD_BYTES) : NULL;
}

static wj_status read_number(reader *self, size_t column, double *number, const char **unit)
{
    wj_sheet *sheet = &self->sheet;
    const char *cell = sheet->row.at[column];
    char letters[WJ_WORD_BYTES];
    wj_figure figure = {.value = wj_is_among(cell, "true")};
    if (!wj_is_among(cell, "true false")) {
        if (take_unit(self, column, letters) &&
            !(*unit = wj_arena_print(&self->events->arena, "%s", letters)))
            return wj_out_of_memory(sheet->error);
        WJ_TRY(wj_sheet_read(sheet, column, "one of the arguments", &figure));
    }
    *number = figure.value;
    return figure.unit
               ? wj_sheet_refuse(sheet, sheet->line.number,
                                 "'%.40s' has a unit; give a bare number, in the unit of its key", cell)
               : WJ_OK;
}

// A choice, or the address of a ramp.
static bool is_word(const char *cell)
{
    return (*cell == '/' || isalpha((unsigned char)*cell)) && !wj_is_among(cell, "true false");
}

static wj_status read_values(reader *self, wj_event *event)
{
    wj_sheet *sheet = &self->sheet;
    const wj_cells *row = &sheet->row;
    size_t end = row->count;
    while (end > 0 && (!holds_values(self, end - 1) || !*row->at[end - 1]))
        end--;
    if (end > 0 && begins_with(wj_cell(&sheet->header, end), note_names) &&
        wj_cell_classify(wj_cell(row, end)) == WJ_CELL_NUMBER)
        return wj_sheet_refuse(
            sheet, event->line,
            "'%.40s' could be one more value, or a note; leave an empty column before the notes",
            row->at[end]);
    double *numbers = wj_arena_allocate(&self->events->arena, end, sizeof *numbers);
    const char **units = wj_arena_allocate(&self->events->arena, end, sizeof *units);
    event->numbers = numbers;
    event->units = units;
    if (!numbers || !units)
        return wj_out_of_memory(sheet->error);
    for (size_t column = 0; column < end; column++) {
        if (!holds_values(self, column))
            continue;
        if (event->text || event->number_count > 0 || !is_word(row->at[column])) {
            const size_t next = event->number_count++;
            WJ_TRY(read_number(self, column, &numbers[next], &units[next]));
        } else if (!(event->text = wj_arena_print(&self->events->arena, "%s", row->at[column]))) {
            return wj_out_of_memory(sheet->error);
        }
    }
    return WJ_OK;
}

static wj_status read_row(reader *self, wj_event *event)
{
    wj_sheet *sheet = &self->sheet;
    event->line = sheet->line.number;
    if (!wj_cell_read_clock(wj_cell(&sheet->row, self->time.at[0]), &event->time_s))
        WJ_TRY(wj_columns_read(sheet, &time_layout, &self->time, self->time.at[0], 0, &event->time_s));
    if (event->time_s < 0)
        return wj_sheet_refuse(sheet, event->line, "the time '%.40s' lies before the start",
                               sheet->row.at[self->time.at[0]]);
    WJ_TRY(read_address(self, event));
    WJ_TRY(check_unclear_columns(self));
    return read_values(self, event);
}

// A row with nothing but words such as "ACT ONE", which are no address and no value.
static bool is_section_title(const reader *self)
{
    const wj_cells *row = &self->sheet.row;
    const size_t last = row->count - 1;
    return wj_cells_count(row, WJ_CELL_EMPTY) == last && isalpha((unsigned char)*row->at[last]) &&
           !strchr(row->at[last], '/') && !holds_values(self, last);
}

static int compare_events(const void *first, const void *second)
{
    const wj_event *a = first, *b = second;
    return a->time_s != b->time_s ? (a->time_s > b->time_s) - (a->time_s < b->time_s)
                                  : (a->line > b->line) - (a->line < b->line);
}

static wj_status parse(reader *self, const char *path, char *text, wj_error *error)
{
    wj_sheet *sheet = &self->sheet;
    wj_events *events = self->events;
    const wj_sheet_hints hints = {.least_columns = 2, .is_name = is_name, .has_messages = true};
    WJ_TRY(wj_sheet_open(sheet, path, text, hints, error));
    WJ_TRY(check_titles(sheet));
    WJ_TRY(choose_columns(self));
    WJ_TRY(check_order_of_values(self));
    WJ_TRY(wj_find_units(sheet, &time_layout, &self->time));
    events->at = wj_arena_allocate(&events->arena, sheet->rows, sizeof *events->at);
    if (!events->at)
        return wj_out_of_memory(error);
    while (wj_sheet_next(sheet))
        if (sheet->row.count > 0 && !is_section_title(self))
            WJ_TRY(read_row(self, &events->at[events->count++]));
    qsort(events->at, events->count, sizeof *events->at, compare_events);
    return wj_sheet_check_marks(sheet);
}

wj_status wj_events_load(const char *path, wj_events *events, wj_error *error)
{
    char *text = NULL;
    *events = (wj_events){0};
    WJ_TRY(wj_text_load(path, WJ_MAX_EVENTS_BYTES, &text, error));
    reader self = {.events = events};
    const wj_status status = parse(&self, path, text, error);
    wj_sheet_close(&self.sheet);
    free(text);
    return status;
}
