// What both halves of `cfar` do for one cell. A frame is [channel][row][column]; a profile or spectrum has
// one row. The survey sums the channels into `powers`, [row][column], in which the search then looks.
#pragma once

#include <warpjack/plugin.h>

#include <float.h>
#include <math.h>
#include <string.h>

// Training cells. They fit in a GPU thread's usual stack, whose growth would interrupt the sound.
enum { WJ_CFAR_MAX_CELLS = 128 };
enum { WJ_CFAR_FULL_CONTRAST = 1 << 20, WJ_CFAR_OCTAVE = 1 << 23 };

typedef struct wj_cfar_plan {
    int size[2];   // rows, columns
    int stride[2]; // along each axis, between cells whose noise is independent
    int channels, guard, train;
    bool is_complex, is_power, is_ordered;
    bool rows_wrap;   // the fastest speed away lies next to the fastest approach
    bool spares_ends; // of a real signal's spectrum, where the noise is real too and has a longer tail
} wj_cfar_plan;

// Sums over the pairs of neighbours along each axis. They are integers, so that their order does not matter.
typedef struct wj_cfar_survey {
    unsigned long long contrast[2], pairs[2];
} wj_cfar_survey;

typedef struct wj_cfar_hit {
    uint32_t cell;
    float snr; // of power
} wj_cfar_hit;

WJ_INLINE size_t wj_cfar_cells(wj_cfar_plan plan)
{
    return (size_t)plan.size[0] * (size_t)plan.size[1];
}

WJ_INLINE int wj_cfar_arms(wj_cfar_plan plan)
{
    return plan.size[0] > 1 ? 4 : 2;
}

// Which of `count` training cells, counted upward from 1, stands for the noise.
WJ_INLINE int wj_cfar_rank(int count)
{
    return (3 * count + 3) / 4;
}

WJ_INLINE float wj_cfar_channel_power(wj_cfar_plan plan, const float *frame, size_t at)
{
    const float re = frame[plan.is_complex ? 2 * at : at], im = plan.is_complex ? frame[2 * at + 1] : 0;
    const float power = plan.is_power ? fabsf(re) : re * re + im * im;
    return power <= FLT_MAX ? power : 0;
}

// The bits of a power count its octaves, near enough. Their mean, unlike the power's, is not swayed by
// echoes.
WJ_INLINE uint32_t wj_cfar_loudness(wj_cfar_plan plan, const float *frame, size_t at)
{
    const float power = wj_cfar_channel_power(plan, frame, at);
    uint32_t bits;
    memcpy(&bits, &power, sizeof bits);
    return bits;
}

// Adds each channel's pairs that end at a cell, and returns the cell's summed power. The contrast of powers a
// and b is |a - b| / (a + b).
WJ_INLINE float wj_cfar_survey_cell(wj_cfar_plan plan, const float *frame, int row, int column,
                                    wj_cfar_survey *survey)
{
    float sum = 0;
    size_t at = (size_t)row * (size_t)plan.size[1] + (size_t)column;
    for (int channel = 0; channel < plan.channels; channel++, at += wj_cfar_cells(plan)) {
        const float a = wj_cfar_channel_power(plan, frame, at);
        const float before[2] = {row > 0 ? wj_cfar_channel_power(plan, frame, at - (size_t)plan.size[1]) : 0,
                                 column > 0 ? wj_cfar_channel_power(plan, frame, at - 1) : 0};
        for (int axis = 0; axis < 2; axis++) {
            const float b = before[axis];
            if (a > 0 && b > 0) {
                survey->contrast[axis] += (uint32_t)(fabsf(a - b) / (a + b) * (float)WJ_CFAR_FULL_CONTRAST);
                survey->pairs[axis]++;
            }
        }
        sum += a;
    }
    return sum <= FLT_MAX ? sum : FLT_MAX;
}

WJ_INLINE float wj_cfar_power(wj_cfar_plan plan, const float *powers, int row, int column)
{
    return powers[(size_t)row * (size_t)plan.size[1] + (size_t)column];
}

