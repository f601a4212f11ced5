#include "formats/encoder.h"

#include <math.h>
#include <sndfile.h>
#include <string.h>

// libsndfile gives RF64 the extensible form of the format chunk. sox warns about that for floats, and it
// assigns the channels to loudspeakers. This puts the plain form in its place, and filler after it.
static void make_format_plain(char *header, size_t bytes)
{
    enum { CHUNK = 48, LENGTH = 4, ENCODING = 8, EXTENSION = 24, TRUE_ENCODING = 32 };
    static const char extensible[] = "fmt \x28\0\0\0\xfe\xff";
    static const char filler[CHUNK - EXTENSION] = "\0\0JUNK\x0e"; // an empty extension, and a chunk to skip
    char *chunk = memmem(header, bytes, extensible, sizeof extensible - 1);
    if (!chunk || chunk + CHUNK > header + bytes)
        return;
    chunk[LENGTH] = EXTENSION + 2 - ENCODING;
    memcpy(chunk + ENCODING, chunk + TRUE_ENCODING, 2);
    memcpy(chunk + EXTENSION, filler, sizeof filler);
}

static sf_count_t write_bytes(const void *data, sf_count_t bytes, void *context)
{
    wj_encoder *self = context;
    char header[256];
    if (self->position == 0 && (size_t)bytes <= sizeof header) {
        data = memcpy(header, data, (size_t)bytes);
        make_format_plain(header, (size_t)bytes);
    }
    if (wj_output_write_at(self->output, data, (size_t)bytes, (uint64_t)self->position, &self->failure) !=
        WJ_OK)
        return 0;
    self->position += bytes;
    return bytes;
}

static sf_count_t length(void *context)
{
    return (sf_count_t)((wj_encoder *)context)->output->bytes;
}

static sf_count_t tell(void *context)
{
    return ((wj_encoder *)context)->position;
}

static sf_count_t seek(sf_count_t offset, int whence, void *context)
{
    wj_encoder *self = context;
    return self->position = offset + (whence == SEEK_END   ? length(self)
                                      : whence == SEEK_CUR ? tell(self)
                                                           : 0);
}

// The result of the calls since the last check.
static wj_status check(wj_encoder *self, bool has_succeeded, wj_error *error)
{
    if (self->failure.status != WJ_OK) {
        *error = self->failure;
        self->failure.status = WJ_OK;
        return error->status;
    }
    return has_succeeded ? WJ_OK
                         : wj_fail(error, WJ_FAILED, "cannot write %s: %s", self->output->path,
                                   sf_strerror(self->file));
}

wj_status wj_encoder_open(wj_encoder *encoder, wj_output *output, int format, size_t channels, double rate_hz,
                          wj_error *error)
{
    SF_VIRTUAL_IO calls = {.get_filelen = length, .seek = seek, .write = write_bytes, .tell = tell};
    SF_INFO info = {.samplerate = (int)lround(rate_hz), .channels = (int)channels, .format = format};
    *encoder = (wj_encoder){.output = output};
    encoder->file = sf_open_virtual(&calls, SFM_WRITE, &info, encoder);
    WJ_TRY(check(encoder, encoder->file, error));
    sf_command(encoder->file, SFC_SET_NORM_FLOAT, NULL, SF_FALSE);
    if ((format & SF_FORMAT_TYPEMASK) != SF_FORMAT_RF64)
        return WJ_OK;
    sf_command(encoder->file, SFC_RF64_AUTO_DOWNGRADE, NULL, SF_TRUE);
    return wj_encoder_update_header(encoder, error); // which settles where the samples begin
}

wj_status wj_encoder_write(wj_encoder *encoder, const float *samples, size_t frames, wj_error *error)
{
    return check(encoder, sf_writef_float(encoder->file, samples, (sf_count_t)frames) == (sf_count_t)frames,
                 error);
}

wj_status wj_encoder_seek(wj_encoder *encoder, uint64_t frame, wj_error *error)
{
    return check(encoder, sf_seek(encoder->file, (sf_count_t)frame, SEEK_SET) >= 0, error);
}

wj_status wj_encoder_update_header(wj_encoder *encoder, wj_error *error)
{
    sf_command(encoder->file, SFC_UPDATE_HEADER_NOW, NULL, 0);
    return check(encoder, true, error);
}

wj_status wj_encoder_close(wj_encoder *encoder, wj_error *error)
{
    const int code = encoder->file ? sf_close(encoder->file) : 0;
    encoder->file = NULL;
    WJ_TRY(check(encoder, true, error));
    return code ? wj_fail(error, WJ_FAILED, "cannot write %s: %s", encoder->output->path,
                          sf_error_number(code))
                : WJ_OK;
}
