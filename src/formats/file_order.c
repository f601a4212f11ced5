// A name is a form, such as "tomo_/_/", with a number in each of its fields. All names must have one form. If
// a field counts the files one by one, it gives the order, and the others may hold anything, such as angles.
// Otherwise the fields must agree, or be nested as those of a clock are.
#include "formats/file_order.h"

#include "base/message.h"

#include <ctype.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FIELDS = NAME_MAX / 2 + 1, FIELD_MARK = '/', NAMED_STRAYS = 3 };

// How far a step may be from the usual one. Rounding makes 2.5 degrees into steps of 2 and 3.
static const double step_tolerance = 1.6;

typedef struct number {
    double value;
    unsigned char dashes; // before it: a minus sign, a separator, or both
    bool follows_word, has_point, has_two_digits;
} number;

typedef struct file {
    struct dirent *entry;
    char form[NAME_MAX + 1]; // in lower case, without the extension
    size_t field_count;
    number *numbers;
} file;

typedef struct field {
    size_t distinct; // values
    double least, range, usual_step;
    bool is_whole;        // it has no fractions and no signs
    bool has_two_digits;  // before any decimal mark, in every name
    bool may_be_negative; // all its numbers follow a dash that could be a sign
} field;

typedef struct series {
    file *files;
    size_t count, field_count;
    field fields[MAX_FIELDS];
    double *steps; // scratch
    wj_numbering *numbering;
    wj_error *error;
} series;

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

// Returns what follows the number, or NULL if `text` does not start with one. Its sign is settled later.
static const char *read_number(const char *text, number *found)
{
    *found = (number){0};
    for (; *text == '-' && found->dashes < 2; text++)
        found->dashes++;
    text += *text == '+';
    if (!is_digit(*text))
        return NULL;
    found->has_two_digits = is_digit(text[1]) && !is_digit(text[2]);
    for (; is_digit(*text); text++)
        found->value = 10 * found->value + (*text - '0');
    found->has_point = (*text == '.' || *text == ',') && is_digit(text[1]);
    double scale = 1;
    for (text += found->has_point; is_digit(*text); text++, scale *= 10)
        found->value = 10 * found->value + (*text - '0');
    found->value /= scale;
    return text;
}

static wj_status parse(struct dirent *entry, file *self, wj_error *error)
{
    const char *name = entry->d_name, *dot = strrchr(name, '.'), *end = dot ? dot : name + strlen(name);
    number numbers[MAX_FIELDS + 1];
    char *form = self->form;
    self->entry = entry;
    for (const char *at = name; at < end;) {
        const char *after = read_number(at, &numbers[self->field_count]);
        if (after)
            numbers[self->field_count++].follows_word = at > name && !strchr("_ =(", at[-1]);
        *form++ = (char)(after ? FIELD_MARK : tolower((unsigned char)*at));
        at = after ? after : at + 1;
    }
    self->numbers = calloc(self->field_count + 1, sizeof *self->numbers);
    if (!self->numbers)
        return wj_out_of_memory(error);
    memcpy(self->numbers, numbers, self->field_count * sizeof *numbers);
    return WJ_OK;
}

static int compare(double a, double b)
{
    return (a > b) - (a < b);
}

static int by_value(const void *a, const void *b)
{
    return compare(*(const double *)a, *(const double *)b);
}

// By the field that `key` points to, if any, and then by all from the left.
static int by_name(const void *first, const void *second, void *key)
{
    const file *a = first, *b = second;
    const size_t *lead = key;
    int order = lead ? compare(a->numbers[*lead].value, b->numbers[*lead].value) : strcmp(a->form, b->form);
    for (size_t f = 0; order == 0 && f < a->field_count; f++)
        order = compare(a->numbers[f].value, b->numbers[f].value);
    return order ? order : strcmp(a->entry->d_name, b->entry->d_name);
}

static void sort(series *self, size_t *lead)
{
    qsort_r(self->files, self->count, sizeof *self->files, by_name, lead);
}

static const char *name_of(const series *self, size_t i)
{
    return self->files[i].entry->d_name;
}

static double step_to(const series *self, size_t i, size_t f)
{
    return self->files[i].numbers[f].value - self->files[i - 1].numbers[f].value;
}

