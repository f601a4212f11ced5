#include "plugins/array/mics.h"

#include "base/message.h"
#include "formats/acoular.h"
#include "formats/file.h"
#include "formats/table/table.h"

#include <stdlib.h>

#define FAR_M 1e7

static wj_status take_places(wj_node *node, const char *path, wj_table table, size_t channels, wj_mics *mics)
{
    if (channels > 0 && table.rows != channels)
        return wj_fail(node->error, WJ_BAD_INPUT, "%s has %s, but the input has %s", path,
                       wj_say_count(table.rows, "microphone").text, wj_say_count(channels, "channel").text);
    if (table.rows > WJ_MAX_MICS)
        return wj_fail(node->error, WJ_BAD_INPUT, "%s has %zu microphones, past the limit of %d", path,
                       table.rows, WJ_MAX_MICS);
    *mics = (wj_mics){(uint32_t)table.rows, wj_allocate(node, WJ_MEMORY_HOST, table.rows, sizeof(wj_place))};
    WJ_TRY(node->error->status);
    for (size_t m = 0; m < mics->count; m++) {
        const double *row = table.cells + 3 * m;
        mics->places[m] = (wj_place){row[0], row[1], row[2]};
        if (!(wj_distance(mics->places[m], (wj_place){0}) <= FAR_M))
            return wj_fail(node->error, WJ_BAD_INPUT, "%s: microphone %zu is past the limit of %g m", path,
                           m + 1, FAR_M);
        mics->centre.x += row[0] / mics->count;
        mics->centre.y += row[1] / mics->count;
        mics->centre.z += row[2] / mics->count;
    }
    for (size_t m = 0; m < mics->count; m++)
        mics->radius_m = fmax(mics->radius_m, wj_distance(mics->places[m], mics->centre));
    return WJ_OK;
}

wj_status wj_mics_load(wj_node *node, const wj_value *file, size_t channels, wj_mics *mics)
{
    const wj_table_layout layout = {(const char *[]){"x", "y", "z"}, 3, 2, WJ_METRES};
    wj_table table;
    WJ_TRY(wj_blame(node, file,
                    wj_has_extension(file->text, ".xml")
                        ? wj_acoular_load_mics(file->text, &table, node->error)
                        : wj_table_load(file->text, layout, &table, node->error)));
    const wj_status status = take_places(node, file->text, table, channels, mics);
    free(table.cells);
    return wj_blame(node, file, status);
}

double wj_mics_lead_m(const wj_mics *mics, size_t mic, wj_place direction)
{
    const wj_place at = mics->places[mic], centre = mics->centre;
    return (at.x - centre.x) * direction.x + (at.y - centre.y) * direction.y +
           (at.z - centre.z) * direction.z;
}
