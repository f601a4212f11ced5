#include "formats/raw.h"

#include "base/message.h"
#include "formats/scalar.h"

#include <string.h>
#include <unistd.h>

typedef struct encoding {
    size_t bytes;
    unsigned bits; // of an integer, at the low end of its bytes; 0 for a float
} encoding;

// The formats are these in little-endian order, and then in big-endian order.
static const encoding encodings[] = {{2, 16}, {3, 24}, {4, 24}, {4, 32}, {4, 0}, {8, 0}};
enum { ENCODINGS = sizeof encodings / sizeof *encodings, CHUNK_SAMPLES = 4096 };

bool wj_has_sound_header(const char *path)
{
    static const char marks[][5] = {"RIFF", "RIFX", "RF64", "riff", "FORM", "fLaC", "caff", "OggS", ".snd"};
    int fd = -1;
    uint64_t bytes = 0;
    char start[5] = "";
    wj_error unread = {0}; // whichever reader comes next reports it
    if (wj_input_open(path, &fd, &bytes, &unread) != WJ_OK)
        return false;
    const bool has_start = wj_input_read(fd, path, start, 4, 0, &unread) == WJ_OK;
    close(fd);
    for (size_t i = 0; has_start && i < sizeof marks / sizeof *marks; i++)
        if (strcmp(start, marks[i]) == 0)
            return true;
    return false;
}

wj_status wj_raw_open(wj_raw *raw, const char *path, size_t format, size_t channels, wj_error *error)
{
    static const char *const names[] = {WJ_RAW_FORMAT_NAMES};
    const size_t frame_bytes = channels * encodings[format % ENCODINGS].bytes;
    uint64_t bytes = 0;
    *raw = (wj_raw){.format = format, .channels = channels, .path = path};
    WJ_TRY(wj_input_open(path, &raw->fd, &bytes, error));
    raw->frames = bytes / frame_bytes;
    if (bytes % frame_bytes == 0)
        return WJ_OK;
    wj_raw_close(raw);
    return wj_fail(error, WJ_BAD_INPUT, "%s has %zu bytes, which is no whole number of frames of %s in %s",
                   path, (size_t)bytes, wj_say_count(channels, "channel").text, names[format]);
}

static float decode(const unsigned char *bytes, size_t format)
{
    const encoding kind = encodings[format % ENCODINGS];
    if (!kind.bits)
        return (float)wj_scalar_decode((wj_scalar){'f', kind.bytes, format >= ENCODINGS}, bytes);
    uint64_t word = 0;
    for (size_t i = 0; i < kind.bytes; i++)
        word = word << 8 | bytes[format < ENCODINGS ? kind.bytes - 1 - i : i];
    return (float)(int32_t)(uint32_t)(word << (32 - kind.bits)) * 0x1p-31F;
}

wj_status wj_raw_read(const wj_raw *raw, float *out, wj_error *error)
{
    unsigned char chunk[CHUNK_SAMPLES * sizeof(double)];
    const size_t size = encodings[raw->format % ENCODINGS].bytes, total = raw->channels * raw->frames;
    for (size_t done = 0; done < total; done += CHUNK_SAMPLES) {
        const size_t count = total - done < CHUNK_SAMPLES ? total - done : CHUNK_SAMPLES;
        WJ_TRY(wj_input_read(raw->fd, raw->path, chunk, count * size, done * size, error));
        for (size_t i = done; i < done + count; i++)
            out[i % raw->channels * raw->frames + i / raw->channels] =
                decode(chunk + (i - done) * size, raw->format);
    }
    return WJ_OK;
}

void wj_raw_close(wj_raw *raw)
{
    close(raw->fd);
    raw->fd = -1;
}
