#include "dsp/resample.h"

#include <soxr.h>

wj_status wj_resampler_create(wj_resampler **resampler, size_t channels, double from_hz, double to_hz,
                              wj_error *error)
{
    const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_VHQ, SOXR_ROLLOFF_NONE | SOXR_HI_PREC_CLOCK);
    soxr_error_t fault = NULL;
    *resampler = soxr_create(from_hz, to_hz, (unsigned)channels, &fault, NULL, &quality, NULL);
    return fault
               ? wj_fail(error, WJ_FAILED, "cannot resample from %.0f to %.0f Hz: %s", from_hz, to_hz, fault)
               : WJ_OK;
}

wj_status wj_resampler_run(wj_resampler *resampler, const float *in, size_t *in_frames, float *out,
                           size_t *out_frames, wj_error *error)
{
    soxr_error_t fault = soxr_process(resampler, in, *in_frames, in_frames, out, *out_frames, out_frames);
    return fault ? wj_fail(error, WJ_FAILED, "cannot resample: %s", fault) : WJ_OK;
}

void wj_resampler_destroy(wj_resampler *resampler)
{
    soxr_delete(resampler);
}
