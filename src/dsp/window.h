// Periodic windows.
#pragma once

#include <stddef.h>

typedef enum wj_window { WJ_WINDOW_NONE, WJ_WINDOW_HANN, WJ_WINDOW_HAMMING, WJ_WINDOW_BLACKMAN } wj_window;

// The choices of a `window` key, in the order above.
extern const char *const wj_window_names[];

// Fills in a window whose weights add up to 1.
void wj_window_fill(wj_window window, float *weights, size_t length);
