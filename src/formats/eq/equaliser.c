// The equalisers that REW can be set to. It shapes each filter as that model would, and they differ on Q.
#include "formats/eq/reader.h"

#include <math.h>

typedef struct model {
    const char *name;  // or how it starts
    bool only_peaks;   // its other filters are not known
    bool is_symmetric; // a peak is wider than the Cookbook's by the root of its gain, boost or cut
} model;

static const model models[] = {
    {"Generic"},
    {"Extended"},
    {"Equalizer APO"},
    {"CamillaDSP"},
    {"miniDSP"},
    {"ADA", .only_peaks = true},
    {"Audiotec", .only_peaks = true},
    {"TMREQ", .only_peaks = true},
    {"DCX2496", .only_peaks = true, .is_symmetric = true},
    {"Behringer DCX2496", .only_peaks = true, .is_symmetric = true},
    {0},
};

wj_status wj_eq_fit_to_equaliser(const char *name, const wj_eq_settings *settings, wj_band *band,
                                 wj_error *error)
{
    const model *found = models;
    while (found->name && !wj_eq_take(&(wj_eq_line){name}, found->name))
        found++;
    if (!found->name || (found->only_peaks && (band->type != WJ_PEAK || isnan(settings->q))))
        return wj_fail(error, WJ_BAD_INPUT,
                       "it is not known how the equaliser '%.40s' shapes this filter; in REW, choose the "
                       "Generic equaliser and export again",
                       name);
    if (found->is_symmetric)
        band->q /= pow(10, fabs(band->gain_db) / 40);
    return WJ_OK;
}
