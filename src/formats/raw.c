#include "formats/raw.h"

#include "base/message.h"
#include "formats/pcm.h"

#include <math.h>
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "BruteFIR's NE is the machine's own order");

// In the order of our own names.
typedef enum encoding {
    S16LE,
    S24LE3,
    S24LE4,
    S32LE,
    F32LE,
    F64LE,
    S16BE,
    S24BE3,
    S24BE4,
    S32BE,
    F32BE,
    F64BE,
    S8
} encoding;

#define ENCODING_OF(name, encoding) encoding,
static const encoding encodings[] = {WJ_RAW_FORMATS(ENCODING_OF)};
static const char *const names[] = {WJ_RAW_FORMAT_NAMES};

static bool is_big_endian(encoding kind)
{
    return kind >= S16BE && kind <= F64BE;
}

static encoding little_endian(encoding kind)
{
    return is_big_endian(kind) ? kind - S16BE : kind;
}

static size_t sample_bytes(encoding kind)
{
    kind = little_endian(kind);
    return kind == S8 ? 1 : kind == S16LE ? 2 : kind == S24LE3 ? 3 : kind == F64LE ? 8 : 4;
}

static wj_status open_as(wj_sound_reader *reader, encoding kind, uint64_t offset, wj_error *error)
{
    static const int integers[] = {0, SF_FORMAT_PCM_S8, SF_FORMAT_PCM_16, SF_FORMAT_PCM_24, SF_FORMAT_PCM_32};
    const int order = is_big_endian(kind) ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE;
    const size_t bytes = sample_bytes(kind);
    const int type = bytes == 8                     ? SF_FORMAT_DOUBLE
                     : little_endian(kind) == F32LE ? SF_FORMAT_FLOAT
                                                    : integers[bytes];
    reader->is_low_24 = little_endian(kind) == S24LE4;
    return wj_pcm_open(reader, type | order, offset, error);
}

wj_status wj_raw_open(wj_sound_reader *reader, const char *path, size_t format, size_t channels,
                      wj_error *error)
{
    const size_t frame_bytes = channels * sample_bytes(encodings[format]);
    int fd = -1;
    uint64_t bytes = 0;
    *reader = (wj_sound_reader){.channels = channels, .path = path, .ignores_padding = true};
    WJ_TRY(wj_input_open(path, &fd, &bytes, error));
    close(fd);
    if (bytes % frame_bytes != 0)
        return wj_fail(error, WJ_BAD_INPUT,
                       "%s has %zu bytes, which is no whole number of frames of %s in %s", path,
                       (size_t)bytes, wj_say_count(channels, "channel").text, names[format]);
    reader->frames = bytes / frame_bytes;
    return open_as(reader, encodings[format], 0, error);
}

// A wrong format makes taps of the low bits of the true ones, which are noise, or of their exponents. So the
// true format is the one in which the taps take the fewest bits to write down.

enum { STEP = 24, EXCERPT_BYTES = 256 * STEP }; // every encoding has whole samples in a step

static bool is_possible_peak(double peak)
{
    return peak == 0 || (peak > 0x1p-100 && peak <= 0x1p32);
}

// A tap costs its significant bits, and the change of its exponent from the nearer of the two before it.
static double count_bits(const double *taps, size_t count)
{
    double bits = 0;
    int last = 0, before_last = 0;
    for (size_t i = 0; i < count; i++) {
        bits += isfinite(taps[i]) ? 0 : 64;
        if (taps[i] == 0 || !isfinite(taps[i]))
            continue;
        int exponent = 0;
        const uint64_t digits = (uint64_t)(frexp(fabs(taps[i]), &exponent) * 0x1p53);
        const double change = fmin(abs(exponent - last), abs(exponent - before_last));
        bits += 55 - __builtin_ctzll(digits) + 2 * log2(1 + change);
        before_last = last;
        last = exponent;
    }
    return bits;
}

