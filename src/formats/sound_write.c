#include "formats/sound.h"

#include "base/message.h"
#include "formats/npy.h"

#include <math.h>
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_WAV_CHANNELS = 1024, BUFFER_SAMPLES = 1 << 24, MAX_BUFFER_FRAMES = 1 << 14 };

static wj_status sndfile_failed(const wj_sound_writer *writer, const char *reason, wj_error *error)
{
    return wj_fail(error, WJ_FAILED, "cannot write %s: %s", writer->output.path, reason);
}

static wj_status start_wav(wj_sound_writer *writer, double rate_hz, wj_error *error)
{
    const bool fits_riff = (double)writer->channels * (double)writer->frames * sizeof(float) < 4.29e9;
    SF_INFO info = {.samplerate = (int)lround(rate_hz),
                    .channels = (int)writer->channels,
                    .format = (fits_riff ? SF_FORMAT_WAV : SF_FORMAT_RF64) | SF_FORMAT_FLOAT};
    writer->file = sf_open_fd(writer->output.fd, SFM_WRITE, &info, SF_FALSE);
    if (!writer->file)
        return sndfile_failed(writer, sf_strerror(NULL), error);
    // The chunk holds the time of day, so equal renders would make different files.
    sf_command(writer->file, SFC_SET_ADD_PEAK_CHUNK, NULL, SF_FALSE);
    return WJ_OK;
}

wj_status wj_sound_create(wj_sound_writer *writer, const char *path, size_t channels, size_t frames,
                          double rate_hz, wj_error *error)
{
    *writer = (wj_sound_writer){.channels = channels, .frames = frames};
    const bool is_array = wj_has_extension(path, ".npy");
    if (!is_array && !wj_has_extension(path, ".wav"))
        return wj_fail(error, WJ_BAD_INPUT, "cannot write %s: the name must end in .wav or .npy", path);
    if (!is_array && channels > MAX_WAV_CHANNELS)
        return wj_fail(error, WJ_BAD_INPUT, "cannot write %s: a WAV takes %d channels, not %zu; use .npy",
                       path, MAX_WAV_CHANNELS, channels);

    writer->capacity =
        BUFFER_SAMPLES / channels < MAX_BUFFER_FRAMES ? BUFFER_SAMPLES / channels : MAX_BUFFER_FRAMES;
    writer->buffer = calloc(writer->capacity * channels, sizeof(float));
    if (!writer->buffer)
        return wj_out_of_memory(error);
    WJ_TRY(wj_output_open(&writer->output, path, error));
    if (is_array)
        return wj_npy_write_header(&writer->output, WJ_FLOAT32, 2, (size_t[]){channels, frames}, error);
    return start_wav(writer, rate_hz, error);
}

static wj_status empty_buffer(wj_sound_writer *writer, wj_error *error)
{
    const sf_count_t held = (sf_count_t)writer->held;
    if (writer->file && sf_writef_float(writer->file, writer->buffer, held) != held)
        return sndfile_failed(writer, sf_strerror(writer->file), error);
    for (size_t c = 0; !writer->file && c < writer->channels; c++) {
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
    const size_t channel_step = writer->file ? 1 : writer->capacity;
    const size_t frame_step = writer->file ? writer->channels : 1;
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
    const int code = writer->file ? sf_close(writer->file) : 0;
    writer->file = NULL;
    return code ? sndfile_failed(writer, sf_error_number(code), error) : WJ_OK;
}

void wj_sound_discard(wj_sound_writer *writer)
{
    if (writer->file)
        sf_close(writer->file);
    wj_output_discard(&writer->output);
    free(writer->buffer);
    *writer = (wj_sound_writer){0};
}
