// The keys that place sources and a listener's head, for the tables of the plugins that have them.
//
// The messages among them never reach a plugin: control/poses.c turns each into the keys, which it knows by
// their names.
#pragma once

#include "dsp/space.h"
#include "dsp/units.h"

#define WJ_FARTHEST_M 1000

// Rows, counted from the first of each group.
enum { WJ_AZIMUTH, WJ_ELEVATION, WJ_DISTANCE, WJ_SOURCE_GAIN, WJ_SOURCE_MUTE, WJ_XYZ, WJ_SOURCE_ROWS };
enum {
    WJ_YAW,
    WJ_PITCH,
    WJ_ROLL,
    WJ_TARE_DEG,
    WJ_HEAD_M,
    WJ_FLIP,
    WJ_YPR,
    WJ_QUATERNION,
    WJ_TARE,
    WJ_HEAD_ROWS
};

extern const wj_param wj_xyz_fields[], wj_ypr_fields[], wj_quaternion_fields[];

// clang-format off
#define WJ_SOURCE_PARAMS \
    {"azimuth_deg", WJ_NUMBER, WJ_LIVE | WJ_PER_INPUT, "deg", -360, 360, \
     .help = "the source's direction: 0 is ahead, and 90 to the left"}, \
    {"elevation_deg", WJ_NUMBER, WJ_LIVE | WJ_PER_INPUT, "deg", -90, 90, .help = "90 is overhead"}, \
    {"distance_m", WJ_NUMBER, WJ_LIVE | WJ_PER_INPUT | WJ_OPTIONAL | WJ_LOGARITHMIC, "m", 0, WJ_FARTHEST_M, \
     .help = "by default that of the loudspeakers, beyond which the level falls as 1/r"}, \
    {"gain_db", WJ_NUMBER, WJ_LIVE | WJ_PER_INPUT, "dB", WJ_MIN_GAIN_DB, WJ_MAX_GAIN_DB, \
     .help = "the source's level"}, \
    {"mute", WJ_SWITCH, WJ_LIVE | WJ_PER_INPUT, .help = "silences the source"}, \
    {"xyz", WJ_MESSAGE, .fields = wj_xyz_fields, .help = "sets a source's direction and distance"}

#define WJ_HEAD_PARAMS \
    {"yaw_deg", WJ_NUMBER, WJ_LIVE, "deg", -360, 360, .help = "turns the head to the left"}, \
    {"pitch_deg", WJ_NUMBER, WJ_LIVE, "deg", -360, 360, .help = "then tilts it up"}, \
    {"roll_deg", WJ_NUMBER, WJ_LIVE, "deg", -360, 360, .help = "then tilts its right ear down"}, \
    {"tare_deg", WJ_NUMBER, WJ_LIVE, "deg", -360, 360, .length = 3, \
     .help = "the yaw, pitch and roll that mean straight ahead"}, \
    {"head_m", WJ_NUMBER, WJ_LIVE, "m", -WJ_FARTHEST_M, WJ_FARTHEST_M, .length = 3, \
     .help = "where the head is: ahead, to the left and up"}, \
    {"flip", WJ_TEXT, WJ_LIST, .help = "those of yaw, pitch and roll that the tracker counts the other way"}, \
    {"ypr", WJ_MESSAGE, .fields = wj_ypr_fields, .help = "sets the head's three angles"}, \
    {"quaternion", WJ_MESSAGE, .fields = wj_quaternion_fields, .help = "the same, from a rotation"}, \
    {"tare", WJ_MESSAGE, .help = "takes the head's angles for straight ahead"}
// clang-format on

typedef struct wj_source {
    wj_place direction; // a unit vector
    double distance_m;
    double gain; // of `gain_db` and `mute`
} wj_source;

typedef struct wj_head {
    wj_rotation rotation;
    wj_place place;
} wj_head;

typedef struct wj_flip {
    bool axes[3]; // yaw, pitch and roll
} wj_flip;

// [configure] Makes `radius_m` the default distance. The source's rows begin at `first_row` of `table`.
wj_status wj_sources_configure(wj_node *node, const wj_param *table, size_t first_row, double radius_m);
// [configure] Here and below, `values` begins at the group's first row.
wj_status wj_head_configure(wj_node *node, const wj_value *values, wj_flip *flip);

// [derive] In the room's axes.
wj_source wj_source_of(const wj_value *values, size_t input);
// [derive] With the flip and the tare.
wj_head wj_head_of(const wj_value *values, const wj_flip *flip);
// The source in the head's axes.
wj_source wj_source_heard(wj_source source, const wj_head *head);

static inline double wj_distance_gain(double distance_m, double radius_m)
{
    return distance_m > radius_m ? radius_m / distance_m : 1;
}
