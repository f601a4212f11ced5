#include "dsp/window.h"

#include <math.h>

const char *const wj_window_names[] = {"none", "hann", "hamming", "blackman", NULL};

static double weight(wj_window window, size_t i, size_t length)
{
    static const double terms[][3] = {[WJ_WINDOW_NONE] = {1},
                                      [WJ_WINDOW_HANN] = {0.5, 0.5},
                                      [WJ_WINDOW_HAMMING] = {0.54, 0.46},
                                      [WJ_WINDOW_BLACKMAN] = {0.42, 0.5, 0.08}};
    const double angle = 2 * M_PI * (double)i / (double)length;
    return length == 1 ? 1
                       : terms[window][0] - terms[window][1] * cos(angle) + terms[window][2] * cos(2 * angle);
}

void wj_window_fill(wj_window window, float *weights, size_t length)
{
    double sum = 0;
    for (size_t i = 0; i < length; i++)
        sum += weight(window, i, length);
    for (size_t i = 0; i < length; i++)
        weights[i] = (float)(weight(window, i, length) / sum);
}
