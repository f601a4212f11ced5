#include "formats/sofa.h"

#include "base/message.h"
#include "formats/sofa_names.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LEAST_RATE_HZ = 1000, MOST_RATE_HZ = 1536000, MOST_TAPS = 1 << 24 };

// netCDF fills what was never written with 1e37.
static const double largest_number = 1e30;

static const struct {
    const char *name;
    bool is_room, has_emitters_last;
} conventions[] = {{"SimpleFreeFieldHRIR"},
                   {"SingleRoomSRIR", true},
                   {"SingleRoomDRIR", true},
                   {"MultiSpeakerBRIR", true},
                   {"SingleRoomMIMOSRIR", true, true}};

// A small array of the file. Along each axis, a length of 1 stands for all.
typedef struct variable {
    size_t dims[3];
    double *numbers; // NULL if the file has none
    wj_array_notes notes;
} variable;

typedef struct reader {
    wj_sofa *sofa;
    const char *path;
    size_t measurements;
    variable all[WJ_SOFA_VARIABLES];
    wj_error *error;
} reader;

static wj_status open_variable(const reader *self, const char *name, wj_array *array)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s:/%s", self->path, name) >= (int)sizeof path)
        return wj_fail(self->error, WJ_BAD_INPUT, "the path is too long");
    WJ_TRY(wj_array_open(array, path, self->error));
    return array->is_complex ? wj_fail(self->error, WJ_BAD_INPUT, "%s is complex", path) : WJ_OK;
}

static wj_status take_numbers(const reader *self, const wj_array *array, const size_t wanted[3],
                              variable *taken)
{
    bool fits = array->rank <= 3;
    // A lone row may lack its first axis.
    const size_t skipped = array->rank == 1 && wanted[1] > 1 && array->dims[0] == wanted[1];
    for (size_t axis = 0; axis < 3; axis++) {
        const size_t length =
            axis >= skipped && axis - skipped < array->rank ? array->dims[axis - skipped] : 1;
        fits &= length == wanted[axis] || (length == 1 && !(axis == 1 && wanted[1] == 3));
        taken->dims[axis] = length;
    }
    if (!fits)
        return wj_fail(self->error, WJ_BAD_INPUT, "the shape of %s does not fit the %s of Data.IR",
                       array->path, wj_say_count(self->measurements, "measurement").text);
    taken->notes = array->notes;
    taken->numbers = calloc(array->count, sizeof *taken->numbers);
    if (!taken->numbers)
        return wj_out_of_memory(self->error);
    WJ_TRY(wj_array_read_doubles(array, 0, array->count, taken->numbers, self->error));
    for (size_t i = 0; i < array->count; i++)
        if (!(fabs(taken->numbers[i]) < largest_number))
            return wj_fail(self->error, WJ_BAD_INPUT, "%s has %g among its numbers", array->path,
                           taken->numbers[i]);
    return WJ_OK;
}

static wj_status read_variable(reader *self, wj_sofa_variable which, const size_t wanted[3])
{
    const char *name = wj_sofa_variable_name(which);
    if (!(self->sofa->responses.notes.sofa_variables >> which & 1))
        return which == WJ_SOFA_RATE || which == WJ_SOFA_SOURCE
                   ? wj_fail(self->error, WJ_BAD_INPUT, "%s has no %s", self->path, name)
                   : WJ_OK;
    wj_array array = {0};
    if (open_variable(self, name, &array) == WJ_OK)
        (void)take_numbers(self, &array, wanted, &self->all[which]);
    wj_array_close(&array);
    return self->error->status;
}

static double number_at(const variable *from, size_t i, size_t j, size_t k)
{
    const size_t *dims = from->dims;
    return from->numbers ? from->numbers[(i % dims[0] * dims[1] + j % dims[1]) * dims[2] + k % dims[2]] : 0;
}

static bool has_type(const variable *from, const char *type)
{
    return strcasecmp(from->notes.sofa_type, type) == 0;
}

static wj_status read_places(reader *self, wj_sofa_variable which, size_t rows, size_t layers)
{
    WJ_TRY(read_variable(self, which, (size_t[]){rows, 3, layers}));
    const variable *read = &self->all[which];
    if (has_type(read, "") && which == WJ_SOFA_SOURCE)
        return wj_fail(self->error, WJ_BAD_INPUT,
                       "%s does not say whether SourcePosition is cartesian or spherical", self->path);
    if (!has_type(read, "") && !has_type(read, "cartesian") && !has_type(read, "spherical"))
        return wj_fail(self->error, WJ_BAD_INPUT,
                       "in %s, %s has the type '%s'; it takes cartesian or spherical", self->path,
                       wj_sofa_variable_name(which), read->notes.sofa_type);
    return WJ_OK;
}

