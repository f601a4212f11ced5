#include "plugins/audio/convolve/responses.h"

#include "formats/axes_file.h"
#include "formats/container.h"
#include "formats/fir/coefficients.h"
#include "formats/raw.h"
#include "formats/sound.h"
#include "plugins/audio/convolve/temporary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

const char *const wj_response_formats[] = {"auto", "text", WJ_RAW_FORMAT_NAMES NULL};

wj_headerless wj_headerless_from(const wj_value *values)
{
    enum { FORMAT, FILE_RATE_HZ, FILE_CHANNELS, CHECK_FORMAT };
    return (wj_headerless){wj_count(&values[FORMAT]), wj_count(&values[FILE_CHANNELS]),
                           values[FILE_RATE_HZ].given ? wj_number(&values[FILE_RATE_HZ]) : 0,
                           wj_is_on(&values[CHECK_FORMAT])};
}

static wj_status take_samples(wj_node *node, wj_response *response, size_t channels, size_t frames)
{
    if (frames > WJ_MAX_TAPS || channels > INT32_MAX)
        return wj_fail(node->error, WJ_BAD_INPUT, "%s has %zu filters of %zu taps, and the limit is %d taps",
                       response->path, channels, frames, WJ_MAX_TAPS);
    response->channels = (uint32_t)channels;
    response->frames = (uint32_t)frames;
    response->samples = wj_allocate_temporary(node, channels * frames * sizeof(float));
    return node->error->status;
}

static wj_status read_array(wj_node *node, wj_headerless headerless, wj_response *response)
{
    wj_array array;
    WJ_TRY(wj_array_open(&array, response->path, node->error));
    wj_array_put_channels_first(&array);
    response->stated_rate_hz = array.notes.rate_hz;
    if (response->stated_rate_hz == 0 && headerless.rate_hz == 0)
        response->stated_rate_hz = wj_axes_read_sound_rate(&array);
    if (array.rank == 3) {
        response->matrix_inputs = array.dims[0];
        response->matrix_outputs = array.dims[1];
    }
    if (array.is_complex || array.rank < 1 || array.rank > 3)
        (void)wj_fail(node->error, WJ_BAD_INPUT,
                      "%s must hold real numbers as [tap], [channel][tap] or [in][out][tap]", array.path);
    else if (take_samples(node, response, array.count / array.dims[array.rank - 1],
                          array.dims[array.rank - 1]) == WJ_OK)
        (void)wj_array_read_sound(&array, 0, array.count, response->samples, node->error);
    wj_array_close(&array);
    return node->error->status;
}

static wj_status read_sound(wj_node *node, wj_response *response)
{
    wj_sound_reader sound;
    WJ_TRY(wj_sound_open(&sound, response->path, node->error));
    response->stated_rate_hz = sound.rate_hz;
    wj_status status = take_samples(node, response, sound.channels, sound.frames);
    if (status == WJ_OK)
        status = wj_sound_read(&sound, response->samples, sound.frames, sound.frames, node->error);
    wj_sound_close(&sound);
    return status;
}

static wj_status read_text(wj_node *node, wj_response *response)
{
    wj_coefficients text;
    WJ_TRY(wj_coefficients_load(response->path, &text, node->error));
    response->stated_rate_hz = text.rate_hz;
    if (take_samples(node, response, text.channels, text.count) == WJ_OK && response->samples)
        memcpy(response->samples, text.taps, text.channels * text.count * sizeof *text.taps);
    free(text.taps);
    return node->error->status;
}

static wj_status read_raw(wj_node *node, wj_headerless headerless, wj_response *response)
{
    const size_t format = headerless.format - WJ_FORMAT_FIRST_RAW;
    wj_sound_reader raw;
    if (wj_raw_open(&raw, response->path, format, headerless.channels, node->error) == WJ_OK &&
        take_samples(node, response, raw.channels, raw.frames) == WJ_OK) {
        if (headerless.checks_format)
            (void)wj_raw_read(&raw, format, response->samples, node->error);
        else
            (void)wj_sound_read(&raw, response->samples, raw.frames, raw.frames, node->error);
    }
    wj_sound_close(&raw);
    return node->error->status;
}

static bool has_any_extension(const char *path, const char *const *extensions)
{
    while (*extensions && !wj_has_extension(path, *extensions))
        extensions++;
    return *extensions;
}

static wj_status read_any(wj_node *node, wj_headerless headerless, wj_response *response)
{
    static const char *const text_extensions[] = {".txt", ".csv", ".tsv", NULL};
    static const char *const raw_extensions[] = {".raw", ".pcm", ".bin", ".dbl",
                                                 ".f32", ".f64", ".dat", NULL};
    static const char *const stream_extensions[] = {".mp3", ".aac", ".ac3",
                                                    NULL}; // with no header to know them by
    const char *path = response->path;
    if (wj_names_array(path))
        return read_array(node, headerless, response);
    if (wj_has_sound_header(path) || has_any_extension(path, stream_extensions))
        return read_sound(node, response);
    if (headerless.format == WJ_FORMAT_TEXT || has_any_extension(path, text_extensions))
        return read_text(node, response);
    if (headerless.format != WJ_FORMAT_AUTO)
        return read_raw(node, headerless, response);
    if (has_any_extension(path, raw_extensions))
        return wj_fail(node->error, WJ_BAD_INPUT,
                       "%s has no header, so name its 'format', such as float32le or text", path);
    return read_sound(node, response);
}

// As integers, magnitudes keep their order with NaN on top, and the compiler vectorises this.
float wj_peak_of_taps(const float *samples, size_t count)
{
    int32_t most = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t bits = 0;
        memcpy(&bits, &samples[i], sizeof bits);
        most = (bits & INT32_MAX) > most ? bits & INT32_MAX : most;
    }
    float peak = 0;
    memcpy(&peak, &most, sizeof peak);
    return peak;
}

static wj_status refuse_sample(wj_node *node, const wj_response *response)
{
    size_t i = 0;
    while (isfinite(response->samples[i]))
        i++;
    return wj_fail(node->error, WJ_BAD_INPUT, "%s has %s at sample %zu of channel %zu", response->path,
                   isnan(response->samples[i]) ? "a NaN" : "an infinity", i % response->frames + 1,
                   i / response->frames + 1);
}

// State files hold the digest, so it must stay the XXH3 of the samples as floats, channel after channel. Each
// chunk is hashed and checked together, while it is in the cache.
static wj_status scan_samples(wj_node *node, wj_response *response)
{
    enum { CHUNK = 1 << 12 };
    const size_t total = (size_t)response->channels * response->frames;
    XXH3_state_t hash;
    XXH3_64bits_reset(&hash);
    for (size_t done = 0; done < total; done += CHUNK) {
        const size_t count = total - done < CHUNK ? total - done : CHUNK;
        if (response->stated_rate_hz == 0)
            XXH3_64bits_update(&hash, response->samples + done, count * sizeof(float));
        const float peak = wj_peak_of_taps(response->samples + done, count);
        if (!isfinite(peak))
            return refuse_sample(node, response);
        response->peak = fmaxf(response->peak, peak);
    }
    response->digest = XXH3_64bits_digest(&hash);
    return WJ_OK;
}

wj_status wj_read_response(wj_node *node, wj_headerless headerless, wj_response *response)
{
    WJ_TRY(read_any(node, headerless, response));
    if (response->stated_rate_hz == 0)
        response->stated_rate_hz = headerless.rate_hz;
    return scan_samples(node, response);
}
