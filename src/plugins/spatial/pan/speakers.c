#include "plugins/spatial/pan/speakers.h"

#include "formats/acoular.h"
#include "formats/file.h"
#include "formats/table/table.h"

#include <stdlib.h>

enum { FARTHEST_M = 200 };

static wj_status take_rows(wj_node *node, wj_table table, size_t width, wj_speakers *self)
{
    const char *path = self->file->text;
    if (table.rows > WJ_MAX_SPEAKERS)
        return wj_refuse(node, self->file, "%s has %zu loudspeakers, past the limit of %d", path, table.rows,
                         WJ_MAX_SPEAKERS);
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
    const wj_table_layout layout = {(const char *[]){"x", "y", "z", "nx", "ny", "nz"}, 6, 2, WJ_METRES,
                                    .directions = 3};
    const bool is_xml = wj_has_extension(file->text, ".xml");
    wj_table table;
    *speakers = (wj_speakers){file};
    WJ_TRY(wj_blame(node, file,
                    is_xml ? wj_acoular_load_mics(file->text, &table, node->error)
                           : wj_table_load(file->text, layout, &table, node->error)));
    const wj_status status = take_rows(node, table, is_xml ? 3 : layout.count, speakers);
    free(table.cells);
    return status;
}
