#include "plugins/spatial/binaural/mesh.h"

#include "dsp/divisor.h"

enum { AXES = 6, CELLS = 12 };

// Six corners within 35 degrees of the axes always enclose the centre.
static const double near_axis = 0.825;
static const double same_direction = 1e-4; // radians
// Less of a weight is rounding, in the file's positions or in a message's floats.
static const double least_weight = 1e-3, made_up_weight = 1e-9;

typedef struct triangle {
    uint32_t corners[3];    // anticlockwise from outside
    uint32_t neighbours[3]; // across from each corner
} triangle;

struct wj_mesh {
    wj_mesh_corner *corners;
    triangle *triangles;
    uint32_t corner_count, triangle_count;
    uint32_t starts[CELLS * CELLS * CELLS]; // a triangle near each cell of the cube around the sphere
};

static wj_place corner_of(const wj_mesh *self, const triangle *face, size_t k)
{
    return self->corners[face->corners[k % 3]].direction;
}

static double volume(wj_place a, wj_place b, wj_place c)
{
    return wj_place_dot(a, wj_place_cross(b, c));
}

// Gives each corner's weight, up to a factor, and returns the corner with the least.
static size_t weigh(const wj_mesh *self, const triangle *face, wj_place direction, double weights[3])
{
    size_t least = 0;
    for (size_t k = 0; k < 3; k++) {
        weights[k] = volume(direction, corner_of(self, face, k + 1), corner_of(self, face, k + 2));
        least = weights[k] < weights[least] ? k : least;
    }
    return least;
}

// Walks toward the direction. If rounding leads it in a circle, it tries every triangle.
static uint32_t locate(const wj_mesh *self, uint32_t at, wj_place direction)
{
    double weights[3], most = -INFINITY;
    for (uint32_t step = 0; step < self->triangle_count; step++) {
        const size_t k = weigh(self, &self->triangles[at], direction, weights);
        if (weights[k] > -1e-15)
            return at;
        at = self->triangles[at].neighbours[k];
    }
    for (uint32_t i = 0; i < self->triangle_count; i++) {
        const double least = weights[weigh(self, &self->triangles[i], direction, weights)];
        at = least > most ? i : at;
        most = fmax(most, least);
    }
    return at;
}

static size_t side_toward(const triangle *face, uint32_t neighbour)
{
    return face->neighbours[0] == neighbour ? 0 : face->neighbours[1] == neighbour ? 1 : 2;
}

static void relink(wj_mesh *self, uint32_t face, uint32_t from, uint32_t to)
{
    self->triangles[face].neighbours[side_toward(&self->triangles[face], from)] = to;
}

// Four directions of a regular grid lie on one circle, and could be cut either way. This settles it alike on
// the left and the right.
static wj_place lift(wj_place p)
{
    return wj_place_scale(p, 1 + 1e-5 * (p.x + 0.7 * p.y * p.y) * (p.z + 0.3 * p.x));
}

// Swaps the edge across from corner `k` for the other diagonal, if the far corner lies in the triangle's
// circle. Both new triangles then begin with that corner `k`.
static bool flip(wj_mesh *self, uint32_t near, size_t k)
{
    const triangle own = self->triangles[near];
    const uint32_t far = own.neighbours[k];
    const triangle other = self->triangles[far];
    const size_t j = side_toward(&other, near), k1 = (k + 1) % 3, k2 = (k + 2) % 3;
    const wj_place a = corner_of(self, &own, k), b = corner_of(self, &own, k1), c = corner_of(self, &own, k2),
                   d = corner_of(self, &other, j);
    const wj_place normal = wj_place_cross(wj_place_less(lift(b), lift(a)), wj_place_less(lift(c), lift(a)));
    if (wj_place_dot(normal, wj_place_less(lift(d), lift(a))) <= 1e-11 * wj_length(normal) ||
        volume(a, b, d) <= 1e-15 || volume(a, d, c) <= 1e-15)
        return false;
    self->triangles[near] = (triangle){{own.corners[k], own.corners[k1], other.corners[j]},
                                       {other.neighbours[(j + 1) % 3], far, own.neighbours[k2]}};
    self->triangles[far] = (triangle){{own.corners[k], other.corners[j], own.corners[k2]},
                                      {other.neighbours[(j + 2) % 3], own.neighbours[k1], near}};
    relink(self, other.neighbours[(j + 1) % 3], far, near);
    relink(self, own.neighbours[k1], near, far);
    return true;
}

// Splits the triangle in three, and then flips the edges round the new corner. Each flip gives that corner
// one more edge, so `pending` needs no more room than there are corners.
static void insert(wj_mesh *self, uint32_t at, wj_mesh_corner corner, uint32_t *pending)
{
    const triangle old = self->triangles[at];
    for (size_t k = 0; k < 3; k++) {
        const triangle *beyond = &self->triangles[old.neighbours[k]];
        if (wj_distance(corner_of(self, &old, k), corner.direction) < same_direction ||
            wj_distance(corner_of(self, beyond, side_toward(beyond, at)), corner.direction) < same_direction)
            return;
    }
    const uint32_t added = self->corner_count++,
                   parts[] = {at, self->triangle_count, self->triangle_count + 1};
    self->corners[added] = corner;
    self->triangle_count += 2;
    for (size_t k = 0; k < 3; k++) {
        self->triangles[parts[k]] = (triangle){{added, old.corners[(k + 1) % 3], old.corners[(k + 2) % 3]},
                                               {old.neighbours[k], parts[(k + 1) % 3], parts[(k + 2) % 3]}};
        relink(self, old.neighbours[k], at, parts[k]);
        pending[k] = parts[k];
    }
    for (size_t count = 3; count > 0;) {
        const uint32_t near = pending[count - 1], far = self->triangles[near].neighbours[0];
        if (flip(self, near, 0))
            pending[count++] = far;
        else
            count--;
    }
}