// Of equal cells, the first is the peak.
WJ_INLINE bool wj_cfar_is_peak(wj_cfar_plan plan, const float *powers, int row, int column, int rows,
                               int columns)
{
    const float power = wj_cfar_power(plan, powers, row, column);
    const int left = column > columns ? column - columns : 0;
    for (int i = row - rows; i <= row + rows; i++) {
        const int r = plan.rows_wrap ? (i + plan.size[0]) % plan.size[0] : i;
        if (r < 0 || r >= plan.size[0])
            continue;
        for (int c = left; c <= column + columns && c < plan.size[1]; c++) {
            const float other = wj_cfar_power(plan, powers, r, c);
            if (other > power || (other == power && (r < row || (r == row && c < column))))
                return false;
        }
    }
    return power > 0;
}

// The training cells lie on a cross. Returns how many of them are inside the frame.
WJ_INLINE int wj_cfar_gather(wj_cfar_plan plan, const float *powers, int row, int column, float *training)
{
    int count = 0;
    for (int i = plan.guard + 1; i <= plan.guard + plan.train; i++)
        for (int side = -1; side <= 1; side += 2) {
            const int r = row + side * i * plan.stride[0], c = column + side * i * plan.stride[1];
            if (r >= 0 && r < plan.size[0])
                training[count++] = wj_cfar_power(plan, powers, r, column);
            if (c >= 0 && c < plan.size[1])
                training[count++] = wj_cfar_power(plan, powers, row, c);
        }
    return count;
}

// Hoare's selection: the value that sorting would put at `place`.
WJ_INLINE float wj_cfar_select(float *values, int count, int place)
{
    for (int low = 0, high = count - 1; low < high;) {
        const float pivot = values[place];
        int i = low, j = high;
        while (i <= j) {
            while (i < high && values[i] < pivot)
                i++;
            while (j > low && pivot < values[j])
                j--;
            if (i <= j) {
                const float moved = values[i];
                values[i++] = values[j];
                values[j--] = moved;
            }
        }
        low = j < place ? i : low;
        high = place < i ? j : high;
    }
    return values[place];
}

// Both depend on the number of training cells.
typedef struct wj_cfar_level {
    float to_noise;  // turns their sum, or the one that was selected, into the mean power of the noise
    float threshold; // over that
} wj_cfar_level;

// Whether the cell of a rank can be low enough for `power` to pass. Counting is far quicker than selecting,
// and rules out nearly every peak of the noise. The margin leaves close cases to the exact test.
WJ_INLINE bool wj_cfar_may_pass(wj_cfar_level level, const float *training, int count, float power)
{
    const float highest = power / (level.to_noise * level.threshold) * 1.001F;
    int above = 0;
    for (int i = 0; i < count; i++)
        above += training[i] > highest;
    return count - above >= wj_cfar_rank(count);
}

// The signal-to-noise ratio of a detection at this cell, or 0 if there is none.
WJ_INLINE float wj_cfar_test(wj_cfar_plan plan, const wj_cfar_level *levels, const float *powers, int row,
                             int column)
{
    if ((plan.spares_ends && (column == 0 || column == plan.size[1] - 1)) ||
        !wj_cfar_is_peak(plan, powers, row, column, 1, 1))
        return 0;
    float training[WJ_CFAR_MAX_CELLS], noise = 0;
    const int count = wj_cfar_gather(plan, powers, row, column, training);
    const float power = wj_cfar_power(plan, powers, row, column);
    if (count == 0 || (plan.is_ordered && !wj_cfar_may_pass(levels[count], training, count, power)))
        return 0;
    if (plan.is_ordered)
        noise = wj_cfar_select(training, count, wj_cfar_rank(count) - 1);
    for (int i = 0; !plan.is_ordered && i < count; i++)
        noise += training[i];
    noise *= levels[count].to_noise;
    const float snr = fminf(power / noise, 1e30F);
    const bool is_hit = snr > levels[count].threshold &&
                        wj_cfar_is_peak(plan, powers, row, column, plan.stride[0], plan.stride[1]);
    return is_hit ? snr : 0;
}
