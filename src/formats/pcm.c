#include "formats/pcm.h"

#include <endian.h>
#include <sndfile.h>
#include <string.h>
#include <unistd.h>

enum { CHUNK = 4096 };

wj_status wj_pcm_open(wj_sound_reader *reader, int encoding, uint64_t offset, wj_error *error)
{
    SF_INFO info = {.samplerate = 1, .channels = 1, .format = SF_FORMAT_RAW | encoding};
    sf_count_t start = (sf_count_t)offset;
    reader->file = sf_open(reader->path, SFM_READ, &info);
    if (!reader->file || sf_command(reader->file, SFC_SET_RAW_START_OFFSET, &start, sizeof start) != 0 ||
        sf_seek(reader->file, 0, SEEK_SET) != 0)
        return wj_fail(error, WJ_BAD_INPUT, "cannot read %s: %s", reader->path, sf_strerror(reader->file));
    return WJ_OK;
}

wj_status wj_pcm_read_low_24(const wj_sound_reader *reader, float *samples, size_t wanted, size_t *got,
                             wj_error *error)
{
    int32_t words[CHUNK];
    sf_count_t count = 1;
    for (*got = 0; *got < wanted && count > 0; *got += (size_t)count) {
        count = sf_read_int(reader->file, words, wanted - *got < CHUNK ? (sf_count_t)(wanted - *got) : CHUNK);
        for (sf_count_t i = 0; i < count; i++) {
            if (!reader->ignores_padding && !wj_is_low_24(words[i]))
                return wj_fail(error, WJ_BAD_INPUT, "%s has samples of more than 24 bits", reader->path);
            samples[*got + (size_t)i] = wj_low_24(words[i]);
        }
    }
    return WJ_OK;
}

// The length of a chunk, or 0. Its first `bytes` go to `start`.
static size_t read_chunk(SNDFILE *file, const char name[5], void *start, unsigned bytes)
{
    SF_CHUNK_INFO chunk = {.id_size = 4};
    memcpy(chunk.id, name, 5);
    const SF_CHUNK_ITERATOR *found = sf_get_chunk_iterator(file, &chunk);
    if (!found || sf_get_chunk_size(found, &chunk) != 0)
        return 0;
    if (bytes > 0)
        sf_get_chunk_data(found, &(SF_CHUNK_INFO){.data = start, .datalen = bytes});
    return chunk.datalen;
}

static bool is_padded_wav(const wj_sound_reader *reader)
{
    struct {
        uint16_t encoding, channels;
        uint32_t rate_hz, bytes_per_s;
        uint16_t frame_bytes, bits;
    } format = {0};
    read_chunk(reader->file, "fmt ", &format, sizeof format);
    return le16toh(format.bits) == 24 && le16toh(format.frame_bytes) == 4 * reader->channels &&
           le32toh(format.bytes_per_s) !=
               3 * reader->channels * le32toh(format.rate_hz); // or the padding is a slip
}

// libsndfile does not tell where the samples are, but leaves its descriptor there.
static wj_status find_samples(const char *path, uint64_t *offset, uint64_t *bytes, wj_error *error)
{
    int fd = -1;
    WJ_TRY(wj_input_open(path, &fd, bytes, error));
    SNDFILE *file = sf_open_fd(fd, SFM_READ, &(SF_INFO){0}, SF_TRUE);
    if (!file)
        return wj_fail(error, WJ_BAD_INPUT, "cannot read %s: %s", path, sf_strerror(NULL));
    sf_seek(file, 0, SEEK_SET);
    *offset = (uint64_t)lseek(fd, 0, SEEK_CUR);
    const uint64_t stated = read_chunk(file, "data", NULL, 0),
                   there = *bytes > *offset ? *bytes - *offset : 0;
    *bytes = stated < there ? stated : there;
    sf_close(file);
    return WJ_OK;
}

// arecord fills the low three bytes, and the standard the high three. Samples that fit both are arecord's,
// since the standard has another header for them.
static wj_status find_padding(wj_sound_reader *reader, wj_error *error)
{
    int32_t words[CHUNK];
    bool is_low = true, is_high = true;
    size_t left = reader->frames * reader->channels;
    for (sf_count_t count = 1; is_low && is_high && count > 0; left -= (size_t)count) {
        count = sf_read_int(reader->file, words, left < CHUNK ? (sf_count_t)left : CHUNK);
        for (sf_count_t i = 0; i < count; i++) {
            is_low &= wj_is_low_24(words[i]);
            is_high &= (words[i] & 0xff) == 0;
        }
    }
    if (!is_low && !is_high)
        return wj_fail(error, WJ_BAD_INPUT,
                       "%s says that it has 24 bits in four bytes, but its samples fill all four, so they "
                       "could have 32 bits, or junk for padding; save it again",
                       reader->path);
    reader->is_low_24 = is_low;
    sf_seek(reader->file, 0, SEEK_SET);
    return WJ_OK;
}

wj_status wj_pcm_reopen_padded_wav(wj_sound_reader *reader, wj_error *error)
{
    if (!is_padded_wav(reader))
        return WJ_OK;
    uint64_t offset = 0, bytes = 0;
    WJ_TRY(find_samples(reader->path, &offset, &bytes, error));
    reader->frames = bytes / sizeof(int32_t) / reader->channels;
    sf_close(reader->file);
    WJ_TRY(wj_pcm_open(reader, SF_FORMAT_PCM_32 | SF_ENDIAN_LITTLE, offset, error));
    return find_padding(reader, error);
}
