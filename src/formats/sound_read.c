#include "formats/sound.h"

#include "base/message.h"
#include "formats/axes_file.h"
#include "formats/container.h"
#include "formats/mp3.h"
#include "formats/pcm.h"

#include <sndfile.h>
#include <string.h>
#include <unistd.h>

static wj_status open_array(wj_sound_reader *reader, wj_error *error)
{
    wj_array *array = &reader->array;
    WJ_TRY(wj_array_open(array, reader->path, error));
    wj_array_put_channels_first(array);
    reader->rate_hz = array->notes.rate_hz;
    reader->noted_rate_hz = wj_axes_read_sound_rate(array);
    if (array->is_complex || array->rank < 1 || array->rank > 2)
        return wj_fail(error, WJ_BAD_INPUT, "%s must hold real numbers as [channel][sample]", reader->path);
    reader->frames = array->dims[array->rank - 1];
    reader->channels = array->count / reader->frames;
    return wj_array_check_sound(array, error);
}

// libsndfile reads what there is of a WAV that was cut short, and mentions it only in its own log. It is no
// error, because a recorder that was killed or wrote to a pipe leaves the same mark on a usable file.
static bool is_cut_short(const wj_sound_reader *reader)
{
    char log[4096] = "";
    sf_command(reader->file, SFC_GET_LOG_INFO, log, sizeof log);
    const char *line = strstr(log, "\ndata : ");
    const char *remark = line ? strstr(line, "(should be") : NULL;
    return remark && remark < line + 1 + strcspn(line + 1, "\n");
}

static bool is_mpeg(const SF_INFO *info)
{
    const int encoding = info->format & SF_FORMAT_SUBMASK;
    return encoding >= SF_FORMAT_MPEG_LAYER_I && encoding <= SF_FORMAT_MPEG_LAYER_III;
}

static wj_status open_decoder(wj_sound_reader *reader, bool *is_short, wj_error *error)
{
    // An MP3 goes past libsndfile where its name allows, since that prints the decoder's remarks.
    if (wj_has_extension(reader->path, ".mp3") && !wj_has_sound_header(reader->path))
        return wj_mp3_open(reader, error);
    SF_INFO info = {0};
    reader->file = sf_open(reader->path, SFM_READ, &info);
    if (!reader->file)
        return wj_fail(error, WJ_BAD_INPUT, "cannot read %s as sound: %s", reader->path, sf_strerror(NULL));
    if (is_mpeg(&info)) {
        wj_sound_close(reader);
        return wj_mp3_open(reader, error);
    }
    *is_short = is_cut_short(reader);
    reader->channels = (size_t)info.channels;
    reader->frames = info.frames > 0 ? (size_t)info.frames : 0;
    reader->rate_hz = info.samplerate;
    reader->is_sequential = !info.seekable;
    return wj_pcm_reopen_padded_wav(reader, error);
}

static wj_status open_sound(wj_sound_reader *reader, wj_error *error)
{
    int fd = -1;
    uint64_t bytes = 0;
    bool is_short = false;
    WJ_TRY(wj_input_open(reader->path, &fd, &bytes, error));
    close(fd);
    WJ_TRY(wj_check_container(reader->path, error));
    WJ_TRY(open_decoder(reader, &is_short, error));
    if (reader->frames == 0)
        return wj_fail(error, WJ_BAD_INPUT, "%s holds no samples", reader->path);
    if (reader->frames == SF_COUNT_MAX)
        return wj_fail(error, WJ_BAD_INPUT, "%s does not say how long it is; save it again", reader->path);
    if (is_short)
        wj_log("warning: %s is shorter than its header says; reading the %zu frames that are there",
               reader->path, reader->frames);
    return WJ_OK;
}

wj_status wj_sound_open(wj_sound_reader *reader, const char *path, wj_error *error)
{
    *reader = (wj_sound_reader){.path = path};
    const wj_status status = (wj_names_array(path) ? open_array : open_sound)(reader, error);
    if (status != WJ_OK)
        wj_sound_close(reader);
    return status;
}

