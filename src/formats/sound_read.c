#include "formats/sound.h"

#include "base/message.h"

#include <sndfile.h>
#include <string.h>
#include <unistd.h>

static wj_status open_array(wj_sound_reader *reader, wj_error *error)
{
    wj_array *array = &reader->array;
    WJ_TRY(wj_array_open(array, reader->path, error));
    if (array->is_complex || array->rank < 1 || array->rank > 2)
        return wj_fail(error, WJ_BAD_INPUT, "%s must hold real numbers as [channel][sample]", reader->path);
    reader->frames = array->dims[array->rank - 1];
    reader->channels = array->count / reader->frames;
    return wj_array_check_sound(array, error);
}

// libsndfile reads what there is of a WAV that was cut short, and mentions it only in its own log. It is no
// error, because a recorder that was killed or wrote to a pipe leaves the same mark on a usable file.
static void warn_if_cut_short(const wj_sound_reader *reader)
{
    char log[4096] = "";
    sf_command(reader->file, SFC_GET_LOG_INFO, log, sizeof log);
    const char *line = strstr(log, "\ndata : ");
    const char *remark = line ? strstr(line, "(should be") : NULL;
    if (remark && remark < line + 1 + strcspn(line + 1, "\n"))
        wj_log("warning: %s is shorter than its header says; reading the %zu frames that are there",
               reader->path, reader->frames);
}

static wj_status open_sound(wj_sound_reader *reader, wj_error *error)
{
    int fd = -1;
    uint64_t bytes = 0;
    WJ_TRY(wj_input_open(reader->path, &fd, &bytes, error));
    close(fd);

    SF_INFO info = {0};
    reader->file = sf_open(reader->path, SFM_READ, &info);
    if (!reader->file)
        return wj_fail(error, WJ_BAD_INPUT, "cannot read %s as sound: %s", reader->path, sf_strerror(NULL));
    if (info.frames <= 0)
        return wj_fail(error, WJ_BAD_INPUT, "%s holds no samples", reader->path);
    if (info.frames == SF_COUNT_MAX)
        return wj_fail(error, WJ_BAD_INPUT, "%s does not say how long it is; save it again", reader->path);
    reader->channels = (size_t)info.channels;
    reader->frames = (size_t)info.frames;
    reader->rate_hz = info.samplerate;
    warn_if_cut_short(reader);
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

static wj_status read_interleaved(wj_sound_reader *reader, float *out, size_t stride, size_t frames,
                                  wj_error *error)
{
    float samples[1 << 14];
    const size_t chunk = sizeof samples / sizeof *samples / reader->channels;
    for (size_t done = 0; done < frames; done += chunk) {
        const size_t wanted = frames - done < chunk ? frames - done : chunk;
        const size_t got = (size_t)sf_readf_float(reader->file, samples, (sf_count_t)wanted);
        if (got != wanted)
            return wj_fail(error, WJ_BAD_INPUT, "%s is damaged or cut short after %zu of its %zu frames",
                           reader->path, reader->position + done + got, reader->frames);
        deinterleave(samples, reader->channels, got, out + done, stride);
    }
    return WJ_OK;
}

wj_status wj_sound_read(wj_sound_reader *reader, float *out, size_t stride, size_t frames, wj_error *error)
{
    if (reader->file)
        WJ_TRY(read_interleaved(reader, out, stride, frames, error));
    else
        for (size_t c = 0; c < reader->channels; c++)
            WJ_TRY(wj_array_read_sound(&reader->array, c * reader->frames + reader->position, frames,
                                       out + c * stride, error));
    reader->position += frames;
    return WJ_OK;
}

wj_status wj_sound_rewind(wj_sound_reader *reader, wj_error *error)
{
    if (reader->file && sf_seek(reader->file, 0, SEEK_SET) != 0)
        return wj_fail(error, WJ_BAD_INPUT, "cannot go back to the start of %s: %s", reader->path,
                       sf_strerror(reader->file));
    reader->position = 0;
    return WJ_OK;
}

void wj_sound_close(wj_sound_reader *reader)
{
    if (reader->file)
        sf_close(reader->file);
    reader->file = NULL;
    wj_array_close(&reader->array);
}
