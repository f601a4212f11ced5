#include "formats/mp3.h"

#include "base/message.h"

#include <mpg123.h>

static wj_status cannot_read(const wj_sound_reader *reader, wj_error *error)
{
    return wj_fail(error, WJ_BAD_INPUT, "cannot read %s as MP3: %s", reader->path,
                   mpg123_strerror(reader->mp3));
}

wj_status wj_mp3_open(wj_sound_reader *reader, wj_error *error)
{
    mpg123_handle *mp3 = reader->mp3 = mpg123_new(NULL, NULL);
    if (!mp3)
        return wj_out_of_memory(error);
    long rate_hz = 0, encoder_delay = -1;
    int channels = 0;
    if (mpg123_param(mp3, MPG123_FLAGS, MPG123_FORCE_FLOAT | MPG123_GAPLESS | MPG123_QUIET, 0) != MPG123_OK ||
        mpg123_open(mp3, reader->path) != MPG123_OK ||
        mpg123_getformat(mp3, &rate_hz, &channels, NULL) != MPG123_OK)
        return cannot_read(reader, error);

    // A header that gives the encoder's delay gives the length too. A file that has less is cut short, which
    // shows as it is read. One that has more was joined from several.
    mpg123_getstate(mp3, MPG123_ENC_DELAY, &encoder_delay, NULL);
    const off_t stated = encoder_delay >= 0 ? mpg123_length(mp3) : 0;
    if (mpg123_scan(mp3) != MPG123_OK)
        return cannot_read(reader, error);
    const off_t counted = mpg123_length(mp3);
    reader->frames = counted <= 0 ? 0 : (size_t)(counted > stated ? counted : stated);
    reader->channels = (size_t)channels;
    reader->rate_hz = (double)rate_hz;
    return WJ_OK;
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
