#include "formats/mp3.h"

#include "base/message.h"

#include <mpg123.h>
#include <sys/param.h>

static wj_status cannot_read(const wj_sound_reader *reader, wj_error *error)
{
    return wj_fail(error, WJ_BAD_INPUT, "cannot read %s as MP3: %s", reader->path,
                   mpg123_strerror(reader->mp3));
}

// Stretches of frames that lie back to back. Bytes of a picture in a closing tag pass for lone frames.
static size_t count_stretches(mpg123_handle *mp3)
{
    enum { SURE_FRAMES = 3 };
    size_t stretches = 0, frames = 0;
    off_t end = -1;
    struct mpg123_frameinfo info;
    for (int result = 0;
         (result = mpg123_framebyframe_next(mp3)) == MPG123_OK || result == MPG123_NEW_FORMAT;) {
        frames = mpg123_framepos(mp3) == end ? frames + 1 : 1;
        end = mpg123_info(mp3, &info) == MPG123_OK ? mpg123_framepos(mp3) + info.framesize : -1;
        stretches += frames == SURE_FRAMES;
    }
    return stretches;
}

// The length that a decoder finds if it searches on past damage, or 0 if no sound follows any.
static off_t length_past_damage(const char *path)
{
    mpg123_handle *mp3 = mpg123_new(NULL, NULL);
    mpg123_param(mp3, MPG123_ADD_FLAGS, MPG123_QUIET, 0);
    mpg123_param(mp3, MPG123_RESYNC_LIMIT, -1, 0);
    const bool resumes = mpg123_open(mp3, path) == MPG123_OK && count_stretches(mp3) > 1;
    const off_t frames = resumes && mpg123_scan(mp3) == MPG123_OK ? mpg123_length(mp3) : 0;
    mpg123_delete(mp3);
    return frames;
}

// The length that the file should have. Reading stops at any damage, and so falls short of it.
static wj_status find_length(wj_sound_reader *reader, wj_error *error)
{
    long delay = -1, padding = 0; // of the encoder. Only a header gives them, and that gives the length too.
    mpg123_getstate(reader->mp3, MPG123_ENC_DELAY, &delay, NULL);
    mpg123_getstate(reader->mp3, MPG123_ENC_PADDING, &padding, NULL);
    off_t stated = delay >= 0 ? mpg123_length(reader->mp3) : 0;
    if (mpg123_scan(reader->mp3) != MPG123_OK)
        return cannot_read(reader, error);
    const off_t whole = mpg123_length(reader->mp3), found = length_past_damage(reader->path);
    if (delay >= 0 && whole != stated) // the decoder then trims nothing
        stated += delay + padding;
    reader->frames = (size_t)MAX(MAX(stated, whole), MAX(found, 0));
    return WJ_OK;
}

wj_status wj_mp3_open(wj_sound_reader *reader, wj_error *error)
{
    const long flags = MPG123_FORCE_FLOAT | MPG123_GAPLESS | MPG123_NO_RESYNC | MPG123_QUIET;
    mpg123_handle *mp3 = reader->mp3 = mpg123_new(NULL, NULL);
    if (!mp3)
        return wj_out_of_memory(error);
    long rate_hz = 0;
    int channels = 0;
    if (mpg123_param(mp3, MPG123_FLAGS, flags, 0) != MPG123_OK ||
        mpg123_open(mp3, reader->path) != MPG123_OK ||
        mpg123_getformat(mp3, &rate_hz, &channels, NULL) != MPG123_OK)
        return wj_fail(error, WJ_BAD_INPUT, "cannot read %s as MP3: it has no frame of sound", reader->path);
    reader->channels = (size_t)channels;
    reader->rate_hz = (double)rate_hz;
    return find_length(reader, error);
}

wj_status wj_mp3_read(const wj_sound_reader *reader, float *samples, size_t wanted, size_t *got,
                      wj_error *error)
{
    size_t bytes = 0;
    const int result = mpg123_read(reader->mp3, samples, wanted * sizeof *samples, &bytes);
    *got = bytes / sizeof *samples;
    return result == MPG123_NEW_FORMAT
               ? wj_fail(error, WJ_BAD_INPUT, "%s changes its rate or its channels part of the way through",
                         reader->path)
               : WJ_OK;
}

wj_status wj_mp3_seek(const wj_sound_reader *reader, size_t frame, wj_error *error)
{
    return mpg123_seek(reader->mp3, (off_t)frame, SEEK_SET) == (off_t)frame ? WJ_OK
                                                                            : cannot_read(reader, error);
}

void wj_mp3_close(wj_sound_reader *reader)
{
    mpg123_delete(reader->mp3);
    reader->mp3 = NULL;
}