// `form` is the variable that has the type and the units.
static wj_place direction_at(const variable *from, const variable *form, size_t row, size_t layer)
{
    const double degrees = strncasecmp(form->notes.unit, "rad", 3) == 0 ? 180 / M_PI : 1;
    return wj_direction(number_at(from, row, 0, layer) * degrees, number_at(from, row, 1, layer) * degrees);
}

static wj_place place_at(const variable *from, const variable *form, size_t row, size_t layer)
{
    const wj_place given = {number_at(from, row, 0, layer), number_at(from, row, 1, layer),
                            number_at(from, row, 2, layer)};
    return has_type(form, "spherical") ? wj_place_scale(direction_at(from, form, row, layer), given.z)
                                       : given;
}

// A unit vector. Of a spherical view only the angles count, since some makers leave its length at 0.
static wj_place ahead_at(const variable *view, size_t row)
{
    const wj_place ahead =
        has_type(view, "spherical") ? direction_at(view, view, row, 0) : place_at(view, view, row, 0);
    return wj_length(ahead) > 0 ? wj_place_scale(ahead, 1 / wj_length(ahead)) : (wj_place){1, 0, 0};
}

// An up has the type of its view. But many files leave it at 0, 0, 1 beside a spherical view, and mean
// upright.
static wj_rotation rotation_at(const variable *view, const variable *up, size_t row)
{
    const wj_place plain = place_at(up, &(variable){0}, row, 0),
                   ups[] = {plain.x == 0 && plain.y == 0 && plain.z == 1
                                ? plain
                                : place_at(up, has_type(up, "") ? view : up, row, 0),
                            {0, 0, 1},
                            {-1, 0, 0}};
    const wj_place ahead = ahead_at(view, row);
    wj_place left = {0};
    for (size_t i = 0; i < sizeof ups / sizeof *ups && wj_length(left) < 1e-6; i++)
        left = wj_place_cross(ups[i], ahead);
    left = wj_place_scale(left, 1 / wj_length(left));
    return (wj_rotation){ahead, left, wj_place_cross(ahead, left)};
}

static wj_status describe_sets(const reader *self)
{
    wj_sofa *sofa = self->sofa;
    const variable *all = self->all;
    sofa->sets = calloc(sofa->count, sizeof *sofa->sets);
    if (!sofa->sets)
        return wj_out_of_memory(self->error);
    for (size_t i = 0; i < sofa->count; i++) {
        const size_t m = i / sofa->emitters, e = i % sofa->emitters;
        const wj_place emitter = wj_rotate(rotation_at(&all[WJ_SOFA_SOURCE_VIEW], &all[WJ_SOFA_SOURCE_UP], m),
                                           place_at(&all[WJ_SOFA_EMITTER], &all[WJ_SOFA_EMITTER], e, m));
        const wj_place source = place_at(&all[WJ_SOFA_SOURCE], &all[WJ_SOFA_SOURCE], m, 0),
                       listener = place_at(&all[WJ_SOFA_LISTENER], &all[WJ_SOFA_LISTENER], m, 0);
        wj_sofa_set *set = &sofa->sets[i];
        *set = (wj_sofa_set){wj_place_less(wj_place_add(source, emitter), listener),
                             rotation_at(&all[WJ_SOFA_VIEW], &all[WJ_SOFA_UP], m)};
        for (size_t ear = 0; ear < WJ_EARS; ear++) {
            set->delays[ear] = number_at(&all[WJ_SOFA_DELAY], m, ear, e);
            if (fabs(set->delays[ear]) > sofa->rate_hz)
                return wj_fail(self->error, WJ_BAD_INPUT,
                               "%s has a Data.Delay of %g samples, and the limit is a second", self->path,
                               set->delays[ear]);
        }
        if (!sofa->is_room && wj_length(set->source) < 1e-6)
            return wj_fail(self->error, WJ_BAD_INPUT,
                           "in measurement %zu of %s, the source is at the listener, so it has no direction",
                           m + 1, self->path);
    }
    return WJ_OK;
}

static wj_status read_rate(reader *self)
{
    WJ_TRY(read_variable(self, WJ_SOFA_RATE, (size_t[]){self->measurements, 1, 1}));
    const variable *rates = &self->all[WJ_SOFA_RATE];
    const double rate_hz = self->sofa->rate_hz = round(number_at(rates, 0, 0, 0));
    if (rate_hz < LEAST_RATE_HZ || rate_hz > MOST_RATE_HZ)
        return wj_fail(self->error, WJ_BAD_INPUT, "%s is at %g Hz; it takes %d to %d", self->path, rate_hz,
                       LEAST_RATE_HZ, MOST_RATE_HZ);
    for (size_t m = 0; m < self->measurements; m++)
        if (round(number_at(rates, m, 0, 0)) != rate_hz)
            return wj_fail(self->error, WJ_BAD_INPUT, "the measurements of %s differ in their rate",
                           self->path);
    return WJ_OK;
}

