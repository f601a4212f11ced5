#include "formats/mp3.h"

#include "base/message.h"

#include <mpg123.h>
#include <sys/param.h>

static wj_status cannot_read(const wj_sound_reader *reader, wj_error *error)
{
    return wj_fail(error, WJ_BAD_INPUT, "cannot read %s as MP3: %s", reader->path,
                   mpg123_strerror(reader->mp3));
}

// The frames that a decoder finds if it searches on past any damage.
static off_t count_past_damage(const char *path)
{
    mpg123_handle *mp3 = mpg123_new(NULL, NULL);
    mpg123_param(mp3, MPG123_ADD_FLAGS, MPG123_QUIET, 0);
    mpg123_param(mp3, MPG123_RESYNC_LIMIT, -1, 0);
    const off_t frames =
        mpg123_open(mp3, path) == MPG123_OK && mpg123_scan(mp3) == MPG123_OK ? mpg123_length(mp3) : 0;
    mpg123_delete(mp3);
    return frames;
}

// The length that the file should have. Reading stops at any damage, and so falls short of it.
static wj_status find_length(wj_sound_reader *reader, wj_error *error)
{
    long encoder_delay = -1; // only a header gives it, and that gives the length too
    mpg123_getstate(reader->mp3, MPG123_ENC_DELAY, &encoder_delay, NULL);
    const off_t stated = encoder_delay >= 0 ? mpg123_length(reader->mp3) : 0;
    if (mpg123_scan(reader->mp3) != MPG123_OK)
        return cannot_read(reader, error);
    const off_t whole = mpg123_length(reader->mp3), found = count_past_damage(reader->path);
    // A picture in a closing tag can pass for a little more sound. Much more is a second file, joined on.
    const bool is_as_stated = whole <= stated && found < stated + stated / 10;
    reader->frames = (size_t)(is_as_stated ? stated : MAX(MAX(whole, found), 0));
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

wj_status wj_mp3_rewind(const wj_sound_reader *reader, wj_error *error)
{
    return mpg123_seek(reader->mp3, 0, SEEK_SET) == 0 ? WJ_OK : cannot_read(reader, error);
}

void wj_mp3_close(wj_sound_reader *reader)
{
    mpg123_delete(reader->mp3);
    reader->mp3 = NULL;
}
