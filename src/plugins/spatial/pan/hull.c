#include "plugins/spatial/pan/hull.h"

#include "dsp/random.h"

enum { NONE = UINT32_MAX >> 1 };

// Four loudspeakers in one plane could be cut either way. So each point moves a little along its own
// direction: first smoothly and alike on the left and the right, and then by far less, at random.
static wj_place nudge(wj_place p, uint32_t index)
{
    return wj_place_scale(p, 1 + 1e-4 * sin(1.3 * p.x + 2.1 * p.z + 1.7 * p.y * p.y) +
                                 1e-9 * wj_random(1, index));
}

static wj_face make_face(const wj_hull *self, uint32_t a, uint32_t b, uint32_t c)
{
    const wj_place *p = self->points;
    wj_place normal = wj_place_cross(wj_place_less(p[b], p[a]), wj_place_less(p[c], p[a]));
    normal = wj_place_scale(normal, 1 / wj_length(normal));
    return (wj_face){{a, b, c}, normal, wj_place_dot(normal, p[a])};
}

static double above(const wj_face *face, wj_place point)
{
    return wj_place_dot(face->normal, point) - face->height;
}

static bool has_edge(const wj_face *faces, uint32_t count, uint32_t from, uint32_t to)
{
    for (const wj_face *face = faces; face < faces + count; face++)
        for (size_t k = 0; k < 3; k++)
            if (face->corners[k] == from && face->corners[(k + 1) % 3] == to)
                return true;
    return false;
}

// Replaces the faces that see the point by a fan from their rim to it.
static bool insert(wj_hull *self, uint32_t point)
{
    uint32_t kept = 0, rim = 0, *next = self->marks;
    for (uint32_t f = 0; f < self->face_count; f++) {
        const wj_face face = self->faces[f];
        if (above(&face, self->points[point]) <= 0) {
            self->faces[f] = self->faces[kept];
            self->faces[kept++] = face;
        }
    }
    const wj_face *seen = self->faces + kept;
    const uint32_t seen_count = self->face_count - kept;
    for (uint32_t p = 0; p < self->point_count; p++)
        next[p] = NONE;
    for (const wj_face *face = seen; face < seen + seen_count; face++) {
        for (size_t k = 0; k < 3; k++) {
            const uint32_t from = face->corners[k], to = face->corners[(k + 1) % 3];
            if (has_edge(seen, seen_count, to, from))
                continue;
            if (next[from] != NONE)
                return false;
            next[from] = to;
            rim++;
        }
    }
    if (rim != seen_count + 2)
        return false;
    self->face_count = kept;
    for (uint32_t p = 0; p < self->point_count; p++)
        if (next[p] != NONE)
            self->faces[self->face_count++] = make_face(self, p, next[p], point);
    return true;
}

// The point that is farthest from the first `known` corners: from one, from their line or from their plane.
static uint32_t find_farthest(const wj_hull *self, const uint32_t *corners, size_t known)
{
    const wj_place *p = self->points, a = p[corners[0]], along = wj_place_less(p[corners[1]], a);
    const wj_place normal = wj_place_cross(along, wj_place_less(p[corners[2]], a));
    uint32_t farthest = 0;
    double most = 0;
    for (uint32_t i = 0; i < self->point_count; i++) {
        const wj_place offset = wj_place_less(p[i], a);
        const double away = known == 1   ? wj_length(offset)
                            : known == 2 ? wj_length(wj_place_cross(along, offset))
                                         : fabs(wj_place_dot(normal, offset));
        farthest = away > most ? i : farthest;
        most = fmax(most, away);
    }
    return farthest;
}

// Points are taken in a scattered order, since the next of a ring would see nearly every face. The last few
// come first: they close the gaps, without which a ring's points would lie in one face, as rounding has them.
bool wj_hull_build(wj_hull *self, const wj_place *directions, uint32_t count)
{
    enum { PRIME = 7919, FEW = 16 }; // the first is above any count
    const uint32_t rest = count > FEW ? count - FEW : 0;
    uint32_t first[4] = {0};
    for (self->point_count = 0; self->point_count < count; self->point_count++)
        self->points[self->point_count] = nudge(directions[self->point_count], self->point_count);
    for (size_t known = 1; known < 4; known++)
        first[known] = find_farthest(self, first, known);
    self->faces[0] = make_face(self, first[0], first[1], first[2]);
    self->faces[1] = make_face(self, first[0], first[2], first[1]);
    self->face_count = 2;
    bool is_sound = insert(self, first[3]);
    for (uint32_t i = 0; is_sound && i < count; i++) {
        const uint32_t point = i < count - rest ? count - 1 - i : i * PRIME % rest;
        if (point != first[0] && point != first[1] && point != first[2] && point != first[3])
            is_sound = insert(self, point);
    }
    return is_sound;
}

bool wj_hull_add(wj_hull *self, wj_place direction)
{
    self->points[self->point_count] = nudge(direction, self->point_count);
    return insert(self, self->point_count++);
}
