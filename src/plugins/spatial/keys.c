#include "plugins/spatial/keys.h"

#include <strings.h>

const wj_param wj_xyz_fields[] = {
    {"source", WJ_INTEGER, 0, NULL, 1, WJ_MAX_CHANNELS, 1, .help = "the input"},
    {"x", WJ_NUMBER, 0, "m", -WJ_FARTHEST_M, WJ_FARTHEST_M, .help = "ahead"},
    {"y", WJ_NUMBER, 0, "m", -WJ_FARTHEST_M, WJ_FARTHEST_M, .help = "to the left"},
    {"z", WJ_NUMBER, 0, "m", -WJ_FARTHEST_M, WJ_FARTHEST_M, .help = "up"},
    {0},
};

const wj_param wj_ypr_fields[] = {
    {"yaw", WJ_NUMBER, 0, "deg", -360, 360, .help = "to the left"},
    {"pitch", WJ_NUMBER, 0, "deg", -360, 360, .help = "up"},
    {"roll", WJ_NUMBER, 0, "deg", -360, 360, .help = "right ear down"},
    {0},
};

const wj_param wj_quaternion_fields[] = {
    {"w", WJ_NUMBER, 0, NULL, -1, 1, 1, .help = "the real part"},
    {"x", WJ_NUMBER, 0, NULL, -1, 1, .help = "ahead"},
    {"y", WJ_NUMBER, 0, NULL, -1, 1, .help = "to the left"},
    {"z", WJ_NUMBER, 0, NULL, -1, 1, .help = "up"},
    {0},
};

wj_status wj_sources_configure(wj_node *node, const wj_param *table, size_t first_row, double radius_m)
{
    size_t rows = 0;
    while (table[rows].name)
        rows++;
    double *defaults = wj_allocate(node, WJ_MEMORY_HOST, rows, sizeof *defaults);
    WJ_TRY(node->error->status);
    for (size_t row = 0; row < rows; row++)
        defaults[row] = row == first_row + WJ_DISTANCE ? radius_m : (double)NAN;
    node->found_defaults = defaults;
    return WJ_OK;
}

wj_status wj_head_configure(wj_node *node, const wj_value *values, wj_flip *flip)
{
    *flip = (wj_flip){0};
    for (size_t i = 0; i < values[WJ_FLIP].count; i++) {
        const wj_value *item = &values[WJ_FLIP].items[i];
        size_t axis = 0;
        while (axis < 3 && strcasecmp(item->text, wj_ypr_fields[axis].name) != 0)
            axis++;
        if (axis == 3)
            return wj_refuse(node, item, "flip cannot have '%s'; it takes: yaw, pitch, roll", item->text);
        flip->axes[axis] = true;
    }
    return WJ_OK;
}

wj_source wj_source_of(const wj_value *values, size_t input)
{
    const bool is_muted = values[WJ_SOURCE_MUTE].numbers[input] != 0;
    return (wj_source){wj_direction(values[WJ_AZIMUTH].numbers[input], values[WJ_ELEVATION].numbers[input]),
                       values[WJ_DISTANCE].numbers[input],
                       is_muted ? 0 : wj_db_to_gain(values[WJ_SOURCE_GAIN].numbers[input])};
}

// A tracker knows which way is down. So the tare's yaw is a turn of the room, and its pitch and roll are how
// the tracker sits on the head.
wj_head wj_head_of(const wj_value *values, const wj_flip *flip)
{
    double angles[3], tare[3];
    for (size_t axis = 0; axis < 3; axis++) {
        const double sign = flip->axes[axis] ? -1 : 1;
        angles[axis] = sign * wj_number(&values[WJ_YAW + axis]);
        tare[axis] = sign * values[WJ_TARE_DEG].numbers[axis];
    }
    angles[0] -= tare[0];
    tare[0] = 0;
    const wj_rotation tracker = wj_rotation_from_ypr(angles), mount = wj_rotation_from_ypr(tare);
    const double *at = values[WJ_HEAD_M].numbers;
    return (wj_head){{wj_rotate(tracker, wj_rotate_back(mount, (wj_place){1, 0, 0})),
                      wj_rotate(tracker, wj_rotate_back(mount, (wj_place){0, 1, 0})),
                      wj_rotate(tracker, wj_rotate_back(mount, (wj_place){0, 0, 1}))},
                     {at[0], at[1], at[2]}};
}

// A source right at the head keeps its direction in the room.
wj_source wj_source_heard(wj_source source, const wj_head *head)
{
    const wj_place offset = wj_place_less(wj_place_scale(source.direction, source.distance_m), head->place);
    source.distance_m = wj_length(offset);
    if (source.distance_m > 1e-9)
        source.direction = wj_place_scale(offset, 1 / source.distance_m);
    source.direction = wj_rotate_back(head->rotation, source.direction);
    return source;
}