// A pattern of a few levels repeats whatever chance gave them, and so proves nothing by its length.
static bool has_many_levels(const double *taps, size_t count)
{
    enum { ENOUGH = 16 };
    double seen[ENOUGH];
    size_t levels = 0;
    for (size_t i = 0; i < count && levels < ENOUGH; i++) {
        size_t known = 0;
        while (known < levels && seen[known] != taps[i])
            known++;
        if (known == levels)
            seen[levels++] = taps[i];
    }
    return levels == ENOUGH;
}

typedef struct reading {
    double peak, bits; // the peak is infinite if a tap is no number
    bool is_varied;
} reading;

static reading read_excerpt(const char *path, encoding kind, uint64_t offset, bool ignores_padding)
{
    double taps[EXCERPT_BYTES], peak = 0;
    wj_sound_reader reader = {.path = path};
    size_t count = 0;
    if (open_as(&reader, kind, offset, &(wj_error){0}) == WJ_OK)
        count = (size_t)sf_read_double(reader.file, taps, (sf_count_t)(EXCERPT_BYTES / sample_bytes(kind)));
    for (size_t i = 0; i < count; i++) {
        if (reader.is_low_24) {
            const int32_t word = (int32_t)(taps[i] * 0x1p31);
            taps[i] = ignores_padding || wj_is_low_24(word) ? wj_low_24(word) : NAN;
        }
        peak = isfinite(taps[i]) ? fmax(peak, fabs(taps[i])) : INFINITY;
    }
    wj_sound_close(&reader);
    return (reading){count > 0 ? peak : INFINITY, count_bits(taps, count), has_many_levels(taps, count)};
}

// Where the file's leading silence ends, to within a step.
static uint64_t find_start(const char *path)
{
    static const char silence[STEP];
    char step[STEP];
    uint64_t offset = 0;
    FILE *file = fopen(path, "rbe");
    if (!file)
        return 0;
    while (fread(step, STEP, 1, file) == 1 && memcmp(step, silence, STEP) == 0)
        offset += STEP;
    fclose(file);
    return offset;
}

typedef struct comparison {
    reading named;
    const char *rival; // the best of the other encodings, or NULL
    double saving;     // by that one, in bits a byte, beyond what chance gives a short file
} comparison;

static comparison compare_encodings(const wj_sound_reader *reader, encoding named, bool ignores_padding)
{
    const uint64_t total = reader->frames * reader->channels * sample_bytes(named),
                   offset = find_start(reader->path);
    comparison result = {read_excerpt(reader->path, named, offset, ignores_padding), NULL, -INFINITY};
    for (encoding kind = S16LE; kind <= F64BE; kind++) {
        if (kind == named || total % sample_bytes(kind) != 0)
            continue;
        const reading other = read_excerpt(reader->path, kind, offset, false);
        const double saving =
            (result.named.bits - other.bits - 64) / fmin((double)(total - offset), EXCERPT_BYTES);
        if (is_possible_peak(other.peak) && saving > result.saving) {
            result.rival = names[kind];
            result.saving = saving;
        }
    }
    return result;
}

// Of the sizes of taps that are finite and not 0.
typedef struct level {
    double count, least, peak, energy;
} level;

// Takes the even and the odd places of the file apart.
static void measure(const wj_sound_reader *reader, const float *taps, level levels[2])
{
    levels[0] = levels[1] = (level){.least = INFINITY};
    for (size_t c = 0; c < reader->channels; c++) {
        for (size_t i = 0; i < reader->frames; i++) {
            const double size = fabsf(taps[c * reader->frames + i]);
            level *to = &levels[(i * reader->channels + c) % 2];
            if (size > 0 && isfinite(size))
                *to = (level){to->count + 1, size < to->least ? size : to->least,
                              size > to->peak ? size : to->peak, to->energy + size * size};
        }
    }
}