// The files are sorted by form. Those that lack the commonest one are strays.
static wj_status check_forms(const series *self)
{
    size_t start = 0, most = 0, fields = 0;
    for (size_t i = 0, run = 0; i < self->count; i++) {
        run = i > 0 && strcmp(self->files[i].form, self->files[i - 1].form) == 0 ? run + 1 : 1;
        start = run > most ? i + 1 - run : start;
        most = run > most ? run : most;
        fields += self->files[i].field_count;
    }
    const size_t strays = self->count - most;
    if (strays == 0 || fields == 0)
        return WJ_OK;
    char list[NAMED_STRAYS * (NAME_MAX + 5) + 32];
    int length = 0;
    for (size_t i = 0; i < strays && i < NAMED_STRAYS; i++)
        length += snprintf(list + length, sizeof list - (size_t)length, "%s'%s'", i ? ", " : "",
                           name_of(self, i < start ? i : i + most));
    if (strays > NAMED_STRAYS)
        snprintf(list + length, sizeof list - (size_t)length, " and %zu more", strays - NAMED_STRAYS);
    return wj_fail(self->error, WJ_BAD_INPUT,
                   "%s %s not named like '%s', so the order is unknown; pick one series by a name with *, "
                   "or move the other files away",
                   list, strays > 1 ? "are" : "is", name_of(self, start));
}

// Dashes that every name has are separators, as in scan-001. One more is a minus sign.
static void settle_signs(series *self, size_t f)
{
    unsigned char separators = 2;
    for (size_t i = 0; i < self->count; i++)
        if (self->files[i].numbers[f].dashes < separators)
            separators = self->files[i].numbers[f].dashes;
    field *column = &self->fields[f];
    column->may_be_negative = separators > self->files[0].numbers[f].follows_word;
    column->is_whole = !column->may_be_negative;
    for (size_t i = 0; i < self->count; i++) {
        number *each = &self->files[i].numbers[f];
        each->value *= each->dashes > separators ? -1 : 1;
        column->is_whole &= each->dashes == separators && !each->has_point;
    }
}

static void measure(series *self, size_t f)
{
    sort(self, &f);
    field *column = &self->fields[f];
    size_t steps = 0;
    for (size_t i = 1; i < self->count; i++)
        if (step_to(self, i, f) > 0)
            column->range += self->steps[steps++] = step_to(self, i, f);
    qsort(self->steps, steps, sizeof *self->steps, by_value);
    column->usual_step = steps ? self->steps[(steps - 1) / 2] : 0;
    column->distinct = steps + 1;
    column->least = self->files[0].numbers[f].value;
    column->has_two_digits = true;
    for (size_t i = 0; i < self->count; i++)
        column->has_two_digits &= self->files[i].numbers[f].has_two_digits;
}

// Whether a field counts the files, but for some gaps or doubles.
static bool nearly_counts(const series *self, size_t f)
{
    const field *column = &self->fields[f];
    return column->is_whole && 2 * column->distinct > self->count &&
           column->range < 1.5 * (double)self->count;
}

static bool counts(const series *self, size_t f)
{
    const field *column = &self->fields[f];
    return column->is_whole && column->distinct == self->count && column->range == (double)(self->count - 1);
}

// The field that is most like a count of the files.
static size_t find_lead(const series *self)
{
    size_t lead = 0;
    for (int f = 0, best = 0; f < (int)self->field_count; f++) {
        const int likeness = self->fields[f].distinct > 1 ? 1 + nearly_counts(self, f) + counts(self, f) : 0;
        lead = likeness >= best ? (size_t)f : lead;
        best = likeness >= best ? likeness : best;
    }
    return lead;
}

static bool fits_clock(const field *column, double limit)
{
    return column->has_two_digits && !column->may_be_negative && column->least >= 0 &&
           column->least + column->range < limit;
}

// Whether the first field that changes is one of an hour, a minute and a second, and no later one counts the
// files. The seconds alone may look like a count.
static bool is_timed(const series *self)
{
    const field *fields = self->fields;
    size_t first = 0;
    while (first < self->field_count && fields[first].distinct == 1)
        first++;
    for (size_t hour = first < 2 ? 0 : first - 2; hour <= first && hour + 2 < self->field_count; hour++)
        if (fits_clock(&fields[hour], 24) && fits_clock(&fields[hour + 1], 60) &&
            fits_clock(&fields[hour + 2], 60) && fields[first].distinct < self->count)
            return hour + 3 == self->field_count || !counts(self, self->field_count - 1);
    return false;
}

