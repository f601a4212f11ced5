// What the estimates share, and that of the jitter.
#include "plugins/radar/sar/motion.h"

#include <string.h>

// Noise alone explains a scatter of 1, give or take.
static const double least_scatter = 1.5;

void wj_sightings_look(const wj_sightings *seen, size_t point, size_t pulse, wj_vector direction)
{
    const wj_sar_point from = seen->points[point];
    const wj_sar_pulse to = seen->track[pulse];
    const wj_vector path = {to.x - from.x, to.y - from.y, to.z - from.z};
    const double inverse = 1 / sqrt(wj_dot(path, path) + 1e-30);
    for (int axis = 0; axis < 3; axis++)
        direction[axis] = path[axis] * inverse;
}

static double complex sample_of(const wj_sightings *seen, size_t point, size_t pulse)
{
    const wj_complex sample = seen->samples[point * seen->pulses + pulse];
    return wj_widen(sample);
}

const double complex *wj_sightings_smooth(const wj_sightings *seen, size_t point, size_t width)
{
    const size_t pulses = seen->pulses, half = width / 2;
    double complex *values = seen->scratch, *before = values + pulses + 1;
    for (size_t p = 0; p < pulses; p++)
        values[p] = sample_of(seen, point, p);
    for (int pass = 0; pass < 2 && half > 0; pass++) {
        before[0] = 0;
        for (size_t p = 0; p < pulses; p++)
            before[p + 1] = before[p] + values[p];
        for (size_t p = 0; p < pulses; p++) {
            const size_t first = p > half ? p - half : 0, end = p + half < pulses ? p + half + 1 : pulses;
            values[p] = (before[end] - before[first]) / (double)(end - first);
        }
    }
    return values;
}

// By Cholesky's method.
bool wj_solve_symmetric(double *matrix, double *vector, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        double *row = matrix + i * size;
        for (size_t j = 0; j <= i; j++) {
            double rest = row[j];
            for (size_t k = 0; k < j; k++)
                rest -= row[k] * matrix[j * size + k];
            if (j == i && !(rest > 0))
                return false;
            row[j] = j == i ? sqrt(rest) : rest / matrix[j * size + j];
        }
        for (size_t k = 0; k < i; k++)
            vector[i] -= row[k] * vector[k];
        vector[i] /= row[i];
    }
    for (size_t i = size; i-- > 0;) {
        vector[i] /= matrix[i * size + i];
        for (size_t k = 0; k < i; k++)
            vector[k] -= matrix[i * size + k] * vector[i];
    }
    return true;
}

// Each sample is compared with its point's smooth course. Jitter only turns it, so its errors in size tell
// how much is noise.
static void add_point(wj_jitter_sums *sums, const wj_sightings *seen, size_t point)
{
    const double complex *course = wj_sightings_smooth(seen, point, seen->pulses / 8 | 1);
    double noise = 0, power = 0;
    for (size_t p = 0; p < seen->pulses; p++) {
        const double along = creal((sample_of(seen, point, p) - course[p]) * conj(course[p]));
        noise += along * along;
        power += wj_power_of(course[p]);
    }
    if (!(power > 0))
        return;
    const double weight = 1 / (noise / power + 1e-3 * power / (double)seen->pulses);
    for (size_t p = 0; p < seen->pulses; p++) {
        const double across = cimag(sample_of(seen, point, p) * conj(course[p]));
        wj_vector u;
        wj_sightings_look(seen, point, p, u);
        for (int i = 0; i < 3; i++) {
            sums[p].score[i] -= weight * across * u[i];
            for (int j = 0; j < 3; j++)
                sums[p].information[i][j] += weight * wj_power_of(course[p]) * u[i] * u[j];
        }
    }
}

// The scores scatter by the information if there is only noise. The excess gives the jitter's variance, and
// each pulse then gets Wiener's estimate.
bool wj_jitter_estimate(wj_jitter_sums *sums, const wj_sightings *seen, wj_vector *shifts)
{
    memset(sums, 0, seen->pulses * sizeof *sums);
    for (size_t point = 0; point < seen->count; point++)
        add_point(sums, seen, point);
    double scatter = 0, of_noise = 0, of_jitter = 0;
    for (size_t p = 0; p < seen->pulses; p++) {
        scatter += wj_dot(sums[p].score, sums[p].score);
        for (int i = 0; i < 3; i++) {
            of_noise += sums[p].information[i][i];
            of_jitter += wj_dot(sums[p].information[i], sums[p].information[i]);
        }
    }
    if (!(scatter > least_scatter * of_noise))
        return false;
    for (size_t p = 0; p < seen->pulses; p++) {
        double matrix[9];
        memcpy(matrix, sums[p].information, sizeof matrix);
        for (size_t i = 0; i < 3; i++) {
            matrix[4 * i] += of_jitter / (scatter - of_noise);
            shifts[p][i] = sums[p].score[i] / seen->radians_per_m;
        }
        if (!wj_solve_symmetric(matrix, shifts[p], 3))
            return false;
    }
    return true;
}
