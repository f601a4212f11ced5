// Figures of tables: a dot for each row, or a line for each id. Which columns are plotted depends on their
// names, and on which of them hold anything.
#include "base/message.h"
#include "dsp/random.h"
#include "plugins/io/write/svg.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ROWS = 1 << 16 };
// What is kept of a row: the first two come from its frame's stamp.
enum { FRAME, TIME, ID, X, Y, RANGE, SPEED, LEVEL, FIELDS, NO_COLUMN = -1 };

typedef struct entry {
    double fields[FIELDS];
    size_t place;    // of its frame
    uint64_t serial; // counts the file's rows
} entry;

typedef struct plot {
    int columns[FIELDS];
    size_t history;  // or 0
    uint64_t stride; // it keeps one row in so many
    uint64_t stride_told;
    size_t count;
    entry entries[MAX_ROWS];
} plot;

// The columns that can fill each field, the likeliest first.
static const struct {
    const char *column;
    int field;
    wj_figure_axis axis;
} known[] = {
    {"id", ID, {"id", ""}},
    {"x", X, {"x", "m"}},
    {"y", Y, {"y", "m"}},
    {"range_m", RANGE, {"range", "m"}},
    {"speed_mps", SPEED, {"speed", "m/s"}},
    {"frequency_hz", SPEED, {"frequency", "Hz"}},
    {"snr_db", LEVEL, {"signal to noise", "dB"}},
    {"level_db", LEVEL, {"level", "dB"}},
    {"value", LEVEL, {"value", ""}},
};

wj_status wj_svg_table_configure(wj_node *node, const wj_value *values)
{
    wj_writer *self = node->setup;
    const wj_shape *shape = node->in_shape;
    if (shape->element != WJ_FLOAT32)
        return wj_refuse(node, &values[WJ_WRITE_FILE],
                         "only a table of real numbers makes a figure; write a .csv");
    plot *own = self->own = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *own);
    WJ_TRY(node->error->status);
    for (int field = 0; field < FIELDS; field++)
        own->columns[field] = NO_COLUMN;
    for (size_t k = sizeof known / sizeof *known; k-- > 0;)
        for (size_t column = 0; column < shape->axes[1].count; column++)
            if (strcmp(shape->columns[column], known[k].column) == 0)
                own->columns[known[k].field] = (int)column;
    // A table of other things has its first column plotted against its second.
    if (own->columns[X] == NO_COLUMN && own->columns[RANGE] == NO_COLUMN &&
        own->columns[SPEED] == NO_COLUMN) {
        own->columns[X] = 0;
        own->columns[Y] = shape->axes[1].count > 1 ? 1 : NO_COLUMN;
    }
    own->history = values[WJ_WRITE_HISTORY].given ? wj_count(&values[WJ_WRITE_HISTORY]) : 0;
    self->most_places = own->history > 0 ? own->history : WJ_MAX_PICTURE_SIDE;
    return WJ_OK;
}

// The choice is scattered, so that it does not fall in step with the rows of a frame.
static bool is_kept(const plot *own, const entry *row, size_t newest)
{
    return wj_scramble(row->serial) % own->stride == 0 &&
           (own->history == 0 || row->place + own->history > newest);
}

static void weed(plot *own, size_t newest)
{
    size_t kept = 0;
    for (size_t i = 0; i < own->count; i++)
        if (is_kept(own, &own->entries[i], newest))
            own->entries[kept++] = own->entries[i];
    own->count = kept;
}

wj_status wj_svg_table_put(wj_node *node, const wj_write_frame *frame, size_t place)
{
    const wj_writer *self = node->setup;
    plot *own = self->own;
    if (place == 0) {
        own->count = 0;
        own->stride = 1;
    }
    if (own->count > 0 && !is_kept(own, own->entries, place))
        weed(own, place);
    for (size_t i = 0; i < frame->rows; i++) {
        const float *cells = (const float *)frame->data + i * node->in_shape->axes[1].count;
        entry row = {{(double)frame->stamp.index, frame->stamp.time_s}, place, self->rows + i};
        bool is_finite = isfinite(row.fields[TIME]);
        for (int field = ID; field < FIELDS; field++) {
            row.fields[field] = own->columns[field] == NO_COLUMN ? 0 : cells[own->columns[field]];
            is_finite &= isfinite(row.fields[field]) != 0;
        }
        while (own->count == MAX_ROWS) {
            own->stride *= 2;
            weed(own, place);
        }
        if (is_finite && is_kept(own, &row, place))
            own->entries[own->count++] = row;
    }
    return WJ_OK;
}