static wj_status check_steps(series *self, size_t f)
{
    const field *column = &self->fields[f];
    const double usual = column->usual_step;
    sort(self, &f);
    if (column->may_be_negative && usual > 0)
        return wj_fail(
            self->error, WJ_BAD_INPUT,
            "the order is either from '%s' to '%s' or, if the dashes are minus signs, the reverse; "
            "number the files from 0",
            name_of(self, 0), name_of(self, self->count - 1));
    char *gap = self->numbering->gap;
    for (size_t i = 1; i < self->count; i++) {
        const double step = step_to(self, i, f);
        if (step == 0 || fmax(step / usual, usual / step) <= step_tolerance)
            continue;
        if (floor(column->least) == floor(column->least + column->range))
            return wj_fail(self->error, WJ_BAD_INPUT,
                           "the order of '%s' and '%s' depends on whether their numbers have a decimal mark; "
                           "number the files from 0",
                           name_of(self, 0), name_of(self, self->count - 1));
        if (!*gap)
            snprintf(gap, sizeof self->numbering->gap, "step by %g, but by %g from '%s' to '%s'", usual, step,
                     name_of(self, i - 1), name_of(self, i));
    }
    return WJ_OK;
}

static wj_status refuse_double(const series *self, size_t i)
{
    return wj_fail(self->error, WJ_BAD_INPUT, "'%s' and '%s' have the same number; move one away",
                   name_of(self, i - 1), name_of(self, i));
}

static wj_status check_rising(const series *self, size_t f, bool may_repeat)
{
    for (size_t i = 1; i < self->count; i++) {
        if (step_to(self, i, f) == 0 && !may_repeat)
            return refuse_double(self, i);
        if (step_to(self, i, f) < 0)
            return wj_fail(
                self->error, WJ_BAD_INPUT,
                "one number puts '%s' before '%s', and another after it; keep only one in the names",
                name_of(self, i - 1), name_of(self, i));
    }
    return WJ_OK;
}

// Fields that are like the digits of a number: turn1_000 to turn3_359, or 11-59-58 to 12-00-03.
static wj_status sort_nested(series *self)
{
    sort(self, NULL);
    for (size_t i = 1; i < self->count; i++) {
        size_t f = 0;
        while (f < self->field_count && step_to(self, i, f) == 0)
            f++;
        if (f == self->field_count)
            return refuse_double(self, i);
    }
    return WJ_OK;
}

static wj_status sort_by_numbers(series *self)
{
    double combinations = 1;
    for (size_t f = 0; f < self->field_count; f++) {
        settle_signs(self, f);
        measure(self, f);
        combinations *= (double)self->fields[f].distinct;
    }
    if (is_timed(self)) {
        snprintf(self->numbering->gap, sizeof self->numbering->gap, "are times of day");
        return sort_nested(self);
    }
    size_t lead = find_lead(self);
    const bool is_counted = counts(self, lead);
    WJ_TRY(check_steps(self, lead));
    WJ_TRY(combinations == (double)self->count ? WJ_OK : check_rising(self, lead, false));
    for (size_t f = 0; !is_counted && f < self->field_count; f++)
        WJ_TRY(check_steps(self, f));
    if (!is_counted) {
        self->numbering->first = self->fields[lead].least;
        self->numbering->last = self->fields[lead].least + self->fields[lead].range;
    }
    if (combinations == (double)self->count)
        return sort_nested(self);
    sort(self, &lead);
    for (size_t f = 0; f < self->field_count; f++) {
        const size_t distinct = self->fields[f].distinct;
        if (is_counted ? distinct == self->count && nearly_counts(self, f) : distinct > 1)
            WJ_TRY(check_rising(self, f, true));
    }
    return WJ_OK;
}

static wj_status sort_series(series *self, struct dirent **files)
{
    for (size_t i = 0; i < self->count; i++)
        WJ_TRY(parse(files[i], &self->files[i], self->error));
    sort(self, NULL);
    WJ_TRY(check_forms(self));
    self->field_count = self->files[0].field_count;
    if (self->field_count > 0)
        WJ_TRY(sort_by_numbers(self));
    for (size_t i = 0; i < self->count; i++)
        files[i] = self->files[i].entry;
    return WJ_OK;
}

wj_status wj_files_sort(struct dirent **files, size_t count, wj_numbering *numbering, wj_error *error)
{
    *numbering = (wj_numbering){0};
    if (count < 2)
        return WJ_OK;
    series self = {calloc(count, sizeof(file)), count, .steps = calloc(count, sizeof(double)),
                   .numbering = numbering, .error = error};
    const wj_status status = self.files && self.steps ? sort_series(&self, files) : wj_out_of_memory(error);
    for (size_t i = 0; self.files && i < count; i++)
        free(self.files[i].numbers);
    free(self.files);
    free(self.steps);
    return status;
}
