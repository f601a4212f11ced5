#include "plugins/spatial/binaural/room.h"

enum { NONE = INT32_MAX, MOST_PLACES = 16384 };

// A dummy head shifts a little as it turns.
static const double same_place_m = 0.02;
// Twice the distance counts as much as 4 degrees.
static const double distance_weight = 0.1;

typedef struct wj_room_place {
    wj_place direction;
    double radius_m, log_radius;
    uint32_t last_set; // of those measured there
} wj_room_place;

typedef struct wj_room_view {
    wj_rotation rotation;
    uint32_t set_before; // at the same place, or NONE
} wj_room_view;

// 3 if they are the same, and less the farther one must turn to meet the other.
static double likeness(const wj_rotation *a, const wj_rotation *b)
{
    return wj_place_dot(a->ahead, b->ahead) + wj_place_dot(a->left, b->left) + wj_place_dot(a->up, b->up);
}

static uint32_t find_place(const wj_room *room, wj_place source)
{
    uint32_t i = room->has_one_view ? room->place_count : 0;
    while (i < room->place_count &&
           wj_distance(wj_place_scale(room->places[i].direction, room->places[i].radius_m), source) >
               same_place_m)
        i++;
    return i;
}

static wj_status sort_into_places(wj_node *node, const wj_sofa *sofa, wj_room *room)
{
    room->place_count = 0;
    room->least_radius_m = INFINITY;
    for (uint32_t i = 0; i < sofa->count; i++) {
        const wj_sofa_set *set = &sofa->sets[i];
        wj_place source = room->has_one_view ? wj_rotate_back(set->view, set->source) : set->source;
        if (wj_length(source) < 1e-6) // a file that leaves its positions at 0
            source = (wj_place){1, 0, 0};
        const double radius_m = wj_length(source);
        const uint32_t place = find_place(room, source);
        if (place == MOST_PLACES)
            return wj_fail(node->error, WJ_BAD_INPUT, "a room set may have %d places, and this has more",
                           MOST_PLACES);
        if (place == room->place_count)
            room->places[room->place_count++] =
                (wj_room_place){wj_place_scale(source, 1 / radius_m), radius_m, log(radius_m), NONE};
        room->views[i] = (wj_room_view){set->view, room->places[place].last_set};
        room->places[place].last_set = i;
        room->least_radius_m = fmin(room->least_radius_m, room->places[place].radius_m);
    }
    return WJ_OK;
}

wj_status wj_room_make(wj_node *node, const wj_sofa *sofa, wj_room *room)
{
    *room = (wj_room){wj_allocate(node, WJ_MEMORY_HOST, sofa->count, sizeof *room->places),
                      wj_allocate(node, WJ_MEMORY_HOST, sofa->count, sizeof *room->views), 0, true};
    WJ_TRY(node->error->status);
    bool has_one_place = true;
    for (size_t i = 1; i < sofa->count; i++) {
        room->has_one_view &= likeness(&sofa->sets[i].view, &sofa->sets[0].view) > 3 - 1e-6;
        has_one_place &= wj_distance(sofa->sets[i].source, sofa->sets[0].source) < 1e-6;
    }
    if (sofa->count > 1 && has_one_place && room->has_one_view)
        node->host->warn(node,
                         "all %zu pairs of responses have one place and one view, so only the first is heard",
                         sofa->count);
    WJ_TRY(sort_into_places(node, sofa, room));
    if (room->has_one_view || room->place_count < sofa->count)
        return WJ_OK;
    room->has_one_view = true; // the views differ, but no place has two
    return sort_into_places(node, sofa, room);
}

// Of places or views that are equally near but for rounding, the first in the file is taken.
wj_bank_setting wj_room_choose(const wj_room *room, wj_source source, const wj_head *head)
{
    const double margin = 1e-9;
    source = wj_source_heard(source, head);
    const wj_place direction =
        room->has_one_view ? source.direction : wj_rotate(head->rotation, source.direction);
    const double log_distance = log(fmax(source.distance_m, room->least_radius_m));
    const wj_room_place *nearest = room->places;
    double least = INFINITY, most = -INFINITY;
    for (const wj_room_place *place = room->places; place < room->places + room->place_count; place++) {
        const double off = distance_weight * (log_distance - place->log_radius);
        const double cost = off * off - 2 * wj_place_dot(direction, place->direction);
        nearest = cost < least - margin ? place : nearest;
        least = fmin(least, cost);
    }
    wj_bank_setting setting = {{.level = (float)wj_distance_gain(source.distance_m, nearest->radius_m)},
                               (float)source.gain};
    for (uint32_t set = nearest->last_set; set != NONE; set = room->views[set].set_before) {
        const double like = likeness(&room->views[set].rotation, &head->rotation);
        setting.choice.sets[0] = like > most - margin ? set : setting.choice.sets[0];
        most = fmax(most, like);
    }
    return setting;
}