static wj_figure_axis axis_of(const wj_node *node, const plot *own, int field)
{
    if (field == FRAME || field == TIME)
        return field == TIME ? (wj_figure_axis){"time", "s"} : (wj_figure_axis){"frame", ""};
    if (own->columns[field] == NO_COLUMN)
        return (wj_figure_axis){0};
    const char *column = node->in_shape->columns[own->columns[field]];
    // A radar's places are in metres. Those of a cloud of points, which has no times, may be in any unit.
    const bool has_unit = (field != X && field != Y) || wj_stamps_are_in(node->in_shape);
    for (size_t k = 0; has_unit && k < sizeof known / sizeof *known; k++)
        if (strcmp(column, known[k].column) == 0)
            return known[k].axis;
    return (wj_figure_axis){column, ""};
}

// The fields that run across and up, and that give the colour.
typedef struct view {
    int x, y, level;
} view;

static view choose_view(const plot *own)
{
    bool holds[FIELDS] = {false}, has_several_frames = false;
    for (const entry *row = own->entries; row < own->entries + own->count; row++) {
        has_several_frames |= row->place != own->entries->place;
        for (int field = 0; field < FIELDS; field++)
            holds[field] |= row->fields[field] != 0;
    }
    const int when = holds[TIME] ? TIME : FRAME, level = holds[SPEED] ? SPEED : LEVEL;
    if (holds[Y] || (own->count == 0 && own->columns[Y] != NO_COLUMN))
        return own->columns[X] != NO_COLUMN ? (view){X, Y, level} : (view){when, Y, level};
    const int what = own->columns[RANGE] == NO_COLUMN ? (own->columns[X] == NO_COLUMN ? SPEED : X)
                     : holds[SPEED] && !holds[RANGE]  ? SPEED
                                                      : RANGE;
    if (has_several_frames || own->columns[level] == NO_COLUMN)
        return (view){when, what, what == SPEED ? LEVEL : level};
    return (view){what, what == SPEED && own->columns[LEVEL] != NO_COLUMN ? LEVEL : level, LEVEL};
}

static int by_id(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    if (a->fields[ID] != b->fields[ID])
        return a->fields[ID] > b->fields[ID] ? 1 : -1;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

// Fills in a curve for each id, and returns how many there are.
static size_t trace(const plot *own, view fields, entry *sorted, wj_figure_point *points,
                    wj_figure_curve *curves)
{
    const bool has_ids = own->columns[ID] != NO_COLUMN;
    size_t count = 0;
    qsort(memcpy(sorted, own->entries, own->count * sizeof *sorted), own->count, sizeof *sorted, by_id);
    for (size_t i = 0; i < own->count; i++) {
        const double *row = sorted[i].fields;
        points[i] = (wj_figure_point){row[fields.x], row[fields.y], row[fields.level]};
        if (i == 0 || row[ID] != sorted[i - 1].fields[ID]) {
            curves[count] = (wj_figure_curve){&points[i], .is_dots = !has_ids};
            snprintf(curves[count++].label, has_ids ? sizeof curves->label : 1, "%.9g", row[ID]);
        }
        curves[count - 1].count++;
    }
    return count;
}

wj_status wj_svg_table_finish(wj_node *node)
{
    wj_writer *self = node->setup;
    plot *own = self->own;
    if (own->stride > 1 && own->stride > own->stride_told) {
        node->host->warn(node, "%s has room for %d rows, so it shows one in %llu", self->path, MAX_ROWS,
                         (unsigned long long)own->stride);
        own->stride_told = own->stride;
    }
    const view fields = choose_view(own);
    entry *sorted = malloc((own->count + 1) * sizeof *sorted);
    wj_figure_point *points = malloc((own->count + 1) * sizeof *points);
    wj_figure_curve *curves = malloc((own->count + 1) * sizeof *curves);
    wj_figure figure = {self->title, axis_of(node, own, fields.x), axis_of(node, own, fields.y),
                        .style = self->style, .curves = curves};
    figure.is_to_scale = fields.x == X && fields.y == Y && strcmp(figure.y.name, "y") == 0;
    if (own->columns[ID] == NO_COLUMN && fields.level != fields.y)
        figure.bar = axis_of(node, own, fields.level);
    const bool has_memory = sorted && points && curves;
    figure.curve_count = has_memory ? trace(own, fields, sorted, points, curves) : 0;
    const wj_status status =
        has_memory ? wj_figure_write(&self->file, &figure, node->error) : wj_out_of_memory(node->error);
    free(sorted);
    free(points);
    free(curves);
    return status;
}