// Whether each pair of taps is the low and the high half of one. Counting bits does not show that.
static bool are_halves(encoding named, const level levels[2], bool is_varied)
{
    const level low = levels[is_big_endian(named)], high = levels[!is_big_endian(named)];
    if (little_endian(named) == F32LE) // the high half of a float64 from 1/8 to 2 reads as 1.5 to 2
        return low.peak < 1e-6 && high.peak > 1.5 && high.peak <= 2 && high.least > 0.01;
    const bool is_uniform = low.energy > 0.2 * low.count && low.energy < 0.45 * low.count; // 1/3 on average
    return little_endian(named) == S16LE && is_varied && low.count >= 32 && is_uniform &&
           low.energy > 4 * high.energy;
}

// What a rival must save. That is less if the level is what a wrong format gives: integers become loud noise,
// and float32 makes small float64.
static double least_saving(encoding named, const level levels[2])
{
    const level a = levels[0], b = levels[1];
    const double peak = fmax(a.peak, b.peak);
    const bool is_loud = a.energy + b.energy > (a.count + b.count) / 9;
    return (little_endian(named) == F64LE ? peak < 0.01 : little_endian(named) != F32LE && is_loud) ? 0.5
                                                                                                    : 1.25;
}

// Whether the fourth byte of 24-bit samples is surely padding: empty, a sign, or junk beside a sound. Where
// it is the top of a wider sample, the three bytes under it are noise at full scale, whose power is 1/3.
static bool is_padded(const wj_sound_reader *reader)
{
    enum { CHUNK = 4096 };
    int32_t words[CHUNK];
    double first[CHUNK], energy = 0; // of the samples with junk
    size_t count = 0;
    for (sf_count_t got = 0; (got = sf_read_int(reader->file, words, CHUNK)) > 0;) {
        for (sf_count_t i = 0; i < got; i++) {
            if (wj_is_low_24(words[i]))
                continue;
            const double tap = wj_low_24(words[i]);
            energy += tap * tap;
            if (count++ < CHUNK)
                first[count - 1] = tap;
        }
    }
    sf_seek(reader->file, 0, SEEK_SET);
    return count == 0 ||
           (energy < 0.05 * (double)count && has_many_levels(first, count < CHUNK ? count : CHUNK));
}

static wj_status suggest(const char *name, wj_error *error)
{
    const size_t used = strlen(error->message);
    if (name)
        snprintf(error->message + used, sizeof error->message - used, "; it looks like %s", name);
    return error->status;
}

wj_status wj_raw_read(wj_sound_reader *reader, size_t format, float *out, wj_error *error)
{
    const encoding named = encodings[format];
    const bool fits = !reader->is_low_24 || is_padded(reader);
    comparison found = compare_encodings(reader, named, fits);
    if (!fits) {
        (void)wj_fail(
            error, WJ_BAD_INPUT,
            "%s fills all four bytes, so it could have wider samples, or be %s with junk for padding, "
            "which 'check_format: false' reads",
            reader->path, names[format]);
        return suggest(found.rival, error);
    }
    if (wj_sound_read(reader, out, reader->frames, reader->frames, error) != WJ_OK)
        return suggest(found.rival, error);

    level levels[2];
    measure(reader, out, levels);
    // The excerpt has what is too small for a float32.
    const double peak =
        fmax(fmax(levels[0].peak, levels[1].peak), isfinite(found.named.peak) ? found.named.peak : 0);
    if (are_halves(named, levels, found.named.is_varied) && reader->channels * reader->frames % 2 == 0)
        found.rival =
            names[little_endian(named) == F32LE ? named + (F64LE - F32LE) : named + (S32LE - S16LE)];
    else if (is_possible_peak(peak) && (!found.named.is_varied || found.saving < least_saving(named, levels)))
        return WJ_OK;
    if (is_possible_peak(peak))
        return wj_fail(error, WJ_BAD_INPUT,
                       "%s is an unlikely impulse response in %s; it looks like %s. If the format is right, "
                       "give 'check_format: false'",
                       reader->path, names[format], found.rival);
    (void)wj_fail(error, WJ_BAD_INPUT, "%s is no impulse response in %s, which gives it a peak of %.2g",
                  reader->path, names[format], peak);
    return suggest(found.rival, error);
}
