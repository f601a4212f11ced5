#include "formats/sound.h"

#include "base/message.h"
#include "dsp/random.h"
#include "formats/npy.h"

#include <math.h>
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_WAV_CHANNELS = 1024, MAX_FLAC_CHANNELS = 8 };
enum { BUFFER_SAMPLES = 1 << 24, MAX_BUFFER_FRAMES = 1 << 14 };

// Finds libsndfile's format, which is 0 for an array.
static wj_status choose_format(wj_sound_writer *writer, const char *path, double rate_hz, int *format,
                               wj_error *error)
{
    const size_t channels = writer->channels;
    if (wj_has_extension(path, ".npy"))
        return writer->bits ? wj_fail(error, WJ_BAD_INPUT, "cannot write %s in %u bits; use .wav or .flac",
                                      path, writer->bits)
                            : WJ_OK;
    if (wj_has_extension(path, ".flac")) {
        if (channels > MAX_FLAC_CHANNELS)
            return wj_fail(error, WJ_BAD_INPUT,
                           "cannot write %s: FLAC takes up to %d channels, not %zu; use .wav", path,
                           MAX_FLAC_CHANNELS, channels);
        if (rate_hz / (fmod(rate_hz, 10) == 0 ? 10 : 1) >
            UINT16_MAX) // a frame's header has it in Hz or tens of Hz
            return wj_fail(error, WJ_BAD_INPUT,
                           "cannot write %s: FLAC cannot have a rate of %.0f Hz; use .wav", path, rate_hz);
        writer->bits = writer->bits ? writer->bits : 24;
        *format = SF_FORMAT_FLAC;
    } else if (wj_has_extension(path, ".wav")) {
        if (channels > MAX_WAV_CHANNELS)
            return wj_fail(error, WJ_BAD_INPUT, "cannot write %s: a WAV takes %d channels, not %zu; use .npy",
                           path, MAX_WAV_CHANNELS, channels);
        // Integers get the 44-byte header that every player knows. For floats, libsndfile's SF_FORMAT_WAV has
        // a short format chunk, which sox warns about, and a time stamp.
        const double bytes = (double)channels * (double)writer->frames * writer->bits / 8;
        *format = writer->bits && bytes < 4.29e9 ? SF_FORMAT_WAV : SF_FORMAT_RF64;
    } else {
        return wj_fail(error, WJ_BAD_INPUT, "cannot write %s: the name must end in .flac, .wav or .npy",
                       path);
    }
    *format |= writer->bits == 16   ? SF_FORMAT_PCM_16
               : writer->bits == 24 ? SF_FORMAT_PCM_24
                                    : SF_FORMAT_FLOAT;
    return WJ_OK;
}

wj_status wj_sound_create(wj_sound_writer *writer, const char *path, size_t channels, size_t frames,
                          double rate_hz, unsigned bits, wj_error *error)
{
    *writer = (wj_sound_writer){.channels = channels, .frames = frames, .bits = bits};
    int format = 0;
    WJ_TRY(choose_format(writer, path, rate_hz, &format, error));
    writer->capacity =
        BUFFER_SAMPLES / channels < MAX_BUFFER_FRAMES ? BUFFER_SAMPLES / channels : MAX_BUFFER_FRAMES;
    writer->buffer = calloc(writer->capacity * channels, sizeof(float));
    if (!writer->buffer)
        return wj_out_of_memory(error);
    WJ_TRY(wj_output_open(&writer->output, path, error));
    if (!format)
        return wj_npy_write_header(&writer->output, WJ_NPY_FLOAT32, 2, (size_t[]){channels, frames}, error);
    return wj_encoder_open(&writer->encoder, &writer->output, format, channels, rate_hz, error);
}

// Rounds the buffer to integers, with triangular dither of a step each way. The dither follows from a
// sample's place in the file, so equal renders give equal bytes.
static void quantise(wj_sound_writer *writer)
{
    const double full_scale = ldexp(1, (int)writer->bits - 1);
    const uint64_t first = writer->written * writer->channels;
    const uint64_t seed = 0x646974686572; // far from those that users give to noise
    for (size_t i = 0; i < writer->held * writer->channels; i++) {
        const float sample = isnan(writer->buffer[i]) ? 0 : writer->buffer[i];
        if (fabsf(sample) > 1) {
            writer->clipped++;
            writer->peak = fmaxf(writer->peak, fabsf(sample));
        }
        const double dither = (wj_random(seed, first + i) + wj_random(seed + 1, first + i)) / 2;
        const double steps = rint(sample * full_scale + dither);
        writer->buffer[i] = (float)(steps < -full_scale  ? -full_scale
                                    : steps < full_scale ? steps
                                                         : full_scale - 1);
    }
}

static wj_status empty_buffer(wj_sound_writer *writer, wj_error *error)
{
    if (writer->bits)
        quantise(writer);
    if (writer->encoder.file)
        WJ_TRY(wj_encoder_write(&writer->encoder, writer->buffer, writer->held, error));
    for (size_t c = 0; !writer->encoder.file && c < writer->channels; c++) {
        const uint64_t offset = WJ_NPY_HEADER_BYTES + (c * writer->frames + writer->written) * sizeof(float);
        WJ_TRY(wj_output_write_at(&writer->output, writer->buffer + c * writer->capacity,
                                  writer->held * sizeof(float), offset, error));
    }
    writer->written += writer->held;
    writer->held = 0;
    return WJ_OK;
}

wj_status wj_sound_write(wj_sound_writer *writer, const float *in, size_t stride, size_t frames,
                         wj_error *error)
{
    const size_t channel_step = writer->encoder.file ? 1 : writer->capacity;
    const size_t frame_step = writer->encoder.file ? writer->channels : 1;
    while (frames > 0) {
        const size_t room = writer->capacity - writer->held, count = frames < room ? frames : room;
        for (size_t c = 0; c < writer->channels; c++)
            for (size_t i = 0; i < count; i++)
                writer->buffer[c * channel_step + (writer->held + i) * frame_step] = in[c * stride + i];
        writer->held += count;
        in += count;
        frames -= count;
        if (writer->held == writer->capacity)
            WJ_TRY(empty_buffer(writer, error));
    }
    return WJ_OK;
}

wj_status wj_sound_flush(wj_sound_writer *writer, wj_error *error)
{
    WJ_TRY(empty_buffer(writer, error));
    return wj_encoder_close(&writer->encoder, error);
}

void wj_sound_discard(wj_sound_writer *writer)
{
    (void)wj_encoder_close(&writer->encoder, &(wj_error){0});
    wj_output_discard(&writer->output);
    free(writer->buffer);
    *writer = (wj_sound_writer){0};
}
