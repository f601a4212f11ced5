#include "plugins/array/camera/lanes.h"

#include "base/vector.h"

#include <string.h>

enum { LANES = WJ_CAMERA_LANES, VECTORS = LANES / WJ_LANES, AT_ONCE = 2 };

void WJ_KERNEL(wj_camera_map_band)(const wj_camera_work *work, size_t pixel, float *scratch)
{
    memset(scratch, 0, sizeof(float[LANES]));
    for (size_t run = 0; run < work->plan.runs; run++)
        wj_camera_add_run(work, pixel, run, scratch);
    memcpy(work->map + pixel, scratch, sizeof(float[LANES]));
}

// One bin's power, for AT_ONCE vectors of pixels. Each product has a sum of its own, so that none waits for
// another.
static void add_pairs(const wj_complex *cross, size_t mics, const wj_lanes *turns, wj_lanes *power)
{
    for (size_t m = 0; m < mics; m++) {
        wj_lanes sums[4][AT_ONCE] = {{{0}}};
        const wj_lanes *other = turns, *own = turns + m * 2 * VECTORS;
        for (size_t n = 0; n <= m; n++, cross++, other += (size_t)2 * VECTORS)
            for (size_t v = 0; v < AT_ONCE; v++) {
                sums[0][v] += cross->re * other[v];
                sums[1][v] += cross->im * other[VECTORS + v];
                sums[2][v] += cross->im * other[v];
                sums[3][v] += cross->re * other[VECTORS + v];
            }
        for (size_t v = 0; v < AT_ONCE; v++)
            power[v] += (sums[0][v] + sums[1][v]) * own[v] - (sums[2][v] - sums[3][v]) * own[VECTORS + v];
    }
}

void WJ_KERNEL(wj_camera_map_cross)(const wj_camera_work *work, size_t pixel, float *scratch)
{
    const wj_camera_plan plan = work->plan;
    float total[LANES] = {0};
    for (size_t bin = 0; bin < plan.bins; bin++) {
        for (size_t m = 0; m < plan.mics; m++)
            for (size_t p = 0; p < LANES; p++) {
                const wj_complex turn =
                    wj_phasor(work->phases[m * plan.padded_pixels + pixel + p] * (plan.first_bin + bin));
                scratch[2 * m * LANES + p] = turn.re;
                scratch[(2 * m + 1) * LANES + p] = turn.im;
            }
        wj_lanes power[VECTORS] = {{0}};
        for (size_t v = 0; v < VECTORS; v += AT_ONCE)
            add_pairs(work->cross + bin * wj_camera_pairs(plan.mics), plan.mics,
                      (const wj_lanes *)scratch + v, power + v);
        for (size_t p = 0; p < LANES; p++)
            total[p] += wj_camera_cut_off(power[p / WJ_LANES][p % WJ_LANES]);
    }
    memcpy(work->map + pixel, total, sizeof total);
}
