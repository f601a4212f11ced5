// The rate that a file keeps beside its sound, as MATLAB's `save x.mat y Fs` leaves it.
#include "datasets/datasets.h"

#include <string.h>

static const char *const names[] = {"Fs",         "fs",         "FS",         "sr",         "srate",
                                    "samplerate", "sampleRate", "SampleRate", "sample_rate"};

void wj_note_rate(const char *array, wj_number_finder find_number, void *file, wj_array_notes *notes)
{
    bool is_found = false;
    for (const char *end = strrchr(array, '/'); end && !is_found;
         end = memrchr(array, '/', (size_t)(end - array))) {
        for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
            char path[PATH_MAX];
            double rate_hz = NAN;
            snprintf(path, sizeof path, "%.*s/%s", (int)(end - array), array, names[i]);
            if (strcmp(path, array) == 0 || !find_number(file, path, &rate_hz))
                continue;
            notes->has_unclear_rate |=
                !(rate_hz > 0 && isfinite(rate_hz)) || (is_found && rate_hz != notes->rate_hz);
            notes->rate_hz = notes->has_unclear_rate ? 0 : rate_hz;
            is_found = true;
        }
    }
}
