// A table's `frame` and `time_s` repeat the stamp of their frame in float32, which loses counts and
// milliseconds within hours. Files get them from the stamp itself.
#include "plugins/io/write/writer.h"

#include <string.h>

static bool is_index(const wj_shape *shape, size_t column)
{
    return strcmp(shape->columns[column], "frame") == 0;
}

static bool is_stamp(const wj_shape *shape, size_t column)
{
    return shape->element == WJ_FLOAT32 &&
           (is_index(shape, column) || strcmp(shape->columns[column], "time_s") == 0);
}

bool wj_stamps_are_in(const wj_shape *shape)
{
    for (size_t column = 0; shape->columns && column < shape->axes[1].count; column++)
        if (is_stamp(shape, column))
            return true;
    return false;
}

bool wj_stamps_find(const wj_shape *shape, const wj_write_frame *frame, size_t cell, double *exact)
{
    const size_t column = cell % shape->axes[1].count;
    if (!is_stamp(shape, column))
        return false;
    *exact = is_index(shape, column) ? (double)frame->stamp.index : frame->stamp.time_s;
    return (float)*exact == ((const float *)frame->data)[cell]; // an outside plugin may mean something else
}
