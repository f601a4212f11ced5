#include "formats/take.h"

#include "formats/names.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define TIME_MARK "{time}"

enum { IEEE_FLOAT = 3, SYNC_BYTES = 4 << 20 };

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are written as they lie in memory");

typedef struct __attribute__((packed)) chunk {
    char name[4];
    uint32_t bytes;
} chunk;

// As in EBU Tech 3306: a chunk that readers skip keeps room for the 64-bit sizes, until they are needed.
typedef struct __attribute__((packed)) header {
    chunk riff;
    char wave[4];
    chunk sizes;
    uint64_t riff_bytes, data_bytes, frames;
    uint32_t table_length;
    chunk format;
    uint16_t encoding, channels;
    uint32_t rate_hz, bytes_per_s;
    uint16_t frame_bytes, sample_bits, extension_bytes;
    chunk fact;
    uint32_t fact_frames;
    chunk data;
} header;

static size_t frame_bytes(const wj_take *take)
{
    return take->channels * sizeof(float);
}

static wj_status write_header(wj_take *take, wj_error *error)
{
    const uint64_t data_bytes = take->frames * frame_bytes(take);
    const uint64_t riff_bytes = sizeof(header) - sizeof(chunk) + data_bytes;
    header head = {.riff = {"RIFF", (uint32_t)riff_bytes},
                   .wave = "WAVE",
                   .sizes = {"JUNK", offsetof(header, format) - offsetof(header, riff_bytes)},
                   .format = {"fmt ", offsetof(header, fact) - offsetof(header, encoding)},
                   .encoding = IEEE_FLOAT,
                   .channels = (uint16_t)take->channels,
                   .rate_hz = take->rate_hz,
                   .bytes_per_s = (uint32_t)(take->rate_hz * frame_bytes(take)),
                   .frame_bytes = (uint16_t)frame_bytes(take),
                   .sample_bits = 32,
                   .fact = {"fact", sizeof head.fact_frames},
                   .fact_frames = (uint32_t)take->frames,
                   .data = {"data", (uint32_t)data_bytes}};
    if (riff_bytes >= UINT32_MAX) {
        head.riff = (chunk){"RF64", UINT32_MAX};
        head.sizes = (chunk){"ds64", head.sizes.bytes};
        head.riff_bytes = riff_bytes;
        head.data_bytes = data_bytes;
        head.frames = take->frames;
        head.fact_frames = head.data.bytes = UINT32_MAX;
    }
    return wj_output_write_at(&take->output, &head, sizeof head, 0, error);
}

static wj_status cannot_write(const wj_take *take, wj_error *error)
{
    return wj_fail(error, WJ_FAILED, "cannot write %s: %s", take->output.path, strerror(errno));
}

static const char *find_time_mark(const char *pattern)
{
    char folder[PATH_MAX];
    return strstr(wj_path_split(pattern, folder), TIME_MARK);
}

wj_status wj_take_check_pattern(const char *pattern, wj_error *error)
{
    char folder[PATH_MAX];
    const char *name = wj_path_split(pattern, folder);
    if (!wj_has_extension(name, ".wav"))
        return wj_fail(error, WJ_BAD_INPUT, "the name of %s must end in .wav", pattern);
    if (strchr(name, '{') != find_time_mark(pattern) || strchr(name, '{') != strrchr(name, '{'))
        return wj_fail(error, WJ_BAD_INPUT, "braces in %s can only be one " TIME_MARK, name);
    return WJ_OK;
}

// Puts the time of day in place of the pattern's mark.
static wj_status expand_time(const char *pattern, const char *mark, char name[PATH_MAX], wj_error *error)
{
    const time_t now = time(NULL);
    struct tm local;
    char stamp[32];
    if (!localtime_r(&now, &local) || !strftime(stamp, sizeof stamp, "%Y-%m-%d_%H-%M-%S", &local) ||
        snprintf(name, PATH_MAX, "%.*s%s%s", (int)(mark - pattern), pattern, stamp,
                 mark + strlen(TIME_MARK)) >= PATH_MAX)
        return wj_fail(error, WJ_FAILED, "cannot write %s: the path is too long", pattern);
    return WJ_OK;
}

wj_status wj_take_open(wj_take *take, wj_error *error)
{
    wj_output *output = &take->output;
    const char *mark = find_time_mark(take->pattern);
    char timed[PATH_MAX];
    if (mark) {
        WJ_TRY(expand_time(take->pattern, mark, timed, error));
        take->number = wj_name_is_reserved(timed);
    }
    take->frames = 0;
    do {
        take->number++;
        WJ_TRY(wj_name_find_free(mark ? timed : take->pattern, &take->number, output->path, error));
        output->fd = open(output->path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    } while (output->fd < 0 && errno == EEXIST);
    output->open = output->fd >= 0;
    if (!output->open) {
        take->number--;
        return cannot_write(take, error);
    }
    if (write_header(take, error) != WJ_OK)
        wj_take_close(take, &(wj_error){0});
    return output->open ? WJ_OK : error->status;
}

// Best effort. If it fails, the header still describes what was there before the last write.
static void keep_what_fitted(wj_take *take)
{
    wj_error ignored;
    struct stat info;
    if (fstat(take->output.fd, &info) == 0 && info.st_size >= (off_t)sizeof(header)) {
        const uint64_t frames = ((uint64_t)info.st_size - sizeof(header)) / frame_bytes(take);
        if (ftruncate(take->output.fd, (off_t)(sizeof(header) + frames * frame_bytes(take))) == 0) {
            take->frames = frames;
            write_header(take, &ignored);
        }
    }
}

wj_status wj_take_write(wj_take *take, uint64_t first, const float *samples, size_t frames, wj_error *error)
{
    // The header follows the samples, so it never promises more than a kill has left.
    const size_t bytes = frames * frame_bytes(take);
    wj_status status =
        wj_output_write_at(&take->output, samples, bytes, sizeof(header) + first * frame_bytes(take), error);
    if (status == WJ_OK) {
        take->frames = first + frames;
        status = write_header(take, error);
    }
    if (status != WJ_OK) {
        keep_what_fitted(take);
        return status;
    }
    // A hint to start writing, so that closing is quick and does not hold up the next take.
    take->unsynced_bytes += bytes;
    if (take->unsynced_bytes >= SYNC_BYTES) {
        (void)sync_file_range(take->output.fd, 0, 0, SYNC_FILE_RANGE_WRITE);
        take->unsynced_bytes = 0;
    }
    return WJ_OK;
}

wj_status wj_take_close(wj_take *take, wj_error *error)
{
    if (!take->output.open)
        return WJ_OK;
    wj_status status = WJ_OK;
    if (take->frames == 0) {
        unlink(take->output.path);
        take->number--;
    } else if (fdatasync(take->output.fd) != 0) {
        status = cannot_write(take, error);
    }
    wj_output_discard(&take->output); // the file has its name already, so this only closes it
    return status;
}
