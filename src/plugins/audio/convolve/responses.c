// Reads impulse responses, and brings them to the graph's rate.
#include "plugins/audio/convolve/convolve.h"

#include "dsp/resample.h"
#include "formats/sound.h"

static wj_status take_responses(wj_node *node, const char *path, wj_convolution *setup, size_t filters,
                                double taps)
{
    if (taps > WJ_MAX_TAPS || filters > INT32_MAX)
        return wj_fail(node->error, WJ_BAD_INPUT, "%s has %zu filters of %.0f taps, and the limit is %d taps",
                       path, filters, taps, WJ_MAX_TAPS);
    setup->filters = (uint32_t)filters;
    setup->taps = (uint32_t)taps;
    setup->responses = wj_allocate(node, WJ_MEMORY_HOST, filters, setup->taps * sizeof(float));
    return node->error->status;
}

static wj_status read_array(wj_node *node, const wj_npy *npy, wj_convolution *setup, wj_response_file *file)
{
    if (npy->is_complex || npy->rank < 1 || npy->rank > 3)
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "%s must hold real numbers as [tap], [channel][tap] or [in][out][tap]", npy->path);
    if (npy->rank == 3) {
        file->matrix_inputs = npy->dims[0];
        file->matrix_outputs = npy->dims[1];
    }
    const size_t taps = npy->dims[npy->rank - 1];
    WJ_TRY(take_responses(node, npy->path, setup, npy->count / taps, (double)taps));
    return wj_npy_read_floats(npy, 0, npy->count, setup->responses, node->error);
}

static wj_status read_sound(wj_node *node, wj_sound_reader *sound, wj_convolution *setup)
{
    WJ_TRY(take_responses(node, sound->path, setup, sound->channels, (double)sound->frames));
    return wj_sound_read(sound, setup->responses, setup->taps, setup->taps, node->error);
}

static wj_status check_finite(wj_node *node, const char *path, const wj_convolution *setup)
{
    for (size_t i = 0; i < (size_t)setup->filters * setup->taps; i++)
        if (!isfinite(setup->responses[i]))
            return wj_fail(node->error, WJ_BAD_INPUT, "%s has %s at sample %zu of channel %zu", path,
                           isnan(setup->responses[i]) ? "a NaN" : "an infinity", i % setup->taps + 1,
                           i / setup->taps + 1);
    return WJ_OK;
}

static wj_status resample(wj_node *node, const char *path, wj_convolution *setup, double from_hz)
{
    float *original = setup->responses;
    const size_t taps = setup->taps;
    WJ_TRY(
        take_responses(node, path, setup, setup->filters, wj_resampled_taps(taps, from_hz, node->rate_hz)));
    for (size_t f = 0; f < setup->filters; f++)
        WJ_TRY(wj_resample_response(original + f * taps, taps, from_hz, setup->responses + f * setup->taps,
                                    setup->taps, node->rate_hz, node->error));
    node->host->release(node, original);
    return WJ_OK;
}

wj_status wj_read_responses(wj_node *node, const char *path, wj_convolution *setup, wj_response_file *file)
{
    double rate_hz = node->rate_hz;
    *file = (wj_response_file){0};
    if (wj_has_extension(path, ".npy")) {
        wj_npy npy;
        WJ_TRY(wj_npy_open(&npy, path, node->error));
        read_array(node, &npy, setup, file);
        wj_npy_close(&npy);
    } else {
        wj_sound_reader sound;
        WJ_TRY(wj_sound_open(&sound, path, node->error));
        rate_hz = sound.rate_hz;
        read_sound(node, &sound, setup);
        wj_sound_close(&sound);
    }
    WJ_TRY(node->error->status);
    WJ_TRY(check_finite(node, path, setup));
    file->stretch = node->rate_hz / rate_hz;
    return rate_hz == node->rate_hz ? WJ_OK : resample(node, path, setup, rate_hz);
}