static wj_status check_responses(reader *self)
{
    wj_sofa *sofa = self->sofa;
    const wj_array *array = &sofa->responses;
    const char *name = array->notes.sofa_convention;
    size_t known = 0;
    while (known < sizeof conventions / sizeof *conventions && strcmp(conventions[known].name, name) != 0)
        known++;
    if (!*name)
        return wj_fail(self->error, WJ_BAD_INPUT, "%s is no SOFA file: it names no convention", self->path);
    if (known == sizeof conventions / sizeof *conventions)
        return wj_fail(self->error, WJ_BAD_INPUT, "%s has the convention %s; " WJ_SOFA_TAKES, self->path,
                       name);
    if (array->rank < 3)
        return wj_fail(self->error, WJ_BAD_INPUT, "%s must be [measurement][receiver][sample]", array->path);
    if (array->dims[1] != WJ_EARS)
        return wj_fail(self->error, WJ_BAD_INPUT, "%s has %s, and a listener has two ears", self->path,
                       wj_say_count(array->dims[1], "receiver").text);
    sofa->is_room = conventions[known].is_room;
    sofa->has_emitters_last = array->rank == 3 || conventions[known].has_emitters_last || !sofa->is_room;
    sofa->taps = array->dims[sofa->has_emitters_last ? 2 : 3];
    sofa->emitters = array->rank == 3 ? 1 : array->dims[sofa->has_emitters_last ? 3 : 2];
    self->measurements = array->dims[0];
    sofa->count = self->measurements * sofa->emitters;
    if (sofa->count > WJ_MOST_SOFA_SETS || sofa->taps > MOST_TAPS)
        return wj_fail(self->error, WJ_BAD_INPUT,
                       "%s has %zu pairs of %zu taps, and the limits are %d and %d", self->path, sofa->count,
                       sofa->taps, WJ_MOST_SOFA_SETS, MOST_TAPS);
    if (!sofa->is_room && sofa->emitters > 1)
        return wj_fail(self->error, WJ_BAD_INPUT, "%s is a %s, but has several emitters", self->path, name);
    return WJ_OK;
}

static wj_status read_all(reader *self)
{
    wj_sofa *sofa = self->sofa;
    WJ_TRY(open_variable(self, "Data.IR", &sofa->responses));
    WJ_TRY(check_responses(self));
    WJ_TRY(read_rate(self));
    WJ_TRY(read_variable(self, WJ_SOFA_DELAY, (size_t[]){self->measurements, WJ_EARS, sofa->emitters}));
    for (wj_sofa_variable which = WJ_SOFA_SOURCE;
         which < (sofa->is_room ? WJ_SOFA_EMITTER : WJ_SOFA_SOURCE_VIEW); which++)
        WJ_TRY(read_places(self, which, self->measurements, 1));
    if (sofa->is_room)
        WJ_TRY(read_places(self, WJ_SOFA_EMITTER, sofa->emitters, self->measurements));
    sofa->scratch = calloc(sofa->emitters + 1, sofa->taps * sizeof(float));
    return sofa->scratch ? describe_sets(self) : wj_out_of_memory(self->error);
}

wj_status wj_sofa_open(wj_sofa *sofa, const char *path, wj_error *error)
{
    *sofa = (wj_sofa){0};
    reader self = {sofa, path, .error = error};
    const wj_status status = read_all(&self);
    for (size_t i = 0; i < WJ_SOFA_VARIABLES; i++)
        free(self.all[i].numbers);
    return status;
}

wj_status wj_sofa_read(const wj_sofa *sofa, wj_sofa_taker *take, void *context, wj_error *error)
{
    const size_t emitters = sofa->emitters, count = emitters * sofa->taps;
    const size_t tap_stride = sofa->has_emitters_last ? emitters : 1,
                 emitter_stride = sofa->has_emitters_last ? 1 : sofa->taps;
    float *all = sofa->scratch, *one = all + count;
    for (size_t row = 0; row < sofa->count / emitters * WJ_EARS; row++) {
        WJ_TRY(wj_array_read_floats(&sofa->responses, row * count, count, all, error));
        for (size_t i = 0; i < count; i++)
            if (!(fabsf(all[i]) < (float)largest_number))
                return wj_fail(error, WJ_BAD_INPUT, "%s has %g in measurement %zu", sofa->responses.path,
                               (double)all[i], row / WJ_EARS + 1);
        for (size_t e = 0; e < emitters; e++) {
            for (size_t n = 0; n < sofa->taps; n++)
                one[n] = all[e * emitter_stride + n * tap_stride];
            take(context, row / WJ_EARS * emitters + e, row % WJ_EARS, one);
        }
    }
    return WJ_OK;
}

void wj_sofa_close(wj_sofa *sofa)
{
    wj_array_close(&sofa->responses);
    free(sofa->sets);
    free(sofa->scratch);
}
