#include "plugins/spatial/binaural/free_field.h"

#include "plugins/audio/convolve/temporary.h"
#include "plugins/spatial/bank/setup.h"
#include "plugins/spatial/binaural/arrivals.h"

#include <stdlib.h>

// Radii within this factor of the next are one shell.
static const double shell_gap = 1.04;

typedef struct measured {
    double radius_m;
    wj_mesh_corner corner;
} measured;

static int compare_radii(const void *left, const void *right)
{
    const measured *a = left, *b = right;
    return a->radius_m != b->radius_m ? (a->radius_m > b->radius_m ? 1 : -1)
                                      : (int)a->corner.set - (int)b->corner.set;
}

static size_t end_of_shell(const measured *all, size_t first, size_t count)
{
    size_t end = first + 1;
    while (end < count && all[end].radius_m < shell_gap * all[end - 1].radius_m)
        end++;
    return end;
}

// If any would have far fewer directions than another, the radii only scatter, and there is one shell.
static size_t count_shells(const measured *all, size_t count)
{
    size_t shells = 0, least = count, most = 0;
    for (size_t first = 0, end = 0; first < count; first = end, shells++) {
        end = end_of_shell(all, first, count);
        least = end - first < least ? end - first : least;
        most = end - first > most ? end - first : most;
    }
    return least < 2 || 8 * least < most ? 1 : shells;
}

wj_status wj_free_field_make(wj_node *node, const wj_sofa_set *sets, size_t count, wj_free_field *field)
{
    measured *all = wj_allocate_temporary(node, count * sizeof *all);
    wj_mesh_corner *corners = wj_allocate_temporary(node, count * sizeof *corners);
    WJ_TRY(node->error->status);
    for (uint32_t i = 0; i < count; i++) {
        const wj_place source = wj_rotate_back(sets[i].view, sets[i].source);
        all[i] = (measured){wj_length(source), {wj_place_scale(source, 1 / wj_length(source)), i}};
    }
    qsort(all, count, sizeof *all, compare_radii);
    for (size_t i = 0; i < count; i++)
        corners[i] = all[i].corner;
    field->count = count_shells(all, count);
    field->shells = wj_allocate(node, WJ_MEMORY_HOST, field->count, sizeof *field->shells);
    for (size_t shell = 0, first = 0; node->error->status == WJ_OK && shell < field->count; shell++) {
        const size_t end = field->count > 1 ? end_of_shell(all, first, count) : count;
        field->shells[shell] = (wj_shell){all[(first + end) / 2].radius_m,
                                          wj_mesh_build(node, corners + first, (uint32_t)(end - first))};
        first = end;
    }
    return node->error->status;
}

// A response that is moved by a fraction of a frame rings before it arrives. If there is no silence to hold
// that, all are delayed, and the node declares it as latency.
wj_status wj_free_field_align(wj_node *node)
{
    wj_bank *bank = node->setup;
    const size_t count = (size_t)bank->shape.sets * WJ_EARS;
    float *arrivals = wj_allocate(node, WJ_MEMORY_HOST, count, sizeof *arrivals), first = INFINITY, last = 0;
    WJ_TRY(node->error->status);
    WJ_TRY(wj_find_arrivals(node, bank->responses, count, bank->shape.taps, arrivals));
    for (size_t i = 0; i < count; i++) {
        first = fminf(first, arrivals[i]);
        last = fmaxf(last, arrivals[i]);
    }
    const uint32_t lead = (uint32_t)fmaxf(0, ceilf(WJ_SHIFT_REACH - first)), length = lead + bank->shape.taps;
    bank->blend =
        (wj_blend_source){wj_allocate(node, WJ_MEMORY_HOST, count, length * sizeof(float)), arrivals, length};
    WJ_TRY(node->error->status);
    for (size_t i = 0; i < count; i++) {
        wj_fir_copy(&bank->responses[i], 0, bank->shape.taps, bank->blend.taps + i * length + lead);
        arrivals[i] += (float)lead;
    }
    node->latency_frames += lead;
    bank->shape.blends = true;
    bank->shape.taps = length + (uint32_t)fmaxf(0, last - first) + WJ_SHIFT_REACH;
    node->tail_frames = bank->shape.taps;
    return WJ_OK;
}

wj_bank_setting wj_free_field_choose(const wj_free_field *field, wj_source source)
{
    const wj_shell *shell = field->shells;
    while (shell + 1 < field->shells + field->count &&
           2 * source.distance_m > shell[0].radius_m + shell[1].radius_m)
        shell++;
    wj_bank_setting setting = {wj_mesh_choose(shell->mesh, source.direction), (float)source.gain};
    setting.choice.level = (float)wj_distance_gain(source.distance_m, shell->radius_m);
    return setting;
}