// Corner 2n is on the positive side of axis n. The bits of a triangle's number tell its three sides.
static void begin_with_octahedron(wj_mesh *self, const wj_mesh_corner *corners, uint32_t count)
{
    static const wj_place axes[AXES] = {{1, 0, 0}, {-1, 0, 0}, {0, 1, 0}, {0, -1, 0}, {0, 0, 1}, {0, 0, -1}};
    for (size_t axis = 0; axis < AXES; axis++) {
        wj_mesh_corner nearest = corners[0];
        for (uint32_t i = 1; i < count; i++)
            if (wj_place_dot(corners[i].direction, axes[axis]) > wj_place_dot(nearest.direction, axes[axis]))
                nearest = corners[i];
        const bool is_near = wj_place_dot(nearest.direction, axes[axis]) > near_axis;
        self->corners[self->corner_count++] =
            is_near ? nearest : (wj_mesh_corner){axes[axis], nearest.set, true};
    }
    for (uint32_t i = 0; i < 8; i++) {
        const uint32_t second = __builtin_parity(i) ? 2 : 1, third = 3 - second;
        self->triangles[self->triangle_count++] =
            (triangle){{i & 1, 2 * second + (i >> second & 1), 2 * third + (i >> third & 1)},
                       {i ^ 1, i ^ 1U << second, i ^ 1U << third}};
    }
    for (uint32_t edge = 0; edge < 2 * 8 * 3; edge++)
        flip(self, edge / 3 % 8, edge % 3);
}

static size_t cell_along(double coordinate)
{
    return (size_t)fmin(fmax((coordinate + 1) * CELLS / 2, 0), CELLS - 1);
}

static double middle_of(size_t cell)
{
    return ((double)(cell % CELLS) + 0.5) * 2 / CELLS - 1;
}

wj_mesh *wj_mesh_build(wj_node *node, const wj_mesh_corner *corners, uint32_t count)
{
    wj_mesh *self = wj_allocate(node, WJ_MEMORY_HOST, 1, sizeof *self);
    uint32_t *pending = wj_allocate(node, WJ_MEMORY_HOST, count + AXES, sizeof *pending);
    if (!self || !pending)
        return NULL;
    self->corners = wj_allocate(node, WJ_MEMORY_HOST, count + AXES, sizeof *self->corners);
    self->triangles = wj_allocate(node, WJ_MEMORY_HOST, 2 * ((size_t)count + AXES), sizeof *self->triangles);
    if (node->error->status != WJ_OK)
        return NULL;
    begin_with_octahedron(self, corners, count);
    // In the order of a file, ring by ring, each new corner would flip the edges of a whole ring.
    uint32_t stride = (uint32_t)(0.618 * count) + 1, at = 0;
    while (wj_greatest_common_divisor(stride, count) != 1)
        stride++;
    for (uint64_t i = 0; i < count; i++) {
        const wj_mesh_corner corner = corners[i * stride % count];
        at = locate(self, at, corner.direction);
        insert(self, at, corner, pending);
    }
    for (size_t i = 0; i < sizeof self->starts / sizeof *self->starts; i++)
        self->starts[i] = at =
            locate(self, at, (wj_place){middle_of(i / CELLS / CELLS), middle_of(i / CELLS), middle_of(i)});
    node->host->release(node, pending);
    return self;
}

wj_set_choice wj_mesh_choose(const wj_mesh *mesh, wj_place direction)
{
    const size_t cell =
        (cell_along(direction.x) * CELLS + cell_along(direction.y)) * CELLS + cell_along(direction.z);
    const triangle *face = &mesh->triangles[locate(mesh, mesh->starts[cell], direction)];
    double weights[3], sum = 0, kept = 0;
    weigh(mesh, face, direction, weights);
    for (size_t k = 0; k < 3; k++)
        sum += weights[k] =
            fmax(weights[k], 1e-300) * (mesh->corners[face->corners[k]].is_made_up ? made_up_weight : 1);
    for (size_t k = 0; k < 3; k++)
        kept += weights[k] = fmax(weights[k] / sum - least_weight, 0);
    // In the order of the corners, without those of no weight: an edge is then the same choice from either
    // side.
    wj_set_choice choice = {0};
    for (size_t k = 0; k < 3; k++) {
        size_t rank = 0;
        for (size_t other = 0; other < 3; other++)
            rank += weights[other] > 0 && face->corners[other] < face->corners[k];
        if (weights[k] > 0) {
            choice.sets[rank] = mesh->corners[face->corners[k]].set;
            choice.weights[rank] = (float)(weights[k] / kept);
        }
    }
    return choice;
}
