#include "formats/acoular.h"

#include "base/message.h"
#include "formats/table/cells.h"
#include "formats/text.h"

#ifdef WJ_HAS_XML
#include <expat.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BYTES = 4 * 1000 * 1000, AXES = 3 };

typedef struct reader {
    XML_Parser parser;
    wj_table *table;
    wj_error *error;
    bool reads_factors;
    wj_status status;
    size_t line;         // where a handler failed
    const wj_unit *unit; // that the outermost element gives, or NULL
    bool has_begun, has_z;
} reader;

static const char *attribute(const char **pairs, const char *names)
{
    while (*pairs && !wj_is_among(*pairs, names))
        pairs += 2;
    return *pairs ? pairs[1] : NULL;
}

static wj_status read_unit(reader *self, const char **attributes, const wj_unit **unit)
{
    const char *name = attribute(attributes, "unit units");
    *unit = name ? wj_unit_find(name) : *unit;
    if (name && (!*unit || (*unit)->quantity != WJ_METRES))
        return wj_fail(self->error, WJ_BAD_INPUT, "'%.40s' cannot be turned into metres", name);
    return WJ_OK;
}

static wj_status read_place(reader *self, const char **attributes)
{
    static const char *const axes[AXES] = {"x", "y", "z"};
    const wj_unit *unit = self->unit;
    WJ_TRY(read_unit(self, attributes, &unit));
    const bool has_z = attribute(attributes, "z");
    if (self->table->rows > 0 && has_z != self->has_z)
        return wj_fail(self->error, WJ_BAD_INPUT, "some microphones have a z, and some have none");
    self->has_z = has_z;
    double *place = self->table->cells + AXES * self->table->rows++;
    for (size_t axis = 0; axis < (has_z ? AXES : AXES - 1); axis++) {
        const char *text = attribute(attributes, axes[axis]);
        wj_figure figure;
        if (!text)
            return wj_fail(self->error, WJ_BAD_INPUT,
                           "this <pos> has no %s, so it is no place of a microphone", axes[axis]);
        if (!wj_cell_read(text + strspn(text, " "), &figure) ||
            (figure.unit && figure.unit->quantity != WJ_METRES))
            return wj_fail(self->error, WJ_BAD_INPUT, "expected a number for %s, but found '%.40s'",
                           axes[axis], text);
        if (figure.is_doubtful)
            return wj_fail(self->error, WJ_BAD_INPUT, "the comma in '%.40s' could mark decimals or thousands",
                           text);
        place[axis] = figure.value * (figure.unit ? figure.unit->size : unit ? unit->size : 1);
    }
    return WJ_OK;
}

static wj_status read_factor(reader *self, const char **attributes)
{
    const char *text = attribute(attributes, "factor");
    wj_figure figure;
    if (!text)
        return wj_fail(self->error, WJ_BAD_INPUT, "this <pos> has no factor, so it is no calibration");
    if (!wj_cell_read(text + strspn(text, " "), &figure) || figure.unit || figure.is_doubtful)
        return wj_fail(self->error, WJ_BAD_INPUT, "expected a plain number for the factor, but found '%.40s'",
                       text);
    self->table->cells[self->table->rows++] = figure.value;
    return WJ_OK;
}

static void stop_unless_ok(reader *self, wj_status status)
{
    if (status == WJ_OK)
        return;
    self->status = status;
    self->line = XML_GetCurrentLineNumber(self->parser);
    XML_StopParser(self->parser, XML_FALSE);
}

static void start_element(void *context, const char *name, const char **attributes)
{
    reader *self = context;
    if (wj_is_among(name, "pos"))
        stop_unless_ok(self, (self->reads_factors ? read_factor : read_place)(self, attributes));
    else if (!self->has_begun && !self->reads_factors)
        stop_unless_ok(self, read_unit(self, attributes, &self->unit));
    self->has_begun = true;
}

// Only a DOCTYPE can declare an entity or name another file, and Acoular writes none.
static void start_doctype(void *context, const char *name, const char *system_id, const char *public_id,
                          int has_subset)
{
    reader *self = context;
    (void)name;
    if (system_id || public_id || has_subset)
        stop_unless_ok(
            self, wj_fail(self->error, WJ_BAD_INPUT,
                          "a DOCTYPE with entities or with the name of another file is not read; remove it"));
}

static wj_status parse(reader *self, const char *path, const char *text)
{
    XML_SetUserData(self->parser, self);
    XML_SetStartElementHandler(self->parser, start_element);
    XML_SetStartDoctypeDeclHandler(self->parser, start_doctype);
    const char *start = text + strspn(text, " \t\n"); // XML allows nothing before its declaration
    size_t lines_before = 0;
    for (; text < start; text++)
        lines_before += *text == '\n';
    if (XML_Parse(self->parser, start, (int)strlen(start), XML_TRUE) == XML_STATUS_OK)
        return self->table->rows > 0
                   ? WJ_OK
                   : wj_fail(self->error, WJ_BAD_INPUT, "%s has no <pos> of a microphone", path);
    if (self->status != WJ_OK)
        return wj_within(self->error, "%s:%zu", path, lines_before + self->line);
    const enum XML_Error code = XML_GetErrorCode(self->parser);
    return code == XML_ERROR_NO_MEMORY
               ? wj_out_of_memory(self->error)
               : wj_fail(self->error, WJ_BAD_INPUT, "%s:%zu: this is not valid XML: %s", path,
                         lines_before + XML_GetCurrentLineNumber(self->parser), XML_ErrorString(code));
}

static wj_status load(const char *path, bool reads_factors, wj_table *table, wj_error *error)
{
    char *text = NULL;
    *table = (wj_table){0};
    WJ_TRY(wj_text_load(path, MAX_BYTES, &text, error));
    table->cells = calloc(strlen(text) / strlen("<pos>") + 1, AXES * sizeof *table->cells);
    reader self = {XML_ParserCreate("UTF-8"), table, error, reads_factors};
    const wj_status status = table->cells && self.parser ? parse(&self, path, text) : wj_out_of_memory(error);
    XML_ParserFree(self.parser);
    free(text);
    if (status != WJ_OK) {
        free(table->cells);
        *table = (wj_table){0};
    }
    return status;
}
#else
static wj_status load(const char *path, bool reads_factors, wj_table *table, wj_error *error)
{
    (void)reads_factors;
    *table = (wj_table){0};
    return wj_fail(error, WJ_BAD_INPUT, "cannot read %s: this warpjack was built without libexpat1-dev",
                   path);
}
#endif

wj_status wj_acoular_load_mics(const char *path, wj_table *table, wj_error *error)
{
    return load(path, false, table, error);
}

wj_status wj_acoular_load_factors(const char *path, wj_table *table, wj_error *error)
{
    return load(path, true, table, error);
}
