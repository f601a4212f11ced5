#include "plugins/spatial/pan/speakers.h"

#include "formats/acoular.h"
#include "formats/file.h"
#include "formats/table/table.h"

#include <math.h>
#include <stdlib.h>

enum { FARTHEST_M = 200 };

// Few rooms reach as far ahead or behind as the azimuths of a stereo pair would.
static bool looks_like_angles(wj_table table, size_t width)
{
    const double usual_room_m = 20;
    double widest = 0;
    for (const double *row = table.cells; row < table.cells + width * table.rows; row += width) {
        if (fabs(row[0]) > 360 || fabs(row[1]) > 90 || row[2] < 0)
            return false;
        widest = fmax(widest, fabs(row[0]));
    }
    return widest > usual_room_m;
}

// Turns azimuth, elevation and distance into x, y and z.
static wj_status convert_angles(wj_node *node, const wj_value *file, wj_table table, size_t width)
{
    bool has_distances = false;
    for (size_t s = 0; s < table.rows; s++)
        has_distances |= table.cells[width * s + 2] != 0;
    for (size_t s = 0; s < table.rows; s++) {
        double *row = table.cells + width * s;
        const double distance_m = has_distances ? row[2] : 1;
        if (fabs(row[1]) > 90 + 1e-3 || distance_m <= 0)
            return wj_refuse(node, file,
                             "%s: loudspeaker %zu needs an elevation from -90 to 90, and a distance above 0",
                             file->text, s + 1);
        const wj_place place = wj_place_scale(wj_direction(row[0], row[1]), distance_m);
        row[0] = place.x;
        row[1] = place.y;
        row[2] = place.z;
    }
    if (!has_distances)
        node->host->inform(node, "%s gives no distances, so the loudspeakers are taken to be 1 m away",
                           file->text);
    return WJ_OK;
}

static wj_status take_rows(wj_node *node, wj_table table, size_t width, wj_speakers *self)
{
    const char *path = self->file->text;
    if (table.rows > WJ_MAX_SPEAKERS)
        return wj_refuse(node, self->file, "%s has %zu loudspeakers, past the limit of %d", path, table.rows,
                         WJ_MAX_SPEAKERS);
    if (table.is_other)
        WJ_TRY(convert_angles(node, self->file, table, width));
    if (!table.is_named && looks_like_angles(table, width))
        return wj_refuse(
            node, self->file,
            "%s may hold angles or metres; give it the header 'azimuth,elevation,distance', or 'x,y,z'",
            path);
    self->count = (uint32_t)table.rows;
    self->places = wj_allocate(node, WJ_MEMORY_HOST, table.rows, sizeof(wj_place));
    self->facings = wj_allocate(node, WJ_MEMORY_HOST, table.rows, sizeof(wj_place));
    WJ_TRY(node->error->status);
    for (size_t s = 0; s < table.rows; s++) {
        const double *row = table.cells + width * s;
        self->places[s] = (wj_place){row[0], row[1], row[2]};
        if (width > 3)
            self->facings[s] = (wj_place){row[3], row[4], row[5]};
        if (!(wj_length(self->places[s]) <= FARTHEST_M))
            return wj_refuse(node, self->file,
                             "%s: loudspeaker %zu is %g m away, and the limit is %d; are they in metres?",
                             path, s + 1, wj_length(self->places[s]), FARTHEST_M);
    }
    return WJ_OK;
}

wj_status wj_speakers_load(wj_node *node, const wj_value *file, wj_speakers *speakers)
{
    const wj_table_layout angles = {(const char *[]){"azimuth", "elevation", "distance", "nx", "ny", "nz"},
                                    6,
                                    1,
                                    WJ_METRES,
                                    .directions = 3,
                                    .angles = 2};
    const wj_table_layout layout = {(const char *[]){"x", "y", "z", "nx", "ny", "nz"},
                                    6,
                                    2,
                                    WJ_METRES,
                                    .directions = 3,
                                    .other = &angles};
    const bool is_xml = wj_has_extension(file->text, ".xml");
    wj_table table = {0};
    *speakers = (wj_speakers){file};
    WJ_TRY(wj_blame(node, file,
                    is_xml ? wj_acoular_load_mics(file->text, &table, node->error)
                           : wj_table_load(file->text, layout, &table, node->error)));
    const wj_status status = take_rows(node, table, is_xml ? 3 : layout.count, speakers);
    free(table.cells);
    return status;
}
