#include "formats/take.h"

#include "formats/names.h"

#include <errno.h>
#include <fcntl.h>
#include <sndfile.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define TIME_MARK "{time}"

enum { SYNC_BYTES = 4 << 20 };

static size_t frame_bytes(const wj_take *take)
{
    return take->channels * sizeof(float);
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
    output->bytes = 0;
    if (wj_encoder_open(&take->encoder, output, SF_FORMAT_RF64 | SF_FORMAT_FLOAT, take->channels,
                        take->rate_hz, error) != WJ_OK)
        (void)wj_take_close(take, &(wj_error){0});
    take->header_bytes = output->bytes;
    return output->open ? WJ_OK : error->status;
}

// Best effort. If it fails, the header still describes what was there before the last write.
static void keep_what_fitted(wj_take *take)
{
    wj_error ignored;
    struct stat info;
    if (fstat(take->output.fd, &info) != 0 || (uint64_t)info.st_size < take->header_bytes)
        return;
    const uint64_t frames = ((uint64_t)info.st_size - take->header_bytes) / frame_bytes(take);
    if (wj_output_cut(&take->output, take->header_bytes + frames * frame_bytes(take), &ignored) == WJ_OK)
        take->frames = frames;
    (void)wj_encoder_update_header(&take->encoder, &ignored);
}

// The header follows the samples, so it never promises more than a kill has left.
static wj_status write_frames(wj_take *take, uint64_t first, const float *samples, size_t frames,
                              wj_error *error)
{
    WJ_TRY(wj_encoder_seek(&take->encoder, first, error));
    WJ_TRY(wj_encoder_write(&take->encoder, samples, frames, error));
    take->frames = first + frames;
    return wj_encoder_update_header(&take->encoder, error);
}

wj_status wj_take_write(wj_take *take, uint64_t first, const float *samples, size_t frames, wj_error *error)
{
    if (write_frames(take, first, samples, frames, error) != WJ_OK) {
        keep_what_fitted(take);
        return error->status;
    }
    // A hint to start writing, so that closing is quick and does not hold up the next take.
    take->unsynced_bytes += frames * frame_bytes(take);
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
    (void)wj_encoder_close(&take->encoder, &(wj_error){0}); // the header is up to date already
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