// A cache line of each channel at a time. Longer runs would evict the frames before all channels had them.
static void deinterleave(const float *restrict in, size_t channels, size_t frames, float *restrict out,
                         size_t stride)
{
    enum { LINE = 16 };
    size_t first = 0;
    for (; first + LINE <= frames; first += LINE)
        for (size_t c = 0; c < channels; c++)
            for (size_t i = 0; i < LINE; i++)
                out[c * stride + first + i] = in[(first + i) * channels + c];
    for (; first < frames; first++)
        for (size_t c = 0; c < channels; c++)
            out[c * stride + first] = in[first * channels + c];
}

// Reads the next samples in the file's own order. `frame` is that of the first.
static wj_status decode(wj_sound_reader *reader, size_t frame, float *samples, size_t wanted, wj_error *error)
{
    size_t got = 0;
    if (reader->mp3)
        WJ_TRY(wj_mp3_read(reader, samples, wanted, &got, error));
    else if (reader->is_low_24)
        WJ_TRY(wj_pcm_read_low_24(reader, samples, wanted, &got, error));
    else
        got = (size_t)sf_read_float(reader->file, samples, (sf_count_t)wanted);
    return got == wanted
               ? WJ_OK
               : wj_fail(error, WJ_BAD_INPUT, "%s is damaged or cut short after %zu of its %zu frames",
                         reader->path, frame + got / reader->channels, reader->frames);
}

// A raw file may have more channels than the buffer has room for. Each frame then comes in pieces.
static wj_status read_interleaved(wj_sound_reader *reader, float *out, size_t stride, size_t frames,
                                  wj_error *error)
{
    enum { ROOM = 1 << 14 };
    float samples[ROOM];
    const size_t chunk = reader->channels < ROOM ? ROOM / reader->channels : 1;
    for (size_t done = 0; done < frames; done += chunk) {
        const size_t count = frames - done < chunk ? frames - done : chunk;
        for (size_t c = 0; c < reader->channels; c += ROOM) {
            const size_t channels = reader->channels - c < ROOM ? reader->channels - c : ROOM;
            WJ_TRY(decode(reader, reader->position + done, samples, count * channels, error));
            deinterleave(samples, channels, count, out + c * stride + done, stride);
        }
    }
    return WJ_OK;
}

wj_status wj_sound_read(wj_sound_reader *reader, float *out, size_t stride, size_t frames, wj_error *error)
{
    if (reader->file || reader->mp3)
        WJ_TRY(read_interleaved(reader, out, stride, frames, error));
    else
        WJ_TRY(wj_array_read_channels(&reader->array, reader->position, frames, out, stride, error));
    reader->position += frames;
    return WJ_OK;
}

wj_status wj_sound_seek(wj_sound_reader *reader, size_t frame, wj_error *error)
{
    if (reader->is_sequential && frame > reader->position) {
        float unused[1024]; // libsndfile takes no more channels
        for (; reader->position < frame; reader->position++)
            WJ_TRY(decode(reader, reader->position, unused, reader->channels, error));
        return WJ_OK;
    }
    if (reader->mp3)
        WJ_TRY(wj_mp3_seek(reader, frame, error));
    if (reader->file && sf_seek(reader->file, (sf_count_t)frame, SEEK_SET) != (sf_count_t)frame)
        return wj_fail(error, WJ_BAD_INPUT, "cannot go to frame %zu of %s: %s", frame, reader->path,
                       sf_strerror(reader->file));
    reader->position = frame;
    return WJ_OK;
}

void wj_sound_close(wj_sound_reader *reader)
{
    if (reader->file)
        sf_close(reader->file);
    reader->file = NULL;
    wj_mp3_close(reader);
    wj_array_close(&reader->array);
}
