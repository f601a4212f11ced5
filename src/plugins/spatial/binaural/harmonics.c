#include "plugins/spatial/binaural/harmonics.h"

// By the recurrence of Schmidt's functions over the order l, for each degree m.
static void evaluate(uint32_t order, wj_place direction, double *harmonics)
{
    double cosine = 1, sine = 0, first = 1; // the first two are times cos(elevation) to the power of m
    for (uint32_t m = 0; m <= order; m++) {
        double before = 0, own = first;
        for (uint32_t l = m; l <= order; l++) {
            harmonics[l * l + l - m] = own * sine;
            harmonics[l * l + l + m] = own * cosine;
            const double next = ((2 * l + 1) * direction.z * own - sqrt(l * l - m * m) * before) /
                                sqrt((l + 1) * (l + 1) - m * m);
            before = own;
            own = next;
        }
        const double turned = cosine * direction.x - sine * direction.y;
        sine = sine * direction.x + cosine * direction.y;
        cosine = turned;
        first *= m == 0 ? 1 : sqrt((2 * m + 1.0) / (2 * m + 2));
    }
}

// Solves the normal equations by elimination. They are nearly diagonal, so they need no pivots.
static void find_fit(const wj_harmonic_grid *grid)
{
    const size_t channels = grid->channels, count = grid->points * channels;
    double gram[WJ_MOST_SCENE_CHANNELS][WJ_MOST_SCENE_CHANNELS] = {0};
    for (size_t at = 0; at < count; at++) {
        grid->fit[at] = grid->harmonics[at];
        for (size_t j = 0; j < channels; j++)
            gram[at % channels][j] += grid->harmonics[at] * grid->harmonics[at - at % channels + j];
    }
    for (size_t pivot = 0; pivot < channels; pivot++) {
        for (size_t i = 0; i < channels; i++) {
            const double factor = i == pivot ? 1 - 1 / gram[i][i] : gram[i][pivot] / gram[pivot][pivot];
            for (size_t j = 0; j < channels; j++)
                gram[i][j] -= factor * gram[pivot][j];
            for (size_t row = 0; row < count; row += channels)
                grid->fit[row + i] -= factor * grid->fit[row + pivot];
        }
    }
}

// A spiral of the golden angle covers the left half, and its mirror image the right.
wj_status wj_harmonic_grid_make(wj_node *node, uint32_t order, uint32_t points, wj_harmonic_grid *grid)
{
    const uint32_t channels = (order + 1) * (order + 1);
    *grid = (wj_harmonic_grid){order,
                               channels,
                               points,
                               wj_allocate(node, WJ_MEMORY_HOST, points, sizeof *grid->directions),
                               wj_allocate(node, WJ_MEMORY_HOST, points, channels * sizeof(double)),
                               wj_allocate(node, WJ_MEMORY_HOST, points, channels * sizeof(double))};
    WJ_TRY(node->error->status);
    for (size_t i = 0; i < points; i++) {
        const double number = floor((double)i / 2), y = (2 * number + 1) / points, across = sqrt(1 - y * y),
                     angle = number * M_PI * (3 - sqrt(5));
        grid->directions[i] = (wj_place){across * cos(angle), i % 2 ? -y : y, across * sin(angle)};
        evaluate(order, grid->directions[i], grid->harmonics + i * channels);
    }
    find_fit(grid);
    return WJ_OK;
}

// Each turned harmonic is a sum of those of its order, so the fit to it is exact.
void wj_harmonic_rotation(const wj_harmonic_grid *grid, wj_rotation head, float *cells)
{
    double sums[WJ_MOST_SCENE_CELLS] = {0}, turned[WJ_MOST_SCENE_CHANNELS] = {0};
    for (size_t point = 0; point < grid->points; point++) {
        evaluate(grid->order, wj_rotate_back(head, grid->directions[point]), turned);
        for (uint32_t channel = 0; channel < grid->channels; channel++) {
            const wj_scene_row row = wj_scene_row_of(channel);
            for (size_t j = 0; j < row.width; j++)
                sums[row.first_cell + j] +=
                    turned[channel] * grid->fit[point * grid->channels + row.first_input + j];
        }
    }
    for (size_t i = 0; i < WJ_MOST_SCENE_CELLS; i++)
        cells[i] = fabs(sums[i]) < 1e-10 ? 0 : (float)sums[i];
}
